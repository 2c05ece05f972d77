// SPDX-License-Identifier: GPL-2.0

//! The part of the event buffer that a few CPUs write to, so that they never wait for the others.

use super::{
    cookies::KnownCookies,
    cuts::Cuts,
    stream::Encoder, //
};
use crate::uapi::OPROFILE_MAX_CGROUP_PATH;
use core::mem;
use kernel::{
    prelude::*,
    sync::{
        new_condvar,
        CondVar,
        LockClassKey,
        Mutex, //
    }, //
};

/// Half of a lane. Writers fill one half, while a read copies from the other.
pub(super) struct Half {
    pub(super) words: KVVec<u64>,
    pub(super) cuts: KBox<Cuts>,
}

impl Half {
    pub(super) fn new(size: usize) -> Result<Self> {
        Ok(Self {
            words: KVVec::from_elem(0, size, GFP_KERNEL)?,
            cuts: KBox::init(Cuts::NONE, GFP_KERNEL)?,
        })
    }
}

/// All that a lane's mutex protects.
pub(super) struct LaneState {
    pub(super) half: Half,
    pub(super) encoder: Encoder,
    pub(super) cookies: KnownCookies,
    /// Room for the path of a cgroup.
    pub(super) path: KVec<u8>,
    /// The bytes that are copied of a stack, at most.
    pub(super) stack_bytes: usize,
    /// Whether the reader has been woken for what the lane holds.
    pub(super) has_woken: bool,
    /// Whether a writer has waited for the next read in vain.
    pub(super) is_stalled: bool,
}

impl LaneState {
    /// Ends the present piece. The next one is understood whatever the reader has before it.
    pub(super) fn cut(&mut self) {
        self.half.cuts.add(self.encoder.length());
        self.encoder.forget_context();
    }
}

#[pin_data]
pub(super) struct Lane {
    #[pin]
    pub(super) state: Mutex<LaneState>,
    /// Is notified when a read has taken what the lane held.
    #[pin]
    pub(super) emptied: CondVar,
}

impl Lane {
    /// Makes a lane of `size` words, whose mutex has this `name` and `class` for lockdep.
    pub(super) fn new(
        size: usize,
        name: &'static CStr,
        class: Pin<&'static LockClassKey>,
    ) -> Result<Pin<KBox<Self>>> {
        let state = LaneState {
            half: Half::new(size)?,
            encoder: Encoder::default(),
            cookies: KnownCookies::default(),
            path: KVec::from_elem(0, OPROFILE_MAX_CGROUP_PATH as usize, GFP_KERNEL)?,
            stack_bytes: 0,
            has_woken: false,
            is_stalled: false,
        };
        let lane = pin_init!(Self {
            state <- Mutex::new(state, name, class),
            emptied <- new_condvar!(),
        });
        KBox::pin_init(lane, GFP_KERNEL)
    }

    /// Exchanges what the lane holds for a half that has been read. `state` is the lane's own.
    pub(super) fn empty_into(&self, state: &mut LaneState, outgoing: &mut Half) {
        state.cut();
        outgoing.cuts.clear();
        mem::swap(&mut state.half, outgoing);
        state.encoder.restart();
        (state.has_woken, state.is_stalled) = (false, false);
        self.emptied.notify_all();
    }
}
