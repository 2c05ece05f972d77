// SPDX-License-Identifier: MIT OR Apache-2.0

//! The path that says what a sample file counts:
//! `APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU`.

use percent_encoding::{percent_decode_str, percent_encode, AsciiSet, CONTROLS};
use serde::{de, Deserialize, Deserializer, Serialize, Serializer};
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

const DEPENDENT: &str = "{dep}";
const CALLEE: &str = "{cg}";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
const ALL: &str = "all";
const ROOT: &str = "{root}";
const KERNEL: &str = "{kern}";

/// A sample file's path has up to three images in it, and must fit `PATH_MAX`.
const LONGEST_PATH: usize = 768;
/// The longest part of a path. It leaves room for a suffix within a file name's 255 bytes.
const LONGEST_NAME: usize = 200;

/// Whether a sample file can be named after the file at `path`, and that name be read back.
pub(crate) fn is_fileable(path: &Path) -> bool {
    let is_plain = |name: &OsStr| name.len() <= LONGEST_NAME && name != DEPENDENT && name != CALLEE;
    path.as_os_str().len() <= LONGEST_PATH && path.iter().all(is_plain)
}

/// A relative path that can be filed, in place of one that cannot.
pub(crate) fn fileable_stand_in(path: &Path) -> PathBuf {
    let name = path
        .file_name()
        .map(Path::new)
        .filter(|name| is_fileable(name));
    let checksum = format!("{:08x}", crc32fast::hash(path.as_os_str().as_bytes()));
    Path::new(&checksum).join(name.unwrap_or("image".as_ref()))
}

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
        /// The process that the memory belonged to.
        tgid: u64,
        /// The memory's first address.
        start: u64,
        /// The address after its last.
        end: u64,
    },
}

impl Image {
    /// What OProfile calls [`Image::UnknownKernel`].
    pub const NO_VMLINUX: &str = "no-vmlinux";
    /// The label of a process's Java methods. Their keys stand for names, and are no addresses.
    pub const JAVA: &str = "[java]";
    /// The label of the roots of stacks that are cut. Their keys, too, stand for names.
    pub const CUT: &str = "[cut]";
    /// The end of the range of those two.
    pub const KEYS_OF_NAMES: u64 = 1 << 32;

    /// Whether sample files can have its own name. If not, they need another, and a manifest.
    pub fn is_fileable(&self) -> bool {
        !matches!(self, Self::File(path) if !is_fileable(path))
    }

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
                let label = label.replace('/', "_");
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

impl Image {
    /// The image's part of a sample file's path.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut path = PathBuf::new();
        self.push_to(&mut path);
        path.into_os_string().into_encoded_bytes()
    }

    /// The inverse of [`Image::to_bytes`].
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let parts: Vec<&OsStr> = Path::new(OsStr::from_bytes(bytes)).iter().collect();
        Self::parse(&parts).filter(|_| !parts.contains(&"..".as_ref()))
    }
}

/// An image is saved as its part of a path, with `%` escapes for what is not plain ASCII.
impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&percent_encode(&self.to_bytes(), ESCAPED))
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let image = Self::from_bytes(&Vec::from_iter(percent_decode_str(&text)));
        image.ok_or_else(|| de::Error::custom(format!("{text:?} names no image")))
    }
}

/// A source of samples at one interval. Samples of different events are never added up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Event {
    /// The event's name, such as [`Event::HARDWARE`].
    pub name: String,
    /// A counter's group, from 1. In a file's name, it follows the event's after an `@`.
    pub group: Option<u64>,
    /// The interval: cycles, nanoseconds or events; or 0 if it is not known.
    pub count: u64,
    /// The unit mask, which is zero but for some counters.
    pub unit_mask: u64,
}

impl Event {
    /// The name of the sampling facility's event.
    pub const HARDWARE: &str = "HWSAMPLING";
    /// The name of the timer's event.
    pub const TIMER: &str = "TIMER";

    /// The event's name with its group.
    pub fn title(&self) -> String {
        match self.group {
            Some(group) => format!("{}@{group}", self.name),
            None => self.name.clone(),
        }
    }
}

/// What one sample file counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SampleName {
    /// The program that the samples are charged to; usually the image itself.
    pub application: Image,
    /// Where the samples lie or, in a file of arcs, the callers.
    pub image: Image,
    /// Where the callees lie, if the file's keys are [arcs](crate::arc_key).
    pub callee: Option<Image>,
    /// What took the samples.
    pub event: Event,
    /// The samples' process, or `None` for all.
    pub tgid: Option<u64>,
    /// The samples' thread, or `None` for all.
    pub tid: Option<u64>,
    /// The samples' CPU, or `None` for all.
    pub cpu: Option<u64>,
}

