// SPDX-License-Identifier: GPL-2.0

//! Uses `hwsampler` without OProfile: samples its own loading on one CPU, and logs what it got.

use hwsampler::{
    Config,
    Kind,
    Listener,
    Reach,
    Sampler, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc, //
    },
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};

module! {
    type: SamplerUser,
    name: "sampler_user",
    description: "A user of the hwsampler API",
    license: "GPL",
    imports_ns: ["HWSAMPLER"],
}

struct Alerts(Atomic<u64>);

impl Listener for Alerts {
    fn needs_draining(&self, _cpu: CpuId) {
        self.0.add(1, Relaxed);
    }
}

fn spin(milliseconds: i64) {
    let start = Instant::<Monotonic>::now();
    while start.elapsed() < Delta::from_millis(milliseconds) {}
}

/// Drains, and logs under the name of the `phase`.
fn report(phase: &str, sampler: &Sampler) {
    let (cpu, tid) = (CpuId::current(), current!().pid() as u32);
    let (mut own, mut end) = (0, 0);
    let drained = sampler.drain(cpu, Reach::Everything, &mut |batch| {
        end = batch.start();
        for entry in batch {
            own += u64::from(entry.kind() == Kind::Kernel && entry.tid() == tid);
            end += 1;
        }
    });
    let (lost, position) = (drained.overflow, sampler.position(cpu));
    pr_info!("{phase} {own} own, {lost} lost, ends at {end} of {position}\n");
}

struct SamplerUser;

impl kernel::Module for SamplerUser {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let cycles_per_ms = hwsampler::capabilities()?.cycles_per_us * 1000;
        let config = Config {
            interval: cycles_per_ms,
            blocks: 2,
        };
        let sampler = Sampler::new(config)?;
        let alerts = Arc::new(Alerts(Atomic::new(0)), GFP_KERNEL)?;

        let mut sampling = sampler.clone().start(alerts.clone())?;
        let second = Sampler::new(config)?.start(alerts.clone()).err();
        pr_info!("second {}\n", second.map_or(0, Error::to_errno));
        spin(100);
        report("slow", &sampler);

        sampling.set_interval(cycles_per_ms / 10)?;
        spin(10);
        report("fast", &sampler);

        // Nothing drains, so the ring overflows.
        spin(100);
        drop(sampling);
        report("full", &sampler);
        pr_info!("alerts {}\n", alerts.0.load(Relaxed));
        Ok(Self)
    }
}
