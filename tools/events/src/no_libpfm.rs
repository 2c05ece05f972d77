// SPDX-License-Identifier: MIT OR Apache-2.0

//! What stands in for libpfm4 in a build without it.

use crate::{CatalogueEntry, Encoding, Processor};
use anyhow::{bail, Result};

pub(crate) const WHY_MISSING: Option<&str> = Some(
    "these tools were built without libpfm4. Give a generic name such as CPU_CYCLES, or a raw \
     code such as r11; or build them with --features libpfm",
);

pub(crate) struct Libpfm;

impl Libpfm {
    pub(crate) fn open(name: Option<&str>) -> Result<Self> {
        match (name, WHY_MISSING) {
            (Some(name), Some(why)) => bail!("there is no table for {name:?}: {why}"),
            _ => Ok(Self),
        }
    }

    pub(crate) fn known() -> Vec<Processor> {
        Vec::new()
    }

    pub(crate) fn processor(&self) -> Option<Processor> {
        None
    }

    pub(crate) fn entries(&self) -> Vec<CatalogueEntry> {
        Vec::new()
    }

    pub(crate) fn encode(&self, _name: &str) -> Option<Encoding> {
        None
    }
}
