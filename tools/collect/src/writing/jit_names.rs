// SPDX-License-Identifier: MIT OR Apache-2.0

//! Saving the names of generated code with the profile.
//!
//! A living process's files are reached through `/proc`. The back end hands over those of one that
//! has ended.

use super::{
    builtins::{self, NodeFile},
    heirs::{self, Heirs},
    own_names,
};
use crate::{
    clock,
    images::build_id_of_process,
    proc_files::{self, TICK_NS},
};
use anyhow::{ensure, Context, Result};
use oprofile_record::{FileKind, HeldFile, ProcessId, TimeSpan};
use oprofile_store::Profile;
use oprofile_symbols::{
    handles::{handle_of_jit_map, handle_under, reopen_regular},
    DumpCursor, MapCursor, MapEntry, SymbolMap,
};
use procfs::process::{MMapPath, MemoryMap, MemoryMaps, Process, Status};
use rustix::{
    fs::{Mode, OFlags},
    time::{clock_getres, clock_gettime, ClockId, Timespec},
};
use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, BufWriter, Write},
    ops::Range,
    os::unix::fs::MetadataExt,
    path::Path,
    rc::Rc,
    time::Duration,
};

/// Beyond this many living processes, a process gets its names only when it ends.
const MAX_PROCESSES: usize = 4096;
/// The most bytes of names for one process.
const MAX_SAVED_LENGTH: u64 = 256 << 20;
/// The line that ends a list of names which is too long. Once names are missed, any address may have had another.
const GIVING_UP: &[u8] = b"0 ffffffffffffffff (too many names)\n";
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// The map or the jitdump file of a process.
struct JitFile {
    handle: File,
    is_dump: bool,
    is_complete: bool,
    /// The process's user.
    uid: u64,
    node_files: Rc<[NodeFile]>,
}

/// How far each of a process's files has been read, by its device and inode.
#[derive(Default)]
struct Cursors {
    maps: HashMap<(u64, u64), MapCursor>,
    dumps: HashMap<(u64, u64), DumpCursor>,
    complaints: HashSet<String>,
    has_given_up: bool,
}

#[derive(Default)]
pub struct JitNames {
    processes: HashMap<ProcessId, Cursors>,
    heirs: Heirs,
    /// Whether the user has chosen the processes, and so takes their word for Node's own files.
    trusts_all: bool,
}

impl JitNames {
    pub fn new(trusts_all: bool) -> Self {
        Self {
            trusts_all,
            ..Self::default()
        }
    }

    /// Saves the names in a file that the back end has handed over.
    pub fn take(&mut self, file: &HeldFile, profile: &Profile) {
        if let FileKind::InheritedNames { process, ancestor } = file.kind {
            if self.heirs.add(process, ancestor) {
                self.inherit(process, ancestor, profile);
            }
        }
        let (
            FileKind::JitNames {
                process,
                uid,
                is_dump,
            },
            Some(handles),
        ) = (file.kind, &file.handles)
        else {
            return;
        };
        let Ok(handle) = handles.contents.try_clone() else {
            return log::info!(
                "no descriptor is left for the names of process {}",
                process.tgid
            );
        };
        let source = JitFile {
            handle,
            is_dump,
            is_complete: true,
            node_files: Rc::default(),
            uid,
        };
        self.processes
            .entry(process)
            .or_default()
            .save_new(process, &source, profile);
    }

    fn follow(&mut self, process: ProcessId) {
        if self.processes.len() < MAX_PROCESSES {
            self.processes.entry(process).or_default();
        }
    }

    /// Gives `process` the names of `ancestor`, if that has any.
    fn inherit(&mut self, process: ProcessId, ancestor: ProcessId, profile: &Profile) {
        let saved = profile.symbols_file(&build_id_of_process(ancestor));
        let has_names = ancestor.birth == 0
            || profile.tree().open(&saved).is_ok()
            || files_of(ancestor).is_none_or(|files| !files.is_empty());
        if has_names {
            self.follow(ancestor);
            // The link makes the file, whose absence says that the profile has begun afresh.
            if let Some(cursors) = self.processes.get_mut(&process) {
                cursors.forget_if_unsaved(process, profile);
            }
            if let Err(error) = heirs::link(process, ancestor, profile) {
                log::info!("process {} lacks its parent's names: {error}", process.tgid);
            }
        }
    }

