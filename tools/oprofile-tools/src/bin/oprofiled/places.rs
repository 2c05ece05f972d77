// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which image an address of the stream lies in.

use crate::log::log;
use anyhow::{ensure, Context, Result};
use oprofile_stream::{Image, Region};
use oprofile_symbols::{KernelText, Modules};
use std::{
    fs,
    ops::Range,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

pub struct Vmlinux {
    pub path: PathBuf,
    pub mtime: u64,
    /// Where its code lies in this boot.
    text: Range<u64>,
}

impl Vmlinux {
    /// The kernel's own word counts for more than `given`, which may be of another boot.
    pub fn locate(path: &Path, given: Option<Range<u64>>) -> Result<Option<Self>> {
        let text =
            KernelText::load(path).with_context(|| format!("cannot use {path:?} as vmlinux"))?;
        let is_other = fs::read("/sys/kernel/notes").is_ok_and(|notes| text.contradicts(&notes));
        ensure!(
            !is_other,
            "{path:?} is not the running kernel; give its own vmlinux, or --no-vmlinux"
        );

        let Some(text) = text.running_at().or(given) else {
            log(format_args!(
                "oprofiled: /proc/kallsyms gives no addresses, so the kernel's samples get no \
                 names; set kernel.kptr_restrict to 1, or give --kernel-range"
            ));
            return Ok(None);
        };
        Ok(Some(Self {
            path: path.canonicalize()?,
            mtime: path.metadata()?.mtime() as u64,
            text,
        }))
    }
}

/// An image, in a form that is cheap to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place<'a> {
    Vmlinux,
    Module(&'a str),
    UnknownKernel,
    File(u64),
    Anonymous { region: Region, tgid: u64 },
}

impl Place<'_> {
    pub fn is_kernel(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Anonymous { .. })
    }

    pub fn anonymous_start(&self) -> u64 {
        match self {
            Self::Anonymous { region, .. } => region.start,
            _ => 0,
        }
    }
}

/// The kernel's code, as it lies during one read.
pub struct Places<'a> {
    vmlinux: Option<&'a Vmlinux>,
    pub modules: Modules,
}

impl<'a> Places<'a> {
    pub fn now(vmlinux: Option<&'a Vmlinux>) -> Self {
        Self {
            vmlinux,
            modules: vmlinux.map_or_else(Modules::default, |_| Modules::loaded()),
        }
    }

    /// The place of an address in process `tgid`, and its key in the sample file there.
    pub fn find(&self, image: Image, address: u64, tgid: u64) -> Option<(Place<'_>, u64)> {
        Some(match image {
            Image::File(cookie) => (Place::File(cookie), address),
            Image::Anonymous(region) => {
                let region = region?;
                let offset = address.checked_sub(region.start)?;
                (Place::Anonymous { region, tgid }, offset)
            }
            Image::Kernel => match (self.vmlinux, self.modules.find(address)) {
                (Some(vmlinux), _) if vmlinux.text.contains(&address) => {
                    (Place::Vmlinux, address - vmlinux.text.start)
                }
                (_, Some((name, offset))) => (Place::Module(name), offset),
                _ => (Place::UnknownKernel, address),
            },
        })
    }
}
