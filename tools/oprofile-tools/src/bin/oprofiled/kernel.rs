// SPDX-License-Identifier: MIT OR Apache-2.0

//! The running kernel's own code.

use crate::{
    identity::Identity,
    listings::{length_of, read_kallsyms, save, saved_length},
    log::log,
};
use anyhow::{ensure, Context, Result};
use oprofile_store::{BuildId, Image, SessionDir};
use oprofile_symbols::{identify_path, running_kernel_id, running_kernel_start, KernelText};
use std::{ops::Range, os::unix::fs::MetadataExt, path::Path};

pub struct Kernel {
    /// Where its code lies in this boot. Empty if that is not known.
    pub text: Range<u64>,
    pub identity: Identity,
    /// Of addresses outside that, and outside all modules.
    pub rest: Identity,
}

impl Kernel {
    /// The kernel's own word counts for more than `given`, which may be of another boot.
    pub fn locate(
        session: &SessionDir,
        vmlinux: Option<&Path>,
        given: Option<Range<u64>>,
    ) -> Result<Self> {
        let id = running_kernel_id().and_then(|id| BuildId::try_from(id).ok());
        let rest = Identity::at_home(Image::UnknownKernel, id.clone());
        let (found, identity) = match vmlinux {
            Some(path) => {
                let located = from_vmlinux(path, id.clone())?;
                // An upgrade may replace that file, and the profile is to keep its names.
                id.and_then(|id| from_kallsyms(session, &id));
                located
            }
            None => (id.and_then(|id| from_kallsyms(session, &id)), rest.clone()),
        };
        let text = found.or(given).unwrap_or_else(|| {
            log(format_args!(
                "oprofiled: /proc/kallsyms gives no addresses, so the kernel's samples get no \
                 names; set kernel.kptr_restrict to 1, or give --vmlinux and --kernel-range"
            ));
            0..0
        });
        Ok(Self {
            text,
            identity,
            rest,
        })
    }
}

fn from_vmlinux(path: &Path, id: Option<BuildId>) -> Result<(Option<Range<u64>>, Identity)> {
    let text = KernelText::load(path).with_context(|| format!("cannot use {path:?} as vmlinux"))?;
    if let Some(id) = &id {
        ensure!(
            identify_path(path)? == id.as_str(),
            "{path:?} is not the running kernel; give its own vmlinux, or --no-vmlinux"
        );
    }
    let identity = Identity {
        mtime: path.metadata()?.mtime() as u64,
        ..Identity::at_home(Image::File(path.canonicalize()?), id)
    };
    Ok((text.running_at(), identity))
}

/// Saves its functions with the session, once for each build.
fn from_kallsyms(session: &SessionDir, id: &BuildId) -> Option<Range<u64>> {
    let start = running_kernel_start()?;
    let length = saved_length(session, id).or_else(|| {
        let listing = read_kallsyms(true).kernel()?;
        save(session, id, &listing);
        Some(length_of(&listing))
    })?;
    Some(start..start.checked_add(length)?)
}
