// SPDX-License-Identifier: MIT OR Apache-2.0

//! All that one file says about the frames of its functions.

use crate::{
    dwarf::{DwarfFrames, Rule},
    go,
    signals::Trampoline,
    state::{FrameState, Stack, Step},
    End, Machine, PlainRule,
};
use object::{Architecture, Object, ObjectSegment};
use oprofile_symbols::{
    go::{GoFrame, GoTable},
    plt::PltStubs,
    LimitedReader,
};
use std::{fs::File, ops::Range, rc::Rc};

// Any user can make the daemon read a file, so both memory and work are bounded.
const MOST_READ: u64 = 256 << 20;
const MOST_SEGMENTS: usize = 64;
/// The most bytes of code at an entry point that no rule describes, such as the dynamic loader's.
const LONGEST_START: u64 = 128;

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
    /// A section of rules exceeds the size limit.
    #[error("its unwinding table is too long")]
    TooLong,
}

/// The unwinding rules of one image.
pub struct FrameTable {
    /// The file offsets of each segment, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// The addresses of the code that the kernel starts the program at.
    start: Range<u64>,
    trampolines: Vec<Trampoline>,
    go: Option<GoTable>,
    stubs: PltStubs,
    dwarf: DwarfFrames,
}

/// What describes the frame at one instruction.
pub(crate) enum Rules<'a> {
    Start,
    Trampoline(&'a Trampoline),
    Go(GoFrame<'a>),
    /// A PLT stub, which has pushed so many bytes.
    Stub(u64),
    Dwarf(&'a DwarfFrames, Rc<Rule>),
}

impl Rules<'_> {
    pub fn step(self, state: &FrameState, stack: &Stack<'_>) -> Option<Step> {
        match self {
            Self::Start => Some(Step::End(End::Whole)),
            Self::Trampoline(trampoline) => trampoline.interrupted(state, stack).map(Step::Caller),
            Self::Go(frame) => go::step(frame, state, stack),
            Self::Stub(0) => stack.caller_of_leaf(state).map(Step::Caller),
            Self::Stub(pushed) => {
                let above = stack.pointer_of(state)?.checked_add(pushed)?;
                let state = state
                    .clone()
                    .with(stack.machine.stack_pointer(), Some(above));
                stack.caller_of_leaf(&state).map(Step::Caller)
            }
            Self::Dwarf(frames, rule) => frames.step(&rule, state, stack),
        }
    }
}

impl FrameTable {
    /// Reads the unwinding rules of `file`, if `is_right` accepts the file's build id.
    pub fn load(file: File, is_right: impl FnOnce(&str) -> bool) -> Result<Self, Error> {
        if !is_right(&oprofile_symbols::identify(&file)?) {
            return Err(Error::OtherBuild);
        }
        let data = LimitedReader::new(file, MOST_READ);
        let elf = object::File::parse(&data)?;
        match elf.architecture() {
            Architecture::S390x | Architecture::Aarch64 | Architecture::X86_64 => {}
            other => return Err(Error::Architecture(other)),
        }
        let segments = elf.segments().take(MOST_SEGMENTS).map(|segment| {
            let (offset, length) = segment.file_range();
            (offset..offset.saturating_add(length), segment.address())
        });
        let go = GoTable::read(&elf);
        // Go's `.debug_frame` only repeats its table.
        let dwarf = DwarfFrames::read(&elf, go.is_none())?;
        // Older linkers give a library, too, an entry point: the start of its code.
        let (entry, has) = (elf.entry(), |name| elf.section_by_name(name).is_some());
        let is_program = has(".interp") || !has(".dynamic");
        let is_loader = !has(".init_array") && dwarf.rule_at(entry).is_none();
        let start = match entry > 0 && go.is_none() && (is_program || is_loader) {
            true => entry..dwarf.end_of_function(entry, LONGEST_START),
            false => 0..0,
        };
        Ok(Self {
            segments: segments.collect(),
            start,
            trampolines: Trampoline::all_of(&elf),
            go,
            stubs: PltStubs::read(&elf),
            dwarf,
        })
    }

    /// The bytes of memory that the table takes.
    pub fn size(&self) -> usize {
        let go = self.go.as_ref().map_or(0, GoTable::size);
        self.dwarf.size() + go + self.stubs.size() + size_of_val(&self.segments[..])
    }

    /// Whether the function that makes the call at `offset` has no caller.
    pub fn is_outermost(&self, offset: u64) -> bool {
        match self.rules_at(offset) {
            Some(Rules::Start) => true,
            Some(Rules::Go(frame)) => frame.is_outermost,
            Some(Rules::Dwarf(_, rule)) => !rule.has_return_address(),
            Some(Rules::Trampoline(_) | Rules::Stub(_)) | None => false,
        }
    }

    /// The rule at `offset`, if it is a plain one.
    pub fn plain_rule(&self, offset: u64, machine: Machine) -> Option<PlainRule> {
        match self.rules_at(offset)? {
            _ if self.is_trampoline(offset.wrapping_add(1)) => None,
            Rules::Start => Some(PlainRule::OUTERMOST),
            Rules::Go(frame) => go::plain(frame, machine),
            Rules::Dwarf(_, rule) => rule.plain(machine),
            Rules::Trampoline(_) | Rules::Stub(_) => None,
        }
    }

    /// The address at which the function at `offset` begins, if the rules tell.
    pub fn function_at(&self, offset: u64) -> Option<u64> {
        let address = self.address_of(offset)?;
        // One rule can cover all the PLT's stubs.
        self.stubs.pushed_at(address).is_none().then_some(())?;
        let of_go = self.go.as_ref().and_then(|table| table.frame(address));
        of_go
            .map(|frame| frame.entry)
            .or_else(|| self.dwarf.start_of_function(address))
    }

    fn address_of(&self, offset: u64) -> Option<u64> {
        let mut segments = self.segments.iter();
        let (offsets, first) = segments.find(|(offsets, _)| offsets.contains(&offset))?;
        first.checked_add(offset - offsets.start)
    }

    fn trampoline_at(&self, address: u64) -> Option<&Trampoline> {
        let mut trampolines = self.trampolines.iter();
        trampolines.find(|it| it.addresses.contains(&address))
    }

    pub(crate) fn is_trampoline(&self, offset: u64) -> bool {
        !self.trampolines.is_empty()
            && (self.address_of(offset)).is_some_and(|it| self.trampoline_at(it).is_some())
    }

    pub(crate) fn rules_at(&self, offset: u64) -> Option<Rules<'_>> {
        let address = self.address_of(offset)?;
        (self.trampoline_at(address).map(Rules::Trampoline))
            .or_else(|| self.start.contains(&address).then_some(Rules::Start))
            .or_else(|| self.go.as_ref()?.frame(address).map(Rules::Go))
            .or_else(|| self.stubs.pushed_at(address).map(Rules::Stub))
            .or_else(|| Some(Rules::Dwarf(&self.dwarf, self.dwarf.rule_at(address)?)))
    }
}
