// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a comparison measures, and which functions it pairs.

use crate::lab::*;
use oprofile_render::formats::pprof::PprofProfile;
use oprofile_store::{CounterUsage, CpuStats, Manifest, Profile, SourceStats};
use serde_json::{json, Value};
use std::fs;

const BOTH: &str = "{ session:before } { session:after }";
const MILLISECOND: u64 = 1_000_000;

/// How a profile was taken.
#[derive(Clone, Copy)]
struct Run {
    event: &'static str,
    interval: u64,
    seconds: u64,
    is_of_command: bool,
    /// The per cent of the time that a counter has had.
    turns: u64,
}

const COMMAND: Run = Run {
    event: "TIMER",
    interval: MILLISECOND,
    seconds: 1,
    is_of_command: true,
    turns: 0,
};

/// Saves a profile of `program` as session `name`.
fn take(lab: &Lab, name: &str, run: Run, counts: &[(u64, u64)]) {
    let file = format!("{}.{}.0.all.all.all", run.event, run.interval);
    lab.add("program", "program", &file, counts);
    let page = CpuStats {
        sampled_ns: run.seconds * 1000 * MILLISECOND,
        usage: CounterUsage {
            running_ns: run.turns,
            enabled_ns: 100,
            ..CounterUsage::default()
        },
        ..CpuStats::default()
    };
    let mut manifest = Manifest {
        is_of_command: run.is_of_command,
        ..Manifest::default()
    };
    manifest.books.0.push(SourceStats {
        event: run.event.into(),
        interval: run.interval,
        units_per_us: if run.turns == 0 { 1000 } else { 0 },
        cpus: [(0, page.clone()), (1, page)].into(),
        ..SourceStats::default()
    });
    let profile = Profile::new(lab.path("session/samples/current"));
    profile.update_manifest(&manifest).unwrap();
    save(lab, name);
}

fn save(lab: &Lab, name: &str) {
    lab.rename(
        "session/samples/current",
        &format!("session/samples/{name}"),
    );
}

/// Each run has the samples of `main` and of `leaf`.
fn runs(before: (Run, [u64; 2]), after: (Run, [u64; 2])) -> Lab {
    let lab = Lab::empty();
    for (name, (run, [main, leaf])) in [("before", before), ("after", after)] {
        take(&lab, name, run, &[(MAIN, main), (LEAF, leaf)]);
    }
    lab
}

fn gate(lab: &Lab, options: &str) -> Outcome {
    lab.run(&format!("opreport --fail-on-growth=2 {options} {BOTH}"))
}

fn comparison(lab: &Lab) -> Value {
    let document = lab.run(&format!("opreport --format=json {BOTH}")).out;
    serde_json::from_str::<Value>(&document).unwrap()["comparison"].take()
}

