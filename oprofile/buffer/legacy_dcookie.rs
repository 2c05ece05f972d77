// SPDX-License-Identifier: GPL-2.0

//! The system call `lookup_dcookie`, with which OProfile's own daemon gets the path of a cookie.

use super::event_buffer::EventBuffer;
use kernel::prelude::*;
use kext::{
    dcookie::{
        Registration,
        Resolver, //
    },
    path::OwnedPath, //
};

/// Keeps the system call answered from one event buffer.
pub(crate) type DcookieRegistration = Registration<EventBuffer>;

impl Resolver for EventBuffer {
    fn resolve(&self, cookie: u64) -> Result<OwnedPath> {
        let state = self.state.lock();
        state.cookies.path(cookie).cloned().ok_or(EINVAL)
    }
}
