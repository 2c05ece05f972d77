// SPDX-License-Identifier: MIT OR Apache-2.0

//! The recorded kernel and its modules, and where their names are to come from.

use crate::finder::Finder;
use anyhow::Result;
use oprofile_backend_perf::{KernelMapping, Summary};
use oprofile_collect::RecordedMachine;
use oprofile_store::{BuildId, Machine, SessionDir};
use oprofile_symbols::{open_regular, running_kernel_id, Kallsyms, KernelText, LoadedModule};
use std::{
    fs::File,
    io::BufReader,
    ops::Range,
    path::{Path, PathBuf},
};

const KERNEL: &[u8] = b"[kernel.kallsyms]";

/// The machine, and its kernel's image if that is at hand. Otherwise the kernel's functions are
/// saved in `session`, if they can be had.
pub fn describe(
    summary: &Summary,
    finder: &Finder,
    session: &SessionDir,
) -> Result<(RecordedMachine, Option<PathBuf>)> {
    let (kernels, modules): (Vec<_>, Vec<_>) = summary
        .kernel
        .iter()
        .partition(|it| it.name.starts_with(KERNEL));
    let mut machine = RecordedMachine {
        description: Machine {
            host: summary.host.clone(),
            model: summary.processor.clone(),
            kernel: summary.release.clone(),
            backend: "perf record".into(),
            ..Machine::default()
        },
        architecture: summary.machine.clone(),
        modules: modules
            .into_iter()
            .map(|mapping| module(mapping, summary))
            .collect(),
        ..RecordedMachine::default()
    };
    // Where the kernel hides its addresses from the user, perf records zeros.
    let Some(kernel) = kernels.first().filter(|kernel| kernel.reference != 0) else {
        return Ok((machine, None));
    };
    let symbol = &kernel.name[KERNEL.len()..];
    let recorded_id = (kernel.build_id.as_ref())
        .or(summary.build_ids.get(KERNEL))
        .cloned();
    let is_running = |kallsyms: &Kallsyms| {
        let is_same_boot = finder.is_local && kallsyms.address_of(symbol) == Some(kernel.reference);
        let is_same_release =
            rustix::system::uname().release().to_bytes() == summary.release.as_bytes();
        match &recorded_id {
            Some(_) => recorded_id == running_kernel_id(),
            None => is_same_boot && is_same_release,
        }
    };
    let read = |file| {
        Kallsyms::read(BufReader::new(file), true)
            .ok()
            .filter(|it| it.code().is_some())
    };
    let cached =
        || read(open_regular(&Finder::in_perfs_cache(recorded_id.as_ref()?, "kallsyms")?).ok()?);
    let running = || read(File::open(Kallsyms::PATH).ok()?).filter(is_running);
    let kallsyms = cached().or_else(running);

    let id = recorded_id
        .clone()
        .or_else(|| kallsyms.as_ref().and(running_kernel_id()));
    machine.kernel_id = id.clone().and_then(|id| id.try_into().ok());
    if let Some((functions, text)) =
        kallsyms.and_then(|it| Some((it.kernel()?, relocated(&it, symbol, kernel.reference)?)))
    {
        if let Some(id) = &machine.kernel_id {
            session.save_symbols(id, &functions, text.end - text.start)?;
        }
        machine.kernel_text = text;
        return Ok((machine, None));
    }
    let vmlinux = id.and_then(|id| find_vmlinux(finder, &id, &summary.release));
    let text = vmlinux
        .as_ref()
        .and_then(|path| KernelText::relocated(path, symbol, kernel.reference));
    machine.kernel_text = text.clone().unwrap_or_default();
    Ok((machine, text.and(vmlinux)))
}

/// Where the kernel's code lay in a boot that had `symbol` at `address`.
fn relocated(kallsyms: &Kallsyms, symbol: &[u8], address: u64) -> Option<Range<u64>> {
    let (shift, code) = (
        address.wrapping_sub(kallsyms.address_of(symbol)?),
        kallsyms.code()?,
    );
    let start = code.start.wrapping_add(shift);
    Some(start..start.checked_add(code.end.checked_sub(code.start)?)?)
}

fn find_vmlinux(finder: &Finder, id: &str, release: &str) -> Option<PathBuf> {
    let paths = [
        "/boot/vmlinux".into(),
        format!("/boot/vmlinux-{release}"),
        format!("/usr/lib/debug/boot/vmlinux-{release}"),
        format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
        format!("/lib/modules/{release}/build/vmlinux"),
    ];
    finder.build(id, &paths.each_ref().map(Path::new))
}

fn module(mapping: &KernelMapping, summary: &Summary) -> (LoadedModule, BuildId) {
    let path = String::from_utf8_lossy(&mapping.name);
    let file = path.rsplit('/').next().unwrap_or_default();
    let stem = file
        .trim_matches(['[', ']'])
        .split(".ko")
        .next()
        .unwrap_or_default();
    // The kernel writes its modules' names so, and they become parts of paths.
    let plain = |letter: char| {
        if letter.is_ascii_alphanumeric() {
            letter
        } else {
            '_'
        }
    };
    let name =
        Some(String::from_iter(stem.chars().take(64).map(plain))).filter(|name| !name.is_empty());
    let id = (mapping.build_id.as_ref()).or(summary.build_ids.get(&mapping.name));
    (
        LoadedModule {
            name: name.unwrap_or("module".into()),
            code: mapping.addresses.clone(),
        },
        id.and_then(|id| id.clone().try_into().ok())
            .unwrap_or_else(BuildId::unknown),
    )
}
