// SPDX-License-Identifier: MIT OR Apache-2.0

//! Every command describes itself.

use std::{fs, path::Path, process::Command};

fn output(tool: &str, argument: &str) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_opreport")).with_file_name(tool);
    let output = Command::new(program).arg(argument).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn each_option_of_the_help_is_in_the_page_and_the_completions() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin")).unwrap() {
        let path = entry.unwrap().path();
        let tool = path.file_stem().unwrap().to_str().unwrap();
        let help = output(tool, "--help");
        let lines = help.lines().map(str::trim_start);
        let options = lines
            .filter(|line| line.starts_with('-'))
            .filter_map(|line| line.split_once("--")?.1.split([' ', '[', '=']).next());
        let options = Vec::from_iter(options);
        assert!(options.len() > 1, "{tool}: {help}");
        for kind in ["man", "bash", "fish", "zsh"] {
            let text = output(tool, &format!("--generate={kind}")).replace('\\', "");
            for option in &options {
                assert!(text.contains(option), "{tool}: {kind} lacks {option}");
            }
        }
    }
}
