// SPDX-License-Identifier: GPL-2.0

//! What the simulated machine's threads do.

use super::*;

impl Machine {
    pub(super) fn step(&self) {
        let thread = self.pick(self.threads(|_| true)).unwrap();
        let running = self.threads(|it| it.mm.is_some()).len();
        match self.below(100) {
            0..29 => self.sample(&thread, self.chance(80)),
            29..35 => self.migrate(thread),
            _ if thread.mm.is_none() => {
                self.log(format!("{} is reaped", thread.tid));
                self.remove_threads(|it| it.tid == thread.tid);
            }
            35..65 => self.remap(&thread),
            65..70 => self.rename(thread),
            70..77 => self.make(&thread, Birth::Fork),
            77..80 => self.make(&thread, Birth::Vfork),
            80..85 if !thread.is_vfork_child => self.make(&thread, Birth::Thread),
            85..90 => self.exec(thread),
            _ if running > 2 => self.exit(thread),
            _ => {}
        }
    }

    fn migrate(&self, mut thread: Thread) {
        self.history.record_migration(thread.tid, thread.cpu);
        thread.cpu = self.below(self.cpus() as u64) as usize;
        self.log(format!("{} moves to CPU {}", thread.tid, thread.cpu));
        self.put_thread(thread);
    }

    pub(super) fn sample(&self, thread: &Thread, in_user_mode: bool) {
        let number = thread.cpu * MOST_QUEUES_PER_CPU + usize::from(self.chance(30));
        self.sample_into(number, thread, in_user_mode);
    }

    pub(super) fn sample_into(&self, number: usize, thread: &Thread, in_user_mode: bool) {
        let mm = thread.mm.as_ref();
        let mapping = mm
            .filter(|_| in_user_mode)
            .and_then(|mm| self.pick(mm.code.borrow().iter().cloned()));
        let code = mapping.map(|mapping| {
            let address = self.pick(mapping.range.clone()).unwrap();
            (address, code_at(&mapping, address))
        });
        let mut queues = self.queues.borrow_mut();
        let queue = &mut queues[number];
        self.log(format!(
            "sample {number}:{} of {}",
            queue.position, thread.tid
        ));
        queue.samples.push_back(Sample {
            position: queue.position,
            tid: thread.tid,
            process: thread.process,
            name: thread.name,
            is_followed: thread.is_followed,
            space: mm.map(|mm| (mm.address, mm.executable)),
            code,
            sweeps: self.sweeps.get(),
        });
        queue.position += 1;
    }

    /// Calls the history for `thread`, about its address space and the thread id `tid`.
    fn probe(&self, thread: &Thread, tid: u32, call: impl FnOnce(&History)) {
        let outer = self.in_probe.replace(Some(thread.tid));
        let subjects = self.subjects.replace([tid as usize, thread.mm().address]);
        self.without_preemption(|| call(&self.history));
        self.subjects.set(subjects);
        self.in_probe.set(outer);
    }

    pub(super) fn lock_for(&self, thread: &Thread, intent: Intent) {
        self.probe(thread, 0, |history| {
            let mm = LockedMm(thread.mm());
            if !history.is_harmless(&mm, &intent) {
                history.record_remap(thread.tid, &mm, intent);
            }
        });
    }

    fn rename(&self, mut thread: Thread) {
        self.log(format!("{} is renamed", thread.tid));
        let sibling = self
            .pick(self.siblings(&thread))
            .filter(|_| self.chance(30));
        self.probe(sibling.as_ref().unwrap_or(&thread), thread.tid, |history| {
            history.record_rename(thread.tid, sibling.is_none(), thread.name)
        });
        thread.name = self.new_name();
        self.put_thread(thread);
    }

