// SPDX-License-Identifier: GPL-2.0

//! One CPU's ring of blocks, from the reader's side.
//!
//! The reader follows its own list of blocks. Nothing that the hardware writes is used as an
//! address or an index.

use crate::{
    block::{
        Batch,
        Block, //
    },
    position::{
        self,
        block_index,
        block_start,
        AlertPolicy,
        RingMemory,
        ENTRIES_PER_BLOCK, //
    },
    table::Tables,
    timing::{
        Mark,
        Now,
        Timing, //
    }, //
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        barrier::{
            dma_mb,
            Read, //
        },
        new_mutex,
        new_spinlock,
        Arc,
        Mutex,
        MutexGuard,
        SpinLock, //
    }, //
};

use kext_base::s390::clock;

/// The marks that can wait for a drain.
const MARKS: usize = 128;

#[pin_data]
pub(crate) struct Ring {
    blocks: KVVec<Block>,
    tables: Tables,
    alerts: AlertPolicy,
    /// The number of the first block not handed back. No block is handed back while it is held.
    #[pin]
    oldest: SpinLock<u64>,
    /// A copy of `oldest` that an interrupt can read. It may be out of date.
    oldest_hint: Atomic<u64>,
    /// The position of the first entry not handed out.
    #[pin]
    unread: Mutex<u64>,
    #[pin]
    timing: SpinLock<Timing<KVec<Mark>>>,
}

impl Ring {
    pub(crate) fn new(length: usize, alerts: AlertPolicy) -> Result<Arc<Self>> {
        let mut blocks = KVVec::with_capacity(length, GFP_KERNEL)?;
        for index in 0..length {
            blocks.push(Block::new(alerts.is_due_at(index))?, GFP_KERNEL)?;
        }
        let tables = Tables::new(&blocks)?;
        let marks = KVec::from_elem(Mark::default(), MARKS, GFP_KERNEL)?;
        let init = pin_init!(Self {
            blocks,
            tables,
            alerts,
            oldest_hint: Atomic::new(0),
            oldest <- new_spinlock!(0),
            unread <- new_mutex!(0),
            timing <- new_spinlock!(Timing::new(marks, clock::now_ns())),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn tables(&self) -> &Tables {
        &self.tables
    }

    /// Calls `function`, which must not sleep, while no block is handed back.
    pub(crate) fn with_view<R>(&self, function: impl FnOnce(RingView<'_>) -> R) -> R {
        let oldest = self.oldest.lock();
        function(RingView {
            ring: self,
            oldest: *oldest,
        })
    }

    /// Notes the time of the position that `read` returns, and returns that position.
    pub(crate) fn mark(&self, read: impl FnOnce() -> u64) -> u64 {
        let (left, position) = (clock::now_ns(), read());
        let reached = clock::now_ns();
        self.timing.lock().note(Mark {
            position,
            reached,
            left,
        });
        position
    }

    /// Notes the time at which a sampler that is off stands still.
    pub(crate) fn mark_stopped(&self) {
        self.mark(|| self.with_view(|view| view.position()));
    }

    /// Whether so little is full that an idle CPU need not call the reader. Takes no lock.
    pub(crate) fn can_wait(&self) -> bool {
        let last = self.oldest_hint.load(Relaxed) + self.alerts.idle_backlog as u64;
        self.alerts.idle_backlog > 0 && !self.is_full(block_index(self, last))
    }

    /// Waits to be the only reader.
    pub(crate) fn reader(&self) -> RingReader<'_> {
        let unread = self.unread.lock();
        let oldest = *self.oldest.lock();
        RingReader {
            ring: self,
            unread,
            oldest,
        }
    }
}

impl RingMemory for Ring {
    fn blocks(&self) -> usize {
        self.blocks.len()
    }

    fn is_full(&self, block: usize) -> bool {
        self.blocks[block].is_full()
    }

    fn is_stored(&self, block: usize, entry: usize) -> bool {
        self.blocks[block].is_stored(entry)
    }
}

/// A way to read a ring's position that takes no lock, and so can be used in an interrupt.
#[derive(Clone, Copy)]
pub(crate) struct RingView<'a> {
    ring: &'a Ring,
    oldest: u64,
}

impl RingView<'_> {
    /// The position after the last entry that is visible.
    pub(crate) fn position(self) -> u64 {
        position::next_position(self.ring, self.oldest)
    }
}

pub(crate) struct RingReader<'a> {
    ring: &'a Ring,
    unread: MutexGuard<'a, u64>,
    /// A copy of the ring's, which only a reader changes.
    oldest: u64,
}

impl RingReader<'_> {
    /// The position at which the full blocks end.
    pub(crate) fn end_of_full_blocks(&self) -> u64 {
        block_start(position::end_of_full_blocks(self.ring, self.oldest))
    }

    pub(crate) fn view(&self) -> RingView<'_> {
        RingView {
            ring: self.ring,
            oldest: self.oldest,
        }
    }

    /// Hands out the entries before position `end`, and returns how many samples were lost.
    ///
    /// The samples are at least `spacing` nanoseconds apart.
    pub(crate) fn read_to(
        &mut self,
        end: u64,
        spacing: u64,
        consume: &mut dyn FnMut(Batch<'_>),
    ) -> u64 {
        let now = Now {
            time_of_day: clock::time_of_day(),
            ns: clock::now_ns(),
        };
        let at_end = Mark {
            position: end,
            reached: now.ns,
            left: 0,
        };
        // Entries are read after whatever showed that they had been stored.
        dma_mb(Read);
        let mut overflow = 0u64;
        while block_start(self.oldest) < end {
            let index = block_index(self.ring, self.oldest);
            let block = &self.ring.blocks[index];
            let start = block_start(self.oldest);
            let stop = end.min(start + ENTRIES_PER_BLOCK as u64);
            // A block may have all its entries some time before it is marked full.
            let is_done = stop == block_start(self.oldest + 1) && block.is_full();
            // The timestamp is read after the flag that says so.
            dma_mb(Read);
            let filled = is_done.then(|| now.ns_of(block.timestamp())).flatten();
            while *self.unread < stop {
                let (next, time) = {
                    let mut timing = self.ring.timing.lock();
                    let limit = timing.of_block(stop, filled).unwrap_or(at_end);
                    timing.next_run(*self.unread..stop, limit, spacing)
                };
                let entries = (*self.unread - start) as usize..(next - start) as usize;
                consume(block.batch(entries, *self.unread, time));
                *self.unread = next;
            }
            if !is_done {
                break;
            }
            let mut oldest = self.ring.oldest.lock();
            let lost = block.hand_back(self.ring.alerts.is_due_at(index));
            overflow = overflow.saturating_add(lost);
            self.oldest += 1;
            *oldest = self.oldest;
            self.ring.oldest_hint.store(self.oldest, Relaxed);
        }
        overflow
    }
}
