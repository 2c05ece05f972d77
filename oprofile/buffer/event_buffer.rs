// SPDX-License-Identifier: GPL-2.0

//! The buffer that the daemon reads, for as long as it has the file open.

use super::{
    cookies::CookieTable,
    cuts,
    jit_files::JitFiles,
    lane::{
        Half,
        Lane, //
    },
    stream::LONGEST_RECORD,
    unread_stats::UnreadStats, //
};
use crate::{
    history::Follow,
    uapi::{
        oprofile_read,
        OPROFILE_CPUS_PER_LANE,
        OPROFILE_DEFAULT_BUFFER_SIZE, //
    }, //
};
use core::{
    iter,
    num::NonZero, //
};
use kernel::{
    fs::File,
    optional_name,
    prelude::*,
    static_lock_class,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_mutex,
        poll::{
            PollCondVarBox,
            PollTable, //
        },
        Arc,
        Mutex, //
    },
    uaccess::UserSliceWriter, //
};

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
pub(super) struct ChangeCounts {
    pub(super) modules_gone: u64,
    /// The number of dumps and stops.
    dumps: u64,
}

/// The second halves of the lanes, from which a read copies while the writers fill the first.
struct Outgoing {
    halves: KVec<Half>,
    /// The end of what they hold, until a copy has succeeded.
    unsent: Option<ChangeCounts>,
}

impl Outgoing {
    fn copy_to(&self, mut out: UserSliceWriter) -> Result<usize> {
        let lanes = self.halves.iter().map(|half| (&*half.words, &*half.cuts));
        cuts::pieces(lanes).try_fold(0, |length, piece| {
            out.write_slice(piece.as_bytes())?;
            Ok(length + size_of_val(piece))
        })
    }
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
    pub(super) cookies: CookieTable,
    /// Whether a read is to return without waiting for more.
    ready: bool,
    /// The second halves, or `None` while a read has them.
    outgoing: Option<Outgoing>,
    pub(super) handover: TakenFiles,
    pub(super) reads: u64,
    pub(super) now: ChangeCounts,
    at_last_read: ChangeCounts,
    /// Whether the last read has answered a dump or a stop.
    was_dump: bool,
}

impl BufferState {
    /// Whether a read would return at once. It would not while another read has the halves.
    fn is_readable(&self) -> bool {
        (self.outgoing.as_ref()).is_some_and(|outgoing| self.ready || outgoing.unsent.is_some())
    }
}

/// The samples, files and statistics that wait for the reader.
///
/// Whoever holds the first lane's mutex can take that of any other lane, and so a read and a
/// module's record exclude each other. The mutex of `state` comes after all of those.
#[pin_data]
pub(crate) struct EventBuffer {
    /// The words that a read asks for, which the lanes share equally.
    size: usize,
    /// The reader is woken when this many words of any lane are in use.
    pub(super) wake_at: usize,
    pub(super) first_lane: Pin<KBox<Lane>>,
    pub(super) other_lanes: KVec<Pin<KBox<Lane>>>,
    /// The table's [`CookieTable::retired`], for writers to see without a lock.
    pub(super) retired_cookies: Atomic<u64>,
    /// Is notified whenever [`BufferState::is_readable`] may have become true.
    readable: PollCondVarBox,
    #[pin]
    pub(super) state: Mutex<BufferState>,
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
        let cpus = kext_base::cpu::online().count();
        let most_lanes = size / OPROFILE_DEFAULT_BUFFER_SIZE as usize;
        let lanes = (cpus.div_ceil(OPROFILE_CPUS_PER_LANE as usize)).min(most_lanes);
        let lanes = NonZero::new(lanes).unwrap_or(NonZero::<usize>::MIN);
        let lane_size = size / lanes;

