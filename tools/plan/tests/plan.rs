// SPDX-License-Identifier: MIT OR Apache-2.0

//! What is sampled on each kind of machine, for each kind of request.

use oprofile_plan::{Capabilities, Events, Facility, Plan, Request, SourceKind, Support};

fn machine(hardware: Support<Facility>, counters: Support<()>) -> Capabilities {
    Capabilities {
        hardware,
        counters,
        timer_intervals: 10_000..=1_000_000_000,
        timer_varies: true,
    }
}

fn partition() -> Capabilities {
    let facility = Facility {
        intervals: 22_032..=180_464_112,
        cycles_per_second: 5_508_000_000,
    };
    machine(Support::Available(facility), Support::NotOnPlatform)
}

fn guest_of_z() -> Capabilities {
    machine(Support::Unavailable("no facility"), Support::NotOnPlatform)
}

fn laptop() -> Capabilities {
    machine(Support::NotOnPlatform, Support::Available(()))
}

fn request(events: &str, machine: &Capabilities) -> Request {
    let words = Vec::from_iter(events.split_terminator(',').map(String::from));
    let events = Events::parse(&words, machine.platform()).unwrap();
    Request {
        events,
        is_short: true,
        ..Request::default()
    }
}

#[test]
fn the_best_source_is_the_best_that_can_do_the_job() {
    for (machine, rate, has_stacks, best) in [
        (partition(), None, false, SourceKind::Hardware),
        (partition(), None, true, SourceKind::Hardware),
        (guest_of_z(), None, false, SourceKind::Timer),
        (laptop(), None, true, SourceKind::Counters),
        (laptop(), Some(100), false, SourceKind::Timer),
    ] {
        let request = Request {
            rate,
            has_stacks,
            ..request("default", &machine)
        };
        let plan = Plan::new(&request, &machine).unwrap();
        assert_eq!((plan.source, plan.is_source_chosen), (best, false));
        assert_eq!(plan.counters.is_some(), best == SourceKind::Counters);
    }
}

#[test]
fn an_interval_in_cycles_stays_exact_unless_a_rate_replaces_it() {
    let (machine, mut request) = (
        partition(),
        request("HWSAMPLING:550800:0:0:1", &partition()),
    );
    let plan = Plan::checked(&request, &machine).unwrap();
    assert_eq!(
        (plan.hardware_interval, plan.hardware_modes),
        (Some(550_800), Some([false, true]))
    );

    request.rate = Some(1000);
    let plan = Plan::checked(&request, &machine).unwrap();
    assert!((5_480_000..5_536_000).contains(&plan.hardware_interval.unwrap()));
    assert_eq!(plan.timer_interval, Some(1_000_000));
}

#[test]
fn a_lasting_profile_leaves_alone_what_nobody_has_asked_for() {
    let plan = Plan::new(&Request::default(), &partition()).unwrap();
    assert_eq!(
        (
            plan.hardware_interval,
            plan.hardware_modes,
            plan.timer_interval
        ),
        (None, None, None)
    );
}

#[test]
fn what_the_machine_cannot_do_is_refused_with_its_cause() {
    for (machine, events, rate, has_stacks, cause) in [
        (
            guest_of_z(),
            "HWSAMPLING",
            None,
            false,
            "offers no hardware sampling",
        ),
        (laptop(), "HWSAMPLING", None, false, "only IBM Z"),
        (partition(), "", Some(1), false, "from 31 to 250000 Hz"),
        (laptop(), "CPU_CYCLES", Some(100), false, "has no rate"),
    ] {
        let request = Request {
            rate,
            has_stacks,
            ..request(events, &machine)
        };
        let error = Plan::checked(&request, &machine).unwrap_err().to_string();
        assert!(error.contains(cause), "{events}: {error}");
    }
}
