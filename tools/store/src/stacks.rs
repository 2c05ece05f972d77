// SPDX-License-Identifier: MIT OR Apache-2.0

//! Whole call stacks, for which OProfile's format has no room: it knows only pairs of functions.

use crate::{error::at, manifest, Error, Image, ManifestError, Profile, SampleName};
use flate2::{read::GzDecoder, write::GzEncoder, Compression};
use serde::{de, Deserialize, Serialize};
use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
};

/// The version that is written, and the latest that is read.
const VERSION: u32 = 1;
const ENDING: &str = ".json.gz";
/// The most bytes that a file may unpack to. The daemon writes far less at a time.
const LONGEST: u64 = 1 << 30;

/// An image that callers lie in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackImage {
    /// The name that the image's samples are filed under.
    pub name: Image,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
}

/// Some samples of one file that have all their callers in common.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain {
    /// Where the samples lie.
    pub key: u64,
    /// How many samples there are.
    pub count: u64,
    /// For each caller, an index into the images and a key there, innermost first.
    pub callers: Vec<(usize, u64)>,
}

/// The stacks of one write of the daemon. Their samples are in the sample files too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

    /// The stacks as JSON.
    pub fn encode(&self) -> Vec<u8> {
        manifest::encode(self, VERSION)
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

    /// The path of a new file of stacks. The files are numbered from 1, so a bisection finds the next.
    fn free_stacks_file(&self) -> PathBuf {
        let path_of = |number: u32| self.stacks_directory().join(format!("{number}{ENDING}"));
        let (mut used, mut free) = (0, u32::MAX);
        while free - used > 1 {
            let middle = used + (free - used) / 2;
            match path_of(middle).symlink_metadata() {
                Ok(_) => used = middle,
                Err(_) => free = middle,
            }
        }
        path_of(free)
    }

    /// Adds a file of stacks. The earlier ones are never rewritten, so this stays cheap as they grow.
    pub fn add_stacks(&self, stacks: &Stacks) -> Result<(), Error> {
        let path = self.free_stacks_file();
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        let packed = packer
            .write_all(&stacks.encode())
            .and_then(|()| packer.finish());
        self.write(&path, &packed.map_err(at(&path))?)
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