    /// Saves what living processes have added, and forgets the others. `sampled` are those that
    /// have just had samples in anonymous memory.
    pub fn catch_up(&mut self, sampled: impl IntoIterator<Item = ProcessId>, profile: &Profile) {
        for process in HashSet::<_>::from_iter(sampled) {
            self.heirs.note_sampled(process);
            self.follow(process);
            for ancestor in self.heirs.ancestors_of(process) {
                self.inherit(process, ancestor, profile);
            }
        }
        let own_uid = u64::from(rustix::process::geteuid().as_raw());
        self.processes.retain(|&process, cursors| {
            let mut sources = files_of(process);
            // The names of built-in functions count for every process that runs the same build.
            let is_trusted = |uid| self.trusts_all || uid == 0 || uid == own_uid;
            for source in sources.iter_mut().flatten() {
                if !is_trusted(source.uid) {
                    source.node_files = Rc::default();
                }
            }
            for source in sources.iter().flatten() {
                cursors.save_new(process, source, profile);
            }
            sources.is_some()
        });
    }
}

impl Cursors {
    fn save_new(&mut self, process: ProcessId, source: &JitFile, profile: &Profile) {
        if let Err(error) = self.try_to_save_new(process, source, profile) {
            let kind = if source.is_dump { "jitdump" } else { "map" };
            let complaint = format!("the {kind} file of process {}: {error:#}", process.tgid);
            if self.complaints.insert(complaint.clone()) {
                log::info!("cannot use {complaint}");
            }
        }
    }

