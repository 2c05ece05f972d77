// SPDX-License-Identifier: MIT OR Apache-2.0

//! Unwinding made-up stacks of an s390x program.

use oprofile_unwind::{unwind, AddressSpace, Code, End, FrameTable, Machine, PlainRule, Snapshot};
use proptest::prelude::*;
use std::{fs, io::Write, process::Command, rc::Rc, sync::LazyLock};

/// File offsets, which serve as addresses too.
const START: u64 = 0x1000;
const FRAMED: u64 = 0x1010;
const LEAF: u64 = 0x1020;
const BARE: u64 = 0x1030;
const STACK: u64 = 0x8000;

const SOURCE: &str = include_str!("fixtures/frames.s");
static PROGRAM: LazyLock<Vec<u8>> = LazyLock::new(|| assemble(SOURCE));

fn assemble(source: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("frames.s"), source).unwrap();
    let script =
        "s390x-linux-gnu-as frames.s && s390x-linux-gnu-ld -Ttext=0x1001000 -o frames a.out";
    let status = Command::new("sh")
        .args(["-c", script])
        .current_dir(&directory)
        .status();
    assert!(status.unwrap().success());
    fs::read(directory.path().join("frames")).unwrap()
}

fn load(bytes: &[u8]) -> Option<Rc<FrameTable>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    FrameTable::load(file.reopen().unwrap(), |_| true)
        .ok()
        .map(Rc::new)
}

/// It offers plain rules, or does not.
struct OneFile(Rc<FrameTable>, bool);

impl AddressSpace for OneFile {
    fn code_at(&mut self, address: u64) -> Option<Code> {
        (START..BARE + 16)
            .contains(&address)
            .then(|| Code::File(self.0.clone(), address))
    }

    fn plain_rule_at(&mut self, address: u64) -> Option<PlainRule> {
        self.code_at(address).filter(|_| self.1)?;
        self.0.plain_rule(address, Machine::S390x)
    }
}

struct Unwound {
    calls: Vec<u64>,
    end: End,
}

/// `saved` has the return address that each frame of `framed` has saved.
fn run(
    table: &Rc<FrameTable>,
    address: u64,
    link: (usize, u64),
    saved: &[u64],
    most: usize,
) -> Unwound {
    let mut stack = vec![0; 160];
    for link in saved {
        stack.extend([&[0; 112][..], &link.to_be_bytes(), &[0; 40]].concat());
    }
    let mut registers = [0; 32];
    (registers[15], registers[link.0]) = (STACK, link.1);
    let snapshot = Snapshot {
        machine: Machine::S390x,
        address,
        registers,
        start: STACK,
        stack: &stack,
    };
    let unwound = unwind(&snapshot, most, &mut OneFile(table.clone(), false));
    let quickly = unwind(&snapshot, most, &mut OneFile(table.clone(), true));
    assert_eq!(quickly, unwound);
    Unwound {
        calls: unwound.frames[1..].iter().map(|it| it.address).collect(),
        end: unwound.end,
    }
}

#[test]
fn a_stack_is_whole_only_if_it_reaches_a_function_without_a_caller() {
    let table = load(&PROGRAM).unwrap();
    let found = |address, link, saved: &[u64], most| {
        let Unwound { calls, end } = run(&table, address, link, saved, most);
        (calls, end)
    };
    // The first return address lies just beyond its function.
    let (link, saved, calls) = (
        (14, LEAF),
        [FRAMED + 4, START + 6],
        vec![LEAF - 1, FRAMED + 3, START + 5],
    );
    assert_eq!(found(LEAF, link, &saved, 3), (calls.clone(), End::Whole));
    assert_eq!(
        found(LEAF + 8, (16, LEAF), &saved, 3),
        (calls.clone(), End::Whole)
    );
    assert_eq!(
        found(LEAF, link, &saved, 2),
        (calls[..2].into(), End::TooDeep)
    );
    assert_eq!(
        found(LEAF, link, &saved[..1], 9),
        (calls[..2].into(), End::BeyondCopy)
    );
    // Code without rules is taken for a leaf only if the rest of the stack bears that out.
    assert_eq!(found(BARE, link, &saved, 9), (calls, End::Whole));
    assert_eq!(found(BARE, link, &[7], 9), (vec![], End::UnknownFrame));
}

