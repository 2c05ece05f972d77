// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counters and the metrics of IBM Z.

use oprofile_events::{Catalogue, Encoding};

#[test]
fn each_generation_has_its_own_numbers() {
    for (machine, name, kind, config) in [
        ("z10", "l1d_l2_sourced_writes", 4, 129),
        ("s390/z13", "L1C_TLB1_MISSES", 4, 143),
        ("3932", "ICW_ON_CHIP_MEMORY", 4, 180),
        ("Z17", "NNPA_RETRY_LOCK_WITH_PLO", 4, 279),
        ("z17", "L1D_DIR_WRITES", 4, 4),
        ("z17", "instructions", 0, 1),
    ] {
        let event = Catalogue::open(Some(machine))
            .unwrap()
            .resolve(name, "")
            .unwrap();
        assert_eq!(
            event.encoding,
            Encoding {
                kind,
                config,
                config1: 0
            },
            "{name}"
        );
    }
    let z17 = Catalogue::open(Some("z17")).unwrap();
    assert!(z17.resolve("ICW_ON_CHIP_MEMORY", "").is_err());
    assert_eq!(
        z17.processor().unwrap().identity().unwrap().models,
        [0x9175, 0x9176]
    );
}

#[test]
fn metrics_follow_ibms_formulas() {
    let z17 = Catalogue::open(Some("z17")).unwrap();
    let counts = [
        ("CPU_CYCLES", 3000),
        ("INSTRUCTIONS", 1000),
        ("L1I_DIR_WRITES", 10),
        ("L1D_DIR_WRITES", 30),
        ("DCW_REQ", 20),
        ("DCW_REQ_IV", 4),
        ("ICW_REQ", 5),
        ("ICW_REQ_IV", 1),
        ("L1C_TLB2_MISSES", 800),
    ];
    let metrics = z17.metrics();
    let values = metrics
        .iter()
        .filter_map(|metric| Some(format!("{} {:.2}", metric.name, metric.value(&counts)?)));
    assert_eq!(
        Vec::from_iter(values),
        [
            "IPC 0.33",
            "CPI 3.00",
            "L1MP 4.00",
            "L2P 75.00",
            "FINITE_CPI 0.80",
            "SCPL1M 20.00",
            "EST_CPI 2.20"
        ]
    );
    assert_eq!(
        metrics[0].value(&[("CYCLES", 0), ("INST_RETIRED", 5)]),
        None
    );
}

#[test]
fn each_metric_has_all_its_events() {
    for (machine, metrics) in [
        ("z10", 4),
        ("zEC12", 4),
        ("z13", 12),
        ("z14", 12),
        ("z15", 12),
        ("z16", 12),
        ("z17", 12),
    ] {
        let catalogue = Catalogue::open(Some(machine)).unwrap();
        assert_eq!(catalogue.metrics().len(), metrics, "{machine}");
        for metric in catalogue.metrics() {
            assert!(metric
                .events()
                .all(|name| catalogue.resolve(name, "").is_ok()));
        }
    }
}
