// SPDX-License-Identifier: MIT OR Apache-2.0

//! Storing the samples of one read in their files.

use crate::{
    arguments::{Arguments, Separation},
    buffer::EventBuffer,
    log::{log, Totals, Verbosity},
    naming::{FileId, Namer},
    places::{Places, Vmlinux},
};
use anyhow::Result;
use oprofile_store::{Profile, SampleFile, SessionDir};
use oprofile_stream::Image;
use oprofile_tools::daemon::{Topic, FILTERED_BY_IMAGE};
use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{self, Path, PathBuf},
};

type Sorted<'a> = HashMap<FileId<'a>, BTreeMap<u64, u64>>;

pub struct Filer {
    session: SessionDir,
    vmlinux: Option<Vmlinux>,
    separation: Separation,
    wanted: Vec<PathBuf>,
    verbosity: Verbosity,
    pub totals: Totals,
    /// Samples that are in no file, and not yet in the statistic of this name either.
    unbooked: BTreeMap<&'static str, u64>,
}

impl Filer {
    pub fn new(session: SessionDir, arguments: &Arguments) -> Result<Self> {
        let vmlinux = match &arguments.vmlinux {
            Some(path) => Vmlinux::locate(path, arguments.kernel_range.clone())?,
            None => None,
        };
        // A file that is missing now may be built later.
        let resolve = |path: &PathBuf| path.canonicalize().or_else(|_| path::absolute(path));
        let wanted = arguments.image.iter().map(resolve);
        Ok(Self {
            session,
            vmlinux,
            separation: arguments.separation,
            wanted: wanted.collect::<Result<_, _>>()?,
            verbosity: Verbosity(arguments.verbose.clone()),
            totals: Totals::default(),
            unbooked: BTreeMap::new(),
        })
    }

    /// Stores the samples of the buffer's last read. What cannot be stored is counted and logged.
    pub fn file(&mut self, buffer: &EventBuffer) {
        let places = Places::now(self.vmlinux.as_ref());
        let mut read = Totals {
            reads: 1,
            ..Totals::default()
        };
        let sorted = self.sort(buffer, &places, &mut read);
        let verbosity = &self.verbosity;
        verbosity.log(Topic::Module, format_args!("{:x?}", places.modules));
        verbosity.log(Topic::Misc, format_args!("Read {} samples.", read.samples));

        let lock = self.session.lock_samples();
        if let Err(error) = &lock {
            log(format_args!("{error}"));
        }
        let profile = self.session.current();
        // OProfile's opcontrol copies the statistics into it. A failure shows in the next write.
        let _ = fs::create_dir_all(profile.path());
        self.store(sorted, buffer, &profile, &mut read);

        *self.unbooked.entry(Profile::UNWRITTEN).or_default() += read.unwritten;
        *self.unbooked.entry(FILTERED_BY_IMAGE).or_default() += read.filtered;
        self.totals += read;
        for (name, samples) in self
            .unbooked
            .iter_mut()
            .filter(|(_, samples)| **samples > 0)
        {
            let earlier = profile.stats().remove(Path::new(name)).unwrap_or(0);
            if profile.set_stat(name.as_ref(), earlier + *samples).is_ok() {
                *samples = 0;
            }
        }
    }

    fn sort<'a>(&self, buffer: &EventBuffer, places: &'a Places, read: &mut Totals) -> Sorted<'a> {
        let mut sorted = Sorted::new();
        for sample in buffer.samples() {
            let sample = match sample {
                Ok(sample) => sample,
                Err(error) => {
                    log(format_args!("the rest of a read is lost: {error}"));
                    break;
                }
            };
            let (topic, samples) = match sample.callee {
                Some(_) => (Topic::Arcs, 0),
                None => (Topic::Samples, sample.count),
            };
            self.verbosity.log(topic, format_args!("{sample:x?}"));
            read.samples += samples;
            if sample.image == Image::Kernel {
                read.kernel += samples;
            }
            match FileId::of(&sample, places, self.separation) {
                Some((file, key)) => {
                    *sorted.entry(file).or_default().entry(key).or_default() += sample.count
                }
                None => read.unwritten += samples,
            }
        }
        sorted
    }

    fn store(&self, sorted: Sorted, buffer: &EventBuffer, profile: &Profile, read: &mut Totals) {
        let namer = Namer {
            buffer,
            vmlinux: self.vmlinux.as_ref(),
            wanted: &self.wanted,
        };
        for (file, counts) in sorted {
            let total: u64 = counts.values().sum();
            let (what, samples) = match file.has_arcs() {
                true => ("arcs", 0),
                false => ("samples", total),
            };
            let stored = namer.describe(&file).and_then(|description| {
                let Some((name, header)) = description else {
                    read.filtered += samples;
                    return Ok(());
                };
                let path = name.to_path();
                (self.verbosity).log(Topic::Sfile, format_args!("{total} {what} for {path:?}"));
                Ok(profile.add(&name, SampleFile { header, counts })?)
            });
            if let Err(error) = stored {
                log(format_args!("{total} {what} are lost: {error:#}"));
                read.unwritten += samples;
            }
        }
    }
}
