// SPDX-License-Identifier: MIT OR Apache-2.0

//! opreport's tables.

use crate::lab::*;
use std::{fs::File, io, time::UNIX_EPOCH};

#[test]
fn functions_are_listed_in_oprofiles_columns() {
    let lab = Lab::new();
    let table = "\
samples  %        image name               symbol name
60       60.0000  program                  leaf
30       30.0000  program                  main
10       10.0000  lib.so                   leaf
";
    assert_eq!(lab.output("opreport -l"), [HEADING, table].concat());
    assert_eq!(lab.output("opreport --symbols -o report"), "");
    assert_eq!(lab.read("report"), [HEADING, table].concat());
}

#[test]
fn details_have_addresses_lines_and_running_totals() {
    let lab = Lab::new();
    let table = "\
vma      samples  cum. samples  %        cum. %     linenr info                 symbol name
0100100c 60       60            66.6667  66.6667    program.c:4                 leaf
  0100100c 15       15            25.0000  25.0000    program.c:4
  01001010 45       60            75.0000  100.000    mix.h:1
01001000 30       90            33.3333  100.000    program.c:1                 main
  01001000 10       10            33.3333  33.3333    program.c:1
  01001004 20       30            66.6667  100.000    program.c:2
";
    assert_eq!(lab.output("opreport -dgax"), [HEADING, table].concat());
    assert_eq!(
        lab.rows("opreport -nd -% -t 50"),
        [
            "0100100c 60 60.0000 leaf",
            "0100100c 15 15.0000",
            "01001010 45 45.0000"
        ]
    );
    assert_eq!(
        lab.rows("opreport -nlgfw -i main"),
        ["01001000 30 100.000 DIR/src/program.c:1 main"]
    );
}

#[test]
fn rows_are_sorted_and_filtered() {
    let lab = Lab::new();
    for (options, counts) in [
        ("-r", "10 30 60"),
        ("-s symbol", "60 10 30"),
        ("--sort=image", "10 60 30"),
        ("-s vma,image", "30 10 60"),
        ("-g -s debug", "30 60 10"),
        ("-t30", "60 30"),
        ("-t=31", "60"),
        ("--threshold 90 --threshold 30%", "60 30"),
        ("-i leaf", "60 10"),
        ("-i leaf,main -e leaf", "30"),
    ] {
        let rows = lab.rows(&format!("opreport -nl {options}"));
        let first = rows.iter().map(|row| row.split(' ').next().unwrap());
        assert_eq!(Vec::from_iter(first).join(" "), counts, "{options}");
    }
}

#[test]
fn a_call_graph_has_callers_above_and_callees_below() {
    let lab = Lab::with_arcs();
    let table = "\
samples  %        image name               symbol name
RULE
  60       100.000  program                  main
60       60.0000  program                  leaf
  60       100.000  program                  leaf [self]
RULE
30       30.0000  program                  main
  60       60.0000  program                  leaf
  30       30.0000  program                  main [self]
  10       10.0000  lib.so                   leaf
RULE
  10       100.000  program                  main
10       10.0000  lib.so                   leaf
  10       100.000  lib.so                   leaf [self]
RULE
";
    let table = table.replace("RULE", &"-".repeat(79));
    assert_eq!(lab.output("opreport -c"), [HEADING, &table].concat());
    assert!(!lab.output("opreport -c -t 20").contains("lib.so"));
    assert_eq!(lab.rows("opreport -nc -%")[1], "60 60.0000 program main");
    assert_eq!(lab.rows("opreport -n")[0], "100 100.000 program");
}

#[test]
fn a_comparison_shows_changed_new_and_gone_functions() {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        ALL,
        &[(MAIN, 50), (LEAF, 25), (NUMBERED, 25)],
    );
    lab.rename("session/samples/current", "session/samples/old");
    lab.add(
        "program",
        "program",
        ALL,
        &[(MAIN, 2), (LEAF, 5), (RUST, 3)],
    );
    let table = "\
samples  %        diff %    symbol name
25       ---      ---       f0
5        50.0000  +100.0000 leaf
3        30.0000  +++       core::fmt::write
2        20.0000  -60.0000  main
";
    assert_eq!(
        lab.output("opreport -l { session:old } { }"),
        [HEADING, table].concat()
    );
    assert!(!lab
        .output("opreport -l -t 70 { session:old } {}")
        .contains("main"));
}

#[test]
fn names_are_demangled_in_three_styles() {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(CPP, 3), (RUST, 1)]);
    for (style, cpp, rust) in [
        (
            "normal",
            "std::vector<int, std::allocator<int> >::clear()",
            "core::fmt::write",
        ),
        ("smart", "vector<int>::clear()", "core::fmt::write"),
        (
            "none",
            "_ZNSt6vectorIiSaIiEE5clearEv",
            "_ZN4core3fmt5write17h0123456789abcdefE",
        ),
    ] {
        assert_eq!(
            lab.rows(&format!("opreport -nl -D {style}")),
            [format!("3 75.0000 {cpp}"), format!("1 25.0000 {rust}")]
        );
    }
}

