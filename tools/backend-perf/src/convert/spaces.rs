// SPDX-License-Identifier: MIT OR Apache-2.0

//! The code that a process has mapped, and has had mapped a short while ago.
//!
//! perf tells of no unmapping. A mapping stays until another covers it, which is harmless, because
//! no sample can lie where nothing is mapped.

use super::host::FileIdentity;
use foldhash::HashSet;
use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Range, RangeInclusive},
    sync::Arc,
};

/// How many of its ancestors a process remembers. They may see its files when it has gone.
const ANCESTORS: usize = 7;
/// How many parts and gaps a search through a stack remembers.
const RECENT_RANGES: usize = 8;

/// A host's key for a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub u64);

/// What lies behind a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    File(FileId),
    Anonymous,
    Vdso,
}

/// One executable mapping, with the bounds that it had when it was made.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub start: u64,
    pub end: u64,
    /// The file offset of `start`.
    pub offset: u64,
    pub backing: Backing,
    /// The time from which the mapping is known to exist.
    pub since: u64,
}

impl Mapping {
    /// The file offset of an address.
    pub fn offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.start).wrapping_add(self.offset)
    }

    fn is_same_code(&self, other: &Self) -> bool {
        self.backing == other.backing
            && (self.backing == Backing::Anonymous || self.offset_of(0) == other.offset_of(0))
    }
}

/// A mapping as a record or `/proc` describes it.
pub struct NewMapping<'a> {
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    pub name: &'a [u8],
    pub identity: FileIdentity,
    pub is_shared: bool,
}

/// The parts of mappings that nothing has covered: by the first address, the end and the mapping.
#[derive(Clone, Default)]
pub struct Space(BTreeMap<u64, (u64, Mapping)>);

impl Space {
    /// The part that holds `address`, with its bounds.
    pub fn part_at(&self, address: u64) -> Option<(u64, u64, &Mapping)> {
        let (start, (end, mapping)) = self.0.range(..=address).next_back()?;
        (address < *end).then_some((*start, *end, mapping))
    }

    pub fn at(&self, address: u64) -> Option<&Mapping> {
        self.part_at(address).map(|(.., mapping)| mapping)
    }

    /// The parts that any of `words` points into, in the order of their addresses.
    pub fn parts_of(&self, words: impl Iterator<Item = u64>) -> Vec<(u64, u64, &Mapping)> {
        let lowest = self.0.first_key_value().map_or(0, |(start, _)| *start);
        let bounds = lowest..self.0.last_key_value().map_or(0, |(_, (end, _))| *end);
        // A stack's words point into few parts, and into few gaps between them: those of the heap
        // and of the stack itself.
        let (mut seen, mut next, mut parts) = ([const { 0..0 }; RECENT_RANGES], 0, Vec::new());
        words.filter(|word| bounds.contains(word)).for_each(|word| {
            if seen.iter().any(|range| range.contains(&word)) {
                return;
            }
            let part = self.part_at(word);
            let range = part.map_or_else(|| self.gap_at(word), |(start, end, _)| start..end);
            (seen[next], next) = (range, (next + 1) % RECENT_RANGES);
            parts.extend(part);
        });
        parts.sort_unstable_by_key(|(start, ..)| *start);
        parts.dedup_by_key(|(start, ..)| *start);
        parts
    }

    /// The addresses without code around one that has none.
    fn gap_at(&self, address: u64) -> Range<u64> {
        let (below, above) = (
            self.0.range(..=address).next_back(),
            self.0.range(address..).next(),
        );
        below.map_or(0, |(_, (end, _))| *end)..above.map_or(u64::MAX, |(start, _)| *start)
    }

    /// Adds a mapping that is not empty, and returns the parts that it covers.
    fn cover(&mut self, new: Mapping) -> Self {
        let first = self
            .part_at(new.start)
            .map_or(new.start, |(start, ..)| start);
        let touched = Vec::from_iter(
            self.0
                .range(first..new.end)
                .map(|(start, part)| (*start, *part)),
        );
        let mut covered = Self::default();
        for (start, (end, old)) in touched {
            self.0.remove(&start);
            covered
                .0
                .insert(start.max(new.start), (end.min(new.end), old));
            if start < new.start {
                self.0.insert(start, (new.start, old));
            }
            if end > new.end {
                self.0.insert(new.end, (end, old));
            }
        }
        self.0.insert(new.start, (new.end, new));
        covered
    }
}

/// Code that has been replaced.
struct Replaced {
    until: u64,
    program: Option<Mapping>,
    space: Arc<Space>,
}

/// Why an address has no mapping.
#[derive(Debug, PartialEq, Eq)]
pub enum Miss {
    NoMapping,
    /// Several mappings have held the address, and the sample may be of any.
    Ambiguous,
}

