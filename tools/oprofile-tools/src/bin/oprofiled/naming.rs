// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which sample file a sample belongs in, and what that file is called.

use crate::{
    arguments::Separation,
    buffer::EventBuffer,
    places::{Place, Places, Vmlinux},
};
use anyhow::{Context, Result};
use oprofile_store::{arc_key, Event, Header, Image, SampleName};
use oprofile_stream::{Sample, Source};
use std::path::PathBuf;

/// Some code, and the program that it is charged to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Code<'a> {
    place: Place<'a>,
    /// A cookie, or `None` if the image stands for itself.
    application: Option<u64>,
}

/// Stands for one sample file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId<'a> {
    source: Source,
    code: Code<'a>,
    callee: Option<Code<'a>>,
    /// The process and the thread.
    task: Option<(u64, u64)>,
    cpu: Option<u64>,
}

impl<'a> FileId<'a> {
    /// The file of `sample`, and its key there.
    pub fn of(sample: &Sample, places: &'a Places, separate: Separation) -> Option<(Self, u64)> {
        let task = sample.task;
        let find = |image, address| {
            let (place, key) = places.find(image, address, task.tgid)?;
            let application = match place {
                Place::Anonymous { .. } => Some(task.executable),
                // A kernel thread has no program.
                _ if task.executable == 0 => None,
                Place::File(_) if separate.library => Some(task.executable),
                _ => separate.kernel.then_some(task.executable),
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

    pub fn has_arcs(&self) -> bool {
        self.callee.is_some()
    }
}

struct Named {
    application: Image,
    image: Image,
    mtime: u64,
}

pub struct Namer<'a> {
    pub buffer: &'a EventBuffer,
    pub vmlinux: Option<&'a Vmlinux>,
    /// Canonical paths. If there are none, everything is wanted.
    pub wanted: &'a [PathBuf],
}

impl Namer<'_> {
    /// `None` if the user does not want this file.
    pub fn describe(&self, file: &FileId<'_>) -> Result<Option<(SampleName, Header)>> {
        let code = self.name(file.code)?;
        let callee = file.callee.map(|callee| self.name(callee)).transpose()?;
        if !self.is_wanted(&code) || !callee.as_ref().is_none_or(|code| self.is_wanted(code)) {
            return Ok(None);
        }

        let (name, count, cpu_type, mhz) = match file.source {
            Source::Timer { nanoseconds } => (Event::TIMER, nanoseconds, Header::CPU_TIMER, 0),
            Source::Hardware {
                cycles,
                cycles_per_us,
            } => (Event::HARDWARE, cycles, Header::CPU_IBM_Z, cycles_per_us),
        };
        let callee_place = file.callee.map(|callee| callee.place);
        let header = Header {
            cpu_type,
            count: count.try_into().unwrap_or(u32::MAX),
            mhz: mhz as f64,
            mtime: code.mtime,
            is_kernel: file.code.place.is_kernel(),
            anon_start: file.code.place.anonymous_start(),
            callee_is_kernel: callee_place.is_some_and(|place| place.is_kernel()),
            callee_anon_start: callee_place.map_or(0, |place| place.anonymous_start()),
            ..Header::default()
        };
        let name = SampleName {
            application: code.application,
            image: code.image,
            callee: callee.map(|callee| callee.image),
            event: Event {
                name: name.into(),
                count,
                unit_mask: 0,
            },
            tgid: file.task.map(|(tgid, _)| tgid),
            tid: file.task.map(|(_, tid)| tid),
            cpu: file.cpu,
        };
        Ok(Some((name, header)))
    }

    fn is_wanted(&self, code: &Named) -> bool {
        let is_listed =
            |image: &Image| matches!(image, Image::File(path) if self.wanted.contains(path));
        self.wanted.is_empty() || is_listed(&code.image) || is_listed(&code.application)
    }

    fn file(&self, cookie: u64) -> Result<(Image, u64)> {
        let found = self.buffer.identify(cookie);
        let (path, mtime) = found.context("cannot look up a cookie")?;
        Ok((Image::File(path), mtime))
    }

    fn name(&self, code: Code<'_>) -> Result<Named> {
        let (image, mtime) = match (code.place, self.vmlinux) {
            (Place::Vmlinux, Some(vmlinux)) => (Image::File(vmlinux.path.clone()), vmlinux.mtime),
            (Place::Vmlinux | Place::UnknownKernel, _) => (Image::UnknownKernel, 0),
            (Place::Module(name), _) => (Image::Module(name.into()), 0),
            (Place::File(cookie), _) => self.file(cookie)?,
            (Place::Anonymous { region, tgid }, _) => {
                let image = Image::Anonymous {
                    label: if region.vdso { "[vdso]" } else { "anon" }.into(),
                    tgid,
                    start: region.start,
                    end: region.end,
                };
                (image, 0)
            }
        };
        Ok(Named {
            application: match code.application {
                Some(cookie) => self.file(cookie)?.0,
                None => image.clone(),
            },
            image,
            mtime,
        })
    }
}
