// SPDX-License-Identifier: MIT OR Apache-2.0

//! The open events of one CPU, and their rings.

use super::{
    refusals::{self, is_forbidden, Wish},
    ring::Ring,
    setup::{SampledEvent, Scope, Setup},
    tasks::Target,
};
use oprofile_events::perf::{Attributes, PerfCounter, Reading};
use perf_event_open_sys::ioctls;
use rustix::{event::epoll, io::Errno, param::page_size};
use std::{
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
};

/// The most bytes of the rings of all CPUs together, unless the user asks for more.
const MOST_BYTES: u64 = 256 << 20;
const TRACKER_BYTES: u64 = 256 << 10;
/// The longest record of a mapping, with its path.
pub const LONGEST_TRACKER_RECORD: usize = 4096 + 128;

/// The bytes of each CPU's rings.
#[derive(Clone, Copy)]
pub struct RingSizes {
    tracker: u64,
    pub samples: u64,
}

impl RingSizes {
    fn least(setup: &Setup) -> Self {
        let fit = |bytes: u64| bytes.next_power_of_two().max(page_size() as u64);
        Self {
            tracker: fit(2 * LONGEST_TRACKER_RECORD as u64),
            samples: fit(3 * setup.fitted_to(0).sample_bytes()),
        }
    }

    pub fn wanted(setup: &Setup, cpus: usize) -> Self {
        let share = MOST_BYTES / (cpus * setup.events.len()).max(1) as u64;
        let most = setup.ring_samples.map_or(share, |_| MOST_BYTES);
        let samples = setup.wanted_ring_bytes().min(most).next_power_of_two();
        Self {
            tracker: TRACKER_BYTES,
            samples: samples.max(Self::least(setup).samples),
        }
    }

    /// The next sizes to try, where locked memory is short.
    pub fn smaller(self, setup: &Setup) -> Option<Self> {
        let least = Self::least(setup);
        if self.samples > least.samples
            && (self.samples > 2 * self.tracker || self.tracker <= least.tracker)
        {
            return Some(Self {
                samples: self.samples / 2,
                ..self
            });
        }
        (self.tracker > least.tracker).then_some(Self {
            tracker: self.tracker / 2,
            ..self
        })
    }

    /// Beside the timer's ring of stacks, the facility needs only a small one.
    fn of_event(self, setup: &Setup, event: &SampledEvent) -> u64 {
        let own = setup.of_event(event);
        match own.depth < setup.depth {
            true => self.samples.min(Self::wanted(&own, 1).samples),
            false => self.samples,
        }
    }

    pub fn of_one_cpu(self, setup: &Setup) -> u64 {
        let page = page_size() as u64;
        self.tracker
            + page
            + setup
                .events
                .iter()
                .map(|it| self.of_event(setup, it) + page)
                .sum::<u64>()
    }
}

/// Why a CPU's events cannot be had.
pub enum OpenError {
    Event(anyhow::Error),
    /// Smaller rings might do.
    Ring(io::Error),
}

/// One kind of event on one CPU. Each followed thread has its own, and they share a ring.
pub struct SharedRing {
    pub ring: Ring,
    /// Each event, and whether an exec is to switch it on.
    events: Vec<(PerfCounter, bool)>,
}

