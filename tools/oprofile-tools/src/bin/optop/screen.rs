// SPDX-License-Identifier: MIT OR Apache-2.0

//! Drawing optop's screen.

use crate::{
    feed::{EventUpdate, FunctionSamples},
    state::{Moment, State, View},
};
use oprofile_record::SampleClass;
use oprofile_report::{text::base_name, time_range::local_time, Dimension, Subject};
use oprofile_store::{CpuStats, SourceStats};
use ratatui::{
    layout::{Constraint, Layout},
    style::{Style, Stylize},
    text::{Line, Span, Text},
    widgets::{Cell, Row, Table},
    Frame,
};
use std::{collections::BTreeMap, env};

const KEYS: &str = "f functions  i images  P processes  t threads  C containers  c CPUs  T time\n\
                    e next event  p pause  arrows scroll  q quit";
const LONGEST_BAR: u64 = 24;

/// A table. Its first `figures` columns hold numbers.
struct Contents {
    titles: Vec<&'static str>,
    figures: usize,
    rows: Vec<Vec<String>>,
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}", part as f64 * 100.0 / whole.max(1) as f64)
}

fn contents(state: &State, title: &str, event: &EventUpdate) -> Contents {
    let total = event
        .functions
        .iter()
        .map(|function| function.samples)
        .sum();
    let row = |count: u64, words: &[&str]| {
        let figures = [percent(count, total), count.to_string()].into_iter();
        Vec::from_iter(figures.chain(words.iter().map(|word| word.to_string())))
    };
    match state.view {
        View::By(dimension) => {
            let (titles, figures) = Subject::titles(dimension);
            let row_of = |(subject, count, largest): (Subject, u64, &str)| {
                [
                    row(count, &[]),
                    subject.cells(dimension),
                    vec![largest.into()],
                ]
                .concat()
            };
            Contents {
                titles: [&["%", "samples"], titles, &["largest function"]].concat(),
                figures: 2 + figures,
                rows: by_subject(event, dimension)
                    .into_iter()
                    .map(row_of)
                    .collect(),
            }
        }
        View::Time => {
            let moments = || state.moments.get(title).into_iter().flatten();
            let most = moments().map(|it| it.samples).max().unwrap_or(0).max(1);
            let row_of = |moment: &Moment| {
                let time = local_time(moment.time_ms).split_off("1970-01-01 ".len());
                let bar = "#".repeat((moment.samples * LONGEST_BAR).div_ceil(most) as usize);
                [
                    &[time, moment.samples.to_string(), bar][..],
                    &moment.largest,
                ]
                .concat()
            };
            Contents {
                titles: vec!["time", "samples", "", "largest function", "largest process"],
                figures: 2,
                rows: moments().map(row_of).collect(),
            }
        }
        View::Functions => Contents {
            titles: vec!["%", "samples", "function", "image"],
            figures: 2,
            rows: (event
                .ranked(|it| Some((&it.function, &it.image)))
                .into_iter())
            .map(|((function, image), count)| row(count, &[function, base_name(image)]))
            .collect(),
        },
        View::Images => Contents {
            titles: vec!["%", "samples", "image"],
            figures: 2,
            rows: event
                .ranked(|it| Some(&it.image))
                .into_iter()
                .map(|(image, count)| row(count, &[image]))
                .collect(),
        },
        View::Cpus => Contents {
            titles: vec!["CPU", "busy %", "taken", "lost", "largest function"],
            figures: 4,
            rows: (event.stats.cpus.iter())
                .map(|(cpu, stats)| cpu_row(event, *cpu, stats))
                .collect(),
        },
    }
}

/// Each subject's samples and its largest function, from the largest subject on.
fn by_subject(event: &EventUpdate, dimension: Dimension) -> Vec<(Subject, u64, &str)> {
    let subject = |it: &FunctionSamples| Subject::of_thread(dimension, &it.thread);
    let mut largest = BTreeMap::new();
    for ((subject, function), _) in event.ranked(|it| Some((subject(it), &*it.function))) {
        largest.entry(subject).or_insert(function);
    }
    let with_largest = |(subject, samples)| {
        let function = largest[&subject];
        (subject, samples, function)
    };
    event
        .ranked(|it| Some(subject(it)))
        .into_iter()
        .map(with_largest)
        .collect()
}

