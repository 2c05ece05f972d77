// SPDX-License-Identifier: MIT OR Apache-2.0

//! The rules of `.eh_frame` and `.debug_frame`.

use crate::{
    state::{FrameState, Stack, Step},
    End, Error, Machine, PlainRule,
};
use foldhash::HashMap;
use gimli::{
    BaseAddresses, CfaRule, DebugFrame, EhFrame, Encoding, EvaluationResult, Expression, Register,
    RegisterRule, RunTimeEndian, UnwindContext, UnwindExpression, UnwindSection, Value, Vendor,
};
use object::{Architecture, Object, ObjectSection, ReadRef};
use oprofile_symbols::frame_entries::{self, Bytes, LONGEST_TABLE};
use std::{cell::RefCell, rc::Rc};

const MOST_OPERATIONS: u32 = 100;
const BYTES_OF_A_RULE: usize = 256;

#[derive(Clone, Copy)]
enum Section {
    EhFrame,
    DebugFrame,
}

/// Where the description of one function lies.
struct Entry {
    start: u64,
    length: u32,
    offset: u32,
    section: Section,
}

/// How to find the caller's registers at one instruction.
pub(crate) struct Rule {
    section: Section,
    encoding: Encoding,
    frame: CfaRule<usize>,
    /// The registers that the function has changed.
    registers: Vec<(Register, RegisterRule<usize>)>,
    link: Register,
    is_of_signal: bool,
}

impl Rule {
    fn of(&self, register: Register) -> Option<&RegisterRule<usize>> {
        let mut registers = self.registers.iter();
        registers.find_map(|(own, rule)| (*own == register).then_some(rule))
    }

    /// A function that has made a call has a rule for its return address, unless it is the outermost.
    pub fn has_return_address(&self) -> bool {
        self.of(self.link).is_some()
    }

    pub fn plain(&self, machine: Machine) -> Option<PlainRule> {
        let Some(link) = self.of(self.link) else {
            return Some(PlainRule::OUTERMOST);
        };
        let (CfaRule::RegisterAndOffset { register, offset }, false) =
            (&self.frame, self.is_of_signal)
        else {
            return None;
        };
        let distance = |rule: &RegisterRule<usize>| match rule {
            RegisterRule::Offset(own) => offset.checked_add(*own),
            _ => None,
        };
        let frame = match self.of(Register(machine.frame_pointer() as u16)) {
            None => None,
            Some(rule) => Some(distance(rule)?),
        };
        let pointer = offset.checked_sub_unsigned(machine.frame_bias())?;
        PlainRule::new(
            machine,
            register.0.into(),
            [pointer, distance(link)?],
            frame,
        )
    }
}

pub(crate) struct DwarfFrames {
    eh_frame: Vec<u8>,
    debug_frame: Vec<u8>,
    bases: BaseAddresses,
    endian: RunTimeEndian,
    vendor: Vendor,
    /// Sorted by address. Static programs often have no such index of their own.
    entries: Vec<Entry>,
    /// To work a rule out costs far more than to apply it.
    rules: RefCell<HashMap<u64, Option<Rc<Rule>>>>,
}

impl DwarfFrames {
    pub fn read<'a, R: ReadRef<'a>>(
        elf: &object::File<'a, R>,
        wants_debug_frame: bool,
    ) -> Result<Self, Error> {
        let contents = |name| {
            let Some(section) = elf.section_by_name(name) else {
                return Ok((Vec::new(), 0));
            };
            if section.compressed_file_range()?.uncompressed_size > LONGEST_TABLE {
                return Err(Error::TooLong);
            }
            Ok((section.uncompressed_data()?.into(), section.address()))
        };
        let (mut eh_frame, address) = match frame_entries::eh_frame_of_segments(elf) {
            Some((bytes, address)) => (bytes.to_vec(), address),
            None => contents(".eh_frame")?,
        };
        let debug_frame = wants_debug_frame.then(|| contents(".debug_frame").ok());
        let endian = frame_entries::byte_order(elf.is_little_endian());
        let mut vendor = Vendor::Default;
        if elf.architecture() == Architecture::Aarch64 {
            frame_entries::remove_arm64_letters(&mut eh_frame, endian);
            vendor = Vendor::AArch64;
        }
        let mut frames = Self {
            eh_frame,
            debug_frame: debug_frame.flatten().unwrap_or_default().0,
            bases: BaseAddresses::default().set_eh_frame(address),
            endian,
            vendor,
            entries: Vec::new(),
            rules: RefCell::default(),
        };
        let mut entries = frames.index(Section::DebugFrame, &frames.debug_frame());
        entries.extend(frames.index(Section::EhFrame, &frames.eh_frame()));
        // Where both sections describe a function, `.eh_frame` comes last, and so counts.
        entries.sort_by_key(|entry| entry.start);
        frames.entries = entries;
        Ok(frames)
    }

