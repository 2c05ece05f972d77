// SPDX-License-Identifier: MIT OR Apache-2.0

//! opannotate.

use crate::lab::*;
use std::{fs, os::unix::fs::symlink};

const PROGRAM_TOTALS: &str =
    "/* \n * Total samples for file : \"DIR/src/program.c\"\n * \n *     55 55.0000\n */\n\n\n";
const PROGRAM_LINES: &str = "    10 10.0000 :main() { /* main total:     30 30.0000 */
    20 20.0000 :\tleaf();
               :}
    25 25.0000 :leaf() { /* leaf     10 10.0000, leaf     60 60.0000, total:     70 70.0000 */
               :}
";
const MAIN_CODE: &str = "\
0000000001001000 <main>: /* main total:     30 30.0000 */
    10 10.0000 : 1001000:\tlghi\t%r2,1
    20 20.0000 : 1001004:\tbrasl\t%r14,100100c <leaf>
               : 100100a:\tbr\t%r14
";

fn preamble(arguments: &str, meaning: &str) -> String {
    let tool = env!("CARGO_BIN_EXE_opannotate");
    let text = format!(
        "Command line: {tool} --session-dir=session {arguments} \n\n\
         Interpretation of command line:\n{meaning}\n\n{HEADING}"
    );
    let lines: String = text.lines().map(|line| format!(" * {line}\n")).collect();
    format!("/* \n{lines} */\n")
}

fn files(listing: &str) -> Vec<&str> {
    let titles = listing
        .lines()
        .filter(|line| line.contains("Total samples for file"));
    titles.map(|line| line.split('"').nth(1).unwrap()).collect()
}

#[test]
fn source_files_come_largest_first() {
    let header = "/* \n * Total samples for file : \"DIR/src/include/mix.h\"\n * \n \
                  *     45 45.0000\n */\n\n\n    45 45.0000 :x += 3;\n";
    let preamble = preamble(
        "-s",
        "Output annotated source file with samples\nOutput all files",
    );
    assert_eq!(
        Lab::new().output("opannotate -s"),
        [&preamble, PROGRAM_TOTALS, PROGRAM_LINES, header].concat()
    );
}

#[test]
fn files_are_filtered() {
    let lab = Lab::new();
    for (options, file) in [
        ("-t 50", "DIR/src/program.c"),
        ("-i main", "DIR/src/program.c"),
        ("--exclude-file=include", "DIR/src/program.c"),
        ("--include-file=*.h", "DIR/src/include/mix.h"),
        (
            "--include-file src --exclude-file a.c,prog*",
            "DIR/src/include/mix.h",
        ),
    ] {
        assert_eq!(
            files(&lab.output(&format!("opannotate -s {options}"))),
            [file],
            "{options}"
        );
    }
}

#[test]
fn each_column_has_its_figures() {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        "HWSAMPLING.20000.0.all.all.0",
        &[(CALL, 1)],
    );
    lab.add(
        "program",
        "program",
        "HWSAMPLING.20000.0.all.all.1",
        &[(MAIN, 3), (CALL, 1)],
    );
    let expected = "     1 100.000     1 25.0000   :\tleaf();\n                               :}\n";
    assert!(lab.output("opannotate -s").contains(expected));
    assert!(lab
        .output("opannotate -s -m cpu")
        .contains("\n     2 40.0000 :\tleaf();\n"));
}

#[test]
fn moved_sources_are_searched_for_and_missing_ones_list_their_functions() {
    let lab = Lab::new();
    lab.rename("src", "moved");
    assert!(lab
        .output("opannotate -s -d none,moved -b DIR/src")
        .contains(PROGRAM_LINES));

    // An endless file is as good as none.
    fs::create_dir(lab.path("src")).unwrap();
    symlink("/dev/zero", lab.path("src/program.c")).unwrap();
    let outcome = lab.run("opannotate -s -i main");
    assert!(
        outcome
            .out
            .ends_with("\n /* main total:     30 100.000 */\n"),
        "{outcome:?}"
    );
    assert!(
        outcome
            .err
            .contains("not a regular file, or empty; if it has moved"),
        "{outcome:?}"
    );
}

#[test]
fn an_output_directory_mirrors_the_sources() {
    let lab = Lab::new();
    let options = "-s -o out -t 50";
    assert_eq!(lab.output(&format!("opannotate {options}")), "");
    let meaning = "Output annotated source file with samples\n\
                   Output files where samples count reach 50% of the samples";
    assert_eq!(
        lab.read("outDIR/src/program.c"),
        [PROGRAM_LINES, PROGRAM_TOTALS, &preamble(options, meaning)].concat()
    );
}

#[test]
fn nothing_is_written_over_a_source_or_outside_the_output_directory() {
    let lab = Lab::empty();
    let climbing = format!("\"{}escaped.h\"", "../".repeat(12));
    lab.write(
        "program.s",
        lab.read("program.s")
            .replace("\"src/include/mix.h\"", &climbing),
    );
    lab.binutil("as program.s -o program.o");
    lab.binutil("ld --build-id -Ttext=0x1001000 -e main program.o -o program");
    lab.add("program", "program", ALL, &[(MAIN, 1), (MIX, 1)]);
    assert_eq!(lab.run("opannotate -s -o out").status, Some(0));
    assert_eq!(files(&lab.read("out/escaped.h")).len(), 1);

    let mirror = lab.path(&format!("out{}", lab.path("src").display()));
    fs::remove_dir_all(&mirror).unwrap();
    symlink(lab.path("src"), &mirror).unwrap();
    lab.refuses("opannotate -s -o out", "would replace the source file");
    assert_eq!(lab.read("src/program.c"), SOURCE);
}

