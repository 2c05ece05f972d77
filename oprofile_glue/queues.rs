// SPDX-License-Identifier: GPL-2.0

//! The driver's rings as sample queues.

use hwsampler::{
    Config,
    Entry,
    Fault,
    Kind,
    Sampler, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::Arc, //
};
use sample_source::{
    DrainStats,
    Gap,
    Interval,
    Listener,
    Mode,
    Queues,
    Reach,
    Sample,
    Sink, //
};

/// Which samples are wanted. The hardware takes them all.
#[derive(Clone, Copy)]
pub(crate) struct ModeFilter {
    pub(crate) kernel: bool,
    pub(crate) user: bool,
}

pub(crate) struct Rings {
    sampler: Arc<Sampler>,
    interval: Interval,
    filter: ModeFilter,
}

impl Rings {
    pub(crate) fn new(config: Config, cycles_per_us: u64, filter: ModeFilter) -> Result<Self> {
        Ok(Self {
            sampler: Sampler::new(config)?,
            interval: Interval::Facility {
                count: config.interval,
                per_us: cycles_per_us,
            },
            filter,
        })
    }
}

impl Queues for Rings {
    fn intervals(&self) -> &[Interval] {
        core::slice::from_ref(&self.interval)
    }

    fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<KBox<dyn Send>> {
        let adapter = Arc::new(ListenerAdapter(listener), GFP_KERNEL)?;
        Ok(KBox::new(self.sampler.clone().start(adapter)?, GFP_KERNEL)?)
    }

    fn position(&self, cpu: CpuId) -> u64 {
        self.sampler.position(cpu)
    }

    fn mark(&self, cpu: CpuId) {
        self.sampler.mark(cpu);
    }

    fn drain(&self, cpu: CpuId, reach: Reach, sink: &mut dyn Sink) {
        let reach = match reach {
            Reach::Ready => hwsampler::Reach::FullBlocks,
            Reach::Everything => hwsampler::Reach::Everything,
        };
        let mut room = [0; 126];
        let drained = self.sampler.drain(cpu, reach, &mut |mut batch| {
            let mut position = batch.start();
            sink.set_time(batch.time());
            while let Some((first, addresses)) = batch.next_run(&mut room) {
                sink.receive(position, self.filter.sample_of(first), addresses);
                position += addresses.len() as u64;
            }
        });
        let stats = DrainStats {
            overflow: drained.overflow,
            gaps: drained.faults().count() as u64,
            last_gap: drained.faults().last().map(gap_of),
            ..DrainStats::default()
        };
        sink.add_stats(0, &stats);
    }
}

fn gap_of(fault: Fault) -> Gap {
    match fault {
        Fault::DataLost => Gap::Dropped,
        Fault::BrokenRing => Gap::BrokenRing,
        Fault::Unauthorized => Gap::Unauthorized,
        Fault::TakenOver => Gap::TakenOver,
        Fault::Refused => Gap::Refused,
        Fault::NoMemory => Gap::NoMemory,
    }
}

struct ListenerAdapter(Arc<dyn Listener>);

impl hwsampler::Listener for ListenerAdapter {
    fn needs_draining(&self, cpu: CpuId) {
        self.0.needs_draining(cpu);
    }
}

impl ModeFilter {
    fn sample_of(self, entry: Entry) -> Sample {
        let unless_filtered = |is_wanted, mode| if is_wanted { mode } else { Mode::Filtered };
        Sample {
            address: entry.address(),
            tid: entry.tid(),
            event: 0,
            mode: match entry.kind() {
                Kind::User => unless_filtered(self.user, Mode::User),
                Kind::Kernel => unless_filtered(self.kernel, Mode::Kernel),
                Kind::Guest if entry.problem_state() => unless_filtered(self.user, Mode::GuestUser),
                Kind::Guest => unless_filtered(self.kernel, Mode::GuestKernel),
                Kind::Idle => Mode::Idle,
                Kind::Limited => Mode::Filtered,
                Kind::Invalid => Mode::Invalid,
            },
        }
    }
}
