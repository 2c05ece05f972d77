// SPDX-License-Identifier: GPL-2.0

//! The buffer that the daemon reads, for as long as it has the file open.

use crate::{
    cookies::CookieJar,
    history::Follow,
    jit_files::JitFiles,
    ledger::Ledger,
    stream::{
        Encoder,
        Image,
        Sample,
        LONGEST_RECORD, //
    },
    uapi::{
        oprofile_file,
        oprofile_read, //
    }, //
};
use core::ops::Range;
use kernel::{
    prelude::*,
    sync::{
        new_condvar,
        new_mutex,
        Arc,
        CondVar,
        CondVarTimeoutResult,
        Mutex,
        MutexGuard, //
    },
    time::msecs_to_jiffies,
    uaccess::UserSliceWriter, //
};
use kext::{
    dcookie::Resolver,
    modules::{
        Change,
        Module,
        Observer, //
    },
    path::{
        MappedFile,
        Path,
        Paths, //
    }, //
};

/// The words that one turn of a writer takes, as a rule.
const USUAL_TURN: usize = 4096;
/// A ring lasts more than twice as long, even at the top rate.
const PATIENCE_MS: u32 = 100;

/// What the reader wants of the next run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wishes {
    pub(crate) follow: Option<Follow>,
    pub(crate) stack_bytes: usize,
}

struct Contents {
    wishes: Wishes,
    words: KVVec<u64>,
    encoder: Encoder,
    cookies: CookieJar,
    /// Whether a read is to return without waiting for more.
    ready: bool,
    /// Since the last read.
    modules_gone: u64,
    /// Whether a dump or a stop waits for the next read, and for the last.
    is_dumping: bool,
    was_dump: bool,
    /// Whether a writer has waited for the next read in vain.
    is_stalled: bool,
}

#[pin_data]
pub(crate) struct EventBuffer {
    /// The reader is woken when this many words are in use.
    wake_at: usize,
    #[pin]
    contents: Mutex<Contents>,
    #[pin]
    readable: CondVar,
    #[pin]
    emptied: CondVar,
    #[pin]
    pub(crate) ledger: Ledger,
    #[pin]
    pub(crate) jit_files: JitFiles,
}

