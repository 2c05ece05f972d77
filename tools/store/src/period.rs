// SPDX-License-Identifier: MIT OR Apache-2.0

//! The profiles that a daemon closes at intervals.

use crate::{Profile, SessionDir};
use std::{path::Path, time::SystemTime};

/// Whether a profile has the name of a period, and is not one that a user has saved.
fn is_period(path: &Path) -> bool {
    let shape = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "0");
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| shape(name) == shape(&SessionDir::period_name(SystemTime::UNIX_EPOCH)))
}

impl SessionDir {
    /// The name of a period that is closed at `time`. It sorts as the time does, and needs no quotes.
    pub fn period_name(time: SystemTime) -> String {
        let time = humantime::format_rfc3339_millis(time).to_string();
        format!("period-{}", time.replace(['-', ':'], ""))
    }

    /// The session's periods, from the oldest on.
    pub fn periods(&self) -> Vec<Profile> {
        let mut paths = self.tree().list(&self.samples());
        paths.retain(|path| is_period(path));
        paths.sort();
        let names = paths.iter().filter_map(|path| path.file_name());
        names.map(|name| self.profile(name)).collect()
    }
}
