// SPDX-License-Identifier: MIT OR Apache-2.0

//! Giving each build in a report a name of its own.

use crate::{ImageLocator, ImageName};
use oprofile_store::{Build, BuildId, Image, Manifest, Profile, SessionDir};
use oprofile_symbols::{open_regular, SymbolMap};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    rc::Rc,
};

/// The most bytes of all the symbol maps of one build.
const LONGEST_MAPS: u64 = 1 << 30;

/// Where the daemon has saved images and symbol maps for one profile.
#[derive(Debug)]
pub(crate) struct ProfileStorage {
    profile: Profile,
    /// The session that the user has named, and the session that the profile lies in.
    sessions: Vec<SessionDir>,
    pub kernel_release: String,
    /// Whether the profile was taken on another machine, whose files are not expected here.
    is_from_elsewhere: bool,
}

/// A build that a manifest has on record.
#[derive(Debug)]
pub(crate) struct RecordedBuild {
    pub build: Build,
    pub storage: Rc<ProfileStorage>,
}

impl RecordedBuild {
    /// The paths at which the sessions' image caches may hold a copy of the build.
    pub fn copies(&self) -> Vec<PathBuf> {
        let Build {
            id,
            origin: Image::File(origin),
            ..
        } = &self.build
        else {
            return Vec::new();
        };
        let sessions = self.storage.sessions.iter();
        sessions
            .map(|session| session.cached_image(id, origin))
            .collect()
    }

    /// The sessions' image caches.
    pub fn stores(&self) -> Vec<PathBuf> {
        self.storage
            .sessions
            .iter()
            .map(SessionDir::images)
            .collect()
    }

    /// The symbol map that the daemon has saved for the build, if there is one.
    pub fn symbol_map(&self) -> Option<PathBuf> {
        let (
            id,
            ProfileStorage {
                profile, sessions, ..
            },
        ) = (&self.build.id, &*self.storage);
        let shared = sessions
            .iter()
            .flat_map(|it| [it.packed_symbols_file(id), it.symbols_file(id)]);
        shared
            .chain([profile.symbols_file(id)])
            .find(|path| path.is_file())
    }

    /// The text of the map at `path`, of those that `profiles` have for this build, and of what
    /// those inherit.
    pub fn read_symbol_maps(&self, path: &Path, profiles: &[Profile]) -> io::Result<Vec<u8>> {
        // A process of a perf.data file has no birth, so its id means nothing in another profile.
        let profiles = if self.build.id.as_str().starts_with("0-") {
            &[]
        } else {
            profiles
        };
        let profiles = || profiles.iter().chain([&self.storage.profile]);
        let (mut text, mut paths) = (
            oprofile_store::read_symbols(path, fs::File::open(path)?)?,
            BTreeSet::from([path.to_owned()]),
        );
        let mut add = |id: &BuildId, text: &mut Vec<u8>| {
            for path in profiles().map(|profile| profile.symbols_file(id)) {
                let is_new = paths.insert(path.clone());
                if let Some(file) = is_new.then(|| open_regular(&path).ok()).flatten() {
                    text.push(b'\n');
                    let room = LONGEST_MAPS.saturating_sub(text.len() as u64);
                    let mut more = Vec::new();
                    // A part of a map could end in a part of a name.
                    if file
                        .take(room)
                        .read_to_end(&mut more)
                        .is_ok_and(|read| (read as u64) < room)
                    {
                        text.append(&mut more);
                    }
                }
            }
        };
        add(&self.build.id, &mut text);
        let ids = SymbolMap::inherited_ids(&text).map(|id| BuildId::try_from(id.to_owned()));
        for id in BTreeSet::from_iter(ids.flatten()) {
            add(&id, &mut text);
        }
        Ok(text)
    }

    pub fn is_in(&self, file: &Path) -> bool {
        oprofile_symbols::identify_path(file).is_ok_and(|id| id == self.build.id.as_str())
    }
}

