// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which sample file a sample belongs in, and what that file is called.

use crate::{
    arguments::Separation,
    events::{self, Events},
    identity::Identity,
    places::{Place, Places},
};
use anyhow::{Context, Result};
use foldhash::HashMap;
use oprofile_store::{arc_key, Build, BuildId, Header, Image, Manifest, SampleName, SessionDir};
use oprofile_stream::{Sample, Source};
use std::path::PathBuf;

/// Some code, and the program that it is charged to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Code {
    place: Place,
    application: Place,
}

/// Stands for one sample file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    pub source: Source,
    code: Code,
    callee: Option<Code>,
    /// The process and the thread.
    task: Option<(u64, u64)>,
    cpu: Option<u64>,
}

impl FileId {
    /// The file of `sample`, and its key there.
    pub fn of(sample: &Sample, places: &Places, separate: Separation) -> Option<(Self, u64)> {
        let task = sample.task;
        let find = |image, address| {
            let (place, key) = places.find(image, address, task)?;
            // A kernel thread has no program.
            let program = (task.executable != 0).then_some(Place::File(task.executable));
            let application = match place {
                Place::Anonymous { .. } | Place::Vdso | Place::Guest { .. } => {
                    program.unwrap_or(Place::UnknownKernel)
                }
                Place::File(_) => program.filter(|_| separate.library).unwrap_or(place),
                _ => program.filter(|_| separate.kernel).unwrap_or(place),
            };
            Some((Code { place, application }, key))
        };
        let (code, key) = find(sample.image, sample.address)?;
        let callee = match sample.callee {
            Some((image, address)) => Some(find(image, address)?),
            None => None,
        };
        let file = Self {
            source: sample.source?,
            code,
            callee: callee.map(|(code, _)| code),
            task: separate.thread.then_some((task.tgid, task.tid)),
            cpu: separate.cpu.then_some(sample.cpu),
        };
        Some((file, callee.map_or(key, |(_, to)| arc_key(key, to))))
    }

    /// Where its samples or its callers lie.
    pub fn place(&self) -> Place {
        self.code.place
    }

    /// Those that its name needs.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let code = [self.code].into_iter().chain(self.callee);
        code.flat_map(|code| [code.place, code.application])
    }

    pub fn has_arcs(&self) -> bool {
        self.callee.is_some()
    }
}

pub struct Namer<'a> {
    pub session: &'a SessionDir,
    pub identities: &'a HashMap<Place, Identity>,
    pub events: &'a Events,
    /// Canonical paths. If there are none, everything is wanted.
    pub wanted: &'a [PathBuf],
    /// Gets the builds that are new to it.
    pub manifest: &'a mut Manifest,
}

impl Namer<'_> {
    /// `None` if the user does not want this file.
    pub fn describe(&mut self, file: &FileId) -> Result<Option<(SampleName, Header)>> {
        let [application, image] = self.identify(file.code)?;
        let callee = file
            .callee
            .map(|callee| self.identify(callee))
            .transpose()?;
        let is_wanted = |[application, image]: [&Identity; 2]| {
            self.wanted.is_empty() || self.is_listed(application) || self.is_listed(image)
        };
        if !is_wanted([&application, &image])
            || !callee.iter().all(|code| is_wanted(code.each_ref()))
        {
            return Ok(None);
        }

        let (image, mtime) = self.claim(image)?;
        let event = self.events.account(file.source).as_event();
        let callee_place = file.callee.map(|callee| callee.place);
        let header = Header {
            mtime,
            is_kernel: file.code.place.is_kernel(),
            anon_start: file.code.place.anonymous_start(),
            callee_is_kernel: callee_place.is_some_and(|place| place.is_kernel()),
            callee_anon_start: callee_place.map_or(0, |place| place.anonymous_start()),
            ..events::header(file.source, &event)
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

    fn identify(&self, code: Code) -> Result<[Identity; 2]> {
        let identify = |place| {
            self.identities
                .get(&place)
                .cloned()
                .context("a cookie is not known")
        };
        Ok([identify(code.application)?, identify(code.place)?])
    }

    fn is_listed(&self, identity: &Identity) -> bool {
        matches!(&identity.origin, Image::File(path) if self.wanted.contains(path))
    }

    /// The name that this build alone is filed under, and the time for its files.
    fn claim(&mut self, identity: Identity) -> Result<(Image, u64)> {
        let Identity {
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
        let mut refuge = origin.clone();
        match &mut refuge {
            // OProfile's own tools find its symbols there.
            Image::File(path) => *path = self.session.cached_image(&id, path),
            Image::Module(name) => name.push(format!("@{id}")),
            Image::Anonymous { label, .. } => *label += &format!("@{id}"),
            Image::UnknownKernel => {
                refuge = Image::Module(format!("{}@{id}", Image::NO_VMLINUX).into())
            }
        }
        let build = Build {
            id,
            origin,
            mtime,
            is_foreign,
        };
        let claimed = self.manifest.claim(build, identity.is_at_home, refuge);
        claimed.context("the profile has too many images; begin another with opcontrol --save=NAME")
    }
}
