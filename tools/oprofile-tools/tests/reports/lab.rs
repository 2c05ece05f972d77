// SPDX-License-Identifier: MIT OR Apache-2.0

//! A directory with programs and a session, and a way to run the tools in it.

use oprofile_store::{arc_key, Header, SampleFile};
use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// Offsets into the code of `fixtures/program.s`.
pub const MAIN: u64 = 0;
pub const CALL: u64 = 4;
pub const LEAF: u64 = 0xc;
pub const MIX: u64 = 0x10;
pub const GAP: u64 = 0x16;
pub const CPP: u64 = 0x18;
pub const RUST: u64 = 0x1a;
pub const NUMBERED: u64 = 0x1c;

pub const ALL: &str = "HWSAMPLING.20000.0.all.all.all";
pub const HEADING: &str = "CPU: IBM zEnterprise EC12\nCounted HWSAMPLING events (Sampling using \
    Basic Mode Hardware Sampling) with a unit mask of 0x00 (No unit mask) count 20000\n";
pub const SOURCE: &str = "main() {\n\tleaf();\n}\nleaf() {\n}\n";

/// What a tool did. The lab's directory reads `DIR`.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub struct Lab {
    directory: TempDir,
    /// Where the code lies in the files `program` and `lib.so`.
    pub text: u64,
}

impl Lab {
    /// With the programs and their sources, and no samples.
    pub fn empty() -> Self {
        let directory = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let mut lab = Self { directory, text: 0 };
        lab.write("program.s", include_str!("../fixtures/program.s"));
        lab.write("src/program.c", SOURCE);
        lab.write("src/include/mix.h", "x += 3;\n");
        lab.binutil("as program.s -o program.o");
        lab.binutil("ld --build-id -Ttext=0x1001000 -e main program.o -o program");
        fs::copy(lab.path("program"), lab.path("lib.so")).unwrap();
        let sections = lab.binutil("objdump -h program");
        let mut words = sections
            .split_whitespace()
            .skip_while(|&word| word != ".text");
        lab.text = u64::from_str_radix(words.nth(4).unwrap(), 16).unwrap();
        lab
    }

    /// With 100 samples of `program`, 10 of them in `lib.so`.
    pub fn new() -> Self {
        let lab = Self::empty();
        lab.add(
            "program",
            "program",
            ALL,
            &[(MAIN, 10), (CALL, 20), (LEAF, 15), (MIX, 45)],
        );
        lab.add("program", "lib.so", ALL, &[(LEAF, 10)]);
        lab
    }

    /// With arcs too: `main` calls both `leaf`s.
    pub fn with_arcs() -> Self {
        let lab = Self::new();
        for (callee, count) in [("program", 60), ("lib.so", 10)] {
            let path = format!(
                "{}/{{cg}}/{}/{ALL}",
                lab.stem("program", "program"),
                lab.part(callee)
            );
            let key = arc_key(lab.text + CALL, lab.text + LEAF);
            lab.store(&path, lab.header("program"), [(key, count)]);
        }
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        self.hide_directory(&fs::read(self.path(&self.expand(name))).unwrap())
    }

    pub fn rename(&self, from: &str, to: &str) {
        let (from, to) = (&self.expand(from), &self.expand(to));
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn part(&self, image: &str) -> String {
        match image.starts_with('{') {
            true => image.into(),
            false => format!("{{root}}{}", self.path(image).display()),
        }
    }

    /// The directory of an image's sample files. A name that begins with `{` stands for itself.
    pub fn stem(&self, application: &str, image: &str) -> String {
        let (application, image) = (self.part(application), self.part(image));
        format!("session/samples/current/{application}/{{dep}}/{image}")
    }

    pub fn header(&self, image: &str) -> Header {
        Header {
            cpu_type: Header::CPU_IBM_Z,
            count: 20000,
            mtime: self
                .path(image)
                .metadata()
                .map_or(0, |file| file.mtime() as u64),
            ..Header::default()
        }
    }

    pub fn store(&self, path: &str, header: Header, counts: impl IntoIterator<Item = (u64, u64)>) {
        let counts = counts.into_iter().collect();
        self.write(path, SampleFile { header, counts }.encode());
    }

    pub fn add(&self, application: &str, image: &str, file: &str, counts: &[(u64, u64)]) {
        let path = format!("{}/{file}", self.stem(application, image));
        let counts = counts
            .iter()
            .map(|&(offset, count)| (self.text + offset, count));
        self.store(&path, self.header(image), counts);
    }

    /// Samples of the module `my_fs`, which is `modules/fs/my-fs.ko`.
    pub fn add_module(&self, counts: &[(u64, u64)]) {
        self.write(
            "modules/fs/my-fs.ko",
            fs::read(self.path("program.o")).unwrap(),
        );
        let header = Header {
            is_kernel: true,
            ..self.header("none")
        };
        let path = format!("{}/{ALL}", self.stem("{kern}/my_fs", "{kern}/my_fs"));
        self.store(&path, header, counts.iter().copied());
    }

    /// Links `program` anew, with a function `twig` that shares the code of `leaf`.
    pub fn fold_twig_into_leaf(&self) {
        let twig = ".globl twig\n.set twig, leaf\n";
        self.write("program.s", self.read("program.s") + twig);
        self.binutil("as program.s -o program.o");
        self.binutil("ld --build-id -Ttext=0x1001000 -e main program.o -o program");
    }

    /// Runs one of the s390x binutils, which must be installed.
    pub fn binutil(&self, line: &str) -> String {
        let mut words = line.split(' ');
        let mut command = Command::new(format!("s390x-linux-gnu-{}", words.next().unwrap()));
        let outcome = self.outcome(command.args(words));
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
        outcome.out
    }

    /// `line` has spaces between its words. A tool that reads a session is given the lab's.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace().map(|word| self.expand(word));
        let tool = words.next().unwrap();
        let mut command =
            Command::new(Path::new(env!("CARGO_BIN_EXE_opreport")).with_file_name(&tool));
        if tool != "opimport" {
            command.arg("--session-dir=session");
        }
        command
            .args(words)
            .env_remove("OBJDUMP")
            .env_remove("DEBUGINFOD_URLS")
            .current_dir(self.path(""));
        command
    }

    pub fn outcome(&self, command: &mut Command) -> Outcome {
        let output = command
            .current_dir(self.path(""))
            .env("LC_ALL", "C")
            .output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Outcome {
            status: output.status.code(),
            out: self.hide_directory(&output.stdout),
            err: self.hide_directory(&output.stderr),
        }
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.outcome(&mut self.command(line))
    }

    /// The output of a command that succeeds without a warning.
    #[track_caller]
    pub fn output(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!((outcome.status, &*outcome.err), (Some(0), ""), "{line}");
        outcome.out
    }

    /// Each line of that, with single spaces.
    #[track_caller]
    pub fn rows(&self, line: &str) -> Vec<String> {
        rows(&self.output(line))
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, reason: &str) {
        let outcome = self.run(line);
        assert!(
            outcome.status == Some(1) && outcome.err.contains(reason),
            "{line}: {outcome:?}"
        );
    }

    fn expand(&self, text: &str) -> String {
        text.replace("DIR", self.directory.path().to_str().unwrap())
    }

    fn hide_directory(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(&self.expand("DIR"), "DIR")
    }
}

pub fn rows(text: &str) -> Vec<String> {
    let squeeze = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    text.lines().map(squeeze).collect()
}
