// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sorting the samples of one read into their files.

use crate::{buffer::EventBuffer, launch::log};
use anyhow::{ensure, Context, Result};
use oprofile_store::{Event, Header, Image, Profile, SampleFile, SampleName, SessionDir};
use oprofile_stream::{self as stream, Region, Sample, Source};
use oprofile_symbols::{KernelText, Modules};
use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::BufReader,
    ops::Range,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

struct Vmlinux {
    path: PathBuf,
    mtime: u64,
    /// Where its code lies in this boot.
    text: Range<u64>,
}

impl Vmlinux {
    fn locate(path: &Path) -> Result<Option<Self>> {
        let text =
            KernelText::load(path).with_context(|| format!("cannot use {path:?} as vmlinux"))?;
        let is_other = fs::read("/sys/kernel/notes").is_ok_and(|notes| text.contradicts(&notes));
        ensure!(
            !is_other,
            "{path:?} is not the running kernel; give its own vmlinux, or --no-vmlinux"
        );

        let kallsyms = File::open("/proc/kallsyms").ok();
        let Some(text) = kallsyms.and_then(|file| text.locate(BufReader::new(file))) else {
            log(format_args!(
                "oprofiled: /proc/kallsyms gives no addresses, so the kernel's samples get no \
                 names; set kernel.kptr_restrict to 1"
            ));
            return Ok(None);
        };
        Ok(Some(Self {
            path: path.canonicalize()?,
            mtime: path.metadata()?.mtime() as u64,
            text,
        }))
    }
}

/// The image that a sample lies in, in a form that is cheap to compare.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Vmlinux,
    Module(&'a str),
    UnknownKernel,
    File(u64),
    Anonymous {
        region: Region,
        tgid: u64,
        executable: u64,
    },
}

pub struct Filer {
    session: SessionDir,
    vmlinux: Option<Vmlinux>,
    /// Samples that could be neither stored nor yet entered in the statistics.
    unwritten: u64,
}

impl Filer {
    pub fn new(session: SessionDir, vmlinux: Option<&Path>) -> Result<Self> {
        let vmlinux = vmlinux.map_or(Ok(None), Vmlinux::locate)?;
        Ok(Self {
            session,
            vmlinux,
            unwritten: 0,
        })
    }

    /// Stores the samples of the buffer's last read. What cannot be stored is counted and logged.
    pub fn file(&mut self, buffer: &EventBuffer) {
        let modules = self
            .vmlinux
            .as_ref()
            .map_or_else(Modules::default, |_| Modules::loaded());

        let mut sorted: HashMap<(Source, Place<'_>), BTreeMap<u64, u64>> = HashMap::new();
        for sample in buffer.samples() {
            match sample {
                Ok(sample) => match sample.source.zip(self.place(&sample, &modules)) {
                    Some((source, (place, key))) => {
                        *sorted
                            .entry((source, place))
                            .or_default()
                            .entry(key)
                            .or_default() += sample.count
                    }
                    None => self.unwritten += sample.count,
                },
                Err(error) => log(format_args!("the rest of a read is lost: {error}")),
            }
        }

        let lock = self.session.lock_samples();
        if let Err(error) = &lock {
            log(format_args!("{error}"));
        }
        let profile = self.session.current();
        for ((source, place), counts) in sorted {
            let total: u64 = counts.values().sum();
            let stored = self
                .describe(source, place, buffer)
                .and_then(|(name, header)| Ok(profile.add(&name, SampleFile { header, counts })?));
            if let Err(error) = stored {
                log(format_args!("{total} samples are lost: {error:#}"));
                self.unwritten += total;
            }
        }

        if self.unwritten > 0 {
            let name = Path::new(Profile::UNWRITTEN);
            let earlier = profile.stats().remove(name).unwrap_or(0);
            if profile.set_stat(name, earlier + self.unwritten).is_ok() {
                self.unwritten = 0;
            }
        }
    }

    /// The sample's image, and its key there.
    fn place<'a>(&self, sample: &Sample, modules: &'a Modules) -> Option<(Place<'a>, u64)> {
        let address = sample.address;
        Some(match sample.image {
            stream::Image::File(cookie) => (Place::File(cookie), address),
            stream::Image::Anonymous(region) => {
                let (region, tgid, executable) =
                    (region?, sample.task.tgid, sample.task.executable);
                (
                    Place::Anonymous {
                        region,
                        tgid,
                        executable,
                    },
                    address.checked_sub(region.start)?,
                )
            }
            stream::Image::Kernel => match (&self.vmlinux, modules.find(address)) {
                (Some(vmlinux), _) if vmlinux.text.contains(&address) => {
                    (Place::Vmlinux, address - vmlinux.text.start)
                }
                (_, Some((name, offset))) => (Place::Module(name), offset),
                _ => (Place::UnknownKernel, address),
            },
        })
    }

    fn describe(
        &self,
        source: Source,
        place: Place<'_>,
        buffer: &EventBuffer,
    ) -> Result<(SampleName, Header)> {
        let (name, count, cpu_type, mhz) = match source {
            Source::Timer { nanoseconds } => (Event::TIMER, nanoseconds, Header::CPU_TIMER, 0),
            Source::Hardware {
                cycles,
                cycles_per_us,
            } => (Event::HARDWARE, cycles, Header::CPU_IBM_Z, cycles_per_us),
        };
        let mut header = Header {
            cpu_type,
            count: count.try_into().unwrap_or(u32::MAX),
            is_kernel: !matches!(place, Place::File(_) | Place::Anonymous { .. }),
            mhz: mhz as f64,
            ..Header::default()
        };

        let mut application = None;
        let image = match (place, &self.vmlinux) {
            (Place::Vmlinux, Some(vmlinux)) => {
                header.mtime = vmlinux.mtime;
                Image::File(vmlinux.path.clone())
            }
            (Place::Vmlinux | Place::UnknownKernel, _) => Image::UnknownKernel,
            (Place::Module(name), _) => Image::Module(name.into()),
            (Place::File(cookie), _) => {
                let (path, mtime) = buffer.identify(cookie).context("cannot look up a cookie")?;
                header.mtime = mtime;
                Image::File(path)
            }
            (
                Place::Anonymous {
                    region,
                    tgid,
                    executable,
                },
                _,
            ) => {
                let (path, _) = buffer
                    .identify(executable)
                    .context("cannot look up a cookie")?;
                application = Some(Image::File(path));
                header.anon_start = region.start;
                let label = if region.vdso { "[vdso]" } else { "anon" }.into();
                Image::Anonymous {
                    label,
                    tgid,
                    start: region.start,
                    end: region.end,
                }
            }
        };
        let name = SampleName::new(
            application.unwrap_or_else(|| image.clone()),
            image,
            Event {
                name: name.into(),
                count,
                unit_mask: 0,
            },
        );
        Ok((name, header))
    }
}
