// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counters' events and groups as users write them, and what those stand for.

use crate::{
    event_parts::EventParts,
    number::{parse_knob, parse_number},
};
use anyhow::{bail, ensure, Context, Error, Result};
use oprofile_events::{split_group_suffix, Catalogue, CounterEvent};
use oprofile_record::CounterId;
use std::{fmt, str::FromStr};

/// The most events in one group, or without groups.
pub const MOST_COUNTERS: usize = 32;
/// The most groups in one run.
pub const MOST_GROUPS: usize = 1024;

/// The default count. As a number of cycles, it keeps step with no usual timer at any usual clock speed.
const DEFAULT_COUNT: u64 = 1_008_851;

/// One counter's event as a user writes it: `NAME[:COUNT[:MASK[:KERNEL[:USER]]]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CounterSpec {
    /// The event's name, in any letter case.
    pub name: String,
    /// Events between samples.
    pub count: u64,
    /// The unit mask, as a number or a name.
    pub mask: String,
    /// Whether it counts in the kernel.
    pub kernel: bool,
    /// Whether it counts in programs.
    pub user: bool,
}

impl Default for CounterSpec {
    fn default() -> Self {
        Self {
            name: "CPU_CYCLES".into(),
            count: DEFAULT_COUNT,
            mask: "0".into(),
            kernel: true,
            user: true,
        }
    }
}

impl FromStr for CounterSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let EventParts {
            name,
            count,
            mask,
            kernel,
            user,
        } = EventParts::of(text)?;
        let word = |word: &str| {
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
            (!word.is_empty() && word.chars().all(is_plain)).then(|| word.to_owned())
        };
        let count = count.map_or(Ok(DEFAULT_COUNT), parse_knob);
        let spec = Self {
            name: word(name).with_context(|| {
                format!("{text:?} does not begin with the name of one event; ophelp lists them")
            })?,
            count: count.with_context(|| format!("Invalid count in {text:?}"))?,
            mask: word(mask.unwrap_or("0")).with_context(|| {
                format!("Invalid unit mask in {text:?}; give a number or a name")
            })?,
            kernel,
            user,
        };
        ensure!(
            (1..=u32::MAX.into()).contains(&spec.count),
            "Invalid count in {text:?}; give one from 1 to {}",
            u32::MAX
        );
        Ok(spec)
    }
}

impl fmt::Display for CounterSpec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kernel, user) = (u8::from(self.kernel), u8::from(self.user));
        write!(
            out,
            "{}:{}:{}:{kernel}:{user}",
            self.name, self.count, self.mask
        )
    }
}

/// A group of events as a user writes it: `EVENT[,EVENT...];COUNTER;OVERFLOWS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupSpec {
    /// The events that are counted together.
    pub events: Vec<CounterSpec>,
    /// The index of the event whose overflows end the group's turn.
    pub trigger: usize,
    /// How many overflows end the turn.
    pub overflows: u64,
}

impl FromStr for GroupSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "write '--group=EVENT[,EVENT...];COUNTER;OVERFLOWS'";
        let Some((events, turn)) = text.split_once(';') else {
            bail!(
                "the group {text:?} has no COUNTER and OVERFLOWS. A shell ends a command at a \
                 semicolon, so put the option in quotes: {FORM}"
            );
        };
        let (counter, overflows) = turn
            .split_once([';', ':'])
            .with_context(|| format!("the group {text:?} has no OVERFLOWS; {FORM}"))?;
        let events = events
            .split(',')
            .map(str::parse)
            .collect::<Result<Vec<_>>>()?;
        let counter = parse_number(counter).with_context(|| format!("Invalid COUNTER; {FORM}"))?;
        let overflows =
            parse_number(overflows).with_context(|| format!("Invalid OVERFLOWS; {FORM}"))?;
        ensure!(
            (1..=events.len() as u64).contains(&counter),
            "the group {text:?} has no event {counter}; give a COUNTER from 1 to {}",
            events.len()
        );
        ensure!(
            (1..=u32::MAX.into()).contains(&overflows),
            "the group {text:?} needs OVERFLOWS from 1 to {}",
            u32::MAX
        );
        Ok(Self {
            events,
            trigger: counter as usize - 1,
            overflows,
        })
    }
}

impl fmt::Display for GroupSpec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let events: Vec<_> = self.events.iter().map(CounterSpec::to_string).collect();
        write!(
            out,
            "{};{};{}",
            events.join(","),
            self.trigger + 1,
            self.overflows
        )
    }
}

/// What the counters are to sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CounterChoice {
    /// Events that are all counted all the time.
    Events(Vec<CounterSpec>),
    /// Groups that take turns.
    Groups(Vec<GroupSpec>),
}

