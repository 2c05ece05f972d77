// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a report says about its performance counters: their share of the time, their totals and
//! their interrupts.

use crate::columns::aligned;
use oprofile_report::text::printable;
use oprofile_store::SourceStats;

/// The end of a sentence about samples that came in an ordinary interrupt: the effect, and the
/// remedy.
pub const WITHOUT_NMI: &str =
    "so code that runs with interrupts off gets none. For NMI, build the \
    kernel with CONFIG_NMI_PROFILING; on arm64, also boot it with irqchip.gicv3_pseudo_nmi=1";

/// A table of the events, after a line on how their samples were delivered if that `is_known`.
pub(crate) fn lines(all_sources: &[SourceStats], is_known: bool) -> Vec<String> {
    let headings = [
        "group",
        "event",
        "count",
        "samples",
        "time",
        "estimated total",
    ];
    let mut rows = vec![headings.map(String::from).to_vec()];
    let (mut taken, mut in_nmi) = (0u64, 0u64);
    for source_stats in all_sources {
        let total = source_stats.total();
        taken = taken.saturating_add(total.taken());
        in_nmi = in_nmi.saturating_add(total.usage.in_nmi);
        rows.push(vec![
            source_stats
                .group
                .map_or("-".into(), |group| group.to_string()),
            printable(source_stats.event.as_bytes()),
            source_stats.interval.to_string(),
            total.taken().to_string(),
            format!("{:.1}%", 100.0 * total.usage.share()),
            source_stats
                .estimate()
                .map_or("unknown".into(), |total| total.to_string()),
        ]);
    }
    if all_sources.is_empty() {
        return Vec::new();
    }
    // Allow 1 % of slack, because a dump can come after a sample is queued and before its NMI is
    // counted.
    let is_all = in_nmi >= taken - taken / 100;
    let delivery = match in_nmi {
        0 => format!("Samples were delivered by IRQ, {WITHOUT_NMI}"),
        _ if is_all => "Samples were delivered by NMI".into(),
        _ => format!(
            "{in_nmi} of {taken} samples were delivered by NMI, and the rest by IRQ, {WITHOUT_NMI}"
        ),
    };
    [Vec::from_iter(is_known.then_some(delivery)), aligned(&rows)].concat()
}
