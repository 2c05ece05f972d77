// SPDX-License-Identifier: MIT OR Apache-2.0

//! Command lines as they are read, and names and figures as they are shown.

use oprofile_report::{
    text::{percent, printable, printable_line, signed_percent},
    CommaList, Glob, OutputTree, ProfileRequest, Specification,
};
use proptest::prelude::*;
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::Component,
};

#[test]
fn percentages_have_oprofiles_forms() {
    let shown = [0.0, 0.0005, 0.001, 0.0011, 9.99996, 99.99996, 100.0].map(percent);
    assert_eq!(
        shown,
        ["      0", "5.0e-04", "1.0e-03", " 0.0011", "10.0000", "100.000", "100.000"]
    );
    let shown = [0.0, 0.0005, 1.5, -1.5, -100.0].map(signed_percent);
    assert_eq!(
        shown,
        ["      0", "+5.0e-04", "+1.5000", "-1.5000", "-100.0000"]
    );
}

#[test]
fn a_line_of_source_keeps_what_is_harmless() {
    assert_eq!(printable_line(b"\tcaf\xe9\x0c\r"), b"\tcaf\xe9\x0c\r");
    assert_eq!(printable_line(b"a\rb\x1b\x9b"), br"a\rb\u{1b}\x9b");
}

#[test]
fn wildcards_match_slashes() {
    let matches = |pattern: &str| Glob::new(pattern.as_ref()).matches("/usr/lib/libc.so");
    assert_eq!(
        ["*libc*", "/**.s?", "*.[^a]o", "libc*", "["].map(matches),
        [true, true, true, false, false]
    );
}

fn words() -> impl Strategy<Value = Vec<OsString>> {
    let word = "(cpu:|tid:|image:|session:|event:|archive:)?[a0-2,x]{0,3}";
    prop::collection::vec(word.prop_map(OsString::from), 0..4)
}

proptest! {
    #[test]
    fn a_share_has_seven_characters_and_reads_back(part in 1..=u32::MAX, rest: u32) {
        let share = f64::from(part) / (f64::from(part) + f64::from(rest)) * 100.0;
        let text = percent(share);
        prop_assert_eq!(text.len(), 7);
        prop_assert!((text.trim().parse::<f64>().unwrap() - share).abs() <= 0.000_051);
    }

    #[test]
    fn no_name_shows_a_control_character(name: Vec<u8>) {
        prop_assert!(!printable(&name).contains(char::is_control));
    }

    #[test]
    fn a_list_gives_back_its_words(words in prop::collection::vec(r"[a,\\]{0,4}[a,]", 0..4)) {
        let escaped = Vec::from_iter(words.iter().map(|word| word.replace(',', r"\,")));
        let list = CommaList::from(OsStr::new(&escaped.join(",")));
        prop_assert_eq!(&list[..], &Vec::from_iter(words.iter().map(OsString::from))[..]);
    }

    #[test]
    fn any_name_is_a_pattern_for_itself(name: Vec<u8>) {
        let name = OsStr::from_bytes(&name);
        prop_assert!(Glob::new(name).matches(name));
    }

    #[test]
    fn words_outside_braces_hold_for_both_profiles(
        (common, first, second) in (words(), words(), words()),
    ) {
        prop_assume!(!first.is_empty());
        let (open, close) = (["{".into()], ["}".into()]);
        let line = [&open[..], &first, &close, &common, &open, &second, &close].concat();
        let parse = |own: &[OsString]| Specification::parse(&[&common, own].concat()).ok();
        let both = ProfileRequest::parse(&line).map(|request| (request.first, request.second.unwrap()));
        prop_assert_eq!(both.ok(), parse(&first).zip(parse(&second)));
    }

    #[test]
    fn no_path_leaves_an_output_directory(path in r"(/|\.\./|\./|a|\.\.){0,8}") {
        let directory = tempfile::tempdir().unwrap();
        let mirror = OutputTree::create(directory.path()).unwrap().path_of(path.as_ref());
        prop_assert!(mirror.starts_with(directory.path().canonicalize().unwrap()));
        prop_assert!(mirror.components().all(|part| part != Component::ParentDir));
    }
}
