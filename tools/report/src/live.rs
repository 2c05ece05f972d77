// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by function, from counts that a running collector holds in memory.

use crate::{
    builds::{mark_namesakes, ProfileImageNames},
    functions::FunctionAggregator,
    FunctionRef, ImageLoader, ImageLocator, ImageName, SearchPaths, SymbolFilter,
};
use anyhow::Result;
use oprofile_demangle::Demangling;
use oprofile_store::{Build, Image, Manifest, SessionDir};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    os::unix::fs::MetadataExt,
    rc::Rc,
};

/// The samples at one key of one image.
#[derive(Clone, Copy, Debug)]
pub struct KeyCount<'a> {
    /// The name that the samples are filed under, as in the keys of [`Manifest::builds`].
    pub image: &'a Image,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
    /// Any number. Samples of different groups are not added up.
    pub group: usize,
    /// The offset into the image, as in a sample file.
    pub key: u64,
    /// The number of samples.
    pub count: u64,
}

/// What an image's symbols were read from. They are read again when this changes.
#[derive(PartialEq)]
struct SymbolsVersion {
    build: Option<Build>,
    /// The inode and length of the symbol map and of the copies that the session has of the build.
    saved_files: Vec<(u64, u64)>,
}

impl SymbolsVersion {
    fn of(name: &ImageName) -> Self {
        let recorded = name.recorded();
        let paths = recorded
            .iter()
            .flat_map(|build| build.symbol_map().into_iter().chain(build.copies()));
        let files = paths.filter_map(|path| path.metadata().ok());
        Self {
            build: recorded.map(|recorded| recorded.build.clone()),
            saved_files: files.map(|file| (file.ino(), file.len())).collect(),
        }
    }
}

/// Adds up counts by function again and again, and keeps symbol tables between the calls.
///
/// Only an image whose build or symbol map has changed is read again.
pub struct LiveAggregator {
    session: SessionDir,
    locator: Rc<ImageLocator>,
    loader: ImageLoader,
    /// The builds of the last manifest.
    builds: BTreeMap<Image, Build>,
    /// The name to show for each of `builds`.
    names: BTreeMap<Image, ImageName>,
    /// The version of each image that `loader` holds.
    versions: HashMap<ImageName, SymbolsVersion>,
}

impl LiveAggregator {
    /// Copies of images and symbol maps are looked for in `session` and its current profile.
    pub fn new(session: &SessionDir, demangling: Demangling) -> Result<Self> {
        let locator = Rc::new(ImageLocator::new(&[], &SearchPaths::default())?);
        Ok(Self {
            session: session.clone(),
            loader: ImageLoader::new(&locator, demangling),
            locator,
            builds: BTreeMap::new(),
            names: BTreeMap::new(),
            versions: HashMap::new(),
        })
    }

    /// Adds up `counts`, and nothing from earlier calls. `manifest` says which build each image is.
    ///
    /// Returns each group's functions with their samples. It is fastest if `counts` are sorted by
    /// image and group.
    pub fn aggregate(
        &mut self,
        manifest: &Manifest,
        counts: &[KeyCount<'_>],
    ) -> Vec<(usize, FunctionRef, u64)> {
        self.update_names(manifest);
        let runs = counts.chunk_by(|one, next| (one.image, one.group) == (next.image, next.group));
        let runs = Vec::from_iter(runs.map(|run| {
            let known = self.names.get(run[0].image).cloned();
            (known.unwrap_or_else(|| run[0].image.into()), run)
        }));
        self.forget_outdated(runs.iter().map(|(name, _)| name).collect());

        let mut groups = BTreeMap::new();
        for (name, run) in &runs {
            let sampled = self.loader.named(name, run[0].is_kernel);
            if let Image::Anonymous { start, .. } = run[0].image {
                sampled.image.set_start(*start);
            }
            let counts = run.iter().map(|sample| (sample.key, sample.count));
            let group = groups.entry(run[0].group);
            (group.or_insert_with(|| FunctionAggregator::new(false)))
                .add(&sampled, name, 0, counts);
        }
        let rows = groups.into_iter().flat_map(|(group, functions)| {
            let rows = functions
                .into_profile(&SymbolFilter::default())
                .rows
                .into_iter();
            rows.map(move |row| (group, row.function, row.counts.get(0)))
        });
        rows.collect()
    }

    fn update_names(&mut self, manifest: &Manifest) {
        if self.builds != manifest.builds {
            self.builds.clone_from(&manifest.builds);
            let names = ProfileImageNames::new(manifest, &self.session.current(), &self.session);
            self.names = self
                .builds
                .keys()
                .map(|filed| (filed.clone(), names.of(filed)))
                .collect();
            mark_namesakes(self.names.values_mut().collect(), &self.locator);
        }
    }

    /// Drops the sampled images that have changed, and the images that the profile no longer has.
    fn forget_outdated(&mut self, sampled: HashSet<&ImageName>) {
        let recorded = HashSet::<&ImageName>::from_iter(self.names.values());
        self.versions.retain(|name, _| {
            let is_kept = sampled.contains(name) || recorded.contains(name);
            if !is_kept {
                self.loader.forget(name);
            }
            is_kept
        });
        for name in sampled {
            let version = SymbolsVersion::of(name);
            if self.versions.get(name) != Some(&version) {
                self.loader.forget(name);
                // The old key is removed too, because it refers to the old build.
                if let Some((old_name, _)) = self.versions.remove_entry(name) {
                    self.loader.forget(&old_name);
                }
                self.versions.insert(name.clone(), version);
            }
        }
    }
}