    /// The bytes of memory that the table can come to take.
    pub fn size(&self) -> usize {
        let rules = self.most_rules() * BYTES_OF_A_RULE;
        self.eh_frame.len() + self.debug_frame.len() + size_of_val(&self.entries[..]) + rules
    }

    /// Beyond so many addresses, the rules that have been worked out are dropped.
    fn most_rules(&self) -> usize {
        (4 * self.entries.len()).clamp(256, 16 << 10)
    }

    fn bytes(&self, section: Section) -> Bytes<'_> {
        match section {
            Section::EhFrame => Bytes::new(&self.eh_frame, self.endian),
            Section::DebugFrame => Bytes::new(&self.debug_frame, self.endian),
        }
    }

    fn eh_frame(&self) -> EhFrame<Bytes<'_>> {
        let mut section = EhFrame::from(self.bytes(Section::EhFrame));
        section.set_address_size(8);
        section.set_vendor(self.vendor);
        section
    }

    fn debug_frame(&self) -> DebugFrame<Bytes<'_>> {
        let mut section = DebugFrame::from(self.bytes(Section::DebugFrame));
        section.set_address_size(8);
        section.set_vendor(self.vendor);
        section
    }

    fn index<'a>(&'a self, section: Section, table: &impl UnwindSection<Bytes<'a>>) -> Vec<Entry> {
        let mut entries = Vec::new();
        frame_entries::for_each(table, self.bytes(section), &self.bases, |entry| {
            // The linker gives the address 0 to a function that it has left out.
            if let (start @ 1.., Ok(length @ 1..)) =
                (entry.initial_address(), u32::try_from(entry.len()))
            {
                entries.push(Entry {
                    start,
                    length,
                    offset: entry.offset() as u32,
                    section,
                });
            }
        });
        entries
    }

    fn entry_at(&self, address: u64) -> Option<&Entry> {
        let after = self.entries.partition_point(|entry| entry.start <= address);
        let entry = &self.entries[after.checked_sub(1)?];
        (address - entry.start < entry.length.into()).then_some(entry)
    }

    pub fn start_of_function(&self, address: u64) -> Option<u64> {
        Some(self.entry_at(address)?.start)
    }

    /// Where the function that begins at `start` ends, if it has no more than `longest` bytes.
    pub fn end_of_function(&self, start: u64, longest: u64) -> u64 {
        let next = self.entries.partition_point(|entry| entry.start <= start);
        let end = match self.entry_at(start) {
            Some(entry) => entry.start.saturating_add(entry.length.into()),
            None => self.entries.get(next).map_or(start, |next| next.start),
        };
        end.min(start.saturating_add(longest))
    }

    pub fn rule_at(&self, address: u64) -> Option<Rc<Rule>> {
        let mut rules = self.rules.borrow_mut();
        if rules.len() >= self.most_rules() {
            rules.clear();
        }
        let work_out = || {
            let entry = self.entry_at(address)?;
            match entry.section {
                Section::EhFrame => self.work_out(&self.eh_frame(), entry, address),
                Section::DebugFrame => self.work_out(&self.debug_frame(), entry, address),
            }
        };
        rules.entry(address).or_insert_with(work_out).clone()
    }

    fn work_out<'a, Table: UnwindSection<Bytes<'a>>>(
        &self,
        table: &Table,
        entry: &Entry,
        address: u64,
    ) -> Option<Rc<Rule>> {
        let (offset, mut context) = ((entry.offset as usize).into(), UnwindContext::new());
        let function = table.fde_from_offset(&self.bases, offset, Table::cie_from_offset);
        let function = function.ok()?;
        let row = function.unwind_info_for_address(table, &self.bases, &mut context, address);
        let row = row.ok()?;
        let link = function.cie().return_address_register();
        // Only these registers are copied with a stack.
        let registers = row.registers().cloned();
        let registers = registers.filter(|(it, _)| it.0 < 32 || *it == link);
        Some(Rc::new(Rule {
            section: entry.section,
            encoding: function.cie().encoding(),
            frame: row.cfa().clone(),
            registers: Vec::from_iter(registers.filter(|(_, it)| *it != RegisterRule::Undefined)),
            link,
            is_of_signal: function.is_signal_trampoline(),
        }))
    }

    /// Finds the caller of `state`.
    pub fn step(&self, rule: &Rule, state: &FrameState, stack: &Stack<'_>) -> Option<Step> {
        let machine = stack.machine;
        if !rule.has_return_address() && (!state.is_interrupted || machine.link().is_none()) {
            return Some(Step::End(End::Whole));
        }
        let get = |register: Register| state.get(register.0.into());
        let evaluate = |expression: UnwindExpression<usize>, first| {
            let table = self.bytes(rule.section).slice();
            let bytes = table.get(expression.offset..)?.get(..expression.length)?;
            let expression = Expression(Bytes::new(bytes, self.endian));
            evaluate(expression, rule.encoding, first, state, stack)
        };
        let frame = match rule.frame {
            CfaRule::RegisterAndOffset { register, offset } => {
                get(register)?.checked_add_signed(offset)?
            }
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        };
        let recover = |register, rule: &RegisterRule<usize>| match *rule {
            RegisterRule::SameValue => get(register),
            RegisterRule::Offset(offset) => stack.read(frame, offset),
            RegisterRule::ValOffset(offset) => frame.checked_add_signed(offset),
            RegisterRule::Register(other) => get(other),
            RegisterRule::Expression(it) => stack.read(evaluate(it, Some(frame))?, 0),
            RegisterRule::ValExpression(it) => evaluate(it, Some(frame)),
            _ => None,
        };

        let link = rule.of(rule.link).unwrap_or(&RegisterRule::SameValue);
        let mut caller = state.returned_to(recover(rule.link, link)?);
        caller.is_interrupted = rule.is_of_signal;
        for (register, own) in &rule.registers {
            // An epilogue has restored a register whose slot now lies below the copy.
            let restored =
                || get(*register).filter(|_| state.is_interrupted && machine.link().is_none());
            caller.set(register.0.into(), recover(*register, own).or_else(restored));
        }
        let pointer = machine.stack_pointer();
        if !rule.is_of_signal || rule.of(Register(pointer as u16)).is_none() {
            caller.set(pointer, frame.checked_sub(machine.frame_bias()));
        }
        Some(Step::Caller(caller))
    }
}

/// The value of an expression, which begins with `first` on its stack.
fn evaluate(
    expression: Expression<Bytes<'_>>,
    encoding: Encoding,
    first: Option<u64>,
    state: &FrameState,
    stack: &Stack<'_>,
) -> Option<u64> {
    let mut evaluation = expression.evaluation(encoding);
    evaluation.set_max_iterations(MOST_OPERATIONS);
    if let Some(first) = first {
        evaluation.set_initial_value(first);
    }
    let mut need = evaluation.evaluate();
    loop {
        need = match need.ok()? {
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(!0).ok(),
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(state.get(register.0.into())?))
            }
            EvaluationResult::RequiresMemory {
                address, size: 8, ..
            } => evaluation.resume_with_memory(Value::Generic(stack.read(address, 0)?)),
            _ => return None,
        };
    }
}
