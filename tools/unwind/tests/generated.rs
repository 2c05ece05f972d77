// SPDX-License-Identifier: MIT OR Apache-2.0

//! Unwinding made-up stacks of code that has no table.

use oprofile_unwind::*;

const STACK: u64 = 0x8000;
const INTERPRETER: u64 = 0x1000;
/// A compiled method with a frame of 32 bytes, which its first 8 bytes make.
const COMPILED: u64 = 0x2000;
const CALL_FROM_C: u64 = 0x3000;
const GENERATED: u64 = 0x4000;
/// A file that cannot be read, and so the end of each stack here.
const C: u64 = 0x5000;
/// Another method like `COMPILED`, whose JVM does not say where its prologue ends.
const OPTIMIZED: u64 = 0x6000;
const METHOD: u64 = 0x9990;
const BYTECODE: u64 = 0x9999;

struct Space;

impl AddressSpace for Space {
    fn code_at(&mut self, address: u64) -> Option<Code> {
        Some(match address & !0xfff {
            INTERPRETER => Code::Java(JavaCode::Interpreter(InterpreterPart::Body)),
            COMPILED => Code::Java(JavaCode::Blob {
                start: COMPILED,
                frame_size: 32,
                is_past_prologue: address >= COMPILED + 8,
            }),
            OPTIMIZED => Code::Java(JavaCode::Blob {
                start: OPTIMIZED,
                frame_size: 32,
                is_past_prologue: true,
            }),
            CALL_FROM_C => Code::Java(JavaCode::CallFromC),
            GENERATED => Code::Generated,
            C => Code::Unreadable,
            _ => return None,
        })
    }

    fn is_method(&mut self, method: u64, bytecode: Option<u64>) -> bool {
        (method, bytecode) == (METHOD, Some(BYTECODE))
    }
}

/// `words` are pairs of an offset into the stack, and a value.
fn run(machine: Machine, address: u64, set: &[(usize, u64)], words: &[(u64, u64)]) -> Unwound {
    let (mut registers, mut stack) = ([0; 32], vec![0; 1024]);
    set.iter()
        .for_each(|(number, value)| registers[*number] = *value);
    for (offset, value) in words {
        stack[*offset as usize..][..8].copy_from_slice(&match machine {
            Machine::S390x => value.to_be_bytes(),
            _ => value.to_le_bytes(),
        });
    }
    let (start, stack) = (STACK, &stack);
    unwind(
        &Snapshot {
            machine,
            address,
            registers,
            start,
            stack,
        },
        100,
        &mut Space,
    )
}

/// The code of each frame, or its method.
fn kinds(unwound: &Unwound) -> Vec<u64> {
    let kind = |frame: &Frame| frame.method.unwrap_or(frame.address & !0xfff);
    unwound.frames.iter().map(kind).collect()
}

/// So many compiled frames, below an interpreted one that C has called.
fn java(compiled: usize) -> Vec<u64> {
    [vec![COMPILED; compiled], vec![METHOD, CALL_FROM_C, C]].concat()
}

#[test]
fn hotspots_frames_on_s390x_lead_back_to_c() {
    let mut words = Vec::from_iter((0..8).flat_map(|index| {
        let caller = 32 * (index + 1);
        let code = if index < 7 { COMPILED } else { INTERPRETER };
        [(32 * index, STACK + caller), (caller + 8, code + 50)]
    }));
    words.extend([
        (256, STACK + 400),
        (400 - 104, METHOD),
        (400 - 64, BYTECODE),
    ]);
    words.extend([
        (408, CALL_FROM_C + 2),
        (400, STACK + 600),
        (600 + 80, C + 2),
        // An earlier call has left this return address behind.
        (8, OPTIMIZED + 50),
    ]);
    let found = |address, pointer, link| {
        kinds(&run(
            Machine::S390x,
            address,
            &[(15, STACK + pointer), (14, link)],
            &words,
        ))
    };
    assert_eq!(found(COMPILED + 20, 0, 0), java(8));
    // Before its prologue, a method's caller is in the link register.
    assert_eq!(found(COMPILED, 0, COMPILED + 70), java(9));
    assert_eq!(found(INTERPRETER, 256, 0), java(0));
    let optimized = |callers| [vec![OPTIMIZED], java(callers)].concat();
    assert_eq!(found(OPTIMIZED, 0, COMPILED + 70), optimized(8));
    assert_eq!(found(OPTIMIZED + 90, 0, OPTIMIZED + 80), optimized(7));
    // A caller that cannot be read is not left out.
    assert_eq!(found(OPTIMIZED, 0, C + 2), [OPTIMIZED]);
    assert_eq!(found(GENERATED, 0, C + 2), [GENERATED]);
}

#[test]
fn hotspots_frames_on_x86_64_lead_back_to_c() {
    let mut words = Vec::from_iter((1..8).map(|index| (32 * index + 8, COMPILED + 50)));
    words.extend([
        (264, INTERPRETER + 50),
        (256, STACK + 400),
        (400 - 24, METHOD),
    ]);
    words.extend([
        (400 - 64, BYTECODE),
        (400 - 8, STACK + 416),
        (408, CALL_FROM_C + 2),
    ]);
    words.extend([(400, STACK + 600), (608, C + 2)]);
    let found = |address, pointer| {
        kinds(&run(
            Machine::X86_64,
            address,
            &[(7, STACK + pointer)],
            &words,
        ))
    };
    assert_eq!(found(COMPILED + 20, 16), java(8));
    // The method has pushed a register, or has not yet made its frame.
    assert_eq!(found(COMPILED + 20, 8), java(8));
    assert_eq!(found(COMPILED, 40), java(8));
}

#[test]
fn frame_pointers_count_only_if_they_lead_far_enough() {
    let found = |frames: u64, last| {
        let record = |index| {
            [
                (16 * index, STACK + 16 * index + 16),
                (16 * index + 8, GENERATED + 9),
            ]
        };
        let mut words = Vec::from_iter((1..=frames).flat_map(record));
        words.push((16 * frames, last));
        let unwound = run(
            Machine::X86_64,
            GENERATED,
            &[(7, STACK), (6, STACK + 16)],
            &words,
        );
        (unwound.frames.len(), unwound.end)
    };
    assert_eq!(found(3, 0), (1, End::UnknownFrame));
    assert_eq!(found(9, 0), (10, End::UnknownFrame));
    assert_eq!(found(9, STACK + 2000), (10, End::BeyondCopy));
}
