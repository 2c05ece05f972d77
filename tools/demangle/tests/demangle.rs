// SPDX-License-Identifier: MIT OR Apache-2.0

//! C++, Rust and Java names.

use oprofile_demangle::Demangling;
use std::process::Command;

fn shown(style: Demangling, name: &str) -> String {
    String::from_utf8(style.apply(name.as_bytes())).unwrap()
}

fn output(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn cpp_is_spelled_as_binutils_spell_it() {
    let directory = tempfile::tempdir().unwrap();
    let object = directory.path().join("names.o");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/names.cpp");
    output(
        Command::new("g++")
            .args(["-std=c++20", "-w", "-c", source, "-o"])
            .arg(&object),
    );
    let symbols = output(Command::new("nm").arg("-P").arg(&object));
    let names = symbols.lines().filter_map(|line| line.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| name.starts_with("_Z")));
    let expected = output(Command::new("c++filt").arg("--no-verbose").args(&names));
    assert!(names.len() > 100 && expected.lines().count() == names.len());
    // binutils give up on a few, and those are no measure.
    for (name, expected) in names
        .iter()
        .zip(expected.lines())
        .filter(|(name, expected)| *name != expected)
    {
        assert_eq!(shown(Demangling::Normal, name), expected, "{name}");
    }
}

const NAMES: [(&str, &str); 10] = [
    (
        "La/B$C;run([[IJLa/D;)Z~1",
        "boolean a.B$C.run(int[][], long, a.D)~1",
    ),
    ("_ZN3geo3BoxIdEC2Ed", "geo::Box<double>::Box(double)"),
    (
        "_ZNSt4pairIibEC1IibEEOT_OT0_",
        "std::pair<int, bool>::pair<int, bool>(int&&, bool&&)",
    ),
    (
        "_ZSt10_ConstructIiJEEvPT_DpOT0_",
        "void std::_Construct<int>(int*)",
    ),
    ("_ZNKSs4sizeEv", "std::string::size() const"),
    (
        "_ZL4workv.isra.0.cold",
        "work() [clone .isra.0] [clone .cold]",
    ),
    ("_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"),
    (
        "_ZZ4mainENKUliE0_clEi",
        "main::{lambda(int)#2}::operator()(int) const",
    ),
    (
        "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
        "core::ptr::drop_in_place<u8>",
    ),
    ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
];

#[test]
fn known_names_are_demangled_unless_the_style_is_none() {
    for (name, expected) in NAMES {
        assert_eq!(shown(Demangling::Normal, name), expected);
        assert_eq!(shown(Demangling::None, name), name);
    }
}

#[test]
fn smart_names_lose_their_default_arguments() {
    for (name, expected) in [
        (
            "_ZNSt3mapIilSt4lessIiESaISt4pairIKilEEEixERS3_",
            "map<int, long>::operator[](int const&)",
        ),
        (
            "_ZNSt8_Rb_treeIiiSt9_IdentityIiESt4lessIiESaIiEE3endEv",
            "_Rb_tree<int, int, int>::end()",
        ),
        ("_ZNSt5stackIiSt5dequeIiSaIiEEE3popEv", "stack<int>::pop()"),
        (
            "_ZN9__gnu_cxx17__normal_iteratorIPKiSt6vectorIiSaIiEEEppEv",
            "vector<int>::const_iterator::operator++()",
        ),
        (
            "_Z3putISt6vectorIiSaIiEEEvT_QrqXfp_R4TinyE",
            "void put<vector<int>>(vector<int>) requires requires { {{parm#1}} -> Tiny; }",
        ),
        ("_ZNSsD1Ev", "string::~basic_string()"),
        (
            "_ZNSt6vectorI11my_operatorIiESaIS1_EE5clearEv",
            "vector<my_operator<int>>::clear()",
        ),
    ] {
        assert_eq!(shown(Demangling::Smart, name), expected);
    }
}

#[test]
fn other_names_stay_as_they_are() {
    for name in [
        "main",
        "f",
        "RNvC1a1b",
        "_Z",
        "_Z9short",
        "_Z1fS9_",
        "_Z1fIT_EvT_",
        "_Z1\u{e9}",
    ] {
        assert_eq!(shown(Demangling::Smart, name), name);
    }
}
