// SPDX-License-Identifier: MIT OR Apache-2.0

//! Command lines as they are read, and names as they are shown.

use oprofile_report::{
    text::printable, CommaList, Glob, OutputTree, ProfileRequest, Specification,
};
use proptest::prelude::*;
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::Component,
};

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
