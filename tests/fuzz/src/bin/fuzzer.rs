// SPDX-License-Identifier: MIT OR Apache-2.0

//! Fuzzes the parser that `$PARSER` names.

#![no_main]

use std::{env, sync::LazyLock};

static CHECK: LazyLock<parser_checks::Check> = LazyLock::new(|| {
    let name = env::var("PARSER").unwrap_or_default();
    let found = parser_checks::ALL.iter().find(|(other, _)| *other == name);
    found.expect("set PARSER to a folder's name in cases").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHECK(bytes));