        let (mut halves, mut other_lanes) = (KVec::new(), KVec::new());
        for _ in 0..lanes.get() {
            halves.push(Half::new(lane_size)?, GFP_KERNEL)?;
        }
        for _ in 1..lanes.get() {
            let lane = Lane::new(lane_size, optional_name!(), static_lock_class!())?;
            other_lanes.push(lane, GFP_KERNEL)?;
        }
        let state = BufferState {
            config: ReaderConfig::default(),
            cookies: CookieTable::default(),
            ready: false,
            outgoing: Some(Outgoing {
                halves,
                unsent: None,
            }),
            handover: TakenFiles::default(),
            reads: 0,
            now: ChangeCounts::default(),
            at_last_read: ChangeCounts::default(),
            was_dump: false,
        };
        let init = try_pin_init!(Self {
            size,
            wake_at: lane_size.saturating_sub((watershed / lanes).max(LONGEST_RECORD)),
            first_lane: Lane::new(lane_size, optional_name!(), static_lock_class!())?,
            other_lanes,
            retired_cookies: Atomic::new(0),
            state <- new_mutex!(state),
            readable: PollCondVarBox::new(optional_name!(), static_lock_class!())?,
            unread_stats: UnreadStats::new(lanes)?,
            jit_files <- JitFiles::new(),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    fn lanes(&self) -> impl Iterator<Item = &Lane> {
        Iterator::chain(iter::once(&self.first_lane), &self.other_lanes).map(|lane| &**lane)
    }

    /// Lets `change` work on the table of cookies.
    pub(super) fn with_cookies<T>(&self, change: impl FnOnce(&mut CookieTable) -> T) -> T {
        let cookies = &mut self.state.lock().cookies;
        let result = change(cookies);
        self.retired_cookies.store(cookies.retired(), Relaxed);
        result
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
    pub(crate) fn read(&self, out: UserSliceWriter, may_block: bool) -> Result<usize> {
        if out.len() != self.size * size_of::<u64>() {
            return Err(EINVAL);
        }
        let mut outgoing = self.wait_for_outgoing(may_block)?;
        let progress = (outgoing.unsent).unwrap_or_else(|| self.empty_into(&mut outgoing.halves));
        let copied = outgoing.copy_to(out);
        outgoing.unsent = copied.is_err().then_some(progress);

        let mut state = self.state.lock();
        if copied.is_ok() {
            state.was_dump = progress.dumps > state.at_last_read.dumps;
            state.at_last_read = progress;
            state.reads += 1;
        }
        state.outgoing = Some(outgoing);
        self.readable.notify_all();
        copied
    }

    /// Takes the second halves, once there is something to read.
    fn wait_for_outgoing(&self, may_block: bool) -> Result<Outgoing> {
        let mut state = self.state.lock();
        loop {
            // OProfile's daemon throws away what a read has brought when it sees SIGTERM.
            if current!().signal_pending() {
                return Err(EINTR);
            }
            let is_readable = state.is_readable();
            if let Some(outgoing) = state.outgoing.take_if(|_| is_readable) {
                return Ok(outgoing);
            }
            if !may_block {
                return Err(EAGAIN);
            }
            let _ = self.readable.wait_interruptible(&mut state);
        }
    }

    /// Exchanges the lanes' halves for these. Returns how far the samples in them reach.
    fn empty_into(&self, halves: &mut [Half]) -> ChangeCounts {
        let mut first = self.first_lane.state.lock();
        // A dump that is asked for from here on may miss a lane, so the next read answers it.
        let now = {
            let mut state = self.state.lock();
            state.ready = false;
            state.now
        };
        if let Some((first_half, other_halves)) = halves.split_first_mut() {
            self.first_lane.empty_into(&mut first, first_half);
            for (lane, half) in self.other_lanes.iter().zip(other_halves) {
                lane.empty_into(&mut lane.state.lock(), half);
            }
        }
        self.state.lock().cookies.offer();
        now
    }

    pub(crate) fn extend_stream(&self, version: u32) {
        for lane in self.lanes() {
            lane.state.lock().encoder.extend(version);
        }
        self.configure(|config| config.version = version);
        self.jit_files.collect();
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.config().version > 0
    }

    /// Gets the lanes ready for a run whose samples have callers.
    pub(crate) fn expect_traces(&self, stack_bytes: usize) {
        for lane in self.lanes() {
            let mut lane = lane.state.lock();
            lane.stack_bytes = stack_bytes;
            if !self.other_lanes.is_empty() {
                lane.encoder.follow_traces();
            }
        }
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
