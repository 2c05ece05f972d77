// SPDX-License-Identifier: MIT OR Apache-2.0

//! The kernel's event buffer, as a back end of the collector.

use crate::{decoder::Decoder, files, knobs::Knob, reports, sampling, uapi::*};
use anyhow::{bail, Context, Result};
use oprofile_record::{Backend, Batch, CpuReport, FileHandles, HeldFile, Progress, Records};
use rustix::{
    io::Errno,
    ioctl::{ioctl, opcode, Getter, NoArg, Opcode, Setter, Updater},
};
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    mem,
    os::{fd::FromRawFd, unix::ffi::OsStrExt},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

type PathBytes = [u8; OPROFILE_MAX_PATH as usize];

const RETRIES_FOR_MEMORY: usize = 100;

const MAGIC: u8 = OPROFILE_IOC_MAGIC as u8;
const EXTEND: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_EXTEND as u8);
const STACK_TIMER: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_STACK_TIMER as u8);
const TAKE_FILE: Opcode = opcode::read::<oprofile_file>(MAGIC, OPROFILE_IOC_NR_TAKE_FILE as u8);
const TAKE_BOOKS: Opcode = opcode::read::<oprofile_books>(MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS as u8);
const LAST_READ: Opcode = opcode::read::<oprofile_read>(MAGIC, OPROFILE_IOC_NR_LAST_READ as u8);
const LAST_PATH: Opcode = opcode::read::<PathBytes>(MAGIC, OPROFILE_IOC_NR_LAST_PATH as u8);
const FILES_CLOSED: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_FILES_CLOSED as u8);
const FOLLOW: Opcode = opcode::write::<oprofile_follow>(MAGIC, OPROFILE_IOC_NR_FOLLOW as u8);
const COPY_STACKS: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_COPY_STACKS as u8);
const FLUSH: Opcode = opcode::none(MAGIC, OPROFILE_IOC_NR_FLUSH as u8);
const EXACT_TIMES: Opcode = opcode::none(MAGIC, OPROFILE_IOC_NR_EXACT_TIMES as u8);

/// The processes whose samples are wanted, if not all are.
#[derive(Clone, Copy, Debug)]
pub enum Follow {
    /// This process and its descendants.
    Process(u32),
    /// The next program that a child of this process runs, and its descendants.
    CommandOf(u32),
}

/// The open event buffer. Only one process can have it, and closing it stops sampling.
pub struct EventBuffer(Arc<Shared>);

/// The part of an [`EventBuffer`] that its reads and its files refer to.
struct Shared {
    file: File,
    /// The bytes that each read has to ask for.
    read_size: usize,
    taken: Mutex<TakenFiles>,
    rooms: Mutex<Rooms>,
}

/// The buffers for reads. One whose pages have been touched is far cheaper than a new one.
#[derive(Default)]
struct Rooms {
    spare: Vec<Vec<u8>>,
    /// The buffers that batches have.
    in_use: usize,
}

/// A collector that keeps up has no more batches than this.
const USUAL_BATCHES: usize = 2;

/// The files that have been taken, by their numbers from 0.
#[derive(Default)]
struct TakenFiles {
    count: u64,
    open: BTreeSet<u64>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a daemon has the event buffer open.
pub fn has_reader() -> bool {
    File::open(files::path("buffer"))
        .is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
}

impl EventBuffer {
    /// Opens the buffer, and asks for the extended stream.
    pub fn open() -> Result<Self> {
        let size = Knob::BufferSize
            .read()
            .context("run opcontrol --init first")?;
        let file = match File::open(files::path("buffer")) {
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
        let shared = Shared {
            file,
            read_size: usize::try_from(size)? * size_of::<u64>(),
            taken: Mutex::default(),
            rooms: Mutex::default(),
        };
        let version = OPROFILE_EXTENSION_VERSION.into();
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&shared.file, Setter::<EXTEND, u64>::new(version)) }
            .and_then(|()| shared.report_closed(0))
            .context(
                "the oprofile module is too old for these tools; install the new modules, and \
                 unload the old ones with modprobe -r oprofile",
            )?;
        Ok(Self(Arc::new(shared)))
    }

