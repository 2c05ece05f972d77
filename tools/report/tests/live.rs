// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counts in memory, named by the symbol maps of two JIT compilers.

use oprofile_demangle::Demangling;
use oprofile_report::{FunctionRef, KeyCount, LiveAggregator};
use oprofile_store::{Build, Image, Manifest, SessionDir};
use std::{fs, path::PathBuf, rc::Rc};

/// Records a region at 0x1000 of process `tgid`, and returns it with the path of its map.
fn add_region(session: &SessionDir, manifest: &mut Manifest, tgid: u64) -> (Image, PathBuf) {
    let image = Image::Anonymous {
        label: "anon".into(),
        tgid,
        start: 0x1000,
        end: 0x2000,
    };
    let id = format!("{tgid:016x}").try_into().unwrap();
    let map = session.current().symbols_file(&id);
    fs::create_dir_all(map.parent().unwrap()).unwrap();
    let build = Build {
        id,
        origin: image.clone(),
        mtime: 0,
        is_foreign: false,
    };
    manifest.builds.insert(image.clone(), build);
    (image, map)
}

fn at(image: &Image, group: usize, key: u64, count: u64) -> KeyCount<'_> {
    KeyCount {
        image,
        is_kernel: false,
        group,
        key,
        count,
    }
}

fn rows(rows: &[(usize, FunctionRef, u64)]) -> Vec<String> {
    let rows = rows.iter();
    rows.map(|(group, function, count)| format!("{group} {} {count}", function.name()))
        .collect()
}

#[test]
fn only_the_image_whose_map_has_grown_is_read_again() {
    let directory = tempfile::tempdir().unwrap();
    let (session, mut manifest) = (SessionDir::new(directory.path()), Manifest::default());
    let (growing, growing_map) = add_region(&session, &mut manifest, 1);
    let (steady, steady_map) = add_region(&session, &mut manifest, 2);
    fs::write(&growing_map, "1000 10 old\n").unwrap();
    fs::write(steady_map, "1000 10 steady\n").unwrap();
    let counts = [
        at(&growing, 0, 0x4, 1),
        at(&steady, 1, 0x0, 2),
        at(&growing, 0, 0x14, 4),
        at(&growing, 0, 0x8, 8),
        at(&growing, 1, 0x8, 16),
    ];

    let mut aggregator = LiveAggregator::new(&session, Demangling::Normal).unwrap();
    let before = aggregator.aggregate(&manifest, &counts);
    assert_eq!(
        rows(&before),
        ["0 (no symbols) 4", "0 old 9", "1 old 16", "1 steady 2"]
    );

    fs::write(&growing_map, "1000 10 old\n1010 10 new\n").unwrap();
    add_region(&session, &mut manifest, 3);
    let after = aggregator.aggregate(&manifest, &counts);
    assert_eq!(
        rows(&after),
        ["0 old 9", "0 new 4", "1 old 16", "1 steady 2"]
    );
    let [old, new] = [&before, &after].map(|rows| &rows[3].1.image);
    assert!(Rc::ptr_eq(old, new));
}