impl SampleName {
    /// The name of the samples of all tasks and CPUs.
    pub fn new(application: Image, image: Image, event: Event) -> Self {
        Self {
            application,
            image,
            callee: None,
            event,
            tgid: None,
            tid: None,
            cpu: None,
        }
    }

    pub(crate) fn directory(application: &Image, image: &Image) -> PathBuf {
        let mut path = PathBuf::new();
        application.push_to(&mut path);
        path.push(DEPENDENT);
        image.push_to(&mut path);
        path
    }

    /// The file's path within a profile.
    pub fn to_path(&self) -> PathBuf {
        let mut path = Self::directory(&self.application, &self.image);
        if let Some(callee) = &self.callee {
            path.push(CALLEE);
            callee.push_to(&mut path);
        }
        let (name, count, unit_mask) = (self.event.title(), self.event.count, self.event.unit_mask);
        let [tgid, tid, cpu] = [self.tgid, self.tid, self.cpu]
            .map(|number| number.map_or(ALL.into(), |number| number.to_string()));
        path.join(format!("{name}.{count}.{unit_mask}.{tgid}.{tid}.{cpu}"))
    }

    /// The inverse of [`SampleName::to_path`].
    pub fn parse(path: &Path) -> Option<Self> {
        let parts: Vec<&OsStr> = path.iter().collect();
        let (file, parts) = parts.split_last()?;
        let [name, count, unit_mask, tgid, tid, cpu] =
            file.to_str()?.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let grouped = name.rsplit_once('@');
        let grouped = grouped.and_then(|(name, group)| Some((name, Some(group.parse().ok()?))));
        let (name, group) = grouped.unwrap_or((name, None));
        let number_or_all = |text: &str| match text {
            ALL => Some(None),
            _ => parse_number(text).map(Some),
        };

        // The format escapes nothing, so a directory may itself be called `{dep}` or `{cg}`. The
        // right split is then the one that gives equal images or, failing that, the last.
        let (application, image, callee) = splits(parts, DEPENDENT)
            .filter_map(|(application, rest)| Some((Image::parse(application)?, rest)))
            .flat_map(|(application, rest)| {
                readings(rest).map(move |(image, callee)| (application.clone(), image, callee))
            })
            .max_by_key(|(application, image, callee)| {
                (application == image, callee.as_ref() == Some(image))
            })?;
        Some(Self {
            application,
            image,
            callee,
            event: Event {
                name: name.into(),
                group,
                count: parse_number(count)?,
                unit_mask: parse_number(unit_mask)?,
            },
            tgid: number_or_all(tgid)?,
            tid: number_or_all(tid)?,
            cpu: number_or_all(cpu)?,
        })
    }
}

/// A name is saved as its path, with the same escapes as an image.
impl Serialize for SampleName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&percent_encode(
            self.to_path().as_os_str().as_bytes(),
            ESCAPED,
        ))
    }
}

impl<'de> Deserialize<'de> for SampleName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let bytes: Vec<u8> = percent_decode_str(&text).collect();
        let name = Self::parse(OsStr::from_bytes(&bytes).as_ref());
        name.ok_or_else(|| de::Error::custom(format!("{text:?} names no sample file")))
    }
}

/// OProfile's daemon prints its unsigned 32-bit numbers as signed ones.
fn parse_number(text: &str) -> Option<u64> {
    let wrapped = || Some(text.parse::<i32>().ok()?.cast_unsigned().into());
    text.parse().ok().or_else(wrapped)
}

type Parts<'a> = &'a [&'a OsStr];

fn splits<'a>(parts: Parts<'a>, tag: &'a str) -> impl Iterator<Item = (Parts<'a>, Parts<'a>)> {
    (0..parts.len())
        .filter(move |&index| parts[index] == tag)
        .map(|index| (&parts[..index], &parts[index + 1..]))
}

/// Each way to read `IMAGE[/{cg}/CALLEE]`.
fn readings(parts: Parts<'_>) -> impl Iterator<Item = (Image, Option<Image>)> + '_ {
    let arcs = splits(parts, CALLEE)
        .filter_map(|(caller, callee)| Some((Image::parse(caller)?, Some(Image::parse(callee)?))));
    let samples = Image::parse(parts).map(|image| (image, None));
    samples.into_iter().chain(arcs)
}
