// SPDX-License-Identifier: MIT OR Apache-2.0

//! The functions of the BPF programs that are loaded.

use super::symbol_maps;
use crate::keys::Keys;
use foldhash::HashMap;
use oprofile_hotspot::{Name, Window};
use oprofile_system::bpf;
use rustix::time::{clock_gettime, ClockId};
use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

#[derive(Clone)]
struct Function {
    program: u32,
    end: u64,
    key: u64,
    loaded: Instant,
}

#[derive(Default)]
struct Known {
    ids: BTreeSet<u32>,
    /// By the first address.
    functions: BTreeMap<u64, Function>,
    keys: Keys,
}

/// A program's memory is reused as soon as it goes. So a program names a sample only if it was
/// loaded before the batch's oldest sample, and is still there after its youngest.
#[derive(Default)]
pub struct BpfPrograms {
    /// The time of the batch's oldest sample, if the samples are of the running kernel.
    since: Option<Instant>,
    is_live: bool,
    /// Is set once the programs have been listed for this batch. Most batches need no list.
    is_listed: OnceCell<()>,
    known: RefCell<Known>,
}

impl BpfPrograms {
    pub fn new(is_live: bool) -> Self {
        Self {
            is_live,
            ..Self::default()
        }
    }

    pub fn begin_batch(&mut self, window: Window) {
        (self.since, self.is_listed) = (self.is_live.then_some(window.from), OnceCell::new());
    }

    /// The key of the function at `address`.
    pub fn find(&self, address: u64) -> Option<u64> {
        let since = self.since?;
        self.is_listed
            .get_or_init(|| self.known.borrow_mut().update());
        let known = self.known.borrow();
        let (_, function) = known.functions.range(..=address).next_back()?;
        (address < function.end && function.loaded <= since).then_some(function.key)
    }

    pub fn name_of(&self, key: u64) -> Option<Name> {
        self.known.borrow().keys.name_of(key).cloned()
    }
}

impl Known {
    fn update(&mut self) {
        let ids = BTreeSet::from_iter(bpf::ids());
        self.functions.retain(|_, it| ids.contains(&it.program));
        let new = ids.difference(&self.ids);
        let new = Vec::from_iter(new.filter_map(|id| Some((*id, bpf::program(*id)?))));
        self.ids = ids;
        if new.is_empty() {
            return;
        }
        // The kernel lists each function under its whole name, but without its length.
        let kallsyms = symbol_maps::read_kallsyms(false);
        let listed = HashMap::from_iter(kallsyms.bpf_functions().iter().cloned());
        let uptime = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
        let now = Instant::now();
        for (id, program) in new {
            // The address of a program that has gone meanwhile may be listed as another's.
            let listed = Some(&listed).filter(|_| bpf::program(id).is_some());
            let loaded = now.checked_sub(uptime.saturating_sub(program.loaded));
            for code in program.functions {
                let name = listed.and_then(|listed| listed.get(&code.start));
                let function = Function {
                    program: id,
                    end: code.end,
                    key: self.keys.of(&name.unwrap_or(&program.name)[..].into()),
                    loaded: loaded.unwrap_or(now),
                };
                self.functions.insert(code.start, function);
            }
        }
    }
}
