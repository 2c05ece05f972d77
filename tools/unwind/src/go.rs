// SPDX-License-Identifier: MIT OR Apache-2.0

//! The frames of Go's functions, whose sizes its own table has.

use crate::{
    state::{FrameState, Stack, Step},
    End, Machine, PlainRule,
};
use oprofile_symbols::go::GoFrame;

/// The functions that run their argument on the thread's own stack, at whose bottom they lie.
const STACK_SWITCHES: [&[u8]; 4] = [
    b"runtime.systemstack",
    b"runtime.mcall",
    b"runtime.morestack",
    b"runtime.asmcgocall",
];

/// The functions that a signal's handler makes the interrupted code seem to have called.
const INJECTED: [&[u8]; 2] = [b"runtime.asyncPreempt", b"runtime.sigpanic"];

pub(crate) fn plain(frame: GoFrame<'_>, machine: Machine) -> Option<PlainRule> {
    (!frame.switches_stack && !INJECTED.contains(&frame.name)).then_some(())?;
    let (base, size) = (machine.stack_pointer(), i64::try_from(frame.size).ok()?);
    match machine.link() {
        _ if frame.is_outermost => Some(PlainRule::OUTERMOST),
        None => PlainRule::new(machine, base, [size.checked_add(8)?, size], None),
        Some(_) => PlainRule::new(machine, base, [size, 0], None).filter(|_| size > 0),
    }
}

pub(crate) fn step(frame: GoFrame<'_>, state: &FrameState, stack: &Stack<'_>) -> Option<Step> {
    if frame.is_outermost {
        return Some(Step::End(End::Whole));
    }
    if frame.switches_stack && !state.is_interrupted && STACK_SWITCHES.contains(&frame.name) {
        return Some(Step::End(End::OtherStack));
    }
    let (machine, pointer) = (stack.machine, stack.pointer_of(state)?);
    let above = pointer.checked_add(frame.size)?;
    let mut caller = match machine.link() {
        None => stack.caller_above(state, above.checked_add(8)?)?,
        Some(_) if frame.size == 0 => stack.caller_of_leaf(state)?,
        Some(_) => {
            (state.returned_to(stack.read(pointer, 0)?)).with(machine.stack_pointer(), Some(above))
        }
    };
    if INJECTED.contains(&frame.name) {
        caller.is_interrupted = true;
        // The handler has pushed the link register, in a frame of the least size.
        if let Some(link) = machine.link() {
            let least = if machine == Machine::Arm64 { 16 } else { 8 };
            caller.set(link, stack.read(above, 0));
            caller.set(machine.stack_pointer(), above.checked_add(least));
        }
    }
    // The size of such a frame holds only while the function is on its first stack.
    Some(match frame.switches_stack {
        true => Step::Guesses(vec![caller]),
        false => Step::Caller(caller),
    })
}
