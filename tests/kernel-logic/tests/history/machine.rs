// SPDX-License-Identifier: GPL-2.0

//! A machine whose threads do random things, and tell the history as the kernel's probes do.
//!
//! Steps of other threads also come in the middle of a look-up, wherever that takes a lock, and
//! samples come in the middle of a probe.

mod steps;

use crate::{
    followed::{Follow, FollowedSet},
    lookup::Context,
    oracle::{code_at, Sample, Verdicts},
    os::*,
    recording::History,
    threads::ThreadIds,
};
use std::{
    cell::{Cell, RefCell},
    collections::{HashSet, VecDeque},
    ops::Range,
    rc::{Rc, Weak},
};

/// Half the runs have so few ids that they are reused all the time. No id shares its bit among
/// the holes with an address.
const THREAD_IDS: [Range<u32>; 2] = [1..9, 1..30];
const ADDRESSES: u64 = 16;
const FILES: u64 = 3;

thread_local! {
    static CURRENT: RefCell<Weak<Machine>> = const { RefCell::new(Weak::new()) };
}

#[derive(Clone)]
struct Thread {
    tid: u32,
    process: Process,
    name: Name,
    is_followed: bool,
    is_vfork_child: bool,
    cpu: usize,
    /// `None` after its exit.
    mm: Option<Rc<MmUser>>,
    /// The number of sweeps that had ended at its exit.
    exit_sweep: u64,
}

impl Thread {
    fn ids(&self) -> ThreadIds {
        ThreadIds {
            tid: self.tid,
            tgid: self.process.tgid,
        }
    }

    fn mm(&self) -> &Mm {
        self.mm.as_ref().unwrap()
    }

    fn uses(&self, mm: &Mm) -> bool {
        self.mm.is_some() && Rc::ptr_eq(self.mm(), mm)
    }
}

#[derive(Default)]
struct Queue {
    position: u64,
    samples: VecDeque<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Birth {
    Fork,
    Vfork,
    Thread,
}

/// The state is in cells, because the history calls back into the machine.
pub struct Machine {
    history: History,
    random: Cell<u64>,
    log: RefCell<Vec<String>>,

    threads: RefCell<Vec<Thread>>,
    spaces: RefCell<Vec<Weak<AddressSpace>>>,
    births: Cell<u64>,
    thread_ids: Range<u32>,
    held_locks: Cell<u32>,
    /// Two for each CPU that is online.
    queues: RefCell<Vec<Queue>>,
    sweeps: Cell<u64>,

    /// The thread that is in a probe.
    in_probe: Cell<Option<u32>>,
    can_preempt: Cell<bool>,
    /// The address space whose lock the history has last found taken.
    contended: RefCell<Weak<AddressSpace>>,

    is_short_of_memory: Cell<bool>,
    /// The thread id and the address of the space that the history is working on.
    subjects: Cell<[usize; 2]>,
    /// Those for which an allocation has ever failed.
    failed: RefCell<HashSet<usize>>,
    /// The number of sweeps that had ended at the last failure.
    last_failure: Cell<u64>,
}

impl Machine {
    pub fn current() -> Rc<Self> {
        CURRENT.with_borrow(Weak::upgrade).unwrap()
    }

    /// Runs so many steps. With an odd seed, only the descendants of the first process are
    /// followed.
    pub fn run(seed: u64, steps: usize, shortage: u64, verdicts: &mut Verdicts) {
        let follows_all = seed % 2 == 0;
        let followed = (!follows_all).then(|| FollowedSet::new(Follow::Process(1)).unwrap());
        let machine = Rc::new(Self {
            history: History::new(Queues, followed).unwrap(),
            random: Cell::new(seed),
            log: RefCell::new(vec![format!("seed {seed}")]),
            threads: Default::default(),
            spaces: Default::default(),
            births: Default::default(),
            thread_ids: THREAD_IDS[seed as usize / 2 % 2].clone(),
            held_locks: Default::default(),
            queues: Default::default(),
            sweeps: Default::default(),
            in_probe: Default::default(),
            can_preempt: Default::default(),
            contended: Default::default(),
            is_short_of_memory: Default::default(),
            subjects: Default::default(),
            failed: Default::default(),
            last_failure: Default::default(),
        });
        CURRENT.set(Rc::downgrade(&machine));
        machine.add_cpu();
        machine.history.add_followed(1);
        machine.add_first_process(1, true);
        machine.add_first_process(2, follows_all);

        for _ in 0..steps {
            machine.is_short_of_memory.set(machine.chance(shortage));
            match machine.below(100) {
                0..2 => machine.sweep(verdicts),
                2..7 => machine.drain_some(verdicts),
                7..9 => machine.add_cpu(),
                _ => machine.step(),
            }
        }
        machine.is_short_of_memory.set(false);
        machine.sweep(verdicts);
        for _ in 0..2 {
            machine.history.finish_sweep(&machine.positions());
        }
        assert!(machine.history.is_empty(), "records outlive two sweeps");
    }

