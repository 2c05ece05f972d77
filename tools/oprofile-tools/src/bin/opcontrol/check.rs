// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--check`: what this machine cannot do, why, and the remedy.

use anyhow::{bail, ensure, Context, Result};
use flate2::read::GzDecoder;
use oprofile_events::{perf, Encoding};
use oprofile_report::text::printable;
use oprofile_tools::{
    counter_setup, counters::CAN_OVERFLOW, event::Source, facility::Facility, oprofilefs,
    rates::Rates, say,
};
use rustix::io::Errno;
use std::{
    env::consts::ARCH,
    fs::{self, File},
    io,
    path::Path,
};

/// The words that follow "yes", or the obstacle.
type Finding = Result<String>;

pub fn run() -> Result<()> {
    let mut findings = vec![("Modules", modules())];
    if findings[0].1.is_ok() && !CAN_OVERFLOW {
        findings.push(("Hardware sampling", hardware()));
    }
    findings.push(("Counters", counters()));
    if CAN_OVERFLOW {
        findings.push(("NMI", nmi()));
    }
    for (what, finding) in &findings {
        match finding {
            Ok(words) => say!("{what}: yes, {words}"),
            Err(obstacle) => say!("{what}: no: {obstacle:#}"),
        }
    }
    match CAN_OVERFLOW {
        true => say!("Hardware sampling: only IBM Z has it; here, counters take the samples"),
        false => say!("NMI: not needed; the hardware sees code that runs with interrupts off"),
    }
    let missing = findings.iter().filter(|(_, finding)| finding.is_err());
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

/// `None` if the kernel's configuration is not at hand.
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
    let Err(error) = oprofilefs::mount() else {
        return Ok("and with them the timer".into());
    };
    if !CAN_OVERFLOW && is_configured("CONFIG_EXPOLINE") == Some(true) {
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

fn hardware() -> Finding {
    let sysinfo = text_of("/proc/sysinfo");
    let hypervisor = sysinfo
        .lines()
        .find_map(|line| line.strip_prefix("VM00 Control Program:"));
    match (Facility::obstacle(), hypervisor) {
        (Some(obstacle), Some(name)) => bail!(
            "{obstacle}. This is a guest of {}: use the timer, or profile from the partition",
            name.trim()
        ),
        (Some(obstacle), None) => bail!(obstacle),
        (None, _) => {}
    }
    let rates = Rates::of(Source::Hardware).ok();
    let (slowest, fastest) = rates
        .context("the kernel log says why")?
        .hertz()
        .into_inner();
    let rival = perf_user().map(|user| format!("; but {user} has perf events, and may hold it"));
    Ok(format!(
        "at {slowest} to {fastest} Hz{}",
        rival.unwrap_or_default()
    ))
}

/// Only a start could tell for sure, and that would disturb a running profile.
fn perf_user() -> Option<String> {
    let is_event = |file: fs::DirEntry| {
        fs::read_link(file.path()).is_ok_and(|link| link.as_os_str() == "anon_inode:[perf_event]")
    };
    let process = fs::read_dir("/proc").ok()?.flatten().find(|process| {
        let files = process.path().join("fd").read_dir();
        files.into_iter().flatten().flatten().any(is_event)
    })?;
    let name = printable(text_of(process.path().join("comm")).trim().as_bytes());
    Some(format!(
        "process {} ({name})",
        process.file_name().display()
    ))
}

fn counters() -> Finding {
    let cycles = perf::Attributes::new(Encoding::default(), 0, true, true);
    let opened = perf::PerfCounter::open(&cycles, 0, -1, None).map(drop);
    match opened.map_err(|error| Errno::from_io_error(&error)) {
        Ok(()) if !CAN_OVERFLOW => Ok("for ocount and opstap; IBM Z's take no samples".into()),
        Ok(()) if counter_setup::are_available() => Ok("for counting and sampling".into()),
        Ok(()) => bail!("they count, but cannot interrupt; use ocount, or --mode=timer"),
        Err(Some(Errno::ACCESS | Errno::PERM)) => {
            bail!("this user may not use them; be root, or lower kernel.perf_event_paranoid")
        }
        Err(Some(Errno::NOSYS)) => bail!("this kernel has no CONFIG_PERF_EVENTS; boot one that has"),
        Err(_) if CAN_OVERFLOW => bail!(
            "the kernel has found no PMU. Give a virtual machine one, or build the kernel with this \
             CPU's driver; or use --mode=timer"
        ),
        Err(_) => bail!("only a logical partition has them; authorize the basic set in its activation profile"),
    }
}

fn nmi() -> Finding {
    ensure!(
        counter_setup::are_available(),
        "it needs counters that interrupt"
    );
    let delivery = oprofilefs::read_text("counters/delivery").unwrap_or_default();
    if delivery.trim() == "nmi" || ARCH != "aarch64" {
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
        delivery.trim() != "irq",
        "the last samples came by IRQ. The kernel needs CONFIG_NMI_PROFILING, and its log may say more"
    );
    Ok("as far as the settings show; --status tells after the first sample".into())
}

/// As the kernel reads it: the last holds.
fn is_switched_on(command_line: &str, prefix: &str) -> bool {
    let mut words = command_line.split_whitespace().rev();
    let value = words.find_map(|word| word.strip_prefix(prefix));
    value.is_some_and(|value| value.starts_with(['1', 'y', 'Y', 't', 'T']) || value == "on")
}
