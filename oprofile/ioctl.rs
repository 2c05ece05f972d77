// SPDX-License-Identifier: GPL-2.0

//! The ioctls of the `buffer` file.

use crate::{
    event_buffer::EventBuffer,
    uapi::*, //
};
use kernel::{
    ioctl::{
        _IOR,
        _IOW, //
    },
    prelude::*,
    transmute::AsBytes,
    uaccess::UserSlice, //
};

const EXTEND: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXTEND);
const TAKE_FILE: u32 = _IOR::<oprofile_file>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_FILE);
const TAKE_BOOKS: u32 = _IOR::<oprofile_books>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS);
const LAST_READ: u32 = _IOR::<oprofile_read>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_LAST_READ);

// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_file {}
// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_books {}
// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_read {}

pub(crate) fn serve(buffer: &EventBuffer, command: u32, argument: UserPtr) -> Result {
    match command {
        EXTEND => {
            let version: u64 = UserSlice::new(argument, size_of::<u64>()).reader().read()?;
            if version != u64::from(OPROFILE_EXTENSION_VERSION) {
                return Err(EINVAL);
            }
            buffer.extend_stream();
            Ok(())
        }
        // The descriptor may have been passed on, and files lead into other people's containers.
        TAKE_FILE if !kext::task::current_is_admin() => Err(EPERM),
        TAKE_FILE => buffer.take_file(|paths, mut file| {
            paths.name.open_descriptor(|name| {
                paths.contents.open_descriptor(|contents| {
                    (file.name, file.contents) = (name.into(), contents.into());
                    answer(argument, &file)
                })
            })
        }),
        LAST_READ => answer(argument, &buffer.last_read()),
        TAKE_BOOKS => buffer.ledger.take(|books| answer(argument, &books)),
        _ => Err(ENOTTY),
    }
}

fn answer<T: AsBytes>(argument: UserPtr, value: &T) -> Result {
    UserSlice::new(argument, size_of::<T>())
        .writer()
        .write(value)
}
