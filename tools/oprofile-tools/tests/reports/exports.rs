// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--format`, the statistics, and profiles from several hosts.

use crate::lab::*;
use oprofile_store::*;
use serde_json::{json, Value};
use std::{
    fs,
    process::Stdio,
    time::{Duration, SystemTime},
};

const BOTH: &str = "{ session:before } { }";

fn json(lab: &Lab, words: &str) -> Value {
    serde_json::from_str(&lab.output(&format!("opreport --format=json {words}"))).unwrap()
}

/// Adds a file of stacks, as a profile without a log has them.
fn add_stacks(lab: &Lab, count: u64) {
    let profile = Profile::new(lab.path("session/samples/current"));
    let mut names = profile.names().map(|file| file.unwrap().1);
    let own = names
        .find(|name| name.callee.is_none() && name.image == name.application)
        .unwrap();
    let images = json!([{ "name": own.image, "is_kernel": false }]);
    let chain = json!({ "key": lab.text + MIX, "count": count, "callers": [[0, lab.text + CALL]] });
    let stacks = json!({ "version": 1, "images": images, "files": [[own, [chain]]] });
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    serde_json::to_writer(&mut packer, &stacks).unwrap();
    let number = profile.stacks().count() + 1;
    let path = format!("session/samples/current/stats/stacks/{number}.json.gz");
    lab.write(&path, packer.finish().unwrap());
}

#[test]
fn csv_and_folded_have_the_figures_of_the_table() {
    let lab = Lab::new();
    assert_eq!(
        lab.rows("opreport --format=CSV -t 20"),
        [
            "event,interval,image,symbol,file,line,samples,percent,with_callees",
            "HWSAMPLING,20000,DIR/program,leaf,DIR/src/program.c,4,60,60.0000,60",
            "HWSAMPLING,20000,DIR/program,main,DIR/src/program.c,1,30,30.0000,30",
        ]
    );
    assert_eq!(
        lab.rows("opreport --format=folded"),
        [
            "program;lib.so;leaf 10",
            "program;program;leaf 60",
            "program;program;main 30"
        ]
    );
    assert_eq!(
        lab.rows("opreport --format=folded -e leaf"),
        ["program;program;main 30"]
    );
}

#[test]
fn stacks_never_add_or_take_away_a_sample() {
    let lab = Lab::with_arcs();
    add_stacks(&lab, 40);
    assert_eq!(
        lab.rows("opreport --format=folded"),
        ["program;leaf 30", "program;main 30", "program;main;leaf 40"]
    );
    add_stacks(&lab, u64::MAX);
    assert_eq!(
        lab.rows("opreport --format=folded"),
        ["program;leaf 25", "program;main 30", "program;main;leaf 45"]
    );
    let document = json(&lab, "");
    let main = document["functions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "main")
        .unwrap();
    assert_eq!(
        [&main["samples"], &main["with_callees"]],
        [&json!([30]), &json!([75])]
    );

    lab.write("session/samples/current/stats/stacks/2.json.gz", "");
    let outcome = lab.run("opreport --format=folded");
    assert!(
        outcome.err.contains("stacks are left out") && outcome.out.contains("main;leaf 40"),
        "{outcome:?}"
    );
}

#[test]
fn events_and_cpus_stay_apart() {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        "HWSAMPLING.20000.0.all.all.1",
        &[(MAIN, 3)],
    );
    lab.add("program", "program", "TIMER.1000.0.all.all.0", &[(MAIN, 5)]);
    let document = json(&lab, "");
    assert_eq!(document["functions"][0]["samples"], json!([5, 3]));
    assert_eq!(
        document["samples"][1],
        json!({"event": 1, "process": 0, "cpu": 1, "stack": [0], "count": 3})
    );
    assert_eq!(document["locations"][0]["address"], "0x1001000");
    lab.refuses("opreport --format=folded", "choose with event:");
}

#[test]
fn a_page_has_code_and_says_what_it_lacks() {
    let lab = Lab::new();
    fs::remove_file(lab.path("src/include/mix.h")).unwrap();
    let source = fs::File::open(lab.path("src/program.c")).unwrap();
    source
        .set_modified(SystemTime::now() + Duration::from_secs(5))
        .unwrap();
    let page = lab.output("opreport --format=html");
    for text in [
        "program.c is newer than the build",
        r#",2,"\tleaf();"]"#,
        r#"["1001010","aghi\t%r2,3"]"#,
        "mix.h cannot be read",
    ] {
        assert!(page.contains(text), "{text}");
    }
}

