// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which sample file a sample belongs in, and what that file is called.

use crate::{
    config::{Config, Separation},
    images::{ImageId, ImageIdentity, RunningImages},
    pending::PendingSamples,
    sources,
    threads::SampledThread,
};
use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use oprofile_record::{Source, Task};
use oprofile_store::{
    log::{FileKey, Origin},
    Build, BuildId, Header, Image, Manifest, SampleName,
};
use std::collections::BTreeMap;

/// The identities of the images that some counts refer to.
pub type Identities = HashMap<ImageId, ImageIdentity>;

/// Identifies each image that these places and threads need for their names.
pub fn identify<'a>(
    places: impl Iterator<Item = &'a ChargedImage>,
    threads: impl Iterator<Item = &'a SampledThread>,
    images: &mut RunningImages,
) -> Identities {
    let of_places = places.flat_map(|place| [place.image, place.application]);
    let needed = HashSet::from_iter(of_places.chain(threads.filter_map(SampledThread::program)));
    let identity = |image| Some((image, images.identify(image)?));
    needed.into_iter().filter_map(identity).collect()
}

/// An image, and the program that it is charged to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChargedImage {
    pub image: ImageId,
    application: ImageId,
}

impl ChargedImage {
    #[inline]
    pub fn new(image: ImageId, task: Task, separate: Separation) -> Self {
        // A kernel thread has no program.
        let program = (task.executable != 0).then_some(ImageId::File(task.executable));
        let application = match image {
            ImageId::Anonymous { .. }
            | ImageId::Vdso
            | ImageId::Guest { .. }
            | ImageId::Java(_)
            | ImageId::Cut => program.unwrap_or(ImageId::UnknownKernel),
            ImageId::File(_) => program.filter(|_| separate.library).unwrap_or(image),
            _ => program.filter(|_| separate.kernel).unwrap_or(image),
        };
        Self { image, application }
    }
}

/// Stands for one sample file.
#[derive(Clone, Copy)]
pub struct SampleFileId {
    source: Source,
    code: ChargedImage,
    callee: Option<ChargedImage>,
    task: Option<Task>,
    cpu: Option<u32>,
}

impl SampleFileId {
    /// The file that has the counts of `key`, whose column is that of `origin`.
    pub fn new(
        key: FileKey,
        origin: Origin,
        samples: &PendingSamples,
        separate: Separation,
    ) -> Self {
        let place = |index: u32| samples.places[index as usize];
        Self {
            source: samples.sources[origin.series as usize],
            code: place(key.place),
            callee: key.callee.map(place),
            task: (separate.thread).then(|| samples.threads[origin.thread as usize].task),
            cpu: origin.cpu.filter(|_| separate.cpu),
        }
    }
}

/// Gives sample files their names and headers.
pub struct FileNamer<'a> {
    pub config: &'a Config,
    pub identities: &'a Identities,
    /// Gets the builds that are new to it.
    pub manifest: &'a mut Manifest,
    /// Gets those builds too.
    pub new_builds: BTreeMap<Image, Build>,
}

impl FileNamer<'_> {
    /// A file's name and header, or `None` if the user does not want its samples.
    pub fn describe(&mut self, file: &SampleFileId) -> Result<Option<(SampleName, Header)>> {
        let [application, image] = self.identify(file.code)?;
        let callee = file
            .callee
            .map(|callee| self.identify(callee))
            .transpose()?;
        let is_wanted = |[application, image]: [&ImageIdentity; 2]| {
            self.config.only_images.is_empty()
                || self.is_listed(application)
                || self.is_listed(image)
        };
        if !is_wanted([&application, &image])
            || !callee.iter().all(|code| is_wanted(code.each_ref()))
        {
            return Ok(None);
        }

        let (image, mtime) = self.claim(image)?;
        let event = sources::empty_stats(self.config, file.source).as_event();
        let callee_image = file.callee.map(|callee| callee.image);
        let header = Header {
            mtime,
            is_kernel: file.code.image.is_kernel(),
            anon_start: file.code.image.anonymous_start(),
            callee_is_kernel: callee_image.is_some_and(|image| image.is_kernel()),
            callee_anon_start: callee_image.map_or(0, |image| image.anonymous_start()),
            ..sources::header(file.source, &event)
        };
        let name = SampleName {
            application: self.claim(application)?.0,
            image,
            callee: callee
                .map(|[_, image]| self.claim(image))
                .transpose()?
                .map(|(name, _)| name),
            event,
            tgid: file.task.map(|task| task.tgid),
            tid: file.task.map(|task| task.tid),
            cpu: file.cpu.map(u64::from),
        };
        Ok(Some((name, header)))
    }

    fn identify(&self, code: ChargedImage) -> Result<[ImageIdentity; 2]> {
        let identify = |image| {
            self.identities
                .get(&image)
                .cloned()
                .context("the back end has not handed over their file")
        };
        Ok([identify(code.application)?, identify(code.image)?])
    }

    fn is_listed(&self, identity: &ImageIdentity) -> bool {
        matches!(&identity.origin, Image::File(path) if self.config.only_images.contains(path))
    }

    /// The name that this build alone is filed under, and the time for its files.
    fn claim(&mut self, identity: ImageIdentity) -> Result<(Image, u64)> {
        let ImageIdentity {
            origin,
            mtime,
            is_foreign,
            ..
        } = identity;
        let id = match identity.id {
            Some(id) => id,
            None if self.manifest.builds.contains_key(&origin) || !origin.is_fileable() => {
                BuildId::unknown()
            }
            None => return Ok((origin, mtime)),
        };
        let mut fallback_name = origin.clone();
        match &mut fallback_name {
            // OProfile's own tools find its symbols there.
            Image::File(path) => *path = self.config.session.cached_image(&id, path),
            Image::Module(name) => name.push(format!("@{id}")),
            Image::Anonymous { label, .. } => *label += &format!("@{id}"),
            Image::UnknownKernel => {
                fallback_name = Image::Module(format!("{}@{id}", Image::NO_VMLINUX).into())
            }
        }
        let build = Build {
            id,
            origin,
            mtime,
            is_foreign,
        };
        let known = self.manifest.builds.len();
        let claimed = (self.manifest).claim(build.clone(), identity.is_at_origin, fallback_name);
        let (name, mtime) = claimed
            .context("the profile has too many images; begin another with opcontrol --save=NAME")?;
        if self.manifest.builds.len() > known {
            self.new_builds.insert(name.clone(), build);
        }
        Ok((name, mtime))
    }
}
