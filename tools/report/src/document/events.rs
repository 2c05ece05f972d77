// SPDX-License-Identifier: MIT OR Apache-2.0

//! How a document names events, and what one sample of each stands for.

use super::EventInfo;
use crate::{text::printable, Column, SelectedFile, Selection};
use oprofile_store::{Books, Event};

/// The event that the samples of `file` are shown under.
pub(crate) fn event_of(file: &SelectedFile, column: &Column) -> Event {
    Event {
        unit_mask: column.unit_mask.number().unwrap_or(0),
        ..file.name.event.clone()
    }
}

impl EventInfo {
    /// Describes `event`, which the samples of `file` are shown under.
    pub(crate) fn new(event: &Event, file: &SelectedFile, selection: &Selection) -> Self {
        let all = selection.machines.values().flat_map(|(_, books)| &books.0);
        let own = all.filter(|source_stats| source_stats.as_event() == file.name.event);
        let counted = Books(own.cloned().collect()).total().usage.share();
        let (unit, per_microsecond) = match &*event.name {
            Event::TIMER => ("nanoseconds", 1000.0),
            Event::HARDWARE => ("cycles", file.samples.header.mhz),
            _ => ("events", 0.0),
        };
        Self {
            name: title(event),
            interval: event.count,
            unit,
            nanoseconds: Some(event.count as f64 * 1000.0 / per_microsecond)
                .filter(|time| time.is_normal() && *time > 0.0),
            uncounted: if counted > 0.0 { 1.0 - counted } else { 0.0 },
            ..Self::default()
        }
    }

    /// The events that one sample stands for, with those that its counter has missed between turns.
    pub fn events(&self) -> f64 {
        self.interval as f64 / (1.0 - self.uncounted)
    }
}

/// The name of an event as the document shows it, with its group and unit mask.
pub(super) fn title(event: &Event) -> String {
    let title = printable(event.title().as_bytes());
    match event.unit_mask {
        // A name with a colon already includes its mask.
        mask if mask == 0 || title.contains(':') => title,
        mask => format!("{title}:{mask:#x}"),
    }
}