    /// Unmaps a range, and may map code there.
    fn remap(&self, thread: &Thread) {
        // Programs tend to come back to the same place.
        let start = if self.chance(50) {
            4
        } else {
            self.below(ADDRESSES)
        };
        let range = start..start + 1 + self.below(3);
        let backing = match self.below(5) {
            0..2 => None,
            2 => Some(Backing::Anonymous),
            _ => Some(Backing::File(MappedFile(self.below(FILES)), self.below(2))),
        };
        let is_free = LockedMm(thread.mm()).code(range.clone()).next().is_none();
        let adds_code = backing.is_some();
        self.log(format!(
            "{} remaps {range:?}, to code: {adds_code}",
            thread.tid
        ));
        let intent = match self.below(10) {
            0 => Intent::Anything,
            1..5 if is_free => Intent::Change {
                replaces: 0..0,
                adds_code,
            },
            _ => Intent::Change {
                replaces: range.clone(),
                adds_code,
            },
        };
        self.lock_for(thread, intent);

        let mut code = Vec::new();
        for old in thread.mm().code.take() {
            let Range { start, end } = old.range;
            for rest in [start..end.min(range.start), start.max(range.end)..end] {
                if !rest.is_empty() {
                    let file = code_at(&old, rest.start);
                    let backing =
                        file.map_or(Backing::Anonymous, |(file, at)| Backing::File(file, at));
                    code.push(Mapping {
                        range: rest,
                        backing,
                    });
                }
            }
        }
        code.extend(backing.map(|backing| Mapping { range, backing }));
        code.sort_by_key(|mapping| mapping.range.start);
        thread.mm().code.replace(code);
    }

    fn make(&self, maker: &Thread, birth: Birth) {
        let is_free = |id: &u32| {
            self.threads(|it| it.tid == *id || it.process.tgid == *id)
                .len()
                == 0
        };
        let Some(tid) = self.pick(self.thread_ids.clone().filter(is_free)) else {
            return;
        };
        self.log(format!("{} makes {tid} by {birth:?}", maker.tid));
        let mut child = Thread {
            tid,
            is_vfork_child: birth == Birth::Vfork,
            cpu: self.below(self.cpus() as u64) as usize,
            ..maker.clone()
        };
        if birth != Birth::Thread {
            child.process = self.new_process(tid);
        }
        if birth == Birth::Fork {
            self.lock_for(maker, Intent::Fork);
            let code = maker.mm().code.borrow().clone();
            child.mm = Some(self.new_space(maker.mm().executable, code));
            // The lock is free again before the birth.
            for sibling in self.siblings(maker).filter(|_| self.chance(50)) {
                self.remap(&sibling);
                self.lock_for(&sibling, Intent::Fork);
            }
        }
        let describe = |thread: &Thread| (thread.ids(), thread.mm().address);
        self.probe(maker, tid, |history| {
            history.record_birth(describe(maker), describe(&child))
        });
        self.put_thread(child);
    }

    fn depart(&self, thread: &Thread, last: bool) {
        self.probe(thread, thread.tid, |history| {
            let leaving = crate::threads::Thread {
                tid: thread.tid,
                process: thread.process,
                names: self.names_of(thread),
            };
            history.record_departure(leaving, Some(thread.mm()), last);
        });
    }

    fn exit(&self, mut thread: Thread) {
        self.log(format!("{} exits", thread.tid));
        self.depart(&thread, self.siblings(&thread).len() == 0);
        (thread.mm, thread.exit_sweep) = (None, self.sweeps.get());
        self.put_thread(thread);
    }

    /// As in Linux, the other threads end after the probe, and `thread` gets the leader's id.
    fn exec(&self, mut thread: Thread) {
        self.log(format!("{} calls exec", thread.tid));
        let program = self.new_program();
        self.depart(&thread, true);
        self.history.record_exec(thread.ids());
        for sibling in self.siblings(&thread) {
            self.sample(&sibling, true);
            self.exit(sibling);
        }
        self.remove_threads(|it| it.process == thread.process);
        (thread.tid, thread.is_vfork_child) = (thread.process.tgid, false);
        (thread.mm, thread.name) = (Some(program), self.new_name());
        self.put_thread(thread.clone());
        self.history.record_new_program(thread.tid);
        self.lock_for(&thread, Intent::Load);
    }
}
