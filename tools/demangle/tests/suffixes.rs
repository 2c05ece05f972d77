// SPDX-License-Identifier: MIT OR Apache-2.0

//! What linkers and compilers append to a name.

use oprofile_demangle::Demangling;

/// Each suffix, and its spelling after a C++ name.
const SUFFIXES: &[(&str, &str)] = &[
    ("@plt", "@plt"),
    ("@SHOP_1.2", "@SHOP_1.2"),
    ("@@SHOP_1.2", "@@SHOP_1.2"),
    (".cold", " [clone .cold]"),
    (".actor", " [clone .actor]"),
    (".resume", " [clone .resume]"),
    (".lto_priv.0", " [clone .lto_priv.0]"),
    (".__uniq.123", " [clone .__uniq.123]"),
    (
        ".part.1.constprop.0.isra.0",
        " [clone .part.1] [clone .constprop.0] [clone .isra.0]",
    ),
    (
        ".llvm.123.cold.1@@V2@plt",
        " [clone .llvm.123] [clone .cold.1]@@V2@plt",
    ),
    (".7", " [clone .7]"),
    (".Odd-one.caf\u{e9}", " [clone .Odd-one] [clone .caf\u{e9}]"),
    (".", "."),
    (".cold..1", " [clone .cold]..1"),
    ("$local", "$local"),
    ("+0x10 (deleted)", "+0x10 (deleted)"),
];

const RUST_NAMES: [&str; 2] = ["_ZN4shop3pay17h0123456789abcdefE", "_RNvCs1234_4shop3pay"];

fn shown(style: Demangling, name: &str, suffix: &str) -> String {
    String::from_utf8(style.apply(format!("{name}{suffix}").as_bytes())).unwrap()
}

#[test]
fn cpp_names_spell_their_clones_and_keep_the_rest() {
    for (suffix, spelling) in SUFFIXES {
        for (style, name, expected) in [
            (Demangling::Normal, "_Z3payv", "pay()"),
            (Demangling::Normal, "_ZN4shop4tillE", "shop::till"),
            (Demangling::Smart, "_Z3paySs", "pay(string)"),
        ] {
            assert_eq!(shown(style, name, suffix), format!("{expected}{spelling}"));
        }
    }
}

#[test]
fn rust_names_keep_their_suffixes() {
    for name in RUST_NAMES {
        for (suffix, _) in SUFFIXES {
            assert_eq!(
                shown(Demangling::Normal, name, suffix),
                format!("shop::pay{suffix}")
            );
        }
    }
}

#[test]
fn rust_names_lose_a_final_llvm_number() {
    for name in RUST_NAMES {
        assert_eq!(shown(Demangling::Normal, name, ".llvm.123"), "shop::pay");
        assert_eq!(
            shown(Demangling::Normal, name, ".llvm.123@plt"),
            "shop::pay@plt"
        );
    }
}

#[test]
fn other_names_stay_whole() {
    for (suffix, _) in SUFFIXES {
        assert_eq!(
            shown(Demangling::Smart, "pay", suffix),
            format!("pay{suffix}")
        );
        assert_eq!(
            shown(Demangling::None, "_Z3payv", suffix),
            format!("_Z3payv{suffix}")
        );
    }
}

#[test]
fn a_suffix_may_hold_any_bytes() {
    assert_eq!(Demangling::Normal.apply(b"_Z3payv@V\xff"), b"pay()@V\xff");
}

#[test]
fn a_dot_within_an_identifier_starts_no_suffix() {
    assert_eq!(
        shown(Demangling::Normal, "_Z3payP13_Z3payv.Frame", ".actor"),
        "pay(_Z3payv.Frame*) [clone .actor]"
    );
}
