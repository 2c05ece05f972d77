// SPDX-License-Identifier: MIT OR Apache-2.0

//! The files of whole stacks.

use oprofile_store::*;
use proptest::prelude::*;

const VERSION_1: &str = include_str!("fixtures/stacks-1.json");

fn fixture() -> Stacks {
    Stacks::decode(VERSION_1.as_bytes()).unwrap()
}

#[test]
fn version_1_opens_whole() {
    let Stacks { images, files } = fixture();
    let program = Image::File("/opt/café".into());
    assert_eq!((&images[0].name, images[1].is_kernel), (&program, true));
    assert_eq!(
        (&files[0].0.application, files[0].0.event.count),
        (&program, 1_000_000)
    );
    assert_eq!(
        files[0].1,
        [Chain {
            key: 16,
            count: 3,
            callers: vec![(1, 64), (0, 4096)]
        }]
    );
}

#[test]
fn a_later_version_and_a_stray_caller_are_refused() {
    for (from, to, cause) in [
        ("\"version\": 1", "\"version\": 2", "newer tools"),
        ("[1, 64]", "[2, 64]", "no image"),
    ] {
        let error = Stacks::decode(VERSION_1.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn each_write_adds_a_file_and_a_reset_takes_all() {
    let directory = tempfile::tempdir().unwrap();
    let profile = Profile::new(directory.path());
    (0..11).for_each(|_| profile.add_stacks(&fixture()).unwrap());
    std::fs::write(directory.path().join("stats/stacks/3.json.gz"), "torn").unwrap();
    let read = Vec::from_iter(profile.stacks().map(Result::ok));
    assert_eq!(
        read,
        Vec::from_iter((1..=11).map(|number| (number != 3).then(fixture)))
    );
    profile.reset().unwrap();
    assert_eq!(profile.stacks().count(), 0);
}

proptest! {
    #[test]
    fn what_is_written_is_read(key: u64, count: u64, callers in prop::collection::vec((0..2usize, any::<u64>()), 0..9), name in "[a-z%\"\n é]{1,9}") {
        let mut stacks = fixture();
        stacks.files[0].0.image = Image::File(format!("/{name}").into());
        stacks.files[0].1.push(Chain { key, count, callers });
        prop_assert_eq!(Stacks::decode(&stacks.encode()).unwrap(), stacks);
    }
}
