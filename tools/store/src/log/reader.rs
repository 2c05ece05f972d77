// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the frames of a log, which may be growing, torn or damaged.

use super::{
    frame::{self, Frame, HEADER_BYTES},
    Segment,
};
use crate::{error::at, Error, Manifest, ManifestError, Profile};
use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

/// The bytes that are searched at a time for the header after a damaged one.
const WINDOW: usize = 64 << 10;

/// The frames that a log had when it was opened.
#[derive(Debug)]
pub struct Log {
    path: PathBuf,
    pub(super) file: File,
    pub(super) frames: Vec<Frame>,
    /// Whether bytes between two frames are no frame.
    pub has_damaged_header: bool,
}

impl Profile {
    /// The path of the profile's log.
    ///
    /// Only in `stats` is a file passed over by OProfile's reports, and removed by its `--reset`.
    pub fn log_file(&self) -> PathBuf {
        self.stats_directory().join("log")
    }

    /// Opens the profile's log, if it has one. A frame that is not all there ends it.
    pub fn log(&self) -> Result<Option<Log>, Error> {
        let path = self.log_file();
        let file = match self.tree().open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.map_err(at(&path))?,
        };
        let mut log = Log {
            path: path.clone(),
            file,
            frames: Vec::new(),
            has_damaged_header: false,
        };
        log.find_frames().map_err(at(&path))?;
        match log.frames.iter().find(|it| it.version != frame::VERSION) {
            Some(later) => {
                let cause = ManifestError::Version(later.version.into());
                Err(Error::Manifest(path, cause))
            }
            None => Ok(Some(log)),
        }
    }
}

impl Log {
    fn find_frames(&mut self) -> io::Result<()> {
        let (length, mut offset) = (self.file.metadata()?.len(), 0);
        while let Some(frame) = self.header_from(offset)?.filter(|it| it.end() <= length) {
            self.has_damaged_header |= frame.offset > offset;
            offset = frame.end();
            self.frames.push(frame);
        }
        // After a crash of the machine, a file can be longer than what has reached the disk.
        while let Some(last) = self.frames.last().filter(|it| it.version == frame::VERSION) {
            if last.read(&self.file)?.is_some() {
                break;
            }
            self.frames.pop();
        }
        Ok(())
    }

    /// The first sound header from `offset` on.
    fn header_from(&self, mut offset: u64) -> io::Result<Option<Frame>> {
        let mut bytes = vec![0; HEADER_BYTES];
        loop {
            let length = self.file.read_at(&mut bytes, offset)?;
            let parse = |start: usize| Frame::parse(&bytes[start..length], offset + start as u64);
            let found = (0..length).find_map(parse);
            if found.is_some() || length < bytes.len() {
                return Ok(found);
            }
            offset += (length - HEADER_BYTES + 1) as u64;
            bytes.resize(WINDOW, 0);
        }
    }

    /// The log's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn frames_of(&self, kind: u8) -> impl DoubleEndedIterator<Item = &Frame> {
        self.frames.iter().filter(move |frame| frame.kind == kind)
    }

    /// The frames that hold samples, from the oldest on.
    pub fn sample_frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.frames_of(frame::SAMPLES)
    }

    /// Reads the samples of a frame.
    pub fn segment(&self, frame: &Frame) -> Result<Segment, Error> {
        let contents = frame.contents(&self.file).map_err(at(&self.path))?;
        let segment = contents.and_then(|bytes| Segment::decode(&bytes, frame.samples));
        segment.ok_or_else(|| Error::Frame(self.path.clone(), frame.offset))
    }

    fn manifest_in(&self, frame: &Frame) -> Result<Option<Manifest>, Error> {
        let contents = frame.contents(&self.file).map_err(at(&self.path))?;
        let manifest = contents.map(|bytes| Manifest::decode(&bytes)).transpose();
        manifest.map_err(|error| Error::Manifest(self.path.clone(), error))
    }

    /// Adds the builds of all sound frames to `manifest`, and gives it the latest sound books.
    pub(crate) fn update(&self, manifest: &mut Option<Manifest>) -> Result<(), Error> {
        let mut books = self.frames_of(frame::BOOKS).rev();
        if let Some(latest) = books.find_map(|frame| self.manifest_in(frame).transpose()) {
            let builds = manifest.take().unwrap_or_default().builds;
            *manifest = Some(Manifest { builds, ..latest? });
        }
        for frame in self.frames_of(frame::BUILDS) {
            if let Some(more) = self.manifest_in(frame)? {
                manifest.get_or_insert_default().builds.extend(more.builds);
            }
        }
        Ok(())
    }
}
