// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finds a thread's callers in a copy of its stack, on s390x, arm64 and x86-64.
//!
//! A [`Snapshot`] holds the registers and the top of the stack at the moment of a sample. A
//! [`FrameTable`] holds the `.eh_frame` rules of one image. [`unwind`] steps from frame to frame,
//! asks its caller for the table of each address, and returns the call sites as [`Unwound`].
//!
//! Any user can make the daemon unwind a file, so every read and every loop here has a limit.
//!
//! ```
//! use oprofile_unwind::{unwind, FrameTable, Snapshot};
//! use std::{fs::File, rc::Rc};
//!
//! let program = File::open(std::env::current_exe()?)?;
//! let table = Rc::new(FrameTable::load(program, |_build_id| true)?);
//!
//! // The thread stopped at an address that maps the ELF header, which no rule covers.
//! let snapshot = Snapshot { address: 0x1000, registers: [0; 32], start: 0x8000, stack: &[0; 64] };
//! let unwound = unwind(&snapshot, 16, |address| Some((table.clone(), address.checked_sub(0x1000)?)));
//! assert!(unwound.calls.is_empty() && !unwound.is_whole);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod limited_reader;
mod signals;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, EndianSlice, Endianity, EvaluationResult,
    Register, RegisterRule, RunTimeEndian, UnwindContext, UnwindExpression, UnwindSection, Value,
    Vendor,
};
use limited_reader::LimitedReader;
use object::{Architecture, Object, ObjectSection, ObjectSegment};
use oprofile_symbols::frame_entries::{self, LONGEST_TABLE};
use signals::Trampoline;
use std::{fs::File, ops::Range, rc::Rc};

const REGISTERS: usize = 32;
// Any user can make the daemon read a file, so both memory and work are bounded.
const MOST_READ: u64 = 256 << 20;
const MOST_SEGMENTS: usize = 64;
const MOST_OPERATIONS: u32 = 100;

/// Why an image cannot be used for unwinding.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read, or its build cannot be identified.
    #[error(transparent)]
    Unreadable(#[from] oprofile_symbols::Error),
    /// The file is not ELF, or is damaged.
    #[error("not a valid ELF file: {0}")]
    Elf(#[from] object::Error),
    /// The file is not the build that was sampled.
    #[error("it is of another build")]
    OtherBuild,
    /// The unwinder does not know the machine's calling conventions.
    #[error("stacks of {0:?} cannot be unwound")]
    Architecture(Architecture),
    /// The `.eh_frame` section exceeds the size limit.
    #[error("its .eh_frame is too long")]
    TooLong,
}

/// A thread at one moment.
pub struct Snapshot<'a> {
    /// The address of the thread's next instruction.
    pub address: u64,
    /// The thread's registers, by their numbers in DWARF.
    pub registers: [u64; REGISTERS],
    /// The address that `stack` was copied from.
    pub start: u64,
    /// A copy of the innermost part of the thread's stack.
    pub stack: &'a [u8],
}

/// The callers that [`unwind`] has found.
#[derive(Debug, PartialEq, Eq)]
pub struct Unwound {
    /// An address within each call, innermost first.
    pub calls: Vec<u64>,
    /// Whether the stack is complete: the last call lies in a function that has no caller.
    pub is_whole: bool,
}

/// The parts of a calling convention that differ between machines.
#[derive(Clone, Copy)]
struct Conventions {
    stack_pointer: usize,
    /// How far a frame's address lies above the caller's stack pointer.
    bias: u64,
    /// The bits of a return address without arm64's pointer signature.
    address_mask: u64,
}

/// The `.eh_frame` of one image.
pub struct FrameTable {
    bytes: Vec<u8>,
    bases: BaseAddresses,
    endian: RunTimeEndian,
    architecture: Architecture,
    conventions: Conventions,
    /// The file offsets of each segment, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// The first address of each entry, and its offset. Static programs often have no such index.
    entries: Vec<(u64, usize)>,
    trampolines: Vec<Trampoline>,
}

/// One function's registers. Those that its callees have not kept are unknown.
#[derive(Clone)]
struct FrameState {
    address: u64,
    registers: [Option<u64>; REGISTERS],
    /// Whether the function was interrupted at `address`, rather than waiting for a call to return
    /// there.
    is_interrupted: bool,
}

