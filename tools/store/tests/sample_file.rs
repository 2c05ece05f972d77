// SPDX-License-Identifier: MIT OR Apache-2.0

//! The sample file format.

use oprofile_store::{arc_ends, arc_key, FormatError, Header, SampleFile, Version};
use proptest::prelude::*;

fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_ne_bytes(bytes[offset..][..4].try_into().unwrap())
}

fn u64_at(bytes: &[u8], offset: usize) -> u64 {
    u64::from_ne_bytes(bytes[offset..][..8].try_into().unwrap())
}

/// Looks `key` up through the buckets, as OProfile's daemon does when it reopens a file.
fn look_up(bytes: &[u8], key: u64) -> u64 {
    let capacity = u32_at(bytes, 88) as usize;
    let folded = (key ^ (key >> 32)) as u32;
    let bucket = (folded ^ (folded >> 8)) as usize % capacity;
    let (mut index, mut count) = (u32_at(bytes, 120 + 16 * capacity + 4 * bucket), 0);
    while index != 0 {
        let node = 120 + 16 * index as usize;
        if u64_at(bytes, node) == key {
            count += u64::from(u32_at(bytes, node + 8));
        }
        index = u32_at(bytes, node + 12);
    }
    count
}

fn sample_file() -> impl Strategy<Value = SampleFile> {
    let counts =
        prop::collection::btree_map(any::<u64>(), prop_oneof![1..100u64, 1..1u64 << 35], 0..200);
    let header = any::<([u32; 4], [bool; 2], u16, [u64; 3])>().prop_map(
        |(numbers, [is_kernel, callee_is_kernel], mhz, [mtime, anon_start, callee_anon_start])| {
            let [cpu_type, event, unit_mask, count] = numbers;
            Header {
                version: Version::V0x12,
                cpu_type,
                event,
                unit_mask,
                count,
                is_kernel,
                mhz: mhz.into(),
                mtime,
                callee_is_kernel,
                anon_start,
                callee_anon_start,
            }
        },
    );
    (header, counts).prop_map(|(header, counts)| SampleFile { header, counts })
}

#[test]
fn the_header_has_oprofiles_layout() {
    let header = Header {
        cpu_type: 80,
        count: 1000,
        is_kernel: true,
        mhz: 5508.0,
        mtime: 77,
        anon_start: 99,
        callee_is_kernel: true,
        callee_anon_start: 98,
        event: 5,
        unit_mask: 6,
        version: Version::V0x12,
    };
    let bytes = SampleFile {
        header,
        counts: [(8, 3)].into(),
    }
    .encode();
    assert_eq!((&bytes[..4], bytes.len()), (&b"DAE\n"[..], 2680));
    assert_eq!(
        [4, 8, 12, 16, 20, 24, 48, 52, 88, 92].map(|at| u32_at(&bytes, at)),
        [0x12, 80, 5, 6, 1000, 1, 1, 0, 128, 2]
    );
    assert_eq!(
        [32, 40, 56, 64, 72].map(|at| u64_at(&bytes, at)),
        [5508f64.to_bits(), 77, u64::MAX, 99, 98]
    );
}

#[test]
fn other_versions_are_read_or_named() {
    let mut file = SampleFile {
        header: Header {
            anon_start: 99,
            ..Header::default()
        },
        counts: [(8, 3)].into(),
    };
    let old = file.encode();
    let mut new = [&old[..56], &old[64..80], &old[88..]].concat();
    new[4..8].copy_from_slice(&0x13u32.to_ne_bytes());
    file.header.version = Version::V0x13;
    assert_eq!(file.encode(), new);
    assert_eq!(SampleFile::decode(&new), Ok(file));
    new[4..8].copy_from_slice(&0x11u32.to_ne_bytes());
    assert_eq!(SampleFile::decode(&new), Err(FormatError::Version(0x11)));
}

proptest! {
    #[test]
    fn an_arc_keeps_the_low_half_of_each_end(caller: u64, callee: u64) {
        let low = |key| u64::from(key as u32);
        prop_assert_eq!(arc_key(caller, callee) >> 32, low(caller));
        prop_assert_eq!(arc_ends(arc_key(caller, callee)), (low(caller), low(callee)));
    }

    #[test]
    fn a_file_reads_back_and_its_buckets_find_every_key(file in sample_file()) {
        let bytes = file.encode();
        for (&key, &count) in &file.counts {
            prop_assert_eq!(look_up(&bytes, key), count);
        }
        prop_assert_eq!(SampleFile::decode(&bytes), Ok(file));
    }

    #[test]
    fn a_cut_file_is_refused(file in sample_file(), cut: prop::sample::Index) {
        let bytes = file.encode();
        prop_assert!(SampleFile::decode(&bytes[..cut.index(bytes.len())]).is_err());
    }

    #[test]
    fn damage_never_yields_more_than_the_file_holds(file in sample_file(), at in 0..140usize, byte: u8) {
        let mut bytes = file.encode();
        bytes[at] = byte;
        prop_assert!(SampleFile::decode(&bytes).map_or(0, |file| file.counts.len()) <= bytes.len() / 20);
    }
}
