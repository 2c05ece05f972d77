// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opimport`: converts another machine's sample file, for tools that read only their own layout.

use anyhow::{ensure, Context, Result};
use clap::Parser;
use oprofile_archive::import;
use oprofile_report::is_same_file;
use oprofile_tools::{command_line, tell};
use std::{path::PathBuf, process::ExitCode};

/// Converts a sample file to this machine's byte order. Only OProfile's own tools need that.
#[derive(Parser)]
#[command(name = "opimport")]
struct Options {
    /// The file `abi` from the session of the profiled machine
    #[arg(short, long, value_name = "FILE")]
    abi: Option<PathBuf>,
    /// Write this file, or add to it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Convert even if the layout is this machine's
    #[arg(short, long)]
    force: bool,
    /// Say what is being done
    #[arg(short = 'V', long)]
    verbose: bool,
    /// One sample file
    #[arg(value_name = "INPUT")]
    input: PathBuf,
}

impl Options {
    fn say(&self, text: &str) {
        if self.verbose {
            tell!("{text}");
        }
    }
}

fn main() -> ExitCode {
    oprofile_tools::finish("opimport", run(&command_line::parse_loosely()))
}

fn run(options: &Options) -> Result<()> {
    let input = &options.input;
    // Scripts pass every file of a profile, among them the ELF files of generated code.
    if input.extension() == Some("jo".as_ref()) {
        options.say(&format!("{input:?} holds symbols, and needs no conversion"));
        return Ok(());
    }
    let abi = options
        .abi
        .as_ref()
        .context("give the profiled session's abi file with --abi")?;
    let abi = import::read_abi(abi)?;
    ensure!(
        options.force || !abi.is_native(),
        "input abi is identical to native, so no conversion is needed; --force makes one"
    );
    let output = options
        .output
        .as_ref()
        .context("name the file to write with --output")?;
    ensure!(
        !is_same_file(input, output),
        "{input:?} would be added to itself; give another --output"
    );

    let samples = import::read_samples(input, &abi)?;
    options.say(&format!(
        "{input:?} has {} keys, and {:?}",
        samples.counts.len(),
        samples.header
    ));
    import::add_to(output, samples).with_context(|| format!("cannot add to {output:?}"))
}
