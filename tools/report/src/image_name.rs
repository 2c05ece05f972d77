// SPDX-License-Identifier: MIT OR Apache-2.0

//! What reports call an image.

use crate::{builds::RecordedBuild, text::printable_os};
use oprofile_store::{BuildId, Image};
use std::{
    cmp::Ordering,
    ffi::OsStr,
    fmt,
    hash::{Hash, Hasher},
    path::Path,
    rc::Rc,
};

/// A file's path, `/MODULE`, `/no-vmlinux`, or `anon (tgid:1 range:0x1000-0x2000)`.
///
/// This, and not the [`Image`], is an image's identity, because OProfile's daemon files a module
/// under `{root}` when its caller is in user space.
///
/// Only the text counts in comparisons. Within a selection it stands for one build, and between
/// two it pairs the builds of a program.
#[derive(Clone, Debug)]
pub struct ImageName(Rc<OsStr>, Option<Rc<RecordedBuild>>);

impl Ord for ImageName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for ImageName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ImageName {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for ImageName {}

impl Hash for ImageName {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl From<&Image> for ImageName {
    fn from(image: &Image) -> Self {
        let name = match image {
            Image::File(path) => path.clone(),
            Image::Module(name) => Path::new("/").join(name),
            Image::UnknownKernel => Path::new("/").join(Image::NO_VMLINUX),
            Image::Anonymous { label, .. } if label == Image::CUT => label.into(),
            // A virtual machine has no range, and Java's methods have no addresses.
            Image::Anonymous {
                label, tgid, end, ..
            } if *end == 0 || label == Image::JAVA => format!("{label} (tgid:{tgid})").into(),
            Image::Anonymous {
                label,
                tgid,
                start,
                end,
            } => format!("{label} (tgid:{tgid} range:{start:#x}-{end:#x})").into(),
        };
        Self(name.as_os_str().into(), None)
    }
}

impl ImageName {
    pub(crate) fn of_build(recorded: &Rc<RecordedBuild>) -> Self {
        Self(
            Self::from(&recorded.build.origin).0,
            Some(Rc::clone(recorded)),
        )
    }

    pub(crate) fn recorded(&self) -> Option<&RecordedBuild> {
        self.1.as_deref()
    }

    /// The id of the build that was sampled, if the manifest records it.
    pub fn build_id(&self) -> Option<&BuildId> {
        let id = self.recorded().map(|recorded| &recorded.build.id);
        id.filter(|id| **id != BuildId::unknown())
    }

    /// Takes the text of `other`, which names the same build.
    pub(crate) fn rename_to(&mut self, other: &Self) {
        self.0 = Rc::clone(&other.0);
    }

    /// The name as it was recorded, before any `@ID` or renaming.
    pub(crate) fn origin(&self) -> Self {
        self.1.as_ref().map_or_else(|| self.clone(), Self::of_build)
    }

    /// Whether the selection has changed the text, to tell builds apart or to unite copies of one.
    pub fn is_renamed(&self) -> bool {
        *self != self.origin()
    }

    /// Appends `@MARK`.
    pub(crate) fn mark(&mut self, mark: &str) {
        self.0 = [&*self.0, mark.as_ref()].join("@".as_ref()).into();
    }

    /// The name, which is absolute unless the image is anonymous.
    pub fn as_path(&self) -> &Path {
        Path::new(&*self.0)
    }

    /// Whether a file holds the image, or once did.
    pub fn has_file(&self) -> bool {
        let inner = self.as_path().strip_prefix("/");
        inner.is_ok_and(|inner| inner != Path::new(Image::NO_VMLINUX))
    }

    /// Whether the image is one of the files in which OProfile's opjitconv describes anonymous
    /// memory.
    pub fn is_generated_code(&self) -> bool {
        let path = self.as_path();
        let directory = path.parent().and_then(Path::file_name).unwrap_or_default();
        path.extension() == Some("jo".as_ref())
            && directory.as_encoded_bytes().starts_with(b"{anon:")
    }

    /// The whole name if `is_long`, and otherwise only its last component, or the label of a process's memory.
    pub fn part(&self, is_long: bool) -> &OsStr {
        let short = self.as_path().file_name().filter(|_| !is_long);
        let region = self.0.to_str().filter(|_| !is_long && !self.has_file());
        let process = region.and_then(|name| Some(&name[..name.find(" (tgid:")?]));
        // A range would fill the row of each function. Without names, it is all that a row has.
        let has_names = || {
            self.recorded()
                .and_then(RecordedBuild::symbol_map)
                .is_some()
        };
        process
            .filter(|_| has_names())
            .map(OsStr::new)
            .or(short)
            .unwrap_or(&self.0)
    }
}

/// Shows the name with control characters escaped.
impl fmt::Display for ImageName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&printable_os(&*self.0))
    }
}