fn two_profiles() -> Lab {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        ALL,
        &[(MAIN, 500), (LEAF, 400), (NUMBERED, 100)],
    );
    lab.rename("session/samples/current", "session/samples/before");
    fs::create_dir(lab.path("new")).unwrap();
    fs::copy(lab.path("program"), lab.path("new/program")).unwrap();
    lab.add(
        "new/program",
        "new/program",
        ALL,
        &[(MAIN, 780), (LEAF, 1000), (NUMBERED, 220)],
    );
    lab
}

#[test]
fn shares_get_bounds_and_changes_a_verdict() {
    let lab = two_profiles();
    assert_eq!(
        lab.rows("opreport -ln --confidence session:before")[0],
        "500 50.00 46.91 53.09 program main"
    );
    let changes = lab.rows(&format!("opreport -n --confidence=99 {BOTH}"));
    let verdicts = changes
        .iter()
        .map(|row| Vec::from_iter(row.split(' ')))
        .map(|row| [row[2], row[5], row[7]].join(" "));
    assert_eq!(
        Vec::from_iter(verdicts),
        ["+10.00 grown leaf", "+1.00 noise f0", "-11.00 shrunk main"]
    );
    assert_eq!(
        json(&lab, BOTH)["comparison"]["changes"][0]["samples"],
        json!([400, 1000])
    );
    assert_eq!(
        lab.rows(&format!("opreport --format=csv -t 5 {BOTH}"))
            .len(),
        3
    );
}

#[test]
fn empty_braces_stand_for_the_current_profile_on_either_side() {
    let lab = two_profiles();
    let samples = |words| {
        let events = &json(&lab, words)["comparison"]["changes"];
        let is_leaf = |change: &&serde_json::Value| {
            change["samples"].as_array().unwrap().contains(&json!(400))
        };
        events.as_array().unwrap().iter().find(is_leaf).unwrap()["samples"].clone()
    };
    assert_eq!(samples("{ session:before } { }"), json!([400, 1000]));
    assert_eq!(samples("{ } { session:before }"), json!([1000, 400]));
}

#[test]
fn only_real_growth_past_the_threshold_fails_a_job() {
    let lab = two_profiles();
    lab.output(&format!("opreport --fail-on-growth=10.5 {BOTH}"));
    let line = format!("opreport --fail-on-growth=0.5 {BOTH}");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for outcome in [
        lab.run(&line),
        lab.outcome(lab.command(&line).stdout(Stdio::from(writer))),
    ] {
        assert_eq!(
            (outcome.status, &*outcome.err),
            (
                Some(2),
                "opreport: leaf in program has grown from 40.00 % to 50.00 %\n"
            )
        );
    }
}

/// The tables in a page that is small enough to have them as text.
fn tables(lab: &Lab, words: &str) -> Value {
    let page = lab.run(&format!("opreport --format=html {words}")).out;
    let (_, rest) = page.split_once("application/json\">").unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

#[test]
fn a_page_lays_a_moved_program_over_its_earlier_self() {
    let tables = tables(&two_profiles(), BOTH);
    assert_eq!(tables["runs"].as_array().unwrap().len(), 2);
    let names = tables["names"].as_array().unwrap();
    for name in ["main", "leaf"] {
        assert_eq!(
            names.iter().filter(|it| *it == name).count(),
            1,
            "{names:?}"
        );
    }
}

#[test]
fn a_page_compares_a_program_without_its_file_as_a_whole() {
    let lab = two_profiles();
    fs::remove_file(lab.path("new/program")).unwrap();
    let names = tables(&lab, BOTH)["names"].take();
    assert_eq!(
        names,
        json!(["all", "program (whole image)", "program", "program"])
    );
}

#[test]
fn a_mistake_is_explained_and_leaves_the_last_report() {
    let lab = two_profiles();
    lab.write("out", "kept");
    for (words, reason) in [
        ("--format=svg", "possible values"),
        ("--format=json --xml", "--xml does not go"),
        ("--confidence=0.95", "from 50"),
        ("--fail-on-growth=1", "needs two profiles"),
        (
            "--format=pprof { session:before } { }",
            "no room for a comparison",
        ),
        ("--format=html -i nothing", "loosen --include-symbols"),
        ("--format=csv session:none", "such as session:current"),
    ] {
        lab.refuses(&format!("opreport -o out {words}"), reason);
    }
    assert_eq!(lab.read("out"), "kept");
    assert_eq!(json(&lab, "session:*e*")["events"][0]["samples"], 3000);
    assert_eq!(
        json(&lab, "session:* session-exclude:c*")["events"][0]["samples"],
        1000
    );
    lab.refuses("opreport --confidence -g", "--debug-info does not go");
    assert!(lab
        .run("opreport --confidence -t 60")
        .err
        .contains("lower --threshold"));
}

#[test]
fn a_closed_standard_error_changes_no_status() {
    let lab = two_profiles();
    for (words, status) in [
        (&*format!("--fail-on-growth=1 {BOTH}"), 2),
        ("session:none", 1),
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let outcome = lab.outcome(lab.command(&format!("opreport {words}")).stderr(writer));
        assert_eq!(outcome.status, Some(status));
    }
}

#[test]
fn a_chosen_function_grows_among_all_samples() {
    let outcome = two_profiles().run(&format!("opreport --fail-on-growth=1 -i leaf {BOTH}"));
    assert_eq!(outcome.status, Some(2));
    assert!(
        outcome.err.contains("from 40.00 % to 50.00 %"),
        "{outcome:?}"
    );
}

#[test]
fn an_image_that_has_lost_its_names_is_compared_whole() {
    let lab = two_profiles();
    fs::remove_file(lab.path("program")).unwrap();
    let outcome = lab.run(&format!("opreport -n --fail-on-growth=1 {BOTH}"));
    assert_eq!(
        (outcome.status, rows(&outcome.out).len()),
        (Some(0), 1),
        "{outcome:?}"
    );
}

#[test]
fn unit_masks_stay_apart_unless_they_are_merged() {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        "MISSES.1000.1.all.all.all",
        &[(MAIN, 3)],
    );
    lab.add(
        "program",
        "program",
        "MISSES.1000.2.all.all.all",
        &[(MAIN, 5)],
    );
    assert_eq!(json(&lab, "")["events"][1]["name"], "MISSES:0x2");
    assert_eq!(
        json(&lab, "-m unitmask")["functions"][0]["samples"],
        json!([8])
    );
}

