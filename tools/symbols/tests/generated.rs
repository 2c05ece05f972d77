// SPDX-License-Identifier: MIT OR Apache-2.0

//! Map files and jitdump files.

use oprofile_symbols::{DumpCursor, MapCursor, MapEntry, SymbolMap};
use proptest::prelude::*;
use std::{collections::BTreeSet, io::Cursor};

fn entry(start: u64, size: u64, name: &str) -> MapEntry {
    MapEntry {
        code: start..start + size,
        name: name.into(),
    }
}

fn text_of(functions: &[MapEntry]) -> Vec<u8> {
    let mut text = Vec::new();
    functions
        .iter()
        .for_each(|function| function.write_to(&mut text));
    text
}

fn functions() -> impl Strategy<Value = Vec<MapEntry>> {
    let function = (0..60u64, 1..12u64, "[a-d]( x)?");
    prop::collection::vec(
        function.prop_map(|(start, size, name)| entry(start, size, &name)),
        0..10,
    )
}

fn advance(cursor: &mut MapCursor, map: &[u8], is_complete: bool) -> Vec<MapEntry> {
    let mut found = Vec::new();
    cursor
        .advance(Cursor::new(map), is_complete, |function| {
            found.push(function)
        })
        .unwrap();
    found
}

/// A jitdump file, with a record of another kind before each function.
struct DumpReader(Vec<u8>, bool);

impl DumpReader {
    fn of(functions: &[MapEntry], is_big_endian: bool) -> Self {
        let mut dump = Self(Vec::new(), is_big_endian);
        dump.numbers(4, &[0x4a695444, 1, 40, 22, 0, 7, 0, 0, 0, 0]);
        for (MapEntry { code, name }, index) in functions.iter().zip(0..) {
            dump.record(2, &[1, 2], b"lines");
            let tail = [name, &b"\0code"[..]].concat();
            dump.record(0, &[0, 0, code.start, code.end - code.start, index], &tail);
        }
        dump
    }

    fn numbers(&mut self, width: usize, numbers: &[u64]) {
        for number in numbers {
            match self.1 {
                true => self.0.extend(&number.to_be_bytes()[8 - width..]),
                false => self.0.extend(&number.to_le_bytes()[..width]),
            }
        }
    }

    fn record(&mut self, kind: u64, numbers: &[u64], tail: &[u8]) {
        self.numbers(
            4,
            &[kind, (16 + 8 * numbers.len() + tail.len()) as u64, 0, 0],
        );
        self.numbers(8, numbers);
        self.0.extend(tail);
    }
}

#[test]
fn a_map_reads_the_same_however_it_is_written() {
    let map = "0x10 0X8 a b \r\n\r\njunk\n 1F\t2   c\n30 0 empty\nffffffffffffffff 2 wraps\n40 1 d";
    assert_eq!(
        advance(&mut MapCursor::default(), map.as_bytes(), true),
        [
            entry(0x10, 8, "a b"),
            entry(0x1f, 2, "c"),
            entry(0x40, 1, "d")
        ]
    );
    assert_eq!(text_of(&[entry(1, 2, "a\n5 5 b")]), b"1 2 a 5 5 b\n");
}

#[test]
fn a_long_name_is_cut_and_its_rest_is_no_line() {
    let map = format!("1 1 {}2 2 forged\n3 1 b\n", "a".repeat(4092));
    assert_eq!(
        advance(&mut MapCursor::default(), map.as_bytes(), false),
        [entry(1, 1, &"a".repeat(4092)), entry(3, 1, "b")]
    );
}

#[test]
fn a_map_that_is_written_anew_is_read_anew() {
    let mut cursor = MapCursor::default();
    assert_eq!(advance(&mut cursor, b"1 1 a\n2 1 b\n", false).len(), 2);
    assert_eq!(advance(&mut cursor, b"1 1 a\n2 1 b\n", false), []);
    assert_eq!(
        advance(&mut cursor, b"3 1 c\n4 1 d\n5 1 e\n", false).len(),
        3
    );
    assert_eq!(advance(&mut cursor, b"6 1 f\n", false), [entry(6, 1, "f")]);
}

#[test]
fn a_function_that_moves_keeps_its_name() {
    let mut dump = DumpReader::of(&[entry(0x10, 4, "a"), entry(0x20, 4, "b")], true);
    dump.record(1, &[0, 0, 0x10, 0x90, 4, 0], b"");
    dump.record(1, &[0, 0, 0x10, 0xa0, 4, 77], b"");
    let mut found = Vec::new();
    let mut cursor = DumpCursor::default();
    cursor
        .advance(Cursor::new(&dump.0), |function, _| found.push(function))
        .unwrap();
    assert_eq!(found[2..], [entry(0x90, 4, "a")]);

    dump.numbers(4, &[0; 4]);
    assert!(cursor.advance(Cursor::new(&dump.0), |_, _| {}).is_err());
    assert!(DumpCursor::default()
        .advance(Cursor::new([1; 64]), |_, _| {})
        .is_err());
}

proptest! {
    #[test]
    fn an_address_gets_its_one_name_or_all_that_have_held_it(functions in functions(), start in 0..30u64) {
        let table = SymbolMap::parse(&text_of(&functions)).table(start..65);
        for address in start..80 {
            let holders = functions.iter().filter(|function| address < 65 && function.code.contains(&address));
            let names: BTreeSet<_> = holders.map(|function| str::from_utf8(&function.name).unwrap()).collect();
            let mut names = Vec::from_iter(names);
            if names.len() > 4 {
                names.splice(4.., ["..."]);
            }
            let expected = match names[..] {
                [] => None,
                [only] => Some(only.into()),
                _ => Some(format!("(ambiguous: {})", names.join(" | ")).into_bytes()),
            };
            prop_assert_eq!(table.find(address - start).map(|symbol| symbol.raw_name.clone()), expected);
        }
    }

    #[test]
    fn files_that_grow_give_each_function_once(
        functions in functions(),
        is_big_endian: bool,
        cuts in prop::collection::btree_set(0..100usize, 0..6),
    ) {
        let (map, dump) = (text_of(&functions), DumpReader::of(&functions, is_big_endian).0);
        let (mut map_cursor, mut dump_cursor) = (MapCursor::default(), DumpCursor::default());
        let (mut from_map, mut from_dump) = (Vec::new(), Vec::new());
        for percent in cuts.into_iter().chain([100]) {
            from_map.extend(advance(&mut map_cursor, &map[..map.len() * percent / 100], false));
            let part = Cursor::new(&dump[..dump.len() * percent / 100]);
            dump_cursor.advance(part, |function, _| from_dump.push(function)).unwrap();
        }
        prop_assert_eq!(&from_map, &functions);
        prop_assert_eq!(&from_dump, &functions);
    }

    #[test]
    fn a_damaged_dump_gives_no_more_functions_than_it_has_room_for(
        functions in functions(),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..8),
    ) {
        let mut dump = DumpReader::of(&functions, false).0;
        for (place, byte) in damage {
            *place.get_mut(&mut dump) = byte;
        }
        let mut found = Vec::new();
        let _ = DumpCursor::default().advance(Cursor::new(&dump), |function, _| found.push(function));
        prop_assert!(text_of(&found).split(|&byte| byte == b'\n').count() <= 1 + dump.len() / 56);
    }
}
