// SPDX-License-Identifier: MIT OR Apache-2.0

//! The callers that code without rules may have, such as a PLT stub or V8's generated code.

use crate::{
    state::{FrameState, Stack, Step},
    AddressSpace, Code, Machine,
};

/// A link register that points so near to the running code is left from a call that this has made.
const NEAR: u64 = 16 << 10;

/// What V8's entry from C has in place of its caller's frame pointer, on s390x.
const NO_FRAME: u64 = u64::MAX;

pub(crate) fn callers(
    state: &FrameState,
    is_generated: bool,
    stack: &Stack<'_>,
    space: &mut impl AddressSpace,
) -> Step {
    let leaf = (state.is_interrupted)
        .then(|| stack.caller_of_leaf(state))
        .flatten();
    let framed = stack.caller_by_frame_pointer(state);
    if stack.machine == Machine::X86_64 {
        // One word lies below the return address in a prologue, and in CPython's trampolines.
        let small = stack.pointer_of(state).and_then(|pointer| {
            let caller = stack.caller_above(state, pointer.checked_add(16)?)?;
            let is_in_prologue = state.is_interrupted && stack.read(pointer, 0) == state.get(6);
            let is_trampoline = is_generated
                && matches!(space.code_at(caller.site()), Some(Code::File(table, offset))
                    if table.rules_at(offset).is_some());
            (is_in_prologue || is_trampoline).then_some(caller)
        });
        return Step::guesses([leaf, small, framed]);
    }

    let (framed, chained) = match stack.machine {
        Machine::S390x => (
            (caller_of_v8_entry(state, stack).or_else(|| caller_of_v8_pattern(state, stack)))
                .or(framed),
            caller_by_back_chain(state, stack),
        ),
        _ => (framed, None),
    };
    let is_link_stale = leaf.as_ref().is_some_and(|leaf| {
        let is_saved = |caller: &FrameState| caller.address == leaf.address;
        leaf.address.abs_diff(state.address) < NEAR || framed.iter().chain(&chained).any(is_saved)
    });
    match is_link_stale {
        true => Step::guesses([framed, chained, leaf]),
        false => Step::guesses([leaf, framed, chained]),
    }
}

/// Above its frame pointer, V8's entry has saved r6 to r15, and then f8 to f15.
fn caller_of_v8_entry(state: &FrameState, stack: &Stack<'_>) -> Option<FrameState> {
    let record = state.get(Machine::S390x.frame_pointer())?;
    (record >= stack.pointer_of(state)? && stack.read(record, 0)? == NO_FRAME).then_some(())?;
    let mut caller = caller_with_saved_registers(record.checked_add(8)?, stack)?;
    caller.set(15, record.checked_add(8 + 18 * 8));
    Some(caller)
}

/// The code of a regular expression saves registers as C does, and its frame pointer is its caller's
/// stack pointer.
fn caller_of_v8_pattern(state: &FrameState, stack: &Stack<'_>) -> Option<FrameState> {
    let pointer = state.get(Machine::S390x.frame_pointer())?;
    (pointer > stack.pointer_of(state)? && stack.read(pointer, 120)? == pointer).then_some(())?;
    let caller = caller_with_saved_registers(pointer.checked_add(48)?, stack)?;
    Some(caller.with(15, Some(pointer)))
}

/// The caller of a function that is compiled with `-mbackchain`.
fn caller_by_back_chain(state: &FrameState, stack: &Stack<'_>) -> Option<FrameState> {
    let pointer = stack.pointer_of(state)?;
    let chain = stack.read(pointer, 0).filter(|chain| *chain > pointer)?;
    // The function has saved r15 with the others, which tells a chain from a stale word.
    (stack.read(chain, 120)? == chain).then_some(())?;
    Some(
        state
            .returned_to(stack.read(chain, 112)?)
            .with(15, Some(chain)),
    )
}

/// The caller whose r6 to r14 lie at `address`, on s390x.
pub(crate) fn caller_with_saved_registers(address: u64, stack: &Stack<'_>) -> Option<FrameState> {
    let saved = |number: usize| stack.read(address, 8 * (number as i64 - 6));
    let mut caller = FrameState::waiting_at(saved(14)?);
    (6..=14).for_each(|number| caller.set(number, saved(number)));
    Some(caller)
}
