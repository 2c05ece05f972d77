// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the recorded machine's files on this one.

use anyhow::Result;
use oprofile_backend_perf::{FileFinder, RecordedFile, Summary};
use oprofile_record::MappedState;
use oprofile_report::{ImageLocator, SearchPaths};
use oprofile_symbols::{identify_path, open_regular};
use rustix::{
    ioctl::{ioctl, opcode, Opcode, Updater},
    time::{clock_gettime, ClockId},
};
use std::{
    env,
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

/// What tells a file from those that have had its inode before, if its file system says.
fn generation_of(file: &File) -> Option<u64> {
    const GET_VERSION: Opcode = opcode::read::<u64>(b'v', 1);
    let mut words = [0u32; 2];
    // SAFETY: This ioctl writes an `int`, and no more than its code says.
    unsafe { ioctl(file, Updater::<GET_VERSION, _>::new(&mut words)) }.ok()?;
    Some(words[0].into())
}

pub struct Finder {
    pub locator: ImageLocator,
    /// The copy of the recorded machine's root that the user has named.
    root: Option<PathBuf>,
    /// Whether the recording is of a machine with our name.
    pub is_local: bool,
    recorded_at: SystemTime,
    /// The files that have no build id on record, and have not been found.
    unproven: usize,
}

impl Finder {
    pub fn new(paths: &SearchPaths, summary: &Summary, recording: &File) -> Result<Self> {
        Ok(Self {
            locator: ImageLocator::new(&[], paths)?,
            root: paths.root.clone(),
            is_local: rustix::system::uname().nodename().to_bytes() == summary.host.as_bytes(),
            recorded_at: recording.metadata()?.modified()?,
            unproven: 0,
        })
    }

    /// Where perf's cache would have one of a build's files, such as `elf` or `kallsyms`.
    pub fn in_perfs_cache(id: &str, name: &str) -> Option<PathBuf> {
        let home = || Some(env::home_dir()?.join(".debug"));
        let cache = env::var_os("PERF_BUILDID_DIR")
            .map(PathBuf::from)
            .or_else(home)?;
        let (first, rest) = id.split_at_checked(2)?;
        Some(cache.join(".build-id").join(first).join(rest).join(name))
    }

    /// The file with the build `id`, which had one of these paths.
    pub fn build(&self, id: &str, paths: &[&Path]) -> Option<PathBuf> {
        let mut cached = ["elf", "vdso"]
            .into_iter()
            .filter_map(|name| Self::in_perfs_cache(id, name));
        (paths
            .iter()
            .find_map(|path| self.locator.find_build(path, id)))
        .or_else(|| cached.find(|path| identify_path(path).is_ok_and(|found| found == id)))
        .or_else(|| self.locator.download(id))
    }

    fn under_root(&self, path: &Path) -> Option<File> {
        open_regular(&self.root.as_ref()?.join(path.strip_prefix("/").ok()?)).ok()
    }

    /// The file at `path`, if it has not changed since the recording and is the very one.
    fn unchanged(&self, recorded: &RecordedFile<'_>) -> Option<File> {
        let ([device, inode, generation], file) =
            (recorded.inode?, open_regular(recorded.path).ok()?);
        let now = file.metadata().ok()?;
        // On overlayfs and btrfs, `stat` gives another device than perf does.
        let is_same = now.ino() == inode
            && (now.dev() == device || self.is_local)
            && (generation == 0 || generation_of(&file).is_none_or(|it| it == generation));
        let changed = UNIX_EPOCH + Duration::from_nanos(MappedState::of(&now).ctime_ns);
        // A copy of the recording has a later time, so its own clock is asked too. That is not
        // adjusted, and can be off by some parts in ten thousand.
        let uptime = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
        let sampled = (SystemTime::now() - uptime).checked_add(
            Duration::from_nanos(recorded.time) + uptime / 2000 + Duration::from_secs(1),
        )?;
        (is_same && changed <= self.recorded_at.min(sampled)).then_some(file)
    }

    pub fn warn_of_unproven_files(&self) {
        if self.unproven > 0 {
            log::warn!(
                "{} programs and libraries have no build id in the recording, and get no names. Record \
                 with --buildid-mmap, or name a copy of that machine's files with --root",
                self.unproven
            );
        }
    }
}

impl FileFinder for Finder {
    fn image(&mut self, file: &RecordedFile<'_>) -> Option<File> {
        if let Some(id) = file.build_id {
            return open_regular(&self.build(id, &[file.path])?).ok();
        }
        let found = (self.under_root(file.path)).or_else(|| self.unchanged(file));
        self.unproven += usize::from(found.is_none() && file.path.has_root());
        found
    }

    fn jit_map(&mut self, pid: i32) -> Option<File> {
        let path = PathBuf::from(format!("/tmp/perf-{pid}.map"));
        // A file that was made after the recording is of a later process with that id.
        let is_old = |file: &File| {
            let made = file
                .metadata()
                .and_then(|it| it.created().or(it.modified()));
            made.is_ok_and(|made| made <= self.recorded_at)
        };
        self.under_root(&path).or_else(|| {
            open_regular(&path)
                .ok()
                .filter(|file| self.is_local && is_old(file))
        })
    }
}
