// SPDX-License-Identifier: MIT OR Apache-2.0

//! Saving the names of generated code with the profile.
//!
//! A living process's files are reached through `/proc`. The kernel hands over those of one that
//! has ended.

use crate::{buffer::Taken, log::log};
use anyhow::{ensure, Context, Result};
use oprofile_store::{BuildId, Profile};
use oprofile_stream::uapi::OPROFILE_FILE_JIT_DUMP;
use oprofile_symbols::handles::reopen_regular;
use oprofile_symbols::{DumpCursor, MapCursor, MapEntry};
use rustix::{
    fs::{openat, openat2, Mode, OFlags, ResolveFlags},
    time::{clock_getres, clock_gettime, ClockId, Timespec},
};
use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

/// Beyond this many living ones, a process gets its names only when it ends.
const MAX_PROCESSES: usize = 4096;
/// Of the names of one process.
const MAX_SAVED_LENGTH: u64 = 256 << 20;
/// Once names are missed, any address may have had another.
const GIVING_UP: &[u8] = b"0 ffffffffffffffff (too many names)\n";
/// The unit of times in `/proc`.
const TICK_NS: u64 = 10_000_000;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub tgid: u64,
    /// In nanoseconds since the boot.
    pub birth: u64,
}

impl Process {
    pub fn build_id(self) -> BuildId {
        let id = format!("{:x}-{}", self.birth, self.tgid).try_into();
        id.unwrap_or_else(|_| BuildId::unknown())
    }
}

/// One of a process's files.
struct Offer {
    handle: File,
    is_dump: bool,
    is_complete: bool,
    /// The process's user.
    uid: u64,
}

/// By device and inode.
#[derive(Default)]
struct Cursors {
    maps: HashMap<(u64, u64), MapCursor>,
    dumps: HashMap<(u64, u64), DumpCursor>,
    complaints: HashSet<String>,
    has_given_up: bool,
}

#[derive(Default)]
pub struct Jits(HashMap<Process, Cursors>);

impl Jits {
    /// It has had samples in anonymous memory.
    pub fn follow(&mut self, process: Process) {
        if self.0.len() < MAX_PROCESSES {
            self.0.entry(process).or_default();
        }
    }

    pub fn take(&mut self, file: &Taken, profile: &Profile) {
        let (description, Some(handles)) = (&file.description, &file.handles) else {
            return;
        };
        let process = Process {
            tgid: description.tgid,
            birth: description.birth,
        };
        let Ok(handle) = handles.contents.try_clone() else {
            return log(format_args!(
                "no descriptor is left for the names of process {}",
                process.tgid
            ));
        };
        let offer = Offer {
            handle,
            is_dump: description.kind == u64::from(OPROFILE_FILE_JIT_DUMP),
            is_complete: true,
            uid: description.uid,
        };
        self.0
            .entry(process)
            .or_default()
            .absorb(process, &offer, profile);
    }

    /// Saves what the living have added, and forgets the others.
    pub fn catch_up(&mut self, profile: &Profile) {
        self.0.retain(|&process, cursors| {
            let offers = offers_of(process);
            for offer in offers.iter().flatten() {
                cursors.absorb(process, offer, profile);
            }
            offers.is_some()
        });
    }
}

impl Cursors {
    fn absorb(&mut self, process: Process, offer: &Offer, profile: &Profile) {
        if let Err(error) = self.try_to_absorb(process, offer, profile) {
            let kind = if offer.is_dump { "jitdump" } else { "map" };
            let complaint = format!("the {kind} file of process {}: {error:#}", process.tgid);
            if self.complaints.insert(complaint.clone()) {
                log(format_args!("cannot use {complaint}"));
            }
        }
    }

