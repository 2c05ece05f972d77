// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding which images of two profiles are the same program or library.

use crate::ImageName;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

/// The path of an image without what changes from run to run: its build, process and addresses.
fn lasting_path(image: &ImageName) -> PathBuf {
    let origin = image.origin();
    let text = origin.as_path().to_str().filter(|_| !origin.has_file());
    let label = text.and_then(|text| text.split_once(" (tgid:"));
    label
        .map_or(origin.as_path(), |(label, _)| label.as_ref())
        .into()
}

/// The images of one profile that have no partner yet: the ids of their builds, by lasting path.
type Unpaired = BTreeMap<PathBuf, BTreeSet<String>>;

/// The images of two profiles, with one number for those that belong together.
#[derive(Default)]
pub(crate) struct ImagePairs {
    /// For each profile, the number of each image by its lasting path.
    numbers: [HashMap<PathBuf, usize>; 2],
    /// For each number, the path in the later profile if that has the image.
    paths: Vec<PathBuf>,
}

impl ImagePairs {
    /// Pairs by path, then by build id, and then by as much of the path's end as agrees.
    pub fn new(images: [BTreeSet<&ImageName>; 2]) -> Self {
        let mut left = images.map(|images| {
            let mut unpaired = Unpaired::new();
            for image in images {
                let ids = unpaired.entry(lasting_path(image)).or_default();
                ids.extend(image.build_id().map(ToString::to_string));
            }
            unpaired
        });
        let mut pairs = Self::default();
        pairs.pair_by(&mut left, |path, _| Some(path.to_owned()));
        pairs.pair_by(&mut left, |_, ids| (!ids.is_empty()).then(|| ids.clone()));
        let lengths = left[0].keys().map(|path| path.iter().count());
        for length in (1..=lengths.max().unwrap_or(0)).rev() {
            pairs.pair_by(&mut left, |path, _| {
                Some(PathBuf::from_iter(path.iter().rev().take(length)))
            });
        }
        // An upgrade changes the numbers at the end of a library's name.
        pairs.pair_by(&mut left, |path, _| {
            Some(path.file_name()?.to_str()?.split_once(".so.")?.0.to_owned())
        });
        for (side, unpaired) in left.into_iter().enumerate() {
            for path in unpaired.into_keys() {
                pairs.numbers[side].insert(path.clone(), pairs.paths.len());
                pairs.paths.push(path);
            }
        }
        pairs
    }

    /// Pairs the images that have a key which no other image of their profile has.
    fn pair_by<Key: Ord>(
        &mut self,
        left: &mut [Unpaired; 2],
        key: impl Fn(&Path, &BTreeSet<String>) -> Option<Key>,
    ) {
        let mut groups = BTreeMap::<Key, [Vec<PathBuf>; 2]>::new();
        for (side, unpaired) in left.iter().enumerate() {
            for (path, ids) in unpaired {
                if let Some(key) = key(path, ids) {
                    groups.entry(key).or_default()[side].push(path.clone());
                }
            }
        }
        for [before, after] in groups.into_values() {
            if let ([before], [after]) = (&before[..], &after[..]) {
                for (side, path) in [before, after].into_iter().enumerate() {
                    left[side].remove(path);
                    self.numbers[side].insert(path.clone(), self.paths.len());
                }
                self.paths.push(after.clone());
            }
        }
    }

    /// The number of an image of the first (0) or the second profile (1).
    pub fn number(&self, side: usize, image: &ImageName) -> usize {
        self.numbers[side][&lasting_path(image)]
    }

    /// For each number, the file's name or, if another has that name too, its path.
    pub fn names(&self) -> Vec<&Path> {
        let mut namesakes = HashMap::<_, usize>::new();
        for path in &self.paths {
            *namesakes.entry(path.file_name()).or_default() += 1;
        }
        let names = self.paths.iter().map(|path| {
            let name = path.file_name().filter(|name| namesakes[&Some(*name)] == 1);
            name.map_or(&**path, Path::new)
        });
        names.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use oprofile_store::Image;

    /// For each image of `before`, the index of its partner in `after`.
    fn partners(before: &str, after: &str) -> Vec<Option<usize>> {
        let images = [before, after].map(|paths| {
            Vec::from_iter(
                paths
                    .split(' ')
                    .map(|path| ImageName::from(&Image::File(path.into()))),
            )
        });
        let pairs = ImagePairs::new(images.each_ref().map(BTreeSet::from_iter));
        let partner = |old| {
            let is_partner = |new| pairs.number(0, old) == pairs.number(1, new);
            images[1].iter().position(is_partner)
        };
        images[0].iter().map(partner).collect()
    }

    #[test]
    fn a_moved_program_is_paired_unless_that_would_be_a_guess() {
        assert_eq!(partners("/old/p", "/new/dir/p"), [Some(0)]);
        assert_eq!(partners("/a/p /b/p", "/b/p /c/p"), [Some(1), Some(0)]);
        assert_eq!(
            partners("/1/a/p /1/b/p", "/2/b/p /2/a/p"),
            [Some(1), Some(0)]
        );
        assert_eq!(partners("/a/p /b/p", "/c/p"), [None, None]);
        assert_eq!(
            partners("/l/z.so.1.2 /l/y.so.1", "/l/z.so.1.3"),
            [Some(0), None]
        );
    }
}
