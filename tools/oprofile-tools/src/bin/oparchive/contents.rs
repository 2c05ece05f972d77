// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which files an archive needs, and where.

use anyhow::Result;
use oprofile_demangle::Demangling;
use oprofile_report::{Images, LoadedImage, Selection};
use oprofile_store::Profile;
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

/// A file to copy.
pub struct Member {
    /// Where it is.
    pub path: PathBuf,
    /// Its absolute path within the archive.
    pub home: PathBuf,
}

/// In OProfile's order: images, statistics, samples, and the session's own files.
pub fn list(selection: &Selection) -> Result<Vec<Member>> {
    let mut members = images(selection);
    for profile in &selection.profiles {
        let samples = selection.files.iter().map(|file| file.path.clone());
        let paths = profile.companions()?.into_iter().chain(samples);
        members.extend(relocated(
            paths,
            profile.path(),
            &profile_home(selection, profile),
        ));
    }
    let session = &selection.session;
    members.extend(relocated(
        session.companions(),
        session.path(),
        &session_home(selection),
    ));

    let mut seen = HashSet::new();
    members.retain(|member| seen.insert(member.home.clone()));
    Ok(members)
}

/// The session directory that reports of the archive must be given.
pub fn session_home(selection: &Selection) -> PathBuf {
    outside_archive(selection, selection.session.path())
}

/// A profile that the session reaches by a link goes where the link is, to keep its name.
fn profile_home(selection: &Selection, profile: &Profile) -> PathBuf {
    let entries = selection.session.samples().read_dir().into_iter().flatten();
    let mut paths = entries.flatten().map(|entry| entry.path());
    let is_in_session = profile.path().starts_with(selection.session.path());
    let link = paths.find(|path| {
        !is_in_session && path.canonicalize().is_ok_and(|real| real == profile.path())
    });
    outside_archive(selection, link.as_deref().unwrap_or(profile.path()))
}

/// An archive can be made from an archive.
fn outside_archive(selection: &Selection, path: &Path) -> PathBuf {
    let inner = selection
        .locator
        .archives()
        .first()
        .and_then(|top| path.strip_prefix(top).ok());
    Path::new("/").join(inner.unwrap_or(path))
}

/// Those of `paths` that are under `from`, with their homes under `to`.
fn relocated(paths: impl IntoIterator<Item = PathBuf>, from: &Path, to: &Path) -> Vec<Member> {
    let member = |path: PathBuf| {
        let home = to.join(path.strip_prefix(from).ok()?);
        Some(Member { path, home })
    };
    paths.into_iter().filter_map(member).collect()
}

fn images(selection: &Selection) -> Vec<Member> {
    let mut images = Images::new(&selection.locator, Demangling::None);
    let mut by_name = BTreeMap::new();
    for file in &selection.files {
        for (image, _) in [images.of_samples(file)]
            .into_iter()
            .chain(images.of_callees(file))
        {
            by_name.insert(image.name.clone(), image);
        }
    }
    by_name
        .values()
        .flat_map(|image| {
            [
                own_file(image),
                debug_file(image),
                listing(selection, image),
            ]
        })
        .flatten()
        .collect()
}

fn own_file(image: &LoadedImage) -> Option<Member> {
    let found = image.file.clone()?;
    Some(Member {
        path: found.path,
        home: found.home,
    })
}

fn listing(selection: &Selection, image: &LoadedImage) -> Option<Member> {
    let (path, _) = image.listing.as_ref()?;
    Some(Member {
        path: path.clone(),
        home: outside_archive(selection, path),
    })
}

fn debug_file(image: &LoadedImage) -> Option<Member> {
    let (found, binary) = (image.file.as_ref()?, image.binary.as_ref()?);
    Some(Member {
        path: binary.debug_file()?.into(),
        home: found
            .home
            .with_file_name(".debug")
            .join(binary.debug_file_name()?),
    })
}
