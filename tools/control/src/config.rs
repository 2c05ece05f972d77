// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the values in `daemonrc` mean.

use crate::{backend::BackendChoice, daemon_options::*, daemonrc::Daemonrc, keys::*};
use anyhow::{ensure, Context, Result};
use oprofile_backend_oprofilefs::{limits::LONGEST_GROUP_TIMEOUT_MS, Knob};
use oprofile_plan::{
    number::{parse_flag, parse_knob, parse_number, parse_range, parse_rate},
    CounterChoice, Events, Platform, Request, SourceKind,
};
use std::{
    ffi::{OsStr, OsString},
    ops::{Range, RangeInclusive},
    path::{Path, PathBuf},
};

/// Where the names of the kernel's functions are to come from.
pub enum KernelChoice {
    /// The user has not said, which keeps a daemon from starting.
    NotChosen,
    /// The running kernel's `/proc/kallsyms`.
    Kallsyms,
    /// This image, which has lines and instructions too.
    Vmlinux(PathBuf),
}

impl KernelChoice {
    /// The kernel's image, if one is chosen.
    pub fn vmlinux(&self) -> Option<&Path> {
        match self {
            Self::Vmlinux(path) => Some(path),
            _ => None,
        }
    }
}

/// The settings that a start needs. `None` stands for one that is not set.
pub struct SavedConfig {
    /// The back end that is wanted.
    pub backend: BackendChoice,
    /// What is to be sampled.
    pub request: Request,
    /// Where the kernel's names come from.
    pub kernel: KernelChoice,
    /// Where the kernel's code lies in this boot.
    pub kernel_range: Option<Range<u64>>,
    /// Which of [`SEPARATIONS`] are on.
    pub separate: [bool; 4],
    /// The only images that are wanted, with commas between them.
    pub images: Option<OsString>,
    /// The MiB that copies of images may take.
    pub image_cache: Option<u64>,
    /// The most callers of a sample.
    pub depth: Option<u64>,
    /// The [`DAEMON_OPTIONS`] that are set, each with its value.
    pub daemon_options: Vec<(&'static str, OsString)>,
    /// The [`SIZES`] that are set, each with its value.
    pub sizes: Vec<(&'static SizeSetting, u64)>,
}

impl SavedConfig {
    /// Parses every value. An error names the key, and the option that changes it.
    pub fn parse(rc: &Daemonrc, platform: Platform) -> Result<Self> {
        value(rc, XENIMAGE, "--xen=none", |image| {
            ensure!(image.eq_ignore_ascii_case("none"), "Xen is not supported");
            Ok(())
        })?;
        for (key, option) in PATHS {
            value(rc, key, option, check_paths)?;
        }
        let mut separate = [false; 4];
        for (on, (key, ..)) in separate.iter_mut().zip(SEPARATIONS) {
            *on = value(rc, key, "--separate", parse_flag)?.unwrap_or(false);
        }
        let mut sizes = Vec::new();
        for size in &SIZES {
            let parse = |text: &str| match parse_knob(text)? {
                0 => Ok(None),
                number => within(number, size.knob.range()).map(Some),
            };
            let saved = value(rc, size.key, size.option, parse)?.flatten();
            sizes.extend(saved.map(|saved| (size, saved)));
        }
        Ok(Self {
            backend: backend(rc)?,
            request: request(rc, platform)?,
            kernel: match rc.get(VMLINUX) {
                None => KernelChoice::NotChosen,
                Some(value) if value.eq_ignore_ascii_case("none") => KernelChoice::Kallsyms,
                Some(value) => KernelChoice::Vmlinux(value.into()),
            },
            kernel_range: value(rc, KERNEL_RANGE, "--kernel-range", parse_range)?,
            separate,
            images: (rc.get(IMAGE_FILTER).map(OsString::from))
                .filter(|images| !images.eq_ignore_ascii_case("all")),
            image_cache: value(rc, IMAGE_CACHE, "--image-cache", parse_number)?,
            depth: value(rc, CALLGRAPH, "--callgraph", parse_knob)?,
            sizes,
            daemon_options: daemon_options(rc)?,
        })
    }

    /// The size that is set for `knob`, if any.
    pub fn size(&self, knob: Knob) -> Option<u64> {
        let found = self.sizes.iter().find(|(size, _)| size.knob == knob);
        found.map(|(_, value)| *value)
    }

    /// The bytes of each stack that are to be copied, if that is set.
    pub fn stack_copy(&self) -> Option<u64> {
        let (_, bytes) = (self.daemon_options.iter()).find(|(set, _)| *set == "--stack-copy")?;
        parse_stack_copy(bytes.to_str()?).ok()
    }

    /// Whether one of [`DAEMON_OPTIONS`] is set.
    pub fn has_daemon_option(&self, option: &str) -> bool {
        self.daemon_options.iter().any(|(set, _)| *set == option)
    }
}

/// The back end that the settings ask for.
pub(crate) fn backend(rc: &Daemonrc) -> Result<BackendChoice> {
    Ok(value(rc, BACKEND, "--backend", str::parse)?.unwrap_or_default())
}

fn within(number: u64, range: RangeInclusive<u64>) -> Result<u64> {
    let (least, most) = (range.start(), range.end());
    ensure!(
        range.contains(&number),
        "{number} is not from {least} to {most}"
    );
    Ok(number)
}

/// Refuses what only a shell could make a path of.
///
/// A shell leaves the `~` of `--session-dir=~/x` alone, so it can also follow the working directory.
fn check_paths(list: &str) -> Result<()> {
    for path in list.split(',') {
        ensure!(
            !path.starts_with(['~', '$']) && !path.split('/').any(|part| part == "~"),
            "{path:?} would be taken literally, since ~ and variables are not expanded; write the \
             whole path"
        );
    }
    Ok(())
}

fn daemon_options(rc: &Daemonrc) -> Result<Vec<(&'static str, OsString)>> {
    let mut set = rc.clone();
    for (key, _) in DAEMON_OPTIONS {
        if rc
            .get(key)
            .is_some_and(|value| value.eq_ignore_ascii_case("none"))
        {
            set.remove(key);
        }
    }
    // The daemon would refuse a bad value only at its start, when the settings have been saved.
    let [stack_copy, rotate, keep, server, labels, headers, user, spool] = DAEMON_OPTIONS;
    value(&set, stack_copy.0, stack_copy.1, parse_stack_copy)?;
    value(&set, keep.0, keep.1, parse_keep)?;
    let rotates = value(&set, rotate.0, rotate.1, parse_rotate)?.is_some();
    let sending = SendOptions {
        server: value(&set, server.0, server.1, str::parse)?,
        labels: value(&set, labels.0, labels.1, str::parse)?,
        headers: set.get(headers.0).map(PathBuf::from),
        user: set
            .get(user.0)
            .map(OsStr::to_string_lossy)
            .map(String::from),
        spool_mib: value(&set, spool.0, spool.1, parse_spool)?,
    };
    sending.settings(rotates)?;
    let with_value = |(key, option)| Some((option, set.get(key)?.into()));
    Ok(DAEMON_OPTIONS.into_iter().filter_map(with_value).collect())
}

fn request(rc: &Daemonrc, platform: Platform) -> Result<Request> {
    let parse_mode = |text: &str| match text.parse()? {
        SourceKind::Counters => platform.require_counters().map(|()| SourceKind::Counters),
        mode => Ok(mode),
    };
    let parse_timeout = |text: &str| within(parse_number(text)?, 1..=LONGEST_GROUP_TIMEOUT_MS);
    Ok(Request {
        events: events(rc, platform)?,
        mode: value(rc, MODE, "--mode", parse_mode)?,
        rate: value(rc, RATE, "--rate", parse_rate)?,
        group_timeout_ms: value(rc, GROUP_TIMEOUT, "--group-timeout", parse_timeout)?,
        ..Request::default()
    })
}

fn events(rc: &Daemonrc, platform: Platform) -> Result<Events> {
    let groups = value(rc, GROUPS, "--group or --event", |text| {
        platform.require_counters()?;
        text.split_whitespace().map(str::parse).collect()
    })?;
    if let Some(groups) = groups {
        return Ok(Events::Counters(CounterChoice::Groups(groups)));
    }
    let parse_count = |text: &str| {
        let count = parse_number(text)?;
        ensure!(
            count <= 1 || platform == Platform::Other,
            "only one event can be sampled at a time; give one --event"
        );
        Ok(count)
    };
    // OProfile's opcontrol keeps no event under cpu_type timer, and says so with a count of 0.
    let count = value(rc, NR_CHOSEN, "--event", parse_count)?.unwrap_or(1);
    let mut words = Vec::new();
    for key in (0..count)
        .map(event_key)
        .take_while(|_| rc.get(EVENT).is_some())
    {
        let check = |word: &str| Events::parse(&[word.into()], platform).map(|_| word.into());
        words.push(value(rc, &key, "--event", check)?.with_context(|| {
            format!("the setting {key} is missing; choose the events anew with --event")
        })?);
    }
    Events::parse(&words, platform)
        .context("the saved events cannot be used; change them with --event")
}

fn value<T>(
    rc: &Daemonrc,
    key: &str,
    option: &str,
    parse: impl FnOnce(&str) -> Result<T>,
) -> Result<Option<T>> {
    let parsed = rc.get(key).map(|text| parse(&text.to_string_lossy()));
    let remedy = || format!("the setting {key} cannot be used; change it with {option}");
    parsed.transpose().with_context(remedy)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(rc: &Daemonrc) -> Result<SavedConfig> {
        SavedConfig::parse(rc, Platform::IbmZ)
    }

    fn rc(lines: &str) -> Daemonrc {
        Daemonrc::parse(lines.replace(' ', "\n").as_bytes()).unwrap()
    }

    #[test]
    fn what_either_opcontrol_writes_gets_no_message() {
        let stock = rc(
            "SESSION_DIR=/var/lib/oprofile CHOSEN_EVENTS_0=TIMER CHOSEN_EVENTS_11=TIMER \
            NR_CHOSEN=1 SEPARATE_LIB=0 SEPARATE_KERNEL=0 SEPARATE_THREAD=0 SEPARATE_CPU=0 \
            VMLINUX=/boot/vmlinux~ IMAGE_FILTER= BUF_SIZE=0100000 BUF_WATERSHED=1 CPU_BUF_SIZE=0 \
            NOTE_SIZE=0 CALLGRAPH=0 KERNEL_RANGE=1,2 XENIMAGE=none XEN_RANGE=1,2 \
            S390_HW_SAMPLER_BUFSIZE=1",
        );
        assert_eq!(parse(&stock).unwrap().size(Knob::BufferSize), Some(32768));
        let ours = rc(
            "BACKEND KERNEL_RANGE_BOOT CHOSEN_GROUPS GROUP_TIMEOUT SAMPLING_MODE sampling_rate \
            IMAGE_CACHE STACK_COPY ROTATE KEEP SEND SEND_LABELS SEND_HEADERS SEND_USER SEND_SPOOL",
        );
        assert_eq!([stock, ours].map(|rc| unknown_keys(&rc).len()), [0, 0]);
    }

    #[test]
    fn a_mistyped_key_is_named_with_the_nearest() {
        let messages = unknown_keys(&rc("CALGRAPH=8 CHOSEN_EVENTS_O=TIMER ZZZ=1"));
        assert_eq!(
            messages[0],
            "CALGRAPH is no setting, and is ignored. If you mean CALLGRAPH, write that"
        );
        assert!(messages[1].contains("mean CHOSEN_EVENTS_0") && messages[2].contains("Remove"));
    }

    #[test]
    fn a_path_that_needs_a_shell_is_refused() {
        for line in [
            "SESSION_DIR=~/x",
            "SESSION_DIR=/root/~/x",
            "VMLINUX=$HOME/vmlinux",
            "IMAGE_FILTER=/bin/a,~me/b",
            "SEND_HEADERS=~",
        ] {
            let error = format!("{:#}", parse(&rc(line)).err().unwrap());
            assert!(
                error.contains("change it with --") && error.contains("not expanded"),
                "{error}"
            );
        }
    }

    #[test]
    fn our_own_numbers_are_decimal() {
        let rc = rc(
            "KEEP=010 ROTATE=010 STACK_COPY=010 SEND_SPOOL=010 IMAGE_CACHE=010 GROUP_TIMEOUT=010",
        );
        let config = parse(&rc).unwrap();
        assert_eq!(
            [config.image_cache, config.request.group_timeout_ms],
            [Some(10); 2]
        );
        let parsers = [parse_keep, parse_rotate, parse_spool, parse_stack_copy];
        assert_eq!(parsers.map(|parse| parse("010").unwrap()), [10; 4]);
    }
}
