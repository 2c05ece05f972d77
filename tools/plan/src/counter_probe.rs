// SPDX-License-Identifier: MIT OR Apache-2.0

//! Asking perf whether the PMU could sample some events, without sampling them.

use crate::counters::{CounterPlan, CounterSpec, ResolvedCounter};
use anyhow::{bail, ensure, Result};
use oprofile_events::perf::{self, Attributes, Flag};
use rustix::io::Errno;
use std::io;

/// Fails if the PMU could not count a group together, even if nobody else were using it.
pub fn check(counters: &CounterPlan) -> Result<()> {
    counters
        .groups
        .iter()
        .try_for_each(|group| check_group(group))
}

/// perf judges a group when it is opened. This group never starts, because we run no program.
fn open(
    counter: &ResolvedCounter,
    leader: Option<&perf::PerfCounter>,
) -> io::Result<perf::PerfCounter> {
    let ResolvedCounter { spec, event, .. } = counter;
    let attributes = Attributes::new(event.encoding, spec.count, spec.kernel, spec.user)
        .with(Flag::Disabled, leader.is_none())
        .with(Flag::EnableOnExec, leader.is_none());
    perf::PerfCounter::open(&attributes, 0, -1, leader)
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::ACCESS | Errno::PERM | Errno::NOSYS)
    )
}

fn check_group(group: &[ResolvedCounter]) -> Result<()> {
    let mut members = Vec::new();
    for counter in group {
        match open(counter, None) {
            // Without the right to ask, only the start can tell.
            Err(error) if is_forbidden(&error) => return Ok(()),
            Err(_) if !are_available() => bail!(
                "this machine has no counters that interrupt, which is usual in a virtual \
                 machine. Choose the timer with -e TIMER"
            ),
            Err(error) => bail!(
                "this CPU cannot sample {}: {error}. Choose another event, or other KERNEL and \
                 USER flags",
                counter.title()
            ),
            Ok(_) => {}
        }
        let member = open(counter, members.first());
        ensure!(
            member.is_ok(),
            "{} cannot be counted together with the {} before it; move it to another --group",
            counter.title(),
            members.len()
        );
        members.extend(member);
    }
    Ok(())
}

/// Whether cycles can be sampled.
pub fn are_available() -> bool {
    // An ordinary user may be allowed no more.
    let spec = CounterSpec {
        kernel: false,
        ..CounterSpec::default()
    };
    let counter = ResolvedCounter {
        group: None,
        number: 0,
        event: oprofile_events::CounterEvent::unnamed(Default::default()),
        spec,
    };
    open(&counter, None).is_ok()
}

#[test]
fn a_pmu_that_cannot_sample_is_not_taken_for_a_lack_of_rights() {
    let errors = [Errno::OPNOTSUPP, Errno::ACCESS, Errno::NOSYS];
    assert_eq!(
        errors.map(|errno| is_forbidden(&errno.into())),
        [false, true, true]
    );
}
