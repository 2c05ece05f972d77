// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the running kernel says of itself, and modules as they are installed.

use oprofile_symbols::{
    identify_notes, identify_path, Binary, Error, Kallsyms, KeyBase, LoadedModule,
};
use proptest::prelude::*;
use ruzstd::encoding::{compress_to_vec, CompressionLevel};
use std::{fs, process::Command};

const KALLSYMS: &str = "0000001000 T x_stext
0000400000 T startup
0000400000 T _stext
0000400010 t second
0000400018 D data
0000400020 D _etext
0000400030 T init_only
0000900140 t later\t[fs]
0000900100 t first\t[fs]
0000800000 t init\t[fs]
0000900200 t stranger\t[bpf]
";

#[test]
fn functions_are_listed_by_offset_and_end_at_the_next() {
    assert_eq!(Kallsyms::text_start(KALLSYMS.as_bytes()), Some(0x400000));
    let all = Kallsyms::read(KALLSYMS.as_bytes(), true).unwrap();
    assert_eq!(all.kernel().unwrap(), b"0 10 startup\n10 10 second\n");
    assert_eq!(
        all.module("fs", 0x900100..0x990000).unwrap(),
        b"0 40 first\n40 ec0 later\n"
    );
    assert_eq!(all.module("other", 0..u64::MAX), None);
}

#[test]
fn marks_that_are_no_functions_take_no_code() {
    let kallsyms = "1000 T _stext\n1000 t first\n1010 T __sched_text_end\n\
        1020 T __lock_text_start\n1020 T lock\n1030 T _etext\n\
        9000 t $x\t[fs]\n9000 t read\t[fs]\n9008 t $d\t[fs]\n9010 t .L3\t[fs]\n";
    let all = Kallsyms::read(kallsyms.as_bytes(), true).unwrap();
    assert_eq!(all.kernel().unwrap(), b"0 10 first\n20 10 lock\n");
    assert_eq!(all.module("fs", 0x9000..0x9020).unwrap(), b"0 20 read\n");
}

#[test]
fn hidden_addresses_give_nothing() {
    let hidden = "0000000000 T _stext\n0000000000 T _etext\n";
    assert_eq!(Kallsyms::text_start(hidden.as_bytes()), None);
    assert_eq!(
        Kallsyms::read(hidden.as_bytes(), true).unwrap().kernel(),
        None
    );
}

#[test]
fn the_ranges_of_modules_do_not_overlap() {
    let list = "small 4096 0 - Live 0x3000 (O)\nbig 65536 1 small, Live 0x1000\nhidden 4096 0 - Live 0x0000\n";
    let ranges = LoadedModule::parse_list(list)
        .into_iter()
        .map(|module| (module.name, module.code));
    assert_eq!(
        Vec::from_iter(ranges),
        [
            ("big".into(), 0x1000..0x3000),
            ("small".into(), 0x3000..0x4000)
        ]
    );
}

#[test]
fn a_compressed_module_is_the_same_build_with_the_same_functions() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    fs::write(path("m.c"), "int entry(void) { return 1; }").unwrap();
    let script = "s390x-linux-gnu-gcc -r -o m.ko m.c && gzip -k m.ko && xz -k --check=crc32 m.ko";
    let made = Command::new("sh")
        .args(["-c", script])
        .current_dir(&directory)
        .status();
    assert!(made.unwrap().success());
    let plain = fs::read(path("m.ko")).unwrap();
    fs::write(
        path("m.ko.zst"),
        compress_to_vec(&*plain, CompressionLevel::Fastest),
    )
    .unwrap();

    for packed in ["m.ko.gz", "m.ko.xz", "m.ko.zst"].map(path) {
        assert_eq!(
            identify_path(&packed).unwrap(),
            identify_path(&path("m.ko")).unwrap()
        );
        let module = Binary::open(&packed, KeyBase::Text, &Default::default()).unwrap();
        assert_eq!(module.table().find(2).unwrap().raw_name, b"entry");
        assert_eq!(fs::read(module.path()).unwrap(), plain);

        fs::write(&packed, &fs::read(&packed).unwrap()[..100]).unwrap();
        assert!(matches!(identify_path(&packed), Err(Error::Packed(_))));
    }
}

proptest! {
    #[test]
    fn the_build_id_is_found_after_any_notes_unless_it_is_cut(
        others in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..9), 0..4),
        cut in 1..36usize,
    ) {
        let note = |name: &[u8], kind: u32, contents: &[u8]| {
            let mut note = [name.len() as u32, contents.len() as u32, kind].map(u32::to_ne_bytes).concat();
            for part in [name, contents] {
                note.extend(part);
                note.resize(note.len().next_multiple_of(4), 0);
            }
            note
        };
        let mut notes: Vec<u8> = others.iter().flat_map(|contents| note(b"Linux\0", 3, contents)).collect();
        notes.extend(note(b"GNU\0", 3, &[0xab; 20]));
        prop_assert_eq!(identify_notes(&notes), Some("ab".repeat(20)));
        prop_assert_eq!(identify_notes(&notes[..notes.len() - cut]), None);
    }
}
