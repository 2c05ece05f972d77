// SPDX-License-Identifier: MIT OR Apache-2.0

//! The script's `perfmon` and `perfctr` probe points, and the events that they name.

use super::{
    edits::Edits,
    lexer::{Token, TokenKind},
    ScriptError,
};
use anyhow::{bail, ensure, Result};
use oprofile_events::{Catalogue, CounterEvent};

const MASK_PREFIX: &str = "umask_";

/// What a probe does with its counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProbeKind {
    /// `perfmon`: the probe runs every so many events.
    Sample,
    /// `perfctr`: the probe sets up a counter for the script to read.
    Count,
}

/// A probe point of a counter.
#[derive(Debug)]
pub struct ProbePoint {
    /// Whether the probe samples or counts.
    pub kind: ProbeKind,
    /// The probe point, without the last part of a `perfmon`, which is perf's own.
    pub alias: String,
    /// The event that the probe names.
    pub event: CounterEvent,
    /// Whether the counter counts in the kernel.
    pub kernel: bool,
    /// Whether the counter counts in programs.
    pub user: bool,
    /// Whether the counter counts only the task that starts it.
    pub follows_task: bool,
}

/// Finds all counter probe points. `umask(N)` is edited into one word, because aliases do not tell
/// numbers apart.
pub fn find(
    tokens: &[Token<'_>],
    catalogue: &Catalogue,
    edits: &mut Edits,
) -> Result<Vec<ProbePoint>, ScriptError> {
    let (mut points, mut depth) = (Vec::new(), 0usize);
    let mut conditionals = 0usize;
    for (index, token) in tokens.iter().enumerate() {
        if index > 0
            && tokens[index - 1].is_sign(b"%")
            && tokens[index - 1].span.end == token.span.start
        {
            conditionals += usize::from(token.is_sign(b"("));
            conditionals = conditionals.saturating_sub(token.is_sign(b")").into());
        }
        depth =
            (depth + usize::from(token.is_sign(b"{"))).saturating_sub(token.is_sign(b"}").into());
        let kind = match token.text {
            b"perfmon" => ProbeKind::Sample,
            b"perfctr" => ProbeKind::Count,
            _ => continue,
        };
        if depth > 0 || index == 0 || tokens[index - 1].is_sign(b".") {
            continue;
        }
        let words = words(&tokens[index + 1..], edits);
        if let Some((offset, _)) = words.first() {
            let words: Vec<_> = words.iter().map(|(_, word)| &**word).collect();
            let at_point = |error| ScriptError {
                offset: *offset,
                text: format!("{error:#}"),
            };
            match point(kind, &words, catalogue) {
                Ok(point) => points.push(point),
                // A probe within a conditional may be for another machine. If it is not, stap will
                // report it.
                Err(_) if conditionals > 0 => {}
                Err(error) => return Err(at_point(error)),
            }
        }
    }
    Ok(points)
}

/// The dot-separated words at the start of `tokens`, each with its offset.
fn words(mut tokens: &[Token<'_>], edits: &mut Edits) -> Vec<(usize, String)> {
    let mut words = Vec::new();
    while let [dot, word, rest @ ..] = tokens {
        if !dot.is_sign(b".") || word.kind != TokenKind::Word {
            break;
        }
        let mut text = String::from_utf8_lossy(word.text).into_owned();
        tokens = rest;
        if let (b"umask", [open, mask, close, rest @ ..]) = (word.text, rest) {
            if open.is_sign(b"(") && mask.kind == TokenKind::Word && close.is_sign(b")") {
                text = format!("{MASK_PREFIX}{}", String::from_utf8_lossy(mask.text));
                edits.replace(word.span.clone(), text.clone());
                [open, mask, close]
                    .iter()
                    .for_each(|token| edits.replace(token.span.clone(), ""));
                tokens = rest;
            }
        }
        words.push((word.span.start, text));
    }
    words
}

fn point(kind: ProbeKind, words: &[&str], catalogue: &Catalogue) -> Result<ProbePoint> {
    let (family, form, endings) = match kind {
        ProbeKind::Sample => (
            "perfmon",
            "[.MASK][.user|.kernel].sample(N)",
            &["sample", "hz"][..],
        ),
        ProbeKind::Count => (
            "perfctr",
            "[.MASK][.user|.kernel][.task].setup",
            &["setup"][..],
        ),
    };
    let [name, details @ .., ending] = words else {
        bail!("write {family}.EVENT{form}");
    };
    ensure!(
        endings.contains(ending),
        "{ending} cannot end this probe point; write {family}.EVENT{form}"
    );
    let has = |word| details.contains(&word);
    let is_flag = |word: &&&str| {
        matches!(**word, "user" | "kernel") || (kind == ProbeKind::Count && **word == "task")
    };
    let masks: Vec<_> = details.iter().filter(|word| !is_flag(word)).collect();
    ensure!(
        masks.len() <= 1,
        "there can be only one unit mask; write {family}.EVENT{form}"
    );
    let mask = masks
        .first()
        .map_or("", |mask| mask.strip_prefix(MASK_PREFIX).unwrap_or(mask));

    let event = catalogue.resolve(name, mask)?;
    if kind == ProbeKind::Sample {
        ensure!(
            !catalogue.is_ibm_z(),
            "IBM Z's counters cannot interrupt; use perfctr.{name}.setup, or timer.profile"
        );
        ensure!(
            event.encoding.config1 == 0,
            "SystemTap cannot sample {name}, which needs a second register; count it with perfctr, or use opcontrol"
        );
    }
    let named = if kind == ProbeKind::Sample {
        &words[..words.len() - 1]
    } else {
        words
    };
    Ok(ProbePoint {
        kind,
        alias: format!("{family}.{}", named.join(".")),
        event,
        kernel: has("kernel") || !has("user"),
        user: has("user") || !has("kernel"),
        follows_task: kind == ProbeKind::Count && has("task"),
    })
}
