// SPDX-License-Identifier: MIT OR Apache-2.0

//! How a kernel can tell that it runs on the CPU that a table is for.

use crate::{ibm_z::Generation, Processor};

/// What a CPU says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuIdentity {
    /// The architecture, as the kernel's build system calls it.
    pub architecture: &'static str,
    /// The model numbers that fit. On arm64, a model is the implementer << 12 | the part; on
    /// powerpc, the PVR's version; on s390, the machine type; on x86_64, the family << 8 | the
    /// model.
    pub models: Vec<u32>,
}

const ARM: [(&str, &[u32]); 10] = [
    ("arm_ac53", &[0x41d03]),
    ("arm_ac57", &[0x41d07]),
    ("arm_n1", &[0x41d0c]),
    ("arm_v1", &[0x41d40]),
    ("arm_n2", &[0x41d49]),
    ("arm_v2", &[0x41d4f]),
    ("arm_thunderx2", &[0x42516, 0x430af]),
    ("arm_a64fx", &[0x46001]),
    ("arm_kunpeng", &[0x48d01]),
    ("arm_xgene", &[0x50000]),
];

const POWER: [(&str, &[u32]); 10] = [
    ("ppc970", &[0x39, 0x3c, 0x45]),
    ("ppc970mp", &[0x44]),
    ("power4", &[0x35, 0x38]),
    ("power5", &[0x3a]),
    ("power5p", &[0x3b]),
    ("power6", &[0x3e]),
    ("power7", &[0x3f, 0x4a]),
    ("power8", &[0x4b, 0x4c, 0x4d]),
    ("power9", &[0x4e]),
    ("power10", &[0x80]),
];

const INTEL: [(&str, &[u32]); 19] = [
    ("snb", &[0x62a]),
    ("snb_ep", &[0x62d]),
    ("ivb", &[0x63a]),
    ("ivb_ep", &[0x63e]),
    ("hsw", &[0x63c, 0x645, 0x646]),
    ("hsw_ep", &[0x63f]),
    ("bdw", &[0x63d, 0x647]),
    ("bdw_ep", &[0x64f, 0x656]),
    ("skl", &[0x64e, 0x65e, 0x68e, 0x69e, 0x6a5, 0x6a6]),
    ("skx", &[0x655]),
    ("clx", &[0x655]),
    ("icl", &[0x66c, 0x67d, 0x67e, 0x68c, 0x68d, 0x69d, 0x6a7]),
    ("icx", &[0x66a]),
    ("spr", &[0x68f]),
    ("emr", &[0x6cf]),
    ("slm", &[0x637, 0x64c, 0x64d]),
    ("glm", &[0x65c, 0x65f]),
    ("tmt", &[0x686, 0x696]),
    ("knl", &[0x657]),
];

fn amd(name: &str) -> Option<Vec<u32>> {
    Some(match name {
        "amd64_fam17h_zen1" => (0x1700..0x1730).collect(),
        "amd64_fam17h_zen2" => (0x1730..0x1800).collect(),
        "amd64_fam19h_zen3" => (0x1900..0x1910).chain(0x1920..0x1960).collect(),
        "amd64_fam19h_zen4" => (0x1910..0x1920).chain(0x1960..0x1a00).collect(),
        _ => return None,
    })
}

impl Processor {
    /// How to recognise this CPU. `None` for the oldest x86 CPUs, and for a table of a whole
    /// architecture.
    pub fn identity(&self) -> Option<CpuIdentity> {
        let find = |table: &[(&str, &[u32])]| {
            Some(table.iter().find(|(name, _)| *name == self.name)?.1.into())
        };
        let candidates = [
            ("arm64", find(&ARM)),
            ("powerpc", find(&POWER)),
            ("x86_64", find(&INTEL).or_else(|| amd(&self.name))),
            (
                "s390",
                Generation::named(&self.name).map(|generation| generation.machine_types),
            ),
        ];
        let identity = |(architecture, models): (_, Option<_>)| {
            Some(CpuIdentity {
                architecture,
                models: models?,
            })
        };
        candidates.into_iter().find_map(identity)
    }
}