fn cpu_row(event: &EventUpdate, cpu: u64, stats: &CpuStats) -> Vec<String> {
    let (taken, unsampled) = (stats.taken(), event.stats.unsampled_waits(stats));
    let (idle, lost) = (
        stats.total(SampleClass::Idle),
        stats.total(SampleClass::Lost),
    );
    let functions = event.ranked(|it| (it.cpu == Some(cpu)).then_some(&*it.function));
    let largest = functions.first().map_or("", |(function, _)| function);
    vec![
        cpu.to_string(),
        percent(taken.saturating_sub(idle), taken.saturating_add(unsampled)),
        taken.to_string(),
        lost.to_string(),
        largest.into(),
    ]
}

fn heading(state: &State) -> Line<'static> {
    let Some((title, EventUpdate { stats, .. })) = state.shown() else {
        return "optop".bold().into();
    };
    let times = stats.cpus.values().map(|cpu| cpu.sampled_ns);
    let seconds = times.max().unwrap_or(0).max(1) as f64 / 1e9;
    let (total, unsampled) = (stats.total(), stats.sum_of(SourceStats::unsampled_waits));
    let (taken, idle) = (total.taken(), total.total(SampleClass::Idle));
    let has_colour = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let alarm = match (state.lost + state.gaps, has_colour) {
        (0, _) => Style::new(),
        (_, true) => Style::new().red().bold(),
        (_, false) => Style::new().bold(),
    };
    let gaps = if state.gaps > 0 {
        format!(", {} gaps", state.gaps)
    } else {
        String::new()
    };
    Line::from(vec![
        "optop".bold(),
        format!(
            "  {title}  {:.0} samples/s  {} % idle  ",
            taken as f64 / seconds,
            percent(
                idle.saturating_add(unsampled),
                taken.saturating_add(unsampled)
            )
        )
        .into(),
        Span::styled(
            format!(
                "{} lost, {} in all{gaps}",
                total.total(SampleClass::Lost),
                state.lost
            ),
            alarm,
        ),
        if state.is_paused { "  paused" } else { "" }.bold(),
    ])
}

pub fn draw(frame: &mut Frame<'_>, state: &mut State) {
    let parts = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(2),
    ];
    let [top, middle, bottom] = Layout::vertical(parts).areas(frame.area());
    frame.render_widget(heading(state), top);
    frame.render_widget(Text::from(KEYS).dim(), bottom);

    let found = state
        .shown()
        .map(|(title, event)| contents(state, title, event));
    let Some(Contents {
        titles,
        figures,
        rows,
    }) = found.filter(|contents| !contents.rows.is_empty())
    else {
        let why = match state.shown().map(|(_, event)| event.stats.total().taken()) {
            _ if state.update.is_none() => "Waiting for the first samples.",
            None | Some(0) => "No samples. If sampling is stopped, run opcontrol --start.",
            Some(_) => "No samples of code: the CPUs were idle, or ran none that is wanted.",
        };
        return frame.render_widget(why, middle);
    };
    state.scrolled = state.scrolled.min(
        rows.len()
            .saturating_sub(usize::from(middle.height).max(2) - 1),
    );
    let row = |cells: Vec<String>| {
        Row::new(
            cells
                .into_iter()
                .enumerate()
                .map(|(column, text)| match column < figures {
                    true => Cell::from(Line::from(text).right_aligned()),
                    false => Cell::from(text),
                }),
        )
    };
    let widths = (0..titles.len()).map(|column| match column.checked_sub(figures) {
        None => Constraint::Length(8),
        Some(_) if titles[column].is_empty() => Constraint::Length(LONGEST_BAR as u16),
        Some(_) if titles[column].ends_with("function") => Constraint::Fill(2),
        Some(_) => Constraint::Fill(1),
    });
    let header = row(titles.iter().map(|title| title.to_string()).collect()).reversed();
    let rows = rows
        .into_iter()
        .skip(state.scrolled)
        .take(middle.height.into())
        .map(row);
    frame.render_widget(
        Table::new(rows, widths).header(header).column_spacing(2),
        middle,
    );
}
