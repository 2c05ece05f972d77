// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading the sample files that a specification asks for.

use crate::{
    builds::{self, ProfileImageNames},
    image_filter::ImageFilter,
    logged::ReusedRegions,
    losses, progress, sessions, Exactness, ImageLocator, ImageName, SampleFilter, SearchPaths,
    Specification,
};
use anyhow::{anyhow, bail, ensure, Result};
use oprofile_store::{
    arc_ends, log::Span, Books, Error, Image, Machine, Manifest, Profile, SampleFile, SampleName,
    SessionDir,
};
use std::{
    collections::{BTreeMap, HashMap},
    io,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    rc::Rc,
};

/// Which kinds of sample files a report needs.
#[derive(Clone, Copy, Debug)]
pub struct FileScope {
    /// Whether to read the files of the call graph.
    pub arcs: bool,
    /// Whether to read the files of each application's libraries, kernel time and anonymous memory.
    pub dependents: bool,
}

/// A sample file that the specification has selected.
#[derive(Debug)]
pub struct SelectedFile {
    /// The file's path.
    pub path: PathBuf,
    /// The images, event, task and CPU that the path encodes.
    pub name: SampleName,
    /// The program that the samples are charged to.
    pub application: ImageName,
    /// The image that the samples or the callers lie in.
    pub image: ImageName,
    /// The image that the callees lie in, if the file holds arcs.
    pub callee: Option<ImageName>,
    /// The file's header and counts.
    pub samples: SampleFile,
    /// The index of the file's profile in [`Selection::profiles`].
    pub(crate) profile: usize,
}

impl SelectedFile {
    fn unread(
        path: PathBuf,
        name: SampleName,
        (index, profile): (usize, &Profile),
        names: &ProfileImageNames,
        locator: &ImageLocator,
    ) -> Self {
        // Generated code goes by the file that describes it, if there is one.
        let image_name = |image: &Image| {
            let file = profile.generated_code(&name.application, image);
            match file.filter(|file| file.is_file()) {
                Some(file) => ImageName::from(&Image::File(locator.original_path(&file))),
                None => names.of(image),
            }
        };
        Self {
            path,
            application: names.of(&name.application),
            image: image_name(&name.image),
            callee: name.callee.as_ref().map(image_name),
            name,
            samples: SampleFile::default(),
            profile: index,
        }
    }

    /// The file's keys and counts, with the keys that the image's symbols use. A file of arcs has
    /// none.
    pub fn counts(&self) -> impl Iterator<Item = (u64, u64)> + '_ {
        let (base, counts) = (self.key_of(0), self.samples.counts.iter());
        counts
            .filter(|(_, &count)| count > 0 && self.callee.is_none())
            .map(move |(key, &count)| (key.wrapping_add(base), count))
    }

    /// The key that the image's symbols use for one of the file's own.
    pub(crate) fn key_of(&self, own: u64) -> u64 {
        own.wrapping_add(base(&self.image, self.samples.header.anon_start))
    }

    /// The file's arcs: the keys of caller and callee, and the count. A file of plain samples has
    /// none.
    pub fn arcs(&self) -> impl Iterator<Item = ((u64, u64), u64)> + '_ {
        let header = &self.samples.header;
        let counts = self.samples.counts.iter().filter(|(_, &count)| count > 0);
        counts.filter_map(|(&key, &count)| {
            let (from, to) = arc_ends(key);
            let from = from.wrapping_add(base(&self.image, header.anon_start));
            let to = to.wrapping_add(base(self.callee.as_ref()?, header.callee_anon_start));
            Some(((from, to), count))
        })
    }

    fn names(&mut self) -> impl Iterator<Item = &mut ImageName> {
        [&mut self.application, &mut self.image]
            .into_iter()
            .chain(&mut self.callee)
    }

    /// Whether the file is about code other than its application's own.
    pub fn is_dependent(&self) -> bool {
        let mut images = self.callee.iter().chain([&self.image]);
        images.any(|image| *image != self.application)
    }
}

