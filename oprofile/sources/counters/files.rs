// SPDX-License-Identifier: GPL-2.0

//! The numbered directories, `groups/` and `counters/`.

use super::{
    overflow_queue,
    plan,
    settings::{
        with,
        CounterSettings,
        Settings,
        COUNTERS, //
    }, //
};
use crate::{
    sources::selectable::SettingsLock,
    uapi::*, //
};
use core::ops::RangeInclusive;
use kernel::{
    prelude::*,
    sync::Arc,
    uaccess::UserSliceWriter, //
};
use kext::{
    fs::{
        Directory,
        File,
        Read, //
    },
    number_file::{
        add_reading,
        add_setting, //
    }, //
};
use sample_source::{
    Knob,
    Knobs,
    Write, //
};

type Field = fn(&mut CounterSettings) -> &mut u64;

/// The files of a numbered directory, each with its field and its greatest value.
const FIELDS: [(&str, Field, u64); 8] = [
    ("enabled", |counter| &mut counter.enabled, 1),
    ("type", |counter| &mut counter.kind, u32::MAX as u64),
    ("event", |counter| &mut counter.event, u64::MAX),
    ("unit_mask", |counter| &mut counter.unit_mask, 0xff),
    ("extra", |counter| &mut counter.extra, u64::MAX),
    ("count", |counter| &mut counter.count, i64::MAX as u64),
    ("kernel", |counter| &mut counter.kernel, 1),
    ("user", |counter| &mut counter.user, 1),
];

pub(super) static KNOBS: [Knobs; 1] = [Knobs {
    directory: "groups",
    knobs: &[
        Knob {
            name: "count",
            read: || with(|settings| settings.count as u64),
            write: Write::WhileStopped(|value| {
                let count = within(value, 0..=OPROFILE_MAX_GROUPS.into())?;
                with(|settings| settings.set_count(count as usize));
                Ok(())
            }),
        },
        Knob {
            name: "selected",
            read: || with(|settings| settings.shown as u64 + 1),
            write: Write::Always(|value| {
                with(|settings| {
                    settings.shown = within(value, 1..=settings.count.max(1) as u64)? as usize - 1;
                    Ok(())
                })
            }),
        },
        Knob {
            name: "trigger",
            read: || with(|settings| settings.group(settings.shown).trigger),
            write: Write::WhileStopped(|value| {
                let trigger = within(value, 0..=COUNTERS as u64 - 1)?;
                with(|settings| settings.shown_mut().map(|group| group.trigger = trigger))
            }),
        },
        Knob {
            name: "overflows",
            read: || with(|settings| settings.group(settings.shown).overflows),
            write: Write::WhileStopped(|value| {
                let overflows = within(value, 1..=u32::MAX.into())?;
                with(|settings| {
                    settings
                        .shown_mut()
                        .map(|group| group.overflows = overflows)
                })
            }),
        },
        Knob {
            name: "timeout_ms",
            read: || with(|settings| settings.timeout_ms.into()),
            write: Write::WhileStopped(|value| {
                let timeout = within(value, 1..=OPROFILE_MAX_GROUP_TIMEOUT_MS.into())?;
                with(|settings| settings.timeout_ms = timeout as u32);
                Ok(())
            }),
        },
    ],
}];

fn within(value: u64, range: RangeInclusive<u64>) -> Result<u64> {
    range.contains(&value).then_some(value).ok_or(EINVAL)
}

/// Adds what [`KNOBS`] cannot express.
pub(super) fn add_to(root: &mut Directory, lock: &Arc<dyn SettingsLock>) -> Result {
    for number in 0..COUNTERS {
        root.directory(fmt!("{number}"), numbered(number, lock)?)?;
    }
    let mut counters = Directory::default();
    counters.file("delivery", 0o444, Delivery)?;
    add_reading(&mut counters, "refused_group", || plan::refusal().0)?;
    add_reading(&mut counters, "refused_counter", || plan::refusal().1)?;
    root.directory("counters", counters)
}

fn numbered(number: usize, lock: &Arc<dyn SettingsLock>) -> Result<Directory> {
    let mut directory = Directory::default();
    for (name, field, most) in FIELDS {
        let get = move |settings: &mut Settings| {
            let mut counter = settings.group(settings.shown).counters[number];
            *field(&mut counter)
        };
        let lock = lock.clone();
        add_setting(
            &mut directory,
            name,
            move || with(get),
            move |value| {
                let set = |settings: &mut Settings| {
                    *field(&mut settings.shown_mut()?.counters[number]) = within(value, 0..=most)?;
                    settings.is_wanted |= name == "enabled" && value == 1;
                    Ok(())
                };
                lock.while_stopped(&|| with(set))
            },
        )?;
    }
    Ok(directory)
}

struct Delivery;

impl File for Delivery {
    fn value(&self) -> u64 {
        let (by_nmi, by_irq) = overflow_queue::delivery();
        u64::from(by_nmi) << 1 | u64::from(by_irq)
    }

    fn read(&self, mut writer: UserSliceWriter, read: Read<'_>) -> Result<usize> {
        let text = match read.value {
            0b10 => "nmi\n",
            0b01 => "irq\n",
            0b11 => "mixed\n",
            _ => "none\n",
        };
        writer.write_slice_file(text.as_bytes(), read.offset)
    }
}
