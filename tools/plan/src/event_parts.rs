// SPDX-License-Identifier: MIT OR Apache-2.0

//! The syntax that the events of all sources share.

use crate::number::parse_flag;
use anyhow::{ensure, Context, Result};

/// `NAME[:COUNT[:MASK[:KERNEL[:USER]]]]`. An empty part is one that is not given.
pub struct EventParts<'a> {
    pub name: &'a str,
    pub count: Option<&'a str>,
    pub mask: Option<&'a str>,
    pub kernel: bool,
    pub user: bool,
}

impl<'a> EventParts<'a> {
    pub fn of(text: &'a str) -> Result<Self> {
        let parts: Vec<&str> = text.split(':').map(str::trim).collect();
        ensure!(
            parts.len() <= 5,
            "{text:?} has too many parts; write NAME:COUNT:MASK:KERNEL:USER"
        );
        let part = |index: usize| parts.get(index).copied().filter(|part| !part.is_empty());
        let flag = |index: usize| part(index).map_or(Ok(true), parse_flag);
        let kernel = flag(3).context("Invalid KERNEL flag")?;
        let user = flag(4).context("Invalid USER flag")?;
        ensure!(
            kernel || user,
            "{text:?} asks for neither the kernel nor programs; set KERNEL or USER to 1"
        );
        Ok(Self {
            name: parts[0],
            count: part(1),
            mask: part(2),
            kernel,
            user,
        })
    }
}
