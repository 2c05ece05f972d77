// SPDX-License-Identifier: GPL-2.0

//! The timer source: a pinned high-resolution timer on each CPU.

use crate::{
    queue::{
        self,
        Queue,
        Shortfall, //
    },
    sources,
    uapi, //
};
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
            HrTimerPointer,
            HrTimerRestart,
            RelativePinnedHardMode, //
        },
        Delta,
        Monotonic, //
    }, //
};
use kext::{
    cpu::PerCpu,
    hotplug::{
        self,
        Hotplug, //
    },
    irq::Frame, //
};
use sample_source::{
    flag,
    Interval,
    Knob,
    Knobs,
    Listener,
    Notes,
    Queues,
    Reach,
    Request,
    Sink,
    Source,
    Write, //
};

const MIN_INTERVAL_NS: u64 = uapi::OPROFILE_MIN_TIMER_NS as u64;
const MAX_INTERVAL_NS: u64 = uapi::OPROFILE_MAX_TIMER_NS as u64;

static INTERVAL_NS: Atomic<u64> = Atomic::new(kext::TICK_NS);

const KNOBS: [Knob; 2] = [
    Knob {
        name: "enabled",
        read: || sources::timer_is_selected().into(),
        write: Write::WhileStopped(|value| sources::select_timer(flag(value)?)),
    },
    Knob {
        name: "interval_ns",
        read: || INTERVAL_NS.load(Relaxed),
        write: Write::Always(|value| {
            let interval = if value == 0 { kext::TICK_NS } else { value };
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
        Queue::check_room(request.queue_length)?;
        let interval_ns = INTERVAL_NS.load(Relaxed);
        let queues = TimerQueues {
            interval_ns,
            intervals: [Interval::Nanoseconds(interval_ns)],
            request,
            queues: PerCpu::new(GFP_KERNEL, |_| {
                Ok((Queue::new(request.queue_length)?, Shortfall::new()))
            })?,
        };
        Ok(Arc::new(queues, GFP_KERNEL)?)
    }
}

struct TimerQueues {
    interval_ns: u64,
    intervals: [Interval; 1],
    request: Request,
    queues: PerCpu<(Queue, Shortfall)>,
}

impl Queues for TimerQueues {
    fn intervals(&self) -> &[Interval] {
        &self.intervals
    }

    fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<KBox<dyn Send>> {
        let timers = PerCpu::new(GFP_KERNEL, |cpu| {
            let (queues, listener) = (self.clone(), listener.clone());
            let ticker = pin_init!(Ticker {
                timer <- HrTimer::new(),
                cpu,
                queues,
                listener,
            });
            Ok(CpuTimer {
                ticker: Arc::pin_init(ticker, GFP_KERNEL)?,
                running: KBox::pin_init(new_mutex!(None), GFP_KERNEL)?,
            })
        })?;
        let timers = Arc::new(Timers(timers), GFP_KERNEL)?;
        let registration = hotplug::Registration::new(c"oprofile/timer:online", timers)?;
        Ok(KBox::new(registration, GFP_KERNEL)?)
    }

    fn position(&self, cpu: CpuId) -> u64 {
        self.queues[cpu].0.position()
    }

    fn drain(&self, cpu: CpuId, _reach: Reach, sink: &mut dyn Sink) {
        let ((queue, shortfall), mut notes) = (&self.queues[cpu], Notes::default());
        queue.drain(sink);
        shortfall.take(&mut notes);
        sink.note(0, &notes);
    }
}

struct CpuTimer {
    ticker: Arc<Ticker>,
    /// Dropping the handle cancels the timer.
    running: Pin<KBox<Mutex<Option<ArcHrTimerHandle<Ticker>>>>>,
}

struct Timers(PerCpu<CpuTimer>);

impl Hotplug for Timers {
    fn online(&self, cpu: CpuId) -> Result {
        let CpuTimer { ticker, running } = &self.0[cpu];
        *running.lock() = Some(ticker.clone().start(ticker.interval()));
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        *self.0[cpu].running.lock() = None;
    }
}

#[pin_data]
struct Ticker {
    #[pin]
    timer: HrTimer<Self>,
    cpu: CpuId,
    queues: Arc<TimerQueues>,
    listener: Arc<dyn Listener>,
}

impl Ticker {
    fn interval(&self) -> Delta {
        Delta::from_nanos(self.queues.interval_ns as i64)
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
        let (queue, shortfall) = &this.queues.queues[this.cpu];
        Frame::with_current(|frame| {
            queue.push(
                queue::sample_of(frame, 0),
                frame,
                &this.queues.request,
                shortfall,
            )
        });
        if queue.is_filling() {
            this.listener.needs_draining(this.cpu);
        }
        timer.forward_now(this.interval());
        HrTimerRestart::Restart
    }
}