    /// A linear congruential generator, of which only the upper bits are used.
    fn below(&self, limit: u64) -> u64 {
        let next = self.random.get().wrapping_mul(0x5851_f42d_4c95_7f2d);
        self.random.set(next.wrapping_add(1));
        (next >> 33) % limit
    }

    fn chance(&self, percent: u64) -> bool {
        self.below(100) < percent
    }

    fn pick<T>(&self, choices: impl Iterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.collect();
        (!choices.is_empty())
            .then(|| choices.swap_remove(self.below(choices.len() as u64) as usize))
    }

    fn log(&self, line: String) {
        self.log.borrow_mut().push(line);
    }

    fn threads(&self, test: impl Fn(&Thread) -> bool) -> std::vec::IntoIter<Thread> {
        let mut threads = self.threads.borrow().clone();
        threads.retain(test);
        threads.into_iter()
    }

    fn remove_threads(&self, test: impl Fn(&Thread) -> bool) {
        self.threads.borrow_mut().retain(|thread| !test(thread));
    }

    fn put_thread(&self, thread: Thread) {
        self.remove_threads(|other| other.tid == thread.tid);
        self.threads.borrow_mut().push(thread);
    }

    fn siblings(&self, thread: &Thread) -> std::vec::IntoIter<Thread> {
        self.threads(|it| it.process == thread.process && it.tid != thread.tid && it.mm.is_some())
    }

    fn new_process(&self, tgid: u32) -> Process {
        self.births.set(self.births.get() + 1);
        Process {
            tgid,
            birth: self.births.get(),
        }
    }

    fn new_name(&self) -> Name {
        self.new_process(0).birth
    }

    /// A process whose main thread has been reaped goes by the name of `thread`.
    fn names_of(&self, thread: &Thread) -> Names {
        let mut leaders = self.threads(|it| it.tid == thread.process.tgid);
        Names {
            thread: thread.name,
            process: leaders.next().map_or(thread.name, |leader| leader.name),
        }
    }

    /// Like the kernel's allocator, this gives out an address again as soon as it is free.
    fn new_space(&self, executable: MappedFile, code: Vec<Mapping>) -> Rc<MmUser> {
        let mut spaces = self.spaces.borrow_mut();
        let free = spaces.iter().position(|space| space.strong_count() == 0);
        let index = free.unwrap_or_else(|| {
            spaces.push(Weak::new());
            spaces.len() - 1
        });
        let mm = Rc::new(AddressSpace {
            address: (index + 1) << 13,
            executable,
            code: RefCell::new(code),
            users: Cell::new(0),
        });
        spaces[index] = Rc::downgrade(&mm);
        Rc::new(MmUser::new(&mm))
    }

    fn new_program(&self) -> Rc<MmUser> {
        let file = MappedFile(self.below(FILES));
        let text = Mapping {
            range: 0..4,
            backing: Backing::File(file, 0),
        };
        self.new_space(file, vec![text])
    }

    fn add_first_process(&self, tid: u32, is_followed: bool) {
        self.put_thread(Thread {
            tid,
            process: self.new_process(tid),
            name: self.new_name(),
            is_followed,
            is_vfork_child: false,
            cpu: 0,
            mm: Some(self.new_program()),
            exit_sweep: 0,
        });
    }

    fn add_cpu(&self) {
        let cpu = self.cpus();
        if cpu < CPUS {
            self.history.add_cpu(cpu);
            let more = std::iter::repeat_with(Queue::default).take(MOST_QUEUES_PER_CPU);
            self.queues.borrow_mut().extend(more);
        }
    }

    fn cpus(&self) -> usize {
        self.queues.borrow().len() / MOST_QUEUES_PER_CPU
    }

    fn positions(&self) -> Vec<u64> {
        self.queues
            .borrow()
            .iter()
            .map(|queue| queue.position)
            .collect()
    }
}

/// What the profiler does.
impl Machine {
    fn drain_some(&self, verdicts: &mut Verdicts) {
        let (cpu, end) = self.pick(self.positions().into_iter().enumerate()).unwrap();
        self.drain(cpu, end.saturating_sub(self.below(4)), verdicts);
    }

    /// Checks the samples before position `end`. As in a real drain, they share their contexts.
    fn drain(&self, cpu: usize, end: u64, verdicts: &mut Verdicts) {
        self.log(format!("drain {cpu} to {end}"));
        let samples: Vec<Sample> = {
            let samples = &mut self.queues.borrow_mut()[cpu].samples;
            let count = samples.partition_point(|sample| sample.position < end);
            samples.drain(..count).collect()
        };
        let mut contexts: Vec<Context> = Vec::new();
        for sample in samples {
            let subjects = [sample.tid as usize, sample.space.map_or(0, |space| space.0)];
            let fits =
                |context: &&Context| context.tid == sample.tid && sample.position < context.until;
            if !contexts.iter().any(|context| fits(&context)) {
                self.subjects.set(subjects);
                self.can_preempt.set(true);
                contexts.push(self.history.context(sample.tid, cpu, sample.position));
                self.can_preempt.set(false);
            }
            if sample.is_answered_by(contexts.iter().rfind(fits).unwrap()) {
                verdicts.right += 1;
                continue;
            }
            let has_failed = subjects
                .iter()
                .any(|it| *it != 0 && self.failed.borrow().contains(it));
            // A hole lasts until the second sweep after it, and so does one that a birth has added.
            let is_recent = self.last_failure.get() + 2 >= sample.sweeps;
            assert!(
                has_failed && is_recent,
                "no answer for {sample:?} on CPU {cpu}"
            );
            verdicts.excused += 1;
        }
    }

