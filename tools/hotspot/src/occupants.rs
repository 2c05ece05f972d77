// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which blob has had which addresses, and since when that is certain.
//!
//! A blob can name a sample only if no other can have run at its addresses during the sample's
//! window. A blob that has been seen there rules that out until it is found gone. One could also
//! come and go between two looks. That takes the unloading of its class, which the JVM counts, or
//! a JVM that drops code at once. Such a JVM is seen to drop young blobs, and its new blobs are
//! then trusted only from their first sight on.

use crate::{blob::Blob, Name, Window};
use foldhash::HashMap;
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    rc::Rc,
    time::{Duration, Instant},
};

/// A blob that goes within so many surveys of its first sight has gone young.
const YOUNG_SURVEYS: u64 = 4;
/// For so many surveys after that, blobs are taken to come and go unseen.
const WARY_SURVEYS: u64 = 64;
/// For how long the addresses of a blob that has gone are remembered.
const MEMORY: Duration = Duration::from_secs(60);
/// The bytes of a stretch of code, which seldom has two blobs.
const STRETCH: u64 = 128;
const RECENT_STRETCHES: usize = 2048;

pub(crate) struct Occupant {
    pub blob: Blob,
    pub name: Option<Name>,
    /// The names at each return address that has been asked about.
    pub calls: HashMap<u64, Rc<[Name]>>,
    /// No other code has run at these addresses since then. `None` is the JVM's start.
    since: Option<Instant>,
    /// The blob was still there at this time.
    pub seen: Instant,
    first_survey: u64,
}

impl Occupant {
    pub fn has_lasted(&self, window: &Window) -> bool {
        self.since.is_none_or(|since| since <= window.from)
    }
}

#[derive(Default)]
pub(crate) struct Occupants {
    /// By the address of the header.
    present: HashMap<u64, Occupant>,
    /// The keys of `present`.
    headers: BTreeSet<u64>,
    /// The header that was last found for each of some stretches of code. Each frame of a stack asks
    /// several times.
    recent: Vec<u64>,
    /// The end of each stretch that a blob has left, and when that was noticed, by its start.
    left: BTreeMap<u64, (u64, Instant)>,
    /// Nothing is known of the time before this. `None` if the JVM cannot have dropped code by then.
    pub known_since: Option<Instant>,
    surveys: u64,
    wary_until: u64,
    has_lost_method: bool,
}

fn extent(blob: &Blob) -> Range<u64> {
    blob.address..blob.code.end
}

impl Occupants {
    pub fn len(&self) -> usize {
        self.present.len()
    }

    /// Whether the JVM drops code so quickly that a blob cannot be trusted beyond its last sight.
    pub fn is_wary(&self) -> bool {
        self.surveys < self.wary_until
    }

    pub fn at(&mut self, address: u64) -> Option<&mut Occupant> {
        let holds = |occupant: &Occupant| occupant.blob.code.contains(&address);
        self.recent.resize(RECENT_STRETCHES, 0);
        let header = &mut self.recent[(address / STRETCH) as usize % RECENT_STRETCHES];
        if !self.present.get(header).is_some_and(holds) {
            *header = *self.headers.range(..=address).next_back()?;
        }
        self.present.get_mut(header).filter(|it| holds(it))
    }

    /// Notes that `blob` was there at some moment from `before` to `after`. If it is new, `name` is asked
    /// for its name, and for a time after the last unloading of a class.
    pub fn see(
        &mut self,
        blob: Blob,
        [before, after]: [Instant; 2],
        name: impl FnOnce(&Blob) -> (Option<Name>, Option<Instant>),
    ) {
        if let Some(known) = self.present.get_mut(&blob.address) {
            if known.blob == blob {
                known.name = known.name.take().or_else(|| name(&blob).0);
                known.seen = before;
                return;
            }
        }
        self.clear(extent(&blob), after);
        let earlier = self.left.range(..blob.code.end).rev();
        let earlier = earlier.take_while(|(_, (end, _))| *end > blob.address);
        let left = earlier.map(|(_, (_, time))| *time).max();
        let (name, unloading) = name(&blob);
        let occupant = Occupant {
            name,
            calls: HashMap::default(),
            since: left
                .max(unloading)
                .max(self.known_since)
                .max(self.is_wary().then_some(after)),
            seen: before,
            first_survey: self.surveys,
            blob,
        };
        self.headers.insert(occupant.blob.address);
        self.present.insert(occupant.blob.address, occupant);
    }

    /// Notes that the blobs which reach into `range` had gone by `time`.
    pub fn clear(&mut self, range: Range<u64>, time: Instant) {
        let before = self.headers.range(..range.end).rev().copied();
        let gone = before.take_while(|header| self.present[header].blob.code.end > range.start);
        for address in Vec::from_iter(gone) {
            self.headers.remove(&address);
            let Some(occupant) = self.present.remove(&address) else {
                continue;
            };
            // Only a compiled method's end shows how long methods last. A compiler's scratch space goes at once.
            let is_young =
                occupant.first_survey > 0 && self.surveys - occupant.first_survey <= YOUNG_SURVEYS;
            self.has_lost_method |= occupant.blob.compiled.is_some();
            if is_young && occupant.blob.compiled.is_some() {
                self.wary_until = self.surveys + WARY_SURVEYS;
            }
            self.leave(extent(&occupant.blob), time);
        }
    }

    /// Stretches never overlap: the newest takes its addresses from the others.
    fn leave(&mut self, Range { start, end }: Range<u64>, time: Instant) {
        let before = self.left.range(..end).rev();
        let overlapping = before.take_while(|(_, (other_end, _))| *other_end > start);
        for (other, (other_end, then)) in Vec::from_iter(overlapping.map(|(at, it)| (*at, *it))) {
            self.left.remove(&other);
            self.left
                .extend((other < start).then_some((other, (start, then))));
            self.left
                .extend((other_end > end).then_some((end, (other_end, then))));
        }
        self.left.insert(start, (end, time));
    }

    /// Returns whether a compiled method has gone since the last call.
    pub fn end_survey(&mut self, now: Instant) -> bool {
        self.surveys += 1;
        let known_since = &mut self.known_since;
        self.left.retain(|_, (_, time)| {
            let is_old = now.saturating_duration_since(*time) > MEMORY;
            *known_since = (*known_since).max(is_old.then_some(*time));
            !is_old
        });
        std::mem::take(&mut self.has_lost_method)
    }
}
