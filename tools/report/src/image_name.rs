// SPDX-License-Identifier: MIT OR Apache-2.0

//! What reports call an image.

use crate::text::printable_os;
use oprofile_store::Image;
use std::{ffi::OsStr, fmt, path::Path, rc::Rc};

/// A file's path, `/MODULE`, `/no-vmlinux`, or `anon (tgid:1 range:0x1000-0x2000)`.
///
/// This, and not the [`Image`], is an image's identity, because OProfile's daemon files a module
/// under `{root}` when its caller is in user space.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImageName(Rc<OsStr>);

impl From<&Image> for ImageName {
    fn from(image: &Image) -> Self {
        let name = match image {
            Image::File(path) => path.clone(),
            Image::Module(name) => Path::new("/").join(name),
            Image::UnknownKernel => Path::new("/").join(Image::NO_VMLINUX),
            Image::Anonymous {
                label,
                tgid,
                start,
                end,
            } => format!("{label} (tgid:{tgid} range:{start:#x}-{end:#x})").into(),
        };
        Self(name.as_os_str().into())
    }
}

impl ImageName {
    /// The name, which is absolute unless the image is anonymous.
    pub fn as_path(&self) -> &Path {
        Path::new(&*self.0)
    }

    /// Whether a file holds the image, or once did.
    pub fn has_file(&self) -> bool {
        let inner = self.as_path().strip_prefix("/");
        inner.is_ok_and(|inner| inner != Path::new(Image::NO_VMLINUX))
    }

    /// Whether it is one of the files in which OProfile's opjitconv describes anonymous memory.
    pub fn is_generated_code(&self) -> bool {
        let path = self.as_path();
        let directory = path.parent().and_then(Path::file_name).unwrap_or_default();
        path.extension() == Some("jo".as_ref())
            && directory.as_encoded_bytes().starts_with(b"{anon:")
    }

    /// The name, or only its last part.
    pub fn part(&self, is_long: bool) -> &OsStr {
        let short = self.as_path().file_name().filter(|_| !is_long);
        short.unwrap_or(&self.0)
    }
}

/// Safe to show.
impl fmt::Display for ImageName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&printable_os(&*self.0))
    }
}
