// SPDX-License-Identifier: GPL-2.0

//! The buffer that the daemon reads, for as long as it has the file open.

use super::{
    cookies::CookieTable,
    jit_files::JitFiles,
    stream::{
        Encoder,
        Image,
        ResolvedSample,
        SpaceName,
        LONGEST_RECORD, //
    },
    unread_stats::UnreadStats, //
};
use crate::{
    history::{
        CodeFile,
        Follow, //
    },
    uapi::{
        oprofile_read,
        OPROFILE_MAX_CGROUP_PATH, //
    }, //
};
use core::{
    mem,
    ops::Range, //
};
use kernel::{
    fs::File,
    optional_name,
    prelude::*,
    static_lock_class,
    sync::{
        atomic::Atomic,
        new_condvar,
        new_mutex,
        poll::{
            PollCondVarBox,
            PollTable, //
        },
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
    cgroup::Cgroup,
    modules::{
        Change,
        Module,
        ModuleObserver, //
    }, //
};

/// The words that one turn of a writer takes, as a rule.
const USUAL_TURN: usize = 4096;
/// For how long a writer waits for a read. A hardware ring lasts more than twice as long, even at
/// the top rate.
const TIMEOUT_MS: u32 = 100;

/// What the reader wants of the next run.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReaderConfig {
    /// The version of the extended stream, or 0.
    pub(crate) version: u32,
    pub(crate) follow: Option<Follow>,
    pub(crate) stack_bytes: usize,
    pub(crate) wants_exact_times: bool,
    /// For how many of the hardware's samples a timer is to take one stack, or 0.
    pub(crate) samples_per_stack: u64,
}

/// What has happened since the buffer was opened, up to some moment.
#[derive(Clone, Copy, Default)]
struct ChangeCounts {
    modules_gone: u64,
    /// The number of dumps and stops.
    dumps: u64,
}

/// The second half of the buffer, from which a read copies while the writers fill the first.
struct Outgoing {
    words: KVVec<u64>,
    /// The length and the end of what it holds, until a copy has succeeded.
    unsent: Option<(usize, ChangeCounts)>,
}

/// How far the reader has got with its files.
#[derive(Default)]
pub(super) struct TakenFiles {
    pub(super) taken: u64,
    /// The number of taken files that the reader has closed, or `None` if it does not tell.
    pub(super) closed: Option<u64>,
    /// The path of the file that was taken last.
    pub(super) last_path: KVec<u8>,
}

/// All that the event buffer's mutex protects.
pub(super) struct BufferState {
    config: ReaderConfig,
    words: KVVec<u64>,
    encoder: Encoder,
    /// Room for the path of a cgroup.
    path: KVec<u8>,
    pub(super) cookies: CookieTable,
    /// Whether a read is to return without waiting for more.
    ready: bool,
    /// The second half, or `None` while a read is copying from it.
    outgoing: Option<Outgoing>,
    pub(super) handover: TakenFiles,
    pub(super) reads: u64,
    now: ChangeCounts,
    at_last_read: ChangeCounts,
    /// Whether the last read has answered a dump or a stop.
    was_dump: bool,
    /// Whether a writer has waited for the next read in vain.
    is_stalled: bool,
}

impl BufferState {
    /// Whether a read would return at once. It would not while another read has the second half.
    fn is_readable(&self) -> bool {
        (self.outgoing.as_ref()).is_some_and(|outgoing| self.ready || outgoing.unsent.is_some())
    }
}

/// The samples, files and statistics that wait for the reader.
#[pin_data]
pub(crate) struct EventBuffer {
    /// The reader is woken when this many words are in use.
    wake_at: usize,
    /// Is notified whenever [`BufferState::is_readable`] may have become true.
    readable: PollCondVarBox,
    #[pin]
    pub(super) state: Mutex<BufferState>,
    #[pin]
    emptied: CondVar,
    #[pin]
    pub(crate) unread_stats: UnreadStats,
    #[pin]
    pub(crate) jit_files: JitFiles,
}

