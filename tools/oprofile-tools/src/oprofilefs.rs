// SPDX-License-Identifier: MIT OR Apache-2.0

//! The profiler's files in `/dev/oprofile`.

use anyhow::{bail, Context, Result};
use oprofile_stream::uapi::OPROFILE_SUPER_MAGIC;
use rustix::{
    io::Errno,
    mount::{MountFlags, UnmountFlags},
};
use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// The knob that chooses the sampling facility.
pub const HARDWARE: &str = "hwsampling/hwsampler";
/// That of the most callers.
pub const DEPTH: &str = "backtrace_depth";

const MOUNT_POINT: &str = "/dev/oprofile";

const MODULES: (&str, &str) = match cfg!(target_arch = "s390x") {
    false => ("oprofile.ko", "it"),
    true => (
        "hwsampler.ko, oprofile_glue.ko and oprofile.ko",
        "them in that order",
    ),
};

/// The path of one of the files.
pub fn path(name: &str) -> PathBuf {
    Path::new(MOUNT_POINT).join(name)
}

/// Whether it is mounted. Asking does not set off an automount.
fn is_mounted() -> bool {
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
    // An automount that has failed is there, but cannot be looked at.
    match fs::create_dir(MOUNT_POINT) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        made => made.with_context(|| format!("cannot make {MOUNT_POINT}"))?,
    }
    let is_known =
        || fs::read_to_string("/proc/filesystems").is_ok_and(|all| all.contains("oprofilefs"));
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    match rustix::mount::mount("nodev", MOUNT_POINT, "oprofilefs", flags, None) {
        Err(errno) if errno != Errno::PERM && !is_known() => bail!(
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

/// The same for a setting, with a message.
pub fn set(knob: &str, value: u64) -> Result<()> {
    write(knob, value)
        .with_context(|| format!("cannot write {value} to {knob}; is another daemon sampling?"))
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
