// SPDX-License-Identifier: MIT OR Apache-2.0

//! How far the figures of one event can be trusted.
//!
//! To add a doubt, write a function that returns its [`Finding`], and list it in [`CHECKS`].

use super::words::{clauses, share, whole};
use oprofile_record::{Cause, SampleClass};
use oprofile_report::{
    document::{percent, CpuFigures, Document, FunctionInfo, HostStats, Naming, StackSample},
    statistics::{share_bounds, Confidence},
};
use oprofile_store::{Event, Image};
use serde::Serialize;
use std::cmp::Reverse;

/// Everything that the verdict looks into. Of two equally grave findings, the earlier leads.
const CHECKS: &[fn(&Evidence<'_>) -> Option<Finding>] = &[
    lost, gaps, cut, estimated, unnamed, turns, few, chosen, idle, filtered, stand_in, no_books,
];

/// With fewer samples, a share of a half is off by more than five points.
const FEW_SAMPLES: u64 = 400;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Gravity {
    /// The figures hold.
    Sound,
    /// Some figures are off.
    Doubtful,
    /// Many figures are wrong.
    Grave,
}

impl Gravity {
    /// `limits` are the shares, in per cent, from which a fault is doubtful and grave.
    fn of(part: u64, all: u64, limits: [f64; 2]) -> Self {
        match percent(part, all) {
            share if share >= limits[1] => Self::Grave,
            share if share >= limits[0] => Self::Doubtful,
            _ => Self::Sound,
        }
    }
}

#[derive(Serialize)]
struct Finding {
    gravity: Gravity,
    /// A clause that says what has happened, with its share.
    fact: String,
    /// A clause that says what follows for the figures. It comes after "so".
    meaning: String,
    /// Whole sentences that say what to do, or nothing.
    remedy: String,
}

#[derive(Serialize)]
pub struct Verdict {
    gravity: Gravity,
    /// The verdict in two or three words.
    label: &'static str,
    /// The gravest finding in full, and the facts of the others.
    sentence: String,
    findings: Vec<Finding>,
    advice: Vec<String>,
}

/// One event of a profile.
struct Evidence<'a> {
    document: &'a Document,
    event: usize,
    books: &'a [&'a HostStats],
}

fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

impl Evidence<'_> {
    fn samples(&self) -> u64 {
        self.document.events[self.event].samples
    }

    fn booked(&self, figure: impl Fn(&CpuFigures) -> u64) -> u64 {
        sum(self.books.iter().flat_map(|stats| &stats.cpus).map(figure))
    }

    fn count(&self, cause: &Cause) -> u64 {
        self.booked(|cpu| {
            *cpu.losses
                .get(cause.name)
                .or(cpu.incidents.get(cause.name))
                .unwrap_or(&0)
        })
    }

    /// The warning, with its remedy, of the commonest cause that `is_wanted`.
    fn commonest(&self, is_wanted: impl Fn(&Cause) -> bool) -> Option<String> {
        let causes = Cause::ALL.iter().filter(|cause| is_wanted(cause));
        let cause = causes.max_by_key(|cause| self.count(cause))?;
        let count = self.count(cause);
        (count > 0).then(|| format!("{} {}.", whole(count), cause.warning(count)))
    }

    /// The samples whose outermost frame is a function that `is_wanted`.
    fn under_root(&self, is_wanted: impl Fn(&FunctionInfo) -> bool) -> u64 {
        let Document {
            samples,
            locations,
            functions,
            ..
        } = self.document;
        let root =
            |sample: &StackSample| Some(&functions[locations[*sample.stack.last()?].function]);
        let own = samples.iter().filter(|sample| sample.event == self.event);
        sum(own
            .filter(|it| root(it).is_some_and(&is_wanted))
            .map(|it| it.count))
    }
}

fn lost(evidence: &Evidence<'_>) -> Option<Finding> {
    let lost = evidence.booked(|cpu| cpu.lost);
    let wanted = lost.saturating_add(evidence.booked(|cpu| cpu.recorded));
    let is_loss = |cause: &Cause| cause.class == SampleClass::Lost;
    (lost > 0).then(|| Finding {
        gravity: Gravity::of(lost, wanted, [1.0, 10.0]),
        fact: format!("{} of the samples were lost", share(lost, wanted)),
        meaning: "times are too low, and a share may be off by as much".into(),
        remedy: evidence.commonest(is_loss).unwrap_or_default(),
    })
}

