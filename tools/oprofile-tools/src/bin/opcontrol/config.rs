// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the keys of `daemonrc` mean.

use anyhow::{anyhow, ensure, Context, Result};
use clap::ValueEnum;
use oprofile_stream::uapi::*;
use oprofile_tools::{
    counters::{Choice, CAN_OVERFLOW, NO_OVERFLOW},
    daemon_options::DaemonOptions,
    daemonrc::Daemonrc,
    event::{is_for_counter, EventSpec, Source},
    number::{parse_flag, parse_knob, parse_number, parse_range, parse_rate},
};
use std::{
    ffi::OsString,
    fs,
    ops::{Range, RangeInclusive},
    path::{Path, PathBuf},
};

pub const SESSION_DIR: &str = "SESSION_DIR";
pub const VMLINUX: &str = "VMLINUX";
pub const KERNEL_RANGE: &str = "KERNEL_RANGE";
/// The boot that [`KERNEL_RANGE`] was given in. KASLR moves the kernel at each.
pub const KERNEL_RANGE_BOOT: &str = "KERNEL_RANGE_BOOT";
pub const NR_CHOSEN: &str = "NR_CHOSEN";
pub const EVENT: &str = "CHOSEN_EVENTS_0";
/// With spaces between them.
pub const GROUPS: &str = "CHOSEN_GROUPS";
pub const GROUP_TIMEOUT: &str = "GROUP_TIMEOUT";
pub const MODE: &str = "SAMPLING_MODE";
pub const RATE: &str = "SAMPLING_RATE";
pub const IMAGE_FILTER: &str = "IMAGE_FILTER";
pub const IMAGE_CACHE: &str = "IMAGE_CACHE";
pub const CALLGRAPH: &str = "CALLGRAPH";
pub const XENIMAGE: &str = "XENIMAGE";

/// The keys that hold paths, with their options.
const PATHS: [(&str, &str); 4] = [
    (SESSION_DIR, "--session-dir"),
    (VMLINUX, "--vmlinux"),
    (IMAGE_FILTER, "--image"),
    ("SEND_HEADERS", "--send-headers"),
];

/// A key, the daemon's option and the word in `--status`.
pub const SEPARATIONS: [(&str, &str, &str); 4] = [
    ("SEPARATE_LIB", "--separate-lib", "library"),
    ("SEPARATE_KERNEL", "--separate-kernel", " kernel"),
    ("SEPARATE_THREAD", "--separate-thread", " thread"),
    ("SEPARATE_CPU", "--separate-cpu", " cpu"),
];

/// Settings that go to our own daemon as they are: a key, and the option of both programs.
pub const DAEMON_OPTIONS: [(&str, &str); 8] = [
    ("STACK_COPY", "--stack-copy"),
    ("ROTATE", "--rotate"),
    ("KEEP", "--keep"),
    ("SEND", "--send"),
    ("SEND_LABELS", "--send-labels"),
    ("SEND_HEADERS", "--send-headers"),
    ("SEND_USER", "--send-user"),
    ("SEND_SPOOL", "--send-spool"),
];

/// A setting that is written to a knob as it is, unless it is 0.
pub struct Size {
    pub key: &'static str,
    pub option: &'static str,
    pub knob: &'static str,
    pub label: &'static str,
    range: RangeInclusive<u32>,
}

pub static SIZES: [Size; 4] = [
    Size {
        key: "BUF_SIZE",
        option: "--buffer-size",
        knob: "buffer_size",
        label: "Buffer size",
        range: OPROFILE_MIN_BUFFER_SIZE..=OPROFILE_MAX_BUFFER_SIZE,
    },
    Size {
        key: "BUF_WATERSHED",
        option: "--buffer-watershed",
        knob: "buffer_watershed",
        label: "CPU buffer watershed",
        range: 1..=OPROFILE_MAX_BUFFER_SIZE,
    },
    Size {
        key: "CPU_BUF_SIZE",
        option: "--cpu-buffer-size",
        knob: "cpu_buffer_size",
        label: "CPU buffer size",
        range: 1..=OPROFILE_MAX_CPU_BUFFER_SIZE,
    },
    Size {
        key: "S390_HW_SAMPLER_BUFSIZE",
        option: "--s390hwsampbufsize",
        knob: "hwsampling/hw_sdbt_blocks",
        label: "System z hardware sampling buffer size (in 2MB areas)",
        range: 1..=1024,
    },
];

