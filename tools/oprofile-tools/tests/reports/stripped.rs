// SPDX-License-Identifier: MIT OR Apache-2.0

//! Functions that only the unwinding tables know.

use crate::lab::*;
use oprofile_store::arc_key;
use std::fs;

const CALLER: &str = "program+0x1001000";
const CALLEE: &str = "program+0x100100c";

/// Makes `program` a stripped one with two functions. `number` tells its builds apart.
fn build(lab: &Lab, number: u8) {
    let source = format!(
        ".cfi_startproc; lghi %r2,{number}; brasl %r14,0f; br %r14; .cfi_endproc
        0: .cfi_startproc; aghi %r2,3; br %r14; .cfi_endproc; .skip 8\n"
    );
    lab.write("program.s", source);
    lab.binutil("as program.s -o program.o");
    lab.binutil("ld -s --build-id -Ttext=0x1001000 -e 0 program.o -o program");
}

fn profiled() -> Lab {
    let lab = Lab::empty();
    build(&lab, 1);
    lab.add(
        "program",
        "program",
        ALL,
        &[(CALL, 30), (LEAF, 60), (GAP, 10)],
    );
    lab
}

#[test]
fn each_has_its_row_its_callers_and_its_instructions() {
    let lab = profiled();
    let callee = format!("60 60.0000 {CALLEE}");
    assert_eq!(
        lab.rows("opreport -nl"),
        [
            &callee,
            &format!("30 30.0000 {CALLER}"),
            "10 10.0000 (no symbols)"
        ]
    );

    let listing = lab.rows(&format!("opannotate -a -i {CALLEE}")).join("\n");
    assert!(listing.contains(&format!("<{CALLEE}>:")), "{listing}");
    assert!(
        listing.contains("60 100.000 : 100100c: aghi %r2,3"),
        "{listing}"
    );
    let page = lab.output("opreport -n --format=html");
    assert!(page.contains(CALLEE) && page.contains("aghi"));

    let stem = lab.stem("program", "program");
    let path = format!(
        "{stem}/{{cg}}/{{root}}{}/{ALL}",
        lab.path("program").display()
    );
    let arc = arc_key(lab.text + CALL, lab.text + LEAF);
    lab.store(&path, lab.header("program"), [(arc, 60)]);
    let graph = lab.rows("opreport -nc");
    let own = graph.iter().position(|row| *row == callee).unwrap();
    assert_eq!(graph[own - 1], format!("60 100.000 {CALLER}"));
}

#[test]
fn advice_names_the_image_once_a_tenth_is_unnamed() {
    let lab = profiled();
    for command in ["opreport -l", "opreport --format=json"] {
        let advice = lab.run(command).err;
        let finding = "100 % of the samples lie in code without names, in program. For names, ";
        assert!(advice.matches(finding).count() == 1, "{advice}");
    }
    lab.add("program", "lib.so", ALL, &[(LEAF, 900)]);
    assert!(lab.run("opreport -l").err.contains("10 % of the samples"));
    lab.add("program", "lib.so", ALL, &[(LEAF, 901)]);
    lab.output("opreport -l");
}

#[test]
fn they_are_compared_only_within_one_build() {
    let lab = profiled();
    lab.rename("session/samples/current", "session/samples/before");
    let compared = |number| {
        let kept = lab.path("kept");
        fs::rename(lab.path("program"), &kept).unwrap();
        build(&lab, number);
        lab.rename("program", "new/program");
        fs::rename(&kept, lab.path("program")).unwrap();
        lab.add("new/program", "new/program", ALL, &[(CALL, 60), (LEAF, 30)]);
        let json = lab.output("opreport -n --format=json { session:before } { session:current }");
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        let changes = json["comparison"]["changes"].as_array().unwrap().iter();
        Vec::from_iter(changes.map(|it| it["name"].as_str().unwrap().to_owned()))
    };
    assert_eq!(compared(1), [CALLER, "(no symbols)", CALLEE]);
    assert_eq!(compared(2), ["(no symbols)"]);
}
