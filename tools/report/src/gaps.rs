// SPDX-License-Identifier: MIT OR Apache-2.0

//! Saying when and why a profile has a gap.

use crate::text::printable;
use oprofile_record::GapCause;
use oprofile_store::Books;
use std::collections::{BTreeMap, BTreeSet};

/// The warning for a daemon that has died, before the books record its death.
pub const DAEMON_IS_DEAD: &str =
    "the daemon has died, or could not store its last samples; those since its last write are missing";

fn explain(cause: &str) -> String {
    let text = GapCause::named(cause).map_or(cause, |known| known.explanation);
    printable(text.as_bytes())
}

/// One line for each cause, from triples of a CPU, a cause and nanoseconds since 1970.
pub fn describe<'a>(gaps: impl IntoIterator<Item = (u64, &'a str, u64)>) -> Vec<String> {
    let mut by_cause = BTreeMap::<_, (u64, BTreeSet<u64>)>::new();
    for (cpu, cause, time) in gaps {
        let (first, cpus) = by_cause.entry(cause).or_insert((time, BTreeSet::new()));
        *first = time.min(*first);
        cpus.insert(cpu);
    }
    let line = |(cause, (time, cpus)): (&str, (u64, BTreeSet<u64>))| {
        let time = crate::text::timestamp(time);
        let cpus = Vec::from_iter(cpus.iter().map(u64::to_string)).join(",");
        format!("at {time} on CPU {cpus}: {}", explain(cause))
    };
    by_cause.into_iter().map(line).collect()
}

/// One line for each cause of a gap that `books` record.
pub fn of_books(books: &Books) -> Vec<String> {
    let all_cpus = books.0.iter().flat_map(|source_stats| &source_stats.cpus);
    describe(all_cpus.flat_map(|(&cpu, cpu_stats)| {
        (cpu_stats.gaps.iter()).map(move |(cause, &time)| (cpu, cause.as_str(), time))
    }))
}