fn gaps(evidence: &Evidence<'_>) -> Option<Finding> {
    let gaps = evidence.books.iter().flat_map(|stats| &stats.gaps);
    let interruptions = [Cause::GAPS, Cause::THROTTLED, Cause::NO_FREE_COUNTER];
    let remedy = gaps.map(|gap| format!("There is a gap {gap}.")).next();
    let remedy = remedy.or_else(|| evidence.commonest(|it| interruptions.contains(&it)))?;
    Some(Finding {
        gravity: Gravity::Doubtful,
        fact: "sampling was interrupted".into(),
        meaning: "an unknown number of samples is missing".into(),
        remedy,
    })
}

fn cut(evidence: &Evidence<'_>) -> Option<Finding> {
    let images = &evidence.document.images;
    let cut = evidence
        .under_root(|root| images[root.image].path == Image::CUT && root.name.starts_with("[cut"));
    (cut > 0).then(|| Finding {
        gravity: Gravity::of(cut, evidence.samples(), [2.0, 25.0]),
        fact: format!("{} of the stacks are cut", share(cut, evidence.samples())),
        meaning: "the totals of outer callers are too low, while own times hold".into(),
        remedy: evidence
            .commonest(|cause| cause.is_about_stacks)
            .unwrap_or_else(|| "The graph's \"[cut: ...]\" frames say why.".into()),
    })
}

fn estimated(evidence: &Evidence<'_>) -> Option<Finding> {
    let stacks = evidence.books.iter().filter_map(|stats| stats.stacks);
    let stacks = whole(stacks.reduce(u64::saturating_add)?);
    let images = &evidence.document.images;
    let unseen = evidence
        .under_root(|root| images[root.image].path == Image::CUT && !root.name.starts_with("[cut"));
    Some(Finding {
        gravity: Gravity::of(unseen, evidence.samples(), [10.0, f64::INFINITY]),
        fact: format!(
            "callers are estimated from {stacks} stacks, which leave {} of the samples without one",
            share(unseen, evidence.samples())
        ),
        meaning: "the totals of callers are less exact than own times".into(),
        remedy: "Profile for longer, or take a stack with each sample by -e TIMER.".into(),
    })
}

fn unnamed(evidence: &Evidence<'_>) -> Option<Finding> {
    let Document {
        functions,
        images,
        advice,
        ..
    } = evidence.document;
    let unnamed = functions.iter().filter(|it| it.naming != Naming::Symbol);
    let count = sum(unnamed.clone().map(|it| it.samples[evidence.event]));
    let in_kernel = unnamed.filter(|it| images[it.image].is_kernel);
    let in_kernel = sum(in_kernel.map(|it| it.samples[evidence.event]));
    let remedy = match advice.first() {
        _ if in_kernel > count / 2 => "For the kernel's names, profile as root or with --vmlinux.",
        // The finding has the share already.
        Some(advice) => advice
            .find("For names")
            .map_or(&**advice, |start| &advice[start..]),
        None => "For names, keep the sampled files, and install their debug packages.",
    };
    (count > 0).then(|| Finding {
        gravity: Gravity::of(count, evidence.samples(), [10.0, f64::INFINITY]),
        fact: format!(
            "{} of the samples lie in code without names",
            share(count, evidence.samples())
        ),
        meaning: "that time goes by an address or an image".into(),
        remedy: remedy.into(),
    })
}

fn turns(evidence: &Evidence<'_>) -> Option<Finding> {
    let uncounted = evidence.books.iter().map(|stats| stats.uncounted);
    let uncounted = uncounted.reduce(f64::max).filter(|part| *part >= 0.01)?;
    Some(Finding {
        gravity: Gravity::Doubtful,
        fact: format!(
            "the counter was off for {:.1} % of the time",
            uncounted * 100.0
        ),
        meaning: "counts are too low, and shares are estimates".into(),
        remedy: "Sample fewer events at once.".into(),
    })
}

