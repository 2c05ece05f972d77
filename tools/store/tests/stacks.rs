// SPDX-License-Identifier: MIT OR Apache-2.0

//! The files of whole stacks.

use oprofile_store::*;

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
