// SPDX-License-Identifier: MIT OR Apache-2.0

//! Metrics such as IPC, which are ratios of event counts.

use crate::ibm_z::Generation;

const CYCLES: &str = "CPU_CYCLES";
const INSTRUCTIONS: &str = "INSTRUCTIONS";

/// What other CPUs call the events for cycles and instructions.
const SYNONYMS: [(&str, &[&str]); 2] = [
    (
        CYCLES,
        &[
            "CYCLES",
            "PM_CYC",
            "PM_RUN_CYC",
            "UNHALTED_CORE_CYCLES",
            "CPU_CLK_UNHALTED",
            "CYCLES_NOT_IN_HALT",
        ],
    ),
    (
        INSTRUCTIONS,
        &[
            "INST_RETIRED",
            "INSTRUCTIONS_RETIRED",
            "INSTRUCTION_RETIRED",
            "RETIRED_INSTRUCTIONS",
            "PM_INST_CMPL",
            "PM_RUN_INST_CMPL",
        ],
    ),
];

/// A ratio of sums of counts.
#[derive(Clone, Debug)]
pub struct Metric {
    /// The short name, such as `IPC`.
    pub name: &'static str,
    /// What the value means, as ocount shows it.
    pub description: &'static str,
    plus: Vec<&'static str>,
    minus: Vec<&'static str>,
    over: Vec<&'static str>,
    factor: f64,
}

impl Metric {
    /// The names of the events that the metric needs.
    pub fn events(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.plus
            .iter()
            .chain(&self.minus)
            .chain(&self.over)
            .copied()
    }

    /// Whether the event called `name` is the one that a metric calls `wanted`.
    pub fn is_event(name: &str, wanted: &str) -> bool {
        name == wanted
            || SYNONYMS
                .iter()
                .any(|(own, others)| *own == wanted && others.contains(&name))
    }

    /// Works the metric out from named counts. `None` if an event is missing, or the divisor is
    /// zero.
    pub fn value(&self, counts: &[(&str, u64)]) -> Option<f64> {
        let count = |wanted: &&str| {
            Some(
                counts
                    .iter()
                    .find(|(name, _)| Self::is_event(name, wanted))?
                    .1 as f64,
            )
        };
        let sum = |names: &[&str]| names.iter().map(count).sum::<Option<f64>>();
        let value = self.factor * (sum(&self.plus)? - sum(&self.minus)?) / sum(&self.over)?;
        value.is_finite().then_some(value)
    }
}

fn ratio(
    name: &'static str,
    description: &'static str,
    plus: &[&'static str],
    over: &[&'static str],
) -> Metric {
    Metric {
        name,
        description,
        plus: plus.into(),
        minus: Vec::new(),
        over: over.into(),
        factor: 1.0,
    }
}

pub(crate) fn of(generation: Option<&Generation>) -> Vec<Metric> {
    let mut metrics = vec![ratio(
        "IPC",
        "instructions a cycle",
        &[INSTRUCTIONS],
        &[CYCLES],
    )];
    let Some(generation) = generation else {
        return metrics;
    };
    let misses = ["L1I_DIR_WRITES", "L1D_DIR_WRITES"];
    let percent = |metric| Metric {
        factor: 100.0,
        ..metric
    };
    let served =
        |name, description, key| percent(ratio(name, description, &generation.role(key), &misses));
    let stalls = generation.role("stalls");
    metrics.extend([
        ratio("CPI", "cycles an instruction", &[CYCLES], &[INSTRUCTIONS]),
        percent(ratio(
            "PRBSTATE",
            "% of instructions in programs",
            &["PROBLEM_STATE_INSTRUCTIONS"],
            &[INSTRUCTIONS],
        )),
        percent(ratio(
            "L1MP",
            "level 1 misses in 100 instructions",
            &misses,
            &[INSTRUCTIONS],
        )),
        served("L2P", "% of those served from level 2", "l2"),
        served("L3P", "% from level 3", "l3"),
        served("L4LP", "% from the local level 4", "l4-local"),
        served("L4RP", "% from a remote level 4", "l4-remote"),
        served("MEMP", "% from memory", "memory"),
        ratio(
            "FINITE_CPI",
            "the part of CPI that is due to misses",
            &stalls,
            &[INSTRUCTIONS],
        ),
        ratio("SCPL1M", "cycles for each level 1 miss", &stalls, &misses),
    ]);
    if !stalls.is_empty() {
        let rest = ratio("EST_CPI", "CPI without misses", &[CYCLES], &[INSTRUCTIONS]);
        metrics.push(Metric {
            minus: stalls,
            ..rest
        });
    }
    metrics.retain(|metric| !metric.plus.is_empty());
    metrics
}
