// SPDX-License-Identifier: MIT OR Apache-2.0

//! Saving the names that only the collector knows, as symbol maps of the profile.

use crate::names::ImageNames;
use oprofile_store::Profile;
use std::{
    collections::HashSet,
    io::{self, Write},
};

const LONGEST_MAP: u64 = 256 << 20;

/// Adds those of `names` that the profile lacks.
pub fn save(names: &ImageNames, profile: &Profile) {
    let path = profile.symbols_file(&names.id);
    let saved = profile.tree().read(&path, LONGEST_MAP).unwrap_or_default();
    let saved_lines = HashSet::<_>::from_iter(saved.split_inclusive(|byte| *byte == b'\n'));
    let mut new = Vec::new();
    for entry in &names.entries {
        let start = new.len();
        entry.write_to(&mut new);
        if saved_lines.contains(&new[start..]) {
            new.truncate(start);
        }
    }
    let append = || {
        let mode = if names.is_public { 0o644 } else { 0o600 };
        let mut file = profile.tree().append(&path, mode)?;
        let length = file.metadata()?.len();
        if length + new.len() as u64 > LONGEST_MAP {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // Half a line would be a wrong name.
        file.write_all(&new)
            .or_else(|error| file.set_len(length).and(Err(error)))
    };
    if let Some(Err(error)) = (!new.is_empty()).then(append) {
        log::info!("some names are lost: {path:?}: {error}");
    }
}