impl SharedRing {
    /// Returns `None` if every target has ended.
    fn open(
        attributes: impl Fn(bool) -> Attributes,
        wish: Wish,
        cpu: u32,
        targets: &[Target],
        bytes: u64,
    ) -> Result<Option<Self>, OpenError> {
        let mut shared: Option<Self> = None;
        for target in targets {
            let event = match PerfCounter::open(
                &attributes(target.waits_for_exec),
                target.tid,
                cpu as i32,
                None,
            ) {
                Ok(event) => event,
                Err(error) if Errno::from_io_error(&error) == Some(Errno::SRCH) => continue,
                // A descendant may have gained rights.
                Err(error) if is_forbidden(&error) && !target.is_required => continue,
                Err(error) => {
                    let task = Some(target.tid).filter(|tid| *tid > 0);
                    return Err(OpenError::Event(refusals::of_event(&error, wish, task)));
                }
            };
            let shared = match &mut shared {
                Some(shared) => {
                    let (own, first) = (
                        event.as_fd().as_raw_fd(),
                        shared.events[0].0.as_fd().as_raw_fd(),
                    );
                    // SAFETY: Both descriptors are open events.
                    if unsafe { ioctls::SET_OUTPUT(own, first) } < 0 {
                        return Err(OpenError::Event(io::Error::last_os_error().into()));
                    }
                    shared
                }
                None => {
                    let ring = Ring::map(&event, bytes as usize).map_err(OpenError::Ring)?;
                    shared.insert(Self {
                        ring,
                        events: Vec::new(),
                    })
                }
            };
            shared.events.push((event, target.waits_for_exec));
        }
        Ok(shared)
    }

    /// Switches the events on, apart from those that wait for an exec.
    pub fn enable(&self) {
        for (event, _) in self.events.iter().filter(|(_, waits)| !waits) {
            // SAFETY: The descriptor is an open event.
            unsafe { ioctls::ENABLE(event.as_fd().as_raw_fd(), 0) };
        }
    }

    /// Switches the events off, which makes the sampling facility's driver deliver what it has.
    pub fn disable(&self) {
        for (event, _) in &self.events {
            // SAFETY: The descriptor is an open event.
            unsafe { ioctls::DISABLE(event.as_fd().as_raw_fd(), 0) };
        }
    }

    /// The sum of the events' readings, or `None` if a pinned one has lost its place.
    pub fn read(&self) -> Option<Reading> {
        self.events
            .iter()
            .try_fold(Reading::default(), |sum, (event, _)| {
                let more = event.read().ok()?;
                Some(Reading {
                    events: sum.events.wrapping_add(more.events),
                    enabled_ns: sum.enabled_ns.wrapping_add(more.enabled_ns),
                    running_ns: sum.running_ns.wrapping_add(more.running_ns),
                })
            })
    }
}

/// The events of one CPU. They begin switched off.
pub struct CpuEvents {
    pub tracker: SharedRing,
    /// These are in the order of the setup's events.
    pub samplers: Vec<SharedRing>,
}

impl CpuEvents {
    /// Opens the events, and has `poller` watch them. Returns `None` if every target has ended.
    pub fn open(
        setup: &Setup,
        cpu: u32,
        targets: &[Target],
        sizes: RingSizes,
        poller: &OwnedFd,
    ) -> Result<Option<Self>, OpenError> {
        let wish = |kernel| match (&setup.scope, kernel) {
            (Scope::Machine, _) => Wish::Machine,
            (_, true) => Wish::Kernel,
            _ => Wish::OwnPrograms,
        };
        let tracker = SharedRing::open(
            |waits| setup.tracker(waits),
            wish(false),
            cpu,
            targets,
            sizes.tracker,
        )?;
        let open = |event| {
            let (own, bytes) = (setup.of_event(event), sizes.of_event(setup, event));
            let attributes = |waits| own.sampler(event, waits, bytes);
            SharedRing::open(attributes, wish(event.kernel), cpu, targets, bytes)
        };
        let samplers: Option<Vec<_>> = setup.events.iter().map(open).collect::<Result<_, _>>()?;
        let Some((tracker, samplers)) = tracker.zip(samplers) else {
            return Ok(None);
        };
        // The event of a task that has ended is always ready, so only edges count.
        let flags = epoll::EventFlags::IN | epoll::EventFlags::ET;
        for (event, _) in samplers
            .iter()
            .chain([&tracker])
            .flat_map(|shared| &shared.events)
        {
            let added = epoll::add(poller, event, epoll::EventData::new_u64(0), flags);
            added.map_err(|error| OpenError::Event(error.into()))?;
        }
        Ok(Some(Self { tracker, samplers }))
    }
}