/// What to add to a key. A file of opjitconv describes all of a process's generated code, by
/// address.
fn base(image: &ImageName, anon_start: u64) -> u64 {
    if image.is_generated_code() {
        anon_start
    } else {
        0
    }
}

/// The sample files of a report.
#[derive(Debug)]
pub struct Selection {
    /// The selected files, sorted by path.
    pub files: Vec<SelectedFile>,
    /// The profiles that were searched.
    pub profiles: Vec<Profile>,
    /// The session directory, within the archive if there is one.
    pub session: SessionDir,
    /// Finds the files of the sampled images.
    pub locator: Rc<ImageLocator>,
    /// The books of the performance counters that were asked for, whether they have samples or not.
    pub counters: Books,
    /// The model of the profiled CPU, or an empty string if it is not recorded.
    pub processor: String,
    /// Each host's description and books, by the host's name.
    pub machines: BTreeMap<String, (Machine, Books)>,
    /// Whether every profile is of a command, from its start to its end.
    pub is_of_command: bool,
    /// Whether every profile has books.
    pub has_books: bool,
    /// The names of the images that callers lie in, by their profile and what they are filed under.
    pub(crate) callers: HashMap<(usize, Image), ImageName>,
    /// The threads, CPUs and time that are wanted.
    pub filter: SampleFilter,
    /// The words that have chosen among the profiles' samples.
    pub choices: Vec<String>,
    /// The time that the profiles cover, if they record when their samples were taken.
    pub whole_time: Option<Span>,
    /// How far the times may be off, if the filter has needed the logs.
    pub exactness: Exactness,
    /// The longest steps of time that selected samples are kept in, or 0.
    pub(crate) kept_step: u64,
    /// The samples that the books have, and the logs have not.
    pub(crate) unlogged: u64,
    pub(crate) reused: ReusedRegions,
    pub(crate) scope: FileScope,
    damaged: usize,
}

impl Selection {
    /// Reads the files that `specification` and `scope` allow. Warns of lost samples and of damaged
    /// files, and fails if nothing is selected.
    pub fn load(
        specification: &Specification,
        paths: &SearchPaths,
        scope: FileScope,
    ) -> Result<Self> {
        let mut locator = ImageLocator::new(&specification.archives(), paths)?;
        let found = sessions::profiles(specification, locator.archives(), &paths.session_dir)?;
        let (sessions, profiles): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        locator.profiles = profiles.clone();
        let mut selection = Self {
            files: Vec::new(),
            profiles,
            session: sessions[0].clone(),
            callers: HashMap::new(),
            locator: Rc::new(locator),
            counters: Books::default(),
            processor: String::new(),
            machines: BTreeMap::new(),
            is_of_command: true,
            has_books: true,
            filter: specification.filter.clone(),
            choices: specification.choices.clone(),
            whole_time: None,
            exactness: Exactness::default(),
            kept_step: 0,
            unlogged: 0,
            reused: ReusedRegions::default(),
            scope,
            damaged: 0,
        };

        let mut files = selection.list(&sessions, scope)?;
        selection.find_time(specification.time)?;
        let all_sources = &mut selection.counters.0;
        all_sources.retain(|source_stats| {
            source_stats.is_counter() && specification.allows_event(&source_stats.as_event())
        });
        all_sources.sort_by_key(|source_stats| source_stats.group);
        for source_stats in all_sources {
            source_stats
                .cpus
                .retain(|&cpu, _| specification.allows_cpu(cpu));
        }
        if selection.locator.archives().len() > 1 {
            builds::unify_names(files.iter_mut().flat_map(SelectedFile::names).collect());
        }
        let names = files.iter_mut().flat_map(SelectedFile::names);
        builds::mark_namesakes(names.collect(), &selection.locator);
        for file in files.iter().filter(|file| file.callee.is_some()) {
            let filed = (file.profile, file.name.image.clone());
            selection.callers.insert(filed, file.image.clone());
        }
        let has_code = |file: &&SelectedFile| scope.arcs || file.callee.is_none();
        selection.reused = ReusedRegions::new(files.iter().filter(has_code), &selection.locator);
        let wanted = ImageFilter::new(specification, &files, &selection.locator);
        files.retain(|file| {
            specification.allows(&file.name)
                && wanted.allows(file)
                && (scope.arcs || file.callee.is_none())
                && (scope.dependents || !file.is_dependent())
        });
        files.sort_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
        for file in progress::over("Reading samples", files.into_iter()) {
            log::debug!(target: "sfile", "reading {:?}", file.path);
            match SampleFile::read(&file.path) {
                Ok(samples) => selection.files.push(SelectedFile { samples, ..file }),
                Err(error) => {
                    log::warn!("{error}");
                    selection.damaged += 1;
                }
            }
        }

        let needs_logs = selection.is_narrowed();
        selection.narrow();
        let images = selection.files.iter().map(|file| &file.image);
        builds::warn_of_changes(images, &selection.locator);
        if selection.files.is_empty() {
            selection.ensure_complete()?;
            let mut words = specification.any_images.iter();
            let hint = match words.find(|word| word.as_bytes().contains(&b':')) {
                Some(word) => format!(
                    "\n{word:?} is taken for an image; the tags are {}",
                    Specification::TAGS
                ),
                None if needs_logs && selection.whole_time.is_none() => {
                    "\nThis profile does not record its threads and CPUs; take another with these tools".into()
                }
                None if needs_logs => "\nopreport --by=process, thread, container, cpu or time shows what there is".into(),
                None => String::new(),
            };
            bail!("error: no sample files found: profile specification too strict ?{hint}");
        }
        Ok(selection)
    }

