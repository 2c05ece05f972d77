// SPDX-License-Identifier: GPL-2.0

//! Which bits of an arm64 return address are the address. Those above may hold a signature.

/// Code lies within 48 bits, even where addresses have more.
pub(crate) const ADDRESS_BITS: u32 = match kernel::bindings::CONFIG_ARM64_VA_BITS {
    bits @ ..48 => bits,
    _ => 48,
};