    fn try_to_save_new(
        &mut self,
        process: ProcessId,
        source: &JitFile,
        profile: &Profile,
    ) -> Result<()> {
        let file = reopen_regular(&source.handle)?;
        let metadata = file.metadata()?;
        // Files in `/proc` have no length, and can tell root more than they tell the process.
        if metadata.len() == 0 {
            return Ok(());
        }
        let (owner, is_public) = (u64::from(metadata.uid()), metadata.mode() & 0o004 != 0);
        ensure!(
            owner == source.uid || owner == 0 && is_public,
            "it belongs to another user"
        );
        ensure!(
            process.birth == 0 || ns_since_boot(&metadata) >= process.birth.into(),
            "it is older than the process"
        );

        let path = profile.symbols_file(&build_id_of_process(process));
        self.forget_if_unsaved(process, profile);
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
        let mut builtins = Vec::new();
        let (epoch, lifetime) = (clock::monotonic_epoch(), lifetime_of(process));
        let mut found = |entry: MapEntry, loaded: Option<u64>| {
            builtins::note(&entry, &source.node_files, &mut builtins);
            // A time outside the process's life is of some other clock.
            let loaded = loaded.filter(|time| lifetime.contains(time));
            let loaded = loaded.map(|time| clock::span_of(TimeSpan::at(time), epoch).begin);
            let mut line = loaded.map(SymbolMap::line_of_time).unwrap_or_default();
            entry.write_to(&mut line);
            room = room.and_then(|room| room.checked_sub(line.len() as u64));
            if written.is_ok() && room.is_some() {
                written = out.write_all(&line);
            }
        };
        let inode = (metadata.dev(), metadata.ino());
        let read = match source.is_dump {
            true => self.dumps.entry(inode).or_default().advance(file, found),
            false => {
                self.maps
                    .entry(inode)
                    .or_default()
                    .advance(file, source.is_complete, |entry| found(entry, None))
            }
        };
        builtins
            .iter()
            .for_each(|names| own_names::save(names, profile));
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

    fn forget_if_unsaved(&mut self, process: ProcessId, profile: &Profile) {
        let path = profile.symbols_file(&build_id_of_process(process));
        if profile.tree().open(&path).is_err() {
            self.forget();
        }
    }

    fn forget(&mut self) {
        self.maps.clear();
        self.dumps.clear();
        self.has_given_up = false;
    }
}

/// Opens the saved names. They are private from the first time that the process's file is.
fn open_to_append(profile: &Profile, path: &Path, is_public: bool) -> io::Result<File> {
    let file = profile
        .tree()
        .append(path, if is_public { 0o644 } else { 0o600 })?;
    if !is_public {
        rustix::fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
    }
    Ok(file)
}

/// The times by `CLOCK_MONOTONIC` at which a process can have written what is about to be read.
fn lifetime_of(process: ProcessId) -> Range<u64> {
    let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default();
    let [now, since_boot] = [ClockId::Monotonic, ClockId::Boottime].map(read);
    let age = since_boot.saturating_sub(Duration::from_nanos(process.birth));
    let slack = Duration::from_secs(1);
    now.saturating_sub(age + slack).as_nanos().max(1) as u64..(now + 60 * slack).as_nanos() as u64
}

/// The latest moment at which the file can have been written. Its time is that of a coarse clock.
fn ns_since_boot(file: &fs::Metadata) -> i128 {
    let ns = |seconds: i64, rest: i64| i128::from(seconds) * 1_000_000_000 + i128::from(rest);
    let of = |time: Timespec| ns(time.tv_sec, time.tv_nsec);
    let boot = of(clock_gettime(ClockId::Realtime)) - of(clock_gettime(ClockId::Boottime));
    ns(file.mtime(), file.mtime_nsec()) + 2 * of(clock_getres(ClockId::RealtimeCoarse)) - boot
}

/// The map and the jitdump file that a process has now, or `None` if it has ended.
fn files_of(id: ProcessId) -> Option<Vec<JitFile>> {
    // This holds the directory in `/proc`, through which no later process with that id can be reached.
    let process = Process::new(id.tgid.try_into().ok()?).ok()?;
    if id.birth == 0 || process.stat().ok()?.starttime != id.birth / TICK_NS {
        return None;
    }
    let status: Status = proc_files::parse(&process, "status")?;
    let uid = status.fuid.into();
    let own_tgid = status
        .nstgid
        .and_then(|ids| ids.last().copied())
        .unwrap_or(status.tgid);

    let open = |name: &str| process.open_relative_flags(name, HANDLE).ok();
    let root = open("root");
    let map = root
        .as_ref()
        .and_then(|root| handle_of_jit_map(root, own_tgid).ok());
    let name = format!("/jit-{own_tgid}.dump");
    let is_dump = |map: &MemoryMap| match &map.pathname {
        MMapPath::Path(path) => path
            .to_string_lossy()
            .trim_end_matches(" (deleted)")
            .ends_with(&name),
        _ => false,
    };
    let maps = proc_files::parse::<MemoryMaps>(&process, "maps").map_or_else(Vec::new, |it| it.0);
    let node_files = root.iter().flat_map(|root| NodeFile::all(&maps, root));
    let node_files = Rc::from_iter(node_files);
    let dump = maps.into_iter().find(is_dump).and_then(|map| {
        let (start, end) = map.address;
        // Only root can follow the links in `map_files`.
        open(&format!("map_files/{start:x}-{end:x}")).or_else(|| match &map.pathname {
            MMapPath::Path(path) => handle_under(root.as_ref()?, path).ok(),
            _ => None,
        })
    });

    let source = |(handle, is_dump): (Option<File>, bool)| {
        handle.map(|handle| JitFile {
            handle,
            is_dump,
            is_complete: false,
            node_files: Rc::clone(&node_files),
            uid,
        })
    };
    Some(
        [(map, false), (dump, true)]
            .into_iter()
            .filter_map(source)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forked_process_keeps_its_own_names_in_a_new_profile() {
        let folder = tempfile::tempdir().unwrap();
        let map = folder.path().join("map");
        fs::write(&map, "1000 10 own\n").unwrap();
        let source = JitFile {
            handle: File::open(&map).unwrap(),
            is_dump: false,
            is_complete: false,
            uid: map.metadata().unwrap().uid().into(),
            node_files: Rc::default(),
        };
        let [process, ancestor] = [2, 1].map(|tgid| ProcessId { tgid, birth: 0 });
        let mut names = JitNames::default();
        for period in ["first", "second"] {
            let profile = oprofile_store::SessionDir::new(folder.path()).profile(period.as_ref());
            names.inherit(process, ancestor, &profile);
            let cursors = names.processes.entry(process).or_default();
            cursors.save_new(process, &source, &profile);
            let saved = fs::read_to_string(profile.symbols_file(&build_id_of_process(process)));
            assert_eq!(saved.unwrap(), "inherits 0-1\n1000 10 own\n");
        }
    }
}
