// SPDX-License-Identifier: MIT OR Apache-2.0

//! The frames of the code that HotSpot generates, on s390x and x86-64.
//!
//! A frame that waits for a call is always complete. One that was interrupted may be half built.

use crate::{
    guesses,
    state::{FrameState, Stack, Step},
    AddressSpace, Code, Machine,
};

/// A part of a JVM's code cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JavaCode {
    /// The interpreter.
    Interpreter(InterpreterPart),
    /// The place where the stub through which C calls Java gets its result.
    CallFromC,
    /// A compiled method, or a stub.
    Blob {
        /// The address of its first instruction.
        start: u64,
        /// The bytes of its frame, or 0 if the JVM does not say.
        frame_size: u64,
        /// Whether the prologue has made the frame by this instruction.
        is_past_prologue: bool,
    },
}

/// What a part of the interpreter does with frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpreterPart {
    /// It makes a method's frame.
    Entry,
    /// It runs a bytecode in a complete frame.
    Body,
    /// It removes a frame.
    Exit,
}

/// The register of the bytecode that is being interpreted, on both machines.
const BYTECODE: usize = 13;
/// Where an interpreted frame has that bytecode, from its upper end.
const SAVED_BYTECODE: i64 = -64;

/// What lies beyond a frame, and the method that the interpreter runs in it.
pub(crate) fn step(
    code: JavaCode,
    state: &FrameState,
    stack: &Stack<'_>,
    space: &mut impl AddressSpace,
) -> (Option<Step>, Option<u64>) {
    let method = match code {
        JavaCode::Interpreter(part) => interpreted_method(part, state, stack, space),
        _ => None,
    };
    let is_complete = method.is_some() || code == JavaCode::Interpreter(InterpreterPart::Body);
    let step = match stack.machine {
        Machine::S390x => s390x::step(code, is_complete, state, stack, space),
        Machine::X86_64 => x86_64::step(code, is_complete, state, stack, space),
        Machine::Arm64 => Some(guesses::callers(state, true, stack, space)),
    };
    let is_entering = state.is_interrupted && code == JavaCode::Interpreter(InterpreterPart::Entry);
    let entered = || {
        let register = match stack.machine {
            Machine::S390x => 9,
            Machine::X86_64 => 3,
            Machine::Arm64 => return None,
        };
        state
            .get(register)
            .filter(|method| is_entering && space.is_method(*method, None))
    };
    (step, method.or_else(entered))
}

/// The method of an interpreted frame, if that frame is complete.
fn interpreted_method(
    part: InterpreterPart,
    state: &FrameState,
    stack: &Stack<'_>,
    space: &mut impl AddressSpace,
) -> Option<u64> {
    let pointer = stack.pointer_of(state)?;
    let (upper_end, saved_method) = match stack.machine {
        Machine::S390x => (stack.read(pointer, 0)?, -104),
        Machine::X86_64 => (state.get(x86_64::FRAME_POINTER)?, -24),
        Machine::Arm64 => return None,
    };
    (upper_end.checked_add_signed(saved_method.min(SAVED_BYTECODE))? >= pointer).then_some(())?;
    let method = stack.read(upper_end, saved_method)?;
    // Until a method's own frame is there, the one at hand is a caller's.
    let bytecode = match part != InterpreterPart::Body && state.is_interrupted {
        true => state.get(BYTECODE)?,
        false => stack.read(upper_end, SAVED_BYTECODE)?,
    };
    space.is_method(method, Some(bytecode)).then_some(method)
}

/// Each frame begins with its caller's stack pointer, and then has room for its callee's return address.
mod s390x {
    use super::*;

    /// The interpreter's expression stack. It stays in the caller's frame until after the callee's is made.
    const OPERANDS: usize = 7;
    const LINK: usize = 14;
    const STACK_POINTER: usize = 15;

    pub(super) fn step(
        code: JavaCode,
        is_complete: bool,
        state: &FrameState,
        stack: &Stack<'_>,
        space: &mut impl AddressSpace,
    ) -> Option<Step> {
        let pointer = stack.pointer_of(state)?;
        let caller_at = |pointer| {
            let caller = FrameState::waiting_at(stack.read(pointer, 8)?);
            Some(caller.with(STACK_POINTER, Some(pointer)))
        };
        let chain = stack.read(pointer, 0)?;
        let of_c = || {
            let caller = guesses::caller_with_saved_registers(chain.checked_add(16)?, stack)?;
            Some(caller.with(STACK_POINTER, Some(chain)))
        };
        if code == JavaCode::CallFromC {
            return of_c().map(Step::Caller);
        }
        if is_complete || !state.is_interrupted {
            return caller_at(chain).map(Step::Caller);
        }

        let (leaf, framed) = (stack.caller_of_leaf(state), caller_at(chain));
        let link = state.get(LINK)?;
        let linked = space.code_at(link.wrapping_sub(1));
        let JavaCode::Blob {
            start,
            frame_size: size @ 1..,
            is_past_prologue,
        } = code
        else {
            // A function that has made its frame has saved the link register in its caller's.
            let is_saved = framed.as_ref().is_some_and(|it| it.address == link);
            let has_frame = match code {
                _ if !is_saved => false,
                JavaCode::Interpreter(InterpreterPart::Entry) => state.get(OPERANDS)? >= chain,
                JavaCode::Interpreter(_) => false,
                // The interpreter's calls share return addresses, so this frame may be the caller's.
                _ if matches!(linked, Some(Code::Java(JavaCode::Interpreter(_))))
                    && interpreted_method(InterpreterPart::Body, state, stack, space).is_some() =>
                {
                    return None
                }
                _ => true,
            };
            return Some(match has_frame {
                true => Step::guesses([framed, leaf]),
                false => Step::guesses([leaf, framed, of_c()]),
            });
        };
        let sized = caller_at(pointer.checked_add(size)?).filter(|it| it.address == link);
        // OpenJDK 17 does not say where C2's prologues end, and none says where an epilogue begins.
        // Within a frame, the link register has what the prologue has saved, or the return from a call.
        let is_outside_frame = !is_past_prologue
            || match linked {
                Some(Code::Java(JavaCode::Blob { start: other, .. })) => other != start,
                Some(Code::Java(_) | Code::Unreadable) => true,
                _ => false,
            };
        Some(match is_outside_frame {
            true => Step::guesses([sized, leaf]),
            false => Step::guesses([framed]),
        })
    }
}

