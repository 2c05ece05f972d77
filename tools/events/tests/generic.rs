// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names that work with libpfm4 and without it.

use oprofile_events::{split_group_suffix, Catalogue, CounterEvent, Encoding};

#[test]
fn generic_names_and_raw_codes_need_no_table() {
    let catalogue = Catalogue::open(None).unwrap();
    for (name, mask, canonical, kind, config) in [
        (" Cycles ", "", "CYCLES", 0, 0),
        (
            "stalled-cycles-backend",
            "0x0",
            "STALLED_CYCLES_BACKEND",
            0,
            8,
        ),
        ("r11", "0", "r11", 4, 0x11),
        ("r3c", "010", "r3c", 4, 0x83c),
        ("0x3C", "2", "r3c", 4, 0x23c),
    ] {
        let event = catalogue.resolve(name, mask).unwrap();
        assert_eq!(
            (&*event.name, event.encoding),
            (
                canonical,
                Encoding {
                    kind,
                    config,
                    config1: 0
                }
            )
        );
    }
    let refusal = |name, mask| catalogue.resolve(name, mask).unwrap_err().to_string();
    assert!(refusal("cycles", "1").contains("no unit mask"));
    assert!(refusal("r11", "256").contains("no unit mask"));
    assert!(refusal("bus_cycle", "").contains("nearest names are BUS_CYCLES"));
    assert!(refusal("r+1", "").contains("No event named"));
}

#[test]
#[cfg(not(feature = "libpfm"))]
fn any_other_name_gets_the_remedy() {
    let refusal = Catalogue::open(None)
        .unwrap()
        .resolve("INST_RETIRED", "")
        .unwrap_err();
    assert!(refusal.to_string().contains("--features libpfm"));
    assert!(Catalogue::open(Some("ppc970"))
        .is_err_and(|error| error.to_string().contains("--features libpfm")));
}

#[test]
fn a_code_alone_gets_a_name() {
    let name = |kind, config| {
        CounterEvent::unnamed(Encoding {
            kind,
            config,
            config1: 0,
        })
        .name
    };
    assert_eq!(
        [name(0, 0), name(0, 1), name(4, 1)],
        ["CPU_CYCLES", "INSTRUCTIONS", "r1"]
    );
}

#[test]
fn only_a_number_makes_a_group_suffix() {
    assert_eq!(split_group_suffix("pm_cyc_grp12"), ("pm_cyc", Some(12)));
    for name in ["PM_GRP_MRK", "PM_CYC_GRP", "PM_CYC_GRP+1", "é"] {
        assert_eq!(split_group_suffix(name), (name, None));
    }
}
