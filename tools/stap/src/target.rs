// SPDX-License-Identifier: MIT OR Apache-2.0

//! The CPU that a script's module is compiled for.

use crate::{script::ProbePoint, StapArguments};
use anyhow::{ensure, Context, Result};
use oprofile_events::{Catalogue, CpuIdentity, Encoding, Processor};
use std::env;

/// The CPU that a module checks for when it is loaded, because its event codes are that CPU's.
pub struct TargetCpu {
    pub processor: Processor,
    pub identity: CpuIdentity,
}

/// This machine's architecture, as the kernel's build system calls it.
pub fn own_architecture() -> &'static str {
    match env::consts::ARCH {
        "aarch64" => "arm64",
        "powerpc64" => "powerpc",
        "s390x" => "s390",
        other => other,
    }
}

/// The CPU that the module must check for. `None` if the script can run on any CPU, or if ours
/// cannot be recognised.
pub fn choose(
    arguments: &StapArguments,
    catalogue: &Catalogue,
    points: &[ProbePoint],
) -> Result<Option<TargetCpu>> {
    let target = catalogue.processor().and_then(|processor| {
        let identity = processor.identity()?;
        Some(TargetCpu {
            processor,
            identity,
        })
    });
    if let Some(name) = &arguments.target_cpu {
        let target = target.with_context(|| {
            format!(
                "a module could not tell {name} from other CPUs; name a later or a more exact one"
            )
        });
        return target.map(Some);
    }
    let is_specific = |point: &&ProbePoint| point.event.encoding.kind != Encoding::GENERIC;
    let Some(point) = points.iter().find(is_specific) else {
        return Ok(None);
    };
    let wanted = arguments
        .architecture
        .as_deref()
        .unwrap_or(own_architecture());
    ensure!(
        [own_architecture(), env::consts::ARCH].contains(&wanted),
        "{} differs from one CPU to another; say which {wanted} CPU it is for, with --target-cpu",
        point.event.name
    );
    Ok(target)
}
