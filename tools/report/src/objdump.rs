// SPDX-License-Identifier: MIT OR Apache-2.0

//! Running a disassembler that knows an image's machine.

use crate::text::printable;
use anyhow::{bail, ensure, Context, Result};
use oprofile_symbols::{Architecture, Binary};
use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, BufRead, BufReader, Read},
    process::{Command, Stdio},
    thread,
};

/// An objdump that can read one image.
pub struct Objdump<'a> {
    program: OsString,
    binary: &'a Binary,
}

impl<'a> Objdump<'a> {
    /// Takes `$OBJDUMP` if that is set, and otherwise the first of the usual names that works.
    pub fn find(binary: &'a Binary) -> Result<Self> {
        let machine = machine_name(binary);
        let programs = match env::var_os("OBJDUMP").filter(|name| !name.is_empty()) {
            Some(program) => vec![program],
            None => {
                let cross = machine.into_iter().flat_map(|machine| {
                    SYSTEMS.map(|system| format!("{machine}-{system}-objdump").into())
                });
                ["objdump".into()].into_iter().chain(cross).collect()
            }
        };
        let mut first_failure = None;
        for program in programs {
            let objdump = Self { program, binary };
            match objdump.run(&["--stop-address=1".as_ref()], |_| {}) {
                Ok(_) => return Ok(objdump),
                Err(error) => _ = first_failure.get_or_insert(error),
            }
        }
        let package = machine.map_or("binutils-multiarch".into(), |machine| {
            format!("binutils-{}-linux-gnu", machine.replace('_', "-"))
        });
        bail!(
            "no objdump can read {:?}: {:#}. Install binutils for its machine (on Debian, \
             {package}), or set OBJDUMP to one that can",
            binary.path(),
            first_failure.context("there is none")?
        )
    }

    /// Gives each line of the listing to `take`, and returns objdump's warnings.
    pub fn run(&self, arguments: &[&OsStr], mut take: impl FnMut(Vec<u8>)) -> Result<String> {
        let program = &self.program;
        let mut child = Command::new(program)
            .args(["-d", "--no-show-raw-insn"])
            // A module's sections all begin at 0, and only those of `.text` can be told apart.
            .args(self.binary.is_relocatable().then_some("--section=.text"))
            .args(arguments)
            // The path is absolute, so it cannot pass for an option or an `@FILE`.
            .arg(self.binary.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {program:?}"))?;
        let (listing, mut errors) =
            (child.stdout.take().zip(child.stderr.take())).context("objdump has no pipes")?;

        let mut messages = Vec::new();
        let read: io::Result<()> = thread::scope(|scope| {
            // Either pipe may fill up while the other is waited for.
            scope.spawn(|| errors.read_to_end(&mut messages));
            let mut lines = BufReader::new(listing).split(b'\n');
            lines.try_for_each(|line| line.map(&mut take))
        });
        let (status, messages) = (child.wait()?, printable(messages.trim_ascii()));
        read.with_context(|| format!("cannot read the output of {program:?}"))?;
        ensure!(
            status.success(),
            "{program:?} failed ({status}): {messages}"
        );
        Ok(messages)
    }
}

/// What distributions put after the machine in the name of a cross tool.
const SYSTEMS: [&str; 6] = [
    "linux-gnu",
    "unknown-linux-gnu",
    "ibm-linux-gnu",
    "redhat-linux",
    "suse-linux",
    "linux-gnueabihf",
];

fn machine_name(binary: &Binary) -> Option<&'static str> {
    let target = binary.target();
    Some(match target.architecture {
        Architecture::S390x => "s390x",
        Architecture::Aarch64 => "aarch64",
        Architecture::Arm => "arm",
        Architecture::X86_64 | Architecture::X86_64_X32 | Architecture::I386 => "x86_64",
        Architecture::PowerPc64 if target.is_little_endian => "powerpc64le",
        Architecture::PowerPc64 => "powerpc64",
        Architecture::Riscv64 => "riscv64",
        _ => return None,
    })
}
