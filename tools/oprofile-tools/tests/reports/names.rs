// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names and addresses that reports show, and choosing functions by those names.

use crate::lab::*;
use oprofile_render::formats::pprof::PprofProfile;
use oprofile_store::Header;
use std::fs;

#[test]
fn folded_functions_show_as_such_in_every_format() {
    let lab = Lab::empty();
    lab.fold_twig_into_leaf();
    lab.add("program", "program", ALL, &[(LEAF, 3)]);
    let name = "(folded: leaf | twig)";
    for options in ["-l", "-c", "-lX", "--confidence"] {
        assert!(lab.output(&format!("opreport {options}")).contains(name));
    }
    for format in ["csv", "json", "html", "folded"] {
        let report = lab.output(&format!("opreport --format={format}"));
        assert!(report.contains(name), "{format}");
    }
    for options in ["-s", "-a"] {
        assert!(lab.output(&format!("opannotate {options}")).contains(name));
    }
    lab.output("opreport --format=pprof -o out");
    let profile = PprofProfile::unpack(&fs::read(lab.path("out")).unwrap()).unwrap();
    assert!(profile.strings.iter().any(|text| text == name));
}

#[test]
fn code_without_a_name_has_its_real_addresses() {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(GAP, 3)]);
    assert_eq!(lab.rows("opreport -nd")[1], "01001016 3 100.000");
    assert!(lab
        .output("opreport -dX")
        .contains("vmaoffset=\"01001016\""));

    // The file loses its section headers too.
    let mut program = fs::read(lab.path("program")).unwrap();
    program[40..48].fill(0);
    program[60..64].fill(0);
    lab.write("program", program);
    lab.add("program", "program", ALL, &[(GAP, 3)]);
    assert_eq!(lab.rows("opreport -nd")[1], "01001016 3 100.000");

    let lab = Lab::empty();
    let stem = lab.stem("program", "{anon:anon}/7.0x3ff00000000.0x3ff00001000");
    let header = Header {
        anon_start: 0x3ff00000000,
        ..lab.header("none")
    };
    lab.store(&format!("{stem}/{ALL}"), header, [(0x10, 2)]);
    assert_eq!(lab.rows("opreport -nd")[1], "000003ff00000010 2 100.000");
}

#[test]
fn a_name_that_is_copied_from_a_report_chooses_its_function() {
    let lab = Lab::empty();
    lab.fold_twig_into_leaf();
    lab.binutil("objcopy --redefine-sym=f0=Lp/Map;put([IJ)V --redefine-sym=f1=_ZcmP1AS0_ program");
    let places = [LEAF, CPP, RUST, NUMBERED, NUMBERED + 2];
    lab.add("program", "program", ALL, &places.map(|place| (place, 1)));
    let run = |line: &str, names: &str| lab.outcome(lab.command(line).arg(names));
    let mut names = Vec::new();
    for style in ["none", "normal", "smart"] {
        let rows = lab.rows(&format!("opreport -nl -D {style}"));
        names.extend(rows.iter().map(|row| row.replace("1 20.0000 ", "")));
    }
    assert!(names.contains(&"void p.Map.put(int[], long)".into()));
    assert!(names.contains(&"operator,(A*, A*)".into()));
    for name in names.iter().map(String::as_str).chain(["twig"]) {
        for (line, length) in [
            ("opreport -nl -i", 1),
            ("opreport -nl -e", 4),
            ("opreport -n --format=csv -i", 1),
        ] {
            let outcome = run(line, name);
            assert_eq!(
                (outcome.out.lines().count(), &*outcome.err),
                (length, ""),
                "{name}"
            );
        }
    }
    let all = run("opreport -nl -i", &names[5..10].join(","));
    assert_eq!((all.out.lines().count(), &*all.err), (5, ""));
}

#[test]
fn a_name_that_matches_nothing_is_named() {
    let lab = Lab::new();
    for line in [
        "opreport -l",
        "opreport -c",
        "opreport --format=json",
        "opannotate -s",
    ] {
        for (option, long) in [("-i", "include"), ("-e", "exclude")] {
            let outcome = lab.run(&format!("{line} {option} main,f(a,b)"));
            let warning = format!("--{long}-symbols: no sampled function is called \"f(a,b)\";");
            assert!(outcome.err.contains(&warning), "{outcome:?}");
        }
    }
}
