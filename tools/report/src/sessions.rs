// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the profiles that a specification asks for.

use crate::{
    locator::{resolve, under},
    text::printable_os,
    Glob, Specification,
};
use anyhow::{ensure, Result};
use oprofile_record::SampleClass;
use oprofile_store::{Profile, SessionDir, DEFAULT_SESSION_DIR, LOCAL_SESSION_DIR};
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// The profiles that `specification` names, each with its session. There is at least one.
pub(crate) fn profiles(
    specification: &Specification,
    archives: &[PathBuf],
    directory: &Path,
) -> Result<Vec<(SessionDir, Profile)>> {
    let directory = specification.converted.as_deref().unwrap_or(directory);
    for archive in archives {
        resolve("archive", archive)?;
    }
    // An archive has the session under its real path, but may come from a machine with other links.
    let absolute = std::path::absolute(directory)?;
    let real = directory
        .canonicalize()
        .unwrap_or_else(|_| absolute.clone());
    let is_default =
        absolute.ends_with(LOCAL_SESSION_DIR) || absolute == Path::new(DEFAULT_SESSION_DIR);
    let within = |archive: &PathBuf| {
        let candidates = [under(archive, &absolute), under(archive, &real)];
        let found = candidates
            .iter()
            .find(|candidate| candidate.is_dir())
            .cloned();
        let found = found.or_else(|| only_session(archive).filter(|_| is_default));
        found.unwrap_or_else(|| under(archive, &real))
    };
    let sessions = archives
        .iter()
        .map(within)
        .chain(archives.is_empty().then(|| real.clone()));

    let mut found = BTreeMap::new();
    for session in sessions.map(SessionDir::new) {
        let names = specification.sessions().into_iter();
        let paths = names.flat_map(|name| paths_of(name, specification, &session));
        let own = Vec::from_iter(paths.map(Profile::new));
        // Refuse an empty archive among several, because a sum that lacks a host would pass for the
        // whole.
        ensure!(
            archives.len() < 2 || own.iter().any(|profile| profile.names().next().is_some()),
            "{}. Or leave that archive out",
            explain_emptiness(&own, &session)
        );
        for path in own.iter().map(Profile::path) {
            found.insert(path.canonicalize().unwrap_or(path.into()), session.clone());
        }
    }
    ensure!(
        !found.is_empty(),
        "No session given: session-exclude: leaves none; name another with session:"
    );
    let pair = |(path, session)| (session, Profile::new(path));
    Ok(found.into_iter().map(pair).collect())
}

/// The session directory in `archive`, if there is just one.
pub fn only_session(archive: &Path) -> Option<PathBuf> {
    let entries = WalkDir::new(archive).into_iter().flatten();
    let mut sessions = entries
        .filter(|entry| entry.file_name() == "samples")
        .filter_map(|entry| {
            let session = SessionDir::new(entry.path().parent()?);
            (!saved_names(&session).is_empty()).then(|| session.path().into())
        });
    sessions.next().filter(|_| sessions.next().is_none())
}

/// The names of the session's profiles that have samples.
fn saved_names(session: &SessionDir) -> Vec<OsString> {
    let entries = session.samples().read_dir().into_iter().flatten().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.file_name()));
    names.retain(|name| session.profile(name).names().any(|file| file.is_ok()));
    names.sort();
    names
}

fn paths_of(name: &OsStr, specification: &Specification, session: &SessionDir) -> Vec<PathBuf> {
    let plain = match name.as_bytes() {
        [b'.' | b'/', ..] => return vec![name.into()],
        _ => session.samples().join(name),
    };
    let mut names = if plain.exists() {
        Vec::new()
    } else {
        saved_names(session)
    };
    let pattern = Glob::new(name);
    names.retain(|name| pattern.matches(name) && !specification.excludes_session(name));
    match names.is_empty() {
        true => vec![plain],
        false => names
            .iter()
            .map(|name| session.samples().join(name))
            .collect(),
    }
}

/// Why profiles have no sample file, and what to do.
pub(crate) fn explain_emptiness(profiles: &[Profile], session: &SessionDir) -> String {
    let paths = profiles
        .iter()
        .map(|profile| format!("{:?}", profile.path()));
    let manifest = profiles.iter().find_map(|profile| profile.manifest().ok()?);
    let cpu_stats = manifest.unwrap_or_default().books.total();
    let mut text = format!(
        "No sample file found in {}. ",
        Vec::from_iter(paths).join(" or ")
    );
    text += &match cpu_stats.taken() {
        0 => "Run operf COMMAND, or opcontrol --start, then a program, then opcontrol --dump; an \
              idle machine gives no samples"
            .into(),
        taken => format!(
            "Of the {taken} samples that were taken, {} were idle, {} not asked for and {} lost; \
             see opreport --books. Run the program for longer, or raise --rate",
            cpu_stats.total(SampleClass::Idle),
            cpu_stats.total(SampleClass::Filtered),
            cpu_stats.total(SampleClass::Lost)
        ),
    };
    if let Some(last) = saved_names(session).last() {
        text += &format!(
            ". Other profiles have samples, such as session:{}",
            printable_os(last)
        );
    }
    text
}