#[test]
fn assembly_comes_by_function_largest_first() {
    let lab = Lab::new();
    let listing = lab.output("opannotate -a -t 20");
    let meaning = "Output annotated assembly listing with samples";
    assert!(
        listing.starts_with(&preamble("-a -t 20", meaning)),
        "{listing}"
    );
    assert!(listing.ends_with(MAIN_CODE), "{listing}");
    assert!(
        listing.contains("\n    45 45.0000 : 1001010:\taghi\t%r2,3\n"),
        "{listing}"
    );
    assert!(!listing.contains("lib.so"), "{listing}");

    let mixed = lab.output("opannotate -sa");
    assert!(
        mixed.contains("\n               :\tleaf();\n    20 20.0000 : 1001004:"),
        "{mixed}"
    );
    let mut command = lab.command("opannotate -a --objdump-params");
    let raw = lab
        .outcome(command.arg(["--show-raw-insn", "-l"].join(" ")))
        .out;
    assert!(
        raw.contains("program.c:1\n    10 10.0000 : 1001000:\ta7 29 00 01"),
        "{raw}"
    );
}

#[test]
fn many_functions_come_in_the_order_of_their_addresses() {
    let lab = Lab::empty();
    let counts = Vec::from_iter((0..51).map(|index| (NUMBERED + 2 * index, index + 1)));
    lab.add("program", "program", ALL, &counts);
    let listing = lab.output("opannotate -a");
    let sampled = listing.lines().filter_map(|line| {
        line.get(..6)?
            .trim()
            .parse::<u64>()
            .ok()
            .filter(|_| line.contains("br"))
    });
    assert_eq!(Vec::from_iter(sampled), Vec::from_iter(1..=51));
    assert!(
        !listing.contains("<main>") && !listing.contains("<f51>"),
        "{listing}"
    );
}

#[test]
fn a_sample_within_an_instruction_counts_for_it_in_a_module_too() {
    let lab = Lab::empty();
    lab.add_module(&[(MIX, 1), (MIX + 2, 2)]);
    let listing = lab.output("opannotate -a -p modules");
    assert!(
        rows(&listing).contains(&"3 100.000 : 10: aghi %r2,3".into()),
        "{listing}"
    );
}

#[test]
fn a_function_that_objdump_does_not_know_gets_its_label() {
    let lab = Lab::empty();
    lab.binutil("objcopy --only-keep-debug program program.debug");
    lab.binutil("objcopy --strip-all --add-gnu-debuglink=program.debug program");
    lab.rename("program.debug", "debug/program.debug");
    let counts = Vec::from_iter((0..51).map(|index| (NUMBERED + 2 * index, 1)));
    lab.add("program", "program", ALL, &counts);
    let listing = lab.output("opannotate -a -p debug");
    let expected =
        "000000000100101e <f1>: /* f1 total:      1  1.9608 */\n     1  1.9608 : 100101e:";
    assert!(listing.contains(expected), "{listing}");
}

#[test]
fn a_name_is_no_option_and_no_shell_reads_it() {
    let lab = Lab::empty();
    let name = "--help; touch $(echo made)";
    lab.rename("program", name);
    lab.add(name, name, ALL, &[(MAIN, 10), (CALL, 20), (LEAF, 70)]);
    assert!(lab.output("opannotate -a").ends_with(MAIN_CODE));
    assert!(!lab.path("made").exists());
}

#[test]
fn an_objdump_that_cannot_read_the_image_is_named_with_the_remedy() {
    let lab = Lab::new();
    for (variable, value, cause) in [
        ("OBJDUMP", "false", "\"false\" failed"),
        ("PATH", "/none", "cannot run \"objdump\""),
    ] {
        let outcome = lab.outcome(lab.command("opannotate -a").env(variable, value));
        assert_eq!(outcome.status, Some(1));
        assert!(
            outcome.err.contains(cause) && outcome.err.contains("binutils-s390x-linux-gnu"),
            "{outcome:?}"
        );
    }
    lab.refuses(
        "opannotate -a --objdump-params=--colour",
        "unrecognized option",
    );
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let lab = Lab::new();
    lab.refuses("opannotate", "give --source, --assembly or both");
    lab.refuses("opannotate -a -o out", "--output-dir is meaningless");
    lab.refuses("opannotate -s -b src", "--base-dirs is meaningless");
    lab.refuses(
        "opannotate -s --objdump-params -l",
        "--objdump-params is meaningless",
    );
    lab.refuses(
        "opannotate -s { cpu:0 } { }",
        "differential profiles not allowed",
    );
}

#[test]
fn sources_are_read_under_the_root() {
    let lab = Lab::new();
    let under_root = |name| format!("root{}", lab.path(name).display());
    lab.rename("program", &under_root("program"));
    lab.write(
        &under_root("src/program.c"),
        SOURCE.replace("main", "theirs"),
    );
    let listing = lab.run("opannotate -s -x --root root program").out;
    assert!(listing.contains("theirs() {"), "{listing}");
}