#[test]
fn no_sample_gets_a_name_that_is_not_its_own() {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(LEAF, 3), (GAP, 1)]);
    assert_eq!(
        lab.rows("opreport -nl"),
        ["3 75.0000 leaf", "1 25.0000 (no symbols)"]
    );

    File::open(lab.path("program"))
        .unwrap()
        .set_modified(UNIX_EPOCH)
        .unwrap();
    let outcome = lab.run("opreport -nl");
    assert_eq!(rows(&outcome.out), ["4 100.000 (no symbols)"]);
    assert!(
        outcome.err.contains("DIR/program has changed"),
        "{outcome:?}"
    );
    lab.refuses("opgprof", "very build");
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let lab = Lab::empty();
    lab.add("a\n\x1b[2J", "a\n\x1b[2J", ALL, &[(MAIN, 1)]);
    assert_eq!(lab.rows("opreport -n"), [r"1 100.000 a\n\u{1b}[2J"]);
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let lab = Lab::new();
    lab.write("report", "earlier");
    for (options, reason) in [
        ("-w", "--show-address is meaningless without --symbols"),
        ("-g", "--debug-info is meaningless"),
        ("-a", "--accumulated is meaningless"),
        ("-i main", "--include-symbols is meaningless"),
        ("-e main", "--exclude-symbols is meaningless"),
        ("-s vma", "--sort=vma is meaningless"),
        ("-l -%", "--global-percent is meaningless"),
        ("-x -m lib", "--merge=lib is meaningless"),
        ("-cd", "--callgraph is incompatible with --details"),
        ("-Xla", "--accumulated is incompatible with --xml"),
        (
            "-c { cpu:0 } { }",
            "a comparison is incompatible with --callgraph",
        ),
        ("-l { cpu:0 }", "invalid profile specification"),
        (
            "-s size",
            "there are sample, image, app-name, symbol, debug, vma",
        ),
        (
            "-m core",
            "there are cpu, lib, tid, tgid, unitmask, time, all",
        ),
        ("-D fancy", "none, normal, smart"),
        ("cpu:first", "give whole numbers"),
        ("-p nowhere", "invalid --image-path"),
        ("archive:nowhere", "as the archive"),
    ] {
        lab.refuses(&format!("opreport -o report {options}"), reason);
    }
    assert_eq!(lab.read("report"), "earlier");
}

#[test]
fn every_tool_has_oprofiles_help_and_version_options() {
    let lab = Lab::empty();
    for tool in ["opreport", "opannotate", "oparchive", "opgprof", "opimport"] {
        let version = lab.output(&format!("{tool} -v"));
        assert!(
            version.starts_with(&format!("{tool}: oprofile 0.9.9 ")),
            "{version}"
        );
        for option in ["-?", "--help", "--usage"] {
            assert!(lab
                .output(&format!("{tool} {option}"))
                .contains("--verbose"));
        }
        lab.refuses(&format!("{tool} --colour"), "--colour");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let lab = Lab::new();
    for line in [
        "opreport -d",
        "opreport -X",
        "opannotate -s",
        "opannotate -a",
        "oparchive -l",
    ] {
        let (_, pipe) = io::pipe().unwrap();
        let outcome = lab.outcome(lab.command(line).stdout(pipe));
        assert_eq!((outcome.status, &*outcome.err), (Some(0), ""), "{line}");

        let full = File::options().write(true).open("/dev/full").unwrap();
        let outcome = lab.outcome(lab.command(line).stdout(full));
        assert!(
            outcome.status == Some(1) && outcome.err.contains("No space"),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_threshold_keeps_what_is_hot_in_any_column() {
    let lab = Lab::empty();
    let on_cpu = |cpu| format!("HWSAMPLING.20000.0.all.all.{cpu}");
    lab.add("program", "program", &on_cpu(0), &[(MAIN, 99), (RUST, 1)]);
    lab.add("lib.so", "lib.so", &on_cpu(1), &[(MIX, 100)]);
    for (line, hot) in [
        ("opreport", "lib.so"),
        ("opreport -l", "leaf"),
        ("opreport -c", "leaf"),
        ("opreport -lX", "leaf"),
        ("opreport --format=csv", "leaf"),
        ("opannotate -a", "<leaf>"),
        ("opannotate -s", "mix.h"),
    ] {
        let report = lab.output(&format!("{line} -t 30"));
        assert!(report.contains(hot), "{report}");
        // A source file is shown with all its functions.
        assert_eq!(report.contains("fmt"), line == "opannotate -s", "{report}");
    }
}

#[test]
fn counts_beyond_32_bits_are_exact_in_every_report() {
    let lab = Lab::empty();
    for cpu in [0, 1] {
        let file = format!("HWSAMPLING.20000.0.all.all.{cpu}");
        let counts = [(LEAF, 4_000_000_000), (MIX, 5_000_000_000)];
        lab.add("program", "program", &file, &counts);
    }
    for line in [
        "opreport",
        "opreport -d",
        "opreport -c",
        "opreport -lX",
        "opreport --confidence",
        "opreport --format=csv",
        "opreport --format=json",
        "opreport --format=folded",
        "opannotate -s",
    ] {
        let report = lab.output(&format!("{line} -m cpu"));
        assert!(report.contains("18000000000"), "{report}");
    }
    let listing = lab.output("opannotate -s");
    assert!(
        listing.contains("total: 9000000000 100.000 9000000000 100.000"),
        "{listing}"
    );
}
