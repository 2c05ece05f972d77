// SPDX-License-Identifier: MIT OR Apache-2.0

//! The pipeline's end of the socket, and the counts that wait for each watcher.

use super::{
    protocol::{short_path, LiveCounts},
    waiting::{Update, WaitingCounts},
};
use oprofile_store::SessionDir;
use oprofile_symbols::handles::link_to;
use rustix::fs::{Mode, OFlags};
use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::{
        fs::{FileTypeExt, MetadataExt, PermissionsExt},
        net::{UnixListener, UnixStream},
    },
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

const MOST_WATCHERS: usize = 16;
/// A flush interrupts every CPU, so all watchers together get one in this time.
const LEAST_FLUSH_GAP: Duration = Duration::from_millis(90);
/// For how long an answer waits for the batch of its flush.
const LONGEST_WAIT_FOR_BATCH: Duration = Duration::from_secs(1);
/// Counts pile up for a watcher that has been stopped, so it is dropped after this time.
const LONGEST_SILENCE: Duration = Duration::from_secs(2 * 3600);

/// Those who are watching, with the counts that each has yet to take.
#[derive(Default)]
pub struct Watchers {
    state: Mutex<State>,
    has_news: Condvar,
}

#[derive(Default)]
struct State {
    waiting: BTreeMap<u64, WaitingCounts>,
    /// How often counts have been added.
    additions: u64,
    last_flush: Option<Instant>,
}

impl Watchers {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_empty(&self) -> bool {
        self.state().waiting.is_empty()
    }

    /// Adds counts to those that wait for each watcher.
    pub fn add(&self, update: &Update<'_>) {
        let mut state = self.state();
        for waiting in state.waiting.values_mut() {
            waiting.add(update);
        }
        state.additions += 1;
        self.has_news.notify_all();
    }

    /// The counts of one watcher, with the samples up to this moment.
    fn take(&self, watcher: u64, flush: &impl Fn() -> io::Result<()>) -> io::Result<LiveCounts> {
        let mut state = self.state();
        if state
            .last_flush
            .is_none_or(|last| last.elapsed() >= LEAST_FLUSH_GAP)
        {
            let before = state.additions;
            state.last_flush = Some(Instant::now());
            drop(state);
            flush()?;
            let is_stale = |state: &mut State| state.additions == before;
            let waited =
                self.has_news
                    .wait_timeout_while(self.state(), LONGEST_WAIT_FOR_BATCH, is_stale);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        let waiting = state.waiting.get_mut(&watcher);
        Ok(waiting.map(WaitingCounts::take).unwrap_or_default())
    }
}

/// Listens on the session's socket. `flush` makes the back end deliver what it has.
pub fn serve(
    session: &SessionDir,
    watchers: Arc<Watchers>,
    flush: impl Fn() -> io::Result<()> + Clone + Send + 'static,
) -> io::Result<()> {
    let listener = listen(session)?;
    let accept = move || {
        for (stream, watcher) in listener.incoming().zip(0..) {
            let Some(stream) = stream
                .ok()
                .filter(|_| watchers.state().waiting.len() < MOST_WATCHERS)
            else {
                // A shortage of descriptors would make this loop spin.
                thread::sleep(LEAST_FLUSH_GAP);
                continue;
            };
            let (registration, flush) = (Registration::new(&watchers, watcher), flush.clone());
            // Without its thread, the watcher sees the connection close.
            let _ = thread::Builder::new().spawn(move || answer(&stream, &registration, &flush));
        }
    };
    thread::Builder::new().spawn(accept).map(drop)
}

fn listen(session: &SessionDir) -> io::Result<UnixListener> {
    let directory = session.tree().make_directory(&session.samples())?;
    let path = short_path(&directory, &session.live_socket());
    // An earlier daemon may have left its socket.
    let _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path)?;
    // The directory decides who can reach the socket. Its owner could swap that for a link.
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let handle = File::from(rustix::fs::open(&path, flags, Mode::empty())?);
    let found = handle.metadata()?;
    if found.file_type().is_socket() && found.nlink() == 1 {
        fs::set_permissions(link_to(&handle), Permissions::from_mode(0o666))?;
    }
    Ok(listener)
}

/// Keeps counts coming for one watcher, until it is dropped.
struct Registration {
    watchers: Arc<Watchers>,
    watcher: u64,
}

impl Registration {
    fn new(watchers: &Arc<Watchers>, watcher: u64) -> Self {
        watchers
            .state()
            .waiting
            .insert(watcher, WaitingCounts::default());
        Self {
            watchers: Arc::clone(watchers),
            watcher,
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.watchers.state().waiting.remove(&self.watcher);
    }
}

/// Answers each request, until the watcher has gone.
fn answer(
    mut stream: &UnixStream,
    Registration { watchers, watcher }: &Registration,
    flush: &impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    stream.set_read_timeout(Some(LONGEST_SILENCE))?;
    stream.set_write_timeout(Some(LONGEST_SILENCE))?;
    loop {
        stream.read_exact(&mut [0])?;
        let mut line = serde_json::to_vec(&watchers.take(*watcher, flush)?)?;
        line.push(b'\n');
        stream.write_all(&line)?;
    }
}
