// SPDX-License-Identifier: MIT OR Apache-2.0

//! The kernel's event buffer.

use anyhow::{bail, Context, Result};
use oprofile_stream::{uapi::*, Decoder};
use oprofile_tools::oprofilefs;
use rustix::{
    io::Errno,
    ioctl::{ioctl, opcode, Ioctl, IoctlOutput, Opcode},
};
use std::{
    ffi::c_void,
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsRawFd, FromRawFd},
        unix::fs::MetadataExt,
    },
    path::PathBuf,
};

pub struct EventBuffer {
    file: File,
    bytes: Vec<u8>,
    length: usize,
}

impl EventBuffer {
    /// Opens it, and asks for the extended stream.
    pub fn open() -> Result<Self> {
        let size = oprofilefs::read("buffer_size").context("run opcontrol --init first")?;
        let file = match File::open(oprofilefs::path("buffer")) {
            Ok(file) => file,
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::BUSY) => {
                    bail!("another daemon has the event buffer open; end it first")
                }
                Some(Errno::INVAL) => {
                    bail!("buffer_watershed must be less than buffer_size; change one of them")
                }
                _ => return Err(error).context("cannot open the event buffer"),
            },
        };
        let buffer = Self {
            file,
            bytes: vec![0; usize::try_from(size)? * size_of::<u64>()],
            length: 0,
        };
        buffer
            .request(OPROFILE_IOC_NR_EXTEND, OPROFILE_EXTENSION_VERSION.into())
            .context("the oprofile module is too old for these tools")?;
        Ok(buffer)
    }

    /// Waits for samples or a dump.
    pub fn read(&mut self) -> Result<()> {
        self.length = loop {
            match self.file.read(&mut self.bytes) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result.context("cannot read the event buffer")?,
            }
        };
        Ok(())
    }

    /// The samples of the last read.
    pub fn samples(&self) -> Decoder<'_> {
        Decoder::new(&self.bytes[..self.length])
    }

    /// The path and the modification time of the file that `cookie` stands for.
    pub fn identify(&self, cookie: u64) -> io::Result<(PathBuf, u64)> {
        let descriptor = self.request(OPROFILE_IOC_NR_OPEN_COOKIE, cookie)?;
        // SAFETY: This ioctl returns a new descriptor, which nothing else owns.
        let file = unsafe { File::from_raw_fd(descriptor) };
        let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        Ok((path, file.metadata()?.mtime() as u64))
    }

    fn request(&self, number: u32, argument: u64) -> io::Result<IoctlOutput> {
        // SAFETY: Each of the buffer's ioctls reads one `u64`, and writes nothing.
        Ok(unsafe { ioctl(&self.file, Request { number, argument }) }?)
    }
}

struct Request {
    number: u32,
    argument: u64,
}

// SAFETY: The opcode says that a `u64` is read, and the pointer is to one.
unsafe impl Ioctl for Request {
    type Output = IoctlOutput;
    const IS_MUTATING: bool = false;

    fn opcode(&self) -> Opcode {
        opcode::write::<u64>(OPROFILE_IOC_MAGIC as u8, self.number as u8)
    }

    fn as_ptr(&mut self) -> *mut c_void {
        (&raw mut self.argument).cast()
    }

    unsafe fn output_from_ptr(
        result: IoctlOutput,
        _: *mut c_void,
    ) -> rustix::io::Result<IoctlOutput> {
        Ok(result)
    }
}
