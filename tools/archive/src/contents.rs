// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which files an archive needs, and where.

use anyhow::{ensure, Result};
use oprofile_demangle::Demangling;
use oprofile_report::{ImageLoader, LoadedImage, SampledImage, Selection};
use oprofile_store::Profile;
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

/// A file to copy.
pub struct ArchiveMember {
    /// The file's current path.
    pub path: PathBuf,
    /// The file's absolute path within the archive.
    pub archive_path: PathBuf,
}

/// Lists the files to archive in OProfile's order: images, statistics, samples, and the session's
/// own files.
pub fn members(selection: &Selection) -> Result<Vec<ArchiveMember>> {
    ensure!(
        selection.locator.archives().len() <= 1,
        "each archive has its own machine's files; copy them one by one"
    );
    ensure!(
        !selection.is_narrowed(),
        "an archive has whole sample files, and so every thread, CPU and time; leave those out \
         here, and give them to the reports of the archive"
    );
    let mut members = images(selection);
    for profile in &selection.profiles {
        let samples = selection.files.iter().map(|file| file.path.clone());
        let paths = profile.companions()?.into_iter().chain(samples);
        members.extend(relocated(
            paths,
            profile.path(),
            &archived_profile(selection, profile),
        ));
    }
    let session = &selection.session;
    members.extend(relocated(
        session.companions(),
        session.path(),
        &archived_session(selection),
    ));

    let mut seen = HashSet::new();
    members.retain(|member| seen.insert(member.archive_path.clone()));
    Ok(members)
}

/// The session directory that reports of the archive must be given.
pub fn archived_session(selection: &Selection) -> PathBuf {
    outside_archive(selection, selection.session.path())
}

/// The profile's path within the archive. One that the session reaches by a link goes where the
/// link is, to keep its name.
fn archived_profile(selection: &Selection, profile: &Profile) -> PathBuf {
    let entries = selection.session.samples().read_dir().into_iter().flatten();
    let mut paths = entries.flatten().map(|entry| entry.path());
    let is_in_session = profile.path().starts_with(selection.session.path());
    let link = paths.find(|path| {
        !is_in_session && path.canonicalize().is_ok_and(|real| real == profile.path())
    });
    outside_archive(selection, link.as_deref().unwrap_or(profile.path()))
}

/// Takes the source archive's directory off `path`, since an archive can be made from an archive.
fn outside_archive(selection: &Selection, path: &Path) -> PathBuf {
    let inner = selection
        .locator
        .archives()
        .first()
        .and_then(|top| path.strip_prefix(top).ok());
    Path::new("/").join(inner.unwrap_or(path))
}

/// The `paths` that lie under `from`, each to be archived at the same position under `to`.
fn relocated(
    paths: impl IntoIterator<Item = PathBuf>,
    from: &Path,
    to: &Path,
) -> Vec<ArchiveMember> {
    let member = |path: PathBuf| {
        let archive_path = to.join(path.strip_prefix(from).ok()?);
        Some(ArchiveMember { path, archive_path })
    };
    paths.into_iter().filter_map(member).collect()
}

fn images(selection: &Selection) -> Vec<ArchiveMember> {
    let mut images = ImageLoader::new(&selection.locator, Demangling::None);
    let mut by_name = BTreeMap::new();
    for file in &selection.files {
        for SampledImage { image, .. } in [images.of_samples(file)]
            .into_iter()
            .chain(images.of_callees(file))
        {
            by_name.insert(image.name.clone(), image);
        }
    }
    by_name
        .values()
        .flat_map(|image| {
            let files = [
                own_file(image),
                debug_file(image),
                symbol_map(selection, image),
            ];
            files
                .into_iter()
                .flatten()
                .chain(further_debug_files(image))
        })
        .collect()
}

fn own_file(image: &LoadedImage) -> Option<ArchiveMember> {
    let found = image.file.clone()?;
    Some(ArchiveMember {
        path: found.path,
        archive_path: found.archive_path,
    })
}

fn symbol_map(selection: &Selection, image: &LoadedImage) -> Option<ArchiveMember> {
    let (path, _) = image.symbol_map.as_ref()?;
    Some(ArchiveMember {
        path: path.clone(),
        archive_path: outside_archive(selection, path),
    })
}

fn debug_file(image: &LoadedImage) -> Option<ArchiveMember> {
    let (found, binary) = (image.file.as_ref()?, image.binary.as_ref()?);
    Some(ArchiveMember {
        path: binary.debug_file()?.into(),
        archive_path: found
            .archive_path
            .with_file_name(".debug")
            .join(binary.debug_file_name()?),
    })
}

fn further_debug_files(image: &LoadedImage) -> Vec<ArchiveMember> {
    let Some((found, binary)) = image.file.as_ref().zip(image.binary.as_ref()) else {
        return Vec::new();
    };
    let member = |(path, beside)| ArchiveMember {
        path,
        archive_path: found.archive_path.with_file_name(beside),
    };
    binary
        .further_debug_files()
        .into_iter()
        .map(member)
        .collect()
}
