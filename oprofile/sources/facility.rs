// SPDX-License-Identifier: GPL-2.0

//! The sampling facility of IBM Z, which `oprofile_glue.ko` has made a source.

use super::selectable::SelectableSource;
use kernel::prelude::*;

impl SelectableSource for oprofile_glue::Facility {
    fn is_selected(&self) -> bool {
        oprofile_glue::is_selected()
    }

    fn sees_callers(&self) -> bool {
        false
    }

    fn select(&self, is_selected: bool) -> Result {
        oprofile_glue::select(is_selected)
    }
}
