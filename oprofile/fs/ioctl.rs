// SPDX-License-Identifier: GPL-2.0

//! The ioctls of the `buffer` file.

use crate::{
    buffer::EventBuffer,
    history::Follow,
    session::Session,
    uapi::*, //
};
use kernel::{
    ioctl::{
        _IO,
        _IOC_SIZE,
        _IOR,
        _IOW, //
    },
    prelude::*,
    transmute::{
        AsBytes,
        FromBytes, //
    },
    uaccess::UserSlice,
    uapi::{
        _IOC_SIZEMASK,
        _IOC_SIZESHIFT, //
    }, //
};

const EXTEND: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXTEND);
/// The numbers of the next three ioctls leave out the size, since their structures grow.
const TAKE_FILE: u32 = _IOR::<()>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_FILE);
const TAKE_BOOKS: u32 = _IOR::<()>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS);
const LAST_READ: u32 = _IOR::<()>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_LAST_READ);
const LAST_PATH: u32 =
    _IOR::<[u8; OPROFILE_MAX_PATH as usize]>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_LAST_PATH);
const FILES_CLOSED: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FILES_CLOSED);
const FOLLOW: u32 = _IOW::<oprofile_follow>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FOLLOW);
const COPY_STACKS: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_COPY_STACKS);
const FLUSH: u32 = _IO(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FLUSH);
const EXACT_TIMES: u32 = _IO(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXACT_TIMES);
const STACK_TIMER: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_STACK_TIMER);

// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_file {}
// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_books {}
// SAFETY: All its fields are `u64`, so it has no padding.
unsafe impl AsBytes for oprofile_read {}
// SAFETY: All its fields are `u64`, so any bytes are valid.
unsafe impl FromBytes for oprofile_follow {}

pub(super) fn serve(session: &Session, command: u32, argument: UserPtr) -> Result {
    let buffer = &*session.buffer()?;
    match command {
        FLUSH => {
            session.flush();
            Ok(())
        }
        EXTEND => {
            let version = u32::try_from(read_argument::<u64>(argument)?)?;
            if !(1..=OPROFILE_EXTENSION_VERSION).contains(&version) {
                return Err(EINVAL);
            }
            buffer.extend_stream(version);
            Ok(())
        }
        FOLLOW => {
            let follow = followed(read_argument(argument)?)?;
            buffer.configure(|config| config.follow = follow);
            Ok(())
        }
        EXACT_TIMES => {
            buffer.configure(|config| config.wants_exact_times = true);
            Ok(())
        }
        STACK_TIMER => {
            let samples = read_argument(argument)?;
            if !buffer.is_extended() {
                return Err(EINVAL);
            }
            buffer.configure(|config| config.samples_per_stack = samples);
            Ok(())
        }
        // The descriptor may have been passed on. Files lead into other people's containers, and
        // stacks hold their secrets.
        COPY_STACKS | LAST_PATH if !kext_base::privilege::current_is_admin() => Err(EPERM),
        COPY_STACKS => {
            let bytes: u64 = read_argument(argument)?;
            if bytes > OPROFILE_MAX_STACK_BYTES.into() || !buffer.is_extended() {
                return Err(EINVAL);
            }
            buffer.configure(|config| config.stack_bytes = bytes as usize);
            Ok(())
        }
        LAST_PATH => {
            let path = buffer.take_last_path();
            UserSlice::new(argument, path.len())
                .writer()
                .write_slice(&path)
        }
        FILES_CLOSED => read_argument(argument).map(|count| buffer.note_closed(count)),
        _ => describe(buffer, command, argument),
    }
}

/// Serves the ioctls that fill in a structure, or as much of it as the caller knows.
fn describe(buffer: &EventBuffer, command: u32, argument: UserPtr) -> Result {
    let size = _IOC_SIZE(command);
    let answer = |bytes: &[u8]| {
        let head = bytes.get(..size).filter(|_| size > 0).ok_or(ENOTTY)?;
        UserSlice::new(argument, size).writer().write_slice(head)
    };
    match command & !(_IOC_SIZEMASK << _IOC_SIZESHIFT) {
        TAKE_FILE if !kext_base::privilege::current_is_admin() => Err(EPERM),
        TAKE_FILE => buffer.take_file(|offer| {
            let answer_with = |name: u32, contents: u32| {
                let file = oprofile_file {
                    name: name.into(),
                    contents: contents.into(),
                    ..offer.description
                };
                answer(file.as_bytes())
            };
            let Some(paths) = &offer.paths else {
                return answer_with(OPROFILE_NO_DESCRIPTOR, OPROFILE_NO_DESCRIPTOR);
            };
            paths.name.open_descriptor(|name| {
                (paths.contents).open_descriptor(|contents| answer_with(name, contents))
            })
        }),
        LAST_READ => answer(buffer.last_read().as_bytes()),
        TAKE_BOOKS => buffer.unread_stats.take(|books| answer(books.as_bytes())),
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

fn read_argument<T: FromBytes>(argument: UserPtr) -> Result<T> {
    UserSlice::new(argument, size_of::<T>()).reader().read()
}
