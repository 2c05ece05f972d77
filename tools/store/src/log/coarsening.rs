// SPDX-License-Identifier: MIT OR Apache-2.0

//! Keeping a log within its bound, by telling older samples apart less and less.
//!
//! Each level of detail has a share of the log. What exceeds that share, from the oldest on, is
//! merged into the next level. So a sample is rewritten once for each level, as a rule.

use super::{
    frame::{self, Frame},
    merger::{Detail, Merger},
    Entry, Log, LogWriter,
};
use crate::{error::at, Error, Tree};
use std::{
    fs::File,
    io::{self, Write},
    mem,
};

/// The length at which a log is coarsened.
pub const MOST_BYTES: u64 = 256 << 20;
/// The number of frames at which it is, too. A report reads the header of each.
const MOST_FRAMES: usize = 16 << 10;

const MINUTE: u64 = 60_000;
const HOUR: u64 = 60 * MINUTE;

/// Each level, and its share of the bound in 32nds. Together they leave a quarter free.
const LEVELS: [(Detail, u64); 6] = [
    (Detail::ALL, 6),
    (steps_of(1000), 4),
    (steps_of(MINUTE), 6),
    (steps_of(HOUR), 5),
    (
        Detail {
            keeps_cpus: false,
            ..steps_of(HOUR)
        },
        2,
    ),
    (
        Detail {
            step: 24 * HOUR,
            keeps_cpus: false,
            keeps_ids: false,
        },
        1,
    ),
];

const fn steps_of(step: u64) -> Detail {
    Detail {
        step,
        ..Detail::ALL
    }
}

impl Frame {
    /// The milliseconds of the steps that the frame's samples are kept in, or 0 if they are not.
    ///
    /// Steps begin at multiples of that.
    pub fn step(&self) -> u64 {
        self.detail().step
    }

    /// Whether the frame's samples still have their CPUs.
    pub fn has_cpus(&self) -> bool {
        self.detail().keeps_cpus
    }

    /// Whether they still have the ids of their processes and threads.
    pub fn has_ids(&self) -> bool {
        self.detail().keeps_ids
    }

    fn detail(&self) -> Detail {
        LEVELS[usize::from(self.level).min(LEVELS.len() - 1)].0
    }
}

/// The level that each of `frames` is to be merged at, or `None` if it is to stay as it is.
fn plan(frames: &[Frame], most_bytes: u64) -> Vec<Option<u8>> {
    let (mut used, mut plan) = ([0; LEVELS.len()], vec![None; frames.len()]);
    // A small frame counts as larger, so that there cannot be too many.
    let least_size = 4 * most_bytes / MOST_FRAMES as u64;
    // The level and the earliest time of what is being merged right after this frame.
    let mut merged: Option<(u8, u64)> = None;
    for (frame, planned) in frames.iter().zip(&mut plan).rev() {
        let level = usize::from(frame.level).min(LEVELS.len() - 1);
        used[level] += frame.size().max(least_size);
        let step_of = |time: u64| time.checked_div(frame.step());
        let shares_a_step = |(next, begin): (u8, u64)| {
            next == frame.level && step_of(begin) <= step_of(frame.time.end.saturating_sub(1))
        };
        *planned = match used[level] > most_bytes / 32 * LEVELS[level].1 {
            true => Some(level as u8 + 1),
            false => merged.is_some_and(shares_a_step).then_some(frame.level),
        };
        // One frame is enough to take in: those before it were too large to be merged with it.
        let is_promoted = |level: &u8| *level > frame.level;
        merged = planned
            .filter(is_promoted)
            .map(|level| (level, frame.time.begin));
    }
    plan
}

/// The new log, from its oldest frame on.
struct Output<'a> {
    file: &'a mut File,
    merger: Merger,
    level: u8,
}

impl Output<'_> {
    fn flush(&mut self) -> io::Result<()> {
        let segment = mem::take(&mut self.merger).finish();
        match segment.runs.samples() {
            0 => Ok(()),
            _ => (self.file).write_all(&Entry::Samples(&segment).pack(self.level)?),
        }
    }

    /// A damaged frame is left out, and so is one beyond the last level.
    fn add(&mut self, log: &Log, frame: &Frame, level: Option<u8>) -> io::Result<()> {
        if level != Some(self.level) || self.merger.is_full() {
            self.flush()?;
        }
        let Some(level) = level else {
            return (self.file).write_all(&frame.read(&log.file)?.unwrap_or_default());
        };
        self.level = level;
        if let Some((detail, _)) = LEVELS.get(usize::from(level)) {
            match log.segment(frame) {
                Ok(segment) => self.merger.add_with(*detail, &segment, |_, _| true),
                Err(Error::Io(_, error)) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(())
    }
}

impl LogWriter {
    /// Coarsens the oldest samples if the log has reached `most_bytes`, or has too many frames.
    ///
    /// The log is replaced in one step, so a reader goes on with the old one.
    pub fn keep_within(&mut self, most_bytes: u64) -> Result<(), Error> {
        // After a failure, such as on a full disk, the log has to grow before the next attempt.
        let (length, frames) = self.last_failure;
        let is_due = self.length >= most_bytes.max(length + most_bytes / 16)
            || self.frames >= MOST_FRAMES.max(frames + MOST_FRAMES / 16);
        if !is_due {
            return Ok(());
        }
        self.last_failure = (self.length, self.frames);
        for _ in LEVELS {
            self.coarsen(most_bytes)?;
            if self.length <= most_bytes / 32 * 26 {
                self.last_failure = (0, 0);
                break;
            }
        }
        Ok(())
    }

    fn coarsen(&mut self, most_bytes: u64) -> Result<(), Error> {
        let (profile, mut manifest) = (&self.profile, None);
        let Some(log) = profile.log()? else {
            return Ok(());
        };
        log.update(&mut manifest)?;
        let frames = Vec::from_iter(log.sample_frames().copied());
        let has_books = log.frames.iter().any(|it| it.kind == frame::BOOKS);
        let fill = |file: &mut File| {
            let manifest = manifest.unwrap_or_default();
            Tree::fill(file, &Entry::Builds(&manifest.builds).pack(0)?)?;
            let mut output = Output {
                file,
                merger: Merger::default(),
                level: 0,
            };
            for (frame, level) in frames.iter().zip(plan(&frames, most_bytes)) {
                output.add(&log, frame, level)?;
            }
            output.flush()?;
            if has_books {
                file.write_all(&Entry::Books(&manifest).pack(0)?)?;
            }
            file.sync_data()
        };
        let published = profile.tree().publish(profile.path(), log.path(), fill);
        published.map_err(at(log.path()))?;
        let last_failure = self.last_failure;
        *self = Self::open(profile)?;
        self.last_failure = last_failure;
        Ok(())
    }
}
