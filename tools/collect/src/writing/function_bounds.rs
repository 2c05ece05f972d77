// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where the functions of the kernel, its modules and generated code begin, by their saved names.

use foldhash::HashMap;
use oprofile_store::{read_symbols, BuildId, Profile, SessionDir};
use oprofile_symbols::{MapEntry, SymbolMap};
use std::{io, iter, mem, ops::Range, path::PathBuf, sync::Arc};

/// A map that grows is read anew for each write, so a longer one counts as unknown.
const LONGEST_MAP: u64 = 32 << 20;

/// The starts and the ends of the functions of one map, in rising order. Each says whether a function
/// lies after it.
#[derive(Default)]
pub struct Bounds(Vec<(u64, bool)>);

impl Bounds {
    /// Functions that overlap, as reused code does, are cut into parts.
    fn new(functions: impl Iterator<Item = Range<u64>>) -> Self {
        let mut changes =
            Vec::from_iter(functions.flat_map(|code| [(code.start, 1), (code.end, -1)]));
        changes.sort_by_key(|(address, _)| *address);
        let mut depth = 0;
        let bounds = changes
            .chunk_by(|left, right| left.0 == right.0)
            .map(|same| {
                depth += same.iter().map(|(_, change)| change).sum::<i32>();
                (same[0].0, depth > 0)
            });
        Self(bounds.collect())
    }

    /// The bounds as little-endian words, after the length of their map's file. Offsets into a
    /// kernel leave the lowest bit free.
    fn pack(&self, map_length: u64) -> Vec<u8> {
        let words =
            (self.0.iter()).map(|&(bound, is_function)| bound << 1 | u64::from(is_function));
        let words = iter::once(map_length).chain(words);
        words.flat_map(u64::to_le_bytes).collect()
    }

    fn unpack(bytes: &[u8], map_length: u64) -> Option<Self> {
        let mut words = bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
        (words.next()? == map_length)
            .then(|| Self(words.map(|word| (word >> 1, word & 1 == 1)).collect()))
    }

    /// The start of the function at `address`.
    pub fn start_at(&self, address: u64) -> Option<u64> {
        let after = self.0.partition_point(|(bound, _)| *bound <= address);
        let (start, is_function) = self.0[after.checked_sub(1)?];
        is_function.then_some(start)
    }
}

/// The bounds of each map, and the length that its file had.
type Known = HashMap<BuildId, (u64, Arc<Bounds>)>;

/// Keeps the maps that this write and the one before have needed.
#[derive(Default)]
pub struct SavedBounds {
    recent: Known,
    earlier: Known,
}

impl SavedBounds {
    pub fn begin_write(&mut self) {
        self.earlier = mem::take(&mut self.recent);
    }

    /// The bounds of the kernel. They are saved, since to read its names costs as much as four
    /// seconds of call graphs.
    pub fn of_kernel(&mut self, session: &SessionDir, id: &BuildId) -> Option<Arc<Bounds>> {
        if self.recent.contains_key(id) || self.earlier.contains_key(id) {
            return self.of_module(session, id);
        }
        let (tree, map) = (session.tree(), session.packed_symbols_file(id));
        let length = tree.open(&map).ok()?.metadata().ok()?.len();
        let path = map.with_extension("starts");
        let saved = tree.read(&path, LONGEST_MAP).ok();
        if let Some(bounds) = saved.and_then(|bytes| Bounds::unpack(&bytes, length)) {
            self.recent.insert(id.clone(), (length, Arc::new(bounds)));
            return self.of_module(session, id);
        }
        let bounds = self.of_module(session, id)?;
        // Without the file, the next profile only takes longer.
        let _ = tree.write(session.path(), &path, &bounds.pack(length));
        Some(bounds)
    }

    /// The bounds of a module.
    pub fn of_module(&mut self, session: &SessionDir, id: &BuildId) -> Option<Arc<Bounds>> {
        self.read(session, id, |id| session.packed_symbols_file(id))
    }

    /// The bounds of the code that a process has generated or inherited.
    pub fn of_process(
        &mut self,
        session: &SessionDir,
        profile: &Profile,
        id: &BuildId,
    ) -> Option<Arc<Bounds>> {
        self.read(session, id, |id| profile.symbols_file(id))
    }

    fn read(
        &mut self,
        session: &SessionDir,
        id: &BuildId,
        path_of: impl Fn(&BuildId) -> PathBuf,
    ) -> Option<Arc<Bounds>> {
        let length_of = |id: &BuildId| match session.tree().open(&path_of(id)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(0),
            file => Some(file.ok()?.metadata().ok()?.len()).filter(|it| *it <= LONGEST_MAP),
        };
        let text_of = |id: &BuildId| match (length_of(id)?, path_of(id)) {
            (0, _) => Some(Vec::new()),
            (_, path) => read_symbols(&path, session.tree().open(&path).ok()?).ok(),
        };
        let parse = || {
            let mut texts = vec![text_of(id)?];
            let ancestors = SymbolMap::inherited_ids(&texts[0]).map(str::to_owned);
            for ancestor in Vec::from_iter(ancestors.take(8).flat_map(BuildId::try_from)) {
                texts.push(text_of(&ancestor)?);
            }
            let lines = texts
                .iter()
                .flat_map(|text| text.split(|byte| *byte == b'\n'));
            let code = lines.filter_map(MapEntry::code_in);
            Some(Arc::new(Bounds::new(code.map(|(code, _)| code))))
        };
        let length = length_of(id)?;
        let known = self.recent.get(id).or(self.earlier.get(id));
        let known = known.filter(|(then, _)| *then == length);
        let bounds = known.map(|(_, bounds)| bounds.clone()).or_else(parse)?;
        self.recent.insert(id.clone(), (length, bounds.clone()));
        Some(bounds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_code_has_a_function() {
        let bounds = Bounds::new([30..40, 10..20, 20..25, 35..50].into_iter());
        let found = [9, 10, 19, 20, 25, 34, 35, 49, 50].map(|it| bounds.start_at(it).unwrap_or(0));
        assert_eq!(found, [0, 10, 10, 20, 0, 30, 35, 40, 0]);
        let unpacked = |length| Bounds::unpack(&bounds.pack(77), length).map(|it| it.0);
        assert_eq!([unpacked(77), unpacked(78)], [Some(bounds.0.clone()), None]);
    }
}
