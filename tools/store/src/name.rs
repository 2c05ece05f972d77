// SPDX-License-Identifier: MIT OR Apache-2.0

//! The path that says what a sample file counts: `APP/{dep}/IMAGE/EVENT.COUNT.MASK.TGID.TID.CPU`.

use std::{
    ffi::{OsStr, OsString},
    path::{Component, Path, PathBuf},
};

const DEPENDENT: &str = "{dep}";
const ROOT: &str = "{root}";
const KERNEL: &str = "{kern}";

/// Something that holds code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Image {
    /// A program, a library or vmlinux, by its absolute path.
    File(PathBuf),
    /// A module, by its name.
    Module(OsString),
    /// The kernel, where there is no vmlinux to say more.
    UnknownKernel,
    /// Memory without a file.
    Anonymous {
        /// `anon`, or a name such as `[vdso]`.
        label: String,
        /// The process that it belonged to.
        tgid: u64,
        /// Its first address.
        start: u64,
        /// The address after its last.
        end: u64,
    },
}

impl Image {
    /// What OProfile calls [`Image::UnknownKernel`].
    pub const NO_VMLINUX: &str = "no-vmlinux";

    fn push_to(&self, path: &mut PathBuf) {
        match self {
            Self::File(file) => {
                path.push(ROOT);
                // Nothing else may pass, so that the result stays inside the session.
                path.extend(
                    file.components()
                        .filter(|part| matches!(part, Component::Normal(_))),
                );
            }
            Self::Module(name) => {
                path.push(KERNEL);
                path.extend(Path::new(name).file_name());
            }
            Self::UnknownKernel => path.extend([KERNEL, Self::NO_VMLINUX]),
            Self::Anonymous {
                label,
                tgid,
                start,
                end,
            } => {
                path.push(format!("{{anon:{label}}}/{tgid}.0x{start:x}.0x{end:x}"));
            }
        }
    }

    fn parse(parts: &[&OsStr]) -> Option<Self> {
        let (tag, rest) = parts.split_first()?;
        match (tag.to_str()?, rest) {
            (ROOT, [_, ..]) => Some(Self::File(Path::new("/").join(PathBuf::from_iter(rest)))),
            (KERNEL, [name]) if *name == Self::NO_VMLINUX => Some(Self::UnknownKernel),
            (KERNEL, [name]) => Some(Self::Module(name.into())),
            (tag, [range]) => {
                let label = tag.strip_prefix("{anon:")?.strip_suffix('}')?.into();
                let hex = |text: &str| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
                let [tgid, start, end] = range.to_str()?.split('.').collect::<Vec<_>>()[..] else {
                    return None;
                };
                Some(Self::Anonymous {
                    label,
                    tgid: tgid.parse().ok()?,
                    start: hex(start)?,
                    end: hex(end)?,
                })
            }
            _ => None,
        }
    }
}

/// A source of samples at one interval. Samples of different events are never added up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Event {
    /// Such as [`Event::HARDWARE`].
    pub name: String,
    /// The interval: cycles for the hardware, nanoseconds for the timer, or 0 if it is not known.
    pub count: u64,
    /// Zero for both of those.
    pub unit_mask: u64,
}

impl Event {
    /// The name of the sampling facility's event.
    pub const HARDWARE: &str = "HWSAMPLING";
    /// The name of the timer's.
    pub const TIMER: &str = "TIMER";
}

/// What one sample file counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SampleName {
    /// The program that the samples are charged to; usually the image itself.
    pub application: Image,
    /// Where the samples lie.
    pub image: Image,
    /// What took them.
    pub event: Event,
}

impl SampleName {
    /// The file's path within a profile.
    pub fn to_path(&self) -> PathBuf {
        let mut path = PathBuf::new();
        self.application.push_to(&mut path);
        path.push(DEPENDENT);
        self.image.push_to(&mut path);
        let Event {
            name,
            count,
            unit_mask,
        } = &self.event;
        path.join(format!("{name}.{count}.{unit_mask}.all.all.all"))
    }

    /// The inverse of [`SampleName::to_path`]. A process, thread or CPU in the name is passed over.
    pub fn parse(path: &Path) -> Option<Self> {
        let parts: Vec<&OsStr> = path.iter().collect();
        let (file, parts) = parts.split_last()?;
        let [name, count, unit_mask, _tgid, _tid, _cpu] =
            file.to_str()?.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let event = Event {
            name: name.into(),
            count: count.parse().ok()?,
            unit_mask: unit_mask.parse().ok()?,
        };

        // The format escapes nothing, so a directory may itself be called `{dep}`. The right split
        // is then the one that gives equal halves or, failing that, the last that parses.
        let (application, image) = (0..parts.len())
            .filter(|&index| parts[index] == DEPENDENT)
            .filter_map(|index| {
                Some((
                    Image::parse(&parts[..index])?,
                    Image::parse(&parts[index + 1..])?,
                ))
            })
            .max_by_key(|(application, image)| application == image)?;
        Some(Self {
            application,
            image,
            event,
        })
    }
}