impl EventBuffer {
    /// Makes a buffer of `size` words, which wakes its reader when only `watershed` are free.
    pub(crate) fn new(size: usize, watershed: usize) -> Result<Arc<Self>> {
        if watershed >= size || size < LONGEST_RECORD {
            return Err(EINVAL);
        }
        // The reader needs as much again.
        kext::mm::check_room(2 * size * size_of::<u64>())?;
        let contents = Contents {
            wishes: Wishes::default(),
            words: KVVec::from_elem(0, size, GFP_KERNEL)?,
            encoder: Encoder::default(),
            cookies: CookieJar::default(),
            ready: false,
            modules_gone: 0,
            is_dumping: false,
            was_dump: false,
            is_stalled: false,
        };
        let init = pin_init!(Self {
            wake_at: size - watershed.max(LONGEST_RECORD),
            contents <- new_mutex!(contents),
            readable <- new_condvar!(),
            emptied <- new_condvar!(),
            ledger <- Ledger::new(),
            jit_files <- JitFiles::new(),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Gives the reader a moment to empty a buffer that is nearly full: a source can wait.
    pub(crate) fn writer(&self) -> Writer<'_> {
        let mut contents = self.contents.lock();
        let size = contents.words.len();
        while contents.encoder.length() > size - USUAL_TURN.min(size / 4) && !contents.is_stalled {
            contents.ready = true;
            self.readable.notify_all();
            let patience = msecs_to_jiffies(PATIENCE_MS);
            let waited = self
                .emptied
                .wait_interruptible_timeout(&mut contents, patience);
            contents.is_stalled = !matches!(waited, CondVarTimeoutResult::Woken { .. });
        }
        Writer {
            buffer: self,
            contents,
        }
    }

    /// Makes the next read return, even with nothing.
    pub(crate) fn wake_reader(&self) {
        self.contents.lock().ready = true;
        self.readable.notify_all();
    }

    /// Also tells the reader that somebody waits for what it stores.
    pub(crate) fn dump(&self) {
        self.contents.lock().is_dumping = true;
        self.wake_reader();
    }

    /// Waits, and then empties the buffer into `out`, which must be of just its size.
    pub(crate) fn read(&self, mut out: UserSliceWriter) -> Result<usize> {
        let mut contents = self.contents.lock();
        if out.len() != contents.words.as_bytes().len() {
            return Err(EINVAL);
        }
        while !contents.ready {
            if self.readable.wait_interruptible(&mut contents) {
                return Err(EINTR);
            }
        }
        // OProfile's daemon throws away what a read has brought when it sees SIGTERM.
        if current!().signal_pending() {
            return Err(EINTR);
        }
        let bytes = contents.words[..contents.encoder.length()].as_bytes();
        let length = bytes.len();
        out.write_slice(bytes)?;
        contents.encoder.restart();
        contents.cookies.offer();
        contents.ready = false;
        contents.is_stalled = false;
        self.emptied.notify_all();
        contents.modules_gone = 0;
        contents.was_dump = core::mem::take(&mut contents.is_dumping);
        Ok(length)
    }

    pub(crate) fn extend_stream(&self) {
        self.contents.lock().encoder.extend();
        self.jit_files.collect();
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.contents.lock().encoder.is_extended()
    }

    pub(crate) fn wishes(&self) -> Wishes {
        self.contents.lock().wishes
    }

    pub(crate) fn wish(&self, change: impl FnOnce(&mut Wishes)) {
        change(&mut self.contents.lock().wishes);
    }

    /// Offers the next file to `deliver`, and lets go of an image if that succeeds.
    pub(crate) fn take_file(&self, deliver: impl Fn(&Paths, oprofile_file) -> Result) -> Result {
        let taken = self.contents.lock().cookies.take(&deliver);
        if taken != Err(ENOENT) {
            return taken;
        }
        let (paths, description) = self.jit_files.take().ok_or(ENOENT)?;
        deliver(&paths, description)
    }

    pub(crate) fn last_read(&self) -> oprofile_read {
        let contents = self.contents.lock();
        oprofile_read {
            is_dump: contents.was_dump.into(),
            modules_gone: contents.modules_gone,
        }
    }
}

impl Resolver for EventBuffer {
    fn resolve(&self, cookie: u64) -> Result<Path> {
        let contents = self.contents.lock();
        contents.cookies.path(cookie).cloned().ok_or(EINVAL)
    }
}

impl Observer for EventBuffer {
    fn module_changes(&self, change: Change, module: &Module) {
        let mut writer = self.writer();
        let Contents {
            words,
            encoder,
            ready,
            modules_gone,
            ..
        } = &mut *writer.contents;
        match change {
            Change::Coming => encoder.add_module(words, module.code.clone(), &module.name),
            // The reader has to ask about the module while it is there.
            Change::Live => *ready |= encoder.is_extended(),
            Change::Going => {
                *modules_gone += 1;
                encoder.remove_module(words, module.code.start)
            }
        }
    }
}

/// Exclusive access to the buffer. Dropping it wakes the reader, if there is work for that.
pub(crate) struct Writer<'a> {
    buffer: &'a EventBuffer,
    contents: MutexGuard<'a, Contents>,
}

impl Writer<'_> {
    pub(crate) fn is_extended(&self) -> bool {
        self.contents.encoder.is_extended()
    }

    pub(crate) fn cookie(&mut self, file: &MappedFile) -> Option<u64> {
        self.contents.cookies.cookie(file)
    }

    /// Returns how many of the `count` samples fitted.
    pub(crate) fn write(&mut self, sample: &Sample<'_>, count: u32) -> u32 {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.write(words, sample, count)
    }

    /// The same for samples that differ only in their address from those just written.
    #[inline]
    pub(crate) fn write_similar(&mut self, similar: impl Iterator<Item = (u64, u32)>) -> u64 {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.write_similar(words, similar)
    }

    /// Writes a sample that callers may follow. Returns whether it fitted.
    pub(crate) fn begin_trace(&mut self, sample: &Sample<'_>) -> bool {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.begin_trace(words, sample)
    }

    /// Adds the next caller to the trace that this writer has begun. Returns whether it fitted.
    pub(crate) fn add_caller(&mut self, caller: &Sample<'_>) -> bool {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.add_caller(words, caller)
    }

    /// Says what is mapped at `code`, for the stack that follows. Returns whether that fitted.
    pub(crate) fn add_stack_code(&mut self, code: Range<u64>, image: Image, offset: u64) -> bool {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.add_stack_code(words, code, image, offset)
    }

    /// Ends that trace with its program's registers and stack. Returns whether they fitted.
    pub(crate) fn add_stack(&mut self, stack: &[u64]) -> bool {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.add_stack(words, stack)
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        let Contents {
            encoder,
            cookies,
            ready,
            ..
        } = &mut *self.contents;
        // The sooner the reader has a file, the less can happen to it, and to its file system.
        *ready |= encoder.is_extended() && cookies.holds_files();
        *ready |= encoder.length() >= self.buffer.wake_at;
        if *ready {
            self.buffer.readable.notify_all();
        }
    }
}
