// SPDX-License-Identifier: MIT OR Apache-2.0

//! One JVM, from its first sample until its last has been written.

use super::{discovery, Process};
use crate::{
    keys::{Keys, UNNAMED},
    proc_files::TICK_NS,
};
use oprofile_hotspot::{Jvm, Name, Window};
use oprofile_record::{Code, Site};
use oprofile_unwind::{Frame, JavaCode};
use rustix::time::{clock_gettime, ClockId};
use std::{
    fs::File,
    time::{Duration, Instant},
};

/// A JVM that has run Java for no longer than this has not yet replaced any code.
const YOUTH: Duration = Duration::from_millis(1200);
/// A JVM that has had no sample for so long is no longer surveyed.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct WatchedJvm {
    jvm: Jvm<File>,
    keys: Keys,
    /// The birth and the window of the sample at hand.
    birth: u64,
    window: Window,
    last_sample: Instant,
    last_survey: Instant,
    /// When the JVM was found, or last seen to drop code.
    last_upheaval: Instant,
    ended: Option<Instant>,
}

impl WatchedJvm {
    /// `quiet_until` is a time before which the process has had no sample in generated code.
    pub(super) fn open(
        process: Process,
        quiet_until: Option<Instant>,
        asks_parent: bool,
    ) -> Option<Self> {
        let mut jvm = discovery::open(process, asks_parent)?;
        let uptime = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?;
        let age = uptime.saturating_sub(Duration::from_nanos(process.1.saturating_mul(TICK_NS)));
        let now = Instant::now();
        if quiet_until.is_none_or(|time| age.min(now - time) > YOUTH) {
            jvm.distrust_before(now);
        }
        jvm.survey();
        Some(Self {
            jvm,
            keys: Keys::default(),
            birth: 0,
            window: Window { from: now, to: now },
            last_sample: now,
            last_survey: now,
            last_upheaval: now,
            ended: None,
        })
    }

    /// Gets ready for questions about the samples of one window.
    pub(super) fn begin_samples(&mut self, birth: u64, window: Window) {
        (self.birth, self.window, self.last_sample) = (birth, window, window.to);
        if self.last_survey + 2 * PATIENCE < window.to && self.ended.is_none() {
            self.jvm.distrust_before(Instant::now());
            self.survey();
        }
    }

    pub(super) fn has_code_at(&self, address: u64) -> bool {
        self.jvm.has_code_at(address)
    }

    pub(super) fn survey(&mut self) {
        self.last_survey = Instant::now();
        if self.jvm.survey() {
            self.last_upheaval = self.last_survey;
        }
        self.has_ended_by(self.last_survey);
    }

    pub(super) fn is_active(&self) -> bool {
        self.ended.is_none() && self.last_sample.elapsed() < PATIENCE
    }

    pub(super) fn last_survey(&self) -> Instant {
        self.last_survey
    }

    pub(super) fn last_upheaval(&self) -> Option<Instant> {
        self.is_active().then_some(self.last_upheaval)
    }

    pub(super) fn has_ended_by(&mut self, time: Instant) -> bool {
        if self.ended.is_none() && !self.jvm.is_alive() {
            self.ended = Some(Instant::now());
        }
        self.ended.is_some_and(|ended| ended < time)
    }

    pub fn code_at(&mut self, address: u64) -> Option<JavaCode> {
        self.jvm.code_at(address, &self.window)
    }

    pub fn is_method(&mut self, method: u64, bytecode: Option<u64>) -> bool {
        self.jvm.is_method(method, bytecode, &self.window)
    }

    pub fn opcode_at(&self, address: u64) -> Option<u8> {
        self.jvm.opcode_at(address)
    }

    fn site(&mut self, name: Option<&Name>) -> Site {
        Site {
            code: Code::Java(self.birth),
            address: name.map_or(UNNAMED, |name| self.keys.of(name)),
        }
    }

    /// The site of the method that runs in `frame`, without what is inlined into it.
    pub fn site_of(&mut self, frame: Frame) -> Site {
        let method = frame
            .method
            .and_then(|it| self.jvm.method_name(it, &self.window));
        let name = method.or_else(|| self.jvm.name_at(frame.address, &self.window));
        self.site(name.as_ref())
    }

    /// Adds the methods that wait in `frame` for a call, from the innermost on.
    pub fn add_callers(&mut self, frame: Frame, callers: &mut Vec<Site>) {
        let compiled = frame
            .method
            .is_none()
            .then(|| self.jvm.callers_at(frame.address, &self.window));
        match compiled.flatten() {
            Some(names) => callers.extend(names.iter().map(|name| self.site(Some(name)))),
            None => callers.push(self.site_of(frame)),
        }
    }

    pub fn name_of(&self, key: u64) -> Option<&Name> {
        self.keys.name_of(key)
    }
}
