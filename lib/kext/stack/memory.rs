// SPDX-License-Identifier: GPL-2.0

//! What the walker of a stack has to go by. This file needs no kernel, and is tested on the host.

/// Memory that may be unmapped, or hostile.
pub(crate) trait Memory {
    /// Fills `bytes` from `address` on, or returns `false`.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;
}

/// The registers that say where interrupted code came from.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    /// The next instruction.
    pub(crate) address: u64,
    /// The register that a call sets, and which is free for other uses once it has been saved.
    pub(crate) link: u64,
    /// The register that leads to the innermost frame.
    pub(crate) frame: u64,
}

/// How far into a function it is worth looking for the making of a frame.
#[cfg_attr(
    not(any(target_arch = "aarch64", target_arch = "s390x")),
    allow(dead_code)
)]
pub(crate) const LONGEST_LEAF: u64 = 1024;

pub(crate) fn read<const N: usize>(memory: &impl Memory, address: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    memory.read(address, &mut bytes).then_some(bytes)
}
