// SPDX-License-Identifier: MIT OR Apache-2.0

//! oparchive.

use crate::lab::*;
use oprofile_report::OutputTree;
use std::{
    fs::{self, Permissions},
    os::unix::fs::{symlink, PermissionsExt},
};

#[test]
fn an_archive_gives_the_same_reports_when_all_else_has_gone() {
    let lab = Lab::with_arcs();
    lab.add_module(&[(MAIN, 7)]);
    lab.binutil("objcopy --only-keep-debug lib.so lib.debug");
    lab.binutil("objcopy --strip-all --add-gnu-debuglink=lib.debug lib.so");
    lab.add("program", "lib.so", ALL, &[(LEAF, 10)]);
    lab.write(
        "session/samples/current/stats/cpu0/sample_lost_no_mm",
        "3\n",
    );
    let reports = |words: &str| {
        ["", "-dg", "-c"].map(|options| lab.run(&format!("opreport -p modules {options} {words}")))
    };
    let before = reports("");
    assert!(before[1].out.contains("my-fs.ko") && before[1].err.contains("3 samples were lost"));

    let outcome = lab.run("oparchive -p modules -o first");
    assert_eq!(outcome.status, Some(0));
    assert!(!outcome.err.contains("--session-dir"), "{outcome:?}");
    for name in ["session", "program", "lib.so", "lib.debug", "modules"] {
        lab.rename(name, &format!("gone/{name}"));
    }
    assert_eq!(reports("archive:first"), before);
    lab.run("oparchive -p modules -o second archive:first");
    fs::remove_dir_all(lab.path("first")).unwrap();
    assert_eq!(reports("archive:second"), before);
}

#[test]
fn the_list_has_what_the_session_holds_and_none_of_the_users_files() {
    let lab = Lab::new();
    for name in [
        "abi",
        "lock",
        "diary",
        "samples/oprofiled.log",
        "samples/current/stats/x",
        "samples/current/builds",
    ] {
        lab.write(&format!("session/{name}"), "0\n");
    }
    let expected = "\
DIR/program
DIR/session/samples/current/builds
DIR/session/samples/current/stats/x
DIR/session/samples/current/{root}DIR/program/{dep}/{root}DIR/program/HWSAMPLING.20000.0.all.all.all
DIR/session/abi
DIR/session/samples/oprofiled.log
";
    assert_eq!(lab.output("oparchive -lx -o out"), expected);
    assert!(!lab.path("out").exists());
}

#[test]
fn a_linked_profile_keeps_its_name() {
    let lab = Lab::new();
    lab.rename("session/samples/current", "elsewhere");
    symlink(lab.path("elsewhere"), lab.path("session/samples/current")).unwrap();
    lab.run("oparchive -o out");
    assert_eq!(
        lab.output("opreport -l archive:out"),
        lab.output("opreport -l")
    );
}

#[test]
fn a_copy_is_never_set_user_id() {
    let lab = Lab::new();
    fs::set_permissions(lab.path("program"), Permissions::from_mode(0o4700)).unwrap();
    lab.run("oparchive -o out");
    let copy = lab.path(&format!("out{}", lab.path("program").display()));
    assert_eq!(
        copy.metadata().unwrap().permissions().mode() & 0o7777,
        0o700
    );
}

#[test]
fn an_output_directory_is_needed_and_is_never_left() {
    let lab = Lab::new();
    lab.refuses("oparchive", "give --output-directory");
    lab.refuses("oparchive -o program", "cannot make the output directory");
    assert!(OutputTree::create("/".as_ref()).is_err());

    let first = lab.path("").iter().nth(1).unwrap().to_owned();
    for directory in ["out", "other"] {
        fs::create_dir(lab.path(directory)).unwrap();
    }
    symlink(lab.path("other"), lab.path("out").join(first)).unwrap();
    lab.refuses("oparchive -o out", "leads out of the output directory");
    assert_eq!(lab.path("other").read_dir().unwrap().count(), 0);
}
