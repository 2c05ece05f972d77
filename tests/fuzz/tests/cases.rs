// SPDX-License-Identifier: MIT OR Apache-2.0

//! The fuzzer's seeds, and what it has found, whole and cut at every length.

use std::{fs, path::Path};

#[test]
#[allow(clippy::print_stdout)]
fn every_case_passes() {
    for (name, check) in parser_checks::ALL {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("cases")
            .join(name);
        let cases = Vec::from_iter(folder.read_dir().unwrap().map(|case| case.unwrap().path()));
        assert!(!cases.is_empty(), "{name} has no cases");
        for case in cases {
            println!("{case:?}");
            let bytes = fs::read(case).unwrap();
            (0..=bytes.len()).for_each(|length| check(&bytes[..length]));
        }
    }
}