/// The interpreter and most stubs keep a frame pointer. Compiled methods have frames of known sizes.
mod x86_64 {
    use super::*;

    pub(super) const FRAME_POINTER: usize = 6;
    const STACK_POINTER: usize = 7;
    /// Where an interpreted frame has its caller's stack pointer, from before it added its locals.
    const SAVED_STACK_POINTER: i64 = -8;
    /// The register that has that pointer while a method is being entered.
    const CALLERS_STACK_POINTER: usize = 13;
    /// The register that holds the return address while the interpreter adds a method's locals.
    const MOVED_RETURN_ADDRESS: usize = 0;
    const POP_FRAME_POINTER: u8 = 0x5d;
    /// A frame pointer that is further from the stack pointer is that of some caller.
    const LARGEST_STUB_FRAME: u64 = 256;

    pub(super) fn step(
        code: JavaCode,
        is_complete: bool,
        state: &FrameState,
        stack: &Stack<'_>,
        space: &mut impl AddressSpace,
    ) -> Option<Step> {
        let pointer = stack.pointer_of(state)?;
        let framed = || stack.caller_by_frame_pointer(state);
        let interpreted = || {
            let saved = stack.read(state.get(FRAME_POINTER)?, SAVED_STACK_POINTER);
            Some(framed()?.with(STACK_POINTER, saved))
        };
        let sized = |size| {
            let above = pointer.checked_add(size)?;
            let caller = stack.caller_above(state, above)?;
            Some(caller.with(FRAME_POINTER, stack.read(above, -16)))
        };
        let is_near = |end: u64| end.wrapping_sub(pointer) < LARGEST_STUB_FRAME;
        let has_own_frame = state.get(FRAME_POINTER).is_some_and(is_near);
        let own = || framed().filter(|_| has_own_frame);
        let leaf = || stack.caller_of_leaf(state);
        Some(match (code, state.is_interrupted) {
            (JavaCode::Interpreter(_), is_interrupted) if is_complete || !is_interrupted => {
                Step::Caller(interpreted()?)
            }
            (JavaCode::CallFromC, _) | (JavaCode::Blob { frame_size: 0, .. }, false) => {
                Step::Caller(framed()?)
            }
            (JavaCode::Blob { frame_size, .. }, false) => Step::Caller(sized(frame_size)?),
            (JavaCode::Interpreter(_), _) => {
                let callers_pointer = state.get(CALLERS_STACK_POINTER);
                let entering = |caller: Option<FrameState>| {
                    Some(caller?.with(STACK_POINTER, callers_pointer.filter(|it| *it >= pointer)))
                };
                let moved = state.get(MOVED_RETURN_ADDRESS);
                Step::guesses([
                    entering(leaf()),
                    entering(moved.map(|address| state.returned_to(address))),
                    interpreted().filter(|_| has_own_frame),
                    entering(sized(16)),
                    leaf(),
                ])
            }
            (JavaCode::Blob { frame_size: 0, .. }, _) => {
                Step::guesses([leaf(), own(), sized(16), framed()])
            }
            // The stack pointer is no multiple of 16 outside the frame, and while C1's code has pushed a register.
            (
                JavaCode::Blob {
                    frame_size,
                    is_past_prologue,
                    ..
                },
                _,
            ) if pointer % 16 != 0 => {
                let pushed = sized(frame_size + 8).filter(|_| is_past_prologue);
                Step::guesses([leaf(), pushed, own()])
            }
            (
                JavaCode::Blob {
                    frame_size,
                    is_past_prologue,
                    ..
                },
                _,
            ) => {
                let is_pushed = stack.read(pointer, 0) == state.get(FRAME_POINTER);
                if !is_past_prologue {
                    let unsaved = stack.caller_above(state, pointer.checked_add(frame_size)?);
                    Step::guesses([sized(16).filter(|_| is_pushed), unsaved, own()])
                } else if space.opcode_at(state.address) == Some(POP_FRAME_POINTER) {
                    Step::guesses([sized(16)])
                } else {
                    Step::guesses([sized(frame_size), sized(16), sized(frame_size + 16), own()])
                }
            }
        })
    }
}
