// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which images a specification means.

use crate::{Glob, ImageLocator, ImageName, SelectedFile, Specification};
use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// The images that each part of a specification names; `None` for a part that is not given.
pub(crate) struct ImageFilter {
    any: Option<BTreeSet<ImageName>>,
    applications: Option<BTreeSet<ImageName>>,
    libraries: Option<BTreeSet<ImageName>>,
    excluded: BTreeSet<ImageName>,
}

impl ImageFilter {
    pub fn new(
        specification: &Specification,
        files: &[SelectedFile],
        locator: &ImageLocator,
    ) -> Self {
        let mut images = BTreeMap::new();
        let Specification {
            any_images,
            applications,
            libraries,
            excluded_images,
            ..
        } = specification;
        let parts: [&[OsString]; 4] = [any_images, applications, libraries, excluded_images];
        let is_needed = parts.iter().any(|words| !words.is_empty());
        for name in files
            .iter()
            .filter(|_| is_needed)
            .flat_map(|file| [&file.application, &file.image])
        {
            images.entry(name).or_insert_with(|| {
                let files = locator.namesakes(name).into_iter().map(|found| found.path);
                files.chain([name.origin().as_path().into()]).collect()
            });
        }
        let named = |words: &[OsString]| {
            let names = words.iter().flat_map(|word| images_called(word, &images));
            (!words.is_empty()).then(|| names.collect())
        };
        Self {
            any: named(&specification.any_images),
            applications: named(&specification.applications),
            libraries: named(&specification.libraries),
            excluded: named(&specification.excluded_images).unwrap_or_default(),
        }
    }

    pub fn allows(&self, file: &SelectedFile) -> bool {
        let is_in = |names: &Option<BTreeSet<ImageName>>, name| {
            !self.excluded.contains(name) && names.as_ref().is_none_or(|names| names.contains(name))
        };
        let by_word = is_in(&self.any, &file.application) || is_in(&self.any, &file.image);
        let by_tags =
            is_in(&self.applications, &file.application) && is_in(&self.libraries, &file.image);
        match (&self.any, &self.applications) {
            (None, _) => by_tags,
            (Some(_), None) => by_word,
            (Some(_), Some(_)) => by_word || by_tags,
        }
    }
}

/// The images that `word` leads to as a path or a pattern or, if none, those whose path ends in it.
fn images_called(word: &OsStr, images: &BTreeMap<&ImageName, Vec<PathBuf>>) -> Vec<ImageName> {
    let matching = |is_match: &dyn Fn(&Path) -> bool| -> Vec<ImageName> {
        let matches = images.iter().filter(|(name, files)| {
            is_match(name.as_path()) || files.iter().any(|file| is_match(file))
        });
        matches.map(|(&name, _)| name.clone()).collect()
    };
    let (glob, real) = (Glob::new(word), Path::new(word).canonicalize().ok());
    let exact = matching(&|path| glob.matches(path) || Some(path) == real.as_deref());
    if exact.is_empty() && !word.is_empty() {
        return matching(&|path| path.ends_with(word));
    }
    exact
}
