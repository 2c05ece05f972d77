// SPDX-License-Identifier: MIT OR Apache-2.0

//! opreport's command line.

use anyhow::{ensure, Result};
use clap::Parser;
use oprofile_render::{
    formats::{csv, text, Format},
    oprofile::ReportOptions,
};
use oprofile_report::{comparison::Measure, statistics::Confidence};
use oprofile_report::{CommaList, Dimension, Merge, RowOrder, SortKey};
use oprofile_tools::report_options::{percentage, ProfileOptions, SymbolOptions};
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
    /// Show a row for each of these, with its share, its CPU time and its largest function
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    #[arg(conflicts_with_all = ["books", "symbols", "details", "callgraph", "xml", "confidence"])]
    pub by: Option<Dimension>,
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
    /// What to write
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: Format,
    /// Give each share its bounds, and mark the changes that exceed sampling noise [default: 95]
    #[arg(long, value_name = "PERCENT", num_args = 0..=1, require_equals = true, default_missing_value = "95")]
    pub confidence: Option<Confidence>,
    /// Exit with 2 if the total or a function has grown by more per cent of the earlier total, and beyond noise
    #[arg(long, value_name = "POINTS", value_parser = percentage)]
    pub fail_on_growth: Option<f64>,
    /// What to compare [default: time if both profiles are of a command, else time-per-second]
    #[arg(long, value_name = "MEASURE", ignore_case = true)]
    pub compare: Option<Measure>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output_file: Option<OsString>,
    /// Sort by sample, image, app-name, symbol, debug, vma
    #[arg(short, long, value_name = "KEYS", default_value = "")]
    sort: CommaList,
    /// Turn the order round
    #[arg(short, long)]
    pub reverse_sort: bool,
    /// Add up over cpu, lib, tid, tgid, unitmask, time, all
    #[arg(short, long, value_name = "KINDS", default_value = "")]
    pub merge: CommaList,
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
    pub fn is_text(&self) -> bool {
        self.format.name == text::FORMAT.name
    }

    fn lists_functions(&self) -> bool {
        self.symbols || self.details || self.callgraph
    }

    /// Whether the output is one that OProfile does not have.
    pub fn is_export(&self) -> bool {
        !self.is_text()
            || self.by.is_some()
            || self.confidence.is_some()
            || self.fail_on_growth.is_some()
            || self.compare.is_some()
    }

    fn check_export(&self, is_comparison: bool) -> Result<()> {
        let is_table = self.format.is_table;
        for (option, is_given) in [
            ("--books", self.books),
            ("--xml", self.xml),
            ("--accumulated", self.accumulated),
            ("--global-percent", self.global_percent),
            ("--debug-info", self.debug_info && self.is_text()),
            ("--long-filenames", self.long_filenames && self.is_text()),
            ("--show-address", self.show_address && is_table),
            ("--sort", !self.sort.is_empty() || self.reverse_sort),
            ("--details", self.details && is_table),
            ("--callgraph", self.callgraph && is_table),
            ("--threshold", self.threshold > 0.0 && !is_table),
        ] {
            ensure!(
                !is_given,
                "{option} does not go with this --format, with --by or with --confidence; leave it out"
            );
        }
        ensure!(
            self.by.is_none() || self.is_text() || self.format.name == csv::FORMAT.name,
            "--by makes text or csv; json, pprof and html have every sample's thread, CPU and time without it"
        );
        ensure!(
            self.by.is_none() || !is_comparison,
            "--by shows one profile; to compare two processes or times, leave it out and give \
             {{ time:0-5 }} {{ time:5-10 }}, or the like"
        );
        ensure!(
            self.format.shows_statistics || !is_comparison && self.confidence.is_none(),
            "this format has no room for a comparison or for bounds; choose text, csv, json or html"
        );
        ensure!(
            is_comparison || self.fail_on_growth.is_none(),
            "--fail-on-growth needs two profiles: {{ BEFORE }} {{ AFTER }}"
        );
        ensure!(
            is_comparison || self.compare.is_none(),
            "--compare needs two profiles: {{ BEFORE }} {{ AFTER }}"
        );
        Ok(())
    }

    /// The options that shape OProfile's own text and XML.
    pub fn for_oprofile(&self) -> Result<ReportOptions> {
        Ok(ReportOptions {
            lists_functions: self.lists_functions(),
            details: self.details,
            callgraph: self.callgraph,
            debug_info: self.debug_info,
            shows_addresses: self.show_address || self.details,
            accumulated: self.accumulated,
            global_percent: self.global_percent,
            long_filenames: self.long_filenames,
            no_header: self.no_header,
            threshold: self.threshold,
            order: self.order()?,
            filter: self.functions.filter(),
            demangling: self.functions.demangling(),
        })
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

    fn order(&self) -> Result<RowOrder> {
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
        Ok(RowOrder {
            keys,
            is_reversed: self.reverse_sort,
            by_long_names: self.long_filenames,
            by_lines: self.debug_info,
        })
    }

    /// Refuses options that do not go together.
    pub fn check(&self, is_comparison: bool) -> Result<()> {
        if self.is_export() {
            return self.check_export(is_comparison);
        }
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
