// SPDX-License-Identifier: GPL-2.0

//! Tries on one CPU what the emulator's model only assumes, and logs a line for each answer.

mod experiments;
#[allow(dead_code)]
#[path = "../hwsampler/facility.rs"]
mod facility;
mod raw_sampler;

use experiments::{
    Behaviour,
    BLOCK_TIME, //
};
use facility::Alert;
use kernel::{
    cpu::CpuId,
    interrupt::LocalInterruptDisabled,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc, //
    },
    time::{
        delay::fsleep,
        Delta, //
    }, //
};
use kext_base::{
    cpu,
    s390::{
        alert::{
            self,
            Subclass, //
        },
        sampling::{
            self,
            Reservation, //
        }, //
    }, //
};
use raw_sampler::{
    RawSampler,
    SecondEntry, //
    TestRing,
};

module! {
    type: FacilityProbe,
    name: "facility_probe",
    description: "Compares the sampling facility with the emulator's model of it",
    license: "GPL",
    imports_ns: ["HWSAMPLER"],
}

const PERIOD_US: u64 = 20;
/// An experiment keeps interrupts off for up to 524 periods.
const LONGEST_PERIOD_NS: u64 = 40_000;
/// A partition can lose its CPU in the middle of an experiment.
const TRIES: usize = 5;

/// The parameter of the last alert.
struct LastAlert(Atomic<u32>);

impl alert::Handler for LastAlert {
    fn alert(&self, here: &LocalInterruptDisabled, parameter: u32) {
        self.0.store(parameter, Relaxed);
        if Alert::from(parameter).ring_is_broken() {
            // The next experiment tries again.
            let _ = facility::disable(here);
        }
    }
}

struct Runner<'a> {
    cpu: CpuId,
    memory: &'a TestRing,
    alerts: &'a LastAlert,
}

impl Runner<'_> {
    fn run<R: Send>(
        &self,
        second_entry: SecondEntry,
        work: impl FnOnce(&RawSampler<'_>) -> Result<R> + Send,
    ) -> Result<R> {
        cpu::run_on(self.cpu, |here| {
            let info = facility::query(here)?;
            let speed = info.machine.cycles_per_us().get();
            let interval = (PERIOD_US * speed).max(info.min_interval);
            let nanoseconds = interval
                .saturating_mul(1000)
                .checked_div(speed)
                .filter(|period| *period <= LONGEST_PERIOD_NS)
                .ok_or(ERANGE)?;
            let sampler = RawSampler {
                here,
                memory: self.memory,
                interval,
                period: Delta::from_nanos(nanoseconds as i64),
            };
            sampler.reset(second_entry)?;
            work(&sampler)
        })?
    }

    /// The alert that follows the first block.
    fn alert_of(&self, second_entry: SecondEntry) -> Result<Alert> {
        self.run(second_entry, |sampler| {
            self.alerts.0.store(0, Relaxed);
            sampler.start(false).map(|()| sampler.wait(BLOCK_TIME))
        })?;
        fsleep(Delta::from_millis(10));
        Ok(self.alerts.0.load(Relaxed).into())
    }

    fn report_all(&self) {
        for (name, experiment) in experiments::ALL {
            report(name, || self.run(SecondEntry::SecondBlock, experiment));
        }
        report("block-alert", || {
            Ok(Behaviour::of(
                self.alert_of(SecondEntry::Alert)?.block_full(),
                false,
            ))
        });
        report("bad-address", || {
            Ok(Behaviour::of(
                self.alert_of(SecondEntry::Nowhere)?.invalid_address(),
                true,
            ))
        });
        report("bad-link", || {
            Ok(Behaviour::of(
                self.alert_of(SecondEntry::DoubleLink)?
                    .incorrect_table_entry(),
                true,
            ))
        });
    }
}

/// Logs the reading that most tries give.
fn report(name: &str, experiment: impl Fn() -> Result<Behaviour>) {
    let behaviours = [(); TRIES].map(|()| experiment().unwrap_or(Behaviour::Neither));
    let votes = |behaviour: &Behaviour| {
        behaviours
            .iter()
            .filter(|other| *other == behaviour)
            .count()
    };
    let winner = behaviours.into_iter().max_by_key(votes);
    pr_info!("{name} {}\n", winner.unwrap_or(Behaviour::Neither).word());
}

struct FacilityProbe;

impl kernel::Module for FacilityProbe {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let cpu = cpu::online()
            .next()
            .filter(|_| sampling::installed())
            .ok_or(ENODEV)?;
        let reservation = Reservation::new(c"facility_probe")?;
        let alerts = Arc::new(LastAlert(Atomic::new(0)), GFP_KERNEL)?;
        let _handler = alert::Registration::new(alerts.clone())?;
        if Subclass::is_open() || cpu::run_on(cpu, facility::query)??.state.enabled() {
            return Err(EBUSY);
        }
        let _subclass = Subclass::open();
        let memory = TestRing::new()?;
        let runner = Runner {
            cpu,
            memory: &memory,
            alerts: &alerts,
        };
        runner.report_all();

        let last = cpu::run_on(cpu, |here| {
            facility::disable(here).and_then(|()| facility::query(here))
        });
        if last??.state.enabled() {
            return Err(EIO);
        }
        // Otherwise perf may have come meanwhile and saved our cursor, so four pages are given up.
        if reservation.is_some() {
            // SAFETY: Only that CPU's sampler has been started, and it is disabled.
            unsafe { TestRing::free(memory) };
        }
        Ok(Self)
    }
}
