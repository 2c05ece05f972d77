// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the files that perf's records name, and noticing when their contents change.
//!
//! A file is only ever taken for the mapped one if it has that inode. One that lies at its path for
//! us too is not held open, so that it keeps nothing from being unmounted.

use super::clock;
use crate::convert::{FileId, FileIdentity, MappedFile, Mapping};
use foldhash::{HashMap, HashSet};
use oprofile_record::{FileHandles, FileKind, HeldFile, MappedState};
use oprofile_symbols::{
    handles::{handle_of, handle_under, reopen_regular},
    noted_build_id,
};
use std::{
    collections::VecDeque,
    fs::{File, Metadata},
    os::unix::fs::MetadataExt,
};

/// So many files are remembered although nothing maps them, because programs are run again.
const MOST_UNUSED: usize = 16_384;
/// A file's times come from a clock that can be this far behind.
const COARSE_CLOCK_NS: u64 = 10_000_000;

enum Place {
    /// The file lies at its path for us too, with this device and inode.
    AtPath(u64, u64),
    /// The file is deleted, or in a container.
    Held(File),
    NotFound,
}

/// One state of a file's contents, which the collector has been given.
struct Version {
    number: u64,
    state: MappedState,
    /// When the contents may last have changed.
    changed: u64,
}

struct KnownFile {
    mapped: MappedFile,
    place: Place,
    version: Option<Version>,
    /// The number for samples whose contents are not known.
    unknown: Option<u64>,
    /// The last round in which the version was checked.
    checked: u64,
}

/// The files that have been mapped as code.
#[derive(Default)]
pub struct Files {
    /// What the collector has yet to take.
    pub handed: VecDeque<HeldFile>,
    /// The number of the present round of reading, from 1.
    pub round: u64,
    ids: HashMap<MappedFile, FileId>,
    known: HashMap<FileId, KnownFile>,
    last_id: u64,
    last_number: u64,
}