    /// Asks for the samples of some processes only, from the next start on.
    pub fn follow(&self, follow: Follow) -> Result<()> {
        let (kind, pid) = match follow {
            Follow::Process(pid) => (OPROFILE_FOLLOW_PROCESS, pid),
            Follow::CommandOf(pid) => (OPROFILE_FOLLOW_COMMAND, pid),
        };
        let wanted = oprofile_follow {
            kind: kind.into(),
            pid: pid.into(),
        };
        // SAFETY: This ioctl reads that structure.
        unsafe { ioctl(&self.0.file, Setter::<FOLLOW, _>::new(wanted)) }
            .with_context(|| format!("cannot follow process {pid}"))
    }

    /// Asks for so many bytes of the program's stack with each sample that has callers.
    pub fn copy_stacks(&self, bytes: u64) -> Result<()> {
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&self.0.file, Setter::<COPY_STACKS, u64>::new(bytes)) }
            .context("the oprofile module cannot copy stacks")
    }

    /// Asks for a timer's stack for every so many `samples`, wherever the hardware is to have callers.
    pub fn lend_stacks(&self, samples: u64) -> Result<()> {
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&self.0.file, Setter::<STACK_TIMER, u64>::new(samples)) }
            .context("the oprofile module cannot take stacks for the hardware")
    }

    /// Asks for exact times on shared CPUs too, which keeps one CPU from resting.
    pub fn keep_times_exact(&self) -> Result<()> {
        // SAFETY: This ioctl has no argument.
        unsafe { ioctl(&self.0.file, NoArg::<EXACT_TIMES>::new()) }
            .context("the oprofile module cannot time samples")
    }

    fn last_read(&self) -> io::Result<oprofile_read> {
        // SAFETY: This ioctl fills in that structure.
        Ok(unsafe { ioctl(&self.0.file, Getter::<LAST_READ, oprofile_read>::new()) }?)
    }

    fn last_path(&self, length: usize) -> Option<PathBuf> {
        let mut bytes: PathBytes = (length > 0).then_some([0; size_of::<PathBytes>()])?;
        // SAFETY: This ioctl writes no more than that array holds.
        unsafe { ioctl(&self.0.file, Updater::<LAST_PATH, _>::new(&mut bytes)) }.ok()?;
        Some(OsStr::from_bytes(bytes.get(..length)?).into())
    }
}

impl Backend for EventBuffer {
    type Batch = BufferRead;

