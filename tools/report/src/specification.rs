// SPDX-License-Identifier: MIT OR Apache-2.0

//! The words of a command line that say which samples are wanted.

use crate::{text::printable_os, time_range::TimeRange, CommaList, Glob, SampleFilter};
use anyhow::{bail, ensure, Context, Result};
use oprofile_store::{Event, SampleName};
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// One profile, or two to compare.
#[derive(Clone, Debug, PartialEq)]
pub struct ProfileRequest {
    /// The only profile, or the earlier one of a comparison.
    pub first: Specification,
    /// The later profile of a comparison.
    pub second: Option<Specification>,
}

impl ProfileRequest {
    /// Reads `WORDS`, or `WORDS { WORDS } { WORDS }`, where those outside braces hold for both.
    pub fn parse(words: &[OsString]) -> Result<Self> {
        const FORM: &str = "invalid profile specification; a comparison is { WORDS } { WORDS }, \
                            with spaces around the braces";
        let mut common = Vec::new();
        let mut groups = Vec::new();
        let mut open = None;
        for word in words {
            match (word.as_bytes(), &mut open) {
                (b"{}", None) => groups.push(Vec::new()),
                (b"{", None) => open = Some(Vec::new()),
                (b"}", Some(_)) => groups.extend(open.take()),
                (b"{" | b"}" | b"{}", _) => bail!(FORM),
                (_, Some(group)) => group.push(word.clone()),
                (_, None) => common.push(word.clone()),
            }
        }
        ensure!(open.is_none(), FORM);

        let with_common = |own: &[OsString]| Specification::parse(&[&common, own].concat());
        let (first, second) = match &groups[..] {
            [] => (with_common(&[])?, None),
            [first, second] => (with_common(first)?, Some(with_common(second)?)),
            _ => bail!(FORM),
        };
        Ok(Self { first, second })
    }

    /// The specification, for a tool that cannot compare.
    pub fn single(self) -> Result<Specification> {
        ensure!(
            self.second.is_none(),
            "differential profiles not allowed; only opreport compares"
        );
        Ok(self.first)
    }
}

/// Which sample files are wanted. An empty list allows everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Specification {
    archive: OsString,
    perf_data: Option<PathBuf>,
    /// The session that `perf_data` has been converted into.
    pub(crate) converted: Option<PathBuf>,
    sessions: CommaList,
    excluded_sessions: CommaList,
    /// The words without a tag, which name applications and their libraries alike.
    pub(crate) any_images: Vec<OsString>,
    pub(crate) applications: CommaList,
    pub(crate) libraries: CommaList,
    pub(crate) excluded_images: CommaList,
    events: CommaList,
    groups: Vec<u64>,
    counts: Vec<u64>,
    unit_masks: Vec<u64>,
    pub(crate) filter: SampleFilter,
    pub(crate) time: Option<TimeRange>,
    /// The words that choose among the samples, and not the profile.
    pub(crate) choices: Vec<String>,
}

impl Specification {
    /// The tags, for messages.
    pub const TAGS: &str = "archive:, perf:, session:, session-exclude:, image:, image-exclude:, \
                            lib-image:, event:, group:, count:, unit-mask:, tgid:, tid:, cpu:, \
                            process:, thread:, container: and time:";