fn inode_of(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

impl KnownFile {
    /// Looks for the file as the processes of `lineage` see it, and then as we do.
    fn search(&self, mapping: &Mapping, lineage: &[i32]) -> Option<File> {
        let FileIdentity::Inode { device, inode, .. } = self.mapped.identity else {
            return None;
        };
        let in_proc = |pid: i32, name: &str| handle_of(format!("/proc/{pid}/{name}").as_ref()).ok();
        let under = |root: Option<File>| handle_under(&root?, &self.mapped.path).ok();
        // On overlayfs and btrfs, `stat` gives another device, and may set an inode's upper bits.
        let has_inode = |file: &File| {
            file.metadata()
                .is_ok_and(|it| it.is_file() && it.ino() as u32 == inode as u32)
        };
        let is_exact = |file: &File| {
            file.metadata()
                .is_ok_and(|it| inode_of(&it) == (device, inode))
        };

        let own = format!("map_files/{:x}-{:x}", mapping.start, mapping.end);
        let mut of_process = [&own, "exe"]
            .into_iter()
            .filter_map(|name| in_proc(lineage[0], name));
        let living = || lineage.iter().find_map(|pid| in_proc(*pid, "root"));
        (of_process.find(has_inode))
            .or_else(|| under(living()).filter(has_inode))
            .or_else(|| under(handle_of("/".as_ref()).ok()).filter(is_exact))
    }

    fn at_path(&self, device: u64, inode: u64) -> Option<File> {
        let file = handle_of(&self.mapped.path).ok()?;
        (inode_of(&file.metadata().ok()?) == (device, inode)).then_some(file)
    }

    fn settle(&mut self, mapping: &Mapping, lineage: &[i32]) {
        let found = self
            .search(mapping, lineage)
            .and_then(|file| Some((inode_of(&file.metadata().ok()?), file)));
        self.place = match found {
            Some(((device, inode), _)) if self.at_path(device, inode).is_some() => {
                Place::AtPath(device, inode)
            }
            Some((_, file)) => Place::Held(file),
            None => Place::NotFound,
        };
    }

    fn handle(&self, mapping: &Mapping, pid: i32) -> Option<File> {
        let found = match &self.place {
            Place::AtPath(device, inode) => self.at_path(*device, *inode),
            Place::Held(file) => file.try_clone().ok(),
            Place::NotFound => None,
        };
        // A file that has been unlinked since it was identified can no longer be written to by name.
        found.or_else(|| {
            self.version
                .is_none()
                .then(|| self.search(mapping, &[pid]))?
        })
    }

    fn hand_over(&self, number: u64, handle: Option<File>, mapped: MappedState) -> HeldFile {
        HeldFile {
            kind: FileKind::Image { number, mapped },
            handles: handle.and_then(|file| FileHandles::of(file).ok()),
            path: Some(self.mapped.path.clone()),
            recorded_id: None,
            guard: None,
        }
    }
}

fn build_id_ending(handle: &File) -> Option<u64> {
    let id = noted_build_id(&reopen_regular(handle).ok()?).ok()??;
    u64::from_str_radix(id.get(id.len().checked_sub(16)?..)?, 16).ok()
}

impl Files {
    pub fn add(&mut self, mapped: MappedFile, mapping: &Mapping, lineage: &[i32]) -> FileId {
        let id = *self.ids.entry(mapped.clone()).or_insert_with(|| {
            self.last_id += 1;
            FileId(self.last_id)
        });
        let new = || KnownFile {
            mapped,
            place: Place::NotFound,
            version: None,
            unknown: None,
            checked: 0,
        };
        let file = self.known.entry(id).or_insert_with(new);
        if matches!(file.place, Place::NotFound) {
            file.settle(mapping, lineage);
        }
        id
    }

    pub fn handle(&self, id: FileId, mapping: &Mapping, pid: i32) -> Option<File> {
        self.known.get(&id)?.handle(mapping, pid)
    }

    /// The collector's number for what a file held at `time`.
    pub fn number(&mut self, id: FileId, mapping: &Mapping, pid: i32, time: u64) -> u64 {
        let Some(file) = self.known.get_mut(&id) else {
            return 0;
        };
        // The collector forgets old numbers.
        let oldest = self
            .last_number
            .saturating_sub(HeldFile::MOST_IN_USE as u64 / 2);
        if file.checked != self.round {
            file.checked = self.round;
            file.unknown.take_if(|number| *number < oldest);
            let expired = file.version.take_if(|version| version.number < oldest);
            let looked = file
                .handle(mapping, pid)
                .and_then(|handle| Some((handle.metadata().ok()?, handle)));
            if let Some((metadata, handle)) = looked {
                let mut state = MappedState::of(&metadata);
                let times = |state: &MappedState| (state.size, state.mtime_ns, state.ctime_ns);
                if file
                    .version
                    .as_ref()
                    .is_none_or(|old| times(&old.state) != times(&state))
                {
                    state.build_id_ending = build_id_ending(&handle);
                    self.last_number += 1;
                    let old = file.version.as_ref().or(expired.as_ref());
                    let changed = time_of_change(old, &state);
                    file.version = Some(Version {
                        number: self.last_number,
                        state,
                        changed,
                    });
                    self.handed
                        .push_back(file.hand_over(self.last_number, Some(handle), state));
                }
            }
        }
        match &file.version {
            Some(it)
                if mapping.since > it.changed
                    || time > it.changed.saturating_add(COARSE_CLOCK_NS)
                    || it.changed == 0 =>
            {
                it.number
            }
            _ => file.unknown.unwrap_or_else(|| {
                self.last_number += 1;
                self.handed.push_back(file.hand_over(
                    self.last_number,
                    None,
                    MappedState::default(),
                ));
                *file.unknown.insert(self.last_number)
            }),
        }
    }

    /// Whether [`Files::keep`] could let go of anything.
    pub fn has_surplus(&self) -> bool {
        self.known.len() > MOST_UNUSED
            || self
                .known
                .values()
                .any(|file| matches!(file.place, Place::Held(_)))
    }

    /// Lets go of the files that are not `in_use`.
    pub fn keep(&mut self, in_use: &HashSet<FileId>) {
        let has_room = self.known.len() <= in_use.len() + MOST_UNUSED;
        self.known.retain(|id, file| {
            // perf tells of no unmapping, so a deleted file could otherwise be held for ever.
            if matches!(&file.place, Place::Held(held) if held.metadata().is_ok_and(|it| it.nlink() == 0)) {
                file.place = Place::NotFound;
            }
            in_use.contains(id) || has_room && matches!(file.place, Place::AtPath(..))
        });
        self.ids.retain(|_, id| self.known.contains_key(id));
    }
}

/// When a file that is now in `state` may last have had other contents, or 0 for never.
fn time_of_change(old: Option<&Version>, state: &MappedState) -> u64 {
    let is_same_build = |old: &&Version| {
        old.state.size == state.size
            && match state.build_id_ending {
                Some(_) => old.state.build_id_ending == state.build_id_ending,
                None => old.state.mtime_ns == state.mtime_ns && old.state.links != state.links,
            }
    };
    match old.filter(is_same_build) {
        Some(old) => old.changed,
        // An upgrade has given the file's name to another, which has moved only its ctime.
        None if old.is_none() && state.links == 0 => 0,
        // The clock of a file server may be ahead of ours.
        None => Some(clock::from_real(state.ctime_ns))
            .filter(|time| *time <= clock::now())
            .unwrap_or(0),
    }
}
