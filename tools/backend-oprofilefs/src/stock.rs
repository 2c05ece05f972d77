// SPDX-License-Identifier: MIT OR Apache-2.0

//! What only OProfile's own programs need of oprofilefs.

use crate::files;
use anyhow::Result;

/// The kind of CPU that OProfile's own programs are to assume: `timer`, unless the module has been
/// told otherwise.
pub fn cpu_type() -> Result<String> {
    files::read_text("cpu_type")
}