/// The names of one profile's images, by what they are filed under.
pub(crate) struct ProfileImageNames(BTreeMap<Image, Rc<RecordedBuild>>);

impl ProfileImageNames {
    pub fn new(manifest: &Manifest, profile: &Profile, session: &SessionDir) -> Self {
        let around = profile.session();
        let storage = Rc::new(ProfileStorage {
            profile: profile.clone(),
            sessions: [session.clone()].into_iter().chain(around).collect(),
            kernel_release: manifest.machine.kernel.clone(),
            is_from_elsewhere: fs::read_to_string("/proc/sys/kernel/hostname")
                .is_ok_and(|here| !["", here.trim_end()].contains(&&*manifest.machine.host)),
        });
        let record = |(filed, build)| {
            let storage = Rc::clone(&storage);
            (filed, Rc::new(RecordedBuild { build, storage }))
        };
        Self(manifest.builds.clone().into_iter().map(record).collect())
    }

    pub fn of(&self, filed: &Image) -> ImageName {
        self.0
            .get(filed)
            .map_or_else(|| filed.into(), ImageName::of_build)
    }
}

/// Gives all copies of a build the first of their paths, wherever each machine has kept it.
pub(crate) fn unify_names(mut names: Vec<&mut ImageName>) {
    names.sort();
    let mut first = HashMap::new();
    for name in names.into_iter().filter(|name| name.has_file()) {
        if let Some(id) = name.build_id().cloned() {
            name.rename_to(first.entry(id).or_insert(name.clone()));
        }
    }
}

/// Where several builds share a path, the build that lies there now keeps the name, and the others
/// get `@ID`.
pub(crate) fn mark_namesakes(mut names: Vec<&mut ImageName>, locator: &ImageLocator) {
    let id_of = |name: &ImageName| name.recorded().map(|recorded| recorded.build.id.clone());
    names.sort();
    for namesakes in names.chunk_by_mut(|left, right| left == right) {
        let builds: BTreeMap<Option<BuildId>, ImageName> = namesakes
            .iter()
            .map(|name| (id_of(name), (*name).clone()))
            .collect();
        if builds.len() == 1 {
            continue;
        }
        let mut owners = builds.iter();
        let owner = owners.find(|(id, name)| id.is_none() || locator.find_namesake(name).is_some());
        let short = |id: &BuildId| id.as_str().chars().take(8).collect::<String>();
        let shorts: BTreeSet<_> = builds.keys().map(|id| id.as_ref().map(short)).collect();
        for name in namesakes {
            if let Some(id) =
                id_of(name).filter(|id| owner.is_none_or(|(own, _)| own.as_ref() != Some(id)))
            {
                name.mark(&if shorts.len() == builds.len() {
                    short(&id)
                } else {
                    id.to_string()
                });
            }
        }
    }
}

/// Warns of each file that is no longer the build that was sampled.
pub(crate) fn warn_of_changes<'a>(
    names: impl Iterator<Item = &'a ImageName>,
    locator: &ImageLocator,
) {
    for name in BTreeSet::from_iter(names) {
        let Some(recorded @ RecordedBuild { build, .. }) = name.recorded() else {
            continue;
        };
        let is_file = matches!(build.origin, Image::File(_));
        if build.id == BuildId::unknown() {
            log::warn!(
                "{name} had changed or gone before it could be identified. It keeps its \
                 counts, but has no names."
            );
        } else if is_file && !build.is_foreign && locator.find_namesake(name).is_none() {
            let what = if locator.namesakes(name).is_empty() {
                "gone"
            } else {
                "changed"
            };
            let consequence = match recorded.copies().iter().any(|copy| copy.is_file()) {
                true if recorded.storage.is_from_elsewhere => continue,
                true => "The session's copy gives its names",
                false => "It keeps its counts",
            };
            log::warn!("{name} has {what} since it was sampled. {consequence}.");
        }
    }
}
