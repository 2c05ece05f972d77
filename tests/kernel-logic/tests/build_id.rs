// SPDX-License-Identifier: GPL-2.0

//! Build ids in the first page of a file.

#[path = "../../../oprofile/history/build_id.rs"]
mod build_id;

use proptest::prelude::*;

struct Page(Vec<u8>);

impl build_id::FileHead for Page {
    fn read<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied()
    }
}

/// A loadable segment, and one with another note and then the id.
fn file_with(id: &[u8]) -> Vec<u8> {
    let mut notes = Vec::new();
    for (name, kind, contents) in [(&b"Go\0\0"[..], 4u32, &b"abcde"[..]), (b"GNU\0", 3, id)] {
        let header = [name.len() as u32, contents.len() as u32, kind];
        notes.extend(header.map(u32::to_ne_bytes).concat());
        notes.extend([name, contents].concat());
        notes.resize(notes.len().next_multiple_of(4), 0);
    }
    let mut file = vec![0; 176];
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    put(0, b"\x7fELF\x02");
    put(5, &[if cfg!(target_endian = "big") { 2 } else { 1 }]);
    put(32, &64u64.to_ne_bytes());
    put(56, &2u16.to_ne_bytes());
    put(64, &1u32.to_ne_bytes());
    put(120, &4u32.to_ne_bytes());
    put(128, &176u64.to_ne_bytes());
    put(152, &(notes.len() as u64).to_ne_bytes());
    [file, notes].concat()
}

#[test]
fn an_id_that_tells_nothing_apart_is_none() {
    for id in [&[][..], &[1; 7], &[0; 20], &[1; 65]] {
        assert_eq!(build_id::ending(&Page(file_with(id))), None);
    }
}

proptest! {
    #[test]
    fn its_last_eight_bytes_are_found(id in prop::collection::vec(1u8.., 8..=64)) {
        let ending = u64::from_be_bytes(*id.last_chunk().unwrap());
        let file = file_with(&id);
        prop_assert_eq!(build_id::ending(&Page(file[..file.len() - 4].into())), None);
        prop_assert_eq!(build_id::ending(&Page(file)), Some(ending));
    }

    #[test]
    fn damage_before_the_id_gives_no_other(at in 0usize..176, byte: u8) {
        let mut file = file_with(&[7; 20]);
        file[at] = byte;
        let found = build_id::ending(&Page(file));
        prop_assert!(found.is_none_or(|ending| ending == 0x0707_0707_0707_0707));
    }
}
