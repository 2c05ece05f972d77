// SPDX-License-Identifier: MIT OR Apache-2.0

//! opannotate's command line.

use anyhow::{ensure, Result};
use clap::Parser;
use oprofile_render::oprofile::annotate::AnnotateOptions;
use oprofile_report::{CommaList, Merge};
use oprofile_tools::report_options::{path_of, percentage, ProfileOptions, SymbolOptions};
use std::{
    env,
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
};

/// Shows source or assembly, with the samples of each line.
#[derive(Parser)]
#[command(name = "opannotate")]
pub struct Options {
    /// Show source files; with --assembly, mix their lines in
    #[arg(short, long)]
    pub source: bool,
    /// Show instructions, as $OBJDUMP or objdump lists them
    #[arg(short, long)]
    pub assembly: bool,
    /// Write each source file to its own path under this directory
    #[arg(short, long, value_name = "DIR")]
    pub output_dir: Option<OsString>,
    /// Look for source files under these directories first
    #[arg(short = 'd', long, value_name = "DIRS", default_value = "")]
    pub search_dirs: CommaList,
    /// Take these directories off a source file's path for that search
    #[arg(short, long, value_name = "DIRS", default_value = "")]
    pub base_dirs: CommaList,
    /// Show only source files with such a name or directory
    #[arg(long, value_name = "PATTERNS", default_value = "")]
    pub include_file: CommaList,
    /// Show no source file with such a name or directory
    #[arg(long, value_name = "PATTERNS", default_value = "")]
    pub exclude_file: CommaList,
    /// More arguments for objdump, with commas or spaces between them
    #[arg(long, value_name = "WORDS", default_value = "")]
    objdump_params: CommaList,
    /// Add up over cpu, tid, tgid, unitmask, all
    #[arg(short, long, value_name = "KINDS", default_value = "")]
    merge: CommaList,
    /// Leave out the libraries and the kernel of each application
    #[arg(short = 'x', long)]
    pub exclude_dependent: bool,
    /// Leave out files, or with --assembly functions, below this percentage
    #[arg(short, long, value_name = "PERCENT", default_value = "0", value_parser = percentage)]
    pub threshold: f64,
    #[command(flatten)]
    pub functions: SymbolOptions,
    #[command(flatten)]
    pub profile: ProfileOptions,
}

impl Options {
    /// A line has one figure, whichever application ran it, so libraries are always merged.
    pub fn merged(&self) -> Result<Vec<Merge>> {
        let mut merged = self.merge.choices("--merge")?;
        merged.push(Merge::Lib);
        Ok(merged)
    }

    pub fn for_annotation(&self) -> AnnotateOptions {
        AnnotateOptions {
            command_line: env::args_os().collect(),
            source: self.source,
            assembly: self.assembly,
            output_dir: path_of(&self.output_dir).map(PathBuf::from),
            search_dirs: self.search_dirs.clone(),
            base_dirs: self.base_dirs.clone(),
            include_file: self.include_file.clone(),
            exclude_file: self.exclude_file.clone(),
            objdump_arguments: self.objdump_arguments(),
            threshold: self.threshold,
            filter: self.functions.filter(),
            demangling: self.functions.demangling(),
        }
    }

    fn objdump_arguments(&self) -> Vec<OsString> {
        (self.objdump_params.iter())
            .flat_map(|words| words.as_bytes().split(u8::is_ascii_whitespace))
            .filter(|word| !word.is_empty())
            .map(|word| OsStr::from_bytes(word).into())
            .collect()
    }

    /// Refuses options that do not go together.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.source || self.assembly,
            "give --source, --assembly or both"
        );
        ensure!(
            self.assembly || self.objdump_arguments().is_empty(),
            "--objdump-params is meaningless without --assembly"
        );
        ensure!(
            self.base_dirs.is_empty() || !self.search_dirs.is_empty(),
            "--base-dirs is meaningless without --search-dirs"
        );
        ensure!(
            !self.assembly || path_of(&self.output_dir).is_none(),
            "--output-dir is meaningless with --assembly; redirect the output instead"
        );
        Ok(())
    }
}