impl Size {
    fn parse(&self, text: &str) -> Result<u64> {
        let size = parse_knob(text)?;
        let (least, most) = (*self.range.start(), *self.range.end());
        ensure!(
            size == 0 || (least.into()..=most.into()).contains(&size),
            "{size} is not from {least} to {most}"
        );
        Ok(size)
    }
}

pub enum Kernel {
    NotChosen,
    Unnamed,
    Vmlinux(PathBuf),
}

impl Kernel {
    pub fn vmlinux(&self) -> Option<&Path> {
        match self {
            Self::Vmlinux(path) => Some(path),
            _ => None,
        }
    }
}

/// The settings that a start needs. `None` stands for no wish.
pub struct Config {
    pub kernel: Kernel,
    pub kernel_range: Option<Range<u64>>,
    pub event: Option<EventSpec>,
    /// There is no `event` then.
    pub counters: Option<Choice>,
    pub group_timeout_ms: Option<u64>,
    pub mode: Option<Source>,
    pub rate: Option<u64>,
    /// As in [`SEPARATIONS`].
    pub separate: [bool; 4],
    /// Paths with commas between them.
    pub images: Option<OsString>,
    /// In MiB.
    pub image_cache: Option<u64>,
    pub depth: Option<u64>,
    /// From [`DAEMON_OPTIONS`].
    pub daemon_options: Vec<OsString>,
    pub sizes: Vec<(&'static Size, u64)>,
}

impl Config {
    pub fn size(&self, wanted: &Size) -> Option<u64> {
        let found = self.sizes.iter().find(|(size, _)| size.key == wanted.key);
        found.map(|(_, value)| *value)
    }

