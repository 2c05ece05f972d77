// SPDX-License-Identifier: MIT OR Apache-2.0

//! The stacks that a timer has seen for each function, as far back as memory allows.

use crate::{
    cuts::Cut,
    images::ImageId,
    naming::ChargedImage,
    threads::{Kin, SampledThread},
};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{IndexMap, IndexSet};
use oprofile_store::log::Node;

/// A sample gets one of so many stacks, which are the nearest in time.
const NEAREST: usize = 4;
/// An interrupt can come only after a long instruction, which lies within so many bytes.
const LONGEST_SKID: u64 = 16;

/// Marks the key of an instruction that stands for itself, since its function is not known.
const ALONE: u64 = 1 << 63;

/// What the hardware and the timer have found in one place.
#[derive(Clone, Copy, Default)]
pub struct Hits {
    pub samples: u64,
    pub stacks: u64,
}

/// What a node has from its callers.
#[derive(Clone, Copy, Default)]
struct Ancestry {
    /// Whether some of the code belongs to one process alone.
    is_private: bool,
    /// Whether some of it goes by an address, which a JIT compiler may give to other code.
    is_fleeting: bool,
    cut: Option<Cut>,
}

#[derive(Clone, Copy)]
struct Stack {
    time: u64,
    instruction: u32,
    caller: Option<u32>,
    /// The last write that the stack serves.
    last_write: u64,
}

/// The stacks of one function in some threads.
#[derive(Default)]
struct StackList {
    stacks: Vec<Stack>,
    /// The write for which they have last been sorted and sifted.
    ready_for: u64,
    turn: usize,
}

/// The numbers of a thread's kin, from the nearest on.
pub type Circles = [u32; 3];

#[derive(Default)]
pub struct StackPool {
    pub places: IndexSet<ChargedImage, RandomState>,
    pub nodes: IndexMap<Node, (), RandomState>,
    ancestries: Vec<Ancestry>,
    /// By place and key. Each has the number of its function.
    instructions: IndexMap<(u32, u64), (u32, Hits), RandomState>,
    /// By place and start.
    functions: IndexMap<(u32, u64), Hits, RandomState>,
    kin: IndexSet<Kin, RandomState>,
    /// By kin and function.
    lists: IndexMap<(u32, u32), StackList, RandomState>,
    total: Hits,
    writes: u64,
    /// Whether each instruction that this write has asked about has a pile.
    piles: HashMap<u32, bool>,
}

impl StackPool {
    pub fn begin_write(&mut self) {
        self.writes += 1;
        self.piles.clear();
    }

    /// The memory that the pool takes, in units of about 50 bytes.
    pub fn weight(&self) -> usize {
        let stacks = 2 * self.total.stacks as usize;
        stacks
            + self.nodes.len()
            + self.instructions.len()
            + 3 * (self.lists.len() + self.kin.len())
    }

    pub fn circles_of(&mut self, thread: &SampledThread) -> Circles {
        thread.kin().map(|kin| self.kin.insert_full(kin).0 as u32)
    }

    pub fn node(&mut self, node: Node) -> u32 {
        let (index, known) = self.nodes.insert_full(node, ());
        if known.is_none() {
            let mut own = self.ancestry(node.caller);
            match self.places[node.place as usize].image {
                ImageId::Cut => own.cut = Cut::with_key(node.key),
                ImageId::Anonymous { .. } => (own.is_private, own.is_fleeting) = (true, true),
                ImageId::Java(_) => own.is_private = true,
                _ => {}
            }
            self.ancestries.push(own);
        }
        index as u32
    }

    fn ancestry(&self, node: Option<u32>) -> Ancestry {
        node.map_or_else(Ancestry::default, |node| self.ancestries[node as usize])
    }

    /// Why the stack that ends with this call is cut, if it is.
    pub fn cut_of(&self, caller: Option<u32>) -> Option<Cut> {
        self.ancestry(caller).cut
    }

    /// The number of an instruction. `start` is that of its function, which a later map may know.
    pub fn instruction(&mut self, place: u32, key: u64, start: Option<u64>) -> u32 {
        let function = self.functions.entry((place, start.unwrap_or(key | ALONE)));
        let number = function.index() as u32;
        function.or_default();
        let entry = self.instructions.entry((place, key));
        let index = entry.index() as u32;
        entry.or_default().0 = number;
        index
    }

