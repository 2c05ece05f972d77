// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which sample files the command line asks for.

use anyhow::{bail, Context, Result};
use oprofile_store::{Image, SampleName};
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// An empty list selects everything.
#[derive(Default)]
pub struct Selection {
    pub session: OsString,
    images: Vec<PathBuf>,
    events: Vec<OsString>,
    counts: Vec<u64>,
}

impl Selection {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut selection = Self {
            session: "current".into(),
            ..Self::default()
        };
        for word in words {
            let mut halves = word.as_bytes().splitn(2, |&byte| byte == b':');
            let (Some(tag), Some(value)) = (
                halves.next().filter(|tag| !tag.contains(&b'/')),
                halves.next(),
            ) else {
                selection.add_image(word);
                continue;
            };
            let list = value.split(|&byte| byte == b',').map(OsStr::from_bytes);
            match tag {
                b"session" => selection.session = OsStr::from_bytes(value).into(),
                b"image" => list.for_each(|image| selection.add_image(image)),
                b"event" => selection.events.extend(list.map(OsString::from)),
                b"count" => {
                    for count in list {
                        let number = count.to_str().and_then(|count| count.parse().ok());
                        selection.counts.push(
                            number
                                .with_context(|| format!("{word:?}: a count is a whole number"))?,
                        );
                    }
                }
                _ => bail!("{word:?}: the tags are session:, image:, event: and count:"),
            }
        }
        Ok(selection)
    }

    fn add_image(&mut self, name: &OsStr) {
        self.images.push(name.into());
        self.images.extend(Path::new(name).canonicalize());
    }

    pub fn includes(&self, name: &SampleName) -> bool {
        any_or_all(&self.events, |event| {
            event.eq_ignore_ascii_case(&name.event.name)
        }) && any_or_all(&self.counts, |count| *count == name.event.count)
            && any_or_all(&self.images, |wanted| {
                is_called(&name.image, wanted) || is_called(&name.application, wanted)
            })
    }
}

fn any_or_all<T>(list: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

fn is_called(image: &Image, wanted: &Path) -> bool {
    match image {
        Image::File(path) => path.ends_with(wanted),
        Image::Module(name) => wanted == name,
        Image::UnknownKernel => wanted == Path::new(Image::NO_VMLINUX),
        Image::Anonymous { .. } => false,
    }
}
