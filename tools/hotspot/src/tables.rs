// SPDX-License-Identifier: MIT OR Apache-2.0

//! HotSpot's description of its own types and fields.

use crate::{
    exports,
    memory::{Field, Memory, Reading},
    Error,
};
use foldhash::HashMap;

/// HotSpot has fewer than 1000 of either.
const MOST_ENTRIES: u64 = 8192;
const LONGEST_ENTRY: u64 = 256;
/// No structure that is read is longer.
const LONGEST_STRUCTURE: u64 = 4096;

/// A field's type, and its offset or, if it is static, its address.
struct Member {
    kind: String,
    place: u64,
}

/// Fields go by `Type::field`.
pub(crate) struct Tables {
    members: HashMap<String, Member>,
    sizes: HashMap<String, u64>,
}

impl Tables {
    pub fn read(memory: &impl Memory, library: u64) -> Option<Self> {
        let exports = exports::read(memory, library, "gHotSpotVM")?;
        let exported = |name: &str| memory.word(*exports.get(&format!("gHotSpotVM{name}"))?);
        let field = |name: &str, width| {
            let offset = exported(&format!("{name}Offset"))?.try_into().ok()?;
            Some(Field { offset, width })
        };
        // A table ends with an entry that has no name.
        let entries = |kind: &str| {
            let first = exported(&format!("{kind}s"))?;
            let stride = exported(&format!("{kind}EntryArrayStride"))?.min(LONGEST_ENTRY);
            let name = field(&format!("{kind}EntryTypeName"), 8)?;
            Some((0..MOST_ENTRIES).map_while(move |index| {
                let entry = memory.bytes(first.checked_add(index * stride)?, stride as usize)?;
                Some((text(memory, name, &entry)?, entry))
            }))
        };

        let size = field("TypeEntrySize", 8)?;
        let sizes = entries("Type")?.filter_map(|(name, entry)| Some((name, size.of(&entry)?)));
        let is_static = field("StructEntryIsStatic", 4)?;
        let [Some(name), Some(kind), Some(offset), Some(address)] =
            ["FieldName", "TypeString", "Offset", "Address"]
                .map(|it| field(&format!("StructEntry{it}"), 8))
        else {
            return None;
        };
        let members = entries("Struct")?.filter_map(|(owner, entry)| {
            let place = match is_static.of(&entry)? {
                0 => offset,
                _ => address,
            };
            let member = Member {
                kind: text(memory, kind, &entry).unwrap_or_default(),
                place: place.of(&entry)?,
            };
            Some((format!("{owner}::{}", text(memory, name, &entry)?), member))
        });
        Some(Self {
            members: members.collect(),
            sizes: sizes.collect(),
        })
    }

    /// The address of a static field.
    pub fn address(&self, name: &str) -> Result<u64, Error> {
        let member = self.members.get(name).ok_or_else(|| lacks(name))?;
        Ok(member.place)
    }

    pub fn offset(&self, name: &str) -> Result<usize, Error> {
        small(self.address(name)?).ok_or_else(|| lacks(name))
    }

    /// A field that is a number or a pointer. Releases differ in the widths of some.
    pub fn field(&self, name: &str) -> Result<Field, Error> {
        let offset = self.offset(name)?;
        let width = match self.members[name].kind.trim_start_matches("volatile ") {
            pointer if pointer.ends_with('*') => 8,
            "address" | "size_t" => 8,
            "int" | "jint" | "uint" | "unsigned int" | "uint32_t" | "u4" => 4,
            "u2" | "int16_t" | "uint16_t" => 2,
            "bool" | "u1" => 1,
            _ => return Err(lacks(name)),
        };
        Ok(Field { offset, width })
    }

    pub fn size(&self, name: &str) -> Result<usize, Error> {
        let size = self.sizes.get(name).copied().and_then(small);
        size.filter(|size| *size > 0).ok_or_else(|| lacks(name))
    }
}

fn text(memory: &impl Memory, pointer: Field, entry: &[u8]) -> Option<String> {
    let bytes = memory.string(pointer.of(entry).filter(|it| *it != 0)?)?;
    Some(String::from_utf8_lossy(&bytes).into())
}

fn small(number: u64) -> Option<usize> {
    (number <= LONGEST_STRUCTURE).then_some(number as usize)
}

fn lacks(name: &str) -> Error {
    Error::Lacks(name.into())
}
