// SPDX-License-Identifier: GPL-2.0

//! The ioctls of the `buffer` file.

use crate::{
    event_buffer::EventBuffer,
    history::Follow,
    uapi::*, //
};
use kernel::{
    ioctl::{
        _IOR,
        _IOW, //
    },
    prelude::*,
    transmute::{
        AsBytes,
        FromBytes, //
    },
    uaccess::UserSlice, //
};

const EXTEND: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXTEND);
const TAKE_FILE: u32 = _IOR::<oprofile_file>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_FILE);
const TAKE_BOOKS: u32 = _IOR::<oprofile_books>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS);
const LAST_READ: u32 = _IOR::<oprofile_read>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_LAST_READ);
const FOLLOW: u32 = _IOW::<oprofile_follow>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FOLLOW);
const COPY_STACKS: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_COPY_STACKS);

// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_file {}
// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_books {}
// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_read {}
// SAFETY: All its fields are `u64`, so any bytes are valid.
unsafe impl FromBytes for oprofile_follow {}

pub(crate) fn serve(buffer: &EventBuffer, command: u32, argument: UserPtr) -> Result {
    match command {
        EXTEND => {
            if question::<u64>(argument)? != u64::from(OPROFILE_EXTENSION_VERSION) {
                return Err(EINVAL);
            }
            buffer.extend_stream();
            Ok(())
        }
        FOLLOW => {
            let follow = followed(question(argument)?)?;
            buffer.wish(|wishes| wishes.follow = follow);
            Ok(())
        }
        // The descriptor may have been passed on. Files lead into other people's containers, and
        // stacks hold their secrets.
        TAKE_FILE | COPY_STACKS if !kext::task::current_is_admin() => Err(EPERM),
        TAKE_FILE => buffer.take_file(|paths, mut file| {
            paths.name.open_descriptor(|name| {
                paths.contents.open_descriptor(|contents| {
                    (file.name, file.contents) = (name.into(), contents.into());
                    answer(argument, &file)
                })
            })
        }),
        COPY_STACKS => {
            let bytes: u64 = question(argument)?;
            if bytes > OPROFILE_MAX_STACK_BYTES.into() || !buffer.is_extended() {
                return Err(EINVAL);
            }
            buffer.wish(|wishes| wishes.stack_bytes = bytes as usize);
            Ok(())
        }
        LAST_READ => answer(argument, &buffer.last_read()),
        TAKE_BOOKS => buffer.ledger.take(|books| answer(argument, &books)),
        _ => Err(ENOTTY),
    }
}

fn followed(wanted: oprofile_follow) -> Result<Option<Follow>> {
    let tgid = || kext::task::global_tgid(wanted.pid.try_into()?).ok_or(ESRCH);
    match wanted.kind.try_into()? {
        OPROFILE_FOLLOW_ALL => Ok(None),
        OPROFILE_FOLLOW_PROCESS => Ok(Some(Follow::Process(tgid()?))),
        OPROFILE_FOLLOW_COMMAND => Ok(Some(Follow::CommandOf(tgid()?))),
        _ => Err(EINVAL),
    }
}

fn question<T: FromBytes>(argument: UserPtr) -> Result<T> {
    UserSlice::new(argument, size_of::<T>()).reader().read()
}

fn answer<T: AsBytes>(argument: UserPtr, value: &T) -> Result {
    UserSlice::new(argument, size_of::<T>())
        .writer()
        .write(value)
}
