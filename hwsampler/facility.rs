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
        49:49 authorized => bool;
        41:41 enabled => bool;
        40:40 diagnostic_enabled => bool;
        33:33 active => bool;
        31:16 entry_size;
    }
}

bitfield! {
    /// Its sixth doubleword.
    pub(crate) struct Machine(u64) {
        32:32 unavailable => bool;
        31:0 cycles_per_us;
    }
}

bitfield! {
    /// The first doubleword that LOAD SAMPLING CONTROLS reads.
    struct Controls(u64) {
        62:62 partition_level => bool;
        9:9 enable => bool;
        1:1 activate => bool;
    }
}

bitfield! {
    /// The sampling facility's part of a measurement alert's parameter.
    pub(crate) struct Alert(u32) {
        31:31 invalid_address => bool;
        30:30 incorrect_table_entry => bool;
        29:29 block_full => bool;
        23:23 authorization_change => bool;
        22:22 data_lost => bool;
    }
}

impl Alert {
    pub(crate) fn ring_is_broken(self) -> bool {
        self.invalid_address() || self.incorrect_table_entry()
    }

    /// Whether it tells of anything but a full block.
    pub(crate) fn is_trouble(self) -> bool {
        self.ring_is_broken() || self.authorization_change() || self.data_lost()
    }
}

/// Where a sampler stores next: the physical addresses that IBM calls TEAR and DEAR.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub(crate) table_entry: u64,
    pub(crate) data_entry: u64,
}

pub(crate) struct Info {
    pub(crate) state: Status,
    pub(crate) machine: Machine,
    pub(crate) min_interval: u64,
    pub(crate) max_interval: u64,
    /// Valid only while sampling is enabled.
    pub(crate) cursor: Cursor,
}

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
