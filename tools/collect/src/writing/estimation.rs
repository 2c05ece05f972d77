// SPDX-License-Identifier: MIT OR Apache-2.0

//! Giving hardware samples the callers that a timer has seen for their functions.

use super::{
    function_bounds::SavedBounds,
    stack_pool::{Hits, StackPool},
};
use crate::{
    config::Config,
    cuts::Cut,
    images::ImageId,
    lent::LentStacks,
    naming::{ChargedImage, Identities},
    pending::PendingSamples,
    sources,
};
use foldhash::HashMap;
use oprofile_record::{Cause, Source};
use oprofile_store::{log::Node, Books, Profile};

/// Beyond this weight, the pool is begun anew after a write.
const MOST_WEIGHT: usize = 300_000;

/// What one profile's writes have in common.
#[derive(Default)]
pub struct Estimator {
    pool: StackPool,
    /// The identities of the pool's images, which the collector may have forgotten.
    identities: Identities,
    bounds: SavedBounds,
    /// The stacks that have come, and those that have not, since the books last had them.
    unbooked: [u64; 2],
}

/// The samples of one write, as they get their callers.
struct Output {
    samples: PendingSamples,
    /// For each of the pool's places and nodes, its number here.
    places: Vec<Option<u32>>,
    nodes: Vec<Option<u32>>,
}

impl Output {
    fn place(&mut self, pool: &StackPool, place: u32) -> u32 {
        let index = place as usize;
        *self.places[index].get_or_insert_with(|| self.samples.place(pool.places[index]))
    }

    /// The node that stands for one of the pool's.
    fn node(&mut self, pool: &StackPool, node: Option<u32>) -> Option<u32> {
        let (mut missing, mut next) = (Vec::new(), node);
        while let Some(index) = next.filter(|index| self.nodes[*index as usize].is_none()) {
            missing.push(index as usize);
            next = pool.nodes.keys()[index as usize].caller;
        }
        let mut caller = next.and_then(|index| self.nodes[index as usize]);
        for index in missing.into_iter().rev() {
            let Node { place, key, .. } = pool.nodes.keys()[index];
            let place = self.place(pool, place);
            // The pool has no two equal nodes.
            self.samples.nodes.push(Node { caller, place, key });
            caller = Some(self.samples.nodes.len() as u32 - 1);
            self.nodes[index] = caller;
        }
        caller
    }
}

/// All that one write's estimate goes by.
pub struct Write<'a> {
    pub config: &'a Config,
    pub profile: &'a Profile,
    /// Gets those of the images that only earlier stacks have led through.
    pub identities: &'a mut Identities,
    pub books: &'a mut Books,
}

