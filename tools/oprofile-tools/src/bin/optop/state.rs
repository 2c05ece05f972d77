// SPDX-License-Identifier: MIT OR Apache-2.0

//! What is on the screen, and what the keys do to it.

use crate::feed::{EventUpdate, Update};
use oprofile_record::{Cause, SampleClass};
use oprofile_report::{text::printable, Dimension};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum View {
    #[default]
    Functions,
    Images,
    Cpus,
    /// Processes, threads or containers.
    By(Dimension),
    Time,
}

/// What one event has had in one update.
pub struct Moment {
    pub time_ms: u64,
    pub samples: u64,
    /// The function and the process with the most samples.
    pub largest: [String; 2],
}

/// The updates that the view of time goes back.
const MOST_MOMENTS: usize = 300;

#[derive(Default)]
pub struct State {
    /// The update that is shown, once there has been one.
    pub update: Option<Update>,
    /// The updates so far of each event by its title, from the latest on.
    pub moments: BTreeMap<String, VecDeque<Moment>>,
    pub view: View,
    /// The rows above the first in sight.
    pub scrolled: usize,
    /// The samples of all events that have been lost since the beginning.
    pub lost: u64,
    pub gaps: u64,
    pub is_paused: bool,
    pub is_over: bool,
    event: usize,
}

impl Moment {
    fn of(event: &EventUpdate) -> Self {
        let function = event.ranked(|it| Some(it.function.clone()));
        let process = event.ranked(|it| Some(printable(&it.thread.process_name)));
        Self {
            time_ms: event.stats.end_ns.unwrap_or(0) / 1_000_000,
            samples: function.iter().map(|(_, samples)| samples).sum(),
            largest: [function, process].map(|it| it.into_iter().next().unwrap_or_default().0),
        }
    }
}

impl State {
    pub fn take(&mut self, update: Update) {
        for total in update.values().map(|event| event.stats.total()) {
            self.lost += total.total(SampleClass::Lost);
            self.gaps += total.get(Cause::GAPS);
        }
        if !self.is_paused {
            for (title, event) in &update {
                let moments = self.moments.entry(title.clone()).or_default();
                moments.truncate(MOST_MOMENTS - 1);
                moments.push_front(Moment::of(event));
            }
            self.update = Some(update);
        }
    }

    /// The event that is shown.
    pub fn shown(&self) -> Option<(&String, &EventUpdate)> {
        let events = self.update.as_ref()?;
        events.iter().nth(self.event.checked_rem(events.len())?)
    }

    pub fn press(&mut self, key: KeyEvent) {
        let view = self.view;
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => self.is_over = true,
            KeyCode::Char('q') | KeyCode::Esc => self.is_over = true,
            KeyCode::Char('f') => self.view = View::Functions,
            KeyCode::Char('i') => self.view = View::Images,
            KeyCode::Char('c') => self.view = View::Cpus,
            KeyCode::Char('P') => self.view = View::By(Dimension::Process),
            KeyCode::Char('t') => self.view = View::By(Dimension::Thread),
            KeyCode::Char('C') => self.view = View::By(Dimension::Container),
            KeyCode::Char('T') => self.view = View::Time,
            KeyCode::Char('e') => self.event += 1,
            KeyCode::Char('p' | ' ') => self.is_paused = !self.is_paused,
            KeyCode::Down | KeyCode::Char('j') => self.scrolled += 1,
            KeyCode::Up | KeyCode::Char('k') => self.scrolled = self.scrolled.saturating_sub(1),
            KeyCode::PageDown => self.scrolled += 20,
            KeyCode::PageUp => self.scrolled = self.scrolled.saturating_sub(20),
            _ => {}
        }
        if self.view != view {
            self.scrolled = 0;
        }
    }
}