    /// Reads the words of one profile. Of two words with the same tag, the later holds.
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut specification = Self::default();
        for (index, word) in words.iter().enumerate() {
            let is_tagged = specification
                .set_tag(word)
                .with_context(|| format!("{word:?}"))?;
            let profile_tags = ["archive:", "perf:", "session:", "session-exclude:"];
            if !profile_tags
                .iter()
                .any(|tag| word.as_bytes().starts_with(tag.as_bytes()))
            {
                specification.choices.push(printable_os(word));
            }
            if is_tagged {
                let is_new = !words[..index].contains(word);
                ensure!(is_new, "tag specified more than once: {word:?}");
            } else {
                specification.any_images.push(word.clone());
            }
        }
        ensure!(
            specification.perf_data.is_none()
                || specification.archive.is_empty()
                    && specification.sessions == CommaList::default(),
            "perf: names a whole profile; leave out archive: and session:"
        );
        Ok(specification)
    }

    /// The perf.data file that is to be read. [`Specification::read_from`] has to follow.
    pub fn perf_data(&self) -> Option<&Path> {
        self.perf_data.as_deref()
    }

    /// Names the session that the perf.data file has been converted into.
    pub fn read_from(&mut self, session: &Path) {
        self.converted = Some(session.into());
    }

    /// Whether only some threads, CPUs or times are wanted.
    pub fn chooses_samples(&self) -> bool {
        !self.filter.is_empty() || self.time.is_some()
    }

    fn set_tag(&mut self, word: &OsStr) -> Result<bool> {
        let mut halves = word.as_bytes().splitn(2, |&byte| byte == b':');
        let (Some(tag), Some(value)) = (halves.next(), halves.next().map(OsStr::from_bytes)) else {
            return Ok(false);
        };
        let list = CommaList::from(value);
        match tag {
            b"archive" => self.archive = value.into(),
            b"perf" => {
                self.perf_data = Some(if value.is_empty() {
                    "perf.data".into()
                } else {
                    value.into()
                })
            }
            b"session" => self.sessions = list,
            b"session-exclude" => self.excluded_sessions = list,
            b"image" => self.applications = list,
            b"image-exclude" => self.excluded_images = list,
            b"lib-image" => self.libraries = list,
            b"event" => self.events = unless_all(list),
            b"group" => {
                self.groups = numbers(list)?;
                ensure!(!self.groups.contains(&0), "groups are counted from 1");
            }
            b"count" => self.counts = numbers(list)?,
            b"unit-mask" => self.unit_masks = numbers(list)?,
            b"tgid" => self.filter.tgids = numbers(list)?,
            b"tid" => self.filter.tids = numbers(list)?,
            b"cpu" => self.filter.cpus = numbers(list)?,
            b"process" => self.filter.processes = list,
            b"thread" => self.filter.threads = list,
            b"container" => self.filter.containers = list,
            b"time" => self.time = Some(value.to_string_lossy().parse()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The paths of the archives. A path that has a comma in it needs no escape, if it is the only
    /// one.
    pub(crate) fn archives(&self) -> Vec<PathBuf> {
        match Path::new(&self.archive) {
            whole if whole.exists() => vec![whole.into()],
            _ => CommaList::from(&*self.archive)
                .iter()
                .map(PathBuf::from)
                .collect(),
        }
    }

    pub(crate) fn excludes_session(&self, name: &OsStr) -> bool {
        self.excluded_sessions
            .iter()
            .any(|excluded| Glob::new(excluded).matches(name))
    }

    /// The names or paths of the profiles to read.
    pub fn sessions(&self) -> Vec<&OsStr> {
        let mut sessions: Vec<&OsStr> = self.sessions.iter().map(AsRef::as_ref).collect();
        if sessions.is_empty() {
            sessions.push("current".as_ref());
        }
        sessions.retain(|name| !self.excludes_session(name));
        sessions
    }

    /// Whether the event, the task and the CPU of `name` may be wanted. Its images are not looked at.
    pub fn allows(&self, name: &SampleName) -> bool {
        self.allows_event(&name.event) && self.filter.may_allow_file(name)
    }

    /// Whether `event` is wanted. A name also stands for that event with any named mask, and for
    /// its title in a report.
    pub(crate) fn allows_event(&self, event: &Event) -> bool {
        let stem = event.name.split(':').next().unwrap_or_default();
        let names = [&event.name, stem, &event.title()];
        let is_event =
            |wanted: &OsString| names.iter().any(|name| wanted.eq_ignore_ascii_case(name));
        (self.events.is_empty() || self.events.iter().any(is_event))
            && is_listed(&self.groups, event.group)
            && is_listed(&self.counts, Some(event.count))
            && is_listed(&self.unit_masks, Some(event.unit_mask))
    }

    pub(crate) fn allows_cpu(&self, cpu: u64) -> bool {
        is_listed(&self.filter.cpus, Some(cpu))
    }
}

fn is_listed(wanted: &[u64], number: Option<u64>) -> bool {
    wanted.is_empty() || number.is_some_and(|number| wanted.contains(&number))
}

fn unless_all(list: CommaList) -> CommaList {
    if list.iter().any(|word| word == "all") {
        CommaList::default()
    } else {
        list
    }
}

fn numbers(list: CommaList) -> Result<Vec<u64>> {
    let number = |word: &OsString| {
        let word = word.to_str()?.trim().to_ascii_lowercase();
        match word.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => word.parse().ok(),
        }
    };
    let numbers: Option<_> = unless_all(list).iter().map(number).collect();
    numbers.context("give whole numbers with commas between them, or all")
}
