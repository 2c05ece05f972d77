// SPDX-License-Identifier: MIT OR Apache-2.0

//! perf's numbers for a program's registers, and DWARF's.

use linux_perf_event_reader::Regs;

/// A kind of machine whose stacks can be unwound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    S390x,
    Arm64,
    X86_64,
}

/// perf's numbers of x86-64's registers in DWARF's order, up to the instruction pointer.
const X86_64: [u64; 17] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8];

impl Architecture {
    /// The architecture that `uname -m` calls `machine`.
    pub fn named(machine: &str) -> Option<Self> {
        match machine {
            "s390x" | "s390" => Some(Self::S390x),
            "aarch64" | "arm64" => Some(Self::Arm64),
            "x86_64" | "x86" => Some(Self::X86_64),
            _ => None,
        }
    }

    /// perf's number for a register that DWARF numbers below 32.
    fn perf_number(self, dwarf: u64) -> Option<u64> {
        match (self, dwarf) {
            // DWARF lists the even floating-point registers of each eight before the odd ones.
            (Self::S390x, 16..) => Some(16 + (dwarf & 8 | (dwarf & 3) << 1 | (dwarf & 4) >> 2)),
            (Self::S390x | Self::Arm64, _) => Some(dwarf),
            (Self::X86_64, _) => X86_64.get(dwarf as usize).copied(),
        }
    }

    /// perf's numbers for the instruction pointer and the stack pointer.
    fn pointers(self) -> [u64; 2] {
        match self {
            Self::S390x => [33, 15],
            Self::Arm64 => [32, 31],
            Self::X86_64 => [8, 7],
        }
    }

    /// The registers to ask for with each copy of a stack.
    pub fn register_mask(self) -> u64 {
        let numbers = (0..32).filter_map(|dwarf| self.perf_number(dwarf));
        numbers
            .chain(self.pointers())
            .fold(0, |mask, number| mask | 1 << number)
    }

    /// The instruction pointer, the stack pointer, and all registers by their numbers in DWARF.
    pub fn read(self, registers: &Regs<'_>) -> Option<(u64, u64, [u64; 32])> {
        let [address, stack] = self.pointers().map(|number| registers.get(number));
        let get = |dwarf: usize| registers.get(self.perf_number(dwarf as u64)?);
        Some((
            address?,
            stack?,
            std::array::from_fn(|dwarf| get(dwarf).unwrap_or(0)),
        ))
    }

    /// Spoils the registers that the kernel has not saved for a sample of user mode. On IBM Z, the
    /// floating-point ones are those of the last switch, and could give a false caller.
    pub fn forget_stale(self, registers: &mut [u64; 32]) {
        if self == Self::S390x {
            // No code or stack lies at this address, whereas 0 would mark the outermost function.
            registers[16..].fill(1);
        }
    }

    /// Reads a word of a stack.
    pub fn word(self, bytes: [u8; 8]) -> u64 {
        match self {
            Self::S390x => u64::from_be_bytes(bytes),
            Self::X86_64 => u64::from_le_bytes(bytes),
            // A return address may be signed in its upper bits.
            Self::Arm64 => u64::from_le_bytes(bytes) & ((1 << 48) - 1),
        }
    }
}
