// SPDX-License-Identifier: MIT OR Apache-2.0

//! The description from which opimport converts another machine's sample files.

use crate::{sample_file::MAGIC, FormatError, Header, SampleFile, Version};
use std::{collections::BTreeMap, str::FromStr};

const SIZES: &[(&str, usize)] = &[
    ("double", 8),
    ("u64", 8),
    ("u8", 1),
    ("u32", 4),
    ("int", 4),
    ("unsigned_int", 4),
    ("odb_key_t", 8),
    ("odb_index_t", 4),
    ("odb_value_t", 4),
    ("odb_node_nr_t", 4),
    ("odb_descr_t", 32),
    ("odb_node_t", 16),
    ("struct_opd_header", 88),
];

const OFFSETS: &[(&str, usize)] = &[
    ("node_key", 0),
    ("node_value", 8),
    ("node_next", 12),
    ("descr_size", 0),
    ("descr_current_size", 4),
    ("header_magic", 0),
    ("header_version", 4),
    ("header_cpu_type", 8),
    ("header_ctr_event", 12),
    ("header_ctr_um", 16),
    ("header_ctr_count", 20),
    ("header_is_kernel", 24),
    ("header_cpu_speed", 32),
    ("header_mtime", 40),
    ("header_cg_to_is_kernel", 48),
    ("header_anon_start", 64),
    ("header_cg_to_anon_start", 72),
];

/// The layout of the sample files that this machine writes.
pub fn describe_abi() -> String {
    let sizes = SIZES
        .iter()
        .map(|(name, size)| format!("sizeof_{name} {size}\n"));
    let offsets = OFFSETS
        .iter()
        .map(|(name, offset)| format!("offsetof_{name} {offset}\n"));
    let order = format!(
        "little_endian {}\n",
        u8::from(cfg!(target_endian = "little"))
    );
    sizes.chain(offsets).chain([order]).collect()
}

/// Why an [`Abi`] cannot be read, or cannot read a file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AbiError {
    /// The line of that number is not a name and a number.
    #[error("line {0} is not a name and a number")]
    Line(usize),
    /// An entry is needed and not there.
    #[error("the abi file has no {0}")]
    Missing(String),
    /// A field is wider than its kind ever is.
    #[error("the abi file's {0} is too large")]
    Width(String),
    /// The file does not have that layout.
    #[error(transparent)]
    Format(#[from] FormatError),
}

/// The layout of some machine's sample files, as its session's `abi` file gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abi(BTreeMap<String, u32>);

impl FromStr for Abi {
    type Err = AbiError;

    /// Line ends, blank lines, spaces and case do not matter.
    fn from_str(text: &str) -> Result<Self, AbiError> {
        let mut entries = BTreeMap::new();
        for (index, line) in text.lines().enumerate() {
            let wrong = || AbiError::Line(index + 1);
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                [name, value] => {
                    let value = value.parse().map_err(|_| wrong())?;
                    entries.insert(name.to_ascii_lowercase(), value);
                }
                _ => return Err(wrong()),
            }
        }
        Ok(Self(entries))
    }
}

impl Abi {
    /// Whether this is the layout of the files that this machine writes.
    pub fn is_native(&self) -> bool {
        describe_abi().parse().as_ref() == Ok(self)
    }

    /// Reads a sample file that has this layout.
    pub fn decode(&self, bytes: &[u8]) -> Result<SampleFile, AbiError> {
        let header = self.decode_header(bytes)?;
        let descriptor = self.entry("sizeof_struct_opd_header")?;
        let [capacity, used] = ["descr_size", "descr_current_size"].map(|name| {
            self.field(name, "odb_node_nr_t", 4)?
                .read(bytes, descriptor)
        });
        let (capacity, used) = (capacity?, used?);

        let first_node = descriptor + self.entry("sizeof_odb_descr_t")?;
        let node_size = self.entry("sizeof_odb_node_t")?;
        let length = capacity
            .checked_mul(node_size + self.entry("sizeof_odb_index_t")?)
            .and_then(|table| table.checked_add(first_node));
        if length != Some(bytes.len() as u64) || used > capacity || node_size == 0 {
            return Err(FormatError::Length.into());
        }
        let key = self.field("node_key", "odb_key_t", 8)?;
        let count = self.field("node_value", "odb_value_t", 4)?;
        let nodes: Result<_, AbiError> = (1..used)
            .map(|index| first_node + index * node_size)
            .map(|node| Ok((key.read(bytes, node)?, count.read(bytes, node)?)))
            .collect();
        Ok(SampleFile::from_nodes(header, nodes?))
    }

    fn decode_header(&self, bytes: &[u8]) -> Result<Header, AbiError> {
        if !bytes.starts_with(MAGIC) {
            return Err(FormatError::Magic.into());
        }
        let read = |name: &str, kind, widest| {
            self.field(&format!("header_{name}"), kind, widest)?
                .read(bytes, 0)
        };
        let narrow = |name| read(name, "u32", 4).map(|value| value as u32);
        Ok(Header {
            version: Version::try_from(narrow("version")?)?,
            cpu_type: narrow("cpu_type")?,
            event: narrow("ctr_event")?,
            unit_mask: narrow("ctr_um")?,
            count: narrow("ctr_count")?,
            is_kernel: narrow("is_kernel")? != 0,
            mhz: f64::from_bits(read("cpu_speed", "double", 8)?),
            mtime: read("mtime", "u64", 8)?,
            callee_is_kernel: narrow("cg_to_is_kernel")? != 0,
            anon_start: read("anon_start", "u64", 8)?,
            callee_anon_start: read("cg_to_anon_start", "u64", 8)?,
        })
    }

    fn entry(&self, name: &str) -> Result<u64, AbiError> {
        let value = self.0.get(name).map(|&value| value.into());
        value.ok_or_else(|| AbiError::Missing(name.into()))
    }

    fn field(&self, name: &str, kind: &str, widest: u64) -> Result<Field, AbiError> {
        let size = format!("sizeof_{kind}");
        let field = Field {
            offset: self.entry(&format!("offsetof_{name}"))?,
            width: self.entry(&size)?,
            is_little_endian: self.entry("little_endian")? != 0,
        };
        if field.width > widest {
            return Err(AbiError::Width(size));
        }
        Ok(field)
    }
}

struct Field {
    offset: u64,
    width: u64,
    is_little_endian: bool,
}

impl Field {
    fn read(&self, bytes: &[u8], base: u64) -> Result<u64, AbiError> {
        let field = usize::try_from(base + self.offset)
            .ok()
            .and_then(|start| bytes.get(start..)?.get(..self.width as usize))
            .ok_or(FormatError::Length)?;
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        Ok(if self.is_little_endian {
            field.iter().rev().fold(0, append)
        } else {
            field.iter().fold(0, append)
        })
    }
}
