// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which build each of the back end's files is, found out while the file is still held.

use super::{cache::ImageCache, identity::ImageIdentity, vdso};
use oprofile_record::{FileHandles, HeldFile, MappedState};
use oprofile_store::{BuildId, Image, SessionDir};
use oprofile_symbols::{
    debug_files_under,
    handles::{handle_of, handle_under, link_to, reopen_regular},
    open_regular, DEBUG_COPY,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs::{self, File, Metadata},
    io::{self, Seek},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Component, Path, PathBuf},
};

/// Where packages put their debug files.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";
/// The files to remember. The collector can take files ahead of the batches that it has counted.
const MOST_FILES: usize = 2 * HeldFile::MOST_IN_USE;
const VDSO: &str = "/[vdso]";

pub struct Files {
    session: SessionDir,
    cache: ImageCache,
    by_number: BTreeMap<u64, ImageIdentity>,
    /// The files of containers whose roots have not been searched for debug files.
    unsearched: BTreeSet<u64>,
    vdso: Option<ImageIdentity>,
}

impl Files {
    pub fn new(session: &SessionDir, cache_limit: u64) -> Self {
        Self {
            session: session.clone(),
            cache: ImageCache::open(session.tree().clone(), session.images(), cache_limit),
            by_number: BTreeMap::new(),
            unsearched: BTreeSet::new(),
            vdso: None,
        }
    }

    /// Identifies an image, and keeps a copy of it.
    pub fn add(&mut self, number: u64, file: &HeldFile, mapped: &MappedState) {
        let identity = self.identify(file, mapped);
        self.unsearched
            .extend((identity.is_foreign && file.handles.is_some()).then_some(number));
        self.by_number.insert(number, identity);
    }

    /// Notes that the process `tgid` runs a file. If that is a container's, its debug files are copied
    /// from the process's root.
    #[inline]
    pub fn note_use(&mut self, number: u64, tgid: u64) {
        if self.unsearched.contains(&number) {
            // A later process may live for long enough.
            if let Ok(root) = handle_of(format!("/proc/{tgid}/root").as_ref()) {
                self.unsearched.remove(&number);
                self.keep_debug_files_under(&root, number);
            }
        }
    }

    fn keep_debug_files_under(&mut self, root: &File, number: u64) -> Option<()> {
        let identity = self.by_number.get(&number)?;
        let (Some(id), Image::File(origin)) = (&identity.id, &identity.origin) else {
            return None;
        };
        let image = self
            .session
            .tree()
            .open(&self.session.cached_image(id, origin));
        for mut found in debug_files_under(root, &image.ok()?, origin) {
            let id = BuildId::try_from(found.id).ok()?;
            let path = self.session.images().join(id.as_str()).join(DEBUG_COPY);
            found.file.rewind().ok()?;
            self.is_small(&found.file).then_some(())?;
            if let Err(error) = self.cache.keep(&path, &found.file, false, || true) {
                log::info!("no copy of {:?} is kept: {error}", found.path);
            }
        }
        Some(())
    }

    /// One debug file must not push all the images out.
    fn is_small(&self, file: &File) -> bool {
        file.metadata()
            .is_ok_and(|it| it.len() <= self.cache.limit() / 8)
    }

    /// Drops the numbers that the back end no longer uses. Call it only when no count refers to them.
    pub fn forget_old(&mut self) {
        while self.by_number.len() > MOST_FILES {
            if let Some((number, _)) = self.by_number.pop_first() {
                self.unsearched.remove(&number);
            }
        }
    }

    pub fn get(&mut self, number: u64) -> Option<ImageIdentity> {
        let identity = self.by_number.get(&number)?;
        if let (Some(id), Image::File(origin)) = (&identity.id, &identity.origin) {
            let copy = self.session.cached_image(id, origin);
            self.cache.touch(&debug_file_beside(&copy, id));
            (self.cache).touch(&self.session.images().join(id.as_str()).join(DEBUG_COPY));
            self.cache.touch(&copy);
        }
        Some(identity.clone())
    }

    /// The vDSO. All programs have the same one as the collector.
    pub fn vdso(&mut self) -> ImageIdentity {
        if self.vdso.is_none() {
            let copy = vdso::copy();
            self.vdso = copy
                .and_then(|copy| Some((build_id(&copy)?, copy)))
                .map(|(id, copy)| {
                    self.keep(&id, VDSO.as_ref(), &copy, true, || true);
                    ImageIdentity {
                        id: Some(id),
                        is_foreign: true,
                        ..ImageIdentity::unknown(Image::File(VDSO.into()))
                    }
                });
        }
        (self.vdso.clone()).unwrap_or_else(|| ImageIdentity::unknown(Image::File(VDSO.into())))
    }

