// SPDX-License-Identifier: MIT OR Apache-2.0

//! Go's table of functions, in files that are assembled for the purpose.

mod workshop;

use oprofile_symbols::go::GoTable;
use workshop::{damage, frames, names, Workshop, MACHINES};

fn build(machine: &str, is_old: bool, link: &str) -> Workshop {
    let shop = Workshop::new();
    shop.write("go.s", include_str!("go.s"));
    let old = u8::from(is_old);
    let script = format!("$M-as --defsym OLD={old} go.s; $M-ld -s -e 0 {link} -o out a.out");
    shop.run(machine, &script);
    shop
}

fn table(bytes: &[u8]) -> Option<GoTable> {
    GoTable::read(&object::File::parse(bytes).ok()?)
}

#[test]
fn a_stripped_program_has_names_lines_and_frame_sizes() {
    for machine in MACHINES {
        for (is_old, link) in [(false, ""), (true, ""), (false, "-pie")] {
            let shop = build(machine, is_old, link);
            let binary = shop.open("out");
            assert_eq!(names(&binary), ["main.work", "runtime.goexit"]);
            let work = &binary.table().symbols()[0];
            let start = work.address;
            assert_eq!(work.keys.end - work.keys.start, 24);
            assert_eq!(frames(&binary, start), ["main.work:10"]);
            assert_eq!(frames(&binary, start + 8), ["main.step:3", "main.work:11"]);
            assert_eq!(binary.location(start).unwrap().file, "/src/main.go");

            shop.remove_section_headers("out");
            let table = table(&shop.read("out")).unwrap();
            let size = |offset| table.frame(start + offset).map(|frame| frame.size);
            assert_eq!([0, 4, 24, 48].map(size), [Some(0), Some(24), None, None]);
            let [work, exit] = [4, 36].map(|offset| table.frame(start + offset).unwrap());
            assert!(work.entry == start && !work.is_outermost && !work.switches_stack);
            assert!(exit.is_outermost && exit.switches_stack);
        }
    }
}

#[test]
fn a_damaged_table_gives_no_frame_of_a_later_function() {
    let shop = build(MACHINES[0], false, "-Ttext=0x1001000");
    damage(&shop.read("out"), |bytes| {
        shop.survives(bytes);
        let Some(table) = table(bytes) else { return };
        for address in 0x100_0ff0..0x100_1040 {
            assert!(table.frame(address).is_none_or(|it| it.entry <= address));
        }
    });
}
