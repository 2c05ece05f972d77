// SPDX-License-Identifier: GPL-2.0

//! A copy of the code mappings of an address space.

use super::{
    os::{
        self,
        Arc,
        Atomic,
        Backing,
        CodeFile,
        Flags,
        LockedMm,
        MappedFile,
        Mapping,
        Relaxed,
        Result,
        SeenFiles, //
    },
    paged::PagedList, //
};
use core::ops::Range;

/// Records share their spaces, so only the spaces themselves can keep this count.
static TOTAL_BYTES: Atomic<usize> = Atomic::new(0);

static SERIAL: Atomic<u64> = Atomic::new(0);

/// A JIT compiler maps the head of such a file as code, only to make it known.
pub(super) fn jit_dump_in(backing: &Backing<MappedFile>) -> Option<&MappedFile> {
    match backing {
        Backing::File(file, 0) if os::is_jit_dump(file) => Some(file),
        _ => None,
    }
}

/// The code of an address space at one moment. It never changes.
pub(crate) struct Snapshot {
    executable: Option<CodeFile>,
    /// The executable mappings, by rising address.
    code: PagedList<Mapping>,
    jit_dump: Option<MappedFile>,
    /// The snapshot's part of [`TOTAL_BYTES`].
    bytes: usize,
    serial: u64,
}

impl Snapshot {
    pub(crate) const WHOLE: Range<u64> = 0..u64::MAX;

    pub(crate) fn capture(mm: &LockedMm<'_>, seen: &SeenFiles, flags: Flags) -> Result<Arc<Self>> {
        let mut space = Self {
            executable: None,
            code: PagedList::default(),
            jit_dump: None,
            bytes: 0,
            serial: SERIAL.fetch_add(1, Relaxed) + 1,
        };
        let program = mm.executable();
        for mapping in mm.code(Self::WHOLE) {
            if let Some(dump) = jit_dump_in(&mapping.backing) {
                seen.note_held(dump);
                space.jit_dump = Some(dump.clone());
                continue;
            }
            let mapping = mapping.map_file(|file| {
                let is_program = program.as_ref().is_some_and(|it| it.has_path_of(&file));
                let mut code = seen.note(file, space.code.last().and_then(Mapping::file), flags);
                if is_program {
                    code.mark_running();
                    // Under overlayfs, only the mapped file has the stamp of what really runs.
                    space.executable.get_or_insert_with(|| code.clone());
                }
                code
            });
            space.code.push(mapping, flags)?;
        }
        if space.executable.is_none() {
            space.executable = program.map(|file| seen.note(file, None, flags));
        }
        space.bytes = size_of::<Self>() + space.code.bytes();
        TOTAL_BYTES.add(space.bytes, Relaxed);
        Ok(Arc::new(space, flags)?)
    }

    /// Whether the snapshot's files are all as they were when it was made.
    pub(crate) fn has_current_files(&self, seen: &SeenFiles) -> bool {
        (self.code.iter().filter_map(Mapping::file)).all(|file| seen.is_current(file))
    }

    /// The memory that all spaces take.
    pub(crate) fn total_bytes() -> usize {
        TOTAL_BYTES.load(Relaxed)
    }

    pub(crate) fn jit_dump(&self) -> Option<&MappedFile> {
        self.jit_dump.as_ref()
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
            || self.executable == other.executable && self.code.iter().eq(other.code.iter())
    }

    fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        self.code
            .first_from(|mapping| mapping.range.end <= address)
            .filter(|mapping| mapping.range.start <= address)
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        TOTAL_BYTES.fetch_sub(self.bytes, Relaxed);
    }
}

/// An address space at one moment.
pub(crate) struct SpaceView {
    /// The mappings that have been replaced since, the earliest first.
    pub(super) replaced: PagedList<Mapping>,
    /// The whole address space after those replacements.
    pub(super) later: Arc<Snapshot>,
}

impl SpaceView {
    pub(crate) fn executable(&self) -> Option<&CodeFile> {
        self.later.executable.as_ref()
    }

    /// All mappings by rising address, and a number that stands for just those. Returns `None` if
    /// there are more than `most`, or if some have been replaced since.
    pub(crate) fn listing(&self, most: usize) -> Option<(u64, impl Iterator<Item = &Mapping>)> {
        let Snapshot { code, serial, .. } = &*self.later;
        (self.replaced.is_empty() && code.len() <= most).then(|| (*serial, code.iter()))
    }

    /// The addresses around `address` that are sure to lie in its `mapping` too.
    pub(crate) fn extent_of(&self, mapping: &Mapping, address: u64) -> Range<u64> {
        // A mapping that came later may have grown over one that it has replaced.
        match self.replaced.is_empty() {
            true => mapping.range.clone(),
            false => address..address,
        }
    }

    /// The mapping at `address`. Where no sample can lie, this may find one that came only later.
    pub(crate) fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        let replaced = self
            .replaced
            .iter()
            .find(|mapping| mapping.range.contains(&address));
        replaced.or_else(|| self.later.mapping_at(address))
    }

    /// The addresses from `address` up to the next mapping. It is empty if `address` lies in one.
    pub(crate) fn gap_from(&self, address: u64) -> Range<u64> {
        let is_below = |mapping: &Mapping| mapping.range.end <= address;
        let replaced = self.replaced.iter().filter(|mapping| !is_below(mapping));
        let above = Iterator::chain(replaced, self.later.code.first_from(is_below));
        let next = above.map(|mapping| mapping.range.start).min();
        address..next.unwrap_or(u64::MAX).max(address)
    }
}
