// SPDX-License-Identifier: GPL-2.0

//! Telling the samples before a change from those after it. Nothing here sleeps.

use super::{
    os::{
        self,
        probe_flags,
        Atomic,
        KVec,
        Queues,
        Relaxed,
        Result, //
    },
    trails::{
        Trails,
        MOST_LEFT, //
    }, //
};

/// The most queues of the CPUs that one trail leads over.
const FEW: usize = (MOST_LEFT + 1) * os::MOST_QUEUES_PER_CPU;

/// The number of a sample's queue, and its position there.
#[derive(Clone, Copy)]
pub(super) struct SamplePosition {
    pub(super) queue: usize,
    pub(super) position: u64,
}

/// Whose samples a record has to answer for.
#[derive(Clone, Copy)]
pub(super) enum Concerned {
    /// The samples of the current thread, which has this id.
    Thread(u32),
    /// The samples of the current thread, and of any other that has shared its address space.
    SpaceOf(u32),
    /// The samples of any thread.
    Anybody,
}

/// A moment, as the positions of the queues that can have samples which it concerns.
pub(super) enum Cut {
    /// So many queues, and their positions.
    Few(u16, [u16; FEW], [u64; FEW]),
    /// The positions of all queues, up to those of the last CPU that had been online by then.
    All(KVec<u64>),
}

impl Cut {
    /// The position of `queue`. It is 0 for one whose samples all lie after the cut.
    pub(super) fn on(&self, queue: usize) -> u64 {
        match self {
            Self::All(positions) => positions.get(queue).copied().unwrap_or(0),
            Self::Few(..) => (self.entries().find(|(own, _)| *own == queue)).map_or(0, |it| it.1),
        }
    }

    fn parts(&self) -> (&[u16], &[u64]) {
        match self {
            Self::Few(count, queues, positions) => {
                let count = usize::from(*count).min(FEW);
                (&queues[..count], &positions[..count])
            }
            Self::All(positions) => (&[], positions),
        }
    }

    /// Each queue, and its position.
    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        let (queues, positions) = self.parts();
        let queue = |index: usize| queues.get(index).map_or(index, |it| usize::from(*it));
        (positions.iter().enumerate()).map(move |(index, position)| (queue(index), *position))
    }

    /// Whether no sample that either cut concerns lies between the two.
    pub(super) fn is_at(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }

    /// Whether every sample before `earlier` is known to lie before this cut too.
    pub(super) fn covers(&self, earlier: &Self) -> bool {
        matches!(self, Self::All(_)) || self.parts().0 == earlier.parts().0
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        Ok(match *self {
            Self::Few(count, queues, positions) => Self::Few(count, queues, positions),
            Self::All(ref positions) => {
                let mut copy = KVec::new();
                copy.extend_from_slice(positions, probe_flags())?;
                Self::All(copy)
            }
        })
    }

    /// The memory that the cut takes outside itself.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Few(..) => 0,
            Self::All(positions) => positions.len() * size_of::<u64>(),
        }
    }
}

/// A cut that has just been made.
pub(super) struct NewCut {
    /// The cut, or `None` if there was no memory for it.
    pub(super) cut: Option<Cut>,
    /// The number of cuts that have been made, with this one.
    pub(super) serial: u64,
}

/// Makes the cuts of one run.
pub(super) struct Cutter {
    queues: Queues,
    pub(super) trails: Trails,
    /// One more than the id of the last CPU that has been online.
    cpus: Atomic<usize>,
    serial: Atomic<u64>,
}

impl Cutter {
    pub(super) fn new(queues: Queues) -> Result<Self> {
        Ok(Self {
            queues,
            trails: Trails::new()?,
            cpus: Atomic::new(0),
            serial: Atomic::new(0),
        })
    }

    /// The caller serialises this.
    pub(super) fn add_cpu(&self, cpu: usize) {
        let cpus = self.cpus.load(Relaxed).max(cpu + 1);
        self.cpus.store(cpus, Relaxed);
    }

    /// The number of queues that the machine can come to have.
    pub(super) fn most_queues(&self) -> usize {
        os::cpu_ids() * self.queues.per_cpu()
    }

    /// The number of cuts that have been made.
    pub(super) fn serial(&self) -> u64 {
        self.serial.load(Relaxed)
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serial.fetch_add(1, Relaxed) + 1
    }

    /// The positions of the queues of all CPUs that have been online.
    pub(super) fn positions(&self) -> impl ExactSizeIterator<Item = u64> + '_ {
        (0..self.cpus.load(Relaxed) * self.queues.per_cpu()).map(|it| self.queues.position(it))
    }

    /// The caller holds the lock of the records that the cut is for, and so stays on its CPU.
    pub(super) fn cut(&self, concerned: Concerned) -> NewCut {
        NewCut {
            serial: self.next_serial(),
            cut: self.cut_few(concerned).or_else(|| self.cut_all().ok()),
        }
    }

    fn cut_few(&self, concerned: Concerned) -> Option<Cut> {
        let trail = match concerned {
            Concerned::Thread(tid) => self.trails.of(tid)?,
            Concerned::SpaceOf(tid) => self.trails.of(tid).filter(|it| !it.shares_space())?,
            Concerned::Anybody => return None,
        };
        let (own, per_cpu) = (os::current_cpu()?, self.queues.per_cpu());
        let cpus = Iterator::chain(trail.left().filter(|cpu| *cpu != own), [own]);
        let wanted = cpus.flat_map(|cpu| cpu * per_cpu..(cpu + 1) * per_cpu);
        let (mut count, mut queues, mut positions) = (0, [0; FEW], [0; FEW]);
        for ((number, position), queue) in queues.iter_mut().zip(&mut positions).zip(wanted) {
            (*number, *position) = (queue.try_into().ok()?, self.queues.position(queue));
            count += 1;
        }
        Some(Cut::Few(count, queues, positions))
    }

    fn cut_all(&self) -> Result<Cut> {
        let now = self.positions();
        let mut positions = KVec::with_capacity(now.len(), probe_flags())?;
        for position in now {
            positions.push(position, probe_flags())?;
        }
        Ok(Cut::All(positions))
    }
}
