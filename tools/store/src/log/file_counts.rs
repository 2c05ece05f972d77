// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counts that OProfile's sample files get from the samples of a log.

use super::Node;
use crate::arc_key;
use foldhash::{fast::RandomState, HashMap};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// Samples by their node, and by a column that the user has numbered.
#[derive(Debug, Default)]
pub struct NodeCounts {
    /// For each node, the first column that it was seen in, and its count there. Most have only one.
    first: Vec<(u32, u64)>,
    others: HashMap<(u32, u32), u64>,
}

impl NodeCounts {
    /// Adds `count` samples.
    #[inline]
    pub fn add(&mut self, column: u32, node: u32, count: u64) {
        if self.first.len() <= node as usize {
            self.first.resize(2 * node as usize + 1, (0, 0));
        }
        let sum = match &mut self.first[node as usize] {
            (known, sum) if *known == column || *sum == 0 => {
                *known = column;
                sum
            }
            _ => self.others.entry((column, node)).or_default(),
        };
        *sum = sum.saturating_add(count);
    }

    /// Each column, node and count that is not 0, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32, u64)> + '_ {
        let first = self.first.iter().zip(0..);
        let first = first.map(|(&(column, count), node)| (column, node, count));
        let others = self.others.iter();
        let all = first.chain(others.map(|(&(column, node), &count)| (column, node, count)));
        all.filter(|(.., count)| *count > 0)
    }
}

/// Stands for one sample file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileKey {
    /// The column of the [`NodeCounts`].
    pub column: u32,
    /// The place of the samples, or of the callers.
    pub place: u32,
    /// The place of the callees, for a file of arcs.
    pub callee: Option<u32>,
}

/// The counts of each file by their keys: of the samples, and `with_arcs` of the calls on their
/// stacks. `find` looks up a node.
pub fn file_counts(
    counts: &NodeCounts,
    find: impl Fn(usize) -> Node,
    with_arcs: bool,
) -> IndexMap<FileKey, HashMap<u64, u64>, RandomState> {
    let (mut files, mut last) = (IndexMap::<_, HashMap<u64, u64>, _>::default(), 0);
    let mut add = |file: FileKey, key, count| {
        if files
            .get_index(last)
            .is_none_or(|(known, _)| *known != file)
        {
            let entry = files.entry(file);
            last = entry.index();
            entry.or_default();
        }
        let sum: &mut u64 = files[last].entry(key).or_default();
        *sum = sum.saturating_add(count);
    };
    let file = |column, place, callee| FileKey {
        column,
        place,
        callee,
    };
    // The samples under each call, from which those of its caller follow.
    let mut under = BTreeMap::<(u32, u32), u64>::new();
    let mut calls = Vec::new();
    for (column, node, count) in counts.iter() {
        let own = find(node as usize);
        add(file(column, own.place, None), own.key, count);
        calls.extend(
            own.caller
                .filter(|_| with_arcs)
                .map(|_| (column, own, count)),
        );
    }
    let mut calls = calls.into_iter();
    // A caller comes before its callees, so the last node's sum is complete.
    let last = |under: &mut BTreeMap<(u32, u32), u64>| {
        let ((node, column), count) = under.pop_last()?;
        Some((column, find(node as usize), count))
    };
    while let Some((column, callee, count)) = calls.next().or_else(|| last(&mut under)) {
        if let Some(index) = callee.caller {
            let caller = find(index as usize);
            let key = arc_key(caller.key, callee.key);
            add(file(column, caller.place, Some(callee.place)), key, count);
            let sum = under.entry((index, column)).or_default();
            *sum = sum.saturating_add(count);
        }
    }
    files
}