#[test]
fn code_without_a_name_goes_by_its_image() {
    let lab = Lab::empty();
    lab.add("program", "lib.so", ALL, &[(GAP, 3)]);
    assert_eq!(
        lab.rows("opreport --format=folded"),
        ["program;lib.so;[lib.so] 3"]
    );
}

/// Archives a profile of `file`, as the program at `path` of a host.
fn archive_host(lab: &Lab, host: &str, file: &str, path: &str, samples: u64) {
    lab.write(path, fs::read(lab.path(file)).unwrap());
    lab.add(path, path, ALL, &[(LEAF, samples)]);
    let (origin, mut manifest) = (Image::File(lab.path(path)), Manifest::default());
    let id = oprofile_symbols::identify_path(&lab.path(path))
        .unwrap()
        .try_into()
        .unwrap();
    let build = Build {
        id,
        origin: origin.clone(),
        mtime: lab.header(path).mtime,
        is_foreign: false,
    };
    manifest.builds.insert(origin, build);
    Profile::new(lab.path("session/samples/current"))
        .update_manifest(&manifest)
        .unwrap();
    assert_eq!(lab.run(&format!("oparchive -o {host}")).status, Some(0));
    fs::remove_dir_all(lab.path("session")).unwrap();
    fs::remove_file(lab.path(path)).unwrap();
}

#[test]
fn archives_are_merged_by_build_and_not_by_path() {
    let lab = Lab::empty();
    lab.binutil("objcopy --redefine-sym=leaf=twig program.o other.o");
    lab.binutil("ld --build-id=0xabcdef0123 -Ttext=0x1001000 -e main other.o -o other");
    archive_host(&lab, "one", "program", "a/server", 10);
    archive_host(&lab, "two", "program", "b/renamed", 20);
    archive_host(&lab, "three", "other", "a/server", 70);
    let rows = lab.rows("opreport -nl archive:one,two,three");
    assert_eq!(rows.len(), 2, "{rows:?}");
    assert!(
        rows[0].starts_with("70 70.0000 server") && rows[0].ends_with(" twig"),
        "{rows:?}"
    );
    assert!(
        rows[1].starts_with("30 30.0000 server") && rows[1].ends_with(" leaf"),
        "{rows:?}"
    );
    lab.refuses("oparchive -o all archive:one,two", "one by one");
    lab.rename(
        "two/DIR/session/samples/current",
        "two/DIR/session/samples/saved",
    );
    lab.refuses("opreport archive:one,two", "such as session:saved");
    lab.refuses("opreport archive:one,four", "\"four\" as the archive");
}

#[test]
fn an_option_of_tables_alone_is_refused() {
    Lab::new().refuses(
        "opreport --format=json --global-percent",
        "--global-percent",
    );
}