impl FrameState {
    fn get(&self, register: Register) -> Option<u64> {
        *self.registers.get(usize::from(register.0))?
    }

    /// An address within the current instruction. A return address is moved back, because it may
    /// lie in the next function.
    fn site(&self) -> u64 {
        self.address.wrapping_sub((!self.is_interrupted).into())
    }
}

enum Step {
    Caller(Box<FrameState>),
    Outermost,
}

impl FrameTable {
    /// Reads the unwinding table of `file`, if `is_right` accepts the file's build id.
    pub fn load(file: File, is_right: impl FnOnce(&str) -> bool) -> Result<Self, Error> {
        if !is_right(&oprofile_symbols::identify(&file)?) {
            return Err(Error::OtherBuild);
        }
        let data = LimitedReader::new(file, MOST_READ);
        let elf = object::File::parse(&data)?;
        let (stack_pointer, bias, address_mask) = match elf.architecture() {
            Architecture::S390x => (15, 160, u64::MAX),
            Architecture::Aarch64 => (31, 0, (1 << 48) - 1),
            Architecture::X86_64 => (7, 0, u64::MAX),
            other => return Err(Error::Architecture(other)),
        };
        // arm64's vDSO has no `.eh_frame`, but its signal trampoline is still needed.
        let (bytes, address) = match elf.section_by_name(".eh_frame") {
            Some(section) if section.size() > LONGEST_TABLE => return Err(Error::TooLong),
            Some(section) => (section.data()?, section.address()),
            None => (&[][..], 0),
        };
        let segments = elf.segments().take(MOST_SEGMENTS).map(|segment| {
            let (offset, length) = segment.file_range();
            (offset..offset.saturating_add(length), segment.address())
        });
        let mut table = Self {
            bytes: bytes.into(),
            bases: BaseAddresses::default().set_eh_frame(address),
            endian: frame_entries::byte_order(elf.is_little_endian()),
            architecture: elf.architecture(),
            conventions: Conventions {
                stack_pointer,
                bias,
                address_mask,
            },
            segments: segments.collect(),
            entries: Vec::new(),
            trampolines: Trampoline::all_of(&elf),
        };
        if table.architecture == Architecture::Aarch64 {
            frame_entries::remove_arm64_letters(&mut table.bytes, table.endian);
        }
        table.entries = table.index();
        Ok(table)
    }