/// One process.
pub struct Process {
    /// The process's id, and then its ancestors', as far as those are known; the rest is 0.
    pub lineage: [i32; 1 + ANCESTORS],
    pub forked: u64,
    pub threads: HashSet<i32>,
    /// When the last thread has ended.
    pub ended: Option<u64>,
    /// What the host has said of its birth, if it has generated code.
    pub birth: Option<u64>,
    /// The ancestors whose generated code it has got by forks, the nearest first.
    pub generators: Vec<oprofile_record::ProcessId>,
    /// A mapping of its program.
    pub program: Option<Mapping>,
    /// The present code. A child shares it until either changes it.
    pub space: Arc<Space>,
    /// The latest comes last.
    replaced: VecDeque<Replaced>,
}

impl Process {
    /// A process of one thread, with no code yet.
    pub fn new(pid: i32, forked: u64) -> Self {
        Self {
            lineage: std::array::from_fn(|index| if index == 0 { pid } else { 0 }),
            forked,
            threads: HashSet::from_iter([pid]),
            ended: None,
            birth: None,
            generators: Vec::new(),
            program: None,
            space: Arc::default(),
            replaced: VecDeque::new(),
        }
    }

    pub fn fork(&self, pid: i32, time: u64) -> Self {
        let mut child = Self::new(pid, time);
        child.lineage[1..].copy_from_slice(&self.lineage[..ANCESTORS]);
        (child.program, child.space) = (self.program, Arc::clone(&self.space));
        let tgid = self.lineage[0] as u64;
        let own = (self.birth).map(|birth| oprofile_record::ProcessId { tgid, birth });
        let generators = own.into_iter().chain(self.generators.iter().copied());
        child.generators = generators.take(ANCESTORS).collect();
        child
    }

    /// Drops all code. It is remembered for late samples if `keeps_history`.
    pub fn exec(&mut self, time: u64, keeps_history: bool) {
        let (program, space) = (self.program.take(), std::mem::take(&mut self.space));
        self.replaced.extend(keeps_history.then_some(Replaced {
            until: time,
            program,
            space,
        }));
        self.generators.clear();
        (self.threads, self.ended, self.birth) =
            (HashSet::from_iter([self.lineage[0]]), None, None);
    }

    /// Adds a mapping. What it covers is remembered for late samples if `keeps_history`.
    pub fn map(&mut self, mapping: Mapping, keeps_history: bool) {
        let covered = Arc::make_mut(&mut self.space).cover(mapping);
        if keeps_history && !covered.0.is_empty() {
            self.replaced.push_back(Replaced {
                until: mapping.since,
                program: self.program,
                space: covered.into(),
            });
        }
        // The kernel maps a program before its loader.
        if matches!(mapping.backing, Backing::File(_)) {
            self.program.get_or_insert(mapping);
        }
    }

    /// The mapping of a sample that was taken at some time in `window`, and the program that ran.
    pub fn find(
        &self,
        address: u64,
        window: &RangeInclusive<u64>,
    ) -> Result<(Mapping, Option<Mapping>), Miss> {
        let earlier = self
            .replaced
            .iter()
            .rev()
            .take_while(|it| it.until > *window.start());
        let earlier = earlier.map(|it| (&it.space, it.program));
        let mut candidates = [(&self.space, self.program)]
            .into_iter()
            .chain(earlier)
            .filter_map(|(space, program)| Some((*space.at(address)?, program)))
            .filter(|(mapping, _)| mapping.since <= *window.end());
        let found = candidates.next().ok_or(Miss::NoMapping)?;
        match candidates.all(|(other, _)| other.is_same_code(&found.0)) {
            true => Ok(found),
            false => Err(Miss::Ambiguous),
        }
    }

    /// The program that ran at `time`.
    pub fn program_at(&self, time: u64) -> Option<Mapping> {
        let later = self.replaced.iter().rev().take_while(|it| it.until > time);
        later.last().map_or(self.program, |it| it.program)
    }

    /// Forgets the code that was replaced before `time`. Returns whether any is left.
    pub fn forget_before(&mut self, time: u64) -> bool {
        let old = self.replaced.partition_point(|it| it.until < time);
        self.replaced.drain(..old);
        !self.replaced.is_empty()
    }

    /// Each file that a sample of this process can still lie in, perhaps several times.
    pub fn files(&self) -> impl Iterator<Item = FileId> + '_ {
        let spaces = self
            .replaced
            .iter()
            .map(|it| &it.space)
            .chain([&self.space]);
        let mappings = spaces
            .flat_map(|space| space.0.values())
            .map(|(_, mapping)| mapping);
        let programs = self
            .replaced
            .iter()
            .flat_map(|it| &it.program)
            .chain(&self.program);
        mappings
            .chain(programs)
            .filter_map(|mapping| match mapping.backing {
                Backing::File(file) => Some(file),
                _ => None,
            })
    }
}
