// SPDX-License-Identifier: MIT OR Apache-2.0

//! The events to count: those that the user names, and those that metrics need.

use crate::{Catalogue, CounterEvent, Metric};
use anyhow::Result;

/// An event to count, as the user has written it: `NAME[:MASK[:KERNEL[:USER]]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct CountSpec {
    /// The event's name, in any letter case.
    pub name: String,
    /// The unit mask, as a name or a number.
    pub mask: Option<String>,
    /// Whether to count in the kernel and in programs, if the user has said so.
    pub modes: Option<(bool, bool)>,
}

impl CountSpec {
    /// The event called `name`, without a mask and in all modes.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            mask: None,
            modes: None,
        }
    }
}

/// A [`CountSpec`] that has been looked up in the catalogue.
#[derive(Clone)]
pub struct CountedEvent {
    /// The event that the name stands for.
    pub event: CounterEvent,
    /// The event's name, with the mask and the flags that the user has given.
    pub label: String,
    /// Whether to count in the kernel.
    pub kernel: bool,
    /// Whether to count in programs.
    pub user: bool,
    /// Whether only a metric needs the event, so that the machine may lack it.
    pub(super) is_optional: bool,
    pub(super) has_chosen_modes: bool,
}

impl CountedEvent {
    pub(super) fn new(spec: &CountSpec, catalogue: &Catalogue, is_optional: bool) -> Result<Self> {
        let mask = spec.mask.as_deref();
        let event = catalogue.resolve(&spec.name, mask.unwrap_or_default())?;
        let mut label = event.name.clone();
        if !label.contains(':') && (mask.is_some() || spec.modes.is_some()) {
            label += &format!(":{}", mask.unwrap_or("0"));
        }
        if let Some((kernel, user)) = spec.modes {
            label += &format!(":{}:{}", u8::from(kernel), u8::from(user));
        }
        let (kernel, user) = spec.modes.unwrap_or((true, true));
        Ok(Self {
            event,
            label,
            kernel,
            user,
            is_optional,
            has_chosen_modes: spec.modes.is_some(),
        })
    }

    /// This event in programs alone, unless the user has chosen its modes.
    pub(super) fn without_kernel(&self) -> Option<Self> {
        let mask = if self.label.contains(':') { "" } else { ":0" };
        (!self.has_chosen_modes).then(|| Self {
            label: format!("{}{mask}:0:1", self.label),
            kernel: false,
            has_chosen_modes: true,
            ..self.clone()
        })
    }

    /// Looks up `specs`, or else `CPU_CYCLES`. `with_metrics` adds the events that metrics need.
    pub fn all(
        specs: &[CountSpec],
        with_metrics: bool,
        catalogue: &Catalogue,
    ) -> Result<Vec<Self>> {
        let default = [CountSpec::named("CPU_CYCLES")];
        let specs = if specs.is_empty() { &default } else { specs };
        let all = specs.iter().map(|spec| Self::new(spec, catalogue, false));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        let metrics = if with_metrics {
            catalogue.metrics()
        } else {
            Vec::new()
        };
        for name in metrics.iter().flat_map(Metric::events) {
            let is_it = |other: &Self| {
                other.kernel
                    && other.user
                    && other.event.unit_mask == 0
                    && Metric::is_event(&other.event.name, name)
            };
            if !all.iter().any(is_it) {
                all.push(Self::new(&CountSpec::named(name), catalogue, true)?);
            }
        }
        Ok(all)
    }
}
