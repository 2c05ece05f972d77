// SPDX-License-Identifier: MIT OR Apache-2.0

//! The memory of a made-up JVM, whose tables describe structures of this file's own.

use oprofile_hotspot::Memory;
use std::{cell::RefCell, rc::Rc};

pub const LIBRARY: u64 = 0x10000;
/// The code heap, which has sixteen blocks of one segment each.
const HEAP: u64 = LIBRARY + 0x4000;
const BLOCK: u64 = 256;
const CODE_OFFSET: u64 = 128;
/// The offset of the only return address in each method's code.
pub const CALL: u64 = 40;
const LENGTH: usize = 0x6000;

/// Each line has a structure, and its fields. All are words, and those with a `*` are static.
const STRUCTURES: &str = "\
    CodeCache *_heaps
    GrowableArrayBase _len
    GrowableArray<int> - _data
    CodeHeap _memory - - _segmap _log2_segment_size
    VirtualSpace _low _high _high_boundary
    HeapBlock::Header _length _used
    CodeBlob _name _code_begin _code_end _frame_size _frame_complete_offset
    CompiledMethod - - - - - _method _scopes_data_begin
    nmethod - - - - - - - _compile_id _metadata_offset _scopes_pcs_offset _dependencies_offset
    PcDesc _pc_offset _scope_decode_offset
    Abstract_VM_Version *_vm_major_version
    Method _constMethod
    ConstMethod _constants _code_size _name_index
    ConstantPool _pool_holder
    Klass _name
    Symbol _length _body
    AbstractInterpreter *_code
    StubQueue _stub_buffer _queue_end
    InterpreterCodelet _size _description
    StubRoutines *_call_stub_return_address
    Universe *_collectedHeap
    CollectedHeap _total_collections";
const SIZES: [(&str, u64); 6] = [
    ("HeapBlock", 16),
    ("nmethod", 88),
    ("PcDesc", 16),
    ("ConstMethod", 24),
    ("ConstantPool", 8),
    ("InterpreterCodelet", 16),
];

#[derive(Clone)]
pub struct MadeUpJvm(pub Rc<RefCell<State>>);

pub struct State {
    /// It is empty once the JVM has ended.
    pub bytes: Vec<u8>,
    next: u64,
    collections: u64,
    compilations: u64,
}

impl Memory for MadeUpJvm {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let (state, start) = (self.0.borrow(), address.checked_sub(LIBRARY)?);
        bytes.copy_from_slice(state.bytes.get(start as usize..)?.get(..bytes.len())?);
        Some(())
    }
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

