// SPDX-License-Identifier: MIT OR Apache-2.0

//! opreport's XML.

use crate::lab::*;

#[test]
fn details_refer_to_the_tables_at_the_end() {
    let expected = r#"<?xml version="1.0" ?>
<profile  schemaversion="3.0" cputype="s390"
 processor="zEC12"
 mhz="0.00"
 title="opreport --session-dir=session -Xdg -i main ">
<options  debuginfo="true" details="true" includesymbols="main"/>
<setup>
<eventsetup  id="0" eventname="HWSAMPLING" unitmask="0" setupcount="20000"/>
</setup>

<binary  name="DIR/program">
<count>
30</count>
<symbol  idref="0" detaillo="0" detailhi="1">
<count>
30</count>
</symbol>
</binary>
<symboltable>
<symboldata  id="0"  name="main" file="DIR/src/program.c" line="1"  startingaddr="01001000"/>
</symboltable>
<detailtable>
<symboldetails  id="0">
<detaildata  id="0"  vmaoffset="01001000" line="1">
<count  class="">
10</count>
</detaildata>
<detaildata  id="1"  vmaoffset="01001004" line="2">
<count  class="">
20</count>
</detaildata>
</symboldetails>
</detailtable>
<bytestable>
<bytes  id="0">
A7290001C0E50000000407FE</bytes>
</bytestable>
</profile>
"#;
    assert_eq!(Lab::new().output("opreport -Xdg -i main"), expected);
}

fn assert_has(report: &str, part: &str) {
    assert!(report.replace('\n', "").contains(part), "{report}");
}

#[test]
fn cpus_are_classes_and_tasks_are_elements() {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        "HWSAMPLING.20000.0.7.8.0",
        &[(MAIN, 1)],
    );
    lab.add(
        "program",
        "program",
        "HWSAMPLING.20000.0.7.8.1",
        &[(MAIN, 2)],
    );
    let report = lab.output("opreport -Xl");
    assert_has(
        &report,
        r#"<class  name="c0" cpu="0"/><class  name="c1" cpu="1"/>"#,
    );
    let counts = r#"<count  class="c0">1</count><count  class="c1">2</count>"#;
    assert_has(
        &report,
        &format!(
            r#"<process  pid="7" name="DIR/program">{counts}<thread  tid="8">{counts}<module "#
        ),
    );
}

#[test]
fn calls_lie_within_their_symbol() {
    assert_has(
        &Lab::with_arcs().output("opreport -Xcx"),
        "<symbol  idref=\"0\"><callers><symbol  idref=\"1\"><count>60</count></symbol></callers>\
         <callees><symbol  idref=\"0\" self=\"true\"><count>60</count></symbol></callees>",
    );
}

#[test]
fn a_name_stays_within_its_attribute() {
    let lab = Lab::empty();
    lab.rename("program", "<a & \"b\">");
    lab.add("<a & \"b\">", "<a & \"b\">", ALL, &[(MAIN, 1)]);
    assert_has(
        &lab.output("opreport -X"),
        r#"<binary  name="DIR/&lt;a &amp; &quot;b&quot;&gt;">"#,
    );
}
