// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turning the options of one call into settings.

use crate::arguments::{Changes, Separate};
use anyhow::{ensure, Context, Result};
use oprofile_control::{boot_id, keys::*, Settings};
use oprofile_plan::{
    number::format_range, CounterChoice, EventSpec, Events, GroupSpec, Plan, Platform, Request,
    SourceKind,
};
use oprofile_symbols::KernelText;
use oprofile_system::sudo;
use oprofile_tools::tell;
use std::{
    ffi::OsString,
    os::unix::ffi::OsStrExt,
    path::{self, PathBuf},
};

pub fn record(changes: &Changes, settings: &mut Settings) -> Result<()> {
    if let Some(backend) = changes.backend {
        settings.set(BACKEND, backend.to_string())?;
    }
    record_kernel(changes, settings)?;
    record_daemon_options(changes, settings)?;
    record_groups(&changes.group, settings)?;
    record_events(&changes.event, settings)?;
    if let Some(mode) = changes.mode {
        settings.set(MODE, mode.to_string())?;
    }
    if let Some(kinds) = &changes.separate {
        for ((key, ..), on) in SEPARATIONS.into_iter().zip(separations(kinds)) {
            settings.set(key, u8::from(on).to_string())?;
        }
    }
    if let Some(images) = &changes.image {
        settings.set(IMAGE_FILTER, image_filter(images)?)?;
    }
    let [buffer, watershed, cpu_buffer, tables] = &SIZES;
    for (key, number) in [
        (RATE, changes.rate),
        (GROUP_TIMEOUT, changes.group_timeout),
        (CALLGRAPH, changes.callgraph),
        (IMAGE_CACHE, changes.image_cache),
        (buffer.key, changes.buffer_size),
        (watershed.key, changes.buffer_watershed),
        (cpu_buffer.key, changes.cpu_buffer_size),
        (tables.key, changes.s390hwsampbufsize),
    ] {
        if let Some(number) = number {
            settings.set(key, number.to_string())?;
        }
    }
    if changes.xen.is_some() {
        settings.set(XENIMAGE, "none")?;
    }
    Ok(())
}

fn record_daemon_options(changes: &Changes, settings: &mut Settings) -> Result<()> {
    let headers = changes
        .send_headers
        .as_ref()
        .map(|path| match path == "none" {
            true => Ok(path.clone()),
            false => path::absolute(path).map(PathBuf::into_os_string),
        });
    let values = [
        &changes.stack_copy,
        &changes.rotate,
        &changes.keep,
        &changes.send,
        &changes.send_labels,
        &headers.transpose()?,
        &changes.send_user,
        &changes.send_spool,
    ];
    for ((key, option), value) in DAEMON_OPTIONS.into_iter().zip(values) {
        let Some(value) = value else { continue };
        ensure!(
            !option.starts_with("--send") || sudo::restricted_user().is_none(),
            "through sudo, {option} cannot be given. Have root set it"
        );
        settings.set(key, value)?;
    }
    Ok(())
}

fn record_kernel(changes: &Changes, settings: &mut Settings) -> Result<()> {
    if let Some(vmlinux) = &changes.vmlinux {
        if vmlinux.as_os_str() == "none" {
            return settings.set(VMLINUX, "none");
        }
        KernelText::load(vmlinux).with_context(|| {
            format!("--vmlinux needs the kernel's uncompressed ELF image, but {vmlinux:?}")
        })?;
        settings.set(VMLINUX, path::absolute(vmlinux)?)?;
    } else if changes.no_vmlinux {
        settings.set(VMLINUX, "none")?;
    }
    if let Some(range) = &changes.kernel_range {
        settings.set(KERNEL_RANGE, format_range(range))?;
        settings.set(KERNEL_RANGE_BOOT, boot_id())?;
    }
    Ok(())
}

/// Removes the saved settings that would outweigh the choice of this call.
fn forget_other_choices(settings: &mut Settings, keys: &[&str]) {
    keys.iter()
        .chain(&[MODE])
        .for_each(|key| settings.remove(key));
}

fn record_groups(words: &[String], settings: &mut Settings) -> Result<()> {
    if words.is_empty() {
        return Ok(());
    }
    Platform::current().require_counters()?;
    let normal = |word: &String| word.parse().map(|group: GroupSpec| group.to_string());
    settings.set(
        GROUPS,
        words
            .iter()
            .map(normal)
            .collect::<Result<Vec<_>>>()?
            .join(" "),
    )?;
    forget_other_choices(settings, &[RATE]);
    Ok(())
}

fn record_events(words: &[String], settings: &mut Settings) -> Result<()> {
    if words.is_empty() {
        return Ok(());
    }
    let events = match Events::parse(words, Platform::current())? {
        // OProfile's opcontrol saves what "default" stands for, and its scripts read that.
        Events::Best => {
            let plan = Plan::new(&Request::default(), &settings.backend()?.capabilities()?)?;
            let counters = plan
                .counters
                .map(|counters| Events::Counters(counters.choice));
            counters.unwrap_or(Events::Single(EventSpec::of(plan.source)))
        }
        events => events,
    };
    let specs = match &events {
        Events::Counters(CounterChoice::Events(specs)) => {
            specs.iter().map(ToString::to_string).collect()
        }
        Events::Single(event) => vec![event.to_string()],
        _ => Vec::new(),
    };
    settings.set(NR_CHOSEN, specs.len().to_string())?;
    for (spec, index) in specs.iter().zip(0..) {
        settings.set(&event_key(index), spec)?;
    }
    // Only the timer's event says nothing of how often to sample.
    let keeps_rate = matches!(
        events,
        Events::Single(EventSpec {
            source: SourceKind::Timer,
            ..
        })
    );
    forget_other_choices(
        settings,
        if keeps_rate {
            &[GROUPS]
        } else {
            &[GROUPS, RATE]
        },
    );
    Ok(())
}

/// Which of [`SEPARATIONS`] these kinds turn on.
fn separations(kinds: &[Separate]) -> [bool; 4] {
    let add = |[library, kernel, thread, cpu]: [bool; 4], kind: &Separate| match kind {
        Separate::None => [false; 4],
        Separate::Library => [true, kernel, thread, cpu],
        Separate::Kernel => [true, true, thread, cpu],
        Separate::Thread => [library, kernel, true, cpu],
        Separate::Cpu => [library, kernel, thread, true],
        Separate::All => [true; 4],
    };
    kinds.iter().fold([false; 4], add)
}

fn image_filter(images: &[PathBuf]) -> Result<OsString> {
    if matches!(images, [only] if only.as_os_str() == "all") {
        return Ok(OsString::new());
    }
    let mut paths = Vec::new();
    for image in images {
        let path = path::absolute(image).context("--image needs paths, or \"all\"")?;
        ensure!(
            !path.as_os_str().as_bytes().contains(&b','),
            "{path:?} cannot be listed, because of its comma; give a symbolic link to it"
        );
        if !path.exists() {
            tell!("Warning: {path:?} does not exist, so it has no samples to keep yet.");
        }
        paths.push(path.into_os_string());
    }
    Ok(paths.join(",".as_ref()))
}
