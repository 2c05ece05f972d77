// SPDX-License-Identifier: GPL-2.0

//! All sources behind two functions, so that no other stage knows which there are.

use super::{
    registry::{
        selected,
        SELECTABLE, //
    },
    timer::Timer, //
};
use kernel::prelude::*;
use sample_source::{
    Interval,
    Knobs,
    QueueSet,
    Request,
    Source, //
};

/// However fast the hardware samples, stacks are taken no more often than this.
const SHORTEST_STACK_INTERVAL_NS: u64 = 1_000_000;

/// The directories of knobs of all sources.
pub(crate) fn knobs() -> impl Iterator<Item = &'static Knobs> {
    let of_selectable = SELECTABLE.iter().flat_map(|source| source.knobs());
    Iterator::chain(of_selectable, Timer.knobs())
}

/// Allocates the queues of the selected source.
///
/// If that is asked for callers and cannot see them, the timer takes a stack for every
/// `samples_per_stack` of its samples, unless that is 0.
pub(crate) fn prepare(request: Request, samples_per_stack: u64) -> Result<QueueSet> {
    let alone = |main| QueueSet { main, stacks: None };
    let Some(source) = selected() else {
        return Timer.prepare(request).map(alone);
    };
    if request.depth == 0 || samples_per_stack == 0 || source.sees_callers() {
        return source.prepare(request).map(alone);
    }
    let main = source.prepare(Request {
        depth: 0,
        ..request.clone()
    })?;
    let &[Interval::Facility { count, per_us }] = main.intervals() else {
        return Err(EOPNOTSUPP);
    };
    let interval_ns = (count.saturating_mul(samples_per_stack).saturating_mul(1000))
        .checked_div(per_us)
        .ok_or(EINVAL)?;
    let stacks = Timer.prepare_for_stacks(request, interval_ns.max(SHORTEST_STACK_INTERVAL_NS))?;
    Ok(QueueSet {
        main,
        stacks: Some(stacks),
    })
}
