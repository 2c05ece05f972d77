// SPDX-License-Identifier: MIT OR Apache-2.0

//! Converting a sample file of another machine, for OProfile's own tools.
//!
//! Those tools read only their machine's layout, which a session's `abi` file describes. Our
//! reports read every layout, and need no conversion.

use anyhow::{ensure, Context, Result};
use oprofile_store::{write_atomically, Abi, Header, SampleFile};
use std::{fs, io::ErrorKind, path::Path};

/// Reads a session's `abi` file.
pub fn read_abi(path: &Path) -> Result<Abi> {
    let read = || anyhow::Ok(fs::read_to_string(path)?.parse()?);
    read().with_context(|| format!("cannot use {path:?} as the abi file"))
}

/// Reads a sample file that has the layout `abi`.
pub fn read_samples(input: &Path, abi: &Abi) -> Result<SampleFile> {
    let bytes = fs::read(input).with_context(|| format!("cannot read {input:?}"))?;
    abi.decode(&bytes).with_context(|| {
        format!(
            "cannot convert {input:?}; it must be a sample file from the session of the abi file"
        )
    })
}

/// Writes `samples` in this machine's layout, added to the counts that `output` already has.
pub fn add_to(output: &Path, mut samples: SampleFile) -> Result<()> {
    let path = match output.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => std::path::absolute(output)?,
        path => path?,
    };
    if let Ok(metadata) = path.metadata() {
        ensure!(metadata.is_file(), "it is not a regular file");
        // An empty file, as mktemp leaves, has no counts to add.
        if metadata.len() > 0 {
            let earlier = SampleFile::decode(&fs::read(&path)?)?;
            ensure!(
                comparable_fields(&earlier.header) == comparable_fields(&samples.header),
                "it counts another event or build, or has another version; give another --output"
            );
            samples.add(earlier.counts);
        }
    }
    let directory = path.parent().context("it has no name")?;
    Ok(write_atomically(directory, &path, &samples.encode())?)
}

/// The header fields that must be equal for counts to be added. OProfile's opimport loses the
/// others.
fn comparable_fields(header: &Header) -> Header {
    Header {
        mhz: 0.0,
        anon_start: 0,
        callee_anon_start: 0,
        ..*header
    }
}
