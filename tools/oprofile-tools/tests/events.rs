// SPDX-License-Identifier: MIT OR Apache-2.0

//! Event specifications, the numbers in them, and what ophelp says of them.

use oprofile_plan::{
    number::{format_range, parse_knob, parse_number, parse_range},
    EventSpec, SourceKind,
};
use proptest::prelude::*;
use std::process::Command;

fn ophelp(line: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ophelp"));
    let output = command.args(line.split(' ')).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        other => panic!("{line}: {other:?}"),
    }
}

#[test]
fn what_is_left_out_has_its_default() {
    for (text, whole) in [
        ("HWSAMPLING", "HWSAMPLING:4127518:0:1:1"),
        (" hwsampling : 0x10000 ", "HWSAMPLING:65536:0:1:1"),
        ("HWSAMPLING:100000::0", "HWSAMPLING:100000:0:0:1"),
        ("TIMER", "TIMER:0:0:1:1"),
    ] {
        assert_eq!(text.parse::<EventSpec>().unwrap().to_string(), whole);
    }
}

#[test]
fn ophelp_answers_as_oprofiles_opcontrol_expects() {
    for (line, answer) in [
        ("-c timer", "Using timer interrupt.\n"),
        ("-c timer -d", ""),
        ("-c timer -r", "CPU with timer interrupt\n"),
        ("-c s390/z196 -r", "IBM zEnterprise z196\n"),
        ("-c s390/z10 -d", "HWSAMPLING:4127518:0:1:1\n"),
        ("-c s390/z10 HWSAMPLING", "0\n"),
        ("-c s390/z10 TIMER", "-1\n"),
        ("-c s390/z10 -e HWSAMPLING:2202 --callgraph=0", "0 \n"),
        ("-c s390/z10 -e -i HWSAMPLING:1", "0 \n"),
        ("-c s390/z10 -e TIMER:1 --callgraph=5", "timer \n"),
        ("-c s390/z10 -u HWSAMPLING:2202:", "0\n"),
    ] {
        assert_eq!(ophelp(line), Ok(answer.into()), "{line}");
    }
    for (line, cause) in [
        ("-c s390/z9", "there are timer, s390/z10"),
        ("-c i386/core_2", "is not valid"),
        ("-c s390/z10 --group=A:1;1;1", "ocount"),
        ("-c s390/z10 -e CPU_CYCLES:1000", "hardware sampling"),
        ("-c s390/zEC12 -e HWSAMPLING:2202", "minimum 19264"),
        ("-c s390/z10 -e HWSAMPLING --callgraph 5", "no stack"),
        ("-c s390/z10 -e HWSAMPLING TIMER", "only one"),
        ("-c s390/z10 -e HWSAMPLING:9999:0:0:0", "neither"),
        ("-c s390/z10 -e HWSAMPLING:-5", "Invalid count"),
        ("-c s390/z10 -e HWSAMPLING:9999:0:1:1:1", "too many"),
        ("-c s390/z10 -e", "No events given"),
    ] {
        assert!(ophelp(line).unwrap_err().contains(cause), "{line}");
    }
}

proptest! {
    #[test]
    fn an_event_reads_back(timer: bool, count: u64, (kernel, user) in prop::sample::select(&[(true, true), (true, false), (false, true)])) {
        let source = if timer { SourceKind::Timer } else { SourceKind::Hardware };
        let event = EventSpec { source, count, kernel, user };
        prop_assert_eq!(event.to_string().parse::<EventSpec>().unwrap(), event);
    }

    #[test]
    fn whatever_is_accepted_has_a_normal_form(text in "(TIMER|hwsampling|é)?(:[ 01xX9é+-]{0,4}){0,6}") {
        if let Ok(event) = text.parse::<EventSpec>() {
            prop_assert_eq!(event.to_string().parse::<EventSpec>().unwrap(), event);
        }
    }

    #[test]
    fn numbers_and_ranges_read_back(start in 0..u64::MAX, length in 1u64..) {
        for text in [format!("{start}"), format!("{start:#X}"), format!("0{start:o}")] {
            prop_assert_eq!(parse_knob(&text).unwrap(), start);
        }
        for text in [format!("{start}"), format!("{start:#x}"), format!("0{start}")] {
            prop_assert_eq!(parse_number(&text).unwrap(), start);
        }
        let range = start..start.saturating_add(length);
        prop_assert_eq!(parse_range(&format_range(&range)).unwrap(), range);
    }
}
