// SPDX-License-Identifier: MIT OR Apache-2.0

//! Whatever the names are, each format keeps them as text, and keeps every sample.

use oprofile_render::formats::{csv, folded, html, pprof, TableOptions};
use oprofile_report::document::*;
use proptest::prelude::*;

const WHOLE_TABLE: TableOptions = TableOptions {
    threshold: 0.0,
    has_heading: true,
};

/// Each name is a function, which the one before it has called.
fn document(names: &[String]) -> Document {
    let function = |name: &String| FunctionInfo {
        name: name.clone(),
        samples: vec![2],
        with_callees: vec![2],
        ..FunctionInfo::default()
    };
    let location = |(function, name): (usize, &String)| CodeLocation {
        function,
        address: 0,
        frames: vec![SourceFrame {
            name: name.clone(),
            source: None,
        }],
    };
    let sample = |index: usize| StackSample {
        stack: (0..=index).rev().take(2).collect(),
        count: 2,
        ..StackSample::default()
    };
    Document {
        has_stacks: true,
        events: vec![EventInfo {
            name: "L1-misses:x".into(),
            interval: 7,
            samples: 2 * names.len() as u64,
            ..EventInfo::default()
        }],
        processes: vec!["/bin/p".into()],
        images: vec![ImageInfo::default()],
        functions: names.iter().map(function).collect(),
        locations: names.iter().enumerate().map(location).collect(),
        samples: (0..names.len()).map(sample).collect(),
        ..Document::default()
    }
}

fn names() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(
        "(</script>|<!--|/\\* data \\*/|[-=+@\",; a-cé\\\\]){1,6}",
        1..30,
    )
}

/// The names in each sample, and its values.
fn traces(profile: &pprof::PprofProfile) -> Vec<(Vec<String>, Vec<i64>)> {
    let name = |id: &u64| {
        let location = profile
            .locations
            .iter()
            .find(|location| location.id == *id)
            .unwrap();
        assert!(profile
            .mappings
            .iter()
            .any(|mapping| mapping.id == location.mapping_id));
        let function = profile
            .functions
            .iter()
            .find(|function| function.id == location.lines[0].function_id);
        profile.strings[function.unwrap().name as usize].clone()
    };
    let trace = |sample: &pprof::PprofSample| {
        (
            sample.location_ids.iter().map(name).collect(),
            sample.values.clone(),
        )
    };
    profile.samples.iter().map(trace).collect()
}

#[test]
fn the_title_of_a_pprof_is_the_program_with_the_most_samples() {
    let mut document = document(&["a", "b", "c"].map(String::from));
    document.processes.insert(0, "/bin/rare".into());
    document.samples[1].process = 1;
    document.samples[2].process = 1;
    let profile = pprof::PprofProfile::from(&document);
    assert_eq!(
        profile.strings[profile.mappings[0].file_name as usize],
        "/bin/p"
    );
    assert_eq!(traces(&profile).len(), 3);
}

proptest! {
    #[test]
    fn no_cell_is_a_formula(names in names()) {
        let out = (csv::FORMAT.encode)(&document(&names), WHOLE_TABLE).unwrap();
        let rows = Vec::from_iter(::csv::Reader::from_reader(&out[..]).into_records().map(Result::unwrap));
        prop_assert_eq!(rows.len(), names.len());
        for (row, name) in rows.iter().zip(&names) {
            prop_assert_eq!(&row[3].replace('\'', ""), name);
            prop_assert!(row[3].split(';').all(|cell| !cell.trim().starts_with(['=', '+', '-', '@'])));
        }
    }

    #[test]
    fn no_name_leaves_the_data_of_a_page(names in names()) {
        let document = document(&names);
        let out = (html::FORMAT.encode)(&document, WHOLE_TABLE).unwrap();
        let page = String::from_utf8(out).unwrap();
        let data = page.split_once("application/json\">").unwrap().1.split('<').next().unwrap();
        let tables = serde_json::from_str::<serde_json::Value>(data).unwrap();
        prop_assert!(names.iter().all(|name| tables["names"].as_array().unwrap().contains(&name.as_str().into())));
    }

    #[test]
    fn no_name_makes_a_frame(names in names()) {
        let out = (folded::FORMAT.encode)(&document(&names), WHOLE_TABLE).unwrap();
        let text = String::from_utf8(out).unwrap();
        prop_assert!(text.lines().all(|line| (2..=3).contains(&line.split(';').count())));
        let counts = text.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
        prop_assert_eq!(counts.sum::<usize>(), 2 * names.len());
    }

    #[test]
    fn the_parts_of_a_pprof_have_all_of_it(names in names(), samples in 1..20usize, bytes in 200..600usize) {
        let whole = pprof::PprofProfile::unpack(&pprof::PprofProfile::from(&document(&names)).pack().unwrap()).unwrap();
        prop_assert_eq!(&traces(&whole)[0], &(vec![names[0].clone()], vec![2, 14]));
        let parts = whole.split(samples, bytes);
        prop_assert_eq!(Vec::from_iter(parts.iter().flat_map(traces)), traces(&whole));
        for part in &parts {
            prop_assert!(part.fits(samples, bytes) || part.samples.len() == 1);
            prop_assert_eq!([&part.strings[0], &part.strings[part.sample_types[1].name as usize]], ["", "L1_misses_x_events"]);
        }
    }
}
