// SPDX-License-Identifier: MIT OR Apache-2.0

//! Profile specifications, merging, and the search for images.

use crate::lab::*;

fn separated() -> Lab {
    let lab = Lab::empty();
    for (ids, count) in [("7.7.0", 1), ("7.7.1", 2), ("7.8.0", 4), ("9.9.1", 8)] {
        lab.add(
            "program",
            "program",
            &format!("HWSAMPLING.20000.0.{ids}"),
            &[(MAIN, count)],
        );
    }
    lab
}

#[test]
fn what_is_not_merged_gets_columns() {
    let lab = separated();
    let table = "\
Samples on CPU 0
Samples on CPU 1
            cpu:0|            cpu:1|
  samples|      %|  samples|      %|
------------------------------------
        5 100.000        10 100.000 program
";
    assert_eq!(lab.output("opreport -m tgid"), [HEADING, table].concat());
    assert_eq!(
        lab.rows("opreport -n -m cpu,tid"),
        ["7 100.000 8 100.000 program"]
    );
    assert_eq!(
        lab.rows("opreport -n -m cpu tgid:7"),
        ["3 100.000 4 100.000 program"]
    );
    lab.refuses("opreport", "conflicts with parameter");
    lab.refuses("opannotate -s", "conflicts with parameter");
}

#[test]
fn numbers_select_files() {
    let lab = separated();
    lab.add(
        "program",
        "program",
        "TIMER.100.0.all.all.all",
        &[(MAIN, 16)],
    );
    for (words, count) in [
        ("cpu:1", 10),
        ("tid:8,9", 12),
        ("tgid:7 cpu:0", 5),
        ("event:HWSAMPLING cpu:all", 15),
        ("count:100 unit-mask:0x0", 16),
    ] {
        let rows = lab.rows(&format!("opreport -n -m all {words}"));
        assert_eq!(rows, [format!("{count} 100.000 program")], "{words}");
    }
    assert_eq!(
        lab.rows("opreport -n -m all"),
        ["15 100.000 16 100.000 program"]
    );
    lab.refuses("opreport event:TIMER cpu:0", "too strict");
}

#[test]
fn names_select_images() {
    let lab = Lab::new();
    for (words, expected) in [
        ("*.so", &["10 100.000 lib.so leaf"][..]),
        ("lib-image:DIR/lib.so", &["10 100.000 lib.so leaf"]),
        (
            "image-exclude:lib.so",
            &["60 66.6667 leaf", "30 33.3333 main"],
        ),
        ("-x image:program", &["60 66.6667 leaf", "30 33.3333 main"]),
    ] {
        assert_eq!(
            lab.rows(&format!("opreport -nl {words}")),
            expected,
            "{words}"
        );
    }
    assert_eq!(
        lab.rows("opreport -n -m lib"),
        ["90 90.0000 program", "10 10.0000 lib.so"]
    );
    lab.refuses("opreport image:lib.so", "too strict");
}

#[test]
fn sessions_are_chosen_and_added() {
    let lab = Lab::new();
    lab.rename("session/samples/current", "session/samples/old");
    lab.add("program", "program", ALL, &[(MAIN, 1)]);
    for (words, count) in [
        ("", 1),
        ("session:old", 90),
        ("session:./session/samples/old", 90),
        ("session:old,current", 91),
        ("session:old,current session-exclude:old", 1),
    ] {
        let rows = lab.rows(&format!("opreport -nx {words}"));
        assert_eq!(rows, [format!("{count} 100.000 program")], "{words}");
    }
}

#[test]
fn the_default_session_is_named_on_standard_error() {
    let lab = Lab::new();
    lab.rename("session", "oprofile_data");
    for (line, purpose) in [
        ("opreport", "samples directory."),
        ("opannotate -s", "session-dir"),
    ] {
        let outcome = lab.run(&format!("{line} --session-dir="));
        assert_eq!(
            outcome.err,
            format!("Using DIR/oprofile_data/samples/ for {purpose}\n")
        );
    }
}

#[test]
fn modules_and_moved_images_are_found() {
    let lab = Lab::new();
    lab.add_module(&[(MIX, 5)]);
    assert!(lab.run("opreport -l my_fs").err.contains("with -p"));
    assert_eq!(
        lab.rows("opreport -nlg -p modules my_fs"),
        ["5 100.000 program.c:4 leaf"]
    );

    lab.rename("program", &format!("root{}", lab.path("program").display()));
    for option in ["-R root", "-p root"] {
        assert_eq!(
            lab.rows(&format!("opreport -nlx {option} program"))[0],
            "60 66.6667 leaf"
        );
    }
}
