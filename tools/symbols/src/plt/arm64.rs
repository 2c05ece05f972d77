// SPDX-License-Identifier: MIT OR Apache-2.0

//! The stubs of arm64, with or without branch target marks and signed pointers.

use super::Stub;

const BTI_C: u32 = 0xd503_245f;
/// `stp x16, x30, [sp, #-16]!`, which begins the code that calls the loader.
const PUSH: u32 = 0xa9bf_7bf0;
const AUTIA1716: u32 = 0xd503_219f;
const BR_X17: u32 = 0xd61f_0220;
const NOP: u32 = 0xd503_201f;
const LONGEST: u8 = 32;

/// Reads one instruction after another.
struct Instructions<'a> {
    code: &'a [u8],
    offset: u8,
}

impl Instructions<'_> {
    /// Takes the next instruction, if its bits under `mask` are `bits`.
    fn take(&mut self, mask: u32, bits: u32) -> Option<u32> {
        let word = u32::from_le_bytes(*self.code.get(self.offset.into()..)?.first_chunk()?);
        (word & mask == bits && self.offset < LONGEST).then(|| {
            self.offset += 4;
            word
        })
    }

    fn skip(&mut self, word: u32) -> bool {
        self.take(!0, word).is_some()
    }
}

pub(super) fn decode(code: &[u8], address: u64, _is_first: bool) -> Option<Stub> {
    let (mut code, mut stub) = (Instructions { code, offset: 0 }, Stub::at(address, 0));
    code.skip(BTI_C);
    let calls_loader = code.skip(PUSH);
    if calls_loader {
        stub.pushes[0] = (code.offset, 16);
    }
    // `adrp x16, PAGE; ldr x17, [x16, #OFFSET]; add x16, x16, #OFFSET`
    let own_page = address.checked_add(code.offset.into())? & !0xfff;
    let adrp = code.take(0x9f00_001f, 0x9000_0010)?;
    let ldr = code.take(0xffc0_03ff, 0xf940_0211)?;
    code.take(0xffc0_03ff, 0x9100_0210);
    code.skip(AUTIA1716);
    code.take(!0, BR_X17)?;
    while code.skip(NOP) {}

    let pages = (adrp >> 5 & 0x7_ffff) << 2 | adrp >> 29 & 3;
    let pages = i64::from((pages << 11).cast_signed() >> 11);
    let distance = (pages << 12) + 8 * i64::from(ldr >> 10 & 0xfff);
    stub.slot = own_page
        .checked_add_signed(distance)
        .filter(|_| !calls_loader);
    stub.length = code.offset;
    Some(stub)
}
