// SPDX-License-Identifier: MIT OR Apache-2.0

//! The stubs of x86-64, with or without marks for indirect branch tracking.

use super::Stub;

const LONGEST: u8 = 24;

pub(super) fn decode(code: &[u8], address: u64, is_first: bool) -> Option<Stub> {
    let (mut stub, mut offset, mut pushes) = (Stub::at(address, 0), 0u8, 0);
    let mut is_done = false;
    while !is_done {
        let (length, is_push) = match *code.get(offset.into()..)? {
            _ if offset >= LONGEST => return None,
            // `endbr64`
            [0xf3, 0x0f, 0x1e, 0xfa, ..] if offset == 0 => (4, false),
            // The prefix `bnd`
            [0xf2, 0xff | 0xe9, ..] => (1, false),
            // `mov $INDEX,%r11d`
            [0x41, 0xbb, ..] => (6, false),
            // `push %r11`
            [0x41, 0x53, ..] => (2, true),
            // `push $INDEX`
            [0x68, ..] => (5, true),
            // `push HANDLE(%rip)`. The code that calls the loader is entered with the index pushed.
            [0xff, 0x35, ..] => {
                stub.pushed_before = if is_first && pushes == 0 { 8 } else { 0 };
                (6, true)
            }
            // `jmp *SLOT(%rip)`. The path of the first call may follow.
            [0xff, 0x25, a, b, c, d, ref rest @ ..] => {
                let distance = i64::from(i32::from_le_bytes([a, b, c, d])) + i64::from(offset + 6);
                stub.slot = address.checked_add_signed(distance).filter(|_| pushes == 0);
                is_done = pushes > 0 || rest.first() != Some(&0x68);
                (6, false)
            }
            // The jump to the code that calls the loader.
            [0xe9, ..] if pushes > 0 => {
                is_done = true;
                (5, false)
            }
            _ => return None,
        };
        offset += length;
        if is_push {
            *stub.pushes.get_mut(pushes)? = (offset, 8);
            pushes += 1;
        }
    }
    stub.length = offset.next_multiple_of(8);
    Some(stub)
}
