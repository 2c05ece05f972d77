// SPDX-License-Identifier: MIT OR Apache-2.0

//! The kernel's event buffer.

use anyhow::{bail, Context, Result};
use oprofile_stream::{uapi::*, Decoder};
use oprofile_tools::oprofilefs;
use rustix::{
    io::Errno,
    ioctl::{ioctl, opcode, Getter, Opcode, Setter},
};
use std::{
    fs::File,
    io::{self, Read},
    os::fd::FromRawFd,
};

const MAGIC: u8 = OPROFILE_IOC_MAGIC as u8;
const EXTEND: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_EXTEND as u8);
const TAKE_FILE: Opcode = opcode::read::<oprofile_file>(MAGIC, OPROFILE_IOC_NR_TAKE_FILE as u8);
const TAKE_BOOKS: Opcode = opcode::read::<oprofile_books>(MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS as u8);
const LAST_READ: Opcode = opcode::read::<oprofile_read>(MAGIC, OPROFILE_IOC_NR_LAST_READ as u8);
const FOLLOW: Opcode = opcode::write::<oprofile_follow>(MAGIC, OPROFILE_IOC_NR_FOLLOW as u8);
const COPY_STACKS: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_COPY_STACKS as u8);

/// A file that the kernel has held for us. The descriptors are `O_PATH`.
pub struct Taken {
    pub description: oprofile_file,
    pub name: File,
    pub contents: File,
}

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
                Some(Errno::NOMEM) => bail!("too little memory; lower --buffer-size"),
                _ => return Err(error).context("cannot open the event buffer"),
            },
        };
        let version = OPROFILE_EXTENSION_VERSION.into();
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&file, Setter::<EXTEND, u64>::new(version)) }
            .context("the oprofile module is too old for these tools")?;
        Ok(Self {
            file,
            bytes: vec![0; usize::try_from(size)? * size_of::<u64>()],
            length: 0,
        })
    }

    /// Asks for the samples of one family only. `kind` is one of `OPROFILE_FOLLOW_*`.
    pub fn follow(&self, kind: u32, pid: u32) -> Result<()> {
        let wanted = oprofile_follow {
            kind: kind.into(),
            pid: pid.into(),
        };
        // SAFETY: This ioctl reads that structure.
        unsafe { ioctl(&self.file, Setter::<FOLLOW, _>::new(wanted)) }
            .with_context(|| format!("cannot follow process {pid}"))
    }

    pub fn copy_stacks(&self, bytes: u64) -> Result<()> {
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&self.file, Setter::<COPY_STACKS, u64>::new(bytes)) }
            .context("the oprofile module cannot copy stacks")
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

    /// What the last read has brought.
    pub fn items(&self) -> Decoder<'_> {
        Decoder::new(&self.bytes[..self.length])
    }

    pub fn take_file(&self) -> io::Result<Option<Taken>> {
        // SAFETY: This ioctl fills in that structure.
        let taken = unsafe { ioctl(&self.file, Getter::<TAKE_FILE, oprofile_file>::new()) };
        // SAFETY: Both descriptors are new, and nothing else owns them.
        let own = |descriptor: u64| unsafe { File::from_raw_fd(descriptor as _) };
        Ok(unless_exhausted(taken)?.map(|description| Taken {
            description,
            name: own(description.name),
            contents: own(description.contents),
        }))
    }

    /// Whether a module may have been unloaded since the last read.
    pub fn has_module_gone(&self) -> bool {
        self.last_read().is_none_or(|read| read.modules_gone > 0)
    }

    /// Whether somebody may be waiting for the last read's samples.
    pub fn was_dumped(&self) -> bool {
        self.last_read().is_none_or(|read| read.is_dump != 0)
    }

    fn last_read(&self) -> Option<oprofile_read> {
        // SAFETY: This ioctl fills in that structure.
        unsafe { ioctl(&self.file, Getter::<LAST_READ, oprofile_read>::new()) }.ok()
    }

    /// What has happened on the next CPU since it was last asked about.
    pub fn take_books(&self) -> io::Result<Option<oprofile_books>> {
        // SAFETY: This ioctl fills in that structure.
        unless_exhausted(unsafe { ioctl(&self.file, Getter::<TAKE_BOOKS, oprofile_books>::new()) })
    }
}

fn unless_exhausted<T>(taken: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match taken {
        Err(Errno::NOENT) => Ok(None),
        taken => Ok(Some(taken?)),
    }
}
