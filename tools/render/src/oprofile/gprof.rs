// SPDX-License-Identifier: MIT OR Apache-2.0

//! opgprof's output: the samples and calls of one image, as a file for gprof.

mod gmon;

use anyhow::{bail, Result};
use gmon::{ArcCounts, Histogram};
use oprofile_demangle::Demangling;
use oprofile_report::{
    Arrangement, FunctionProfile, ImageLoader, Merge, SelectedFile, Selection, SymbolFilter,
};
use oprofile_symbols::{ElfTarget, SymbolTable};
use std::{
    collections::BTreeSet,
    io::{self, Write},
};

/// One image's profile, by the addresses that gprof finds in the image's file.
pub struct GprofProfile {
    selection: Selection,
    target: ElfTarget,
    histogram: Histogram,
    arcs: ArcCounts,
}

impl GprofProfile {
    /// Fails unless `selection` has one image and one event, and the sampled build is found.
    ///
    /// Functions below `threshold` per cent get no samples.
    pub fn new(mut selection: Selection, threshold: f64) -> Result<Self> {
        keep_one_image(&mut selection.files)?;
        let arrangement = Arrangement::new(selection, &[Merge::All]);

        let selection = &arrangement.selection;
        let mut images = ImageLoader::new(&selection.locator, Demangling::None);
        let image = images.of_samples(&selection.files[0]).image;
        let is_same_build = selection
            .files
            .iter()
            .all(|file| images.of_samples(file).is_sampled_build);
        let Some(binary) = image.binary.as_ref().filter(|_| is_same_build) else {
            bail!(
                "gprof needs the very build of {} that was sampled; say where it is with --root, \
             --image-path or archive:",
                image.name
            );
        };
        let profile =
            FunctionProfile::new(&arrangement, &mut images, &SymbolFilter::default(), true);
        Ok(Self {
            target: binary.target(),
            histogram: histogram(&profile, binary.table(), threshold)?,
            arcs: arcs(&selection.files, binary.table()),
            selection: arrangement.selection,
        })
    }

    /// The sample files that the profile was made from.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Writes the contents of `gmon.out`.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        gmon::write(out, self.target, &self.histogram, &self.arcs)
    }
}

/// Keeps the files of one image and event, or fails. A program's name selects its libraries too,
/// but here means the program alone.
fn keep_one_image(files: &mut Vec<SelectedFile>) -> Result<()> {
    let kinds = |files: &[SelectedFile], with_dependents: bool| -> BTreeSet<String> {
        let wanted = files
            .iter()
            .filter(|file| with_dependents || !file.is_dependent());
        let kind = |file: &SelectedFile| {
            let event = &file.name.event;
            format!(
                "{} event:{} count:{}",
                file.image,
                event.title().escape_debug(),
                event.count
            )
        };
        wanted.map(kind).collect()
    };
    if kinds(files, false).len() == 1 {
        files.retain(|file| !file.is_dependent());
    }
    let kinds = Vec::from_iter(kinds(files, true));
    if let [first, second, ..] = &kinds[..] {
        bail!("specify exactly one binary and one event, such as `{first}` or `{second}`");
    }
    Ok(())
}

fn histogram(profile: &FunctionProfile, table: &SymbolTable, threshold: f64) -> Result<Histogram> {
    let mut samples = Vec::new();
    let mut outside = 0;
    for row in &profile.rows {
        let is_wanted = row.counts.reaches(threshold, &profile.total);
        for (&key, counts) in &row.details {
            match table.address(key) {
                // As in OProfile, a function below the threshold still has its bins.
                Some(address) => samples.push((address, if is_wanted { counts.get(0) } else { 0 })),
                None => outside += counts.get(0),
            }
        }
    }
    if outside > 0 {
        log::warn!("{outside} samples lie outside the image's code, and are left out");
    }
    Histogram::new(&samples)
}

/// The calls within the image. gprof knows only one image, so calls into others are left out.
fn arcs(files: &[SelectedFile], table: &SymbolTable) -> ArcCounts {
    let mut arcs = ArcCounts::new();
    for file in files
        .iter()
        .filter(|file| file.callee.as_ref() == Some(&file.image))
    {
        for ((caller, callee), count) in file.arcs() {
            if let Some(ends) = table.address(caller).zip(table.address(callee)) {
                *arcs.entry(ends).or_default() += count;
            }
        }
    }
    arcs
}
