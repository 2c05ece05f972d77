// SPDX-License-Identifier: GPL-2.0

//! The machine's name, which tells OProfile's own tools which files to use.

use kernel::{
    fs::file::Offset,
    prelude::*,
    uaccess::UserSliceWriter, //
};
use kext::fs::File;

const NAMES: [&str; 4] = ["timer", "s390/z10", "s390/z196", "s390/zEC12"];

// Safe to read: `parameters.c` defines it so, and it is only written before the module's init.
unsafe extern "C" {
    safe static oprofile_cpu_type: [u8; 16];
}

pub(crate) struct CpuType(&'static str);

impl CpuType {
    /// Under any other type, OProfile's opcontrol overwrites the choice of source.
    pub(crate) const TIMER: Self = Self(NAMES[0]);

    pub(crate) fn from_parameter() -> Result<Self> {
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
    fn read(&self, mut writer: UserSliceWriter, offset: &mut Offset, _value: u64) -> Result<usize> {
        writer.write_slice_file(self.0.as_bytes(), offset)
    }
}