    /// The bytes of memory that the table takes.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.entries[..]) + size_of_val(&self.segments[..])
    }

    fn section(&self) -> EhFrame<EndianSlice<'_, RunTimeEndian>> {
        let mut section = EhFrame::new(&self.bytes, self.endian);
        section.set_address_size(8);
        if self.architecture == Architecture::Aarch64 {
            section.set_vendor(Vendor::AArch64);
        }
        section
    }

    fn index(&self) -> Vec<(u64, usize)> {
        let (table, mut index) = (EndianSlice::new(&self.bytes, self.endian), Vec::new());
        frame_entries::for_each(&self.section(), table, &self.bases, |entry| {
            index.push((entry.initial_address(), entry.offset()));
        });
        index.sort_unstable();
        index
    }

    fn address_of(&self, offset: u64) -> Option<u64> {
        let (offsets, first) = self
            .segments
            .iter()
            .find(|(offsets, _)| offsets.contains(&offset))?;
        first.checked_add(offset - offsets.start)
    }

    fn trampoline_at(&self, offset: u64) -> Option<&Trampoline> {
        let address = self.address_of(offset)?;
        self.trampolines
            .iter()
            .find(|it| it.addresses.contains(&address))
    }

    /// Finds the caller of `state`. `offset` is the position of the current instruction in the
    /// file.
    fn step(
        &self,
        offset: u64,
        state: &FrameState,
        snapshot: &Snapshot<'_>,
        context: &mut UnwindContext<usize>,
    ) -> Option<Step> {
        let address = self.address_of(offset)?;
        let read = |address: u64| {
            let offset = usize::try_from(address.checked_sub(snapshot.start)?).ok()?;
            Some(
                self.endian
                    .read_u64(snapshot.stack.get(offset..)?.get(..8)?),
            )
        };
        if let Some(trampoline) = self.trampoline_at(offset) {
            let stack_pointer = state.registers[self.conventions.stack_pointer]?;
            return Some(Step::Caller(
                trampoline.interrupted(stack_pointer, read)?.into(),
            ));
        }

        let position = self.entries.partition_point(|(start, _)| *start <= address);
        let (section, offset) = (self.section(), self.entries[position.checked_sub(1)?].1);
        let entry = section
            .fde_from_offset(&self.bases, EhFrameOffset(offset), EhFrame::cie_from_offset)
            .ok()?;
        let row = entry
            .unwind_info_for_address(&section, &self.bases, context, address)
            .ok()?;

        let evaluate = |expression: UnwindExpression<usize>, first: Option<u64>| {
            let mut evaluation = expression
                .get(&section)
                .ok()?
                .evaluation(entry.cie().encoding());
            evaluation.set_max_iterations(MOST_OPERATIONS);
            first
                .into_iter()
                .for_each(|first| evaluation.set_initial_value(first));
            let mut need = evaluation.evaluate();
            loop {
                need = match need.ok()? {
                    EvaluationResult::Complete => {
                        return evaluation.value_result()?.to_u64(!0).ok()
                    }
                    EvaluationResult::RequiresRegister { register, .. } => {
                        evaluation.resume_with_register(Value::Generic(state.get(register)?))
                    }
                    EvaluationResult::RequiresMemory {
                        address, size: 8, ..
                    } => evaluation.resume_with_memory(Value::Generic(read(address)?)),
                    _ => return None,
                };
            }
        };
        let frame = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                state.get(register)?.checked_add_signed(offset)?
            }
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        };
        let recover = |register: Register| match row.register(register) {
            RegisterRule::Undefined | RegisterRule::SameValue => state.get(register),
            RegisterRule::Offset(offset) => read(frame.checked_add_signed(offset)?),
            RegisterRule::ValOffset(offset) => frame.checked_add_signed(offset),
            RegisterRule::Register(other) => state.get(other),
            RegisterRule::Expression(expression) => read(evaluate(expression, Some(frame))?),
            RegisterRule::ValExpression(expression) => evaluate(expression, Some(frame)),
            _ => None,
        };

        // gimli reports a missing rule as "undefined". A function that has made a call has a rule
        // for its return address, unless it is the outermost.
        let link = entry.cie().return_address_register();
        if !state.is_interrupted && row.register(link) == RegisterRule::Undefined {
            return Some(Step::Outermost);
        }
        let Conventions {
            stack_pointer,
            bias,
            address_mask,
        } = self.conventions;
        let mut caller = FrameState {
            address: recover(link)? & address_mask,
            registers: std::array::from_fn(|number| recover(Register(number as u16))),
            is_interrupted: entry.is_signal_trampoline(),
        };
        if !caller.is_interrupted
            || row.register(Register(stack_pointer as u16)) == RegisterRule::Undefined
        {
            caller.registers[stack_pointer] = frame.checked_sub(bias);
        }
        // The stack pointer must rise, or unwinding could loop. Only an interrupted leaf may have
        // no frame.
        let has_risen = caller.registers[stack_pointer] > state.registers[stack_pointer];
        match caller.address {
            0 => Some(Step::Outermost),
            _ => (has_risen || state.is_interrupted).then(|| Step::Caller(caller.into())),
        }
    }
}

/// Finds up to `most` calls. `locate` gives the table of an address, and its offset in that file.
pub fn unwind(
    snapshot: &Snapshot<'_>,
    most: usize,
    mut locate: impl FnMut(u64) -> Option<(Rc<FrameTable>, u64)>,
) -> Unwound {
    let mut state = FrameState {
        address: snapshot.address,
        registers: snapshot.registers.map(Some),
        is_interrupted: true,
    };
    let (mut calls, mut context) = (Vec::new(), UnwindContext::new());
    loop {
        let found = locate(state.site());
        match found.and_then(|(table, offset)| table.step(offset, &state, snapshot, &mut context)) {
            Some(Step::Caller(caller)) if calls.len() < most => state = *caller,
            step => {
                let is_whole = matches!(step, Some(Step::Outermost));
                return Unwound { calls, is_whole };
            }
        }
        // A signal handler returns to the start of a trampoline, and no call lies before that.
        let next = locate(state.address);
        state.is_interrupted |=
            next.is_some_and(|(table, offset)| table.trampoline_at(offset).is_some());
        calls.push(state.site());
    }
}
