// SPDX-License-Identifier: MIT OR Apache-2.0

//! The parts of a calling convention that differ between machines.

/// A kind of machine whose stacks can be unwound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// IBM Z.
    S390x,
    /// 64-bit Arm.
    Arm64,
    /// 64-bit x86.
    X86_64,
}

// Registers go by their numbers in DWARF.
impl Machine {
    /// The machine that `uname -m` calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "s390x" | "s390" => Some(Self::S390x),
            "aarch64" | "arm64" => Some(Self::Arm64),
            "x86_64" | "x86" => Some(Self::X86_64),
            _ => None,
        }
    }

    pub(crate) fn stack_pointer(self) -> usize {
        match self {
            Self::S390x => 15,
            Self::Arm64 => 31,
            Self::X86_64 => 7,
        }
    }

    pub(crate) fn frame_pointer(self) -> usize {
        match self {
            Self::S390x => 11,
            Self::Arm64 => 29,
            Self::X86_64 => 6,
        }
    }

    /// The register that a call leaves the return address in. x86-64 pushes it instead.
    pub(crate) fn link(self) -> Option<usize> {
        match self {
            Self::S390x => Some(14),
            Self::Arm64 => Some(30),
            Self::X86_64 => None,
        }
    }

    /// How far the address of a frame, as DWARF has it, lies above the caller's stack pointer.
    pub(crate) fn frame_bias(self) -> u64 {
        match self {
            Self::S390x => 160,
            Self::Arm64 | Self::X86_64 => 0,
        }
    }

    /// A return address without arm64's pointer signature.
    #[inline]
    pub(crate) fn without_signature(self, address: u64) -> u64 {
        match self {
            Self::Arm64 => address & ((1 << 48) - 1),
            Self::S390x | Self::X86_64 => address,
        }
    }
}
