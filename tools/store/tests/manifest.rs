// SPDX-License-Identifier: MIT OR Apache-2.0

//! The manifest: its books, its builds and its format.

use oprofile_record::{Cause, SampleClass};
use oprofile_store::{Books, Build, BuildId, Image, Manifest};
use proptest::prelude::*;
use std::{ffi::OsString, os::unix::ffi::OsStringExt, path::Path};

const VERSION_1: &str = include_str!("fixtures/manifest-1.json");

fn build(id: &str, origin: Image, mtime: u64) -> Build {
    Build {
        id: BuildId::try_from(id.to_owned()).unwrap(),
        origin,
        mtime,
        is_foreign: false,
    }
}

fn timer(interval: u64) -> oprofile_store::SourceStats {
    oprofile_store::SourceStats {
        event: "TIMER".into(),
        interval,
        units_per_us: 1000,
        ..Default::default()
    }
}

#[test]
fn a_counters_total_is_scaled_by_each_cpus_own_time() {
    let mut source_stats = oprofile_store::SourceStats::default();
    assert_eq!(source_stats.estimate(), None);
    for (cpu, events, running_ns) in [(0, 100, 250), (1, 30, 750), (2, 0, 0), (3, 7, 1001)] {
        source_stats.cpus.entry(cpu).or_default().usage = oprofile_store::CounterUsage {
            events,
            running_ns,
            enabled_ns: 1000,
            ..Default::default()
        };
    }
    assert_eq!(source_stats.estimate(), Some(400 + 40 + 7));
    assert_eq!(source_stats.total().usage.share(), 2001.0 / 4000.0);
}

#[test]
fn version_1_stays_readable_however_an_editor_saves_it() {
    let manifest = Manifest::decode(VERSION_1.as_bytes()).unwrap();
    let source_stats = &manifest.books.0[0];
    let cpu_stats = &source_stats.cpus[&1];
    assert_eq!(
        (
            source_stats.due(cpu_stats),
            cpu_stats.taken(),
            cpu_stats.core
        ),
        (20000, 19990, Some(0))
    );
    let classes = [
        SampleClass::Recorded,
        SampleClass::Idle,
        SampleClass::Filtered,
        SampleClass::Lost,
        SampleClass::Incident,
    ];
    assert_eq!(
        classes.map(|class| cpu_stats.total(class)),
        [15000, 4000, 900, 90, 1]
    );
    let name = Image::File("/opt/caf\u{e9} 100%".into());
    assert_eq!(
        manifest.builds[&name],
        build("0123456789abcdef", name.clone(), 1700000000)
    );
    assert_eq!(manifest.machine.partition, "LP1");

    let edited = format!("\r\n{}\r\n", VERSION_1.replace('\n', " \r\n"));
    assert_eq!(Manifest::decode(edited.as_bytes()).unwrap(), manifest);
}

#[test]
fn what_cannot_be_trusted_is_refused() {
    for (old, new, reason) in [
        (
            r#""version": 1"#,
            r#""version": 2"#,
            "version 2; read it with newer tools",
        ),
        (
            "0123456789abcdef",
            "../../etc",
            "letters, digits and dashes",
        ),
        ("{root}/opt/", "{root}/../", "names no image"),
        (r#""books""#, r#""boks""#, "damaged"),
    ] {
        let error = Manifest::decode(VERSION_1.replace(old, new).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn a_full_manifest_takes_no_new_build() {
    let mut manifest = Manifest::default();
    let mut claim = |number: usize| {
        let image = Image::File(format!("/{number}").into());
        manifest
            .claim(build("a", image.clone(), 1), true, image)
            .is_some()
    };
    assert!((0..Manifest::MOST_BUILDS).all(&mut claim));
    assert!(!claim(Manifest::MOST_BUILDS));
    assert!(claim(0));
}

#[test]
fn a_name_belongs_to_the_first_build_that_is_at_home_there() {
    let [home, refuge, abroad] = ["/x", "/b/x", "/c/x"].map(|path| Image::File(path.into()));
    let mut manifest = Manifest::default();
    let mut claim = |id, mtime, is_at_home, refuge: &Image| {
        manifest
            .claim(build(id, home.clone(), mtime), is_at_home, refuge.clone())
            .unwrap()
    };
    assert_eq!(claim("c", 1, false, &abroad), (abroad.clone(), 1));
    assert_eq!(claim("a", 2, true, &refuge), (home.clone(), 2));
    assert_eq!(claim("b", 3, true, &refuge), (refuge.clone(), 3));
    assert_eq!(claim("a", 4, true, &refuge), (home.clone(), 2));
}

#[test]
fn no_sum_wraps() {
    let mut books = Books::default();
    let cpu_stats = books.source_like(&timer(1)).cpus.entry(0).or_default();
    cpu_stats.count(Cause::RECORDED, u64::MAX - 1);
    cpu_stats
        .counts
        .insert("sample_lost_in_a_new_way".into(), 5);
    cpu_stats.sampled_ns = u64::MAX;
    books.add(&books.clone());
    let total = books.total();
    assert_eq!(
        (total.taken(), total.total(SampleClass::Lost)),
        (u64::MAX, 10)
    );
    assert_eq!(books.0[0].due(&total), u64::MAX);
}

proptest! {
    #[test]
    fn any_path_and_any_count_come_back(
        part in prop::collection::vec(any::<u8>().prop_filter("in a name", |byte| !b"\0/.".contains(byte)), 1..20),
        numbers: [u64; 3],
    ) {
        let mut manifest = Manifest::default();
        let origin = Image::File(Path::new("/").join(OsString::from_vec(part)));
        let anonymous = Image::Anonymous { label: "anon@1".into(), tgid: 1, start: numbers[0], end: numbers[1] };
        manifest.builds.insert(origin.clone(), build("a", origin, numbers[0]));
        manifest.builds.insert(anonymous, build("b", Image::UnknownKernel, 0));
        let source_stats = manifest.books.source_like(&timer(numbers[0]));
        source_stats.cpus.entry(numbers[1]).or_default().count(Cause::RECORDED, numbers[2]);
        prop_assert_eq!(Manifest::decode(&manifest.encode()).unwrap(), manifest);
    }

    #[test]
    fn a_manifest_that_is_cut_short_is_refused(length in 0..VERSION_1.trim_end().len()) {
        prop_assert!(Manifest::decode(&VERSION_1.as_bytes()[..length]).is_err());
    }
}
