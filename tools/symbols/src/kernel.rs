// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where the running kernel and its modules lie.

use crate::Error;
use object::{Object, ObjectSection};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{BufRead, BufReader},
    ops::Range,
    path::Path,
};

/// What a vmlinux says about the kernel's code.
#[derive(Debug)]
pub struct KernelText {
    size: u64,
    build_id: Option<Vec<u8>>,
}

impl KernelText {
    /// Reads `vmlinux`.
    pub fn load(vmlinux: &Path) -> Result<Self, Error> {
        let data = crate::open(vmlinux)?;
        let elf = object::File::parse(&data)?;
        Ok(Self {
            size: elf.section_by_name(".text").ok_or(Error::NoText)?.size(),
            build_id: elf.build_id()?.filter(|id| !id.is_empty()).map(Vec::from),
        })
    }

    /// Whether `notes`, the contents of `/sys/kernel/notes`, are those of another build.
    pub fn contradicts(&self, notes: &[u8]) -> bool {
        self.build_id
            .as_ref()
            .is_some_and(|id| !notes.windows(id.len()).any(|window| window == id))
    }

    /// Where the code lies in this boot. `None` if the kernel hides its addresses.
    pub fn running_at(&self) -> Option<Range<u64>> {
        self.locate(BufReader::new(File::open("/proc/kallsyms").ok()?))
    }

    /// Where the code lies by `kallsyms`, the contents of `/proc/kallsyms`.
    pub fn locate(&self, kallsyms: impl BufRead) -> Option<Range<u64>> {
        let line = kallsyms
            .lines()
            .map_while(Result::ok)
            .find(|line| line.ends_with(" _stext"))?;
        let start = u64::from_str_radix(line.split(' ').next()?, 16)
            .ok()
            .filter(|&start| start != 0)?;
        Some(start..start.checked_add(self.size)?)
    }
}

#[derive(Debug)]
struct Module {
    name: String,
    size: u64,
    /// The address of `.text`. On s390, the module's linkage tables come before it.
    text: u64,
}

/// The loaded modules, by their base addresses.
#[derive(Debug, Default)]
pub struct Modules(BTreeMap<u64, Module>);

impl Modules {
    /// Asks the running kernel. Modules whose addresses it hides are passed over.
    pub fn loaded() -> Self {
        let text_of =
            |name: &str| fs::read_to_string(format!("/sys/module/{name}/sections/.text")).ok();
        Self::parse(
            &fs::read_to_string("/proc/modules").unwrap_or_default(),
            text_of,
        )
    }

    /// Reads `list`, as in `/proc/modules`. `text_of` gives the address of a module's `.text`.
    pub fn parse(list: &str, text_of: impl Fn(&str) -> Option<String>) -> Self {
        let address = |text: &str| {
            u64::from_str_radix(text.trim().strip_prefix("0x")?, 16)
                .ok()
                .filter(|&address| address != 0)
        };
        let module = |line: &str| {
            let [name, size, _users, _used_by, _state, base, ..] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let module = Module {
                name: name.into(),
                size: size.parse().ok()?,
                text: address(&text_of(name)?)?,
            };
            Some((address(base)?, module))
        };
        Self(list.lines().filter_map(module).collect())
    }

    /// The module at `address`, and the offset from its `.text`, which wraps below that.
    ///
    /// A module's size includes its data, which lies elsewhere, so the nearest base wins.
    pub fn find(&self, address: u64) -> Option<(&str, u64)> {
        let (base, module) = self.0.range(..=address).next_back()?;
        (address - base < module.size).then_some((&module.name, address.wrapping_sub(module.text)))
    }
}
