// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finds a thread's callers in a copy of its stack, on s390x, arm64 and x86-64.
//!
//! A [`Snapshot`] holds the registers and the top of the stack at the moment of a sample. [`unwind`]
//! steps from frame to frame, and asks an [`AddressSpace`] what [`Code`] each address lies in. A file's
//! code has a [`FrameTable`], with the rules of `.eh_frame`, `.debug_frame` or Go's table. HotSpot's
//! code has frames of known layouts. For any other code the usual layouts are tried, and such a
//! guess counts only if the frames beyond it bear it out.
//!
//! Any user can make the daemon unwind a file, so every read and every loop here has a limit.
//!
//! ```
//! use oprofile_unwind::{unwind, AddressSpace, Code, End, Machine, Snapshot};
//!
//! struct OnlyGeneratedCode;
//! impl AddressSpace for OnlyGeneratedCode {
//!     fn code_at(&mut self, address: u64) -> Option<Code> {
//!         (0x1000..0x2000).contains(&address).then_some(Code::Generated)
//!     }
//! }
//!
//! // No word of this stack is a return address.
//! let (machine, registers, stack) = (Machine::X86_64, [0; 32], &[0; 64]);
//! let snapshot = Snapshot { machine, address: 0x1000, registers, start: 0x8000, stack };
//! let unwound = unwind(&snapshot, 16, &mut OnlyGeneratedCode);
//! assert_eq!((unwound.frames.len(), unwound.end), (1, End::UnknownFrame));
//! ```

mod dwarf;
mod go;
mod guesses;
mod hotspot;
mod machine;
mod plain;
mod signals;
mod state;
mod table;
mod walk;

pub use hotspot::{InterpreterPart, JavaCode};
pub use machine::Machine;
pub use plain::PlainRule;
pub use table::{Error, FrameTable};
pub use walk::unwind;

use std::rc::Rc;

const REGISTERS: usize = 32;

/// A thread at one moment.
pub struct Snapshot<'a> {
    /// The kind of machine that the thread ran on.
    pub machine: Machine,
    /// The address of the thread's next instruction.
    pub address: u64,
    /// The thread's registers, by their numbers in DWARF.
    pub registers: [u64; REGISTERS],
    /// The address that `stack` was copied from.
    pub start: u64,
    /// A copy of the innermost part of the thread's stack.
    pub stack: &'a [u8],
}

/// What an instruction lies in.
#[derive(Clone)]
pub enum Code {
    /// A file, at this offset.
    File(Rc<FrameTable>, u64),
    /// A file that cannot be read.
    Unreadable,
    /// The code cache of a HotSpot JVM.
    Java(JavaCode),
    /// Other memory without a file.
    Generated,
}

/// What [`unwind`] needs to know of the thread's process.
pub trait AddressSpace {
    /// The code at `address`, or `None` if nothing there can be executed.
    fn code_at(&mut self, address: u64) -> Option<Code>;

    /// What [`FrameTable::plain_rule`] gives for `address`. This only saves time, so it is worth
    /// answering only from a cache.
    fn plain_rule_at(&mut self, _address: u64) -> Option<PlainRule> {
        None
    }

    /// Whether `method` is the address of a Java method, and of one that has a bytecode at
    /// `bytecode` if that is given. A native method has the bytecode 0.
    fn is_method(&mut self, _method: u64, _bytecode: Option<u64>) -> bool {
        false
    }

    /// The first byte of the instruction at `address`, which lies in a JVM's code.
    fn opcode_at(&mut self, _address: u64) -> Option<u8> {
        None
    }
}

/// One function on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// An address within the instruction that the function has reached.
    pub address: u64,
    /// The address of the Java method that the interpreter is running here.
    pub method: Option<u64>,
}

/// Why a stack has no further frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The last function has no caller.
    Whole,
    /// The last function has moved from another stack to this one, as Go's runtime does.
    OtherStack,
    /// There are more callers than were asked for.
    TooDeep,
    /// The next frame lies beyond the copy of the stack.
    BeyondCopy,
    /// Nothing describes the last function's frame.
    UnknownFrame,
}

/// What [`unwind`] has found.
#[derive(Debug, PartialEq, Eq)]
pub struct Unwound {
    /// The function that was running, and then its callers.
    pub frames: Vec<Frame>,
    /// Why there are no more.
    pub end: End,
}