#[test]
fn a_command_that_is_twice_as_slow_fails_in_every_format() {
    let slower = Run {
        seconds: 2,
        ..COMMAND
    };
    let lab = runs((COMMAND, [400, 400]), (slower, [800, 800]));
    let outcome = gate(&lab, "");
    let lines = rows(&outcome.out);
    assert!(
        lines[0].starts_with("Total: grown, +100.00 % (+85."),
        "{outcome:?}"
    );
    assert_eq!(
        lines[1],
        "This compares CPU time, because both profiles are of a command."
    );
    assert!(lines[4].starts_with("400.00 800.00 +50.00 "), "{outcome:?}");
    assert!(outcome
        .err
        .starts_with("opreport: the total has grown from 800.00 ms to 1600.00 ms\n"));
    for (format, total) in [
        ("text", "Total: grown"),
        (
            "csv",
            "unit\n,(total),800,1600,100.0000,100.0000,100.0000,85.",
        ),
        ("json", r#""amounts":[800.0,1600.0],"points":100.0"#),
        ("html", r#""weights":[1.0,1.0],"wholes":[800,1600]"#),
    ] {
        let outcome = gate(&lab, &format!("--format={format}"));
        assert!(
            outcome.status == Some(2) && outcome.out.contains(total),
            "{outcome:?}"
        );
    }
    for measure in ["share", "time-per-second"] {
        assert_eq!(gate(&lab, &format!("--compare={measure}")).status, Some(0));
    }
}

#[test]
fn a_command_that_only_got_faster_passes() {
    let lab = runs((COMMAND, [400, 400]), (COMMAND, [100, 400]));
    let outcome = gate(&lab, "");
    assert!(outcome.status == Some(0) && outcome.out.starts_with("Total: shrunk, -37.50 %"));
    assert_eq!(gate(&lab, "--compare=share").status, Some(2));
}

#[test]
fn the_total_fails_although_no_function_does_and_leaves_out_what_is_excluded() {
    let lab = Lab::empty();
    for (name, count) in [("before", 100), ("after", 120)] {
        let counts = (0..60).map(|number| (NUMBERED + 2 * number, count));
        take(&lab, name, COMMAND, &Vec::from_iter(counts));
    }
    assert_eq!(
        gate(&lab, "").err,
        "opreport: the total has grown from 6000.00 ms to 7200.00 ms\n"
    );
    let lab = runs((COMMAND, [400, 400]), (COMMAND, [400, 800]));
    assert_eq!(gate(&lab, "-e leaf").status, Some(0));
}

#[test]
fn a_sample_is_worth_its_own_interval() {
    let faster_rate = Run {
        interval: MILLISECOND / 4,
        ..COMMAND
    };
    let lab = runs((COMMAND, [400, 400]), (faster_rate, [1600, 1600]));
    assert!(gate(&lab, "").out.starts_with("Total: noise, +0.00 %"));
    assert_eq!(
        lab.rows(&format!("opreport -nl {BOTH}"))[0],
        "1600 50.0000 0 leaf"
    );
    let lab = runs((faster_rate, [800, 800]), (COMMAND, [400, 400]));
    assert_eq!(gate(&lab, "").status, Some(2));

    let counter = |turns| Run {
        event: "MISSES",
        interval: 1000,
        turns,
        ..COMMAND
    };
    let comparison = comparison(&runs((counter(100), [400, 400]), (counter(25), [100, 100])));
    assert_eq!(comparison["total"]["amounts"], json!([8e5, 8e5]));
    assert_eq!(comparison["unit"], "events");
}

#[test]
fn other_profiles_are_compared_by_the_second() {
    let system = |seconds| Run {
        seconds,
        is_of_command: false,
        ..COMMAND
    };
    let lab = runs((COMMAND, [400, 400]), (system(10), [4000, 4000]));
    let outcome = gate(&lab, "");
    assert!(outcome.status == Some(0) && outcome.out.contains("CPU time per second, because"));
    assert_eq!(gate(&lab, "--compare=time").status, Some(2));
    let lab = runs((system(10), [400, 400]), (system(2), [400, 400]));
    assert!(gate(&lab, "")
        .err
        .contains("from 80.00 ms/s to 400.00 ms/s"));

    fs::remove_file(lab.path("session/samples/before/stats/log")).unwrap();
    assert!(gate(&lab, "")
        .out
        .starts_with("This compares shares, because a profile does not"));
    lab.refuses(
        &format!("opreport --compare=time-per-second {BOTH}"),
        "give --compare=time or",
    );
    lab.refuses("opreport --compare=time", "needs two profiles");
}

#[test]
fn programs_of_one_name_stay_apart_and_are_paired_after_a_move() {
    let lab = Lab::empty();
    for (name, counts) in [("before", [100, 900]), ("after", [900, 100])] {
        for (folder, count) in ["a", "b"].into_iter().zip(counts) {
            let path = format!("{name}/{folder}/server");
            lab.write(&path, fs::read(lab.path("program")).unwrap());
            lab.add(&path, &path, ALL, &[(LEAF, count)]);
        }
        save(&lab, name);
    }
    assert_eq!(
        gate(&lab, "").err,
        "opreport: leaf in DIR/after/a/server has grown from 10.00 % to 90.00 %\n"
    );
    assert_eq!(
        lab.rows(&format!("opreport -nlf {BOTH}")),
        [
            "900 90.0000 +800.0000 DIR/after/a/server leaf",
            "100 10.0000 -88.8889 DIR/after/b/server leaf"
        ]
    );
}

#[test]
fn functions_that_one_build_has_folded_are_compared_together() {
    let lab = Lab::empty();
    fs::create_dir(lab.path("old")).unwrap();
    lab.binutil("objcopy --redefine-sym=f0=twig program old/program");
    lab.add(
        "old/program",
        "old/program",
        ALL,
        &[(LEAF, 300), (NUMBERED, 200)],
    );
    save(&lab, "before");
    lab.fold_twig_into_leaf();
    lab.add("program", "program", ALL, &[(LEAF, 500)]);
    save(&lab, "after");
    let changes = &comparison(&lab)["changes"];
    assert_eq!(changes[0]["name"], "(folded: leaf | twig)");
    assert_eq!(changes[0]["samples"], json!([500, 500]));
}

#[test]
fn a_threshold_keeps_a_change_in_a_later_column() {
    let lab = Lab::empty();
    for (name, second_cpu) in [("before", (MAIN, 9)), ("after", (LEAF, 9))] {
        lab.add(
            "program",
            "program",
            "TIMER.1.0.all.all.0",
            &[(MAIN, 5), (LEAF, 5)],
        );
        lab.add("program", "program", "TIMER.1.0.all.all.1", &[second_cpu]);
        save(&lab, name);
    }
    assert_eq!(
        lab.rows(&format!("opreport -nl -t 50 {BOTH}")),
        [
            "5 50.0000 0 9 100.000 +++ leaf",
            "5 50.0000 0 0 0 -100.0000 main"
        ]
    );
}

#[test]
fn an_image_is_compared_whole_only_if_one_side_lacks_its_names() {
    let lab = Lab::empty();
    lab.write("old/program", fs::read(lab.path("program")).unwrap());
    lab.add("old/program", "old/program", ALL, &[(GAP, 1)]);
    save(&lab, "before");
    take(
        &lab,
        "after",
        Run {
            event: "HWSAMPLING",
            ..COMMAND
        },
        &[(LEAF, 9)],
    );
    assert_eq!(comparison(&lab)["changes"][0]["name"], "leaf");
    lab.binutil("strip -p old/program");
    assert_eq!(comparison(&lab)["changes"][0]["name"], "(whole image)");
}

#[test]
fn a_counter_that_takes_turns_is_scaled_up_wherever_events_are_shown() {
    let lab = Lab::empty();
    let run = Run {
        event: "CYCLES",
        interval: 1000,
        turns: 25,
        ..COMMAND
    };
    take(&lab, "quarter", run, &[(MAIN, 30)]);
    lab.run("opreport --format=pprof -o out session:quarter");
    let profile = PprofProfile::unpack(&fs::read(lab.path("out")).unwrap()).unwrap();
    assert_eq!(profile.samples[0].values, [30, 120_000]);
    let table = lab.run("opreport --by=process session:quarter").out;
    assert!(table.contains(" 120000 "), "{table}");
    let json = lab.run("opreport --format=json session:quarter").out;
    let document: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(document["events"][0]["uncounted"], 0.75);
}
