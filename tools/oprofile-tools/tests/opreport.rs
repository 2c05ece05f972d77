// SPDX-License-Identifier: MIT OR Apache-2.0

//! opreport, run as a user runs it.

use oprofile_store::{Event, Header, Image, Profile, SampleFile, SampleName, SessionDir};
use std::{fs, path::Path, process::Command};

/// Whether it succeeded, its output and its messages.
fn opreport(session: &Path, arguments: &[&str]) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_opreport"));
    let output = command
        .arg("--session-dir")
        .arg(session)
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.success(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn add(
    profile: &Profile,
    program: &str,
    image: Option<Image>,
    event: (&str, u64),
    count: u64,
) -> SampleName {
    let application = Image::File(program.into());
    let name = SampleName::new(
        application.clone(),
        image.unwrap_or(application),
        Event {
            name: event.0.into(),
            group: None,
            count: event.1,
            unit_mask: 0,
        },
    );
    let header = Header {
        cpu_type: Header::CPU_IBM_Z,
        mhz: 1000.0,
        ..Header::default()
    };
    profile
        .add(
            &name,
            SampleFile {
                header,
                counts: [(8, count)].into(),
            },
        )
        .unwrap();
    name
}

const TIMER: (&str, u64) = (Event::TIMER, 4_000_000);
const HARDWARE: (&str, u64) = (Event::HARDWARE, 100_000);

#[test]
fn each_event_has_its_own_column() {
    let session = tempfile::tempdir().unwrap();
    let profile = SessionDir::new(session.path()).current();
    let vdso = Image::Anonymous {
        label: "[vdso]".into(),
        tgid: 7,
        start: 16,
        end: 32,
    };
    add(&profile, "/gone/busy", None, HARDWARE, 150_000);
    add(&profile, "/gone/busy", Some(vdso), HARDWARE, 49_999);
    add(&profile, "/gone/rare", None, HARDWARE, 1);
    add(&profile, "/gone/rare", None, TIMER, 4);

    let expected = "\
CPU: IBM zEnterprise EC12 or later, speed 1000 MHz (estimated)
Counted HWSAMPLING events (Sampling using Basic Mode Hardware Sampling) with a unit mask of 0x00 (No unit mask) count 100000
Profiling through timer interrupt, every 4000000 ns (250 Hz)
HWSAMPLING:100000|    TIMER:4000000|
  samples|      %|  samples|      %|
------------------------------------
   199999 99.9995         0       0 busy
\tHWSAMPLING:100000|    TIMER:4000000|
\t  samples|      %|  samples|      %|
\t------------------------------------
\t   150000 75.0004         0       0 busy
\t    49999 24.9996         0       0 [vdso] (tgid:7 range:0x10-0x20)
        1 5.0e-04         4 100.000 rare
";
    assert_eq!(
        opreport(session.path(), &[]),
        (true, expected.into(), String::new())
    );

    let (_, symbols, warnings) = opreport(session.path(), &["-ln", "event:timer"]);
    assert_eq!(symbols, "4        100.000  /gone/rare\n");
    assert_eq!(warnings, "warning: /gone/rare could not be found.\n");
    let (_, above, _) = opreport(session.path(), &["-nfx", "-t", "80", "count:100000"]);
    assert_eq!(above, "   150000 99.9993 /gone/busy\n");
}

#[test]
fn a_damaged_file_is_named_and_the_rest_reported() {
    let session = tempfile::tempdir().unwrap();
    let profile = SessionDir::new(session.path()).current();
    add(&profile, "/good", None, TIMER, 4);
    fs::write(
        profile
            .path()
            .join(add(&profile, "/torn", None, TIMER, 4).to_path()),
        "DAE\n",
    )
    .unwrap();

    let (succeeded, report, messages) = opreport(session.path(), &["-n"]);
    assert_eq!(
        (succeeded, report.as_str()),
        (false, "        4 100.000 good\n")
    );
    assert!(
        messages.contains("torn") && messages.contains("cut short"),
        "{messages}"
    );
}

#[test]
fn a_loss_is_counted_once() {
    let session = tempfile::tempdir().unwrap();
    let profile = SessionDir::new(session.path()).current();
    add(&profile, "/good", None, TIMER, 4);
    for (name, value) in [
        ("event_lost_overflow", 5),
        ("cpu0/event_lost_overflow", 5),
        ("cpu0/sample_lost_overflow", 1),
        ("cpu1/sample_lost_overflow", 2),
    ] {
        profile.set_stat(name.as_ref(), value).unwrap();
    }
    let (_, _, messages) = opreport(session.path(), &[]);
    assert!(
        messages.contains(" 3 samples were lost to a full CPU buffer"),
        "{messages}"
    );
    assert!(
        messages.contains(" 5 samples were lost to a full event buffer"),
        "{messages}"
    );
}

#[test]
fn an_empty_report_says_why() {
    let session = tempfile::tempdir().unwrap();
    let fails_with = |arguments: &[&str], text| {
        let (succeeded, _, messages) = opreport(session.path(), arguments);
        assert!(!succeeded && messages.contains(text), "{messages}");
    };
    fails_with(&[], "No sample file found");
    add(
        &SessionDir::new(session.path()).current(),
        "/good",
        None,
        TIMER,
        4,
    );
    fails_with(&["other"], "too strict");
    fails_with(&["colour:red"], "the tags are");
    fails_with(&["-t", "101"], "from 0 to 100");
}

/// The fixture is a hardware sample file as an s390x guest wrote it.
#[test]
fn format_0x12_stays_readable() {
    let session = tempfile::tempdir().unwrap();
    let directory = session
        .path()
        .join("samples/current/{root}/root/program/{dep}/{root}/root/program");
    fs::create_dir_all(&directory).unwrap();
    let fixture = include_bytes!("fixtures/0x12-big-endian");
    fs::write(directory.join("HWSAMPLING.4127518.0.all.all.all"), fixture).unwrap();

    let (_, report, _) = opreport(session.path(), &[]);
    assert!(
        report.starts_with("CPU: IBM zEnterprise EC12 or later, speed 5508 MHz"),
        "{report}"
    );
    assert!(report.ends_with(" 80 100.000 program\n"), "{report}");
}