    pub fn parse(rc: &Daemonrc) -> Result<Self> {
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
            let wish = value(rc, size.key, size.option, |text| size.parse(text))?;
            sizes.extend(wish.filter(|&wish| wish > 0).map(|wish| (size, wish)));
        }
        let parse_mode = |text: &str| {
            let mode = Source::from_str(text, true);
            let mode = mode.map_err(|_| anyhow!("the modes are hardware, counters and timer"))?;
            ensure!(CAN_OVERFLOW || mode != Source::Counters, NO_OVERFLOW);
            Ok(mode)
        };
        let parse_timeout = |text: &str| {
            let (timeout, most) = (parse_number(text)?, OPROFILE_MAX_GROUP_TIMEOUT_MS);
            ensure!(
                (1..=most.into()).contains(&timeout),
                "{timeout} is not from 1 to {most}"
            );
            Ok(timeout)
        };
        let counters = chosen_counters(rc)?;
        Ok(Self {
            kernel: match rc.get(VMLINUX) {
                None => Kernel::NotChosen,
                Some(value) if value.eq_ignore_ascii_case("none") => Kernel::Unnamed,
                Some(value) => Kernel::Vmlinux(value.into()),
            },
            kernel_range: value(rc, KERNEL_RANGE, "--kernel-range", parse_range)?,
            event: if counters.is_none() {
                chosen_event(rc)?
            } else {
                None
            },
            counters,
            group_timeout_ms: value(rc, GROUP_TIMEOUT, "--group-timeout", parse_timeout)?,
            mode: value(rc, MODE, "--mode", parse_mode)?,
            rate: value(rc, RATE, "--rate", parse_rate)?,
            separate,
            images: (rc.get(IMAGE_FILTER).map(OsString::from))
                .filter(|images| !images.eq_ignore_ascii_case("all")),
            image_cache: value(rc, IMAGE_CACHE, "--image-cache", parse_number)?,
            depth: value(rc, CALLGRAPH, "--callgraph", parse_knob)?,
            sizes,
            daemon_options: daemon_options(rc)?,
        })
    }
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

/// A sentence about each key that neither OProfile's opcontrol nor ours would write.
pub fn unknown_keys(rc: &Daemonrc) -> Vec<String> {
    let mut known = vec![
        KERNEL_RANGE,
        KERNEL_RANGE_BOOT,
        NR_CHOSEN,
        EVENT,
        GROUPS,
        GROUP_TIMEOUT,
        MODE,
        RATE,
        IMAGE_CACHE,
        CALLGRAPH,
        XENIMAGE,
        // Only OProfile's own opcontrol uses these two.
        "XEN_RANGE",
        "NOTE_SIZE",
    ];
    known.extend(PATHS.map(|(key, _)| key));
    known.extend(SEPARATIONS.map(|(key, ..)| key));
    known.extend(DAEMON_OPTIONS.map(|(key, _)| key));
    known.extend(SIZES.iter().map(|size| size.key));
    let is_event = |key: &str| {
        let index = key.rsplit('_').next().and_then(|index| index.parse().ok());
        index.is_some_and(|index| key == event_key(index))
    };
    let unknown = rc
        .keys()
        .filter(|key| !known.contains(key) && !is_event(key));
    let sentence = |key| {
        let likeness = known
            .iter()
            .map(|known| (strsim::jaro_winkler(key, known), known));
        let nearest = likeness.max_by(|left, right| left.0.total_cmp(&right.0));
        let remedy = match nearest {
            Some((0.85.., nearest)) => format!("If you mean {nearest}, write that"),
            _ => "Remove its line, and set what you mean with an option of opcontrol".into(),
        };
        format!("{key} is no setting, and is ignored. {remedy}")
    };
    unknown.map(sentence).collect()
}

fn daemon_options(rc: &Daemonrc) -> Result<Vec<OsString>> {
    let option = |(key, option): (&str, &str)| {
        let value = rc
            .get(key)
            .filter(|value| !value.eq_ignore_ascii_case("none"))?;
        Some([option.as_ref(), value].join("=".as_ref()))
    };
    let options = Vec::from_iter(DAEMON_OPTIONS.into_iter().filter_map(option));
    DaemonOptions::check(&options).map(|()| options)
}

/// The key of the event with this index.
pub fn event_key(index: u64) -> String {
    format!("CHOSEN_EVENTS_{index}")
}

fn chosen_counters(rc: &Daemonrc) -> Result<Option<Choice>> {
    let groups = value(rc, GROUPS, "--group or --event", |text| {
        ensure!(CAN_OVERFLOW, NO_OVERFLOW);
        text.split_whitespace().map(str::parse).collect()
    })?;
    if groups.is_some()
        || !rc
            .get(EVENT)
            .is_some_and(|word| is_for_counter(&word.to_string_lossy()))
    {
        return Ok(groups.map(Choice::Groups));
    }
    let mut events = Vec::new();
    for index in 0..value(rc, NR_CHOSEN, "--event", parse_number)?.unwrap_or(1) {
        let event = value(rc, &event_key(index), "--event", str::parse)?;
        events.push(event.with_context(|| {
            format!(
                "the setting {} is missing; choose the events anew with --event",
                event_key(index)
            )
        })?);
    }
    Ok((!events.is_empty()).then_some(Choice::Events(events)))
}

fn chosen_event(rc: &Daemonrc) -> Result<Option<EventSpec>> {
    let chosen = value(rc, NR_CHOSEN, "--event", |text| {
        let chosen = parse_number(text)?;
        ensure!(chosen <= 1, "only one event can be sampled at a time");
        Ok(chosen)
    })?;
    match chosen {
        // OProfile's opcontrol keeps no event under cpu_type timer, and says so with 0.
        Some(0) => Ok(None),
        _ => value(rc, EVENT, "--event", str::parse),
    }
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

/// Empty if the kernel does not say, and then equal to no saved setting.
pub fn boot_id() -> OsString {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    id.unwrap_or_default().trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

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
        assert_eq!(Config::parse(&stock).unwrap().size(&SIZES[0]), Some(32768));
        let ours = rc(
            "KERNEL_RANGE_BOOT CHOSEN_GROUPS GROUP_TIMEOUT SAMPLING_MODE sampling_rate \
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
            let error = format!("{:#}", Config::parse(&rc(line)).err().unwrap());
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
        let config = Config::parse(&rc).unwrap();
        assert_eq!([config.image_cache, config.group_timeout_ms], [Some(10); 2]);
        let daemon =
            DaemonOptions::parse_from([vec![OsString::new()], config.daemon_options].concat());
        assert_eq!([daemon.keep, daemon.send_spool], [10; 2]);
        assert_eq!([daemon.rotate, daemon.stack_copy], [Some(10); 2]);
    }
}
