// SPDX-License-Identifier: MIT OR Apache-2.0

//! Adding frames to a log.

use super::{
    frame::{self, Frame},
    Segment,
};
use crate::{error::at, Build, Error, Image, Manifest, Profile};
use std::{
    collections::BTreeMap,
    io::{self, Write},
    os::unix::fs::MetadataExt,
};

/// What one frame is to hold.
pub enum Entry<'a> {
    /// Builds that are new to the profile.
    Builds(&'a BTreeMap<Image, Build>),
    /// All of a manifest but its builds. It replaces what earlier frames have said.
    Books(&'a Manifest),
    /// Samples.
    Samples(&'a Segment),
}

impl Entry<'_> {
    pub(super) fn pack(&self, level: u8) -> io::Result<Vec<u8>> {
        match *self {
            Self::Builds(builds) => {
                let manifest = Manifest {
                    builds: builds.clone(),
                    ..Manifest::default()
                };
                Frame::of_kind(frame::BUILDS).pack(&manifest.encode())
            }
            Self::Books(manifest) => {
                let manifest = Manifest {
                    machine: manifest.machine.clone(),
                    books: manifest.books.clone(),
                    builds: BTreeMap::new(),
                    ..*manifest
                };
                Frame::of_kind(frame::BOOKS).pack(&manifest.encode())
            }
            Self::Samples(segment) => {
                let mut frame = Frame::of_kind(frame::SAMPLES);
                (frame.level, frame.samples) = (level, segment.runs.samples());
                frame.time = segment.runs.span().unwrap_or_default();
                frame.pack(&segment.encode())
            }
        }
    }
}

/// Knows where the sound part of a profile's log ends. It keeps no file open.
///
/// Its user holds [`SessionDir::lock_samples`](crate::SessionDir::lock_samples) during each call.
#[derive(Debug)]
pub struct LogWriter {
    pub(super) profile: Profile,
    inode: Option<u64>,
    pub(super) length: u64,
    pub(super) frames: usize,
    /// The length and the frames that the log had when it last could not be made shorter.
    pub(super) last_failure: (u64, usize),
}

impl LogWriter {
    /// Looks at the profile's log, which need not exist.
    pub fn open(profile: &Profile) -> Result<Self, Error> {
        let log = profile.log()?;
        let frames = log.as_ref().map_or(&[][..], |log| &log.frames);
        let inode = log.as_ref().and_then(|log| log.file.metadata().ok());
        Ok(Self {
            profile: profile.clone(),
            inode: inode.map(|file| file.ino()),
            length: frames.last().map_or(0, Frame::end),
            frames: frames.len(),
            last_failure: (0, 0),
        })
    }

    /// Whether the log is there, and as this writer has left it.
    pub fn is_current(&self) -> bool {
        let file = self.profile.tree().open(&self.profile.log_file());
        let file = file.and_then(|file| file.metadata());
        file.is_ok_and(|file| (Some(file.ino()), file.len()) == (self.inode, self.length))
    }

    /// Adds all of `entries` or none, and waits for the disk.
    pub fn append(&mut self, entries: &[Entry<'_>]) -> Result<(), Error> {
        let path = self.profile.log_file();
        let mut append = || {
            let frames = entries.iter().map(|entry| entry.pack(0));
            let frames = frames.collect::<io::Result<Vec<_>>>()?;
            let mut file = self.profile.tree().append(&path, 0o644)?;
            let found = file.metadata()?;
            if found.len() == 0 {
                // The umask must not take the samples from those who can read their files.
                let _ = rustix::fs::fchmod(&file, 0o644.into());
            }
            // The header of a torn frame would claim the frames after it.
            if found.len() > self.length {
                file.set_len(self.length)?;
            }
            let written = frames.iter().try_for_each(|frame| file.write_all(frame));
            if let Err(error) = written.and_then(|()| file.sync_data()) {
                return file.set_len(self.length).and(Err(error));
            }
            self.length += frames.iter().map(|frame| frame.len() as u64).sum::<u64>();
            (self.inode, self.frames) = (Some(found.ino()), self.frames + frames.len());
            Ok(())
        };
        append().map_err(at(&path))
    }
}
