// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--check`: what this machine cannot do, why, and the remedy.

use crate::{backend::Backend, Say};
use anyhow::{bail, ensure, Context, Result};
use flate2::read::GzDecoder;
use oprofile_backend_oprofilefs::{
    counter_knobs::{self, Delivery},
    mount,
};
use oprofile_backend_perf::may_sample_kernel;
use oprofile_events::{perf, Encoding};
use oprofile_plan::{counter_probe, Platform, SourceKind};
use oprofile_report::text::printable;
use procfs::process::{all_processes, FDTarget, Process};
use rustix::io::Errno;
use std::{
    env::consts::ARCH,
    fs::{self, File},
    io,
    path::Path,
};

/// The words that follow "yes", or the obstacle.
type Finding = Result<String>;

/// Says a line about each thing that this kind of machine can have. Fails if one is missing, unless
/// the other back end makes up for it.
pub fn run(say: Say) -> Result<()> {
    let (modules, events) = (modules(), perf_events());
    let backend = match (&modules, &events) {
        (Ok(_), _) => Some(Backend::Modules),
        (_, Ok(_)) => Some(Backend::Perf("the modules cannot be had")),
        _ => None,
    };
    let mut findings = vec![("Modules", modules), ("perf's events", events)];
    let remark = match Platform::current() {
        Platform::IbmZ => {
            findings.extend(backend.map(|backend| ("Hardware sampling", hardware(backend))));
            findings.push(("Counters", counters_of_ibm_z()));
            "NMI: not needed; the hardware sees code that runs with interrupts off"
        }
        Platform::Other => {
            findings.extend([("Counters", counters()), ("NMI", nmi())]);
            "Hardware sampling: only IBM Z has it; here, counters or else the timer take the samples"
        }
    };
    for (what, finding) in &findings {
        match finding {
            Ok(words) => say(&format!("{what}: yes, {words}")),
            Err(obstacle) => say(&format!("{what}: no: {obstacle:#}")),
        }
    }
    say(remark);
    say(&format!(
        "Back end: {}",
        backend.map_or("none".into(), |it| it.to_string())
    ));
    let needed = findings.iter().skip(if backend.is_some() { 2 } else { 0 });
    let missing = needed.filter(|(_, finding)| finding.is_err());
    let missing = Vec::from_iter(missing.map(|(what, _)| *what));
    ensure!(missing.is_empty(), "not available: {}", missing.join(", "));
    Ok(())
}

fn text_of(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into()
}

fn release() -> String {
    rustix::system::uname().release().to_string_lossy().into()
}

/// Whether the kernel has an option, or `None` if its configuration is not at hand.
fn is_configured(option: &str) -> Option<bool> {
    let built_in = File::open("/proc/config.gz").map(GzDecoder::new);
    let config = built_in.and_then(io::read_to_string);
    let config = config.or_else(|_| fs::read_to_string(format!("/boot/config-{}", release())));
    Some(
        config
            .ok()?
            .lines()
            .any(|line| line == format!("{option}=y")),
    )
}

fn modules() -> Finding {
    let Err(error) = mount() else {
        return Ok("and with them the timer".into());
    };
    if is_configured("CONFIG_EXPOLINE") == Some(true) {
        bail!(
            "this kernel has CONFIG_EXPOLINE, and so no Rust; see \"A real machine\" in the manual"
        );
    }
    if is_configured("CONFIG_RUST") == Some(false) {
        bail!("this kernel has no CONFIG_RUST; boot one that has");
    }
    ensure!(
        rustix::process::geteuid().is_root(),
        "they are not loaded; run this as root, which tries to load them"
    );
    Err(error).context(format!("on Linux {}", release()))
}

fn perf_events() -> Finding {
    Ok(match may_sample_kernel()? {
        true => "for programs and the kernel".into(),
        false => {
            "for this user's programs, in user mode; for more, lower kernel.perf_event_paranoid"
                .into()
        }
    })
}

