// SPDX-License-Identifier: MIT OR Apache-2.0

//! From the address of a method to its name and its bytecodes.

use crate::{
    memory::{Field, Memory, Reading},
    tables::Tables,
    Error, Name,
};
use std::ops::Range;

const LONGEST_SYMBOL: u64 = 1024;

pub(crate) struct MethodLayout {
    constant_part: Field,
    constant_part_length: usize,
    pool: Field,
    bytecodes_length: Field,
    name_index: Field,
    pool_header_length: usize,
    class: Field,
    class_name: Field,
    symbol_length: Field,
    symbol_bytes: usize,
}

#[derive(Clone)]
pub(crate) struct Method {
    /// The addresses of its bytecodes. A native method has none.
    bytecodes: Range<u64>,
    /// The addresses of the symbols of its class, and of its own name.
    symbols: [u64; 2],
    pub name: Name,
    /// Whether its class is a hidden one, such as a lambda's, which can be unloaded by itself.
    pub is_hidden: bool,
}

impl Method {
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.bytecodes, self.symbols, &self.name)
            == (&other.bytecodes, other.symbols, &other.name)
    }

    pub fn has_bytecode_at(&self, address: u64) -> bool {
        self.bytecodes.contains(&address) || self.bytecodes.is_empty() && address == 0
    }
}

impl MethodLayout {
    pub fn new(tables: &Tables) -> Result<Self, Error> {
        Ok(Self {
            constant_part: tables.field("Method::_constMethod")?,
            constant_part_length: tables.size("ConstMethod")?,
            pool: tables.field("ConstMethod::_constants")?,
            bytecodes_length: tables.field("ConstMethod::_code_size")?,
            name_index: tables.field("ConstMethod::_name_index")?,
            pool_header_length: tables.size("ConstantPool")?,
            class: tables.field("ConstantPool::_pool_holder")?,
            class_name: tables.field("Klass::_name")?,
            symbol_length: tables.field("Symbol::_length")?,
            symbol_bytes: tables.offset("Symbol::_body")?,
        })
    }

    /// Reads the method at `address`. If it is still the `known` one, that saves reading its name.
    pub fn read(
        &self,
        memory: &impl Memory,
        address: u64,
        known: Option<&Method>,
    ) -> Option<Method> {
        let start = memory.field(address, self.constant_part)?;
        let part = memory.bytes(start, self.constant_part_length)?;
        let pool = self.pool.of(&part)?;
        let slot = (self.name_index.of(&part)?).checked_mul(8)?;
        let slot = slot.checked_add(self.pool_header_length as u64)?;
        let symbols = [
            memory.field(memory.field(pool, self.class)?, self.class_name)?,
            memory.word(pool.checked_add(slot)?)?,
        ];
        let first = start.checked_add(part.len() as u64)?;
        let bytecodes = first..first.checked_add(self.bytecodes_length.of(&part)?)?;
        if let Some(known) = known.filter(|it| it.symbols == symbols && it.bytecodes == bytecodes) {
            return Some(known.clone());
        }
        let [class, method] = symbols.map(|symbol| self.symbol(memory, symbol));
        let mut class = class?;
        // A hidden class has its address appended, which differs in each run.
        let suffix = class.windows(3).position(|bytes| bytes == b"+0x");
        class.truncate(suffix.unwrap_or(class.len()));
        Some(Method {
            name: join(&class, &method?)?,
            is_hidden: suffix.is_some(),
            bytecodes,
            symbols,
        })
    }

    fn symbol(&self, memory: &impl Memory, address: u64) -> Option<Vec<u8>> {
        let length = memory
            .field(address, self.symbol_length)?
            .min(LONGEST_SYMBOL);
        memory.bytes(
            address.checked_add(self.symbol_bytes as u64)?,
            length as usize,
        )
    }
}

/// `package.Class.method`, or `None` if these cannot be the names of a class and a method.
fn join(class: &[u8], method: &[u8]) -> Option<Name> {
    let is_name = |name: &[u8]| !name.is_empty() && !name.iter().any(|byte| b"\0.;".contains(byte));
    (is_name(class) && is_name(method)).then_some(())?;
    let class = class
        .iter()
        .map(|&byte| if byte == b'/' { b'.' } else { byte });
    Some(class.chain([b'.']).chain(method.iter().copied()).collect())
}
