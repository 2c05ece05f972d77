// SPDX-License-Identifier: MIT OR Apache-2.0

//! The command line.

use anyhow::{ensure, Result};
use clap::Parser;
use oprofile_report::{
    command::{percentage, ProfileOptions, SymbolOptions},
    List, Merge, Order, SortKey,
};
use std::ffi::OsString;

/// Shows a profile by image, by function or by call. { A } { B } compares two.
#[derive(Parser)]
#[command(name = "opreport")]
pub struct Options {
    /// List functions
    #[arg(short = 'l', long)]
    symbols: bool,
    /// List functions, and the addresses within each
    #[arg(short, long)]
    pub details: bool,
    /// List functions, with their callers and callees
    #[arg(short, long)]
    pub callgraph: bool,
    /// Show what became of every sample, by CPU
    #[arg(long, conflicts_with_all = ["symbols", "details", "callgraph", "xml"])]
    pub books: bool,
    /// Show source files and lines
    #[arg(short = 'g', long)]
    pub debug_info: bool,
    /// Show the address of each function
    #[arg(short = 'w', long)]
    show_address: bool,
    /// Show running totals
    #[arg(short, long)]
    pub accumulated: bool,
    /// Give the percentages of inner rows as shares of all samples
    #[arg(short = '%', long)]
    pub global_percent: bool,
    /// Show whole paths
    #[arg(short = 'f', long)]
    pub long_filenames: bool,
    /// Leave out the headings
    #[arg(short, long)]
    pub no_header: bool,
    /// Write XML
    #[arg(short = 'X', long)]
    pub xml: bool,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output_file: Option<OsString>,
    /// Sort by sample, image, app-name, symbol, debug, vma
    #[arg(short, long, value_name = "KEYS", default_value = "")]
    sort: List,
    /// Turn the order round
    #[arg(short, long)]
    pub reverse_sort: bool,
    /// Add up over cpu, lib, tid, tgid, unitmask, all
    #[arg(short, long, value_name = "KINDS", default_value = "")]
    pub merge: List,
    /// Leave out the libraries and the kernel of each application
    #[arg(short = 'x', long)]
    pub exclude_dependent: bool,
    /// Leave out rows below this percentage
    #[arg(short, long, value_name = "PERCENT", default_value = "0", value_parser = percentage)]
    pub threshold: f64,
    #[command(flatten)]
    pub functions: SymbolOptions,
    #[command(flatten)]
    pub profile: ProfileOptions,
}

impl Options {
    pub fn lists_functions(&self) -> bool {
        self.symbols || self.details || self.callgraph
    }

    pub fn shows_addresses(&self) -> bool {
        self.show_address || self.details
    }

    pub fn merged(&self) -> Result<Vec<Merge>> {
        let merged = self.merge.choices("--merge")?;
        ensure!(
            !self.exclude_dependent
                || !merged.contains(&Merge::Lib)
                || merged.contains(&Merge::All),
            "--merge=lib is meaningless with --exclude-dependent"
        );
        Ok(merged)
    }

    pub fn order(&self) -> Result<Order> {
        let keys = if self.xml {
            if !self.sort.is_empty() {
                log::warn!("--sort is ignored, because XML has an order of its own");
            }
            vec![SortKey::AppName, SortKey::Image]
        } else {
            self.sort.choices("--sort")?
        };
        ensure!(
            self.lists_functions() || !keys.contains(&SortKey::Vma),
            "--sort=vma is meaningless without --symbols"
        );
        Ok(Order {
            keys,
            is_reversed: self.reverse_sort,
            by_long_names: self.long_filenames,
            by_lines: self.debug_info,
        })
    }

    /// Refuses options that do not go together.
    pub fn check(&self, is_comparison: bool) -> Result<()> {
        let comparison = ("a comparison", is_comparison);
        let callgraph = ("--callgraph", self.callgraph);
        let details = ("--details", self.details);
        let xml = ("--xml", self.xml);
        let accumulated = ("--accumulated", self.accumulated);
        for ((one, has_one), (other, has_other)) in [
            (callgraph, details),
            (comparison, callgraph),
            (comparison, details),
            (comparison, xml),
            (accumulated, xml),
            (("--global-percent", self.global_percent), xml),
        ] {
            ensure!(
                !(has_one && has_other),
                "{one} is incompatible with {other}"
            );
        }

        for (option, is_given) in [
            comparison,
            accumulated,
            ("--show-address", self.show_address),
            ("--debug-info", self.debug_info),
            (
                "--include-symbols",
                !self.functions.include_symbols.is_empty(),
            ),
            (
                "--exclude-symbols",
                !self.functions.exclude_symbols.is_empty(),
            ),
        ] {
            ensure!(
                !is_given || self.lists_functions(),
                "{option} is meaningless without --symbols"
            );
        }
        ensure!(
            !(self.global_percent && self.symbols) || self.details || self.callgraph,
            "--global-percent is meaningless with --symbols and without --details or --callgraph"
        );
        Ok(())
    }
}
