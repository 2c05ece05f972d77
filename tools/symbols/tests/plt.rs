// SPDX-License-Identifier: MIT OR Apache-2.0

//! PLT stubs, as the linkers lay them out.

mod workshop;

use oprofile_symbols::{plt::PltStubs, Binary};
use workshop::{damage, name, names, Workshop, MACHINES};

const SOURCE: &str = r#"
void first(void), second(void), taken(void), mangled(void) __asm__("_Z4emitv");
static void chosen(void) {}
static void *choose(void) { return chosen; }
__attribute__((visibility("hidden"), ifunc("choose"))) void picked(void);
void *entry(void) { first(); picked(); second(); mangled(); taken(); return taken; }
"#;
const CALLED: [&str; 5] = [
    "first@plt",
    "picked@plt",
    "second@plt",
    "emit()@plt",
    "taken@plt",
];
const S390X: &str = MACHINES[0];
const ARM64: &str = MACHINES[1];
const X86_64: &str = MACHINES[2];

fn build(machine: &str, source: &str, options: &str) -> Workshop {
    let shop = Workshop::new();
    shop.write("a.c", source);
    shop.run(machine, &format!("$M-gcc -nostdlib {options} -o out a.c"));
    shop
}

/// The name at the target of each call in `entry`.
fn called(shop: &Workshop, machine: &str, binary: &Binary) -> Vec<String> {
    let listing = shop.run(
        machine,
        "$M-objdump --disassemble=entry --no-show-raw-insn out",
    );
    let is_call = |line: &&str| {
        ["\tbrasl\t", "\tbl\t", "\tcall "]
            .iter()
            .any(|it| line.contains(it))
    };
    let calls = listing.lines().filter(is_call).map(|line| {
        let target = line
            .split(" <")
            .next()
            .unwrap()
            .rsplit([' ', '\t', ','])
            .next();
        let target = u64::from_str_radix(target.unwrap(), 16).unwrap();
        let mut symbols = binary.table().symbols().iter();
        symbols
            .find(|symbol| symbol.address == target)
            .map_or("-".into(), name)
    });
    calls.collect()
}

#[test]
fn each_call_leads_to_the_stub_of_its_function() {
    let usual = MACHINES.map(|it| [(it, ""), (it, "-Wl,-z,now")]);
    let marked = [
        (X86_64, "-fcf-protection -Wl,-z,ibtplt"),
        (ARM64, "-mbranch-protection=standard -Wl,-z,pac-plt"),
    ];
    for (machine, options) in usual.into_iter().flatten().chain(marked) {
        let shop = build(machine, SOURCE, &format!("-shared -fPIC {options}"));
        assert_eq!(
            called(&shop, machine, &shop.open("out")),
            CALLED,
            "{machine} {options}"
        );

        // Only the symbols say which function a resolver picks.
        shop.run(machine, "$M-strip -o stripped out");
        let expected = CALLED.map(|name| if name == "picked@plt" { "" } else { name });
        assert_eq!(called(&shop, machine, &shop.open("stripped")), expected);
    }
}

#[test]
fn a_static_program_has_stubs_for_the_functions_that_it_picks() {
    let source = SOURCE.replace(
        "first(); picked(); second(); mangled(); taken(); return taken",
        "picked(); return 0",
    );
    for machine in MACHINES {
        let shop = build(machine, &source, "-static -e entry");
        assert_eq!(
            called(&shop, machine, &shop.open("out")),
            ["picked@plt"],
            "{machine}"
        );
    }
}

#[test]
fn the_pushed_bytes_are_known_at_each_instruction() {
    let source = "void f(void); void entry(void) { f(); }";
    // The offsets count from the code that calls the loader, which the one stub follows.
    for (machine, first, pushed) in [
        (S390X, 32, &[(0, 0), (24, 0), (32, 0), (54, 0)][..]),
        (ARM64, 32, &[(0, 0), (4, 16), (16, 16), (32, 0), (44, 0)]),
        (X86_64, 16, &[(0, 8), (6, 16), (16, 0), (22, 0), (27, 8)]),
    ] {
        let shop = build(machine, source, "-shared -fPIC");
        let (binary, bytes) = (shop.open("out"), shop.read("out"));
        assert_eq!(names(&binary), ["", "f@plt", "entry"]);
        let [_, stub, entry] = [0, 1, 2].map(|index| binary.table().symbols()[index].address);
        let stubs = PltStubs::read(&object::File::parse(&*bytes).unwrap());
        for &(offset, bytes) in pushed {
            assert_eq!(
                stubs.pushed_at(stub - first + offset),
                Some(bytes),
                "{machine} {offset}"
            );
        }
        assert_eq!(
            [stub - first - 1, entry].map(|it| stubs.pushed_at(it)),
            [None; 2]
        );
    }
}

#[test]
fn damaged_stubs_are_survived() {
    for machine in MACHINES {
        let shop = build(machine, SOURCE, "-shared -fPIC -Wl,-z,max-page-size=4096");
        damage(&shop.read("out"), |bytes| shop.survives(bytes));
    }
}
