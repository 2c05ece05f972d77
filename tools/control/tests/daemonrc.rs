// SPDX-License-Identifier: MIT OR Apache-2.0

//! The saved settings, as editors leave them.

use oprofile_control::Daemonrc;
use proptest::prelude::*;
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

const CLEAN: &str = "SESSION_DIR=/a b\nVMLINUX=/boot/x\n";

#[test]
fn edited_files_read_like_the_clean_one() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(unit)
            .collect()
    };
    let variants: [Vec<u8>; 9] = [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        format!("\u{feff}{}", CLEAN.trim_end()).into(),
        "\n# note\n\t session_dir = /a b \n\nVmlinux='/boot/x'\n\n".into(),
        format!("VMLINUX=old\n{CLEAN}").into(),
        "SESSION_DIR=/a b # big # disk\nIMAGE_FILTER\nVMLINUX=\"/boot/x\"\t#".into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variant in variants {
        let settings = Daemonrc::parse(&variant).unwrap();
        assert_eq!(settings.get("SESSION_DIR").unwrap(), "/a b", "{variant:?}");
        assert_eq!(settings.get("VMLINUX").unwrap(), "/boot/x", "{variant:?}");
    }
}

#[test]
fn a_bad_line_is_named() {
    let error = Daemonrc::parse(b"A=1\r\nrm -rf x=y\r\n").unwrap_err();
    assert!(error.to_string().contains("line 2"), "{error}");
}

proptest! {
    #[test]
    fn a_value_is_refused_or_reads_back_as_it_was(
        value in prop::collection::vec(prop_oneof![any::<u8>(), prop::sample::select(&b"\"' =#$"[..])], 1..8),
    ) {
        let (mut settings, value) = (Daemonrc::default(), OsStr::from_bytes(&value));
        if settings.set("KEY", value).is_ok() {
            let reread = Daemonrc::parse(&settings.to_bytes()).unwrap();
            prop_assert_eq!(reread.get("KEY"), Some(value));
        } else {
            prop_assert_eq!(settings, Daemonrc::default());
        }
    }

    #[test]
    fn any_name_prints_on_one_line(name: Vec<u8>) {
        prop_assert!(!oprofile_report::text::printable(&name).contains(char::is_control));
    }
}
