// SPDX-License-Identifier: GPL-2.0

//! The files and module parameters that tell OProfile's own programs what machine this is.

use crate::sources;
use kernel::{
    prelude::*,
    uaccess::UserSliceWriter, //
};
use kext::{
    fs::{
        Directory,
        File,
        Read, //
    },
    number_file::add_setting, //
};

const NAMES: [&str; 4] = ["timer", "s390/z10", "s390/z196", "s390/zEC12"];

// Safe to read: `legacy.c` defines it so, and it is only written before the module's init.
unsafe extern "C" {
    safe static oprofile_cpu_type: [u8; 16];
}

/// Keeps the parameters `cpu_type` and `timer` applied.
pub(crate) struct LegacyParameters {
    cpu_type: CpuType,
    has_selected_timer: bool,
}

impl LegacyParameters {
    /// Fails with `EINVAL` for an unknown `cpu_type`.
    pub(crate) fn apply(timer: bool) -> Result<Self> {
        let mut cpu_type = CpuType::from_parameter()?;
        if timer {
            sources::select_timer(true)?;
            cpu_type = CpuType::TIMER;
        }
        Ok(Self {
            cpu_type,
            has_selected_timer: timer,
        })
    }

    /// Adds `cpu_type` and `pointer_size`.
    pub(super) fn add_files(&self, root: &mut Directory) -> Result {
        root.file("cpu_type", 0o644, self.cpu_type)?;
        let word = || size_of::<u64>() as u64;
        add_setting(root, "pointer_size", word, |_| Err(EINVAL))
    }
}

impl Drop for LegacyParameters {
    fn drop(&mut self) {
        // The glue stays loaded, and keeps its selection. This fails if there is only the timer.
        if self.has_selected_timer {
            let _ = sources::select_timer(false);
        }
    }
}

/// The machine's name, from which OProfile's programs choose their list of events.
#[derive(Clone, Copy)]
struct CpuType(&'static str);

impl CpuType {
    /// Under any other type, OProfile's opcontrol overwrites the choice of source.
    const TIMER: Self = Self(NAMES[0]);

    fn from_parameter() -> Result<Self> {
        let wanted = CStr::from_bytes_until_nul(&oprofile_cpu_type).map_err(|_| EINVAL)?;
        let is_wanted = |name: &&str| name.as_bytes().eq_ignore_ascii_case(wanted.to_bytes());
        NAMES.into_iter().find(is_wanted).map(Self).ok_or_else(|| {
            pr_err!("cpu_type must be one of {:?}\n", NAMES);
            EINVAL
        })
    }
}

impl File for CpuType {
    // A newline would break OProfile's daemon.
    fn read(&self, mut writer: UserSliceWriter, read: Read<'_>) -> Result<usize> {
        writer.write_slice_file(self.0.as_bytes(), read.offset)
    }
}
