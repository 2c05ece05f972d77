// SPDX-License-Identifier: GPL-2.0

//! Asking the history about a sample. Unlike recording, this may sleep.

use super::{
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
    records::{
        space_id,
        LaterVersions,
        LeftSpace,
        Records, //
    },
    snapshot::{
        Snapshot,
        SpaceView, //
    },
    timelines::SamplePosition, //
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
    /// The position on the same CPU at which this stops being true.
    pub(crate) until: u64,
}

impl History {
    /// The context of the sample that thread `tid` left at `position` on `cpu`. May sleep.
    pub(crate) fn context(&self, tid: u32, cpu: usize, position: u64) -> Context {
        let at = SamplePosition { cpu, position };
        // The live state is always read first: what changes after that leaves a record.
        let (live, live_mm) = os::find_thread(tid).unzip();
        let ((live, live_names), live_mm) = (live.unzip(), live_mm.flatten());

        let (next, previous, wants_live, live_serial) = {
            let records = self.records.lock();
            (
                records.departure_after(tid, at),
                records.departure_before(tid, at),
                records.wants(live.unwrap_or_default().tgid),
                records.serial + 1,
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
                let (space, until) = self.space_left(&next.left, at);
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
                self.space_left(&exit.left.after_exit(), at),
            ),
            (None, None, _) => (live.unwrap_or_default(), wants_live, (None, u64::MAX)),
        };

        // The holes are read last: a record may have failed while the live space was being copied.
        let (thread_hole_end, space_hole_end, renamed) = {
            let records = self.records.lock();
            let of_thread = match is_post_exit && records.may_lack_departure(tid) {
                // The departure that we have found may be that of an earlier thread with this id.
                true => u64::MAX,
                false => records.thread_hole_end(tid, cpu),
            };
            (
                of_thread,
                space_id.map_or(0, |id| records.space_hole_end(id, cpu)),
                undo_renames(&records, &mut names, [tid, process.tgid], at, serial),
            )
        };
        if position < thread_hole_end {
            return Context {
                tid,
                process: Process::default(),
                names: Names::default(),
                space: None,
                is_wanted: self.follow.is_none().then_some(true),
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

    /// The space that a thread has `left`, as it was at a sample; and the position at which that
    /// changed.
    fn space_left(&self, left: &LeftSpace, at: SamplePosition) -> (Option<SpaceView>, u64) {
        match left {
            LeftSpace::Nothing => (None, u64::MAX),
            LeftSpace::Gone(space) => {
                let replaced = PagedList::default();
                (
                    space.clone().map(|later| SpaceView { replaced, later }),
                    u64::MAX,
                )
            }
            LeftSpace::Abandoned(id, _) => view(self.records.lock().later_versions(*id, at), None),
            LeftSpace::InUse(mm) => match os::use_mm(mm) {
                Some(mm) => self.live_space(&mm, at),
                None => {
                    let (records, id) = (self.records.lock(), space_id(mm));
                    view(records.later_versions(id, at), records.final_snapshot(id))
                }
            },
        }
    }

    fn live_space(&self, mm: &MmWithUser, at: SamplePosition) -> (Option<SpaceView>, u64) {
        let id = space_id(mm);
        for _ in 0..TIMEOUT_MS {
            let (later_versions, cached) = {
                let records = self.records.lock();
                (records.later_versions(id, at), records.cached(id))
            };
            let cached = cached.filter(|space| space.has_current_files(&self.files));
            if later_versions.whole.is_some() || cached.is_some() {
                return view(later_versions, cached);
            }
            let copy = |mm: &LockedMm<'_>| self.cached(mm, os::drain_flags());
            if let Some(cached) = LockedMm::try_with(mm, copy) {
                return view(self.records.lock().later_versions(id, at), cached);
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
}

/// Takes `names`, which held at the cut with this `serial`, back to a sample. `ids` are those of
/// the thread and of its process. Returns the position of the next rename.
fn undo_renames(
    records: &Records,
    names: &mut Names,
    ids: [u32; 2],
    at: SamplePosition,
    serial: u64,
) -> u64 {
    let mut until = u64::MAX;
    for (tid, name) in ids.into_iter().zip([&mut names.thread, &mut names.process]) {
        if let Some((old, renamed)) = records.name_at(tid, at, serial) {
            (*name, until) = (old, until.min(renamed));
        }
    }
    until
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
