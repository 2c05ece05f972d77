// SPDX-License-Identifier: MIT OR Apache-2.0

//! What is left of a file's functions once it is stripped.

mod workshop;

use oprofile_demangle::Demangling;
use workshop::{damage, names, Workshop, MACHINES};

const SOURCE: &str = "static int hidden(int n) { return n + 1; }
static int other(int n) { return n + 2; }
int exported(int n) { return hidden(n) + other(n); }";
const ALL: [&str; 3] = ["hidden", "other", "exported"];
const MINI: &str =
    "$M-objcopy --only-keep-debug full mini; $M-objcopy -S -K hidden mini; xz -0 mini
    $M-objcopy --add-section .gnu_debugdata=mini.xz out";

/// `full` is a library, and `out` is its stripped copy.
fn build(machine: &str, options: &str) -> Workshop {
    let shop = Workshop::new();
    shop.write("a.c", SOURCE);
    let compile = format!("$M-gcc -g -nostdlib -shared -fPIC {options} -o full a.c");
    shop.run(machine, &format!("{compile}; $M-strip -o out full"));
    shop
}

#[test]
fn each_frame_without_a_symbol_is_a_function() {
    for machine in MACHINES {
        let shop = build(machine, "");
        let (full, stripped) = (shop.open("full"), shop.open("out"));
        assert_eq!(names(&stripped), ["", "", "exported"]);
        for (named, found) in full
            .table()
            .symbols()
            .iter()
            .zip(stripped.table().symbols())
        {
            assert_eq!(named.keys, found.keys);
        }
        let first = &stripped.table().symbols()[0];
        assert!(!first.is_named());
        let name = format!("_Z1av+{:#x}", first.address);
        assert_eq!(first.name_in(b"_Z1av", Demangling::Normal), name.as_bytes());
    }
}

#[test]
fn mini_debug_info_adds_to_the_exported_names() {
    for machine in MACHINES {
        let shop = build(machine, "");
        shop.run(machine, MINI);
        assert_eq!(names(&shop.open("out")), ["hidden", "", "exported"]);
    }
}

#[test]
fn dwarf_names_what_has_no_symbol() {
    for machine in MACHINES {
        let shop = build(machine, "");
        shop.run(machine, "$M-strip --keep-section='.debug_*' -o out full");
        assert_eq!(names(&shop.open("out")), ALL);
    }
}

#[test]
fn a_discarded_function_names_nothing() {
    let shop = Workshop::new();
    shop.write("dead.c", "static __attribute__((used)) void dead(void) { asm(\".skip 65536\"); } void entry(void) {}");
    shop.write("a.c", SOURCE);
    let script = "$M-gcc -fPIC -c a.c; $M-gcc -fPIC -g -ffunction-sections -c dead.c
        $M-ld -shared --gc-sections -o out dead.o a.o; $M-strip --keep-section='.debug_*' out";
    shop.run(MACHINES[0], script);
    assert_eq!(names(&shop.open("out")), ["entry", "", "", "exported"]);
}

#[test]
fn a_file_without_section_headers_has_its_exports_and_its_frames() {
    for machine in MACHINES {
        for hash in ["gnu", "sysv"] {
            let shop = build(
                machine,
                &format!("-Wl,--hash-style={hash},--build-id=0x0102030405060708"),
            );
            shop.remove_section_headers("out");
            assert_eq!(
                names(&shop.open("out")),
                ["", "", "exported"],
                "{machine} {hash}"
            );
            shop.run(
                machine,
                "mkdir .debug; $M-objcopy --only-keep-debug full .debug/02030405060708.debug",
            );
            assert_eq!(names(&shop.open("out")), ALL);
        }
    }
}

#[test]
fn damage_is_survived() {
    let shop = build(MACHINES[0], "");
    shop.run(MACHINES[0], MINI);
    damage(&shop.read("out"), |bytes| shop.survives(bytes));
    shop.remove_section_headers("out");
    damage(&shop.read("out"), |bytes| shop.survives(bytes));
}
