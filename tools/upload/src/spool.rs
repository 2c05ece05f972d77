// SPDX-License-Identifier: MIT OR Apache-2.0

//! The files that wait in the current directory. The daemon may drop any of them at any time.

use oprofile_render::formats::pprof::PprofProfile;
use oprofile_store::write_atomically;
use std::{fs, io, path::Path};

/// Ends the name of each whole profile in the spool.
pub const WHOLE: &str = ".pb.gz";
/// Ends the name of a piece that is small enough for the server.
pub const PART: &str = ".part";
/// Is added to the name of a file that the server has refused for its age.
pub const LATE: &str = ".late";

// By default, the server takes 16,000 samples in a profile, and 2 MB at once.
const MOST_SAMPLES: usize = 16_000;
const MOST_BYTES: usize = 1 << 20;
/// The sets of labels of one profile. Each is two series, and the server takes 5000 of all hosts.
const MOST_SERIES: usize = 40;

/// What one request carries.
pub struct Part {
    pub bytes: Vec<u8>,
    /// The start and the end of the profile, in seconds since 1970.
    pub seconds: (i64, i64),
}

fn names() -> io::Result<impl Iterator<Item = String>> {
    let entries = fs::read_dir(".")?.flatten();
    Ok(entries.flat_map(|entry| entry.file_name().into_string()))
}

/// The name of the oldest file. A whole profile comes before its parts, so that none is sent before all are made.
pub fn next() -> io::Result<Option<String>> {
    Ok(names()?
        .filter(|name| name.ends_with(WHOLE) || name.ends_with(PART))
        .min())
}

/// Reads a file. Returns `None` if it has gone, or was too large and has been replaced by its parts.
pub fn open(name: &str) -> io::Result<Option<Part>> {
    let bytes = match fs::read(name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return remove(name).map(|()| None)
        }
        bytes => bytes?,
    };
    let mut profile = PprofProfile::unpack(&bytes)?;
    let is_changed = !name.ends_with(PART) && profile.limit_series(MOST_SERIES);
    let bytes = if is_changed { profile.pack()? } else { bytes };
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
    unless_gone(fs::remove_file(name))
}

/// Keeps a file out of the queue until [`requeue_late`].
pub fn mark_late(name: &str) -> io::Result<()> {
    unless_gone(fs::rename(name, format!("{name}{LATE}")))
}

/// Gives each late file another try, since the server's limit may have been raised.
pub fn requeue_late() -> io::Result<()> {
    for late in Vec::from_iter(names()?) {
        if let Some(name) = late.strip_suffix(LATE) {
            unless_gone(fs::rename(&late, name))?;
        }
    }
    Ok(())
}

fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
