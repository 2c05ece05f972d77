// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where the running kernel and its modules lie.

use crate::{identify_notes, Error, Kallsyms};
use object::{Object, ObjectSection, ObjectSymbol};
use std::{
    fs::{self, File},
    io::BufReader,
    ops::Range,
    path::Path,
};

/// The running kernel's build id.
pub fn running_kernel_id() -> Option<String> {
    identify_notes(&fs::read("/sys/kernel/notes").ok()?)
}

/// The address of the running kernel's code, or `None` if the kernel hides its addresses.
pub fn running_kernel_start() -> Option<u64> {
    Kallsyms::text_start(BufReader::new(File::open(Kallsyms::PATH).ok()?))
}

/// What a vmlinux says about the kernel's code.
#[derive(Debug)]
pub struct KernelText {
    size: u64,
}

impl KernelText {
    /// Reads `vmlinux`.
    pub fn load(vmlinux: &Path) -> Result<Self, Error> {
        let data = crate::open(vmlinux)?;
        let elf = object::File::parse(&data)?;
        Ok(Self {
            size: elf.section_by_name(".text").ok_or(Error::NoText)?.size(),
        })
    }

    /// Where the code of `vmlinux` lay in a boot that had `symbol` at `address`.
    pub fn relocated(vmlinux: &Path, symbol: &[u8], address: u64) -> Option<Range<u64>> {
        let data = crate::open(vmlinux).ok()?;
        let elf = object::File::parse(&data).ok()?;
        let shift = address.wrapping_sub(elf.symbol_by_name_bytes(symbol)?.address());
        let text = elf.section_by_name(".text")?;
        let start = text.address().wrapping_add(shift);
        Some(start..start.checked_add(text.size())?)
    }

    /// Where the code lies in this boot. `None` if the kernel hides its addresses.
    pub fn running_at(&self) -> Option<Range<u64>> {
        let start = running_kernel_start()?;
        Some(start..start.checked_add(self.size)?)
    }
}

/// A module in the running kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedModule {
    /// The module's name.
    pub name: String,
    /// The addresses of the module's code. The range may be too long.
    pub code: Range<u64>,
}

fn address(text: &str) -> Option<u64> {
    let address = u64::from_str_radix(text.trim().strip_prefix("0x")?, 16);
    address.ok().filter(|&address| address != 0)
}

impl LoadedModule {
    /// The loaded modules whose addresses the kernel shows.
    pub fn all() -> Vec<Self> {
        Self::parse_list(&fs::read_to_string("/proc/modules").unwrap_or_default())
    }

    /// Reads `list`, which has the format of `/proc/modules`, and sorts the modules by address.
    ///
    /// A module's size there includes its data, which lies elsewhere, so each range is cut at the
    /// next module. The `procfs` crate does not give the addresses.
    pub fn parse_list(list: &str) -> Vec<Self> {
        let module = |line: &str| {
            let [name, size, _users, _used_by, _state, start, ..] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let start = address(start)?;
            Some(Self {
                name: name.into(),
                code: start..start.checked_add(size.parse().ok()?)?,
            })
        };
        let mut modules: Vec<_> = list.lines().filter_map(module).collect();
        modules.sort_by_key(|module| module.code.start);
        let mut next = u64::MAX;
        for module in modules.iter_mut().rev() {
            module.code.end = module.code.end.min(next);
            next = module.code.start;
        }
        modules
    }

    /// The module's build id and the address of its `.text`, before which s390 puts its linkage
    /// tables.
    pub fn identify(&self) -> Option<(String, u64)> {
        let directory = Path::new("/sys/module").join(&self.name);
        let id = identify_notes(&fs::read(directory.join("notes/.note.gnu.build-id")).ok()?)?;
        let text = address(&fs::read_to_string(directory.join("sections/.text")).ok()?)?;
        self.code.contains(&text).then_some((id, text))
    }
}