#[test]
fn debug_frame_serves_as_eh_frame_does() {
    let program = assemble(&format!(".cfi_sections .debug_frame\n{SOURCE}"));
    assert!(!program.windows(9).any(|name| name == b".eh_frame"));
    let Unwound { calls, end } = run(&load(&program).unwrap(), LEAF, (14, LEAF), &[START + 6], 9);
    assert_eq!((calls, end), (vec![LEAF - 1, START + 5], End::Whole));
}

#[test]
fn a_refused_entry_costs_only_its_own_functions() {
    // Only `_start`, which comes first, has this common entry.
    let source = SOURCE.replace(".cfi_undefined", ".cfi_signal_frame\n.cfi_undefined");
    let mut program = assemble(&source);
    let letters = program.windows(4).position(|bytes| bytes == b"zRS\0");
    program[letters.unwrap() + 2] = b'?';
    let unwound = run(&load(&program).unwrap(), LEAF, (14, LEAF), &[START + 6], 9);
    assert_eq!(unwound.calls, [LEAF - 1, START + 5]);
}

#[test]
fn arm64_code_that_signs_with_the_second_key_is_unwound() {
    let source = SOURCE.replace(".cfi_startproc", ".cfi_startproc\n.cfi_signal_frame");
    let mut program = assemble(&source);
    // The machine becomes arm64, and the letter for a signal's frame the one for that key.
    program[18..20].copy_from_slice(&183u16.to_be_bytes());
    while let Some(letters) = program.windows(4).position(|bytes| bytes == b"zRS\0") {
        program[letters + 2] = b'B';
    }
    let unwound = run(&load(&program).unwrap(), LEAF, (14, BARE + 4), &[], 9);
    assert_eq!(unwound.calls, [BARE + 3]);
}

#[test]
fn another_build_is_refused() {
    let own = || fs::File::open(std::env::current_exe().unwrap()).unwrap();
    assert!(FrameTable::load(own(), |_| true).is_ok());
    assert!(FrameTable::load(own(), |_| false).is_err());
}

#[test]
fn a_sparse_file_cannot_fill_the_memory() {
    let mut program = PROGRAM.clone();
    let headers = u64::from_be_bytes(program[40..48].try_into().unwrap()) as usize;
    let mut sections = program[headers..].chunks_mut(64);
    let symbols = sections.find(|section| section[4..8] == [0, 0, 0, 2]);
    symbols.unwrap()[32..40].copy_from_slice(&(24u64 << 24).to_be_bytes());
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&program).unwrap();
    file.set_len(1 << 29).unwrap();
    assert!(FrameTable::load(file, |_| true).is_err());
}

#[test]
fn an_endless_entry_is_not_run() {
    let padded = SOURCE.replace(
        ".cfi_offset",
        ".rept 70000\n.cfi_escape 0\n.endr\n.cfi_offset",
    );
    let table = load(&assemble(&padded)).unwrap();
    let Unwound { calls, end } = run(&table, LEAF, (14, LEAF), &[START + 6], 9);
    assert_eq!((calls, end), (vec![LEAF - 1], End::UnknownFrame));
}

proptest! {
    #[test]
    fn a_damaged_table_and_a_forged_stack_come_to_an_end(
        damage in prop::collection::vec((0x1040..0x10b0usize, any::<u8>()), 0..4),
        saved in prop::collection::vec(prop_oneof![START..BARE, any::<u64>()], 0..9),
        address in START..BARE,
    ) {
        let mut program = PROGRAM.clone();
        damage.into_iter().for_each(|(offset, byte)| program[offset] = byte);
        let unwound = run(&load(&program).unwrap(), address, (14, FRAMED + 4), &saved, 20);
        prop_assert!(unwound.calls.len() <= 20);
    }
}
