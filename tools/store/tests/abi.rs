// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading a sample file by the description of its layout.

use oprofile_store::{describe_abi, Abi, AbiError, Header, SampleFile};
use proptest::prelude::*;

fn sample_file() -> impl Strategy<Value = SampleFile> {
    let counts = prop::collection::btree_map(any::<u64>(), 1..1u64 << 34, 0..20);
    (counts, any::<[u64; 3]>(), any::<bool>()).prop_map(|(counts, numbers, is_kernel)| SampleFile {
        header: Header {
            is_kernel,
            mtime: numbers[0],
            anon_start: numbers[1],
            callee_anon_start: numbers[2],
            ..Header::default()
        },
        counts,
    })
}

#[test]
fn an_editors_changes_do_not_matter() {
    let edited = describe_abi().to_uppercase().replace('\n', " \r\n\r\n");
    assert!(edited.parse::<Abi>().unwrap().is_native());
    assert_eq!("a 1\nb\n".parse::<Abi>(), Err(AbiError::Line(2)));
}

proptest! {
    #[test]
    fn the_description_reads_what_is_written(file in sample_file()) {
        let abi: Abi = describe_abi().parse().unwrap();
        prop_assert_eq!(abi.decode(&file.encode()), Ok(file));
    }

    #[test]
    fn a_wrong_description_finds_no_more_keys_than_there_are_nodes(
        file in sample_file(),
        line in 0..31usize,
        value in prop_oneof![0..100u32, any::<u32>()],
    ) {
        let native = describe_abi();
        let (name, _) = native.lines().nth(line).unwrap().split_once(' ').unwrap();
        let abi: Abi = format!("{native}{name} {value}\n").parse().unwrap();
        let keys = abi.decode(&file.encode()).map_or(0, |file| file.counts.len());
        prop_assert!(keys < 128);
    }
}
