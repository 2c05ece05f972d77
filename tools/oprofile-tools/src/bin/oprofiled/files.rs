// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which build of which file each cookie stands for, found out while the kernel still holds it.

use crate::{
    buffer::{Handles, Taken},
    cache::Cache,
    identity::Identity,
    log::log,
    vdso,
};
use oprofile_store::{BuildId, Image, SessionDir};
use oprofile_stream::uapi::{oprofile_file, OPROFILE_MAX_COOKIES};
use oprofile_symbols::{
    handles::{link_to, reopen_regular},
    open_regular,
};
use rustix::fs::{openat2, Mode, OFlags, ResolveFlags, CWD};
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File, Metadata},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Component, Path, PathBuf},
};

/// Where packages put their debug files.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";
/// The collector can take files ahead of the reads that it has counted.
const MOST_COOKIES: usize = 2 * OPROFILE_MAX_COOKIES as usize;
const VDSO: &str = "/[vdso]";

pub struct Files {
    session: SessionDir,
    cache: Cache,
    by_cookie: BTreeMap<u64, Identity>,
    vdso: Option<Identity>,
}

impl Files {
    pub fn new(session: &SessionDir, cache_limit: u64) -> Self {
        Self {
            session: session.clone(),
            cache: Cache::open(session.tree().clone(), session.images(), cache_limit),
            by_cookie: BTreeMap::new(),
            vdso: None,
        }
    }

    pub fn take(&mut self, file: &Taken) {
        let identity = self.identify(file);
        self.by_cookie.insert(file.description.cookie, identity);
    }

    /// Once the samples so far have been identified: drops cookies that the kernel has long dropped.
    pub fn forget_old(&mut self) {
        while self.by_cookie.len() > MOST_COOKIES {
            self.by_cookie.pop_first();
        }
    }

    pub fn get(&mut self, cookie: u64) -> Option<Identity> {
        let identity = self.by_cookie.get(&cookie)?;
        if let (Some(id), Image::File(origin)) = (&identity.id, &identity.origin) {
            let copy = self.session.cached_image(id, origin);
            self.cache.touch(&debug_file_beside(&copy, id));
            self.cache.touch(&copy);
        }
        Some(identity.clone())
    }

    /// All programs have the same one as this daemon.
    pub fn vdso(&mut self) -> Identity {
        if self.vdso.is_none() {
            let copy = vdso::copy().ok();
            self.vdso = copy
                .and_then(|copy| Some((build_id(&copy)?, copy)))
                .map(|(id, copy)| {
                    self.keep(&id, VDSO.as_ref(), &copy, true, || true);
                    Identity {
                        id: Some(id),
                        is_foreign: true,
                        ..Identity::unknown(Image::File(VDSO.into()))
                    }
                });
        }
        (self.vdso.clone()).unwrap_or_else(|| Identity::unknown(Image::File(VDSO.into())))
    }

    fn identify(&mut self, taken: &Taken) -> Identity {
        let (mapped, name) = (
            &taken.description,
            taken.handles.as_ref().map(|it| &it.name),
        );
        let path = taken
            .path
            .clone()
            .or_else(|| fs::read_link(link_to(name?)).ok());
        let path = path.unwrap_or_default();
        let is_there = name.is_some_and(|name| is_same_file(&path, name));
        let deleted = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
        let deleted = deleted.filter(|_| !is_there).map(OsStr::from_bytes);
        let origin = plain_path(deleted.map_or(&*path, Path::new));
        let mut identity = Identity {
            mtime: mapped.mtime / 1_000_000_000,
            ..Identity::unknown(Image::File(origin.clone()))
        };
        let (Some(Handles { contents, .. }), 0) = (&taken.handles, mapped.overwritten) else {
            return identity;
        };

        let file = reopen_regular(contents).ok();
        let is_sound = || is_as_mapped(contents, file.as_ref(), mapped);
        let sound = file.as_ref().filter(|_| is_sound());
        let Some((id, file)) = sound.and_then(|file| Some((build_id(file)?, file))) else {
            if is_there && is_sound() {
                (identity.id, identity.is_at_home) = (None, true);
            }
            return identity;
        };
        let is_at_home = is_there || id_at(&origin, mapped.size).as_ref() == Some(&id);
        // Any user can make a file with that id, so only the very file can vouch for the copy.
        self.keep(&id, &origin, file, is_there && is_public(&origin), is_sound);
        if is_sound() {
            identity.id = Some(id);
            identity.is_at_home = is_at_home;
            identity.is_foreign = !is_at_home && deleted.is_none();
        }
        identity
    }

