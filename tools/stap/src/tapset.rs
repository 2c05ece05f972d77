// SPDX-License-Identifier: MIT OR Apache-2.0

//! Writing the tapset: the part that every script shares, and the aliases for one script's events.

use crate::script::{ProbeKind, ProbePoint};
use crate::target::TargetCpu;
use std::{collections::BTreeSet, fs, io, path::Path};

const HEADER: &str = include_str!("../../../include/linux/oprofile_counter.h");
const COUNTERS: &str = include_str!("tapset/perfctr.stp");
const DECIMALS: &str = include_str!("tapset/decimal.stp");

/// A probe that pulls the counters' tapset, and so its checks, into a script.
pub const PRELUDE: &str = "probe begin(-9223372036854775807) { _perfctr_hook_into_module() }";

pub fn write(
    directory: &Path,
    points: &[ProbePoint],
    target: Option<&TargetCpu>,
) -> io::Result<()> {
    fs::create_dir(directory)?;
    fs::write(directory.join("opstap_decimal.stp"), DECIMALS)?;
    let counters = format!(
        "%{{\n{HEADER}\n{}%}}\n{COUNTERS}\n{}",
        tables(points, target),
        aliases(points)
    );
    fs::write(directory.join("opstap_perfctr.stp"), counters)
}

/// The C macros that describe the counters and the CPU. Each `setup` has a row, and so a token, of
/// its own.
fn tables(points: &[ProbePoint], target: Option<&TargetCpu>) -> String {
    let mut text = String::from("#define PERFCTR_REQUESTS");
    for point in points.iter().filter(|point| point.kind == ProbeKind::Count) {
        let encoding = point.event.encoding;
        let flags = [
            (point.kernel, "KERNEL"),
            (point.user, "USER"),
            (point.follows_task, "TASK"),
        ];
        let flags = flags
            .iter()
            .filter(|(is_on, _)| *is_on)
            .map(|(_, name)| format!("OPROFILE_COUNTER_{name}"));
        text += &format!(
            " {{ \"{}\", {{ .type = {}, .config = {:#x}, .config1 = {:#x}, .flags = {} }} }},",
            point.alias,
            encoding.kind,
            encoding.config,
            encoding.config1,
            flags.collect::<Vec<_>>().join(" | ")
        );
    }
    text += "\n";
    if let Some(TargetCpu {
        processor,
        identity,
    }) = target
    {
        let models: Vec<_> = identity
            .models
            .iter()
            .map(|model| format!("{model:#x}"))
            .collect();
        text += &format!(
            "#define PERFCTR_TARGET {:?}\n#define PERFCTR_ARCHITECTURE {:?}\n#define PERFCTR_MODELS {}\n",
            processor.name,
            identity.architecture,
            models.join(", ")
        );
    }
    text
}

fn aliases(points: &[ProbePoint]) -> String {
    let alias = |point: &ProbePoint| {
        let (name, encoding) = (&point.alias, point.event.encoding);
        let filter = match (point.kernel, point.user) {
            (true, false) => "if (user_mode()) next",
            (false, true) => "if (!user_mode()) next",
            _ => "",
        };
        match point.kind {
            ProbeKind::Sample => format!("probe {name} = perf.type({}).config({:#x}) {{ {filter} }}\n", encoding.kind, encoding.config),
            ProbeKind::Count => format!("probe {name} = begin(-9223372036854775806) {{ token = _perfctr_claim(\"{name}\") }}\n"),
        }
    };
    points
        .iter()
        .map(alias)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}