impl State {
    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.bytes[(address - LIBRARY) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Adds `bytes` and a 0, and returns their address.
    fn add(&mut self, bytes: &[u8]) -> u64 {
        let address = self.next;
        self.write(address, bytes);
        self.next += (bytes.len() as u64 + 1).next_multiple_of(8);
        address
    }

    fn words(&mut self, words: &[u64]) -> u64 {
        self.add(&bytes_of(words))
    }

    fn symbol(&mut self, text: &str) -> u64 {
        self.add(&[&bytes_of(&[text.len() as u64]), text.as_bytes()].concat())
    }

    /// The values of the static fields, in their order.
    fn statics(&mut self) -> [u64; 5] {
        let segment_map = self.add(&[0; 16]);
        let end = HEAP + 16 * BLOCK;
        let heap = self.words(&[HEAP, end, end, segment_map, BLOCK.ilog2().into()]);
        let elements = self.words(&[heap]);
        let description = self.add(b"deoptimization entry points");
        let interpreter = self.words(&[16, description]);
        self.collections = self.words(&[0]);
        let release = u64::from_ne_bytes([17u32.to_ne_bytes(); 2].concat().try_into().unwrap());
        let (heaps, queue) = (self.words(&[1, elements]), self.words(&[interpreter, 16]));
        [heaps, release, queue, LIBRARY, self.collections]
    }

    fn describe_structures(&mut self) -> [u64; 2] {
        let (mut statics, kind) = (self.statics().into_iter(), self.add(b"address"));
        let (mut fields, mut types) = (Vec::new(), Vec::new());
        for line in STRUCTURES.lines() {
            let mut words = line.split_whitespace();
            let owner = self.add(words.next().unwrap().as_bytes());
            for (offset, field) in (0..).step_by(8).zip(words).filter(|(_, it)| *it != "-") {
                let name = self.add(field.trim_start_matches('*').as_bytes());
                fields.extend(match field.starts_with('*') {
                    true => [
                        owner,
                        name,
                        kind,
                        !0,
                        self.words(&[statics.next().unwrap()]),
                    ],
                    false => [owner, name, kind, 0, offset],
                });
            }
        }
        for (name, size) in SIZES {
            types.extend([self.add(name.as_bytes()), size]);
        }
        [fields, types].map(|table| self.words(&[table, vec![0; 5]].concat()))
    }

    /// Makes the start of the memory an ELF library that exports the tables.
    fn export(&mut self, [fields, types]: [u64; 2]) {
        let (mut symbols, mut names) = (Vec::new(), vec![0]);
        for (name, value) in [
            ("Structs", fields),
            ("StructEntryArrayStride", 40),
            ("StructEntryTypeNameOffset", 0),
            ("StructEntryFieldNameOffset", 8),
            ("StructEntryTypeStringOffset", 16),
            ("StructEntryIsStaticOffset", 24),
            ("StructEntryOffsetOffset", 32),
            ("StructEntryAddressOffset", 32),
            ("Types", types),
            ("TypeEntryArrayStride", 16),
            ("TypeEntryTypeNameOffset", 0),
            ("TypeEntrySizeOffset", 8),
        ] {
            symbols.extend([names.len() as u32, 0].map(u32::to_ne_bytes).concat());
            symbols.extend(bytes_of(&[self.words(&[value]) - LIBRARY, 8]));
            names.extend(format!("gHotSpotVM{name}\0").bytes());
        }
        let (symbols, length, names) = (self.add(&symbols), names.len(), self.add(&names));
        let dynamic = self.words(&[6, symbols, 5, names, 10, length as u64]) - LIBRARY;
        let order = if cfg!(target_endian = "little") { 1 } else { 2 };
        self.write(LIBRARY, &[0x7f, b'E', b'L', b'F', 2, order, 1]);
        self.write(LIBRARY + 32, &bytes_of(&[64]));
        self.write(LIBRARY + 54, &[56, 1].map(u16::to_ne_bytes).concat());
        self.write(LIBRARY + 64, &2u32.to_ne_bytes());
        self.write(LIBRARY + 72, &bytes_of(&[0, dynamic, 0, 48, 48]));
    }
}

impl MadeUpJvm {
    pub fn start() -> Self {
        let mut state = State {
            bytes: vec![0; LENGTH],
            next: LIBRARY + 128,
            collections: 0,
            compilations: 0,
        };
        let tables = state.describe_structures();
        state.export(tables);
        let jvm = Self(Rc::new(RefCell::new(state)));
        (0..16).for_each(|block| jvm.free(block));
        jvm
    }

    /// Loads a method of ten bytecodes. Returns its address, and that of the first of them.
    pub fn load(&self, class: &str, name: &str) -> (u64, u64) {
        let state = &mut *self.0.borrow_mut();
        let (class, name) = (state.symbol(class), state.symbol(name));
        let class = state.words(&[class]);
        let pool = state.words(&[class, 0, name]);
        let constant_part = state.words(&[pool, 10, 1, 0, 0]);
        (state.words(&[constant_part]), constant_part + 24)
    }

    /// Unloads the method at `old`, and puts that at `new` in its place.
    pub fn replace(&self, old: u64, new: u64) {
        let mut method = [0; 8];
        self.read(new, &mut method).unwrap();
        let state = &mut *self.0.borrow_mut();
        state.write(old, &method);
        state.write(state.collections, &bytes_of(&[state.next]));
    }

    /// Puts the code of `method` into a block, with `inlined` at its call. Returns its address.
    pub fn compile(&self, block: u64, method: u64, inlined: u64) -> u64 {
        let state = &mut *self.0.borrow_mut();
        let (start, kind) = (HEAP + block * BLOCK, state.add(b"nmethod"));
        let scopes = state.add(&[0xff, 0, 1, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        let (code, tables) = (start + CODE_OFFSET, CODE_OFFSET + 64 - 16);
        state.compilations += 1;
        state.write(
            start,
            &bytes_of(&[1, 1, kind, code, code + 64, 4, 8, method, scopes]),
        );
        let rest = [state.compilations, tables, tables + 16, tables + 48];
        state.write(start + 72, &bytes_of(&rest));
        state.write(code + 64, &bytes_of(&[method, inlined, !0, 0, CALL, 3]));
        code
    }

    pub fn free(&self, block: u64) {
        (self.0.borrow_mut()).write(HEAP + block * BLOCK, &bytes_of(&[1, 0]));
    }
}
