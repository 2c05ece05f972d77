// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names of sample files, and adding to a profile.

use oprofile_store::{Event, Header, Image, SampleFile, SampleName, SessionDir};
use proptest::prelude::*;
use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

fn name(application: Image, image: Image) -> SampleName {
    let event = Event {
        group: None,
        name: Event::HARDWARE.into(),
        count: 1000,
        unit_mask: 0,
    };
    SampleName::new(application, image, event)
}

fn file_name(path: &str) -> SampleName {
    name(Image::File(path.into()), Image::File(path.into()))
}

#[test]
fn paths_are_oprofiles() {
    let vdso = Image::Anonymous {
        label: "[vdso]".into(),
        tgid: 7,
        start: 0x1000,
        end: 0x2000,
    };
    let module = Image::Module("ext4".into());
    for (name, directory) in [
        (file_name("/bin/x"), "{root}/bin/x/{dep}/{root}/bin/x"),
        (
            name(module.clone(), module),
            "{kern}/ext4/{dep}/{kern}/ext4",
        ),
        (
            name(Image::UnknownKernel, Image::UnknownKernel),
            "{kern}/no-vmlinux/{dep}/{kern}/no-vmlinux",
        ),
        (
            name(Image::File("/x".into()), vdso),
            "{root}/x/{dep}/{anon:[vdso]}/7.0x1000.0x2000",
        ),
    ] {
        let path = Path::new(directory).join("HWSAMPLING.1000.0.all.all.all");
        assert_eq!(name.to_path(), path);
        assert_eq!(SampleName::parse(&path), Some(name));
    }
}

#[test]
fn arcs_tasks_and_cpus_are_named_as_in_oprofile() {
    let name = SampleName {
        callee: Some(Image::Module("ext4".into())),
        tgid: Some(7),
        tid: Some(8),
        cpu: Some(0),
        ..file_name("/x")
    };
    let path = Path::new("{root}/x/{dep}/{root}/x/{cg}/{kern}/ext4/HWSAMPLING.1000.0.7.8.0");
    assert_eq!(name.to_path(), path);
    assert_eq!(SampleName::parse(path), Some(name));
}

#[test]
fn no_name_leads_out_of_the_profile() {
    assert_eq!(file_name("/../../x").to_path(), file_name("/x").to_path());
}

#[test]
fn counts_add_up_within_one_build_only() {
    let directory = tempfile::tempdir().unwrap();
    let profile = SessionDir::new(directory.path()).current();
    for (mtime, count) in [(1, u64::from(u32::MAX)), (1, 2), (2, 5)] {
        let header = Header {
            mtime,
            ..Header::default()
        };
        profile
            .add(
                &file_name("/x"),
                SampleFile {
                    header,
                    counts: [(8, count)].into(),
                },
            )
            .unwrap();
    }
    let files: Vec<_> = profile
        .files()
        .map(Result::unwrap)
        .map(|(name, file)| (name, file.counts[&8]))
        .collect();
    assert_eq!(
        files,
        [
            (file_name("/x"), 5),
            (file_name("/x (replaced, mtime 1)"), (1 << 32) + 1)
        ]
    );

    profile.reset().unwrap();
    assert_eq!(profile.files().count(), 0);
}

fn path() -> impl Strategy<Value = PathBuf> {
    let odd = prop::collection::vec(1..=255u8, 1..8).prop_map(|bytes| {
        OsString::from_vec(
            bytes
                .into_iter()
                .map(|byte| if b"/.".contains(&byte) { b'_' } else { byte })
                .collect(),
        )
    });
    let tag = prop::sample::select(&["{dep}", "{root}", "{kern}", "{cg}", "a.b"][..])
        .prop_map(OsString::from);
    prop::collection::vec(prop_oneof![odd, tag], 1..6)
        .prop_map(|parts| Path::new("/").join(PathBuf::from_iter(parts)))
}

proptest! {
    #[test]
    fn any_program_name_reads_back(path in path(), anonymous: bool, arcs: bool, ids: [Option<u64>; 3]) {
        let program = Image::File(path);
        let memory = Image::Anonymous { label: "anon".into(), tgid: 1, start: 2, end: 3 };
        let image = if anonymous { memory } else { program.clone() };
        let [tgid, tid, cpu] = ids;
        let callee = arcs.then(|| image.clone());
        let name = SampleName { callee, tgid, tid, cpu, ..name(program, image) };
        prop_assert_eq!(SampleName::parse(&name.to_path()), Some(name));
    }
}