    /// A sweep may find no memory to drain a CPU. Returns that CPU's oldest position if so.
    fn pass_over(&self, cpu: usize) -> Option<u64> {
        let samples = &self.queues.borrow()[cpu].samples;
        let oldest = samples.front()?;
        // Samples from after an exit cannot wait for a further sweep.
        if samples.iter().any(|it| it.space.is_none()) || !self.allocation_fails() {
            return None;
        }
        self.failed
            .borrow_mut()
            .extend(samples.iter().map(|it| it.tid as usize));
        Some(oldest.position)
    }

    fn sweep(&self, verdicts: &mut Verdicts) {
        self.log("sweep".into());
        // The history counts on an exit being over within the time between two sweeps.
        self.remove_threads(|it| it.mm.is_none() && it.exit_sweep < self.sweeps.get());
        let mut drained = self.positions();
        for (cpu, end) in drained.iter_mut().enumerate() {
            *end = self.pass_over(cpu).unwrap_or_else(|| {
                let end = self.positions()[cpu];
                self.drain(cpu, end, verdicts);
                end
            });
        }
        self.history.finish_sweep(&drained);
        self.sweeps.set(self.sweeps.get() + 1);
    }
}

/// What the history asks of the machine.
impl Machine {
    pub fn allocation_fails(&self) -> bool {
        let fails = self.is_short_of_memory.get() && self.chance(50);
        if fails {
            self.log("an allocation fails".into());
            self.failed.borrow_mut().extend(self.subjects.get());
            self.last_failure.set(self.sweeps.get());
        }
        fails
    }

    pub fn take_lock(&self) {
        while self.held_locks.get() == 0 && self.can_preempt.get() && self.chance(20) {
            self.without_preemption(|| self.step());
        }
        self.held_locks.set(self.held_locks.get() + 1);
    }

    pub fn release_lock(&self) {
        self.held_locks.set(self.held_locks.get() - 1);
    }

    pub fn without_preemption<R>(&self, function: impl FnOnce() -> R) -> R {
        let could_preempt = self.can_preempt.replace(false);
        let result = function();
        self.can_preempt.set(could_preempt);
        result
    }

    pub fn position(&self, queue: usize) -> u64 {
        let thread = self.current_thread();
        if thread.cpu == queue / MOST_QUEUES_PER_CPU && self.chance(10) {
            self.sample_into(queue, &thread, false);
        }
        self.queues.borrow()[queue].position
    }

    fn current_thread(&self) -> Thread {
        let mut current = self.threads(|it| Some(it.tid) == self.in_probe.get());
        current.next().unwrap()
    }

    pub fn current_cpu(&self) -> usize {
        self.current_thread().cpu
    }

    pub fn find_thread(&self, tid: u32) -> Option<((Process, Names), Option<MmUser>)> {
        let thread = self.threads(|it| it.tid == tid).next()?;
        let who = (thread.process, self.names_of(&thread));
        Some((who, thread.mm.map(|mm| MmUser::new(&mm))))
    }

    /// A parent that is killed no longer waits.
    pub fn current_is_vfork_child(&self) -> bool {
        let own = self.current_thread();
        let is_parent = |it: &Thread| it.uses(own.mm()) && it.process != own.process;
        own.is_vfork_child && self.threads(is_parent).len() > 0
    }

    fn other_user(&self, mm: &Mm) -> Option<Thread> {
        self.pick(self.threads(|it| it.uses(mm) && Some(it.tid) != self.in_probe.get()))
    }

    /// Whether another thread holds the mmap lock at this moment.
    pub fn is_locked(&self, mm: &Mm) -> bool {
        self.contended.replace(Rc::downgrade(mm));
        self.other_user(mm).is_some() && self.chance(30)
    }

    /// Meanwhile, another thread may take the lock that the history is waiting for.
    pub fn sleep(&self) {
        let mm = self.contended.borrow().upgrade().unwrap();
        if let Some(thread) = self.other_user(&mm).filter(|_| self.chance(50)) {
            self.log(format!("{} takes its lock", thread.tid));
            self.lock_for(
                &thread,
                Intent::Change {
                    replaces: 0..0,
                    adds_code: false,
                },
            );
        }
    }
}

impl Drop for Machine {
    #[allow(clippy::print_stderr)]
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.borrow().join("\n"));
        }
    }
}