    fn read(&self) -> io::Result<BufferRead> {
        let shared = &self.0;
        let spare = lock(&shared.rooms).spare.pop();
        let mut bytes = spare.unwrap_or_else(|| vec![0; shared.read_size]);
        let length = loop {
            match (&shared.file).read(&mut bytes) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        // Short reads must not each keep a whole buffer's room while they wait.
        let is_behind = lock(&shared.rooms).in_use >= USUAL_BATCHES;
        if is_behind && length < shared.read_size / 8 {
            let short = bytes[..length].to_vec();
            lock(&shared.rooms)
                .spare
                .push(mem::replace(&mut bytes, short));
        } else {
            lock(&shared.rooms).in_use += 1;
        }
        let last = self.last_read()?;
        Ok(BufferRead {
            bytes,
            length,
            progress: Progress {
                dumps: last.dumps_answered,
                modules_unloaded: last.modules_gone_before,
            },
            shared: Arc::clone(shared),
        })
    }

    fn take_file(&self) -> io::Result<Option<HeldFile>> {
        let mut taken = lock(&self.0.taken);
        // SAFETY: This ioctl fills in that structure.
        let take = || unsafe { ioctl(&self.0.file, Getter::<TAKE_FILE, oprofile_file>::new()) };
        let mut next = take();
        // Without its file, the samples of this batch could not be stored.
        for _ in 0..RETRIES_FOR_MEMORY {
            if !matches!(next, Err(Errno::NOMEM)) {
                break;
            }
            thread::sleep(Duration::from_millis(1));
            next = take();
        }
        let Some(file) = unless_exhausted(next)? else {
            return Ok(None);
        };
        let number = taken.count;
        taken.count += 1;
        taken.open.insert(number);
        // SAFETY: Both descriptors are new, and nothing else owns them.
        let own = |descriptor: u64| unsafe { File::from_raw_fd(descriptor as _) };
        Ok(Some(HeldFile {
            kind: reports::file_kind(&file),
            handles: (file.name != u64::from(OPROFILE_NO_DESCRIPTOR)).then(|| FileHandles {
                name: own(file.name),
                contents: own(file.contents),
            }),
            path: self.last_path(file.path_length as usize),
            recorded_id: None,
            guard: Some(Box::new(CloseNotice {
                shared: Arc::clone(&self.0),
                number,
            })),
        }))
    }

    fn take_report(&self) -> io::Result<Option<CpuReport>> {
        // SAFETY: This ioctl fills in that structure.
        let next = unsafe { ioctl(&self.0.file, Getter::<TAKE_BOOKS, oprofile_books>::new()) };
        let report = unless_exhausted(next)?.map(|books| reports::cpu_report(&books));
        report.transpose().map_err(io::Error::other)
    }

    fn flush(&self) -> io::Result<()> {
        // SAFETY: This ioctl has no argument.
        Ok(unsafe { ioctl(&self.0.file, NoArg::<FLUSH>::new()) }?)
    }

    fn dump(&self) -> io::Result<()> {
        sampling::dump()
    }

    fn stop(&self) -> io::Result<()> {
        files::write("enable", 0)
    }

    fn progress(&self) -> io::Result<Progress> {
        let last = self.last_read()?;
        Ok(Progress {
            dumps: last.dumps,
            modules_unloaded: last.modules_gone_before + last.modules_gone,
        })
    }
}

fn unless_exhausted<T>(taken: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match taken {
        Err(Errno::NOENT) => Ok(None),
        taken => Ok(Some(taken?)),
    }
}

impl Shared {
    fn report_closed(&self, count: u64) -> rustix::io::Result<()> {
        // SAFETY: This ioctl reads a `u64`.
        unsafe { ioctl(&self.file, Setter::<FILES_CLOSED, u64>::new(count)) }
    }
}

/// Tells the kernel when a file that it has handed over is closed. An unmount waits for that.
struct CloseNotice {
    shared: Arc<Shared>,
    number: u64,
}

impl Drop for CloseNotice {
    fn drop(&mut self) {
        let mut taken = lock(&self.shared.taken);
        taken.open.remove(&self.number);
        let closed = taken.open.first().copied().unwrap_or(taken.count);
        // At worst, an unmount waits for longer.
        let _ = self.shared.report_closed(closed);
    }
}

/// The words that one read of the event buffer has brought.
pub struct BufferRead {
    bytes: Vec<u8>,
    length: usize,
    progress: Progress,
    shared: Arc<Shared>,
}

impl Batch for BufferRead {
    fn records(&self) -> impl Records {
        Decoder::new(&self.bytes[..self.length])
    }

    fn size(&self) -> usize {
        self.length
    }

    fn progress(&self) -> Progress {
        self.progress
    }
}

impl Drop for BufferRead {
    fn drop(&mut self) {
        if self.bytes.len() == self.shared.read_size {
            let mut rooms = lock(&self.shared.rooms);
            rooms.in_use -= 1;
            if rooms.spare.len() < USUAL_BATCHES {
                rooms.spare.push(mem::take(&mut self.bytes));
            }
        }
    }
}
