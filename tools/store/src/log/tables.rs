// SPDX-License-Identifier: MIT OR Apache-2.0

//! Giving what several segments refer to one number each.

use super::{Node, Place, Segment, Series, Thread};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use std::hash::Hash;

/// The distinct parts of several segments. A node refers to the places and nodes here.
#[derive(Debug, Default)]
pub struct Tables {
    /// What has taken the samples.
    pub series: IndexSet<Series, RandomState>,
    /// The images that the nodes lie in.
    pub places: IndexSet<Place, RandomState>,
    /// The threads that ran.
    pub threads: IndexSet<Thread, RandomState>,
    /// The bytes of the threads' paths.
    pub(super) path_bytes: usize,
    /// The stacks. Each node comes after its caller.
    pub nodes: IndexSet<Node, RandomState>,
}

impl Tables {
    /// The index of `thread`, which is added if need be.
    pub(super) fn thread(&mut self, thread: &Thread) -> u32 {
        let known = self.threads.len();
        let index = index_of(&mut self.threads, thread);
        if self.threads.len() > known {
            self.path_bytes += thread.program.len() + thread.cgroup.len();
        }
        index
    }
}

/// The numbers that one segment's parts have in some [`Tables`]. A part is added at its first use.
pub struct Import<'a> {
    segment: &'a Segment,
    places: Vec<u32>,
    threads: Vec<u32>,
    nodes: Vec<u32>,
}

const NOT_YET: u32 = u32::MAX;

/// The index of `value` in `table`, to which it is added if need be.
pub(super) fn index_of<T: Clone + Eq + Hash>(
    table: &mut IndexSet<T, RandomState>,
    value: &T,
) -> u32 {
    let known = table.get_index_of(value);
    known.unwrap_or_else(|| table.insert_full(value.clone()).0) as u32
}

fn remembered(slot: &mut u32, find: impl FnOnce() -> u32) -> u32 {
    if *slot == NOT_YET {
        *slot = find();
    }
    *slot
}

impl<'a> Import<'a> {
    /// Begins with nothing added. All later calls must get the same tables.
    pub fn new(segment: &'a Segment) -> Self {
        Self {
            segment,
            places: vec![NOT_YET; segment.places.len()],
            threads: vec![NOT_YET; segment.threads.len()],
            nodes: vec![NOT_YET; segment.nodes.len()],
        }
    }

    /// The number of one of the segment's series.
    pub fn series(&self, index: u32, tables: &mut Tables) -> u32 {
        index_of(&mut tables.series, &self.segment.series[index as usize])
    }

    /// The number of one of the segment's threads.
    pub fn thread(&mut self, index: u32, tables: &mut Tables) -> u32 {
        let find = || tables.thread(&self.segment.threads[index as usize]);
        remembered(&mut self.threads[index as usize], find)
    }

    /// The number of one of the segment's places.
    #[inline]
    pub fn place(&mut self, index: u32, tables: &mut Tables) -> u32 {
        let find = || index_of(&mut tables.places, &self.segment.places[index as usize]);
        remembered(&mut self.places[index as usize], find)
    }

    /// The number of one of the segment's nodes.
    #[inline]
    pub fn node(&mut self, index: u32, tables: &mut Tables) -> u32 {
        match self.nodes[index as usize] {
            NOT_YET => self.add_with_callers(index, tables),
            known => known,
        }
    }

    fn add_with_callers(&mut self, index: u32, tables: &mut Tables) -> u32 {
        let (nodes, mut missing) = (&self.segment.nodes, Vec::new());
        let mut next = nodes[index as usize].caller;
        while let Some(caller) = next.filter(|it| self.nodes[*it as usize] == NOT_YET) {
            missing.push(caller);
            next = nodes[caller as usize].caller;
        }
        for index in missing.into_iter().rev().chain([index]) {
            let Node { caller, place, key } = nodes[index as usize];
            let node = Node {
                caller: caller.map(|caller| self.nodes[caller as usize]),
                place: self.place(place, tables),
                key,
            };
            self.nodes[index as usize] = tables.nodes.insert_full(node).0 as u32;
        }
        self.nodes[index as usize]
    }
}