    fn try_to_absorb(&mut self, process: Process, offer: &Offer, profile: &Profile) -> Result<()> {
        let file = reopen_regular(&offer.handle)?;
        let metadata = file.metadata()?;
        // Files in `/proc` have no length, and can tell root more than they tell the process.
        if metadata.len() == 0 {
            return Ok(());
        }
        let (owner, is_public) = (u64::from(metadata.uid()), metadata.mode() & 0o004 != 0);
        ensure!(
            owner == offer.uid || owner == 0 && is_public,
            "it belongs to another user"
        );
        ensure!(
            ns_since_boot(&metadata) >= process.birth.into(),
            "it is older than the process"
        );

        let path = profile.symbols_file(&process.build_id());
        if profile.tree().open(&path).is_err() {
            // The profile has begun afresh.
            self.forget();
        }
        if self.has_given_up {
            return Ok(());
        }
        let saved = open_to_append(profile, &path, is_public)
            .with_context(|| format!("cannot open {path:?}"))?;
        let length = saved.metadata()?.len();
        let disk = rustix::fs::fstatvfs(&saved)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        let mut room = Some(MAX_SAVED_LENGTH.saturating_sub(length).min(free / 4));

        let (mut out, mut written) = (BufWriter::new(&saved), Ok(()));
        let found = |listed: MapEntry| {
            let mut line = Vec::new();
            listed.write_to(&mut line);
            room = room.and_then(|room| room.checked_sub(line.len() as u64));
            if written.is_ok() && room.is_some() {
                written = out.write_all(&line);
            }
        };
        let inode = (metadata.dev(), metadata.ino());
        let read = match offer.is_dump {
            true => self.dumps.entry(inode).or_default().advance(file, found),
            false => self
                .maps
                .entry(inode)
                .or_default()
                .advance(file, offer.is_complete, found),
        };
        let is_too_long = |error: &io::Error| error.kind() == io::ErrorKind::FileTooLarge;
        self.has_given_up = room.is_none() || read.as_ref().is_err_and(is_too_long);
        let ending = if self.has_given_up { GIVING_UP } else { b"" };
        let written = written
            .and_then(|()| out.write_all(ending))
            .and_then(|()| out.flush());
        drop(out);
        if written.is_err() {
            // Half a line would be a wrong name.
            self.forget();
            saved.set_len(length)?;
        }
        written.with_context(|| format!("cannot write {path:?}"))?;
        ensure!(room.is_some(), "there is no room for all its names");
        Ok(read?)
    }

    fn forget(&mut self) {
        self.maps.clear();
        self.dumps.clear();
        self.has_given_up = false;
    }
}

/// It is private from the first time that its source is.
fn open_to_append(profile: &Profile, path: &Path, is_public: bool) -> io::Result<File> {
    let file = profile
        .tree()
        .append(path, if is_public { 0o644 } else { 0o600 })?;
    if !is_public {
        rustix::fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
    }
    Ok(file)
}

/// The latest moment at which the file can have been written. Its time is that of a coarse clock.
fn ns_since_boot(file: &fs::Metadata) -> i128 {
    let ns = |seconds: i64, rest: i64| i128::from(seconds) * 1_000_000_000 + i128::from(rest);
    let of = |time: Timespec| ns(time.tv_sec, time.tv_nsec);
    let boot = of(clock_gettime(ClockId::Realtime)) - of(clock_gettime(ClockId::Boottime));
    ns(file.mtime(), file.mtime_nsec()) + 2 * of(clock_getres(ClockId::RealtimeCoarse)) - boot
}

/// `None` if the process has ended.
fn offers_of(process: Process) -> Option<Vec<Offer>> {
    // Through this descriptor, no later process with that id can be reached.
    let directory = File::open(format!("/proc/{}", process.tgid)).ok()?;
    let open = |name: &str, flags| openat(&directory, name, flags, Mode::empty()).map(File::from);
    let read = |name| -> io::Result<String> {
        let mut bytes = Vec::new();
        open(name, OFlags::CLOEXEC)?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    };

    let stat = read("stat").ok()?;
    let start_time = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?;
    if start_time.parse() != Ok(process.birth / TICK_NS) {
        return None;
    }
    let status = read("status").ok()?;
    let last_of = |label| {
        let line = status.lines().find_map(|line| line.strip_prefix(label))?;
        line.split_whitespace().last()?.parse::<u64>().ok()
    };
    let (uid, own_tgid) = (last_of("Uid:")?, last_of("NStgid:").unwrap_or(process.tgid));

    let map = open("root", HANDLE).and_then(|root| {
        let (name, flags) = (
            format!("/tmp/perf-{own_tgid}.map"),
            HANDLE | OFlags::NOFOLLOW,
        );
        openat2(root, name, flags, Mode::empty(), ResolveFlags::IN_ROOT).map(File::from)
    });
    let (maps, name) = (
        read("maps").unwrap_or_default(),
        format!("/jit-{own_tgid}.dump"),
    );
    let is_dump = |line: &&str| line.trim_end_matches(" (deleted)").ends_with(&name);
    let dump = maps.lines().find(is_dump).and_then(|line| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|hex| hex.trim_start_matches('0'));
        open(&format!("map_files/{start}-{end}"), HANDLE).ok()
    });

    let offer = |(handle, is_dump): (Option<File>, bool)| {
        handle.map(|handle| Offer {
            handle,
            is_dump,
            is_complete: false,
            uid,
        })
    };
    Some(
        [(map.ok(), false), (dump, true)]
            .into_iter()
            .filter_map(offer)
            .collect(),
    )
}
