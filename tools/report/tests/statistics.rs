// SPDX-License-Identifier: MIT OR Apache-2.0

//! The bounds, against published figures and against simulated profiles.

use oprofile_report::{comparison::*, document::*, statistics::*};

fn assert_near<const N: usize>(found: [f64; N], expected: [f64; N]) {
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).abs() < 6e-5),
        "{found:?}"
    );
}

/// The shares are examples of R. G. Newcombe, Statistics in Medicine 17 (1998), page 857.
#[test]
fn published_figures_are_met() {
    let (usual, strict) = (
        Confidence::default(),
        "99 %".replace(' ', "").parse::<Confidence>().unwrap(),
    );
    assert_near(
        [usual.quantile(1), strict.quantile(1), usual.quantile(5)],
        [1.96, 2.5758, 2.5758],
    );
    assert_near(share_bounds(81, 263, 1.96), [0.2553, 0.3662]);
    assert_near(share_bounds(0, 20, 1.96), [0.0, 0.1611]);
    assert_near(share_bounds(1, 29, 1.96), [0.0061, 0.1718]);
    assert!(["0.95", "100", "NaN"]
        .iter()
        .all(|text| text.parse::<Confidence>().is_err()));
}

/// 100 functions with a long tail. The first has `extra` of the time on top of its own.
fn simulate(rng: &mut fastrand::Rng, samples: u64, extra: f64) -> Document {
    let function = |number| FunctionInfo {
        name: format!("f{number}"),
        samples: vec![0],
        ..FunctionInfo::default()
    };
    let mut functions = Vec::from_iter((0..100).map(function));
    for _ in 0..samples {
        let number = if rng.f64() < extra {
            0.0
        } else {
            101f64.powf(rng.f64()) - 1.0
        };
        functions[number as usize].samples[0] += 1;
    }
    let events = vec![EventInfo {
        samples,
        ..EventInfo::default()
    }];
    Document {
        events,
        images: vec![ImageInfo::default()],
        functions,
        ..Document::default()
    }
}

#[test]
fn bounds_hold_the_true_share_as_often_as_they_say() {
    let (mut rng, mut hits) = (fastrand::Rng::with_seed(390), 0);
    for _ in 0..50 {
        let mut document = simulate(&mut rng, 4000, 0.0);
        document.add_bounds(Confidence::default());
        for (function, number) in document.functions.iter().zip(1..) {
            let truth = 100.0 * (1.0 + 1.0 / f64::from(number)).log(101.0);
            hits += u32::from((function.bounds[0][0]..function.bounds[0][1]).contains(&truth));
        }
    }
    assert!((4700..4825).contains(&hits), "{hits} of 5000");
}

/// Two simulated runs of a command. Each has its samples, and the nanoseconds of one.
fn compare(runs: [(Document, f64); 2], measure: Measure) -> Comparison {
    let sides = runs
        .each_ref()
        .map(|(document, nanoseconds)| ProfileTotals {
            samples: document.events[0].samples,
            nanoseconds: Some(*nanoseconds),
            ..ProfileTotals::default()
        });
    let function = |index: usize| ComparedFunction {
        name: format!("f{index}"),
        image: String::new(),
        samples: runs.each_ref().map(|run| run.0.functions[index].samples[0]),
    };
    let functions = (0..100).map(function).filter(|it| it.samples != [0, 0]);
    Comparison::new(
        &sides,
        functions.collect(),
        Some(measure),
        Confidence::default(),
    )
    .unwrap()
}

#[test]
fn chance_seldom_passes_for_a_change_at_any_two_rates() {
    let mut rng = fastrand::Rng::with_seed(390);
    for measure in [Measure::Share, Measure::Time] {
        for samples in [[3000, 3000], [10_000, 100], [100, 10_000], [50, 50]] {
            let is_alarm = |_: &u32| {
                let run = |samples| (simulate(&mut rng, samples, 0.0), 1e9 / samples as f64);
                let comparison = compare(samples.map(run), measure);
                let all = comparison.changes.iter().map(|change| &change.growth);
                all.chain(&comparison.total)
                    .any(|growth| growth.verdict != Verdict::Noise)
            };
            let alarms = (0..200).filter(is_alarm).count();
            assert!(
                alarms <= 10,
                "{alarms} of 200 with {samples:?} by {measure:?}"
            );
        }
    }
}

#[test]
fn a_real_change_is_found() {
    let mut rng = fastrand::Rng::with_seed(390);
    for measure in [Measure::Share, Measure::Time].repeat(10) {
        let runs = [(5000, 0.0), (5435, 0.08)]
            .map(|(samples, extra)| (simulate(&mut rng, samples, extra), 1e6));
        let comparison = compare(runs, measure);
        let past = |points| {
            let grown = comparison
                .changes
                .iter()
                .filter(|change| change.growth.exceeds(points));
            Vec::from_iter(grown.map(|change| &*change.name))
        };
        assert_eq!((past(3.0), past(12.0)), (vec!["f0"], vec![]));
    }
}
