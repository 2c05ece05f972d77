// SPDX-License-Identifier: MIT OR Apache-2.0

//! Showing on a terminal how far long work has come. Nothing is written to a pipe or a file.

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use std::{
    sync::{
        atomic::{AtomicBool, Ordering},
        LazyLock,
    },
    time::{Duration, Instant},
};

/// How long work runs before it gets a bar. A bar for shorter work would only flicker.
const DELAY: Duration = Duration::from_millis(300);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static IS_HIDDEN: AtomicBool = AtomicBool::new(false);

/// Turns the bars off, for a program that draws the screen itself.
pub fn hide() {
    IS_HIDDEN.store(true, Ordering::Relaxed);
}

/// Yields `items`, and counts them under `title`.
pub fn over<I: ExactSizeIterator>(title: &'static str, items: I) -> impl Iterator<Item = I::Item> {
    let (start, length, mut shown) = (Instant::now(), items.len() as u64, None);
    items.zip(0..).map(move |(item, done)| {
        if start.elapsed() >= DELAY && !IS_HIDDEN.load(Ordering::Relaxed) {
            shown
                .get_or_insert_with(|| bar(title, length))
                .set_position(done);
        }
        item
    })
}

fn bar(title: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {pos}/{len} {wide_bar}");
    let bar = ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_message(title)
        .with_finish(ProgressFinish::AndClear);
    BARS.add(bar)
}

/// Takes the bars off the screen while `print` runs.
pub fn suspended<R>(print: impl FnOnce() -> R) -> R {
    BARS.suspend(print)
}