fn few(evidence: &Evidence<'_>) -> Option<Finding> {
    let samples = evidence.samples();
    let [low, high] = share_bounds(samples / 2, samples, Confidence::default().quantile(1));
    (samples < FEW_SAMPLES).then(|| Finding {
        gravity: Gravity::Doubtful,
        fact: format!("the samples number only {samples}"),
        meaning: format!("a share may be off by {:.0} points", (high - low) * 50.0),
        remedy: "Profile for longer, or at a higher rate.".into(),
    })
}

fn chosen(evidence: &Evidence<'_>) -> Option<Finding> {
    let recorded = evidence.booked(|cpu| cpu.recorded);
    let left_out = recorded.saturating_sub(evidence.samples());
    (left_out > 0 && !evidence.document.filter.is_empty()).then(|| Finding {
        gravity: Gravity::Sound,
        fact: format!(
            "the report's filter leaves out {} of the samples",
            share(left_out, recorded)
        ),
        meaning: "shares are of the rest".into(),
        remedy: "For all samples, run opreport without the filter.".into(),
    })
}

fn idle(evidence: &Evidence<'_>) -> Option<Finding> {
    let idle = evidence.booked(|cpu| cpu.idle.saturating_add(cpu.unsampled));
    let all = evidence.booked(|cpu| cpu.taken.saturating_add(cpu.unsampled));
    (idle > 0).then(|| Finding {
        gravity: Gravity::Sound,
        fact: format!("the CPUs were idle for {} of the time", share(idle, all)),
        meaning: "shares are of the busy time, and waiting does not show".into(),
        remedy: String::new(),
    })
}

fn filtered(evidence: &Evidence<'_>) -> Option<Finding> {
    let filtered = evidence.booked(|cpu| cpu.filtered);
    let taken = evidence.booked(|cpu| cpu.taken);
    (filtered > 0).then(|| Finding {
        gravity: Gravity::Sound,
        fact: format!(
            "{} of the samples were filtered out as other work",
            share(filtered, taken)
        ),
        meaning: "shares are of the work that was asked for".into(),
        remedy: "For all work, use operf --system-wide.".into(),
    })
}

fn stand_in(evidence: &Evidence<'_>) -> Option<Finding> {
    let is_timer = evidence.document.events[evidence.event].name == Event::TIMER;
    let stats = evidence
        .books
        .iter()
        .find(|it| is_timer && !it.obstacle.is_empty())?;
    Some(Finding {
        gravity: Gravity::Sound,
        fact: "the timer stood in for the hardware".into(),
        meaning: "code that runs with interrupts off is not seen".into(),
        remedy: format!("The obstacle: {}.", stats.obstacle),
    })
}

fn no_books(evidence: &Evidence<'_>) -> Option<Finding> {
    evidence.books.is_empty().then(|| Finding {
        gravity: Gravity::Doubtful,
        fact: "the profile does not record its losses".into(),
        meaning: "samples may be missing".into(),
        remedy: "Our operf and opcontrol record them.".into(),
    })
}

impl Verdict {
    pub fn new(document: &Document, event: usize, books: &[&HostStats]) -> Self {
        let evidence = Evidence {
            document,
            event,
            books,
        };
        let mut findings = Vec::from_iter(CHECKS.iter().filter_map(|check| check(&evidence)));
        findings.sort_by_key(|finding| Reverse(finding.gravity));
        let gravity = findings.first().map_or(Gravity::Sound, |it| it.gravity);
        let facts =
            |findings: &[Finding]| Vec::from_iter(findings.iter().map(|it| it.fact.clone()));
        let sentence = match &findings[..] {
            [first, others @ ..] if gravity > Gravity::Sound => {
                let others = Some(clauses(&facts(others))).filter(|it| !it.is_empty());
                let also = others.map_or_else(String::new, |others| format!(" Also, {others}."));
                format!(
                    "{}, so {}. {}{also}",
                    first.fact, first.meaning, first.remedy
                )
            }
            all => {
                let no_loss = lost(&evidence)
                    .is_none()
                    .then(|| "no sample was lost".into());
                clauses(&Vec::from_iter(no_loss.into_iter().chain(facts(all)))) + "."
            }
        };
        Self {
            gravity,
            label: match gravity {
                Gravity::Sound => "The figures hold",
                Gravity::Doubtful => "Read with care",
                Gravity::Grave => "Many figures are off",
            },
            sentence,
            findings,
            advice: document.advice.clone(),
        }
    }
}
