// SPDX-License-Identifier: MIT OR Apache-2.0

//! The stubs of s390x. None of them moves the stack pointer.

use super::Stub;

pub(super) fn decode(code: &[u8], address: u64, is_first: bool) -> Option<Stub> {
    match *code {
        // `stg %r1,56(%r15)` begins the code that calls the loader.
        [0xe3, 0x10, 0xf0, 0x38, 0x00, 0x24, ..] if is_first => Some(Stub::at(address, 32)),
        // `larl %r1,SLOT; lg %r1,0(%r1)`
        [0xc0, 0x10, a, b, c, d, 0xe3, 0x10, 0x10, 0x00, 0x00, 0x04, ref rest @ ..] => {
            let length = match rest {
                // `br %r1`, and then `basr %r1,%r0`, which begins the path of the first call.
                [0x07, 0xf1, 0x0d, 0x10, ..] => 32,
                // `br %r1` or `basr %r0,%r1`
                [0x07, 0xf1, ..] | [0x0d, 0x01, ..] => 16,
                _ => return None,
            };
            let distance = 2 * i64::from(i32::from_be_bytes([a, b, c, d]));
            let slot = address.checked_add_signed(distance);
            Some(Stub {
                slot,
                ..Stub::at(address, length)
            })
        }
        _ => None,
    }
}
