// SPDX-License-Identifier: GPL-2.0

//! A file that holds one number.

use crate::fs::{
    Directory,
    File,
    Read, //
};
use core::fmt::Write;
use kernel::{
    fs::file::Offset,
    prelude::*,
    str::{
        parse_int::ParseInt,
        BStr,
        Formatter, //
    },
    uaccess::{
        UserSliceReader,
        UserSliceWriter, //
    }, //
};

/// The longest write that is accepted, in bytes.
const MAX_TEXT: usize = 49;

struct Number<G, S> {
    get: G,
    set: S,
}

/// Adds a file that all may read, and root may write.
pub fn add_setting(
    directory: &mut Directory,
    name: &str,
    get: impl Fn() -> u64 + Send + Sync + 'static,
    set: impl Fn(u64) -> Result + Send + Sync + 'static,
) -> Result {
    directory.file(name, 0o644, Number { get, set })
}

/// Adds a file that all may read, and that refuses every write.
pub fn add_reading(
    directory: &mut Directory,
    name: &str,
    get: impl Fn() -> u64 + Send + Sync + 'static,
) -> Result {
    let set = |_| Err(EINVAL);
    directory.file(name, 0o444, Number { get, set })
}

impl<G, S> File for Number<G, S>
where
    G: Fn() -> u64 + Send + Sync + 'static,
    S: Fn(u64) -> Result + Send + Sync + 'static,
{
    fn value(&self) -> u64 {
        (self.get)()
    }

    fn read(&self, mut writer: UserSliceWriter, read: Read<'_>) -> Result<usize> {
        let mut text = [0; MAX_TEXT];
        let mut formatter = Formatter::new(&mut text);
        writeln!(formatter, "{}", read.value)?;
        let length = formatter.bytes_written();
        writer.write_slice_file(&text[..length], read.offset)
    }

    fn write(&self, mut reader: UserSliceReader, offset: Offset) -> Result<usize> {
        let mut text = [0; MAX_TEXT];
        let text = text.get_mut(..reader.len()).ok_or(EINVAL)?;
        if offset != 0 {
            return Err(EINVAL);
        }
        if !text.is_empty() {
            reader.read_slice(text)?;
            (self.set)(parse(text)?)?;
        }
        Ok(text.len())
    }
}

/// Takes a number in any base that the kernel knows a prefix for, with white space around it.
fn parse(text: &[u8]) -> Result<u64> {
    let digits = text.trim_ascii();
    // `ParseInt` would let a sign pass.
    if !digits.iter().all(u8::is_ascii_alphanumeric) {
        return Err(EINVAL);
    }
    u64::from_str(BStr::from_bytes(digits))
}