/// One event of a [`CounterChoice`].
#[derive(Clone, Debug)]
pub struct ResolvedCounter {
    /// The counter's group, from 1.
    pub group: Option<u64>,
    /// The counter's position in its group, from 0.
    pub number: u64,
    /// The event as the user has written it.
    pub spec: CounterSpec,
    /// The event as the catalogue knows it. Its name tells it from the others of its group and count.
    pub event: CounterEvent,
}

impl ResolvedCounter {
    /// What a message calls this counter.
    pub fn title(&self) -> String {
        match self.group {
            Some(group) => format!("{} in group {group}", self.spec),
            None => self.spec.to_string(),
        }
    }
}

impl CounterChoice {
    /// The counters of each group. Without groups, they all make one.
    pub fn resolve(&self, catalogue: &Catalogue) -> Result<Vec<Vec<ResolvedCounter>>> {
        match self {
            Self::Events(events) => Ok(vec![resolve(events, None, catalogue)?]),
            Self::Groups(groups) => {
                ensure!(
                    groups.len() <= MOST_GROUPS,
                    "there are {} groups; give no more than {MOST_GROUPS}",
                    groups.len()
                );
                let resolve = |(spec, group): (&GroupSpec, u64)| {
                    resolve(&spec.events, Some(group), catalogue)
                        .with_context(|| format!("group {group}"))
                };
                groups.iter().zip(1..).map(resolve).collect()
            }
        }
    }
}

/// The counters of a run, looked up in this CPU's catalogue.
#[derive(Clone, Debug)]
pub struct CounterPlan {
    /// What the user has asked for.
    pub choice: CounterChoice,
    /// The counters of each group. Without groups, they all make one.
    pub groups: Vec<Vec<ResolvedCounter>>,
    /// A group's turn also ends when its trigger has been quiet for so many milliseconds.
    pub timeout_ms: Option<u64>,
}

impl CounterPlan {
    /// Looks the events up.
    pub fn new(choice: CounterChoice, timeout_ms: Option<u64>) -> Result<Self> {
        let groups = choice.resolve(&Catalogue::open(None)?)?;
        Ok(Self {
            choice,
            groups,
            timeout_ms,
        })
    }

    /// Each counter's event, with the id that its samples will have.
    pub fn events(&self) -> impl Iterator<Item = (CounterId, CounterEvent)> + '_ {
        self.groups.iter().flatten().map(|counter| {
            let id = CounterId {
                group: counter.group.unwrap_or(0) as u16,
                number: counter.number as u16,
                kind: counter.event.encoding.kind,
                config: counter.event.encoding.config,
                count: counter.spec.count,
            };
            (id, counter.event.clone())
        })
    }
}

fn resolve(
    specs: &[CounterSpec],
    group: Option<u64>,
    catalogue: &Catalogue,
) -> Result<Vec<ResolvedCounter>> {
    if let Some(spec) = specs.get(MOST_COUNTERS) {
        bail!("{spec} is beyond the {MOST_COUNTERS} events that can be sampled at once; move it to another --group");
    }
    check_suffixes(specs)?;
    let mut counters = Vec::new();
    for (spec, number) in specs.iter().cloned().zip(0..) {
        let event = catalogue.resolve(&spec.name, &spec.mask)?;
        counters.push(ResolvedCounter {
            group,
            number,
            spec,
            event,
        });
    }
    tell_apart(&mut counters)?;
    Ok(counters)
}

/// A POWER processor counts together only the events of one of its own groups.
fn check_suffixes(specs: &[CounterSpec]) -> Result<()> {
    let mut suffixed = specs
        .iter()
        .filter_map(|spec| Some((&spec.name, split_group_suffix(&spec.name).1?)));
    if let Some((first, number)) = suffixed.next() {
        if let Some((other, _)) = suffixed.find(|(_, other)| *other != number) {
            bail!("{other} cannot be counted together with {first}: their _GRP numbers differ; move it to another --group");
        }
    }
    Ok(())
}

/// A sample file's name says nothing of KERNEL and USER, unless only they make the difference.
fn tell_apart(counters: &mut [ResolvedCounter]) -> Result<()> {
    let key = |counter: &ResolvedCounter| {
        (
            counter.event.name.clone(),
            counter.event.unit_mask,
            counter.spec.count,
        )
    };
    let keys: Vec<_> = counters.iter().map(key).collect();
    for (counter, own) in counters.iter_mut().zip(&keys) {
        if keys.iter().filter(|other| *other == own).count() > 1 {
            counter.event.name += match (counter.spec.kernel, counter.spec.user) {
                (true, false) => ":k",
                (false, true) => ":u",
                _ => "",
            };
        }
    }
    for (index, counter) in counters.iter().enumerate() {
        ensure!(
            !counters[..index]
                .iter()
                .any(|earlier| key(earlier) == key(counter)),
            "{} is given twice; leave one out, or give it another count",
            counter.spec
        );
    }
    Ok(())
}
