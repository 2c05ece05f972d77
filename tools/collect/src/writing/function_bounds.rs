// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where the functions of the kernel, its modules and generated code begin, by their saved names.

use foldhash::HashMap;
use oprofile_store::{read_symbols, BuildId, Profile, SessionDir};
use oprofile_symbols::{MapEntry, SymbolMap};
use std::{io, mem, path::PathBuf, sync::Arc};

/// A map that grows is read anew for each write, so a longer one counts as unknown.
const LONGEST_MAP: u64 = 32 << 20;

/// The starts and the ends of the functions of one map, in rising order.
#[derive(Default)]
pub struct Bounds(Vec<u64>);

impl Bounds {
    /// Whether `address` lies between the first function and the end of the last.
    pub fn surround(&self, address: u64) -> bool {
        self.0.first().is_some_and(|first| *first <= address) && self.0.last() > Some(&address)
    }

    /// The start of the function at `address`, or of the gap between two.
    pub fn start_at(&self, address: u64) -> u64 {
        let after = self.0.partition_point(|bound| *bound <= address);
        after.checked_sub(1).map_or(0, |index| self.0[index])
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

    /// The bounds of a kernel or a module.
    pub fn of_kernel(&mut self, session: &SessionDir, id: &BuildId) -> Option<Arc<Bounds>> {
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

    /// Code without a map has no names, and is all one row in the reports. So it has no bounds.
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
            let mut bounds = Vec::from_iter(code.flat_map(|(code, _)| [code.start, code.end]));
            bounds.sort();
            bounds.dedup();
            bounds.shrink_to_fit();
            Some(Arc::new(Bounds(bounds)))
        };
        let length = length_of(id)?;
        let known = self.recent.get(id).or(self.earlier.get(id));
        let known = known.filter(|(then, _)| *then == length);
        let bounds = known.map(|(_, bounds)| bounds.clone()).or_else(parse)?;
        self.recent.insert(id.clone(), (length, bounds.clone()));
        Some(bounds)
    }
}