    fn keep(
        &mut self,
        id: &BuildId,
        origin: &Path,
        file: &File,
        is_public: bool,
        is_sound: impl Fn() -> bool,
    ) {
        let path = self.session.cached_image(id, origin);
        match self.cache.keep(&path, file, is_public, is_sound) {
            Err(error) if self.cache.limit() > 0 => {
                log(format_args!("no copy of {origin:?} is kept: {error}"));
            }
            Err(_) => {}
            Ok(()) => self.keep_debug_file(id, &path),
        }
    }

    /// A stripped file's names lie in a package that is upgraded along with it.
    fn keep_debug_file(&mut self, id: &BuildId, copy: &Path) {
        let (first, rest) = id.as_str().split_at_checked(2).unwrap_or_default();
        let path = Path::new(DEBUG_FILES)
            .join(first)
            .join(format!("{rest}.debug"));
        // One debug file must not push all the images out.
        let is_small = |file: &File| {
            file.metadata()
                .is_ok_and(|it| it.len() <= self.cache.limit() / 8)
        };
        if let Some(file) = open_regular(&path).ok().filter(is_small) {
            let beside = debug_file_beside(copy, id);
            if let Err(error) = self.cache.keep(&beside, &file, is_public(&path), || true) {
                log(format_args!("no copy of {path:?} is kept: {error}"));
            }
        }
    }
}

/// Where the reports look for the debug file of `image`.
fn debug_file_beside(image: &Path, id: &BuildId) -> PathBuf {
    let rest = id.as_str().get(2..).unwrap_or_default();
    image.with_file_name(".debug").join(format!("{rest}.debug"))
}

fn build_id(file: &File) -> Option<BuildId> {
    oprofile_symbols::identify(file).ok()?.try_into().ok()
}

/// A file that is the root of a detached mount is called `/`, and a deleted one can be `..`.
fn plain_path(path: &Path) -> PathBuf {
    let names = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    let names: PathBuf = names.collect();
    Path::new("/").join(if names.file_name().is_some() {
        &names
    } else {
        Path::new("unknown")
    })
}

/// The id of the file at `path`, which is the profiled user's to choose, if it has that size.
fn id_at(path: &Path, size: u64) -> Option<BuildId> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let handle = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
    let handle =
        Some(File::from(handle)).filter(|file| file.metadata().is_ok_and(|it| it.len() == size));
    build_id(&reopen_regular(&handle?).ok()?)
}

fn is_same_file(path: &Path, handle: &File) -> bool {
    let inode = |file: io::Result<Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
    inode(path.metadata()).is_some_and(|there| Some(there) == inode(handle.metadata()))
}

/// Whether the contents are still those that were sampled. `file` is `handle`, opened.
fn is_as_mapped(handle: &File, file: Option<&File>, mapped: &oprofile_file) -> bool {
    let Some(now) = handle
        .metadata()
        .ok()
        .filter(|now| now.len() == mapped.size)
    else {
        return false;
    };
    match file.filter(|_| mapped.build_id != 0) {
        Some(file) => {
            let ending = format!("{:016x}", mapped.build_id);
            build_id(file).is_some_and(|id| id.as_str().ends_with(&ending))
        }
        None => has_same_times(&now, mapped),
    }
}

/// Without a build id, only the times tell.
fn has_same_times(now: &Metadata, mapped: &oprofile_file) -> bool {
    let ns =
        |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest) as u64;
    // `cp -p` can keep the time of the contents, so another change must explain a new ctime.
    let is_explained = ns(now.ctime(), now.ctime_nsec()) == mapped.ctime
        || now.nlink() != mapped.links
        || mapped.renamed != 0
        || mapped.access_changed != 0;
    ns(now.mtime(), now.mtime_nsec()) == mapped.mtime && is_explained
}

/// Whether anybody can read it.
fn is_public(path: &Path) -> bool {
    let allows = |path: &Path, bit| path.metadata().is_ok_and(|file| file.mode() & bit != 0);
    allows(path, 0o004) && path.ancestors().skip(1).all(|parent| allows(parent, 0o001))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_origin_has_a_name() {
        for (path, plain) in [
            ("/", "/unknown"),
            ("/..", "/unknown"),
            ("/a/..", "/a"),
            ("a/b", "/a/b"),
        ] {
            assert_eq!(plain_path(path.as_ref()), Path::new(plain));
        }
    }
}
