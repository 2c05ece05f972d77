// SPDX-License-Identifier: MIT OR Apache-2.0

//! The frames that lie at fixed distances from the stack or the frame pointer, as nearly all do.
//!
//! Such a rule is worked out once for each address, and then costs two loads. It keeps track of no
//! other register, since few frames need one.

use crate::{
    state::{FrameState, Stack},
    AddressSpace, Frame, Machine,
};

/// How to find the caller at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlainRule {
    base: Base,
    /// The distances to the caller's stack pointer, to the return address, and to the saved frame
    /// pointer.
    pointer: i32,
    link: i32,
    frame: i32,
    saves_frame: bool,
}

/// What the distances count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Base {
    StackPointer,
    FramePointer,
    /// The function has no caller, if it has made a call.
    Outermost,
}

impl PlainRule {
    pub(crate) const OUTERMOST: Self = Self {
        base: Base::Outermost,
        pointer: 0,
        link: 0,
        frame: 0,
        saves_frame: false,
    };

    /// The rule of a frame whose caller's stack pointer, return address and frame pointer lie at
    /// these distances from the register `base`.
    pub(crate) fn new(
        machine: Machine,
        base: usize,
        [pointer, link]: [i64; 2],
        frame: Option<i64>,
    ) -> Option<Self> {
        Some(Self {
            base: match base {
                _ if base == machine.stack_pointer() => Base::StackPointer,
                _ => (base == machine.frame_pointer()).then_some(Base::FramePointer)?,
            },
            pointer: pointer.try_into().ok()?,
            link: link.try_into().ok()?,
            frame: frame.unwrap_or(0).try_into().ok()?,
            saves_frame: frame.is_some(),
        })
    }
}

/// Adds to `frames` for as long as they are plain, and no more than `most`. If it has added any,
/// `state` is then that of the next frame. Returns whether the last one has no caller.
// Inside its caller, the loop's values no longer fit the registers.
#[inline(never)]
pub(crate) fn follow(
    state: &mut FrameState,
    frames: &mut Vec<Frame>,
    most: usize,
    stack: &Stack<'_>,
    space: &mut impl AddressSpace,
) -> bool {
    let (machine, first) = (stack.machine, frames.len());
    let Some(mut pointer) = stack.pointer_of(state) else {
        return false;
    };
    let (mut address, mut frame) = (state.site(), state.get(machine.frame_pointer()));
    let mask = machine.without_signature(u64::MAX);
    for depth in first..=most {
        let Some(rule) = space.plain_rule_at(address) else {
            break;
        };
        let method = None;
        let base = match (rule.base, frame) {
            (Base::StackPointer, _) => pointer,
            (Base::FramePointer, Some(frame)) => frame,
            (Base::Outermost, _) if depth > first || !state.is_interrupted => {
                frames.push(Frame { address, method });
                return true;
            }
            _ => break,
        };
        let at = |distance: i32| base.wrapping_add_signed(distance.into());
        let above = at(rule.pointer);
        let Some(link) = stack.word_at(at(rule.link)).filter(|_| above > pointer) else {
            break;
        };
        if rule.saves_frame {
            let Some(saved) = stack.word_at(at(rule.frame)) else {
                break;
            };
            frame = Some(saved);
        }
        frames.push(Frame { address, method });
        if link == 0 {
            return true;
        }
        (address, pointer) = ((link & mask).wrapping_sub(1), above);
    }
    if frames.len() > first {
        *state = FrameState::waiting_at(address.wrapping_add(1))
            .with(machine.stack_pointer(), Some(pointer))
            .with(machine.frame_pointer(), frame);
    }
    false
}
