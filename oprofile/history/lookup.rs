// SPDX-License-Identifier: GPL-2.0

//! Asking the history about a sample. Unlike recording, this may sleep.

use super::{
    cuts::SamplePosition,
    os::{
        self,
        Arc,
        LockedMm,
        MmWithUser,
        Names,
        Process,
        Relaxed, //
    },
    paged::PagedList,
    recording::History,
    snapshot::{
        Snapshot,
        SpaceView, //
    },
    spaces::{
        space_id,
        LaterVersions, //
    },
    threads::LeftSpace, //
};

/// For how long a drain waits for an mmap lock, which its process can hold for ever.
const TIMEOUT_MS: u32 = 1000;

/// What is known about a thread's samples, from some position on.
pub(crate) struct Context {
    pub(crate) tid: u32,
    /// The thread's process, or all zero if that is not known.
    pub(crate) process: Process,
    /// What the thread was called, or all zero if that is not known.
    pub(crate) names: Names,
    /// The thread's address space. It is `None` for a kernel thread, and wherever the history has a
    /// hole.
    pub(crate) space: Option<SpaceView>,
    /// Whether the reader wants these samples. `None` if a hole in the history leaves that open.
    pub(crate) is_wanted: Option<bool>,
    /// The position in the same queue at which this stops being true.
    pub(crate) until: u64,
}

impl History {
    /// The context of the sample that thread `tid` left at `position` in `queue`. May sleep.
    pub(crate) fn context(&self, tid: u32, queue: usize, position: u64) -> Context {
        let at = SamplePosition { queue, position };
        // The live state is always read first: what changes after that leaves a record.
        let (live, live_mm) = os::find_thread(tid).unzip();
        let ((live, live_names), live_mm) = (live.unzip(), live_mm.flatten());

        let wants_live = self.wants(live.unwrap_or_default().tgid);
        let (next, previous, live_serial) = {
            let threads = self.threads(tid).lock();
            (
                threads.departure_after(tid, at),
                threads.departure_before(tid, at),
                self.budget.cutter.serial() + 1,
            )
        };
        let space_id = match (&next, &live_mm) {
            (Some((departure, _)), _) => departure.left.space_id(),
            (None, mm) => mm.as_ref().map(|mm| space_id(mm)),
        };
        let is_post_exit = next.is_none() && live_mm.is_none();
        let own_exit = previous
            .filter(|exit| is_post_exit && live.is_none_or(|live| live.tgid == exit.process.tgid));
        let departure = next.as_ref().map(|(next, _)| next).or(own_exit.as_ref());
        let (mut names, serial) = match departure {
            Some(departure) => (departure.names.clone(), departure.serial),
            None => (live_names.unwrap_or_default(), live_serial),
        };
        let (process, is_wanted, (space, until)) = match (next, live_mm, own_exit) {
            (Some((next, leaves)), _, _) => {
                let (space, until) = self.space_left(&next.left, at, serial);
                (next.process, next.is_wanted, (space, until.min(leaves)))
            }
            (None, Some(mm), _) => (
                live.unwrap_or_default(),
                wants_live,
                self.live_space(&mm, at),
            ),
            // A thread goes on running in the kernel for a while after its exit is recorded.
            (None, None, Some(exit)) => (
                exit.process,
                exit.is_wanted,
                self.space_left(&exit.left.after_exit(), at, serial),
            ),
            (None, None, _) => (live.unwrap_or_default(), wants_live, (None, u64::MAX)),
        };

        let renamed = self.undo_renames(&mut names, [tid, process.tgid], at, serial);
        // The holes are read last: a record may have failed while the live space was being copied.
        let thread_hole_end = match is_post_exit && self.budget.may_lack(tid as usize) {
            // The departure that we have found may be that of an earlier thread with this id.
            true => u64::MAX,
            false => self.budget.thread_hole_end(tid, queue),
        };
        let space_hole_end = space_id.map_or(0, |id| self.budget.space_hole_end(id.0, queue));
        if position < thread_hole_end {
            return Context {
                tid,
                process: Process::default(),
                names: Names::default(),
                space: None,
                is_wanted: self.followed.is_none().then_some(true),
                until: thread_hole_end,
            };
        }
        let (space, until) = match position < space_hole_end {
            true => (None, until.min(space_hole_end)),
            false => (space, until),
        };
        Context {
            tid,
            process,
            names,
            space,
            is_wanted: Some(is_wanted),
            until: until.min(renamed),
        }
    }

    /// The space that a thread has `left` at the cut with this `serial`, as it was at a sample; and
    /// the position at which that changed.
    fn space_left(
        &self,
        left: &LeftSpace,
        at: SamplePosition,
        serial: u64,
    ) -> (Option<SpaceView>, u64) {
        match left {
            LeftSpace::Nothing => (None, u64::MAX),
            LeftSpace::Gone(space) => {
                let replaced = PagedList::default();
                (
                    space.clone().map(|later| SpaceView { replaced, later }),
                    u64::MAX,
                )
            }
            LeftSpace::Abandoned(id, _) => view(
                self.spaces(*id).lock().later_versions(*id, at, serial),
                None,
            ),
            LeftSpace::InUse(mm) => match os::use_mm(mm) {
                Some(mm) => self.live_space(&mm, at),
                None => {
                    let id = space_id(mm);
                    let spaces = self.spaces(id).lock();
                    let last = spaces.final_snapshot(&self.budget, id);
                    view(spaces.later_versions(id, at, u64::MAX), last)
                }
            },
        }
    }

    fn live_space(&self, mm: &MmWithUser, at: SamplePosition) -> (Option<SpaceView>, u64) {
        let id = space_id(mm);
        for _ in 0..TIMEOUT_MS {
            let (later_versions, cached) = {
                let spaces = self.spaces(id).lock();
                (spaces.later_versions(id, at, u64::MAX), spaces.cached(id))
            };
            let cached = cached.filter(|space| space.has_current_files(&self.files));
            if later_versions.whole.is_some() || cached.is_some() {
                return view(later_versions, cached);
            }
            let copy = |mm: &LockedMm<'_>| self.cached(mm, os::drain_flags());
            if let Some(cached) = LockedMm::try_with(mm, copy) {
                return view(
                    self.spaces(id).lock().later_versions(id, at, u64::MAX),
                    cached,
                );
            }
            self.awaited_space.store(id.0, Relaxed);
            if self.has_timed_out.load(Relaxed) {
                break;
            }
            os::sleep_one_ms();
        }
        self.has_timed_out.store(true, Relaxed);
        (None, u64::MAX)
    }

    /// Takes `names`, which held at the cut with this `serial`, back to a sample. `ids` are those
    /// of the thread and of its process. Returns the position of the next rename.
    fn undo_renames(
        &self,
        names: &mut Names,
        ids: [u32; 2],
        at: SamplePosition,
        serial: u64,
    ) -> u64 {
        let mut until = u64::MAX;
        for (tid, name) in ids.into_iter().zip([&mut names.thread, &mut names.process]) {
            if let Some((old, renamed)) = self.threads(tid).lock().name_at(tid, at, serial) {
                (*name, until) = (old, until.min(renamed));
            }
        }
        until
    }
}

/// `cached` is the space after all the records of `later_versions`.
fn view(later_versions: LaterVersions, cached: Option<Arc<Snapshot>>) -> (Option<SpaceView>, u64) {
    let both = later_versions
        .replaced
        .zip(later_versions.whole.unwrap_or(cached));
    (
        both.map(|(replaced, later)| SpaceView { replaced, later }),
        later_versions.until,
    )
}