    /// The profiles that [`Selection::load`] would search.
    pub fn profiles_of(specification: &Specification, paths: &SearchPaths) -> Result<Vec<Profile>> {
        let found =
            sessions::profiles(specification, &specification.archives(), &paths.session_dir)?;
        Ok(found.into_iter().map(|(_, profile)| profile).collect())
    }

    fn list(&mut self, sessions: &[SessionDir], scope: FileScope) -> Result<Vec<SelectedFile>> {
        let mut files = Vec::new();
        for (index, (profile, session)) in self.profiles.iter().zip(sessions).enumerate() {
            // A manifest that cannot be read is an error, because no name could be trusted without
            // it.
            let manifest = profile.manifest().map_err(explain_manifest)?;
            losses::warn(profile, manifest.as_ref(), scope.arcs);
            if let Some(Manifest { machine, books, .. }) = &manifest {
                let known = self.machines.entry(machine.host.clone()).or_default();
                known.0.clone_from(machine);
                known.1.add(books);
            }
            let manifest = manifest.unwrap_or_default();
            // A session that has no samples adds nothing to the report.
            if profile.names().next().is_some() {
                self.is_of_command &= manifest.is_of_command;
                self.has_books &= !manifest.books.0.is_empty();
            }
            self.counters.add(&manifest.books);
            self.processor.clone_from(&manifest.machine.model);
            let names = ProfileImageNames::new(&manifest, profile, session);
            for entry in profile.names() {
                match entry {
                    Ok((path, name)) => files.push(SelectedFile::unread(
                        path,
                        name,
                        (index, profile),
                        &names,
                        &self.locator,
                    )),
                    Err(error) => {
                        log::warn!("{error}");
                        self.damaged += 1;
                    }
                }
            }
        }
        if files.is_empty() && self.damaged == 0 {
            bail!(sessions::explain_emptiness(&self.profiles, &self.session));
        }
        Ok(files)
    }

    /// Fails if files were left out as damaged. A tool asks after it has shown the rest.
    pub fn ensure_complete(&self) -> Result<()> {
        let damaged = self.damaged;
        ensure!(
            damaged == 0,
            "{damaged} sample files could not be read, and are left out; restore or remove them"
        );
        Ok(())
    }
}

fn explain_manifest(error: Error) -> anyhow::Error {
    let remedy = match &error {
        Error::Io(_, cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            "Samples are private: run this as root, or have root give your group the session's \
             directories \"samples\" and \"images\""
        }
        _ => "Move it away to get the counts, with images known by their times",
    };
    anyhow!("{error}. {remedy}")
}