impl EventBuffer {
    /// Makes a buffer of `size` words, which wakes its reader when only `watershed` are free.
    pub(crate) fn new(size: usize, watershed: usize) -> Result<Arc<Self>> {
        if watershed >= size || size < LONGEST_RECORD {
            return Err(EINVAL);
        }
        // There are two halves, and the reader needs as much as one.
        kext_base::memory::check_room(3 * size * size_of::<u64>())?;
        let state = BufferState {
            config: ReaderConfig::default(),
            words: KVVec::from_elem(0, size, GFP_KERNEL)?,
            encoder: Encoder::default(),
            path: KVec::from_elem(0, OPROFILE_MAX_CGROUP_PATH as usize, GFP_KERNEL)?,
            cookies: CookieTable::default(),
            ready: false,
            outgoing: Some(Outgoing {
                words: KVVec::from_elem(0, size, GFP_KERNEL)?,
                unsent: None,
            }),
            handover: TakenFiles::default(),
            reads: 0,
            now: ChangeCounts::default(),
            at_last_read: ChangeCounts::default(),
            was_dump: false,
            is_stalled: false,
        };
        let init = try_pin_init!(Self {
            wake_at: size - watershed.max(LONGEST_RECORD),
            state <- new_mutex!(state),
            readable: PollCondVarBox::new(optional_name!(), static_lock_class!())?,
            emptied <- new_condvar!(),
            unread_stats <- UnreadStats::new(),
            jit_files <- JitFiles::new(),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Gives the reader a moment to empty a buffer that is nearly full: a source can wait.
    pub(crate) fn writer(&self) -> Writer<'_> {
        let mut state = self.state.lock();
        let size = state.words.len();
        let turn = USUAL_TURN + state.config.stack_bytes / 8;
        while state.encoder.length() > size - turn.min(size / 4) && !state.is_stalled {
            state.ready = true;
            self.readable.notify_all();
            let timeout = msecs_to_jiffies(TIMEOUT_MS);
            let waited = self.emptied.wait_interruptible_timeout(&mut state, timeout);
            state.is_stalled = !matches!(waited, CondVarTimeoutResult::Woken { .. });
        }
        Writer {
            buffer: self,
            state,
        }
    }

    /// Makes the next read return, even with nothing.
    pub(crate) fn wake_reader(&self) {
        self.state.lock().ready = true;
        self.readable.notify_all();
    }

    /// Counts a dump and wakes the reader, which then knows that somebody waits for what it stores.
    pub(crate) fn dump(&self) {
        self.state.lock().now.dumps += 1;
        self.wake_reader();
    }

    /// Returns whether a read would return at once, and has `table` told when that may change.
    pub(crate) fn poll(&self, file: &File, table: &PollTable<'_>) -> bool {
        table.register_wait(file, &self.readable);
        self.state.lock().is_readable()
    }

    /// Empties the buffer into `out`, which must be of just its size. Until the buffer is readable,
    /// this waits if it `may_block`, and otherwise fails with `EAGAIN`.
    ///
    /// No lock is held during the copy, because a page fault can take for ever.
    pub(crate) fn read(&self, mut out: UserSliceWriter, may_block: bool) -> Result<usize> {
        let mut outgoing = self.wait_for_outgoing(out.len(), may_block)?;
        let (length, progress) = outgoing.unsent.unwrap_or_default();
        let bytes = outgoing.words[..length].as_bytes();
        let copied = out.write_slice(bytes).map(|()| bytes.len());

        let mut state = self.state.lock();
        if copied.is_ok() {
            outgoing.unsent = None;
            state.was_dump = progress.dumps > state.at_last_read.dumps;
            state.at_last_read = progress;
            state.reads += 1;
        }
        state.outgoing = Some(outgoing);
        self.readable.notify_all();
        copied
    }

    /// Takes the half that is to be read next.
    fn wait_for_outgoing(&self, bytes: usize, may_block: bool) -> Result<Outgoing> {
        let mut guard = self.state.lock();
        if bytes != guard.words.as_bytes().len() {
            return Err(EINVAL);
        }
        let mut outgoing = loop {
            // OProfile's daemon throws away what a read has brought when it sees SIGTERM.
            if current!().signal_pending() {
                return Err(EINTR);
            }
            let is_readable = guard.is_readable();
            if let Some(outgoing) = guard.outgoing.take_if(|_| is_readable) {
                break outgoing;
            }
            if !may_block {
                return Err(EAGAIN);
            }
            let _ = self.readable.wait_interruptible(&mut guard);
        };
        if outgoing.unsent.is_none() {
            let state = &mut *guard;
            mem::swap(&mut state.words, &mut outgoing.words);
            outgoing.unsent = Some((state.encoder.length(), state.now));
            state.encoder.restart();
            state.cookies.offer();
            (state.ready, state.is_stalled) = (false, false);
            self.emptied.notify_all();
        }
        Ok(outgoing)
    }

    pub(crate) fn extend_stream(&self, version: u32) {
        self.state.lock().encoder.extend(version);
        self.configure(|config| config.version = version);
        self.jit_files.collect();
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.state.lock().encoder.is_extended()
    }

    pub(crate) fn config(&self) -> ReaderConfig {
        self.state.lock().config
    }

    pub(crate) fn configure(&self, change: impl FnOnce(&mut ReaderConfig)) {
        change(&mut self.state.lock().config);
    }

    pub(crate) fn last_read(&self) -> oprofile_read {
        let state = self.state.lock();
        oprofile_read {
            is_dump: state.was_dump.into(),
            modules_gone: state.now.modules_gone - state.at_last_read.modules_gone,
            modules_gone_before: state.at_last_read.modules_gone,
            dumps_answered: state.at_last_read.dumps,
            dumps: state.now.dumps,
        }
    }
}

impl ModuleObserver for EventBuffer {
    fn module_changes(&self, change: Change, module: &Module) {
        let mut writer = self.writer();
        let BufferState {
            words,
            encoder,
            ready,
            now,
            ..
        } = &mut *writer.state;
        match change {
            Change::Coming => {
                encoder.add_module(words, module.code.clone(), &module.name);
                for (code, name) in module.init_functions() {
                    encoder.add_init_function(words, code, name);
                }
            }
            Change::Live => {
                encoder.remove_init_code(words, module.init_code.clone());
                // The reader has to ask about the module while it is there.
                *ready |= encoder.is_extended();
            }
            Change::Going => {
                now.modules_gone += 1;
                encoder.remove_init_code(words, module.init_code.clone());
                encoder.remove_module(words, module.code.start)
            }
        }
    }
}

/// Exclusive access to the buffer. Dropping it wakes the reader, if there is work for that.
pub(crate) struct Writer<'a> {
    buffer: &'a EventBuffer,
    state: MutexGuard<'a, BufferState>,
}

impl Writer<'_> {
    pub(crate) fn is_extended(&self) -> bool {
        self.state.encoder.is_extended()
    }

