// SPDX-License-Identifier: MIT OR Apache-2.0

//! The checks of what is read from a process: its stack, and a JVM's memory.

#[allow(dead_code)]
#[path = "../../../tools/hotspot/tests/made_up/mod.rs"]
mod made_up;

use made_up::{MadeUpJvm, CALL, LIBRARY};
use oprofile_hotspot::{Jvm, Window};
use oprofile_unwind::{unwind, AddressSpace, Code, InterpreterPart, JavaCode, Machine, Snapshot};
use std::time::Instant;

/// A JVM's memory may be damaged in any way. Each three bytes of the input are an offset and a value.
pub fn jvm(bytes: &[u8]) {
    let memory = MadeUpJvm::start();
    let (method, bytecode) = memory.load("shop/Cart", "total");
    let code = memory.compile(1, method, method);
    for [high, low, value] in bytes.as_chunks().0 {
        let all = &mut memory.0.borrow_mut().bytes;
        let offset = usize::from(u16::from_be_bytes([*high, *low])) % all.len();
        all[offset] = *value;
    }
    let Ok(mut jvm) = Jvm::open(memory, LIBRARY) else {
        return;
    };
    jvm.survey();
    let now = Instant::now();
    let window = Window { from: now, to: now };
    for address in [0, code, code + CALL - 1, code + 1000, u64::MAX] {
        let name = jvm.name_at(address, &window);
        assert!(name.is_none() || jvm.code_at(address, &window).is_some());
        assert!(jvm
            .callers_at(address, &window)
            .is_none_or(|it| !it.is_empty()));
    }
    let is_method = jvm.is_method(method, Some(bytecode), &window);
    assert!(!is_method || jvm.method_name(method, &window).is_some());
}

/// Each address's lowest bits say what kind of code it lies in.
struct AnyCode;

impl AddressSpace for AnyCode {
    fn code_at(&mut self, address: u64) -> Option<Code> {
        Some(Code::Java(match address % 8 {
            0 => return None,
            1 => return Some(Code::Generated),
            2 => JavaCode::CallFromC,
            3 => JavaCode::Interpreter(InterpreterPart::Entry),
            4 => JavaCode::Interpreter(InterpreterPart::Body),
            kind => JavaCode::Blob {
                start: kind,
                frame_size: address & 0x38,
                is_past_prologue: kind > 5,
            },
        }))
    }

    fn is_method(&mut self, method: u64, _: Option<u64>) -> bool {
        method.is_multiple_of(16)
    }
}

/// Any registers and any stack come to an end. Each byte of the input is a word, near 0 or near the top.
pub fn stack(bytes: &[u8]) {
    let words = Vec::from_iter(bytes.iter().map(|byte| *byte as i8 as u64));
    let Some((registers, stack)) = words.split_first_chunk() else {
        return;
    };
    for machine in [Machine::S390x, Machine::Arm64, Machine::X86_64] {
        let order = match machine {
            Machine::S390x => u64::to_be_bytes,
            _ => u64::to_le_bytes,
        };
        let stack = &Vec::from_iter(stack.iter().copied().flat_map(order));
        for start in [0, u64::MAX - 127] {
            let (address, registers) = (registers[0], *registers);
            let snapshot = Snapshot {
                machine,
                address,
                registers,
                start,
                stack,
            };
            assert!((1..=21).contains(&unwind(&snapshot, 20, &mut AnyCode).frames.len()));
        }
    }
}
