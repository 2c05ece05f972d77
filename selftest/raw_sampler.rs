// SPDX-License-Identifier: GPL-2.0

//! A ring of two blocks on this CPU's sampler, with none of the driver's caution.

use crate::facility::{
    self,
    Cursor, //
};
use core::mem::ManuallyDrop;
use kernel::{
    interrupt::LocalInterruptDisabled,
    prelude::*,
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};
use kext_base::s390::{
    page::{
        SharedPage,
        WORDS, //
    },
    sampling::Operand, //
};

/// The basic entries in a block.
pub(crate) const ENTRIES: usize = 126;
/// The index of the first word of a block's trailer.
pub(crate) const TRAILER: usize = ENTRIES * 4;
/// The control bit that enables basic sampling.
pub(crate) const ENABLE: u64 = 1 << 9;
/// The control bit that activates basic sampling.
pub(crate) const ACTIVATE: u64 = 1 << 1;
/// The control bit for sampling the whole partition.
const PARTITION_LEVEL: u64 = 1 << 62;
/// The bit of a table entry that marks it as the address of another table.
const LINK: u64 = 1;

extern "C" {
    fn probe_lsctl(operand: *const u64) -> c_int;
}

/// What the table has after the first block.
#[derive(Clone, Copy)]
pub(crate) enum SecondEntry {
    SecondBlock,
    /// The second block, with the first asking for an alert.
    Alert,
    /// An address at which no machine has memory.
    Nowhere,
    /// Two links in a row, which lead back to the start.
    DoubleLink,
}

/// # Invariants
///
/// The table leads to no memory but its own and the blocks'.
pub(crate) struct TestRing {
    table: SharedPage,
    second_table: SharedPage,
    pub(crate) blocks: [SharedPage; 2],
}

impl TestRing {
    /// Allocates the pages, which only [`TestRing::free`] frees.
    pub(crate) fn new() -> Result<ManuallyDrop<Self>> {
        Ok(ManuallyDrop::new(Self {
            table: SharedPage::new()?,
            second_table: SharedPage::new()?,
            blocks: [SharedPage::new()?, SharedPage::new()?],
        }))
    }

    /// # Safety
    ///
    /// Every sampler that a [`RawSampler`] has started on it must be disabled.
    pub(crate) unsafe fn free(memory: ManuallyDrop<Self>) {
        drop(ManuallyDrop::into_inner(memory));
    }

    fn clear(&self, second_entry: SecondEntry) {
        let [first, second] = &self.blocks;
        for index in 0..WORDS {
            first.write(index, 0);
            second.write(index, 0);
        }
        first.write(
            TRAILER,
            u64::from(matches!(second_entry, SecondEntry::Alert)) << 62,
        );
        let back = self.table.physical_address() | LINK;
        let next = match second_entry {
            SecondEntry::SecondBlock | SecondEntry::Alert => second.physical_address(),
            SecondEntry::Nowhere => 0x7fff_ffff_ffff_f000,
            SecondEntry::DoubleLink => self.second_table.physical_address() | LINK,
        };
        // INVARIANT: These are all the entries.
        self.table.write(0, first.physical_address());
        self.table.write(1, next);
        self.table.write(2, back);
        self.second_table.write(0, back);
    }
}

/// The sampler of the CPU that this runs on.
pub(crate) struct RawSampler<'a> {
    pub(crate) here: &'a LocalInterruptDisabled,
    pub(crate) memory: &'a TestRing,
    /// The sampling interval in cycles.
    pub(crate) interval: u64,
    /// The sampling interval as a time.
    pub(crate) period: Delta,
}

impl RawSampler<'_> {
    /// Disables the sampler, and empties the blocks.
    pub(crate) fn reset(&self, second_entry: SecondEntry) -> Result {
        facility::disable(self.here)?;
        self.memory.clear(second_entry);
        Ok(())
    }

    fn start_of(&self, second: bool) -> Cursor {
        Cursor {
            table_entry: self.memory.table.physical_address() + 8 * u64::from(second),
            data_entry: self.memory.blocks[usize::from(second)].physical_address(),
        }
    }

    /// Activates it at the start of the first block, or of the `second`.
    pub(crate) fn start(&self, second: bool) -> Result {
        // SAFETY: The cursor lies in our memory, which is freed only after a disable.
        unsafe { facility::activate(self.here, self.interval, self.start_of(second)) }
    }

    pub(crate) fn pause(&self) -> Result {
        facility::deactivate(self.here, self.interval, facility::query(self.here)?.cursor)
    }

    pub(crate) fn resume(&self) -> Result {
        let info = facility::query(self.here)?;
        if !info.state.enabled() {
            return Err(EIO);
        }
        // SAFETY: As in `start`; the sampler has come to this cursor from there.
        unsafe { facility::activate(self.here, self.interval, info.cursor) }
    }

    /// Loads these controls, and returns the condition code, or `None` for an exception.
    pub(crate) fn load(&self, controls: u64, interval: u64, reserved: u64) -> Option<u32> {
        let Cursor {
            table_entry,
            data_entry,
        } = self.start_of(false);
        let operand: Operand = [
            PARTITION_LEVEL | controls,
            interval,
            table_entry,
            data_entry,
            0,
            0,
            0,
            reserved,
        ];
        // SAFETY: As in `start`. The instruction reads 64 bytes, and an exception is caught.
        unsafe { probe_lsctl(operand.as_ptr()) }.try_into().ok()
    }

    /// Spins until `done`, but for no more than so many periods. Returns whether it is.
    pub(crate) fn wait_for(&self, periods: i64, done: impl Fn() -> bool) -> bool {
        let start = Instant::<Monotonic>::now();
        while !done() && start.elapsed().as_nanos() < self.period.as_nanos() * periods {}
        done()
    }

    pub(crate) fn wait(&self, periods: i64) {
        self.wait_for(periods, || false);
    }

    /// The number of periods that have begun since `start`.
    pub(crate) fn periods_since(&self, start: Instant<Monotonic>) -> usize {
        (start.elapsed().as_nanos() / self.period.as_nanos().max(1)) as usize + 1
    }

    /// The entries of a block that have a format code.
    pub(crate) fn stored(&self, block: usize) -> usize {
        let is_stored = |entry: &usize| self.memory.blocks[block].read(entry * 4) >> 48 != 0;
        (0..ENTRIES).filter(is_stored).count()
    }

    pub(crate) fn is_full(&self, block: usize) -> bool {
        self.memory.blocks[block].read(TRAILER) >> 63 != 0
    }

    /// Whether the first block's last entry has been taken, visibly or not.
    pub(crate) fn has_no_room(&self) -> bool {
        let end = self.start_of(false).data_entry + 8 * TRAILER as u64;
        self.is_full(0)
            || self.memory.blocks[0].read(TRAILER - 4) != 0
            || facility::query(self.here).is_ok_and(|info| info.cursor.data_entry == end)
    }
}
