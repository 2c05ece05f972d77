// SPDX-License-Identifier: MIT OR Apache-2.0

//! The running kernel's own code.

use super::{
    identity::ImageIdentity,
    symbol_maps::{read_kallsyms, save},
};
use anyhow::{ensure, Context, Result};
use oprofile_store::{BuildId, Image, SessionDir};
use oprofile_symbols::{identify_path, running_kernel_id, running_kernel_start, KernelText};
use std::{ops::Range, os::unix::fs::MetadataExt, path::Path};

pub struct Kernel {
    /// Where the kernel's code lies in this boot. Empty if that is not known.
    pub text: Range<u64>,
    pub identity: ImageIdentity,
    /// The identity of addresses outside `text`, and outside all modules.
    pub outside_text: ImageIdentity,
}

impl Kernel {
    /// A kernel whose place is known already, or does not matter.
    pub fn at(text: Range<u64>, id: Option<BuildId>, vmlinux: Option<&Path>) -> Self {
        let origin = vmlinux.map_or(Image::UnknownKernel, |path| Image::File(path.into()));
        Self {
            text,
            identity: ImageIdentity::at_origin(origin, id.clone()),
            outside_text: ImageIdentity::at_origin(Image::UnknownKernel, id),
        }
    }

    /// Finds the kernel's code. The kernel's own word counts for more than `given`, which may be of another boot.
    pub fn locate(
        session: &SessionDir,
        vmlinux: Option<&Path>,
        given: Option<Range<u64>>,
    ) -> Result<Self> {
        let id = running_kernel_id().and_then(|id| BuildId::try_from(id).ok());
        let outside_text = ImageIdentity::at_origin(Image::UnknownKernel, id.clone());
        let (found, identity) = match vmlinux {
            Some(path) => {
                let located = from_vmlinux(path, id.clone())?;
                // An upgrade may replace that file, and the profile is to keep its names.
                id.and_then(|id| from_kallsyms(session, &id));
                located
            }
            None => (
                id.and_then(|id| from_kallsyms(session, &id)),
                outside_text.clone(),
            ),
        };
        let text = found.or(given).unwrap_or_else(|| {
            log::info!(
                "oprofiled: /proc/kallsyms gives no addresses, so the kernel's samples get no \
                 names; set kernel.kptr_restrict to 1, or give --vmlinux and --kernel-range"
            );
            0..0
        });
        Ok(Self {
            text,
            identity,
            outside_text,
        })
    }
}

fn from_vmlinux(path: &Path, id: Option<BuildId>) -> Result<(Option<Range<u64>>, ImageIdentity)> {
    let text = KernelText::load(path).with_context(|| format!("cannot use {path:?} as vmlinux"))?;
    if let Some(id) = &id {
        ensure!(
            identify_path(path)? == id.as_str(),
            "{path:?} is not the running kernel; give its own vmlinux, or --no-vmlinux"
        );
    }
    let identity = ImageIdentity {
        mtime: path.metadata()?.mtime() as u64,
        ..ImageIdentity::at_origin(Image::File(path.canonicalize()?), id)
    };
    Ok((text.running_at(), identity))
}

/// Saves the kernel's functions with the session, once for each build, and returns where they lie.
fn from_kallsyms(session: &SessionDir, id: &BuildId) -> Option<Range<u64>> {
    let start = running_kernel_start()?;
    let length = session
        .saved_code_length(id)
        .or_else(|| Some(save(session, id, &read_kallsyms(true).kernel()?)))?;
    Some(start..start.checked_add(length)?)
}
