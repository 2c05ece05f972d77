// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which code each symbol names, in files that are assembled for the purpose.

use oprofile_demangle::Demangling;
use oprofile_symbols::{Binary, DebugSearch, KeyBase};
use std::{fs, process::Command};

const MACROS: &str = r"
.macro typed name
.type \name, @function
\name:
.endm
.macro export name
.globl \name
typed \name
.endm
.macro framed
.cfi_startproc
.skip 4
.cfi_endproc
.endm
.macro sized name, binding=globl
.\binding \name
typed \name
.size \name, 4
.endm
.text
";
const PROGRAM: &str = "ld -Ttext=0x1001000 -e 0 -o out a.out";
const LIBRARY: &str = "ld -shared -Ttext=0x1000 -o out a.out";

/// The name of each four bytes of the code: `?` in a function without one, and `-` in no function.
/// `link` makes the file `out` of `a.out`.
fn names(source: &str, link: &str) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(
        directory.path().join("a.s"),
        [MACROS, source, "\n"].concat(),
    )
    .unwrap();
    fs::write(directory.path().join("versions"), "V1 {}; V2 {};").unwrap();
    let steps = ["as a.s"].into_iter().chain(link.split(" && "));
    for step in steps {
        let status = Command::new("sh")
            .args(["-c", &format!("s390x-linux-gnu-{step}")])
            .current_dir(&directory)
            .status();
        assert!(status.unwrap().success(), "{step}");
    }
    let path = directory.path().join("out");
    let binary = Binary::open(&path, KeyBase::File, &DebugSearch::default()).unwrap();
    let table = binary.table();
    let name = |key| match table.find(key) {
        Some(symbol) if !symbol.is_named() => "?".into(),
        Some(symbol) => String::from_utf8(symbol.name(Demangling::Normal)).unwrap(),
        None => "-".into(),
    };
    let keys = (0x1000..).step_by(4);
    let code = keys.take_while(|&key| table.address(key).is_some());
    code.map(name).collect()
}

#[test]
fn a_symbol_without_a_size_ends_with_its_frame() {
    let source = "export _start; framed; .skip 4; typed hidden; framed";
    for tables in [".eh_frame", ".debug_frame"] {
        let source = format!(".cfi_sections {tables}; {source}");
        assert_eq!(names(&source, PROGRAM), ["_start", "-", "hidden"]);
        let stripped = format!("{LIBRARY} && strip --keep-section=.debug_frame out");
        assert_eq!(names(&source, &stripped), ["_start", "-", "?"]);
    }
}

#[test]
fn without_a_frame_it_reaches_the_next_function_only_in_a_complete_table() {
    let source = "export stub; .skip 8; typed hidden; .skip 4; sized entry; .skip 4";
    assert_eq!(names(source, LIBRARY), ["stub", "stub", "hidden", "entry"]);
    for strip in ["strip out", "strip --discard-all out"] {
        let link = format!("{LIBRARY} && {strip}");
        assert_eq!(names(source, &link), ["-", "-", "-", "entry"], "{strip}");
    }
    let lacks_one = "export stub; .skip 8; framed; sized own, local; .skip 4";
    assert_eq!(names(lacks_one, LIBRARY), ["-", "-", "?", "own"]);
    assert_eq!(names(".globl _start; _start: .skip 4", PROGRAM), ["_start"]);
}

#[test]
fn labels_and_inner_symbols_leave_a_function_its_code() {
    for source in [
        "export f; .skip 4; sized inner; .skip 4; label: .skip 4; .size f, 12",
        "sized inner; export f; .skip 4; typed second; .skip 8; .size f, 12",
        "export f; .cfi_startproc; .skip 4; .globl label; label: .skip 8; .cfi_endproc",
        "export f; .skip 4; loop: .skip 4; \"$d\": .skip 4",
    ] {
        assert_eq!(names(source, PROGRAM), ["f"; 3], "{source}");
    }
    let overlapping = "export f; .skip 4; export g; .skip 8; .size f, 8; .size g, 8";
    assert_eq!(names(overlapping, PROGRAM), ["f", "f", "g"]);
    let untyped = "export f; .skip 4; .globl g; g: .skip 4";
    assert_eq!(names(untyped, PROGRAM), ["f", "g"]);
}

#[test]
fn folded_functions_are_all_named_and_aliases_are_not() {
    const GCC: &str = ".ident \"GCC\"";
    const LLD: &str = ".ident \"GCC\"; .ident \"Linker: LLD\"";
    const GOLD: &str = ".ident \"GCC\"; .section .note.gnu.gold-version; .long 0, 0, 0; .text";
    for (linker, symbols, name) in [
        ("", "sized b; sized a", "(folded: a | b)"),
        (GOLD, "sized b; sized a, weak", "(folded: a | b)"),
        (LLD, "sized f1; sized f2", "(folded: f1 | f2)"),
        (GCC, "sized a, local; sized b, local", "(folded: a | b)"),
        (GCC, "sized _Z1av; sized _Z1bv", "(folded: a() | b())"),
        (GCC, "sized other; sized a", "a"),
        (GCC, "sized a; sized a.localalias, local", "a"),
        (GCC, "sized a; sized a_body, local", "a"),
        (GOLD, "sized __libc_malloc; sized malloc", "malloc"),
        (GOLD, "sized _ZN1AC1Ev; sized _ZN1AC2Ev", "A::A()"),
        (GOLD, "sized a; .globl section_start; section_start:", "a"),
        ("", "sized strtoll, weak; sized strtol, weak", "strtol"),
        ("", "sized nftw64; sized nftw", "nftw"),
    ] {
        let source = format!("{linker}; {symbols}; .skip 4");
        assert_eq!(names(&source, PROGRAM), [name], "{source}");
    }
    let versioned = "sized free; sized old; .symver old, cf@V1, remove; .skip 4";
    for strip in ["", "-s"] {
        let link = format!("{LIBRARY} --version-script=versions {strip}");
        assert_eq!(names(versioned, &link), ["free"]);
    }
    let many = String::from_iter((0..10).map(|number| format!("sized f{number};")));
    assert_eq!(
        names(&(many + ".skip 4"), PROGRAM),
        ["(folded: f0 | f1 | f2 | f3 | f4 | f5 | f6 | f7 | 2 more)"]
    );
}
