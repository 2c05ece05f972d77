// SPDX-License-Identifier: GPL-2.0

//! The profiler's state, behind its one lock.

use crate::{
    buffer::{
        DcookieRegistration,
        EventBuffer, //
    },
    drain::Run,
    history::{
        FollowedSet,
        Members, //
    },
    sources,
    stats::Stats,
    throttle::Throttle,
    uapi, //
};
use core::mem;
use kernel::{
    prelude::*,
    sync::{
        new_mutex,
        Arc,
        Mutex, //
    }, //
};
use kext::modules;
use sample_source::{
    ProcessFilter,
    Request, //
};

impl ProcessFilter for Members {
    fn wants(&self, tgid: u32) -> bool {
        self.contains(tgid)
    }
}

/// The sizes that users can set. A buffer's takes effect when the event buffer is opened.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    /// The size of the event buffer, in words.
    pub(crate) buffer: usize,
    /// The free words at which the reader is woken.
    pub(crate) watershed: usize,
    /// The length of each CPU's queue, in samples and callers.
    pub(crate) cpu_buffer: usize,
    /// The most callers in a trace.
    pub(crate) depth: usize,
}

impl Sizes {
    const DEFAULT: Self = Self {
        buffer: uapi::OPROFILE_DEFAULT_BUFFER_SIZE as usize,
        watershed: uapi::OPROFILE_DEFAULT_WATERSHED as usize,
        cpu_buffer: uapi::OPROFILE_DEFAULT_CPU_BUFFER_SIZE as usize,
        depth: 0,
    };
}

/// What exists while a daemon has the event buffer open.
struct OpenBuffer {
    buffer: Arc<EventBuffer>,
    queue_length: usize,
    _cookies: DcookieRegistration,
    _modules: Pin<KBox<modules::Notifier<EventBuffer>>>,
}

enum SessionState {
    Closed,
    Stopped(OpenBuffer),
    Running(OpenBuffer, Run),
}

struct Inner {
    state: SessionState,
    sizes: Sizes,
}

/// The one profiler of the machine, which the files of oprofilefs open, start, stop and configure.
#[pin_data]
pub(crate) struct Session {
    stats: Arc<Stats>,
    #[pin]
    inner: Mutex<Inner>,
    /// The open event buffer. It has a lock of its own, because a dump or a stop may be waiting for
    /// a read.
    #[pin]
    buffer: Mutex<Option<Arc<EventBuffer>>>,
    #[pin]
    user_dumps: Throttle,
    /// A dump cannot share the run of a flush, which would not count it.
    #[pin]
    user_flushes: Throttle,
}

impl Session {
    pub(crate) fn new(stats: Arc<Stats>) -> Result<Arc<Self>> {
        let inner = Inner {
            state: SessionState::Closed,
            sizes: Sizes::DEFAULT,
        };
        let session = pin_init!(Self {
            stats,
            inner <- new_mutex!(inner),
            buffer <- new_mutex!(None),
            user_dumps <- Throttle::new(),
            user_flushes <- Throttle::new(),
        });
        Arc::pin_init(session, GFP_KERNEL)
    }

    pub(crate) fn sizes(&self) -> Sizes {
        self.inner.lock().sizes
    }

    pub(crate) fn reset_buffer_sizes(&self) {
        let sizes = &mut self.inner.lock().sizes;
        *sizes = Sizes {
            depth: sizes.depth,
            ..Sizes::DEFAULT
        };
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.inner.lock().state, SessionState::Running(..))
    }

    /// Changes a setting, at a moment when no start is reading it.
    pub(crate) fn configure(&self, change: impl FnOnce() -> Result) -> Result {
        let _inner = self.inner.lock();
        change()
    }

    /// Changes a setting, or fails with `EBUSY` while sampling.
    pub(crate) fn configure_stopped(&self, change: impl FnOnce(&mut Sizes) -> Result) -> Result {
        let mut inner = self.inner.lock();
        match inner.state {
            SessionState::Running(..) => Err(EBUSY),
            _ => change(&mut inner.sizes),
        }
    }

    /// Admits the one reader.
    pub(crate) fn open(&self) -> Result {
        let mut inner = self.inner.lock();
        if !matches!(inner.state, SessionState::Closed) {
            return Err(EBUSY);
        }
        let buffer = EventBuffer::new(inner.sizes.buffer, inner.sizes.watershed)?;
        inner.state = SessionState::Stopped(OpenBuffer {
            _cookies: DcookieRegistration::new(buffer.clone())?,
            _modules: modules::Notifier::new(buffer.clone())?,
            buffer: buffer.clone(),
            queue_length: inner.sizes.cpu_buffer,
        });
        *self.buffer.lock() = Some(buffer);
        Ok(())
    }

    /// Stops sampling, and frees everything.
    pub(crate) fn close(&self) {
        *self.buffer.lock() = None;
        self.inner.lock().state = SessionState::Closed;
    }

    pub(crate) fn buffer(&self) -> Result<Arc<EventBuffer>> {
        self.buffer.lock().clone().ok_or(EINVAL)
    }

    pub(crate) fn start(&self) -> Result {
        let mut inner = self.inner.lock();
        let run = match &inner.state {
            SessionState::Closed => return Err(EINVAL),
            SessionState::Running(..) => return Ok(()),
            SessionState::Stopped(reader) => {
                let config = reader.buffer.config();
                let followed = config.follow.map(FollowedSet::new).transpose()?;
                let queues = sources::prepare(
                    Request {
                        queue_length: reader.queue_length,
                        depth: inner.sizes.depth,
                        stack_bytes: config.stack_bytes,
                        copy_replaces_chain: config.version >= 3,
                        filter: followed
                            .as_ref()
                            .map(|set| -> Arc<dyn ProcessFilter> { set.members() }),
                    },
                    config.samples_per_stack,
                )?;
                if inner.sizes.depth > 0 {
                    reader.buffer.expect_traces(config.stack_bytes);
                }
                let (buffer, stats) = (reader.buffer.clone(), self.stats.clone());
                Run::start(queues, followed, config, buffer, stats)?
            }
        };
        if let SessionState::Stopped(reader) = mem::replace(&mut inner.state, SessionState::Closed)
        {
            inner.state = SessionState::Running(reader, run);
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {
        let mut inner = self.inner.lock();
        inner.state = match mem::replace(&mut inner.state, SessionState::Closed) {
            SessionState::Running(reader, run) => {
                drop(run);
                reader.buffer.dump();
                SessionState::Stopped(reader)
            }
            unchanged => unchanged,
        };
    }

    /// Makes every sample taken so far readable, and tells the reader that somebody waits for them.
    pub(crate) fn dump(&self) {
        self.drain_everything(&self.user_dumps, EventBuffer::dump);
    }

    /// Makes every sample taken so far readable, and only wakes the reader.
    pub(crate) fn flush(&self) {
        self.drain_everything(&self.user_flushes, EventBuffer::wake_reader);
    }

    /// Drains every queue, and then calls `notify`. That interrupts every CPU, so an ordinary user
    /// has to pass the `throttle`.
    fn drain_everything(&self, throttle: &Throttle, notify: fn(&EventBuffer)) {
        let drain = || match &self.inner.lock().state {
            SessionState::Closed => {}
            SessionState::Stopped(reader) => notify(&reader.buffer),
            SessionState::Running(reader, run) => {
                run.drain_everything();
                notify(&reader.buffer);
            }
        };
        match kext_base::privilege::current_is_admin_quietly() {
            true => drain(),
            false => throttle.run(drain),
        }
    }
}
