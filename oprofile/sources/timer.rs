// SPDX-License-Identifier: GPL-2.0

//! The timer source: a pinned high-resolution timer on each CPU.

use super::{
    jitter::Jitter,
    queue::{
        self,
        DropCounts,
        Queue, //
    },
    registry, //
};
use crate::uapi;
use kernel::{
    cpu::CpuId,
    impl_has_hr_timer,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_mutex,
        Arc,
        ArcBorrow,
        Mutex, //
    },
    time::{
        hrtimer::{
            ArcHrTimerHandle,
            HrTimer,
            HrTimerCallback,
            HrTimerCallbackContext,
            HrTimerExpires,
            HrTimerPointer,
            HrTimerRestart,
            RelativePinnedHardMode, //
        },
        Delta,
        Instant,
        Monotonic, //
    }, //
};
use kext::irq::Frame;
use kext_base::{
    cpu::{
        self,
        LazyPerCpu,
        PerCpu, //
    },
    hotplug::{
        self,
        Hotplug, //
    }, //
};
use sample_source::{
    flag,
    DrainStats,
    Gap,
    Interval,
    Knob,
    Knobs,
    Listener,
    Queues,
    Reach,
    Request,
    Sink,
    Source,
    Write, //
};

const MIN_INTERVAL_NS: u64 = uapi::OPROFILE_MIN_TIMER_NS as u64;
const MAX_INTERVAL_NS: u64 = uapi::OPROFILE_MAX_TIMER_NS as u64;

static INTERVAL_NS: Atomic<u64> = Atomic::new(kext::time::TICK_NS);

const KNOBS: [Knob; 2] = [
    Knob {
        name: "enabled",
        read: || registry::selected().is_none().into(),
        write: Write::WhileStopped(|value| registry::select_timer(flag(value)?)),
    },
    Knob {
        name: "interval_ns",
        read: || INTERVAL_NS.load(Relaxed),
        write: Write::Always(|value| {
            let interval = if value == 0 {
                kext::time::TICK_NS
            } else {
                value
            };
            INTERVAL_NS.store(interval.clamp(MIN_INTERVAL_NS, MAX_INTERVAL_NS), Relaxed);
            Ok(())
        }),
    },
];

pub(crate) struct Timer;

impl Source for Timer {
    fn knobs(&self) -> &'static [Knobs] {
        &[Knobs {
            directory: "timer",
            knobs: &KNOBS,
        }]
    }

    fn prepare(&self, request: Request) -> Result<Arc<dyn Queues>> {
        let interval_ns = INTERVAL_NS.load(Relaxed);
        TimerQueues::prepare(request, interval_ns, Interval::Timer)
    }
}

impl Timer {
    /// Allocates queues whose samples serve only for their stacks.
    pub(super) fn prepare_for_stacks(
        &self,
        mut request: Request,
        interval_ns: u64,
    ) -> Result<Arc<dyn Queues>> {
        // A sample without its stack would be of no use.
        request.queue_length = request.queue_length.max(Queue::length_for_stacks(&request));
        TimerQueues::prepare(
            request,
            interval_ns.min(MAX_INTERVAL_NS),
            Interval::StackTimer,
        )
    }
}

struct CpuQueue {
    queue: Queue,
    dropped: DropCounts,
}

struct TimerQueues {
    interval_ns: u64,
    intervals: [Interval; 1],
    request: Request,
    cpus: LazyPerCpu<Arc<CpuQueue>>,
    /// Whether a CPU has come online without the memory for its timer, since its last drain.
    unsampled: PerCpu<Atomic<bool>>,
}

impl TimerQueues {
    fn prepare(
        request: Request,
        interval_ns: u64,
        interval: fn(u64) -> Interval,
    ) -> Result<Arc<dyn Queues>> {
        Queue::check_room(&request, cpu::online().count())?;
        let queues = Self {
            interval_ns,
            intervals: [interval(interval_ns)],
            request,
            cpus: LazyPerCpu::new()?,
            unsampled: PerCpu::new(GFP_KERNEL, |_| Ok(Atomic::new(false)))?,
        };
        Ok(Arc::new(queues, GFP_KERNEL)?)
    }

    fn allocate(&self, cpu: CpuId) -> Result<&Arc<CpuQueue>> {
        self.cpus.get_or_make(cpu, || {
            Queue::check_room(&self.request, 1)?;
            let queue = CpuQueue {
                queue: Queue::new(&self.request)?,
                dropped: DropCounts::new(),
            };
            Ok(Arc::new(queue, GFP_KERNEL)?)
        })
    }
}

impl Queues for TimerQueues {
    fn intervals(&self) -> &[Interval] {
        &self.intervals
    }

    fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<KBox<dyn Send>> {
        let timers = try_pin_init!(Timers {
            queues: self,
            listener,
            running <- new_mutex!(PerCpu::new(GFP_KERNEL, |_| Ok(None))?),
            has_started: Atomic::new(false),
        });
        let timers = Arc::pin_init(timers, GFP_KERNEL)?;
        let registration = hotplug::Registration::new(c"oprofile/timer:online", timers.clone())?;
        timers.has_started.store(true, Relaxed);
        Ok(KBox::new(registration, GFP_KERNEL)?)
    }

    fn position(&self, cpu: CpuId) -> u64 {
        self.cpus.get(cpu).map_or(0, |own| own.queue.position())
    }

    fn drain(&self, cpu: CpuId, _reach: Reach, sink: &mut dyn Sink) {
        let mut stats = match self.unsampled[cpu].xchg(false, Relaxed) {
            true => DrainStats::of_gap(Gap::NoMemory),
            false => DrainStats::default(),
        };
        if let Some(own) = self.cpus.get(cpu) {
            own.queue.drain(sink);
            own.dropped.take(&mut stats);
        }
        sink.add_stats(0, &stats);
    }
}

/// Keeps a timer running on each online CPU.
#[pin_data]
struct Timers {
    queues: Arc<TimerQueues>,
    listener: Arc<dyn Listener>,
    /// Dropping a handle cancels its timer.
    #[pin]
    running: Mutex<PerCpu<Option<ArcHrTimerHandle<Ticker>>>>,
    /// Whether the CPUs that were online at the start have all started.
    has_started: Atomic<bool>,
}

impl Timers {
    fn start(&self, cpu: CpuId) -> Result {
        let own = self.queues.allocate(cpu)?.clone();
        // CPUs that fired together would see a program's threads in step.
        let seed = kext::time::real_ns() ^ u64::from(cpu.as_u32()) << 48;
        let mut jitter = Jitter { offset: 0, seed };
        // The first slice begins now, and not one interval later.
        jitter.next(self.queues.interval_ns, 0);
        let ticker = pin_init!(Ticker {
            timer <- HrTimer::new(),
            cpu,
            own,
            queues: self.queues.clone(),
            listener: self.listener.clone(),
            offset: Atomic::new(jitter.offset),
            seed: Atomic::new(jitter.seed),
        });
        let ticker = Arc::pin_init(ticker, GFP_KERNEL)?;
        self.running.lock()[cpu] = Some(ticker.start(Delta::from_nanos(jitter.offset as i64)));
        Ok(())
    }
}

impl Hotplug for Timers {
    fn online(&self, cpu: CpuId) -> Result {
        let started = self.start(cpu);
        if !self.has_started.load(Relaxed) {
            return started;
        }
        // A profiler is no reason to keep a CPU offline.
        if started.is_err() {
            self.queues.unsampled[cpu].store(true, Relaxed);
        }
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        self.running.lock()[cpu] = None;
    }
}

#[pin_data]
struct Ticker {
    #[pin]
    timer: HrTimer<Self>,
    cpu: CpuId,
    own: Arc<CpuQueue>,
    queues: Arc<TimerQueues>,
    listener: Arc<dyn Listener>,
    /// `offset` and `seed` are the timer's [`Jitter`], which only its callback uses.
    offset: Atomic<u64>,
    seed: Atomic<u64>,
}

impl Ticker {
    fn next_delay(&self, late: Delta) -> Delta {
        let mut jitter = Jitter {
            offset: self.offset.load(Relaxed),
            seed: self.seed.load(Relaxed),
        };
        let delay = jitter.next(self.queues.interval_ns, late.as_nanos().max(0) as u64);
        self.offset.store(jitter.offset, Relaxed);
        self.seed.store(jitter.seed, Relaxed);
        Delta::from_nanos(delay as i64)
    }
}

impl_has_hr_timer! {
    impl HasHrTimer<Self> for Ticker {
        mode: RelativePinnedHardMode<Monotonic>,
        field: self.timer
    }
}

impl HrTimerCallback for Ticker {
    type Pointer<'a> = Arc<Self>;

    fn run(
        this: ArcBorrow<'_, Self>,
        mut timer: HrTimerCallbackContext<'_, Self>,
    ) -> HrTimerRestart {
        let (CpuQueue { queue, dropped }, request) = (&*this.own, &this.queues.request);
        let mut now = Instant::now();
        let now_ns = HrTimerExpires::as_nanos(&now) as u64;
        Frame::with_current(|frame| {
            queue.push(queue::sample_of(frame, 0), now_ns, frame, request, dropped)
        });
        if queue.is_filling() {
            this.listener.needs_draining(this.cpu);
        }
        // Callers can take longer than an interval.
        if request.depth > 0 {
            now = Instant::now();
        }
        timer.forward(now, this.next_delay(now - this.timer.expires()));
        HrTimerRestart::Restart
    }
}
