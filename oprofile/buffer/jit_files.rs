// SPDX-License-Identifier: GPL-2.0

//! Holding the files that name a process's generated code, until the reader has taken them.
//!
//! By the time that the reader hears of a process, that and its whole container may have gone.

use super::cookies::PendingFile;
use crate::{
    history::SeenFiles,
    uapi::*, //
};
use core::fmt::Write;
use kernel::{
    prelude::*,
    str::Formatter,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_spinlock,
        SpinLock, //
    }, //
};
use kext::{
    path::MappedFile,
    task::{
        self,
        Process, //
    }, //
};

/// The most files that are held. The code of further processes keeps its samples but gets no names.
const MAX_FILES: usize = 1024;
/// The most ancestors whose maps name a forked process's code.
const MAX_GENERATIONS: u32 = 4;

struct JitFile {
    kind: u32,
    file: MappedFile,
    process: Process,
    /// The process that has written an inherited map.
    ancestor: Process,
    uid: u32,
}

impl JitFile {
    fn lies_on(&self, device: u32) -> bool {
        [self.file.path().device(), self.file.stamp().device].contains(&device)
    }
}

#[pin_data]
pub(crate) struct JitFiles {
    is_wanted: Atomic<bool>,
    #[pin]
    files: SpinLock<KVVec<JitFile>>,
}

impl JitFiles {
    pub(crate) fn new() -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            is_wanted: Atomic::new(false),
            files <- new_spinlock!(KVVec::with_capacity(MAX_FILES, GFP_KERNEL)?),
        })
    }

    /// Nothing is kept before this call.
    pub(crate) fn collect(&self) {
        self.is_wanted.store(true, Relaxed);
    }

    /// Keeps the perf maps of the current process and of those that it is a fork of, if they have
    /// any. Looks only among cached names.
    pub(crate) fn keep_maps(&self, seen: &SeenFiles) {
        let own = (Process::default(), current!().tgid_nr_ns(None));
        let inherited = (1..=MAX_GENERATIONS).map_while(task::forked_from);
        let inherited = inherited.map(|writer| (OPROFILE_FILE_JIT_INHERITED, writer));
        let own = core::iter::once((OPROFILE_FILE_JIT_MAP, own));
        for (kind, (ancestor, id)) in Iterator::chain(own, inherited) {
            let mut name = [0; 32];
            let name = self.name_for(id, &mut name, "perf", "map");
            if let Some(map) = name.and_then(|name| MappedFile::find_cached(c"tmp", name)) {
                seen.note_held(&map);
                self.keep(kind, &map, ancestor);
            }
        }
    }

    /// Keeps a jitdump file, unless the current process has only inherited it. Does not sleep.
    pub(crate) fn keep_dump(&self, dump: &MappedFile) {
        let mut name = [0; 32];
        let name = self.name_for(current!().tgid_nr_ns(None), &mut name, "jit", "dump");
        if name.is_some_and(|name| dump.is_named(name, c"")) {
            self.keep(OPROFILE_FILE_JIT_DUMP, dump, Process::default());
        }
    }

    /// The name `stem-ID.kind`, or `None` if no files are wanted.
    fn name_for<'a>(
        &self,
        id: i32,
        name: &'a mut [u8],
        stem: &str,
        kind: &str,
    ) -> Option<&'a CStr> {
        self.is_wanted.load(Relaxed).then_some(())?;
        write!(Formatter::new(name), "{stem}-{id}.{kind}").ok()?;
        CStr::from_bytes_until_nul(name).ok()
    }

    fn keep(&self, kind: u32, file: &MappedFile, ancestor: Process) {
        let process = Process::of(current!());
        let mut files = self.files.lock();
        let is_same = |kept: &JitFile| kept.process == process && kept.file.has_path_of(file);
        if files.len() < MAX_FILES && !files.iter().any(is_same) {
            let kept = JitFile {
                kind,
                file: file.clone(),
                process,
                ancestor,
                uid: task::current_fsuid(),
            };
            // The capacity is `MAX_FILES`, so this cannot fail.
            let _ = files.push_within_capacity(kept);
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        !self.files.lock().is_empty()
    }

    pub(crate) fn holds_files_of(&self, device: u32) -> bool {
        self.files.lock().iter().any(|kept| kept.lies_on(device))
    }

    pub(crate) fn drop_files_of(&self, device: u32) {
        self.files.lock().retain(|kept| !kept.lies_on(device));
    }

    pub(crate) fn take(&self) -> Option<PendingFile> {
        let kept = self.files.lock().pop()?;
        let description = oprofile_file {
            kind: kept.kind.into(),
            tgid: kept.process.tgid.into(),
            birth: kept.process.birth,
            uid: kept.uid.into(),
            cookie: kept.ancestor.tgid.into(),
            ctime: kept.ancestor.birth,
            ..Default::default()
        };
        Some(PendingFile {
            paths: Some(kept.file.paths()),
            description,
            path: KVec::new(),
        })
    }
}
