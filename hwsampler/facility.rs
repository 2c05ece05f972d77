// SPDX-License-Identifier: GPL-2.0

//! The operands of the sampling instructions, and the alert's parameter.
//!
//! `bitfield!` counts from the least significant bit, so IBM's bit n of a doubleword is 63 - n.

use kernel::{
    bitfield,
    interrupt::LocalInterruptDisabled,
    prelude::*, //
};
use kext_base::s390::sampling::{
    self,
    Operand, //
};

bitfield! {
    /// The first doubleword that QUERY SAMPLING INFORMATION stores.
    pub(crate) struct Status(u64) {
        /// Whether the partition may use basic sampling.
        49:49 authorized => bool;
        /// Whether basic sampling is enabled. Only then does the sampler have a cursor.
        41:41 enabled => bool;
        /// Whether diagnostic sampling is enabled, which only another user, such as perf, does.
        40:40 diagnostic_enabled => bool;
        /// Whether basic sampling is active, so that samples are being stored.
        33:33 active => bool;
        /// The size of a basic entry, in bytes.
        31:16 entry_size;
    }
}

bitfield! {
    /// The sixth doubleword that QUERY SAMPLING INFORMATION stores.
    pub(crate) struct Machine(u64) {
        /// Whether the machine has withdrawn the facility for the time being.
        32:32 unavailable => bool;
        /// The speed of the CPU, in cycles per microsecond.
        31:0 cycles_per_us;
    }
}

bitfield! {
    /// The first doubleword that LOAD SAMPLING CONTROLS reads.
    struct Controls(u64) {
        /// Whether to sample the whole partition, with its guests. perf's driver always sets this.
        62:62 partition_level => bool;
        /// Whether to enable basic sampling.
        9:9 enable => bool;
        /// Whether to activate basic sampling, which must also be enabled.
        1:1 activate => bool;
    }
}

bitfield! {
    /// The sampling facility's part of a measurement alert's parameter.
    pub(crate) struct Alert(u32) {
        /// An address of a table or a block is not valid.
        31:31 invalid_address => bool;
        /// A table has an entry that is not correct.
        30:30 incorrect_table_entry => bool;
        /// A block that asks for an alert has become full.
        29:29 block_full => bool;
        /// The partition's authorization has been given or withdrawn.
        23:23 authorization_change => bool;
        /// The machine has dropped an unknown number of samples.
        22:22 data_lost => bool;
    }
}

impl Alert {
    /// Whether the sampler has rejected its tables or blocks.
    pub(crate) fn ring_is_broken(self) -> bool {
        self.invalid_address() || self.incorrect_table_entry()
    }

    /// Whether the alert tells of anything but a full block.
    pub(crate) fn is_trouble(self) -> bool {
        self.ring_is_broken() || self.authorization_change() || self.data_lost()
    }
}

/// Where a sampler stores next: the physical addresses that IBM calls TEAR and DEAR.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    /// The address of the table entry that names the present block (TEAR).
    pub(crate) table_entry: u64,
    /// The address in that block of the next entry to be stored (DEAR).
    pub(crate) data_entry: u64,
}

/// The answer to QUERY SAMPLING INFORMATION.
pub(crate) struct Info {
    /// The authorization, and the state of this CPU's sampler.
    pub(crate) state: Status,
    /// The availability of the facility, and the CPU's speed.
    pub(crate) machine: Machine,
    /// The shortest sampling interval, in cycles.
    pub(crate) min_interval: u64,
    /// The longest sampling interval, in cycles.
    pub(crate) max_interval: u64,
    /// Where the sampler stores next. This is valid only while sampling is enabled.
    pub(crate) cursor: Cursor,
}

/// Asks the sampler of the current CPU.
pub(crate) fn query(here: &LocalInterruptDisabled) -> Result<Info> {
    let [state, min_interval, max_interval, table_entry, data_entry, machine, ..] =
        sampling::query(here)?;
    Ok(Info {
        state: state.into(),
        machine: machine.into(),
        min_interval,
        max_interval,
        cursor: Cursor {
            table_entry,
            data_entry,
        },
    })
}

/// The operand of LOAD SAMPLING CONTROLS that enables basic sampling.
fn enabling(activate: bool, interval: u64, cursor: Cursor) -> Operand {
    let controls = Controls::zeroed()
        .with_partition_level(true)
        .with_enable(true)
        .with_activate(activate);
    [
        controls.into(),
        interval,
        cursor.table_entry,
        cursor.data_entry,
        0,
        0,
        0,
        0,
    ]
}

/// Starts a sampler that is disabled or inactive.
///
/// # Safety
///
/// `cursor` must lie in a ring that stays allocated until the sampler is disabled.
pub(crate) unsafe fn activate(
    here: &LocalInterruptDisabled,
    interval: u64,
    cursor: Cursor,
) -> Result {
    // SAFETY: By the safety requirements.
    unsafe { sampling::load_controls(here, enabling(true, interval, cursor)) }?;
    // The thread ids of task switches were ignored while the sampler was disabled.
    sampling::load_program_parameter(here);
    Ok(())
}

/// Stops an active sampler, which keeps its cursor.
pub(crate) fn deactivate(here: &LocalInterruptDisabled, interval: u64, cursor: Cursor) -> Result {
    // SAFETY: The operand does not activate sampling.
    unsafe { sampling::load_controls(here, enabling(false, interval, cursor)) }
}

/// Switches the sampler off. It forgets its cursor, and any alert still pending.
pub(crate) fn disable(here: &LocalInterruptDisabled) -> Result {
    // SAFETY: The operand does not activate sampling.
    unsafe { sampling::load_controls(here, Operand::default()) }
}
