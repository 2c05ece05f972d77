// SPDX-License-Identifier: MIT OR Apache-2.0

//! What becomes of a script, and of the messages about it.

use super::{analyse, lexer::position, messages::MessageTranslator, points::ProbeKind};
use oprofile_events::Catalogue;
use proptest::prelude::*;

fn rewritten(script: &str) -> Result<String, String> {
    match analyse(script.as_bytes(), &Catalogue::open(None).unwrap()) {
        Ok((_, edits)) => Ok(String::from_utf8(edits.apply(script.as_bytes())).unwrap()),
        Err(error) => Err(format!(
            "{:?} {}",
            position(script.as_bytes(), error.offset),
            error.text
        )),
    }
}

#[test]
fn decimals_become_calls() {
    for (script, expected) in [
        (
            r#"printf("%.3f", v)"#,
            r#"printf("%s", _opstap_decimal(v, 1000, 3, 0, 0))"#,
        ),
        (
            r#"sprintf("%*f", a[1, 2], f(b, c))"#,
            r#"sprintf("%s", _opstap_decimal(a[1, 2], f(b, c), -1, 0, 0))"#,
        ),
        (
            r#"printf("%% %*d" "%-8.f", 1, 2, 3)"#,
            r#"printf("%% %*d" "%-8s", 1, 2, _opstap_decimal(3, 1, 0, 0, 0))"#,
        ),
        (
            r#"printf("%+07f %*.2f", a, b, c)"#,
            r#"printf("%7s %s", _opstap_decimal(a, 1000000, 6, 43, 7), _opstap_decimal(b, c, 2, 0, 0))"#,
        ),
        (
            r#"printf("%.1f", strlen(sprintf("%.2f", $#)))"#,
            r#"printf("%s", _opstap_decimal(strlen(sprintf("%s", _opstap_decimal($#, 100, 2, 0, 0))), 10, 1, 0, 0))"#,
        ),
    ] {
        assert_eq!(rewritten(script).unwrap(), expected);
    }
}

#[test]
fn comments_strings_and_c_stay_as_they_are() {
    let script = r#"# printf("%f", a) probe perfmon.no.sample(1)
        /* printf("%f", a) */ // printf("%f", a)
        %{ printf("%f", a) %} global perfmon
        probe begin { print("printf(\"%f\", a)"); printf("%%f %s", "%f"); perfctr.x }"#;
    assert_eq!(rewritten(script).unwrap(), script);
}

#[test]
fn mistakes_have_their_line_and_column() {
    for (script, expected) in [
        (
            "\n probe perfmon.branch_mises.sample(5) {}",
            "(2, 16) No event named",
        ),
        (
            "probe begin, perfctr.cycles.sample(5) {}",
            "(1, 22) sample cannot end",
        ),
        ("probe perfmon.cycles {}", "(1, 15) write perfmon.EVENT"),
        (
            "probe perfctr.cycles.a.b.setup {}",
            "(1, 15) there can be only one",
        ),
        ("printf(\"%*f\", 1)", "(1, 9) %*f needs a value and a scale"),
        ("printf(\"%.19f\", 1)", "(1, 9) the precision"),
    ] {
        let error = rewritten(script).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_conditional_may_name_another_machines_event() {
    let portable = "%( arch == \"arm64\" %? probe perfmon.NONE.sample(5) {} %)";
    assert_eq!(rewritten(portable).unwrap(), portable);
    assert!(rewritten(&format!("{portable} probe perfmon.NONE.sample(5) {{}}")).is_err());
}

#[test]
fn a_probe_point_says_what_to_count() {
    let script =
        b"probe perfmon.r3c.umask(0x2).user.sample($1), perfctr . Cycles.kernel.task.setup {}";
    let (points, edits) = analyse(script, &Catalogue::open(None).unwrap()).unwrap();
    let points = points.iter().map(|point| {
        (
            point.kind,
            &*point.alias,
            point.event.encoding.config,
            point.kernel,
            point.user,
            point.follows_task,
        )
    });
    assert_eq!(
        Vec::from_iter(points),
        [
            (
                ProbeKind::Sample,
                "perfmon.r3c.umask_0x2.user",
                0x23c,
                false,
                true,
                false
            ),
            (
                ProbeKind::Count,
                "perfctr.Cycles.kernel.task.setup",
                0,
                true,
                false,
                true
            )
        ]
    );
    assert!(edits
        .apply(script)
        .starts_with(b"probe perfmon.r3c.umask_0x2.user.sample($1)"));
}

#[test]
fn a_message_points_into_the_users_own_line() {
    let script = b"probe begin {\n\tprintf(\"%.3f\", 1); oops()\n}";
    let (_, edits) = analyse(script, &Catalogue::open(None).unwrap()).unwrap();
    let copy = &edits.apply(script);
    let (line, column) = position(
        copy,
        copy.windows(4).position(|word| word == b"oops").unwrap(),
    );
    let mut translator = MessageTranslator::new("a.stp", script, "/tmp/x/a.stp", &edits);
    let message = format!("error: 'oops' at /tmp/x/a.stp:{line}:{column}\n        source: changed\n     ^\n\nPass 2 failed\n");
    assert_eq!(
        message.split_inclusive('\n').map(|line| translator.translate(line)).collect::<String>(),
        format!("error: 'oops' at a.stp:2:21\n        source: \tprintf(\"%.3f\", 1); oops()\n{:16}\t{:19}^\n\nPass 2 failed\n", "", "")
    );
}

const PIECES: [&str; 26] = [
    "printf(",
    "sprintf(",
    "\"%f\"",
    "\"%*f %d\"",
    "\"",
    "%",
    ".",
    "3",
    "f",
    ",",
    ")",
    "(",
    "\n",
    "\r\n",
    "/*",
    "*/",
    "%{",
    "%}",
    "#",
    "\\",
    "é",
    " x ",
    "probe perfctr.r1",
    ".umask(1)",
    ".setup",
    "{",
];

proptest! {
    #[test]
    fn each_line_stays_where_it_is(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..14)) {
        let script = pieces.concat().into_bytes();
        if let Ok((_, edits)) = analyse(&script, &Catalogue::open(Some("z17")).unwrap()) {
            let copy = edits.apply(&script);
            for offset in 0..=copy.len() {
                prop_assert_eq!(position(&copy, offset).0, position(&script, edits.origin(offset)).0);
            }
        }
    }
}
