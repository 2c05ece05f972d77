// SPDX-License-Identifier: MIT OR Apache-2.0

//! Going from frame to frame, and back to the last guess if that leads nowhere.

use crate::{
    guesses, hotspot, plain,
    state::{FrameState, Stack, Step},
    AddressSpace, Code, End, Frame, Snapshot, Unwound,
};

/// A guess is right once so many frames have followed it.
const FRAMES_THAT_CONFIRM: usize = 8;
/// The steps that wrong guesses may waste, beyond one for each frame.
const SPARE_STEPS: usize = 64;

const USUAL_FRAMES: usize = 40;

/// A frame that is still to be looked at.
struct Pending {
    /// How many frames lie within it.
    depth: usize,
    state: FrameState,
    code: Code,
}

/// Finds the running function and up to `most` callers.
pub fn unwind(snapshot: &Snapshot<'_>, most: usize, space: &mut impl AddressSpace) -> Unwound {
    match walk(snapshot, most, true, space) {
        // That frame may need a register which plain rules have not kept track of.
        Unwound {
            end: End::UnknownFrame,
            ..
        } => walk(snapshot, most, false, space),
        unwound => unwound,
    }
}

fn walk(
    snapshot: &Snapshot<'_>,
    most: usize,
    takes_plain_rules: bool,
    space: &mut impl AddressSpace,
) -> Unwound {
    let stack = Stack::of(snapshot);
    let mut pending = vec![Pending {
        depth: 0,
        state: FrameState::of(snapshot),
        code: space.code_at(snapshot.address).unwrap_or(Code::Unreadable),
    }];
    let mut frames = Vec::with_capacity(USUAL_FRAMES);
    // The number of frames before the first guess that is not yet confirmed.
    let mut certain = None;
    let mut has_missed = false;
    for _ in 0..most.saturating_mul(2).saturating_add(SPARE_STEPS) {
        let Some(Pending {
            depth,
            mut state,
            code,
        }) = pending.pop()
        else {
            break;
        };
        if certain.is_some_and(|certain| depth >= certain + FRAMES_THAT_CONFIRM) {
            (certain, has_missed) = (None, false);
            pending.clear();
        }
        // This guess may be right, and then the next would leave a caller out.
        if matches!(code, Code::Unreadable) {
            pending.clear();
        }
        // Even a stack that is too deep needs its guesses confirmed.
        if depth > most && certain.is_none_or(|certain| certain > most) {
            return end_with(frames, most, End::TooDeep);
        }
        frames.truncate(depth);
        if takes_plain_rules && certain.is_none() && matches!(code, Code::File(..)) {
            if plain::follow(&mut state, &mut frames, most, &stack, space) {
                return end_with(frames, most, End::Whole);
            }
            if frames.len() > depth {
                pending.extend(look_at(frames.len(), state, space));
                continue;
            }
        }
        let (step, method) = step(&state, &code, &stack, space);
        let address = state.site();
        frames.push(Frame { address, method });

        let mut enter = |caller| enter(depth + 1, caller, &state, &stack, space);
        let known = pending.len();
        match step {
            Some(Step::End(end)) => return end_with(frames, most, end),
            Some(Step::Caller(caller)) if caller.address == 0 && certain.is_none() => {
                return end_with(frames, most, End::Whole)
            }
            Some(Step::Caller(caller)) => pending.extend(enter(caller)),
            Some(Step::Guesses(callers)) => {
                pending.extend(callers.into_iter().rev().filter_map(enter));
                certain.get_or_insert(depth + 1);
            }
            None => {}
        }
        // A wrong guess, too, can point beyond the copy.
        let is_credible = certain.is_none() || depth >= FRAMES_THAT_CONFIRM;
        has_missed |= stack.take_miss() && pending.len() == known && is_credible;
    }
    frames.truncate(certain.unwrap_or(usize::MAX));
    let end = match has_missed {
        true => End::BeyondCopy,
        false => End::UnknownFrame,
    };
    end_with(frames, most, end)
}

fn end_with(mut frames: Vec<Frame>, most: usize, end: End) -> Unwound {
    let is_too_deep = frames.len() > most.saturating_add(1);
    frames.truncate(most.saturating_add(1));
    let end = if is_too_deep { End::TooDeep } else { end };
    Unwound { frames, end }
}

/// What lies beyond a frame, and the Java method that the interpreter runs in it.
fn step(
    state: &FrameState,
    code: &Code,
    stack: &Stack<'_>,
    space: &mut impl AddressSpace,
) -> (Option<Step>, Option<u64>) {
    let step = match code {
        Code::Java(code) => return hotspot::step(*code, state, stack, space),
        Code::File(table, offset) => match table.rules_at(*offset) {
            Some(rules) => rules.step(state, stack),
            None => Some(guesses::callers(state, false, stack, space)),
        },
        Code::Generated => Some(guesses::callers(state, true, stack, space)),
        // Its frames are most likely of no kind that could be guessed.
        Code::Unreadable => None,
    };
    (step, None)
}

/// Makes `caller` the next frame, unless it cannot have called `callee`.
fn enter(
    depth: usize,
    mut caller: FrameState,
    callee: &FrameState,
    stack: &Stack<'_>,
    space: &mut impl AddressSpace,
) -> Option<Pending> {
    // The stack pointer must rise, or unwinding could loop. An interrupted leaf may have no frame,
    // and a signal's handler may have a stack of its own.
    let has_risen = stack.pointer_of(&caller) > stack.pointer_of(callee);
    (has_risen || callee.is_interrupted || caller.is_interrupted).then_some(())?;
    caller.address = stack.machine.without_signature(caller.address);
    look_at(depth, caller, space)
}

/// Finds the code of a caller.
fn look_at(depth: usize, mut caller: FrameState, space: &mut impl AddressSpace) -> Option<Pending> {
    let mut code = space.code_at(caller.site())?;
    // A signal handler returns to the start of a trampoline, and no call lies before that.
    if let (Code::File(table, offset), false) = (&mut code, caller.is_interrupted) {
        if table.is_trampoline(offset.wrapping_add(1)) {
            (caller.is_interrupted, *offset) = (true, offset.wrapping_add(1));
        }
    }
    Some(Pending {
        depth,
        state: caller,
        code,
    })
}
