// SPDX-License-Identifier: MIT OR Apache-2.0

//! The sheet of a profile's books, and the warnings that come from them.

use crate::lab::*;

fn booked() -> Lab {
    let lab = Lab::new();
    let manifest = include_str!("../../../store/tests/fixtures/manifest-1.json");
    lab.write("session/samples/current/stats/manifest.json", manifest);
    lab
}

#[test]
fn the_sheet_has_each_cpu_and_each_cause() {
    assert_eq!(
        booked().output("opreport --books"),
        "Profile: DIR/session/samples/current
Host: db
Machine: IBM 9175
Partition: LP1
Kernel: 7.3.0

Source: HWSAMPLING, every 550800 cycles (10000 Hz)
Time: 2023-11-14T22:13:20Z to 2023-11-14T22:13:22Z
cpu  core  seconds  stolen    due  taken  recorded  idle  filtered  lost
  1     0    2.000   0.001  20000  19990     15000  4000       900    90
all     -    2.000   0.001  20000  19990     15000  4000       900    90

cpu  count     class                  cause
  1    900  filtered  sample_filtered_image
  1     80      lost   sample_lost_overflow
  1     10      lost  sample_lost_unwritten
  1      1  incident          sampling_gaps
"
    );
    Lab::new().refuses("opreport --books", "has no books");
}

#[test]
fn each_loss_in_the_books_gets_a_warning_and_the_last_starts_statistics_get_none() {
    let lab = booked();
    lab.write("session/samples/current/stats/event_lost_overflow", "7\n");
    let messages = lab.run("opreport").err;
    let beginnings: Vec<_> = messages.lines().map(|line| &line[..30]).collect();
    assert_eq!(
        beginnings,
        [
            "Idle: 4000 of 19990 HWSAMPLING",
            "warning: 80 samples were lost ",
            "warning: 1 gap of unknown size",
            "warning: 10 samples could not ",
        ]
    );
}

/// One CPU at 1000 Hz for ten seconds, of which it has waited for 9.5.
fn mostly_waiting(idle_samples: u64) -> Lab {
    let lab = Lab::new();
    let mut manifest: serde_json::Value = serde_json::from_str(include_str!(
        "../../../store/tests/fixtures/manifest-1.json"
    ))
    .unwrap();
    manifest["books"][0]["interval"] = 5_508_000.into();
    manifest["books"][0]["cpus"] = serde_json::json!({"0": {
        "core": 0,
        "sampled_ns": 10_000_000_000u64,
        "stolen_ns": u64::MAX,
        "waited_ns": 9_500_000_000u64,
        "counts": {"sample_recorded": 500, "sample_idle": idle_samples},
    }});
    lab.write(
        "session/samples/current/stats/manifest.json",
        manifest.to_string(),
    );
    lab
}

#[test]
fn a_shared_cpu_is_as_idle_as_a_dedicated_one_and_misses_no_sample() {
    for (idle_samples, due) in [(9500, "10000"), (0, "500")] {
        let lab = mostly_waiting(idle_samples);
        let messages = lab.run("opreport").err;
        assert!(
            messages.contains("Idle: 9500 of 10000 HWSAMPLING samples (95.0 %)"),
            "{messages}"
        );
        let sheet = lab.output("opreport --books");
        let all = sheet.lines().find(|line| line.starts_with("all")).unwrap();
        let figures = Vec::from_iter(all.split_whitespace().skip(2).take(4));
        assert_eq!(figures, ["10.000", "10.000", due, due]);
        assert_eq!(sheet.contains("Shared CPUs"), idle_samples == 0);
    }
}
