// SPDX-License-Identifier: MIT OR Apache-2.0

//! The methods that are inlined at a call in compiled code.

use crate::{
    memory::{Field, Memory, Reading},
    tables::Tables,
    Error,
};
use std::ops::Range;

/// HotSpot inlines up to 15 levels, and up to 100 of `java.lang.invoke`.
const MOST_LEVELS: usize = 128;
/// The bytes of two packed numbers.
const SCOPE_HEAD: usize = 10;

/// How a compiled method's header leads to its tables.
enum HeaderFields {
    /// Up to JDK 22, all tables follow the code.
    Inline {
        scopes: Field,
        metadata: Field,
        calls: Field,
        calls_end: Field,
    },
    /// From JDK 25 on, they lie in two pieces of memory elsewhere.
    Apart {
        fixed: Field,
        calls: Field,
        scopes: Field,
        changing: Field,
        metadata: Field,
    },
}

pub(crate) struct ScopeLayout {
    header: HeaderFields,
    call_length: usize,
    call_offset: Field,
    call_scope: Field,
    /// The address of the number of the JDK's release.
    pub release: u64,
}

/// Where the tables of one compiled method lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ScopePlaces {
    /// An entry for each return address, in rising order.
    calls: Range<u64>,
    /// For each level of inlining, packed numbers: the outer level's offset, and an index of `metadata`.
    scopes: u64,
    metadata: u64,
}

impl ScopeLayout {
    pub fn new(tables: &Tables) -> Result<Self, Error> {
        let of_method = |name| tables.field(&format!("nmethod::{name}"));
        let calls = of_method("_scopes_pcs_offset")?;
        let header = match tables.field("CompiledMethod::_scopes_data_begin") {
            Ok(scopes) => HeaderFields::Inline {
                scopes,
                metadata: of_method("_metadata_offset")?,
                calls,
                calls_end: of_method("_dependencies_offset")?,
            },
            Err(_) => HeaderFields::Apart {
                fixed: of_method("_immutable_data")?,
                calls,
                scopes: of_method("_scopes_data_offset")?,
                changing: tables.field("CodeBlob::_mutable_data")?,
                metadata: tables.field("CodeBlob::_relocation_size")?,
            },
        };
        Ok(Self {
            header,
            call_length: tables.size("PcDesc")?,
            call_offset: tables.field("PcDesc::_pc_offset")?,
            call_scope: tables.field("PcDesc::_scope_decode_offset")?,
            release: tables.address("Abstract_VM_Version::_vm_major_version")?,
        })
    }

    pub fn places(&self, address: u64, header: &[u8]) -> Option<ScopePlaces> {
        let from = |base: u64, offset: Field| base.checked_add(offset.of(header)?);
        Some(match self.header {
            HeaderFields::Inline {
                scopes,
                metadata,
                calls,
                calls_end,
            } => ScopePlaces {
                calls: from(address, calls)?..from(address, calls_end)?,
                scopes: scopes.of(header)?,
                metadata: from(address, metadata)?,
            },
            HeaderFields::Apart {
                fixed,
                calls,
                scopes,
                changing,
                metadata,
            } => {
                let (fixed, changing) = (fixed.of(header)?, changing.of(header)?);
                ScopePlaces {
                    calls: from(fixed, calls)?..from(fixed, scopes)?,
                    scopes: from(fixed, scopes)?,
                    metadata: from(changing, metadata)?,
                }
            }
        })
    }

    /// The addresses of the methods at the call that returns to `offset`, the innermost first.
    pub fn methods_at(
        &self,
        memory: &impl Memory,
        places: &ScopePlaces,
        offset: u64,
    ) -> Option<Vec<u64>> {
        let release = memory.field(
            self.release,
            Field {
                offset: 0,
                width: 4,
            },
        )?;
        let (mut scope, mut methods) = (self.scope_at(memory, &places.calls, offset)?, Vec::new());
        while scope != 0 {
            let head = memory.bytes(places.scopes.checked_add(scope)?, SCOPE_HEAD)?;
            let mut head = head.into_iter();
            scope = unpack(&mut head, release)?;
            let index = unpack(&mut head, release)?.checked_sub(1)?;
            methods.push(memory.word(places.metadata.checked_add(8 * index)?)?);
            (methods.len() <= MOST_LEVELS).then_some(())?;
        }
        Some(methods)
    }

    fn scope_at(&self, memory: &impl Memory, calls: &Range<u64>, offset: u64) -> Option<u64> {
        let length = self.call_length as u64;
        // The first entry only marks the start.
        let (mut low, mut high) = (1, calls.end.checked_sub(calls.start)? / length);
        while low < high {
            let middle = low + (high - low) / 2;
            let call = memory.bytes(calls.start + middle * length, self.call_length)?;
            match self.call_offset.of(&call)?.cmp(&offset) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return self.call_scope.of(&call),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}

/// Takes one number of up to five bytes. A byte of 192 or more is not the last, and each weighs 64
/// times as much as the one before. Since JDK 20, each byte has 1 added, so that none is 0.
fn unpack(bytes: &mut impl Iterator<Item = u8>, release: u64) -> Option<u64> {
    let mut sum = 0;
    for (position, byte) in bytes.take(5).enumerate() {
        sum += u64::from(byte.checked_sub((release >= 20).into())?) << (6 * position);
        if byte < 192 || position == 4 {
            return Some(sum);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_packed_number_comes_back(number: u32, release in prop_oneof![Just(17u64), Just(21)]) {
            let added = u64::from(release >= 20);
            let (mut rest, limit, mut bytes) = (u64::from(number >> 1), 192 - added, Vec::new());
            while rest >= limit && bytes.len() < 4 {
                bytes.push((192 + (rest - limit) % 64) as u8);
                rest = (rest - limit) / 64;
            }
            bytes.extend([(rest + added) as u8, 7]);
            let mut bytes = bytes.into_iter();
            prop_assert_eq!(unpack(&mut bytes, release), Some((number >> 1).into()));
            prop_assert_eq!(bytes.next(), Some(7));
        }
    }
}
