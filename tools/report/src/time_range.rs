// SPDX-License-Identifier: MIT OR Apache-2.0

//! `time:FROM-TO`, and the steps in which time is shown.

use anyhow::{ensure, Context, Result};
use jiff::{civil, tz::TimeZone, Timestamp};
use oprofile_store::log::Span;
use std::str::FromStr;

const DAY_MS: u64 = 86_400_000;
/// No profile is so many seconds long.
const MOST_SECONDS: f64 = 1e10;

/// One end of a range.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    /// Milliseconds from the profile's start.
    Elapsed(u64),
    OfDay(civil::Time),
    Dated(civil::DateTime),
}

impl Moment {
    /// An empty text stands for an open end.
    fn parse(text: &str) -> Option<Option<Self>> {
        let text = text.trim();
        if text.is_empty() {
            return Some(None);
        }
        if !text.contains(':') {
            let seconds: f64 = text.trim_end_matches('s').parse().ok()?;
            let elapsed = Self::Elapsed((seconds * 1000.0).round() as u64);
            return (0.0..MOST_SECONDS)
                .contains(&seconds)
                .then_some(Some(elapsed));
        }
        // To jiff, what follows a dash after a time is an offset from UTC.
        let (date, time) = text.rsplit_once(['T', ' ']).unwrap_or(("", text));
        let zero = if time.find(':') == Some(1) { "0" } else { "" };
        let is_plain = time
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        let time: civil::Time = format!("{zero}{time}").parse().ok().filter(|_| is_plain)?;
        Some(Some(match date {
            "" => Self::OfDay(time),
            _ => Self::Dated(
                date.parse::<civil::Date>()
                    .ok()
                    .filter(|_| !date.contains(':'))?
                    .to_datetime(time),
            ),
        }))
    }

    /// The milliseconds since 1970. A time of day is taken on `day`.
    fn resolve(self, start: u64, day: civil::Date, zone: &TimeZone) -> Result<u64> {
        let time = match self {
            Self::Elapsed(elapsed) => return Ok(start.saturating_add(elapsed)),
            Self::OfDay(time) => day.to_datetime(time),
            Self::Dated(time) => time,
        };
        Ok(zone.to_timestamp(time)?.as_millisecond().max(0) as u64)
    }
}

/// A range of time as the user has given it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeRange(Option<Moment>, Option<Moment>);

impl FromStr for TimeRange {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let dashes = text.match_indices('-').take(6);
        let mut readings = dashes.filter_map(|(at, _)| {
            Some(Self(
                Moment::parse(&text[..at])?,
                Moment::parse(&text[at + 1..])?,
            ))
        });
        readings.next().context(
            "give time:FROM-TO in seconds from the start, as in time:2-2.5, or as times of day, as \
             in time:14:30-14:35 or time:2026-03-01T14:30-14:35",
        )
    }
}

impl TimeRange {
    /// The part of the range that lies in `profile`. Times of day are those of `zone`, on the first
    /// day that the profile has them.
    pub fn within(self, profile: Span, zone: &TimeZone) -> Result<Span> {
        let start = profile.begin;
        let on = |day: civil::Date| -> Result<(u64, u64)> {
            let resolve = |moment: Moment, day| moment.resolve(start, day, zone);
            let begin = self.0.map_or(Ok(start), |from| resolve(from, day))?;
            let day = local(begin, zone).date();
            let end = match (self.1, self.1.map(|to| resolve(to, day)).transpose()?) {
                (Some(to @ Moment::OfDay(_)), Some(end)) if end <= begin => {
                    resolve(to, day.tomorrow()?)?
                }
                (_, end) => end.unwrap_or(profile.end),
            };
            Ok((begin, end))
        };
        let day = local(start, zone).date();
        let mut found = on(day)?;
        if let Some(Moment::OfDay(_)) = self.0 {
            let has_profile = |(begin, end): &(u64, u64)| {
                *begin < profile.end
                    && if self.1.is_some() {
                        *end > start
                    } else {
                        *begin >= start
                    }
            };
            // A range that begins the day before can reach over midnight.
            let before = Some(on(day.yesterday()?)?).filter(|_| self.1.is_some());
            let days = before.into_iter().chain([found, on(day.tomorrow()?)?]);
            found = days.into_iter().find(has_profile).unwrap_or(found);
        }
        let (begin, end) = found;
        ensure!(
            begin < end || self.1.is_none(),
            "time: ends before it begins; give FROM-TO"
        );
        ensure!(
            begin < profile.end && end > start,
            "time: lies outside the profile, which lasts {} s from {}",
            seconds(profile.length()),
            local(start, zone).strftime("%F %T")
        );
        Ok(Span {
            begin: begin.max(start),
            end: end.min(profile.end),
        })
    }
}

