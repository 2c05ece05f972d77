// SPDX-License-Identifier: GPL-2.0

//! The buffer that the daemon reads, for as long as it has the file open.

use crate::{
    cookies::CookieJar,
    jit_files::JitFiles,
    ledger::Ledger,
    stream::{
        Encoder,
        Sample,
        LONGEST_RECORD, //
    },
    uapi::oprofile_file, //
};
use kernel::{
    prelude::*,
    sync::{
        new_condvar,
        new_mutex,
        Arc,
        CondVar,
        Mutex,
        MutexGuard, //
    },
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

struct Contents {
    words: KVVec<u64>,
    encoder: Encoder,
    cookies: CookieJar,
    /// Whether a read is to return without waiting for more.
    ready: bool,
    /// Since the last read.
    modules_gone: u64,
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
        let contents = Contents {
            words: KVVec::from_elem(0, size, GFP_KERNEL)?,
            encoder: Encoder::default(),
            cookies: CookieJar::default(),
            ready: false,
            modules_gone: 0,
        };
        let init = pin_init!(Self {
            wake_at: size - watershed.max(LONGEST_RECORD),
            contents <- new_mutex!(contents),
            readable <- new_condvar!(),
            ledger <- Ledger::new(),
            jit_files <- JitFiles::new(),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn writer(&self) -> Writer<'_> {
        Writer {
            buffer: self,
            contents: self.contents.lock(),
        }
    }

    /// Makes the next read return, even with nothing.
    pub(crate) fn wake_reader(&self) {
        self.contents.lock().ready = true;
        self.readable.notify_all();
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
        contents.modules_gone = 0;
        Ok(length)
    }

    pub(crate) fn extend_stream(&self) {
        self.contents.lock().encoder.extend();
        self.jit_files.collect();
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.contents.lock().encoder.is_extended()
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

    pub(crate) fn modules_gone(&self) -> u64 {
        self.contents.lock().modules_gone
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
    pub(crate) fn write(&mut self, sample: &Sample, count: u32) -> u32 {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.write(words, sample, count)
    }

    /// Writes a sample that callers may follow. Returns whether it fitted.
    pub(crate) fn begin_trace(&mut self, sample: &Sample) -> bool {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.begin_trace(words, sample)
    }

    /// Adds the next caller to the trace that this writer has begun. Returns whether it fitted.
    pub(crate) fn add_caller(&mut self, caller: &Sample) -> bool {
        let Contents { words, encoder, .. } = &mut *self.contents;
        encoder.add_caller(words, caller)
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
