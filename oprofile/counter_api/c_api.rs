// SPDX-License-Identifier: GPL-2.0

//! The functions of `oprofile_counter.h`.

use super::{
    count::{
        CountConfig,
        SharedCount, //
    },
    header::*,
    registry::{
        self,
        with_count, //
    }, //
};
use kernel::{
    bindings,
    error::from_result,
    prelude::*, //
};
use kext::{
    irq::Frame,
    perf::{
        EventAttr,
        Overflow, //
    }, //
};

type Module = *mut bindings::module;

/// # Invariants
///
/// `function` may be called with `data` on any CPU and in an NMI, until the token's release.
struct Callback {
    function: unsafe extern "C" fn(*mut c_void, *mut bindings::pt_regs),
    data: *mut c_void,
}

// SAFETY: By the type invariants.
unsafe impl Send for Callback {}
// SAFETY: By the type invariants.
unsafe impl Sync for Callback {}

impl Overflow for Callback {
    fn overflow(&self, frame: &Frame, _is_throttled: bool) {
        // SAFETY: By the type invariants.
        unsafe { (self.function)(self.data, frame.as_raw()) }
    }
}

fn config(attributes: &oprofile_counter_attr, callback: Option<Callback>) -> Result<CountConfig> {
    const SIDES: u32 = OPROFILE_COUNTER_KERNEL | OPROFILE_COUNTER_USER;
    let flags = attributes.flags;
    if flags & SIDES == 0 || flags & !(SIDES | OPROFILE_COUNTER_TASK) != 0 {
        return Err(EINVAL);
    }
    Ok(CountConfig {
        event: EventAttr {
            kind: attributes.type_,
            config: attributes.config,
            config1: attributes.config1,
            kernel: flags & OPROFILE_COUNTER_KERNEL != 0,
            user: flags & OPROFILE_COUNTER_USER != 0,
        },
        follows_task: flags & OPROFILE_COUNTER_TASK != 0,
        overflow: match (attributes.period, callback) {
            (0, None) => None,
            (period @ 1.., Some(callback)) => Some((period, KBox::new(callback, GFP_KERNEL)?)),
            _ => return Err(EINVAL),
        },
    })
}

fn status(result: Result) -> c_int {
    from_result(|| result.map(|()| 0))
}

/// # Safety
///
/// A callback in `attributes` must be as the header says.
#[no_mangle]
unsafe extern "C" fn __oprofile_counter_acquire(
    owner: Module,
    attributes: Option<&oprofile_counter_attr>,
    token: Option<&mut core::mem::MaybeUninit<u64>>,
) -> c_int {
    status(
        attributes
            .zip(token)
            .ok_or(EINVAL)
            .and_then(|(attributes, token)| {
                // INVARIANT: By the safety requirements.
                let data = attributes.data;
                let callback = attributes
                    .overflow
                    .map(|function| Callback { function, data });
                token.write(registry::acquire(
                    owner.addr(),
                    config(attributes, callback)?,
                )?);
                Ok(())
            }),
    )
}

#[no_mangle]
extern "C" fn __oprofile_counter_release(owner: Module, token: u64) -> c_int {
    status(registry::release(owner.addr(), token))
}

#[no_mangle]
extern "C" fn __oprofile_counter_start(owner: Module, token: u64) -> c_int {
    status(with_count(owner.addr(), token, SharedCount::start))
}

#[no_mangle]
extern "C" fn __oprofile_counter_stop(owner: Module, token: u64) -> c_int {
    status(with_count(owner.addr(), token, SharedCount::stop))
}

#[no_mangle]
extern "C" fn __oprofile_counter_reset(owner: Module, token: u64) -> c_int {
    status(with_count(owner.addr(), token, SharedCount::reset))
}

#[no_mangle]
extern "C" fn __oprofile_counter_query(
    owner: Module,
    token: u64,
    events: Option<&mut core::mem::MaybeUninit<u64>>,
) -> c_int {
    status(with_count(owner.addr(), token, |count| {
        events.ok_or(EINVAL)?.write(count.query()?);
        Ok(())
    }))
}