impl Estimator {
    /// Returns `samples`, with a stack for each of the hardware's.
    pub fn estimate(
        &mut self,
        mut samples: PendingSamples,
        lent: LentStacks,
        write: Write<'_>,
    ) -> PendingSamples {
        self.identities.extend(write.identities.drain());
        self.pool.begin_write();
        self.bounds.begin_write();
        let runs = samples.take_runs();
        let (places, nodes) = self.import(&samples, &lent, &write);
        let pool = &mut self.pool;
        let circles = Vec::from_iter(samples.threads.iter().map(|it| pool.circles_of(it)));
        let is_hardware = |source: &Source| matches!(source, Source::Hardware { .. });
        let source_of = |series: u32| samples.sources[series as usize];
        for run in (runs.list().iter()).filter(|run| is_hardware(&source_of(run.origin.series))) {
            for (node, samples) in runs.samples_of(run, usize::MAX) {
                pool.count(
                    nodes[node as usize].instruction,
                    Hits { samples, stacks: 0 },
                );
            }
        }
        for stack in &lent.stacks {
            let instruction = nodes[stack.instruction as usize].instruction;
            let caller = stack.caller.map(|caller| nodes[caller as usize].own);
            pool.add(
                circles[stack.thread as usize],
                stack.time,
                instruction,
                caller,
            );
        }

        let mut output = Output {
            samples: PendingSamples::default(),
            places: vec![None; pool.places.len()],
            nodes: vec![None; pool.nodes.len()],
        };
        let (mut lists, mut shares) = (vec![None; nodes.len()], Vec::new());
        let mut cuts = HashMap::<_, u64>::default();
        for run in runs.list() {
            let (source, thread) = (source_of(run.origin.series), run.origin.thread);
            let cpu = run.origin.cpu.unwrap_or(0);
            let number = output.samples.begin(source, cpu, thread, run.time);
            for (index, count) in runs.samples_of(run, usize::MAX) {
                let (index, node) = (index as usize, samples.nodes[index as usize]);
                let own = |node: Option<u32>| node.map(|node| nodes[node as usize].own);
                let list = match lists[index] {
                    Some((known, list)) if known == thread => list,
                    _ => pool.list_for(circles[thread as usize], nodes[index].instruction),
                };
                lists[index] = Some((thread, list));
                match list {
                    _ if !is_hardware(&source) => shares.push((own(node.caller), count)),
                    Some(list) => shares.extend(pool.share(list, run.time.middle(), count)),
                    None => shares.push((own(lent.unseen[thread as usize]), count)),
                }
                let (place, key) = (output.place(pool, places[node.place as usize]), node.key);
                for (caller, count) in shares.drain(..) {
                    if let Some(cut) = pool.cut_of(caller).filter(|_| is_hardware(&source)) {
                        *cuts.entry((source, cpu, cut)).or_default() += count;
                    }
                    let caller = output.node(pool, caller);
                    let node = output.samples.node(Node { caller, place, key });
                    output.samples.add(number, node, count);
                }
            }
        }
        for ((source, cpu, cut), count) in cuts {
            let stats = sources::cpu_stats(write.books, write.config, source, cpu.into());
            stats.count(Cut::cause(cut).unwrap_or(Cause::STACK_DROPPED), count);
        }
        let [stacks, lost] = &mut self.unbooked;
        (*stacks, *lost) = (
            *stacks + lent.stacks.len() as u64,
            lost.saturating_add(lent.lost),
        );
        if let Some(source) = samples.sources.iter().copied().find(is_hardware) {
            let stats = write
                .books
                .source_like(&sources::empty_stats(write.config, source));
            stats.stacks = Some(std::mem::take(&mut self.unbooked));
        }

        write.identities.clone_from(&self.identities);
        if self.pool.weight() + 8 * self.identities.len() > MOST_WEIGHT {
            (self.pool, self.identities) = Default::default();
        }
        output.samples.threads = samples.threads;
        output.samples
    }

    /// Puts the places and the nodes of `samples` into the pool, and returns their numbers there.
    fn import(
        &mut self,
        samples: &PendingSamples,
        lent: &LentStacks,
        write: &Write<'_>,
    ) -> (Vec<u32>, Vec<Imported>) {
        let (pool, session) = (&mut self.pool, &write.config.session);
        let places = Vec::from_iter(
            samples
                .places
                .iter()
                .map(|it| pool.places.insert_full(*it).0 as u32),
        );
        let bounds_of = |place: &ChargedImage| {
            let id = self.identities.get(&place.image)?.id.as_ref()?;
            match place.image {
                ImageId::Kernel => self.bounds.of_kernel(session, id),
                ImageId::Module(_) => self.bounds.of_module(session, id),
                ImageId::Anonymous { .. } | ImageId::File(_) => {
                    self.bounds.of_process(session, write.profile, id)
                }
                _ => None,
            }
        };
        let bounds = Vec::from_iter(samples.places.iter().map(bounds_of));
        let mut is_caller = vec![false; samples.nodes.len()];
        let callers = samples.nodes.iter().map(|node| node.caller);
        let callers = callers.chain(lent.stacks.iter().map(|stack| stack.caller));
        for caller in callers.chain(lent.unseen.iter().copied()).flatten() {
            is_caller[caller as usize] = true;
        }
        let mut nodes = Vec::<Imported>::with_capacity(samples.nodes.len());
        for (index, &Node { caller, place, key }) in samples.nodes.iter().enumerate() {
            let (image, bounds) = (
                samples.places[place as usize].image,
                &bounds[place as usize],
            );
            let start = || {
                let address = key.wrapping_add(image.anonymous_start());
                // A file's map names only a part of it, such as V8's built-in functions.
                let listed = lent.functions.get(index).copied().flatten();
                listed.or_else(|| bounds.as_ref()?.start_at(address))
            };
            let (place, mut imported) = (places[place as usize], Imported::default());
            if caller.is_none() {
                imported.instruction = pool.instruction(place, key, start());
            }
            if is_caller[index] {
                let caller = caller.map(|caller| nodes[caller as usize].own);
                imported.own = pool.node(Node { caller, place, key });
            }
            nodes.push(imported);
        }
        (places, nodes)
    }
}

/// What stands for a node in the pool.
#[derive(Default)]
struct Imported {
    /// The node there, if it is a call.
    own: u32,
    /// The instruction there, if it has no caller.
    instruction: u32,
}
