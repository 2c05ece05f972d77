// SPDX-License-Identifier: MIT OR Apache-2.0

//! The profiler's files in `/dev/oprofile`.

use crate::counters::CAN_OVERFLOW;
use anyhow::{bail, Context, Result};
use oprofile_stream::uapi::OPROFILE_SUPER_MAGIC;
use rustix::{
    io::Errno,
    mount::{MountFlags, UnmountFlags},
};
use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    ops::RangeInclusive,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// The knob that chooses the sampling facility.
pub const HARDWARE: &str = "hwsampling/hwsampler";
/// That of the most callers.
pub const DEPTH: &str = "backtrace_depth";

const MOUNT_POINT: &str = "/dev/oprofile";

const MODULES: (&str, &str) = match CAN_OVERFLOW {
    true => ("oprofile.ko", "it"),
    false => (
        "hwsampler.ko, oprofile_glue.ko and oprofile.ko",
        "them in that order",
    ),
};

/// The path of one of the files.
pub fn path(name: &str) -> PathBuf {
    Path::new(MOUNT_POINT).join(name)
}

/// Whether it is mounted. Asking does not set off an automount.
pub fn is_mounted() -> bool {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    mounts.lines().any(|line| {
        line.split(' ')
            .skip(1)
            .take(2)
            .eq([MOUNT_POINT, "oprofilefs"])
    })
}

/// Mounts it unless that is done. The kernel loads the modules when it needs them.
pub fn mount() -> Result<()> {
    // This sets off the automount, where there is one.
    if rustix::fs::statfs(path("enable")).is_ok_and(|fs| fs.f_type as u32 == OPROFILE_SUPER_MAGIC) {
        return Ok(());
    }
    fs::create_dir_all(MOUNT_POINT).with_context(|| format!("cannot make {MOUNT_POINT}"))?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    match rustix::mount::mount("nodev", MOUNT_POINT, "oprofilefs", flags, None) {
        Err(Errno::NODEV) => bail!(
            "Kernel doesn't support oprofile. Install {} where modprobe looks, or insmod {}",
            MODULES.0,
            MODULES.1
        ),
        result => result.with_context(|| format!("cannot mount oprofilefs on {MOUNT_POINT}")),
    }
}

/// Unmounts it if it is mounted.
pub fn unmount() -> Result<()> {
    if is_mounted() {
        rustix::mount::unmount(MOUNT_POINT, UnmountFlags::empty())
            .with_context(|| format!("cannot unmount {MOUNT_POINT}; close what is open there"))?;
    }
    Ok(())
}

/// Tells one mount from the next, and so one load of the module from the next.
pub fn mount_id() -> Result<String> {
    let file = path("pointer_size").metadata().context(MOUNT_POINT)?;
    Ok(format!(
        "{}.{}.{}",
        file.ctime(),
        file.ctime_nsec(),
        file.ino()
    ))
}

/// Reads a file's text.
pub fn read_text(name: &str) -> Result<String> {
    fs::read_to_string(path(name))
        .with_context(|| format!("cannot read {MOUNT_POINT}/{name}; run opcontrol --init as root"))
}

/// Reads a number.
pub fn read(name: &str) -> Result<u64> {
    let number = read_text(name)?.trim().parse();
    number.with_context(|| format!("{MOUNT_POINT}/{name} holds no number"))
}

/// Writes a number.
pub fn write(name: &str, value: u64) -> io::Result<()> {
    OpenOptions::new()
        .write(true)
        .open(path(name))?
        .write_all(value.to_string().as_bytes())
}

/// Whether a daemon has the event buffer open.
pub fn has_reader() -> bool {
    fs::File::open(path("buffer")).is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
}

/// The CPUs that have statistics, in rising order.
pub fn cpus() -> Vec<u32> {
    let entries = fs::read_dir(path("stats")).into_iter().flatten().flatten();
    let number = |entry: fs::DirEntry| {
        entry
            .file_name()
            .to_str()?
            .strip_prefix("cpu")?
            .parse()
            .ok()
    };
    let mut cpus: Vec<u32> = entries.filter_map(number).collect();
    cpus.sort_unstable();
    cpus
}

/// A CPU's last gap since the start.
pub struct Gap {
    /// The CPU's number.
    pub cpu: u64,
    /// One of `OPROFILE_GAP_*`.
    pub cause: u64,
    /// Since 1970.
    pub time_ns: u64,
}

/// Those of all CPUs.
pub fn gaps() -> Vec<Gap> {
    let of = |cpu: u32| {
        let figure = |name| read(&format!("stats/cpu{cpu}/{name}")).ok();
        Some(Gap {
            cpu: cpu.into(),
            cause: figure("gap_cause").filter(|&cause| cause != 0)?,
            time_ns: figure("gap_time")?,
        })
    };
    cpus().into_iter().filter_map(of).collect()
}

/// What the sampling facility offers.
#[derive(Clone, Debug)]
pub struct Facility {
    /// The cycles that can lie between two samples.
    pub intervals: RangeInclusive<u64>,
    /// The CPUs' speed.
    pub cycles_per_second: u64,
}

impl Facility {
    /// Why an IBM Z cannot sample by hardware, and the remedy.
    pub fn obstacle() -> Option<&'static str> {
        let errno = read("hwsampling/hw_unavailable")
            .ok()
            .filter(|errno| (1..4096).contains(errno))?;
        Some(match Errno::from_raw_os_error(errno as i32) {
            Errno::NODEV => "there is no sampling facility; only a logical partition has one",
            Errno::ACCESS => "this partition may not sample; authorize basic sampling in its activation profile",
            Errno::AGAIN => "the sampling facility is temporarily unavailable; try again later",
            _ => "the sampling facility has an unknown entry size or no interval; a newer driver is needed",
        })
    }

    /// `None` if this machine has none, or may not use it.
    pub fn query() -> Result<Option<Self>> {
        if CAN_OVERFLOW {
            return Ok(None);
        }
        let facility = Self {
            intervals: read("hwsampling/hw_min_interval")?..=read("hwsampling/hw_max_interval")?,
            cycles_per_second: read("hwsampling/hw_cycles_per_us")? * 1_000_000,
        };
        Ok((*facility.intervals.start() > 0).then_some(facility))
    }
}