    pub(crate) fn cookie(&mut self, file: &CodeFile, is_overwritten: bool) -> Option<u64> {
        self.state.cookies.cookie(file, is_overwritten)
    }

    /// The id of a cgroup. The reader is told its path, if need be.
    pub(crate) fn cgroup(&mut self, cgroup: &Cgroup) -> u64 {
        let (state, id) = (&mut *self.state, cgroup.id());
        if state.encoder.lacks_cgroup(id) {
            let path = cgroup.path(&mut state.path).unwrap_or_default();
            state.encoder.add_cgroup(&mut state.words, id, path);
        }
        id
    }

    /// Returns how many of the `count` samples fitted.
    pub(crate) fn write(&mut self, sample: &ResolvedSample<'_>, count: u32) -> u32 {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.write(words, sample, count)
    }

    /// Writes samples that differ only in their address from the last, while there is room. Returns
    /// how many of those that it has taken from `similar` have fitted, and how many have not.
    #[inline]
    pub(crate) fn write_similar(
        &mut self,
        similar: impl Iterator<Item = (u64, u32)>,
    ) -> (u64, u64) {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.write_similar(words, similar)
    }

    /// Writes a sample that callers may follow. Returns whether it fitted.
    pub(crate) fn begin_trace(&mut self, sample: &ResolvedSample<'_>) -> bool {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.begin_trace(words, sample)
    }

    /// Adds the next caller to the trace that this writer has begun. Returns whether it fitted.
    pub(crate) fn add_caller(&mut self, caller: &ResolvedSample<'_>) -> bool {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.add_caller(words, caller)
    }

    /// Says what is mapped at `code`, for the stack that follows. Returns whether that fitted.
    pub(crate) fn add_stack_code(&mut self, code: Range<u64>, image: Image, offset: u64) -> bool {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.add_stack_code(words, code, image, offset)
    }

    /// Adds a further caller in the kernel, after one that lies there. Returns whether it fitted.
    #[inline]
    pub(crate) fn add_kernel_caller(&mut self, address: u64) -> bool {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.add_kernel_caller(words, address)
    }

    /// Whether the reader has the mappings of this name, or `None` if it takes no such names.
    pub(crate) fn has_told_space(&self, name: SpaceName) -> Option<bool> {
        self.state.encoder.has_told_space(name)
    }

    /// Names the mappings of the stack that follows. Returns whether that fitted.
    pub(crate) fn add_space(&mut self, name: SpaceName) -> bool {
        let BufferState { words, encoder, .. } = &mut *self.state;
        encoder.add_space(words, name)
    }

    /// Ends the trace with its program's registers and stack. Returns whether they fitted.
    pub(crate) fn add_stack(&mut self, stack: &[Atomic<u64>]) -> bool {
        let BufferState { words, encoder, .. } = &mut *self.state;
        let room = encoder.add_stack(words, stack.len());
        room.map(|room| kext::words::copy(stack, room)).is_some()
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        let BufferState {
            encoder,
            cookies,
            ready,
            ..
        } = &mut *self.state;
        // The sooner the reader has a file, the less can happen to it, and to its file system.
        *ready |= encoder.is_extended() && cookies.has_unoffered();
        *ready |= encoder.length() >= self.buffer.wake_at;
        if *ready {
            self.buffer.readable.notify_all();
        }
    }
}