fn hardware(backend: Backend) -> Finding {
    let sysinfo = text_of("/proc/sysinfo");
    let hypervisor = sysinfo
        .lines()
        .find_map(|line| line.strip_prefix("VM00 Control Program:"));
    let machine = backend.capabilities()?;
    match (machine.hardware.obstacle(), hypervisor) {
        (Some(obstacle), Some(name)) => bail!(
            "{obstacle}. This is a guest of {}: use the timer, or profile from the partition",
            name.trim()
        ),
        (Some(obstacle), None) => bail!(obstacle),
        (None, _) => {}
    }
    let (slowest, fastest) = machine.rates(SourceKind::Hardware)?.hertz().into_inner();
    let rival = perf_user().map(|user| format!("; but {user} has perf events, and may hold it"));
    Ok(format!(
        "at {slowest} to {fastest} Hz{}",
        rival.unwrap_or_default()
    ))
}

/// A process that has perf events open. Only a start could tell for sure whether it holds the
/// facility, and that would disturb a running profile.
fn perf_user() -> Option<String> {
    let has_event = |process: &Process| {
        let mut files = process.fd().into_iter().flatten().flatten();
        files.any(|file| matches!(file.target, FDTarget::AnonInode(kind) if kind == "[perf_event]"))
    };
    let stat = all_processes()
        .ok()?
        .flatten()
        .find(has_event)?
        .stat()
        .ok()?;
    Some(format!(
        "process {} ({})",
        stat.pid,
        printable(stat.comm.as_bytes())
    ))
}

/// Fails unless cycles can be counted. `without_pmu` is the obstacle if the kernel has no counters.
fn count_cycles(without_pmu: &'static str) -> Result<()> {
    let cycles = perf::Attributes::new(
        Encoding::default(),
        0,
        may_sample_kernel().unwrap_or(true),
        true,
    );
    match perf::PerfCounter::open(&cycles, 0, -1, None).map_err(|error| error.raw_os_error()) {
        Ok(_) => Ok(()),
        Err(errno) => bail!(match errno.map(Errno::from_raw_os_error) {
            Some(Errno::ACCESS | Errno::PERM) => {
                "this user may not use them; be root, or lower kernel.perf_event_paranoid"
            }
            Some(Errno::NOSYS) => "this kernel has no CONFIG_PERF_EVENTS; boot one that has",
            _ => without_pmu,
        }),
    }
}

fn counters_of_ibm_z() -> Finding {
    count_cycles(
        "only a logical partition has them; authorize the basic set in its activation profile",
    )?;
    Ok("for ocount and opstap; IBM Z's take no samples".into())
}

fn counters() -> Finding {
    count_cycles(
        "the kernel has found no PMU. Give a virtual machine one, or build the kernel with this \
         CPU's driver; or use --mode=timer",
    )?;
    ensure!(
        counter_probe::are_available(),
        "they count, but cannot interrupt; use ocount, or --mode=timer"
    );
    Ok("for counting and sampling".into())
}

fn nmi() -> Finding {
    ensure!(
        counter_probe::are_available(),
        "it needs counters that interrupt"
    );
    let delivery = counter_knobs::delivery();
    if delivery == Delivery::Nmi || ARCH != "aarch64" {
        return Ok("so code that runs with interrupts off gets its samples".into());
    }
    ensure!(
        is_configured("CONFIG_ARM64_PSEUDO_NMI") != Some(false),
        "build the kernel with CONFIG_NMI_PROFILING"
    );
    let interrupts = text_of("/proc/interrupts");
    ensure!(
        interrupts.contains("GICv3"),
        "it needs a GICv3; give a virtual machine gic-version=3"
    );
    ensure!(
        is_switched_on(&text_of("/proc/cmdline"), "irqchip.gicv3_pseudo_nmi="),
        "boot with irqchip.gicv3_pseudo_nmi=1"
    );
    ensure!(
        delivery != Delivery::Irq,
        "the last samples came by IRQ. The kernel needs CONFIG_NMI_PROFILING, and its log may say more"
    );
    Ok("as far as the settings show; --status tells after the first sample".into())
}

/// Whether a switch on the command line is on. As in the kernel, the last mention holds.
fn is_switched_on(command_line: &str, prefix: &str) -> bool {
    let mut words = command_line.split_whitespace().rev();
    let value = words.find_map(|word| word.strip_prefix(prefix));
    value.is_some_and(|value| value.starts_with(['1', 'y', 'Y', 't', 'T']) || value == "on")
}
