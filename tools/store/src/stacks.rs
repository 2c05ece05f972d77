// SPDX-License-Identifier: MIT OR Apache-2.0

//! The whole call stacks of profiles that were taken without a log. They are only read.

use crate::{error::at, manifest, Error, Image, ManifestError, Profile, SampleName};
use flate2::read::GzDecoder;
use serde::{de, Deserialize};
use std::{
    io::Read,
    path::{Path, PathBuf},
};

/// The only version of these files.
const VERSION: u32 = 1;
const ENDING: &str = ".json.gz";
/// The most bytes that a file may unpack to.
const LONGEST: u64 = 1 << 30;

/// An image that callers lie in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct StackImage {
    /// The name that the image's samples are filed under.
    pub name: Image,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
}

/// Some samples of one file that have all their callers in common.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Chain {
    /// Where the samples lie.
    pub key: u64,
    /// How many samples there are.
    pub count: u64,
    /// For each caller, an index into the images and a key there, innermost first.
    pub callers: Vec<(usize, u64)>,
}

/// The stacks of one write of the daemon. Their samples are in the sample files too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Stacks {
    /// The images that the callers lie in.
    pub images: Vec<StackImage>,
    /// The chains, by the file that has their samples.
    pub files: Vec<(SampleName, Vec<Chain>)>,
}

impl Stacks {
    /// Reads stacks from JSON.
    pub fn decode(bytes: &[u8]) -> Result<Self, ManifestError> {
        let stacks: Self = manifest::decode(bytes, VERSION)?;
        let chains = stacks.files.iter().flat_map(|(_, chains)| chains);
        let mut callers = chains.flat_map(|chain| &chain.callers);
        if callers.any(|(image, _)| *image >= stacks.images.len()) {
            return Err(ManifestError::Syntax(de::Error::custom(
                "a caller has no image",
            )));
        }
        Ok(stacks)
    }
}

fn number_of(path: &Path) -> Option<u32> {
    path.file_name()?
        .to_str()?
        .strip_suffix(ENDING)?
        .parse()
        .ok()
}

impl Profile {
    fn stacks_directory(&self) -> PathBuf {
        self.stats_directory().join("stacks")
    }

    /// Each file of stacks, or what is wrong with it.
    pub fn stacks(&self) -> impl Iterator<Item = Result<Stacks, Error>> + '_ {
        let mut paths = self.tree().list(&self.stacks_directory());
        paths.retain(|path| number_of(path).is_some());
        paths.sort_by_key(|path| number_of(path));
        paths.into_iter().map(|path| {
            let mut bytes = Vec::new();
            let unpack = |file| GzDecoder::new(file).take(LONGEST).read_to_end(&mut bytes);
            self.tree()
                .open(&path)
                .and_then(unpack)
                .map_err(at(&path))?;
            Stacks::decode(&bytes).map_err(|error| Error::Manifest(path, error))
        })
    }
}
