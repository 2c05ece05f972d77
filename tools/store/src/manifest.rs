// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a profile knows beyond OProfile's format: its books, its machine and its builds.

use crate::{Books, Image};
use serde::{de::DeserializeOwned, Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// The version that is written, and the latest that is read.
const VERSION: u32 = 1;

/// Tells one build of an image from all others. It is safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct BuildId(String);

impl BuildId {
    /// The id of a build that had gone before the daemon could look at it. No file has this id.
    pub fn unknown() -> Self {
        Self("unknown".into())
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for BuildId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        match (1..=128).contains(&text.len()) && text.bytes().all(is_plain) {
            true => Ok(Self(text)),
            false => Err("a build id has up to 128 letters, digits and dashes"),
        }
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The code that was sampled under one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// The build's id. That of generated code names its process.
    pub id: BuildId,
    /// What the profiled program called the image.
    pub origin: Image,
    /// The time in its sample files. A file with another time is not of this build.
    pub mtime: u64,
    /// Whether `origin` never led to the image outside its container.
    pub is_foreign: bool,
}

/// Where a profile was taken. What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The machine's name on the network.
    pub host: String,
    /// The machine's maker, type and model.
    pub model: String,
    /// The name of the logical partition, or of the virtual machine.
    pub partition: String,
    /// The kernel's release, as `uname -r` gives it.
    pub kernel: String,
    /// Why an IBM Z could not sample by hardware.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub obstacle: String,
    /// How the samples were taken, if not through the modules.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub backend: String,
}

/// What a profile's log says beside its samples. Profiles without a log have it in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The machine of the last run.
    pub machine: Machine,
    /// The fate of every sample since the profile began.
    pub books: Books,
    /// The builds, by the name that their samples are filed under.
    pub builds: BTreeMap<Image, Build>,
    /// Whether each run has followed one command from its start, and has sampled nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_command: bool,
}

/// Why a manifest, or a file of stacks, cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// The file is of a later version.
    #[error("it is of version {0}; read it with newer tools")]
    Version(u32),
    /// The file is damaged.
    #[error("it is damaged: {0}")]
    Syntax(#[from] serde_json::Error),
}

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], version: u32) -> Result<T, ManifestError> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    match serde_json::from_slice::<Head>(bytes)?.version {
        found if found == version => Ok(serde_json::from_slice(bytes)?),
        other => Err(ManifestError::Version(other)),
    }
}

pub(crate) fn encode(contents: &impl Serialize, version: u32) -> Vec<u8> {
    let versioned = Versioned { version, contents };
    let mut bytes = serde_json::to_vec(&versioned).expect("each key is text or a number");
    bytes.push(b'\n');
    bytes
}

impl Manifest {
    /// The most builds that the daemon puts into a manifest. It holds them all in memory.
    pub const MOST_BUILDS: usize = 100_000;

    /// The inverse of [`Manifest::encode`].
    pub fn decode(bytes: &[u8]) -> Result<Self, ManifestError> {
        decode(bytes, VERSION)
    }

    /// The manifest as JSON.
    pub fn encode(&self) -> Vec<u8> {
        encode(self, VERSION)
    }

    /// Finds the name to file `build` under, and the time for its sample files.
    ///
    /// The name is the build's origin if the build `is_at_origin` and no other build has come first, and
    /// otherwise `fallback_name`, which must be of this build alone.
    ///
    /// Returns `None` if the build is new, and there are [`Manifest::MOST_BUILDS`].
    pub fn claim(
        &mut self,
        build: Build,
        is_at_origin: bool,
        fallback_name: Image,
    ) -> Option<(Image, u64)> {
        let holder = self.builds.get(&build.origin);
        let name = match is_at_origin
            && build.origin.is_fileable()
            && holder.is_none_or(|holder| holder.id == build.id)
        {
            true => build.origin.clone(),
            false => fallback_name,
        };
        if self.builds.len() >= Self::MOST_BUILDS && !self.builds.contains_key(&name) {
            return None;
        }
        let mtime = self.builds.entry(name.clone()).or_insert(build).mtime;
        Some((name, mtime))
    }
}
