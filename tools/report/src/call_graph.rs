// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by caller and callee.

use crate::{
    Arrangement, ColumnCounts, FunctionProfile, FunctionRef, FunctionRow, ImageLoader, SymbolFilter,
};
use std::{cmp::Reverse, collections::BTreeMap};

/// The samples that were taken below one call.
pub struct Call {
    /// The other end of the call.
    pub function: FunctionRef,
    /// The samples below the call.
    pub counts: ColumnCounts,
    /// Whether this entry is no call, but stands among the callees for the function's own samples.
    pub is_self: bool,
}

/// The calls into a function, or out of it.
pub struct CallList {
    /// The calls that reach the threshold.
    pub calls: Vec<Call>,
    /// The sum of all calls, including those below the threshold.
    pub total: ColumnCounts,
}

impl CallList {
    fn new(arcs: BTreeMap<FunctionRef, ColumnCounts>, own: Option<&FunctionRow>) -> Self {
        let arcs = arcs
            .into_iter()
            .map(|(function, counts)| (function, counts, false));
        let own = own.map(|row| (row.function.clone(), row.counts.clone(), true));
        let calls: Vec<_> = arcs
            .chain(own)
            .map(|(function, counts, is_self)| Call {
                function,
                counts,
                is_self,
            })
            .collect();
        Self {
            total: calls.iter().map(|call| &call.counts).sum(),
            calls,
        }
    }

    fn apply_threshold(&mut self, threshold: f64) {
        self.calls
            .retain(|call| call.counts.reaches(threshold, &self.total));
    }
}

/// A function with its callers and callees.
pub struct CallGraphNode {
    /// The function and its own samples.
    pub row: FunctionRow,
    /// The calls into the function, the smallest first.
    pub callers: CallList,
    /// The calls out of the function, the largest first.
    pub callees: CallList,
}

impl CallGraphNode {
    fn new(row: FunctionRow, arcs: Arcs, threshold: f64) -> Self {
        let mut callers = CallList::new(arcs.callers, None);
        callers.calls.sort_by_key(|call| call.counts.get(0));
        // Like OProfile, show all callers rather than none.
        let reaches = |call: &Call| call.counts.reaches(threshold, &callers.total);
        if callers.calls.iter().any(reaches) {
            callers.apply_threshold(threshold);
        }

        let mut callees = CallList::new(arcs.callees, Some(&row));
        callees
            .calls
            .sort_by_key(|call| Reverse(call.counts.get(0)));
        callees.apply_threshold(threshold);
        Self {
            row,
            callers,
            callees,
        }
    }
}

/// Every function that has samples or is the end of an arc.
pub struct CallGraph {
    /// The functions, sorted by image, application and address.
    pub nodes: Vec<CallGraphNode>,
    /// The sum of the functions' own samples.
    pub total: ColumnCounts,
}

impl CallGraph {
    /// Adds up functions and arcs. `filter` chooses the nodes, but not their callers and callees.
    /// `threshold` applies to all.
    pub fn new(
        arrangement: &Arrangement,
        images: &mut ImageLoader,
        filter: &SymbolFilter,
        threshold: f64,
    ) -> Self {
        let FunctionProfile { rows, total } =
            FunctionProfile::new(arrangement, images, filter, false);
        let mut arcs = read_arcs(arrangement, images);
        let mut parts = Vec::new();
        for row in rows {
            let own = arcs.remove(&row.function).unwrap_or_default();
            parts.push((row, own));
        }
        let unsampled = arcs
            .into_iter()
            .filter(|(function, _)| filter.allows(function));
        parts.extend(
            unsampled.map(|(function, arcs)| {
                (FunctionRow::new(function, ColumnCounts::default()), arcs)
            }),
        );
        parts.sort_by(|(left, _), (right, _)| left.function.cmp(&right.function));

        let nodes = parts
            .into_iter()
            .filter(|(row, _)| row.counts.reaches(threshold, &total))
            .map(|(row, arcs)| CallGraphNode::new(row, arcs, threshold))
            .collect();
        Self { nodes, total }
    }
}

#[derive(Default)]
struct Arcs {
    callers: BTreeMap<FunctionRef, ColumnCounts>,
    callees: BTreeMap<FunctionRef, ColumnCounts>,
}

fn read_arcs(arrangement: &Arrangement, images: &mut ImageLoader) -> BTreeMap<FunctionRef, Arcs> {
    let mut graph: BTreeMap<FunctionRef, Arcs> = BTreeMap::new();
    for (column, file) in arrangement.files() {
        let Some(callees) = images.of_callees(file) else {
            continue;
        };
        let callers = images.of_samples(file);
        log::debug!(target: "arcs", "{:?} has {} arcs", file.path, file.samples.counts.len());

        let mut by_function = BTreeMap::new();
        for ((from, to), count) in file.arcs() {
            let ends = (callers.symbol_index(from), callees.symbol_index(to));
            *by_function.entry(ends).or_insert(0) += count;
        }
        for ((from, to), count) in by_function {
            let caller = FunctionRef::new(&callers, &file.application, from);
            let callee = FunctionRef::new(&callees, &file.application, to);
            let outgoing = &mut graph.entry(caller.clone()).or_default().callees;
            outgoing
                .entry(callee.clone())
                .or_default()
                .add(column, count);
            let incoming = &mut graph.entry(callee).or_default().callers;
            incoming.entry(caller).or_default().add(column, count);
        }
    }
    graph
}
