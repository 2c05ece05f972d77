// SPDX-License-Identifier: GPL-2.0

//! All sources behind two functions, so that no other stage knows which there are.

use super::{
    registry::{
        selected,
        SELECTABLE, //
    },
    timer::Timer, //
};
use kernel::{
    prelude::*,
    sync::Arc, //
};
use sample_source::{
    Knobs,
    Queues,
    Request,
    Source, //
};

/// The directories of knobs of all sources.
pub(crate) fn knobs() -> impl Iterator<Item = &'static Knobs> {
    let of_selectable = SELECTABLE.iter().flat_map(|source| source.knobs());
    Iterator::chain(of_selectable, Timer.knobs())
}

/// Allocates the queues of the selected source.
pub(crate) fn prepare(request: Request) -> Result<Arc<dyn Queues>> {
    match selected() {
        Some(source) => source.prepare(request),
        None => Timer.prepare(request),
    }
}
