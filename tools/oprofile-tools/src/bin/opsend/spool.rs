// SPDX-License-Identifier: MIT OR Apache-2.0

//! The files that wait in the current directory. The daemon may drop any of them at any time.

use oprofile_export::pprof::Profile;
use oprofile_store::write_atomically;
use oprofile_tools::sending::{PART, WHOLE};
use std::{fs, io, path::Path};

// By default, the server takes 16,000 samples in a profile, and 2 MB at once.
const MOST_SAMPLES: usize = 16_000;
const MOST_BYTES: usize = 1 << 20;

/// What one request carries.
pub struct Part {
    pub bytes: Vec<u8>,
    /// Since 1970.
    pub seconds: (i64, i64),
}

/// The oldest. A whole comes before its parts, so that none is sent before all are made.
pub fn next() -> io::Result<Option<String>> {
    let names = fs::read_dir(".")?
        .flatten()
        .flat_map(|entry| entry.file_name().into_string());
    Ok(names
        .filter(|name| name.ends_with(WHOLE) || name.ends_with(PART))
        .min())
}

/// `None` if it has gone, or was too large and has been replaced by its parts.
pub fn open(name: &str) -> io::Result<Option<Part>> {
    let bytes = match fs::read(name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return remove(name).map(|()| None)
        }
        bytes => bytes?,
    };
    let profile = Profile::unpack(&bytes)?;
    let seconds = profile.seconds();
    if name.ends_with(PART) || profile.fits(MOST_SAMPLES, MOST_BYTES) {
        return Ok(Some(Part { bytes, seconds }));
    }
    for (index, part) in profile.split(MOST_SAMPLES, MOST_BYTES).iter().enumerate() {
        let path = format!("./{name}.{index:06}{PART}");
        write_atomically(".".as_ref(), Path::new(&path), &part.pack()?)
            .map_err(io::Error::other)?;
    }
    remove(name).map(|()| None)
}

pub fn remove(name: &str) -> io::Result<()> {
    match fs::remove_file(name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
