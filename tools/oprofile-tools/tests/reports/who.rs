// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--by`, and the labels of exports.

use crate::lab::*;
use oprofile_render::formats::pprof::PprofProfile;
use oprofile_store::{log::*, Event, Image, Profile};
use std::collections::{BTreeMap, BTreeSet};

/// Thread N of `threads` has N + 1 samples, in second N. Ten more are only in the sample file.
fn lab(threads: &[(u64, &str, &str, &str)]) -> Lab {
    let (lab, mut segment) = (Lab::empty(), Segment::default());
    let image = Image::File(lab.path("program"));
    segment.series.push(Series {
        event: Event {
            name: "HWSAMPLING".into(),
            group: None,
            count: 20000,
            unit_mask: 0,
        },
        separates_threads: false,
        separates_cpus: false,
    });
    segment.places.push(Place {
        application: image.clone(),
        image,
        is_kernel: false,
        mtime: lab.header("program").mtime,
    });
    segment.nodes.push(Node {
        caller: None,
        place: 0,
        key: lab.text + LEAF,
    });
    for (&(pid, process, name, cgroup), index) in threads.iter().zip(0..) {
        segment.threads.push(Thread {
            pid,
            tid: 100 + index,
            name: name.into(),
            process_name: process.into(),
            cgroup: cgroup.into(),
            ..Thread::default()
        });
        let origin = Origin {
            series: 0,
            cpu: Some(index as u32 % 2),
            thread: index as u32,
        };
        let begin = 1_800_000_000_000 + 1000 * index;
        let end = begin + 10;
        segment.runs.begin(origin, Span { begin, end });
        segment.runs.push(0, index + 1);
    }
    let logged = segment.runs.samples();
    lab.add("program", "program", ALL, &[(LEAF, logged), (MAIN, 10)]);
    let profile = Profile::new(lab.path("session/samples/current"));
    let mut writer = LogWriter::open(&profile).unwrap();
    writer.append(&[Entry::Samples(&segment)]).unwrap();
    lab
}

const FOUR: [(u64, &str, &str, &str); 4] = [
    (7, "web", "web", "/web.service"),
    (7, "web", "=cmd|x", "/web.service"),
    (8, "db", "a\nb", "/db.service"),
    (8, "db", "pool-17", "/db.service"),
];

#[test]
fn a_table_has_a_row_for_each_and_one_for_what_the_log_lacks() {
    let lab = lab(&FOUR);
    let table = |line: &str| rows(&lab.run(line).out);
    let found = table("opreport -n --by=container");
    assert_eq!(found.len(), 3, "{found:?}");
    assert!(
        found[0].starts_with("50.00 ") && found[0].contains(" 10 (not recorded) main"),
        "{found:?}"
    );
    assert!(found[1].starts_with("35.00 ") && found[1].ends_with(" 7 db.service leaf (100 %)"));
    let found = table("opreport -n --by=thread process:db time:2.5-");
    assert_eq!(found.len(), 1, "{found:?}");
    assert!(found[0].contains(" 4 8 103 db pool-17 leaf"), "{found:?}");
    let csv = lab.run("opreport --by=thread --format=csv").out;
    assert!(
        csv.contains(",'=cmd|x,2,") && csv.contains(",a\\nb,3,"),
        "{csv}"
    );
    lab.refuses("opreport --by=thread --format=html", "--by");
}

/// The samples of each set of labels with text.
fn series(profile: &PprofProfile) -> BTreeMap<BTreeSet<String>, i64> {
    let (mut sums, text) = (BTreeMap::new(), |at: i64| &profile.strings[at as usize]);
    for sample in &profile.samples {
        let labels = sample.labels.iter().filter(|it| it.value_name != 0);
        let labels = labels.map(|it| format!("{}={}", text(it.name), text(it.value_name)));
        *sums.entry(labels.collect()).or_default() += sample.values[0];
    }
    sums
}

fn pprof(lab: &Lab) -> PprofProfile {
    lab.run("opreport --format=pprof -o out.pb.gz");
    PprofProfile::unpack(&std::fs::read(lab.path("out.pb.gz")).unwrap()).unwrap()
}

#[test]
fn pprof_has_the_names_as_labels_and_a_pool_is_sent_as_one_thread() {
    let mut profile = pprof(&lab(&FOUR));
    let has = |profile: &PprofProfile, thread: &str| {
        let wanted = ["container=db.service", "process_name=db", thread];
        let is_it = |labels: &BTreeSet<String>| wanted.iter().all(|it| labels.contains(*it));
        series(profile)
            .iter()
            .any(|(it, sum)| is_it(it) && *sum == 4)
    };
    assert!(has(&profile, "thread=pool-17"), "{:?}", series(&profile));
    assert!(profile.limit_series(40));
    assert!(has(&profile, "thread=pool-N"));
}

#[test]
fn a_limit_on_series_keeps_every_sample_and_the_largest_threads() {
    let names = Vec::from_iter((0..300).map(|it| [format!("t{it}x"), format!("/u{}", it % 90)]));
    let threads = names.iter().zip(0..);
    let threads = threads.map(|([name, group], pid)| (pid + 1, &**name, &**name, &**group));
    let whole = pprof(&lab(&Vec::from_iter(threads)));
    for most in [1, 2, 5, 40, 200] {
        let mut profile = whole.clone();
        profile.limit_series(most);
        let found = series(&profile);
        assert!(found.len() <= most, "{} of {most}", found.len());
        assert_eq!(found.values().sum::<i64>(), 300 * 301 / 2 + 10);
        let keeps_largest = found.keys().any(|it| it.contains("thread=t299x"));
        assert_eq!(keeps_largest, most >= 5);
    }
}