    pub fn count(&mut self, instruction: u32, more: Hits) {
        let (function, own) = &mut self.instructions[instruction as usize];
        for hits in [
            own,
            &mut self.functions[*function as usize],
            &mut self.total,
        ] {
            hits.samples = hits.samples.saturating_add(more.samples);
            hits.stacks += more.stacks;
        }
    }

    pub fn add(&mut self, circles: Circles, time: u64, instruction: u32, caller: Option<u32>) {
        let (samples, stacks) = (0, 1);
        self.count(instruction, Hits { samples, stacks });
        let function = self.instructions[instruction as usize].0;
        let place = self.instructions.keys()[instruction as usize].0;
        let is_fleeting = self.ancestry(caller).is_fleeting
            || matches!(self.places[place as usize].image, ImageId::Anonymous { .. });
        let last_write = if is_fleeting { self.writes } else { u64::MAX };
        // The widest circle has other processes.
        let width = circles.len() - usize::from(self.ancestry(caller).is_private);
        for kin in &circles[..width] {
            let list = self.lists.entry((*kin, function)).or_default();
            list.stacks.push(Stack {
                time,
                instruction,
                caller,
                last_write,
            });
        }
    }

    /// Whether the timer has come to an instruction far more often than the hardware.
    ///
    /// That happens where interrupts come back on. Those stacks are true, but their numbers tell
    /// how long other code has run.
    fn has_pile(&self, instruction: u32) -> bool {
        let Some((&(place, key), &(function, own))) =
            self.instructions.get_index(instruction as usize)
        else {
            return false;
        };
        let excess = |hits: Hits| {
            let due =
                hits.samples as f64 * self.total.stacks as f64 / self.total.samples.max(1) as f64;
            (hits.stacks as f64 - due, due)
        };
        own.stacks > 2 && {
            let near = (key.saturating_sub(LONGEST_SKID)..=key)
                .filter_map(|key| self.instructions.get(&(place, key)));
            let samples = near
                .map(|(_, hits)| hits.samples)
                .fold(0, u64::saturating_add);
            let (here, due) = excess(Hits { samples, ..own });
            // Stacks that have only moved within their function distort nothing.
            let (in_function, _) = excess(self.functions[function as usize]);
            here > (3.0 * due.sqrt() + 2.0).max(due) && in_function > here / 2.0
        }
    }

    /// The list from which the samples of an instruction in one thread get their stacks.
    pub fn list_for(&mut self, circles: Circles, instruction: u32) -> Option<u32> {
        let function = self.instructions[instruction as usize].0;
        circles.into_iter().find_map(|kin| {
            let index = self.lists.get_index_of(&(kin, function))?;
            if self.lists[index].ready_for != self.writes {
                self.sift(index);
            }
            (!self.lists[index].stacks.is_empty()).then_some(index as u32)
        })
    }

    fn sift(&mut self, list: usize) {
        let mut stacks = std::mem::take(&mut self.lists[list].stacks);
        stacks.retain(|stack| stack.last_write >= self.writes);
        stacks.retain(|stack| {
            let known = self.piles.get(&stack.instruction).copied();
            !known.unwrap_or_else(|| {
                let has_pile = self.has_pile(stack.instruction);
                *self.piles.entry(stack.instruction).or_insert(has_pile)
            })
        });
        stacks.sort_by_key(|stack| stack.time);
        let list = &mut self.lists[list];
        (list.stacks, list.ready_for) = (stacks, self.writes);
    }

    /// Shares `count` samples evenly among the stacks of a list that are nearest to their `time`.
    /// Gives the innermost call of each, and its share.
    pub fn share(
        &mut self,
        list: u32,
        time: u64,
        count: u64,
    ) -> impl Iterator<Item = (Option<u32>, u64)> + '_ {
        let StackList { stacks, turn, .. } = &mut self.lists[list as usize];
        let width = NEAREST.min(stacks.len());
        // A window moves on while the stack after it is nearer than its first.
        let (mut low, mut high) = (0, stacks.len() - width);
        while low < high {
            let middle = low + (high - low) / 2;
            match stacks[middle].time + stacks[middle + width].time < 2 * time {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        let (each, more) = (count / width as u64, count as usize % width);
        let first = std::mem::replace(turn, turn.wrapping_add(more));
        let parts = if each > 0 { width } else { more };
        let nearest = &stacks[low..low + width];
        (0..parts).map(move |part| {
            let stack = nearest[first.wrapping_add(part) % width];
            (stack.caller, each + u64::from(part < more))
        })
    }
}
