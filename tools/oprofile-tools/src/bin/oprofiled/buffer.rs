// SPDX-License-Identifier: MIT OR Apache-2.0

//! The kernel's event buffer.

use anyhow::{bail, Context, Result};
use oprofile_stream::uapi::*;
use oprofile_tools::oprofilefs;
use rustix::{
    io::Errno,
    ioctl::{ioctl, opcode, Getter, Opcode, Setter, Updater},
};
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    os::{fd::FromRawFd, unix::ffi::OsStrExt},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

type PathBytes = [u8; OPROFILE_MAX_PATH as usize];

const MAGIC: u8 = OPROFILE_IOC_MAGIC as u8;
const EXTEND: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_EXTEND as u8);
const TAKE_FILE: Opcode = opcode::read::<oprofile_file>(MAGIC, OPROFILE_IOC_NR_TAKE_FILE as u8);
const TAKE_BOOKS: Opcode = opcode::read::<oprofile_books>(MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS as u8);
const LAST_READ: Opcode = opcode::read::<oprofile_read>(MAGIC, OPROFILE_IOC_NR_LAST_READ as u8);
const LAST_PATH: Opcode = opcode::read::<PathBytes>(MAGIC, OPROFILE_IOC_NR_LAST_PATH as u8);
const FILES_CLOSED: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_FILES_CLOSED as u8);
const FOLLOW: Opcode = opcode::write::<oprofile_follow>(MAGIC, OPROFILE_IOC_NR_FOLLOW as u8);
const COPY_STACKS: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_COPY_STACKS as u8);

/// The `O_PATH` descriptors of a file.
pub struct Handles {
    pub name: File,
    pub contents: File,
}

/// A file that the kernel has held for us. An unmount waits until this is dropped.
pub struct Taken {
    pub description: oprofile_file,
    /// `None` if its file system has been unmounted.
    pub handles: Option<Handles>,
    /// The path that it had, if its mount has gone since.
    pub path: Option<PathBuf>,
    /// The last field, so that it is dropped after the descriptors.
    _loan: Loan,
}

/// Tells the kernel when a file has been closed.
struct Loan {
    buffer: Arc<EventBuffer>,
    number: u64,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut loans = self.buffer.loans();
        loans.open.remove(&self.number);
        let closed = loans.open.first().copied().unwrap_or(loans.made);
        // At worst, an unmount waits for longer.
        let _ = self.buffer.report_closed(closed);
    }
}

/// The files that have been taken, by their numbers from 0.
#[derive(Default)]
struct Loans {
    made: u64,
    open: BTreeSet<u64>,
}

pub struct EventBuffer {
    file: File,
    /// Of one read, in bytes.
    pub size: usize,
    loans: Mutex<Loans>,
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
        let buffer = Self {
            file,
            size: usize::try_from(size)? * size_of::<u64>(),
            loans: Mutex::default(),
        };
        let version = OPROFILE_EXTENSION_VERSION.into();
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&buffer.file, Setter::<EXTEND, u64>::new(version)) }
            .and_then(|()| buffer.report_closed(0))
            .context(
                "the oprofile module is too old for these tools; install the new modules, and \
                 unload the old ones with modprobe -r oprofile",
            )?;
        Ok(buffer)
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

    /// Waits for samples or a dump. `bytes` has [`EventBuffer::size`]; returns how many are used.
    pub fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            match (&self.file).read(bytes) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// What had happened by the last read, and what has since.
    pub fn progress(&self) -> io::Result<oprofile_read> {
        // SAFETY: This ioctl fills in that structure.
        Ok(unsafe { ioctl(&self.file, Getter::<LAST_READ, oprofile_read>::new()) }?)
    }

    /// Whether more modules than `before` may have been unloaded since the buffer was opened.
    pub fn has_module_gone(&self, before: u64) -> bool {
        let now = self.progress();
        !now.is_ok_and(|now| now.modules_gone_before + now.modules_gone == before)
    }

    pub fn take_file(self: &Arc<Self>) -> io::Result<Option<Taken>> {
        let mut loans = self.loans();
        // SAFETY: This ioctl fills in that structure.
        let taken = unsafe { ioctl(&self.file, Getter::<TAKE_FILE, oprofile_file>::new()) };
        let Some(description) = unless_exhausted(taken)? else {
            return Ok(None);
        };
        let number = loans.made;
        loans.made += 1;
        loans.open.insert(number);
        // SAFETY: Both descriptors are new, and nothing else owns them.
        let own = |descriptor: u64| unsafe { File::from_raw_fd(descriptor as _) };
        let has_handles = description.name != u64::from(OPROFILE_NO_DESCRIPTOR);
        Ok(Some(Taken {
            description,
            handles: has_handles.then(|| Handles {
                name: own(description.name),
                contents: own(description.contents),
            }),
            path: self.last_path(description.path_length as usize),
            _loan: Loan {
                buffer: Arc::clone(self),
                number,
            },
        }))
    }

    fn last_path(&self, length: usize) -> Option<PathBuf> {
        let mut bytes: PathBytes = (length > 0).then_some([0; size_of::<PathBytes>()])?;
        // SAFETY: This ioctl writes no more than that array holds.
        unsafe { ioctl(&self.file, Updater::<LAST_PATH, _>::new(&mut bytes)) }.ok()?;
        Some(OsStr::from_bytes(bytes.get(..length)?).into())
    }

    fn loans(&self) -> MutexGuard<'_, Loans> {
        self.loans.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn report_closed(&self, count: u64) -> rustix::io::Result<()> {
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&self.file, Setter::<FILES_CLOSED, u64>::new(count)) }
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
