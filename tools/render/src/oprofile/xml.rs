// SPDX-License-Identifier: MIT OR Apache-2.0

//! A report in OProfile's XML, schema version 3.0.

mod body;
mod classes;
pub(super) mod markup;
mod tables;

use super::{heading::CpuType, ReportOptions};
use body::XmlBody;
use classes::XmlClasses;
use markup::Tag;
use oprofile_report::{text::printable_os, Arrangement, CallGraphNode, FunctionRow};
use std::{
    ffi::OsString,
    io::{self, Write},
};
use tables::XmlTables;

/// The parts of the command line that an XML report repeats in its first elements.
pub struct XmlInvocation<'a> {
    /// All of opreport's arguments, without the program's name.
    pub arguments: &'a [OsString],
    /// The words of the profile specification.
    pub specification: &'a [OsString],
    /// The words of `--image-path`.
    pub image_path: &'a [OsString],
    /// The words of `--merge`.
    pub merge: &'a [OsString],
    /// Whether `--exclude-dependent` was given.
    pub exclude_dependent: bool,
    /// The words of `--exclude-symbols`.
    pub exclude_symbols: &'a [OsString],
    /// The words of `--include-symbols`.
    pub include_symbols: &'a [OsString],
}

/// A function, with its calls if the report is a call graph.
pub struct XmlEntry<'a> {
    row: &'a FunctionRow,
    node: Option<&'a CallGraphNode>,
}

impl<'a> From<&'a FunctionRow> for XmlEntry<'a> {
    fn from(row: &'a FunctionRow) -> Self {
        Self { row, node: None }
    }
}

impl<'a> From<&'a CallGraphNode> for XmlEntry<'a> {
    fn from(node: &'a CallGraphNode) -> Self {
        Self {
            row: &node.row,
            node: Some(node),
        }
    }
}

pub fn write(
    out: &mut impl Write,
    options: &ReportOptions,
    invocation: &XmlInvocation<'_>,
    arrangement: &Arrangement,
    entries: &[XmlEntry<'_>],
) -> io::Result<()> {
    let classes = XmlClasses::new(arrangement);
    writeln!(out, "<?xml version=\"1.0\" ?>")?;
    writeln!(
        out,
        "{}",
        profile_tag(arrangement, &classes, invocation.arguments)
    )?;
    writeln!(out, "{}", options_tag(options, invocation).empty())?;
    classes.write_setup(out)?;

    let mut tables = XmlTables::new(options, &classes, entries);
    XmlBody {
        out: &mut *out,
        classes: &classes,
        tables: &mut tables,
    }
    .write(arrangement, entries)?;
    tables.write(out, entries)?;
    writeln!(out, "</profile>")
}

fn profile_tag(arrangement: &Arrangement, classes: &XmlClasses<'_>, arguments: &[OsString]) -> Tag {
    let header = arrangement.header(classes.order[0]);
    let cpu = CpuType::of(&header).name;
    let (family, processor) = cpu.split_once('/').unzip();
    let arguments = arguments.iter().map(|word| printable_os(word) + " ");

    let mut tag = Tag::new("profile").with("schemaversion", "3.0");
    for (name, value) in [
        ("cputype", Some(family.unwrap_or(&cpu).into())),
        ("processor", processor.map(String::from)),
        (
            "separatedcpus",
            (classes.cpus > 1).then(|| classes.cpus.to_string()),
        ),
        ("mhz", Some(format!("{:.2}", header.mhz))),
    ] {
        if let Some(value) = value {
            tag = tag.with(name, value).gap("\n");
        }
    }
    tag.with(
        "title",
        format!("opreport {}", String::from_iter(arguments)),
    )
}

fn options_tag(options: &ReportOptions, invocation: &XmlInvocation<'_>) -> Tag {
    let list =
        |words: &[OsString]| (!words.is_empty()).then(|| printable_os(words.join(",".as_ref())));
    let flag = |is_set: bool| is_set.then_some("true");
    Tag::new("options")
        .with_some("session", list(invocation.specification))
        .with_some("debuginfo", flag(options.debug_info))
        .with_some("details", flag(options.details))
        .with_some("imagepath", list(invocation.image_path))
        .with_some("merge", list(invocation.merge))
        .with_some("excludedependent", flag(invocation.exclude_dependent))
        .with_some("excludesymbols", list(invocation.exclude_symbols))
        .with_some("includesymbols", list(invocation.include_symbols))
}
