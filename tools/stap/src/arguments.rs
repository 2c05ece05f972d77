// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the script and our one option in stap's command line. The rest is passed on as it is.

use anyhow::{Context, Result};
use std::{
    ffi::{OsStr, OsString},
    ops::Range,
    os::unix::ffi::OsStrExt,
};

const SHORT_WITH_VALUE: &[u8] = b"BDEGILRSTacdelmoprsx";
const LONG_WITH_VALUE: [&str; 14] = [
    "compatible",
    "modinfo",
    "remote",
    "rlimit-as",
    "rlimit-cpu",
    "rlimit-fsize",
    "rlimit-nproc",
    "rlimit-stack",
    "runtime",
    "sysenv",
    "sysroot",
    "target-namespaces",
    "tmpdir",
    "vp",
];

#[derive(Debug, PartialEq)]
pub enum ScriptSource {
    /// The path of a script file, or `-` for standard input.
    File(OsString),
    /// The script that follows `-e`.
    Text(OsString),
}

/// opstap's command line, which is stap's with `--target-cpu`.
#[derive(Debug, Default, PartialEq)]
pub struct StapArguments {
    /// The words to pass on to stap.
    pub(crate) words: Vec<OsString>,
    /// The script, the index of its word, and its range within that word.
    pub(crate) script: Option<(ScriptSource, usize, Range<usize>)>,
    /// The value of `--target-cpu`.
    pub(crate) target_cpu: Option<String>,
    /// The value of `-a`.
    pub(crate) architecture: Option<String>,
    /// Whether `-h` or `--help` was given.
    pub wants_help: bool,
}

impl StapArguments {
    /// Reads the words after the name of the program.
    pub fn parse(mut given: impl Iterator<Item = OsString>) -> Result<Self> {
        let (mut this, mut file, mut are_options_over) = (Self::default(), None, false);
        let mut needs_no_script = false;
        while let Some(word) = given.next() {
            let text = word.to_string_lossy().into_owned();
            if are_options_over || !text.starts_with('-') || text == "-" {
                file = file.or(Some((
                    ScriptSource::File(word.clone()),
                    this.words.len(),
                    0..word.len(),
                )));
            } else if let Some(long) = text.strip_prefix("--") {
                let (name, value) = long
                    .split_once('=')
                    .map_or((long, None), |(name, value)| (name, Some(value.into())));
                are_options_over = long.is_empty();
                this.wants_help |= name == "help";
                if name == "target-cpu" {
                    let value = value.or_else(|| Some(given.next()?.to_string_lossy().into()));
                    this.target_cpu = Some(value.context(
                        "--target-cpu needs a name; ophelp --list-cpu-types lists them",
                    )?);
                    continue;
                }
                if value.is_none() && LONG_WITH_VALUE.contains(&name) {
                    this.words.push(word);
                    this.words.extend(given.next());
                    continue;
                }
            } else if let Some(index) = word
                .as_bytes()
                .iter()
                .position(|letter| SHORT_WITH_VALUE.contains(letter))
            {
                let (letter, mut start) = (word.as_bytes()[index], index + 1);
                this.words.push(word.clone());
                if start == word.len() {
                    let Some(value) = given.next() else { break };
                    this.words.push(value);
                    start = 0;
                }
                this.note_value(letter, start);
                needs_no_script |= matches!(letter, b'l' | b'L');
                continue;
            }
            this.wants_help |= !are_options_over && text == "-h";
            this.words.push(word);
        }
        this.script = this.script.or(file.filter(|_| !needs_no_script));
        Ok(this)
    }

    /// Notes the value of the option `letter`. The value lies in the last word, from `start` on.
    fn note_value(&mut self, letter: u8, start: usize) {
        let index = self.words.len() - 1;
        let word = self.words[index].as_bytes();
        let value = OsStr::from_bytes(&word[start..]);
        match letter {
            b'e' => {
                self.script = Some((ScriptSource::Text(value.into()), index, start..word.len()))
            }
            b'a' => self.architecture = Some(value.to_string_lossy().into()),
            _ => {}
        }
    }

    /// Puts `new` where the script was.
    pub(crate) fn replace_script(&mut self, new: &OsStr) {
        if let Some((_, index, range)) = &self.script {
            let mut word =
                OsStr::from_bytes(&self.words[*index].as_bytes()[..range.start]).to_owned();
            word.push(new);
            self.words[*index] = word;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> StapArguments {
        StapArguments::parse(line.split(' ').map(OsString::from)).unwrap()
    }

    #[test]
    fn the_script_is_the_first_word_that_is_no_option() {
        for (line, passed_on) in [
            ("-v -c cmd --target-cpu z16 a.stp 5", "-v -c cmd NEW 5"),
            (
                "-vp4 --sysroot / --target-cpu=z16 -mx a.stp -o b",
                "-vp4 --sysroot / -mx NEW -o b",
            ),
            ("5 -ve probe -a arm64", "5 -ve NEW -a arm64"),
            ("-geprobe 5", "-geNEW 5"),
            ("-- -odd", "-- NEW"),
            ("- 5", "NEW 5"),
            ("-l begin 5", "-l begin 5"),
            ("-c", "-c"),
        ] {
            let mut arguments = parse(line);
            arguments.replace_script("NEW".as_ref());
            assert_eq!(arguments.words.join(" ".as_ref()), passed_on);
            assert_eq!(arguments.target_cpu.is_some(), line.contains("z16"));
        }
    }
}
