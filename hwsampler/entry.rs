// SPDX-License-Identifier: GPL-2.0

//! The basic sampling entry. This file needs no kernel, and is tested on the host.

/// A field of an entry's first doubleword, by IBM's numbering: bit 0 is the most significant.
struct Field {
    first: u32,
    last: u32,
}

const fn bits(first: u32, last: u32) -> Field {
    Field { first, last }
}

impl Field {
    /// `value` in its place.
    const fn of(self, value: u16) -> u64 {
        (value as u64) << (63 - self.last)
    }

    const fn mask(self) -> u64 {
        (u64::MAX >> self.first) & (u64::MAX << (63 - self.last))
    }
}

/// The format code, which is zero until the entry has been stored.
const FORMAT: Field = bits(0, 15);
/// The number of distinct instructions that completed in the sampled cycle.
const UNIQUE_INSTRUCTIONS: Field = bits(20, 23);
/// The PSW's bit for dynamic address translation.
const TRANSLATION: Field = bits(26, 26);
/// The PSW's wait-state bit.
const WAIT: Field = bits(27, 27);
/// The PSW's problem-state bit, which is set in user mode.
const PROBLEM_STATE: Field = bits(28, 28);
/// The PSW's address-space control.
const ADDRESS_SPACE: Field = bits(29, 30);
/// Set if the entry's other fields are not valid.
const INVALID: Field = bits(31, 31);
/// The configuration level, which tells the partition from its guests.
const LEVEL: Field = bits(32, 33);
/// The host indicator.
const HOST: Field = bits(34, 34);
/// Set if the machine withholds what was running.
const LIMITED: Field = bits(35, 35);
/// The primary address-space number.
const PRIMARY_ASN: Field = bits(48, 63);

/// The format code of a basic entry.
const FORMAT_BASIC: u16 = 1;
/// The configuration level on a machine that does not report it.
const LEVEL_UNREPORTED: u16 = 0;
/// The configuration level of the partition itself.
const LEVEL_PARTITION: u16 = 1;
/// Linux gives the partition itself this ASN, so that old machines can tell it from its guests.
const HOST_ASN: u16 = 0xffff;

/// Nearly every entry has these bits, so they are tested first, and at once.
const ORDINARY: u64 = FORMAT.of(FORMAT_BASIC) | LEVEL.of(LEVEL_PARTITION);
const ORDINARY_MASK: u64 =
    FORMAT.mask() | WAIT.mask() | INVALID.mask() | LEVEL.mask() | LIMITED.mask();

/// The bits that [`Entry::kind`] looks at.
const KIND_MASK: u64 = ORDINARY_MASK | PROBLEM_STATE.mask() | PRIMARY_ASN.mask();

/// What a CPU was doing when it sampled itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Running a user program.
    User,
    /// Running the kernel.
    Kernel,
    /// Waiting.
    Idle,
    /// Running a KVM guest. The address is the guest's, and the thread is its virtual CPU.
    Guest,
    /// Running something that the machine does not disclose. That is no fault, and no loss.
    Limited,
    /// Unknown: the entry is marked invalid, or is not in the basic format.
    Invalid,
}

/// One sample, as the hardware stored it.
#[derive(Clone, Copy, Debug)]
pub struct Entry(pub(crate) [u64; Entry::WORDS]);

impl Entry {
    pub(crate) const WORDS: usize = 4;

    #[inline]
    fn get(&self, field: Field) -> u16 {
        (self.0[0] << field.first >> (63 - field.last + field.first)) as u16
    }

    /// Whether an entry that begins with `first_word` has been stored.
    #[inline]
    pub(crate) fn is_stored(first_word: u64) -> bool {
        Self([first_word, 0, 0, 0]).get(FORMAT) != 0
    }

    /// Whether `other` is sure to have the same kind, mode and thread.
    #[inline]
    pub fn is_like(&self, other: &Self) -> bool {
        (self.0[0] ^ other.0[0]) & KIND_MASK == 0
            && self.host_parameter() == other.host_parameter()
            && self.guest_parameter() == other.guest_parameter()
    }

    /// Classifies the sample. No other field of a limited or invalid one means anything.
    #[inline]
    pub fn kind(&self) -> Kind {
        if self.0[0] & ORDINARY_MASK != ORDINARY {
            if self.get(FORMAT) != FORMAT_BASIC || self.get(INVALID) != 0 {
                return Kind::Invalid;
            } else if self.get(LIMITED) != 0 {
                return Kind::Limited;
            } else if self.get(WAIT) != 0 {
                return Kind::Idle;
            } else if self.is_guest() {
                return Kind::Guest;
            }
        }
        if self.problem_state() {
            Kind::User
        } else {
            Kind::Kernel
        }
    }

    #[inline]
    fn is_guest(&self) -> bool {
        match self.get(LEVEL) {
            LEVEL_PARTITION => false,
            LEVEL_UNREPORTED => self.guest_parameter() != 0 || self.primary_asn() != HOST_ASN,
            _ => true,
        }
    }

    /// The address of the instruction.
    #[inline]
    pub fn address(&self) -> u64 {
        self.0[1]
    }

    /// The id of the running thread, in the initial pid namespace.
    #[inline]
    pub fn tid(&self) -> u32 {
        self.host_parameter() as u32
    }

    /// Whether the CPU was in user mode; for a guest's sample, in the guest's.
    #[inline]
    pub fn problem_state(&self) -> bool {
        self.get(PROBLEM_STATE) != 0
    }

    /// The number of distinct instructions that completed in the sampled cycle.
    #[inline]
    pub fn unique_instructions(&self) -> u8 {
        self.get(UNIQUE_INSTRUCTIONS) as u8
    }

    /// Whether dynamic address translation was on.
    #[inline]
    pub fn translation(&self) -> bool {
        self.get(TRANSLATION) != 0
    }

    /// The PSW's address-space control.
    #[inline]
    pub fn address_space(&self) -> u8 {
        self.get(ADDRESS_SPACE) as u8
    }

    /// 1 for the partition, 2 for a guest, and 0 on machines that do not tell.
    #[inline]
    pub fn configuration_level(&self) -> u8 {
        self.get(LEVEL) as u8
    }

    /// The host indicator.
    #[inline]
    pub fn host_indicator(&self) -> bool {
        self.get(HOST) != 0
    }

    /// The primary address-space number. It does not identify a Linux process.
    #[inline]
    pub fn primary_asn(&self) -> u16 {
        self.get(PRIMARY_ASN)
    }

    /// The program parameter that a guest has loaded.
    #[inline]
    pub fn guest_parameter(&self) -> u64 {
        self.0[2]
    }

    /// The program parameter that the partition has loaded.
    #[inline]
    pub fn host_parameter(&self) -> u64 {
        self.0[3]
    }
}
