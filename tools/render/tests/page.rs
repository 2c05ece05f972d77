// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a page says before its script runs: the heading, the verdict and the tables.
//! `tests/viewers/reports` tries the script.

use base64::prelude::{Engine, BASE64_STANDARD};
use oprofile_render::formats::{html, TableOptions};
use oprofile_report::document::*;
use serde_json::{json, Value};
use std::collections::BTreeMap;

/// A timer's profile of two seconds, with a sample of so many for each named function.
fn profile(functions: &[(&str, u64)]) -> Document {
    let samples = functions.iter().map(|(_, count)| count).sum();
    let mut document = Document {
        is_of_command: true,
        events: vec![EventInfo {
            name: "TIMER".into(),
            interval: 1_000_000,
            unit: "nanoseconds",
            nanoseconds: Some(1e6),
            samples,
            uncounted: 0.0,
        }],
        processes: vec!["/bin/program".into()],
        images: Vec::from(["/bin/program", "[cut]"].map(|path| ImageInfo {
            path: path.into(),
            ..ImageInfo::default()
        })),
        books: vec![HostStats {
            host: "(none)".into(),
            event: "TIMER".into(),
            cpus: vec![CpuFigures {
                cpu: 0,
                seconds: 2.0,
                taken: samples,
                recorded: samples,
                idle: 0,
                unsampled: 0,
                filtered: 0,
                lost: 0,
                losses: BTreeMap::new(),
                incidents: BTreeMap::new(),
            }],
            ..HostStats::default()
        }],
        ..Document::default()
    };
    for (function, &(name, count)) in functions.iter().enumerate() {
        document.functions.push(FunctionInfo {
            name: name.into(),
            samples: vec![count],
            ..FunctionInfo::default()
        });
        let frames = vec![SourceFrame {
            name: name.into(),
            source: None,
        }];
        document.locations.push(CodeLocation {
            function,
            address: 0,
            frames,
        });
        document.samples.push(StackSample {
            stack: vec![function],
            count,
            ..StackSample::default()
        });
    }
    document
}

/// The page's data as it stands there, which may be packed.
fn data(document: &Document) -> Value {
    let page = (html::FORMAT.encode)(document, TableOptions::default()).unwrap();
    let page = String::from_utf8(page).unwrap();
    let (_, rest) = page.split_once("application/json\">").unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

fn verdict(document: &Document) -> String {
    let verdict = &data(document)["runs"][0]["events"][0]["verdict"];
    ["gravity", "sentence"]
        .map(|key| verdict[key].as_str().unwrap())
        .join(": ")
}

#[test]
fn the_heading_has_a_rate_and_no_nameless_host() {
    let run = &data(&profile(&[("main", 1500)]))["runs"][0];
    assert_eq!(run["title"], "program");
    assert_eq!(
        run["events"][0]["facts"],
        json!([
            "Ran for 2.0 s",
            "1,500 samples at 1,000 Hz, 1.5 s of CPU time",
            "timer"
        ])
    );
}

#[test]
fn cut_stacks_spoil_the_verdict_although_nothing_is_lost() {
    let mut document = profile(&[("whole", 3), ("deep", 632), ("[cut: too deep]", 0)]);
    assert_eq!(verdict(&document), "sound: no sample was lost.");
    document.functions[2].image = 1;
    document.samples.truncate(2);
    document.samples[1].stack.push(2);
    let incidents = &mut document.books[0].cpus[0].incidents;
    incidents.insert("backtrace_too_deep".into(), 632);
    let verdict = verdict(&document);
    assert!(
        verdict.starts_with("grave: 99.5 % of the stacks are cut, so ")
            && verdict.contains("--callgraph=256"),
        "{verdict}"
    );
}

#[test]
fn each_doubt_has_its_share() {
    type Spoiler = fn(&mut Document);
    let cases: [(Spoiler, &str); 9] = [
        (
            |it| it.books[0].cpus[0].lost = 1,
            "sound: under 0.1 % of the samples were lost.",
        ),
        (
            |it| it.books[0].cpus[0].lost = 100,
            "doubtful: 4.8 % of the samples were lost, so ",
        ),
        (
            |it| it.functions[1].naming = Naming::Address,
            "doubtful: 25.0 % of the samples lie in code without names, so ",
        ),
        (
            |it| it.books[0].cpus[0].unsampled = 6000,
            "the CPUs were idle for 75.0 % of the time.",
        ),
        (
            |it| (it.books[0].cpus[0].filtered, it.books[0].cpus[0].taken) = (2000, 4000),
            "50.0 % of the samples were filtered out",
        ),
        (
            |it| it.books[0].gaps.push("at noon".into()),
            "is missing. There is a gap at noon.",
        ),
        (
            |it| it.books[0].uncounted = 0.4,
            "doubtful: the counter was off for 40.0 % of the time",
        ),
        (
            |it| it.events[0].samples = 100,
            "only 100, so a share may be off by 10 points",
        ),
        (
            |it| it.books.clear(),
            "doubtful: the profile does not record its losses",
        ),
    ];
    for (spoil, words) in cases {
        let mut document = profile(&[("main", 1500), ("other", 500)]);
        spoil(&mut document);
        let verdict = verdict(&document);
        assert!(verdict.contains(words), "{verdict}");
    }
}

#[test]
fn namesakes_stay_apart_only_if_their_files_differ() {
    let mut document = profile(&[("init", 1), ("init", 1), ("generic", 1), ("generic", 1)]);
    for (function, file) in document
        .functions
        .iter_mut()
        .zip(["/a.c", "/b.c", "/c.rs", "/c.rs"])
    {
        function.start = Some(SourceLine {
            file: file.into(),
            line: 1,
        });
    }
    assert_eq!(
        data(&document)["names"].as_array().unwrap()[1..4],
        ["init (a.c)", "init (b.c)", "generic"]
    );
}

#[test]
fn a_reused_process_id_is_another_process() {
    let mut document = profile(&[("first", 1), ("second", 1)]);
    for process_number in 0..2 {
        document.samples[process_number].thread = Some(process_number);
        document.threads.push(ThreadInfo {
            pid: Some(7),
            process_name: "sh".into(),
            process_number,
            ..ThreadInfo::default()
        });
    }
    let tasks = &data(&document)["runs"][0]["tasks"];
    assert_eq!(
        [&tasks[0]["process"], &tasks[1]["process"]],
        ["sh (7)", "sh (7, no. 2)"]
    );
}

#[test]
fn large_tables_are_packed() {
    let names = Vec::from_iter((0..40_000).map(|index| format!("function_number_{index}")));
    let packed = data(&profile(&Vec::from_iter(
        names.iter().map(|name| (&**name, 1)),
    )));
    let packed = packed.as_str().unwrap();
    assert!(packed.len() < 10 * names.len(), "{}", packed.len());
    let bytes = BASE64_STANDARD.decode(packed).unwrap();
    let unpacker = std::io::BufReader::new(flate2::read::GzDecoder::new(&bytes[..]));
    let tables: Value = serde_json::from_reader(unpacker).unwrap();
    assert_eq!(tables["names"].as_array().unwrap()[1..=names.len()], names);
}
