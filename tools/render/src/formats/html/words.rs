// SPDX-License-Identifier: MIT OR Apache-2.0

//! Figures as a sentence has them.

use oprofile_report::document::percent;

/// A count, with commas between its thousands.
pub fn whole(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", whole(count / 1000), count % 1000),
    }
}

/// A share, which is never rounded to nothing or to everything.
pub fn share(part: u64, all: u64) -> String {
    match percent(part, all) {
        share if part > 0 && share < 0.1 => "under 0.1 %".into(),
        share if part < all && share > 99.9 => "over 99.9 %".into(),
        _ if part == all => "100 %".into(),
        share => format!("{share:.1} %"),
    }
}

pub fn duration(seconds: f64) -> String {
    let rounded = seconds.round() as u64;
    match rounded {
        _ if seconds < 0.9995 => format!("{:.0} ms", seconds * 1e3),
        0..120 => format!("{seconds:.1} s"),
        120..3600 => format!("{} min {} s", rounded / 60, rounded % 60),
        _ => format!("{} h {} min", rounded / 3600, rounded / 60 % 60),
    }
}

/// Clauses as one sentence has them: "a", "a, and b", or "a, b, and c".
pub fn clauses(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{}, and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// "a", "a and b", or "a, b and c".
pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}
