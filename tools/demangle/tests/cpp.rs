// SPDX-License-Identifier: MIT OR Apache-2.0

//! The forms of C++ names, whole and damaged, and the bounds on hostile ones.

use oprofile_demangle::{java_method, Demangling};
use proptest::{prelude::*, sample, test_runner::RngSeed};

fn names() -> Vec<(&'static str, &'static str)> {
    let lines = include_str!("fixtures/names.txt").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap()).collect()
}

fn shown(style: Demangling, name: &str) -> String {
    String::from_utf8(style.apply(name.as_bytes())).unwrap()
}

#[test]
fn each_form_has_its_spelling() {
    for (name, expected) in names() {
        assert_eq!(shown(Demangling::Normal, name), expected, "{name}");
    }
}

#[test]
fn each_form_takes_a_suffix() {
    for (name, expected) in names() {
        let shown = shown(Demangling::Normal, &format!("{name}.cold@plt"));
        assert_eq!(shown, format!("{expected} [clone .cold]@plt"));
    }
}

#[test]
fn deep_names_stay_mangled() {
    let levels = [
        "P", "J", "Z", "Th_", "1aIX", "Tt", "Tk1aI", "Dk1aI", "Dy", "Ul", "UlTn", "U1a", "u1aI",
        "NCI1", "Ncv", "Ts1aI", "1aIQrqQ", "XLUl", "DB", "DwPDw",
    ];
    let in_types = levels.map(|level| format!("_Z1fI{}", level.repeat(10_000)));
    let in_values = [
        "rqX", "rqQ", "di1a", "sy", "u1aX", "sPX", "srCI1DT", "oncvDT",
    ]
    .map(|level| format!("_Z1fIX{}", level.repeat(10_000)));
    let alone =
        ["Th_", "Z", "GV", "GRZ", "TAL_Z"].map(|level| format!("_Z{}", level.repeat(10_000)));
    for name in in_types.iter().chain(&in_values).chain(&alone) {
        assert!(shown(Demangling::Smart, name) == *name, "{name:.60}");
    }
}

#[test]
fn costly_names_stay_mangled() {
    let doubling = ('0'..='9')
        .chain('A'..='Z')
        .map(|digit| format!("S_IS{digit}_S{digit}_E"));
    let doubling = String::from_iter(doubling);
    let long = format!("60000{}", "a".repeat(60_000));
    for name in [
        format!("_Z1f1aIiE{doubling}"),
        format!(
            "_ZN1acvT_I{}i{}Ev",
            "N1acvT_I".repeat(30),
            "EE".repeat(30) + "E"
        ),
        format!("_ZN{long}{}Ev", "C1".repeat(30_000)),
        format!("_Z1f{long}{}", "S_".repeat(30_000)),
        format!("_Z1f{}", "i".repeat(1 << 20)),
        format!("_ZN{}Ev", "1a".repeat(60_000)),
    ] {
        assert!(shown(Demangling::Smart, &name) == name, "{name:.60}");
    }
}

#[test]
fn brackets_in_an_identifier_cost_bounded_work() {
    let identifier = "<".repeat(50_000) + &">".repeat(50_000);
    let name = format!("_Z100000{identifier}");
    assert!(shown(Demangling::Smart, &name) == identifier);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_name_gives_a_name(
        (start, _) in sample::select(names()),
        (end, _) in sample::select(names()),
        joint in any::<sample::Index>(),
        damage in prop::collection::vec((any::<sample::Index>(), "[A-Za-z0-9_.<\u{e9}]{0,2}"), 0..3),
    ) {
        let name = start.chars().chain(end[joint.index(end.len() + 1)..].chars());
        let mut parts = Vec::from_iter(name.map(String::from));
        for (position, text) in damage {
            *position.get_mut(&mut parts) = text;
        }
        let name = parts.concat();
        let plain = shown(Demangling::Smart, &name);
        prop_assert!(!plain.is_empty());
        prop_assert_eq!(shown(Demangling::Smart, &format!("{name}@plt")), plain + "@plt");
        prop_assert_eq!(java_method(name.as_bytes()), None);
    }

    #[test]
    fn a_damaged_java_name_gives_a_bare_method_or_none(
        name in "(L|void )[a/.$\u{e9}]{1,5}(/0x1f)?(;|;::|\\.)[b<~1]{1,2}(\\([IL;\\[\u{e9}]{0,3}\\)V?)?",
    ) {
        prop_assert!(!shown(Demangling::Normal, &name).is_empty());
        if let Some(method) = java_method(name.as_bytes()) {
            prop_assert!(method.contains(&b'.') && !method.iter().any(|byte| b" (/;".contains(byte)));
        }
    }
}
