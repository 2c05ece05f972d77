// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which sample file a sample belongs in, and what that file is called.

use crate::{
    config::{Config, Separation},
    images::{ImageId, ImageIdentity, RunningImages},
    sources,
};
use anyhow::{Context, Result};
use foldhash::HashMap;
use oprofile_record::{Sample, Site, Source};
use oprofile_store::{arc_key, Build, BuildId, Header, Image, Manifest, SampleName};

/// The identities of the images that some counts refer to.
pub type Identities = HashMap<ImageId, ImageIdentity>;

/// An image, and the program that it is charged to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ChargedImage {
    image: ImageId,
    application: ImageId,
}

/// Stands for one sample file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SampleFileId {
    pub source: Source,
    code: ChargedImage,
    callee: Option<ChargedImage>,
    /// The process and the thread.
    task: Option<(u64, u64)>,
    cpu: Option<u64>,
}

impl SampleFileId {
    /// The file of `sample`, and its key there.
    pub fn of_sample(
        sample: &Sample,
        images: &RunningImages,
        separate: Separation,
    ) -> Option<(Self, u64)> {
        Self::new(sample, sample.site, None, images, separate)
    }

    /// The file of a call on the stack of `sample`, and its key there.
    pub fn of_arc(
        sample: &Sample,
        [caller, callee]: [Site; 2],
        images: &RunningImages,
        separate: Separation,
    ) -> Option<(Self, u64)> {
        Self::new(sample, caller, Some(callee), images, separate)
    }

    #[inline]
    fn new(
        sample: &Sample,
        site: Site,
        callee: Option<Site>,
        images: &RunningImages,
        separate: Separation,
    ) -> Option<(Self, u64)> {
        let task = sample.task;
        let find = |site| {
            let (image, key) = images.find(site, task)?;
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
            Some((ChargedImage { image, application }, key))
        };
        let (code, key) = find(site)?;
        let callee = match callee {
            Some(site) => Some(find(site)?),
            None => None,
        };
        let file = Self {
            source: sample.source,
            code,
            callee: callee.map(|(code, _)| code),
            task: separate.thread.then_some((task.tgid, task.tid)),
            cpu: separate.cpu.then_some(sample.cpu),
        };
        Some((file, callee.map_or(key, |(_, to)| arc_key(key, to))))
    }

    /// The image that the file's samples, or its callers, lie in.
    pub fn image(&self) -> ImageId {
        self.code.image
    }

    /// The images that the file's name needs.
    pub fn images(&self) -> impl Iterator<Item = ImageId> {
        let code = [self.code].into_iter().chain(self.callee);
        code.flat_map(|code| [code.image, code.application])
    }

    pub fn has_arcs(&self) -> bool {
        self.callee.is_some()
    }
}

/// Gives sample files their names and headers.
pub struct FileNamer<'a> {
    pub config: &'a Config,
    pub identities: &'a Identities,
    /// Gets the builds that are new to it.
    pub manifest: &'a mut Manifest,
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
            tgid: file.task.map(|(tgid, _)| tgid),
            tid: file.task.map(|(_, tid)| tid),
            cpu: file.cpu,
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
        let claimed = self
            .manifest
            .claim(build, identity.is_at_origin, fallback_name);
        claimed.context("the profile has too many images; begin another with opcontrol --save=NAME")
    }
}
