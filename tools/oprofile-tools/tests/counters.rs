// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counters' events and groups, and what ophelp makes of them for a named CPU.

use oprofile_plan::{CounterSpec, GroupSpec};
use proptest::prelude::*;

#[test]
fn a_group_takes_either_last_separator_and_any_spacing() {
    for text in ["A:10,b:20:0:0:1;2;15", " A : 10 , b:0x14::0 ; 2 : 15 "] {
        assert_eq!(
            text.parse::<GroupSpec>().unwrap().to_string(),
            "A:10:0:1:1,b:20:0:0:1;2;15"
        );
    }
}

#[test]
fn a_bad_group_is_refused_with_its_cause() {
    for (text, cause) in [
        ("A:10,B:20", "put the option in quotes"),
        ("A:10;1", "no OVERFLOWS"),
        ("A:10;0;5", "from 1 to 1"),
        ("A:10,B:5;3;5", "from 1 to 2"),
        ("A:10;1;0", "needs OVERFLOWS"),
        ("A:10;1;2;3", "Invalid OVERFLOWS"),
        ("A:0;1;1", "Invalid count"),
        ("A:10,,B:5;1;1", "name of one event"),
        ("../A:10;1;1", "name of one event"),
        ("A:10:0:0:0;1;1", "neither"),
    ] {
        let error = format!("{:#}", text.parse::<GroupSpec>().unwrap_err());
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[cfg(feature = "libpfm")]
mod named {
    use std::process::Command;

    fn ophelp(line: &str) -> Result<String, String> {
        let output = Command::new(env!("CARGO_BIN_EXE_ophelp"))
            .args(line.split(' '))
            .output()
            .unwrap();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
            Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
            other => panic!("{line}: {other:?}"),
        }
    }

    #[test]
    fn the_groups_of_a_970_resolve() {
        let answer = ophelp(
            "--cpu-type=ppc64/970 \
             --group=PM_CYC_GRP1:10000:0:1:1,PM_INST_CMPL_GRP1:10000:0:1:1;2;15 \
             --group=PM_LD_MISS_1_GRP2:1000:0:1:1,pm_st_ref_l1_grp2:5000:0:1:1;1:12",
        );
        assert_eq!(
            answer.unwrap(),
            "Group 1, for 15 overflows of PM_INST_CMPL_GRP1:\n\
             \tcounter 0: PM_CYC_GRP1:10000:0:1:1 is type 4, event 0x7\n\
             \tcounter 1: PM_INST_CMPL_GRP1:10000:0:1:1 is type 4, event 0x1\n\
             Group 2, for 12 overflows of PM_LD_MISS_1_GRP2:\n\
             \tcounter 0: PM_LD_MISS_1_GRP2:1000:0:1:1 is type 4, event 0x3810\n\
             \tcounter 1: pm_st_ref_l1_grp2:5000:0:1:1 is type 4, event 0x7810\n"
        );
    }

    #[test]
    fn events_are_listed_and_checked() {
        let list = ophelp("-c Cortex-A57").unwrap();
        assert!(
            list.contains("\"ARM Cortex A57\"")
                && list.contains("\nINST_RETIRED: (counter: all)\n\tInstruction"),
            "{list}"
        );
        assert!(ophelp("-c power9 -X")
            .unwrap()
            .contains("event_name=\"PM_CYC\""));
        assert!(ophelp("--list-cpu-types").unwrap().contains("\nppc970 "));
        assert_eq!(ophelp("-c arm_ac57 cpu_cycles").unwrap(), "17\n");
        assert_eq!(
            ophelp("-c 970 -e PM_CYC:9:0:0:1 PM_CYC:9:0:1:0").unwrap(),
            "0 1 \n"
        );

        let nine: Vec<_> = (1..=9).map(|count| format!("PM_CYC:{count}")).collect();
        for (line, cause) in [
            ("-c s390/z15 -e CPU_CYCLES:1000", "ocount"),
            ("-c z16 -d", "ocount"),
            ("-c ppc971", "nearest are ppc970"),
            ("-c ppc970 PM_CYK", "nearest names are PM_CYC"),
            ("-c ppc970 PM_CYC:1:3", "no unit mask"),
            ("-c ppc970 -e PM_CYC:9 pm_cyc:9", "given twice"),
            (
                "-c ppc970 --group=PM_CYC_GRP1,PM_INST_CMPL_GRP2;1;1",
                "PM_INST_CMPL_GRP2 cannot be counted together",
            ),
            (
                &format!("-c ppc970 --group={};1;1", nine.join(",")),
                "PM_CYC:9:0:1:1 in group 1 cannot",
            ),
        ] {
            let error = ophelp(line).unwrap_err();
            assert!(error.contains(cause), "{line}: {error}");
        }
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_unit_mask_is_a_number_or_a_name() {
        for event in [
            "MEM_LOAD_RETIRED:1000:l1_miss",
            "MEM_LOAD_RETIRED:1000:8",
            "mem_load_retired.L1_MISS",
        ] {
            assert_eq!(
                ophelp(&format!("-c skl {event}")).unwrap(),
                format!("{}\n", 0x8d1)
            );
        }
        assert!(ophelp("-c skl MEM_LOAD_RETIRED")
            .unwrap_err()
            .contains("L1_HIT, "));
    }
}

proptest! {
    #[test]
    fn whatever_is_accepted_has_a_normal_form(text in "([Ab_.é ]{0,3}(:[ 019xé+]{0,3}){0,5},?){1,3}([;:][ 012]{0,2}){0,3}") {
        if let Ok(group) = text.parse::<GroupSpec>() {
            prop_assert!(!group.to_string().contains(char::is_whitespace));
            prop_assert_eq!(group.to_string().parse::<GroupSpec>().unwrap(), group);
        }
    }

    #[test]
    fn a_group_reads_back(
        events in prop::collection::vec(("[A-Z_]{1,9}", 1..=u64::from(u32::MAX), "[A-Z0-9]{1,4}", 1..4u8), 1..9),
        trigger: prop::sample::Index,
        overflows in 1..=u64::from(u32::MAX),
    ) {
        let events: Vec<_> = events.into_iter().map(|(name, count, mask, sides)| CounterSpec { name, count, mask, kernel: sides & 1 != 0, user: sides & 2 != 0 }).collect();
        let group = GroupSpec { trigger: trigger.index(events.len()), events, overflows };
        prop_assert_eq!(group.to_string().parse::<GroupSpec>().unwrap(), group);
    }
}