    fn identify(&mut self, held: &HeldFile, mapped: &MappedState) -> ImageIdentity {
        let name = held.handles.as_ref().map(|it| &it.name);
        let path = held
            .path
            .clone()
            .or_else(|| fs::read_link(link_to(name?)).ok());
        let path = path.unwrap_or_default();
        let is_there = name.is_some_and(|name| is_same_file(&path, name));
        let deleted = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
        let deleted = deleted.filter(|_| !is_there).map(OsStr::from_bytes);
        let origin = plain_path(deleted.map_or(&*path, Path::new));
        let mut identity = ImageIdentity {
            mtime: mapped.mtime_ns / 1_000_000_000,
            ..ImageIdentity::unknown(Image::File(origin.clone()))
        };
        let (Some(FileHandles { contents, .. }), false) = (&held.handles, mapped.is_overwritten)
        else {
            if let Some(id) = held.recorded_id.clone().and_then(|id| id.try_into().ok()) {
                (identity.id, identity.is_foreign) = (Some(id), true);
            }
            return identity;
        };

        let file = reopen_regular(contents).ok();
        let is_sound = || is_as_mapped(contents, file.as_ref(), mapped);
        let sound = file.as_ref().filter(|_| is_sound());
        let Some((id, file)) = sound.and_then(|file| Some((build_id(file)?, file))) else {
            if is_there && is_sound() {
                (identity.id, identity.is_at_origin) = (None, true);
            }
            return identity;
        };
        let is_at_origin = is_there || id_at(&origin, mapped.size).as_ref() == Some(&id);
        // Any user can make a file with that id, so only the very file can vouch for the copy.
        self.keep(&id, &origin, file, is_there && is_public(&origin), is_sound);
        if is_sound() {
            identity.id = Some(id);
            identity.is_at_origin = is_at_origin;
            identity.is_foreign = !is_at_origin && deleted.is_none();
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
                log::info!("no copy of {origin:?} is kept: {error}");
            }
            Err(_) => {}
            Ok(()) => self.keep_debug_file(id, &path),
        }
    }

    /// Copies an image's debug file, which lies in a package that is upgraded along with it.
    fn keep_debug_file(&mut self, id: &BuildId, copy: &Path) {
        let (first, rest) = id.as_str().split_at_checked(2).unwrap_or_default();
        let path = Path::new(DEBUG_FILES)
            .join(first)
            .join(format!("{rest}.debug"));
        if let Some(file) = open_regular(&path).ok().filter(|it| self.is_small(it)) {
            let beside = debug_file_beside(copy, id);
            if let Err(error) = self.cache.keep(&beside, &file, is_public(&path), || true) {
                log::info!("no copy of {path:?} is kept: {error}");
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

/// An absolute path without dots. A file that is the root of a detached mount is called `/`, and a deleted one can be `..`.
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
    let handle = handle_under(&handle_of("/".as_ref()).ok()?, path).ok()?;
    let handle = Some(handle).filter(|file| file.metadata().is_ok_and(|it| it.len() == size));
    build_id(&reopen_regular(&handle?).ok()?)
}

fn is_same_file(path: &Path, handle: &File) -> bool {
    let inode = |file: io::Result<Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
    inode(path.metadata()).is_some_and(|there| Some(there) == inode(handle.metadata()))
}

/// Whether the contents are still those that were sampled. `file` is `handle`, opened.
fn is_as_mapped(handle: &File, file: Option<&File>, mapped: &MappedState) -> bool {
    let Some(now) = handle
        .metadata()
        .ok()
        .filter(|now| now.len() == mapped.size)
    else {
        return false;
    };
    match file.zip(mapped.build_id_ending) {
        Some((file, ending)) => {
            let ending = format!("{ending:016x}");
            build_id(file).is_some_and(|id| id.as_str().ends_with(&ending))
        }
        None => has_same_times(&now, mapped),
    }
}

/// Whether the times say that a file without a build id has not been written to.
fn has_same_times(now: &Metadata, mapped: &MappedState) -> bool {
    let now = MappedState::of(now);
    // `cp -p` can keep the time of the contents, so another change must explain a new ctime.
    let is_explained =
        now.ctime_ns == mapped.ctime_ns || now.links != mapped.links || mapped.has_new_metadata;
    now.mtime_ns == mapped.mtime_ns && is_explained
}

/// Whether anybody can read the file.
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
