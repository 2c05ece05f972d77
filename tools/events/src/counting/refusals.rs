// SPDX-License-Identifier: MIT OR Apache-2.0

//! Saying why the kernel has refused a counter, and what to do about it.

use super::CountedEvent;
use crate::{ibm_z, Encoding};
use anyhow::{anyhow, Error};
use rustix::io::Errno;
use std::{collections::BTreeSet, io};

/// Whether `error` means that this machine lacks the event.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::NOENT | Errno::OPNOTSUPP | Errno::NODEV | Errno::INVAL)
    )
}

/// The counter sets of IBM Z that hold `events`, in words.
pub fn counter_sets(events: &[&CountedEvent]) -> String {
    let set = |wanted: &&CountedEvent| match wanted.event.encoding {
        // Linux counts user-only cycles and instructions with the problem-state counters.
        Encoding {
            kind: Encoding::GENERIC,
            ..
        } if !wanted.kernel => "problem-state",
        Encoding { config, .. } => ibm_z::counter_set(config),
    };
    let sets = Vec::from_iter(BTreeSet::from_iter(events.iter().map(set)));
    format!("the {} counter set", sets.join(" and the "))
}

pub fn explain(error: &io::Error, wanted: &CountedEvent, task: i32, is_z: bool) -> Error {
    let authorization = format!(
        "The partition needs the counter facility, and authorization for {}",
        counter_sets(&[wanted])
    );
    let remedy = match Errno::from_io_error(error) {
        Some(Errno::SRCH) => return anyhow!("there is no thread {task}"),
        Some(Errno::ACCESS | Errno::PERM) => {
            "Run as root, lower kernel.perf_event_paranoid, or count your own programs alone, with NAME:0:0:1"
        }
        Some(Errno::MFILE) => "Count fewer events or threads, or raise ulimit -n",
        Some(Errno::OPNOTSUPP) if is_z && !(wanted.kernel && wanted.user) => {
            "IBM Z can leave out only the kernel, and only for CPU_CYCLES and INSTRUCTIONS"
        }
        _ if is_z => &authorization,
        _ => "This CPU lacks the event, or this virtual machine has no counters",
    };
    anyhow!("cannot count {}: {error}. {remedy}", wanted.label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{counting::CountSpec, Catalogue};

    fn wanted(name: &str, kernel: bool) -> CountedEvent {
        let catalogue = Catalogue::open(Some("z16")).unwrap();
        let wanted = CountedEvent::new(&CountSpec::named(name), &catalogue, false).unwrap();
        CountedEvent { kernel, ..wanted }
    }

    #[test]
    fn a_refusal_names_the_set_that_linux_would_have_used() {
        for (name, kernel, set) in [
            ("CPU_CYCLES", true, "basic"),
            ("CPU_CYCLES", false, "problem-state"),
            ("INSTRUCTIONS", false, "problem-state"),
            ("PROBLEM_STATE_INSTRUCTIONS", true, "problem-state"),
            ("AES_CYCLES", true, "crypto-activity"),
            ("r80", true, "extended"),
        ] {
            let error = explain(&Errno::NOENT.into(), &wanted(name, kernel), 0, true).to_string();
            assert!(
                error.ends_with(&format!("authorization for the {set} counter set")),
                "{error}"
            );
        }
        let events = ["r21", "r80", "r81"].map(|name| wanted(name, true));
        assert_eq!(
            counter_sets(&events.each_ref()),
            "the extended and the problem-state counter set"
        );
    }
}