fn local(ms: u64, zone: &TimeZone) -> civil::DateTime {
    let time = i64::try_from(ms)
        .ok()
        .and_then(|ms| Timestamp::from_millisecond(ms).ok());
    zone.to_datetime(time.unwrap_or(Timestamp::MAX))
}

/// Milliseconds since 1970 as this machine's date and time of day.
pub fn local_time(ms: u64) -> String {
    local(ms, &TimeZone::system()).strftime("%F %T").to_string()
}

/// Milliseconds as seconds, without needless digits.
pub fn seconds(ms: u64) -> String {
    (ms as f64 / 1000.0).to_string()
}

/// Equal steps that cover a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// When the first step begins.
    pub begin: u64,
    /// The milliseconds of each.
    pub length: u64,
    /// The number of steps, which is not 0.
    pub count: u64,
}

impl Steps {
    /// About `most` steps of a round length. If samples are `kept` in steps, these are whole ones.
    pub fn covering(span: Span, most: u64, kept: u64) -> Self {
        const SECONDS: [u64; 17] = [
            1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 21_600, 43_200,
        ];
        let least = span.length().div_ceil(most.max(1)).max(kept);
        let mut round = [20, 50, 100, 200, 500]
            .into_iter()
            .chain(SECONDS.map(|it| 1000 * it));
        let length = round.find(|length| *length >= least && length % kept.max(1) == 0);
        let length = length.unwrap_or(least.next_multiple_of(DAY_MS));
        let begin = span.begin - span.begin % kept.max(1);
        Self {
            begin,
            length,
            count: (span.end - begin).div_ceil(length).max(1),
        }
    }

    /// The number of the step that samples of this `time` count in.
    pub fn index(&self, time: Span) -> u64 {
        (time.middle().saturating_sub(self.begin) / self.length).min(self.count - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    /// The seconds that `text` selects of two hours that begin at 23:00 local time.
    fn selected(text: &str) -> Result<[f64; 2]> {
        let (zone, begin) = (
            TimeZone::fixed(jiff::tz::offset(2)),
            DAY_MS + 21 * 3_600_000,
        );
        let end = begin + 7_200_000;
        let span = text
            .parse::<TimeRange>()?
            .within(Span { begin, end }, &zone)?;
        Ok([span.begin, span.end].map(|time| (time - begin) as f64 / 1000.0))
    }

    #[test]
    fn a_range_is_in_seconds_or_on_the_day_that_the_profile_has() {
        for (text, seconds) in [
            ("1.5-2s", [1.5, 2.0]),
            ("-60", [0.0, 60.0]),
            (" 60 - ", [60.0, 7200.0]),
            ("0-1e6", [0.0, 7200.0]),
            ("23:01-23:01:30.5", [60.0, 90.5]),
            ("22:00-23:01", [0.0, 60.0]),
            ("23:59-0:01", [3540.0, 3660.0]),
            ("0:30-00:31", [5400.0, 5460.0]),
            ("0:30-", [5400.0, 7200.0]),
            ("-0:30", [0.0, 5400.0]),
            ("1970-01-03T00:30-0:31", [5400.0, 5460.0]),
            ("1970-01-02 23:30-1970-01-03T00:00", [1800.0, 3600.0]),
        ] {
            assert_eq!(selected(text).unwrap(), seconds, "{text}");
        }
        for (text, complaint) in [
            ("5", "FROM-TO"),
            ("nan-1", "FROM-TO"),
            ("25:00-26:00", "FROM-TO"),
            ("2-1", "ends before"),
            ("9000-", "lasts 7200 s from 1970-01-02 23:00:00"),
            ("12:00-13:00", "outside"),
        ] {
            assert!(
                selected(text).unwrap_err().to_string().contains(complaint),
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(390), ..Default::default() })]

        #[test]
        fn any_text_is_refused_or_lies_in_the_profile(text in "[0-9:.T-]{0,24}") {
            if let Ok([begin, end]) = selected(&text) {
                prop_assert!(begin < end && end <= 7200.0);
            }
        }

        #[test]
        fn steps_cover_their_span(begin in 0..1u64 << 42, length in 0..1u64 << 34, level in 0..3usize) {
            let (span, kept) = (Span { begin, end: begin + length }, [0, 1000, DAY_MS][level]);
            let steps = Steps::covering(span, 40, kept);
            prop_assert!(steps.begin <= begin && steps.begin + steps.count * steps.length >= span.end);
            prop_assert!(steps.count <= 41 && steps.length >= kept);
        }
    }
}
