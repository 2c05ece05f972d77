// SPDX-License-Identifier: MIT OR Apache-2.0

//! The sample file: a header, and a hash table of counts.

use crate::{error::at, Error, Header, Version};
use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    ops::Range,
    path::Path,
};

pub(crate) const MAGIC: &[u8; 4] = b"DAE\n";
const DESCRIPTOR_SIZE: usize = 32;
const NODE_SIZE: usize = 16;
const BUCKET_SIZE: usize = 4;
const LONGEST_HEAD: u64 = 256;
const MIN_NODES: usize = 128;

/// The key of an arc, from the keys of its ends. The format keeps the low 32 bits of each.
pub fn arc_key(caller: u64, callee: u64) -> u64 {
    caller << 32 | callee & u64::from(u32::MAX)
}

/// The inverse of [`arc_key`]: the caller and the callee.
pub fn arc_ends(key: u64) -> (u64, u64) {
    (key >> 32, key & u64::from(u32::MAX))
}

/// The counts of one image and event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleFile {
    /// What the counts are of.
    pub header: Header,
    /// The counts, by offset into the image, or by [`arc_key`].
    pub counts: BTreeMap<u64, u64>,
}

/// Why bytes are not a sample file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The magic number is missing.
    #[error("not a sample file")]
    Magic,
    /// The file has another version.
    #[error("format version {0:#x} is not supported; only 0x12 and 0x13 are")]
    Version(u32),
    /// The file's parts do not add up to its length.
    #[error("the file is cut short or damaged")]
    Length,
}

struct Fields<'a> {
    bytes: &'a [u8],
    swapped: bool,
}

impl Fields<'_> {
    fn native<const N: usize>(&self, offset: usize) -> Result<[u8; N], FormatError> {
        let field = self.bytes.get(offset..).and_then(<[u8]>::first_chunk);
        let mut field = *field.ok_or(FormatError::Length)?;
        if self.swapped {
            field.reverse();
        }
        Ok(field)
    }

    fn u32(&self, offset: usize) -> Result<u32, FormatError> {
        self.native(offset).map(u32::from_ne_bytes)
    }

    fn u64(&self, offset: usize) -> Result<u64, FormatError> {
        self.native(offset).map(u64::from_ne_bytes)
    }
}

impl SampleFile {
    /// Reads version 0x12 or 0x13, in either byte order.
    pub fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        decode_nodes(bytes).map(|(header, nodes)| Self::from_nodes(header, nodes))
    }

    /// Adds up repeated keys. Sorting first builds the map in one pass.
    pub(crate) fn from_nodes(header: Header, mut nodes: Vec<(u64, u64)>) -> Self {
        nodes.sort_unstable();
        let counts = nodes
            .chunk_by(|left, right| left.0 == right.0)
            .map(|run| (run[0].0, run.iter().map(|(_, count)| count).sum()))
            .collect();
        Self { header, counts }
    }

    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        read_nodes(path, File::open(path)).map(|(header, nodes)| Self::from_nodes(header, nodes))
    }

    /// Adds `counts` to the file's own.
    pub fn add(&mut self, counts: BTreeMap<u64, u64>) {
        for (key, count) in counts {
            *self.counts.entry(key).or_default() += count;
        }
    }

    /// Writes the header's version in this machine's byte order.
    pub fn encode(&self) -> Vec<u8> {
        let counts = self.counts.iter().map(|(&key, &count)| (key, count));
        encode(&self.header, counts)
    }
}

/// Keys and counts, as they lie in a file.
type Nodes = Vec<(u64, u64)>;

/// Reads the header and the counts. `file` is the outcome of opening `path`.
pub(crate) fn read_nodes(path: &Path, file: io::Result<File>) -> Result<(Header, Nodes), Error> {
    let damaged = |error| Error::Format(path.into(), error);
    let (mut file, mut bytes) = (file.map_err(at(path))?, Vec::new());
    let length = file.metadata().map_err(at(path))?.len();
    // The head says how long the file should be, so a damaged one is never read whole.
    let head = (&file).take(LONGEST_HEAD).read_to_end(&mut bytes);
    if head.map_err(at(path))? as u64 == LONGEST_HEAD && length > 0 {
        decode_head(&bytes, length).map_err(damaged)?;
    }
    file.read_to_end(&mut bytes).map_err(at(path))?;
    decode_nodes(&bytes).map_err(damaged)
}

fn decode_nodes(bytes: &[u8]) -> Result<(Header, Nodes), FormatError> {
    let (header, file, nodes) = decode_head(bytes, bytes.len() as u64)?;
    let nodes = nodes
        .step_by(NODE_SIZE)
        .map(|node| Ok((file.u64(node)?, file.u32(node + 8)?.into())));
    Ok((header, nodes.collect::<Result<_, _>>()?))
}

/// Parses the header of a file of `length` bytes. Also returns where its nodes lie.
fn decode_head(
    bytes: &[u8],
    length: u64,
) -> Result<(Header, Fields<'_>, Range<usize>), FormatError> {
    if !bytes.starts_with(MAGIC) {
        return Err(FormatError::Magic);
    }
    let mut file = Fields {
        bytes,
        swapped: false,
    };
    file.swapped = file.u32(4)? > u16::MAX.into();
    let version = Version::try_from(file.u32(4)?)?;
    let (anon_start, descriptor) = version.layout();
    let header = Header {
        version,
        cpu_type: file.u32(8)?,
        event: file.u32(12)?,
        unit_mask: file.u32(16)?,
        count: file.u32(20)?,
        is_kernel: file.u32(24)? != 0,
        mhz: f64::from_bits(file.u64(32)?),
        mtime: file.u64(40)?,
        callee_is_kernel: file.u32(48)? != 0,
        anon_start: file.u64(anon_start)?,
        callee_anon_start: file.u64(anon_start + 8)?,
    };

    let (capacity, used) = (file.u32(descriptor)?, file.u32(descriptor + 4)?);
    let nodes = descriptor + DESCRIPTOR_SIZE;
    let due = nodes as u64 + u64::from(capacity) * (NODE_SIZE + BUCKET_SIZE) as u64;
    if due != length || used > capacity {
        return Err(FormatError::Length);
    }
    Ok((
        header,
        file,
        nodes + NODE_SIZE..nodes + used as usize * NODE_SIZE,
    ))
}

/// Encodes a file. The counts may come in any order, which spares the daemon sorting them.
pub(crate) fn encode(header: &Header, counts: impl Iterator<Item = (u64, u64)>) -> Vec<u8> {
    // Node 0 is never used. Readers add up repeated keys, which carries counts past 32 bits.
    let mut nodes = Vec::with_capacity(counts.size_hint().0 + 1);
    nodes.push((0, 0));
    counts.for_each(|(key, mut left)| {
        while left > 0 {
            let part = u32::try_from(left).unwrap_or(u32::MAX);
            nodes.push((key, part));
            left -= u64::from(part);
        }
    });
    let capacity = nodes.len().next_power_of_two().max(MIN_NODES);

    let mut head = encode_header(header);
    head.extend((capacity as u32).to_ne_bytes());
    head.extend((nodes.len() as u32).to_ne_bytes());
    head.extend([0; DESCRIPTOR_SIZE - 8]);
    let mut out = vec![0; head.len() + capacity * (NODE_SIZE + BUCKET_SIZE)];
    out[..head.len()].copy_from_slice(&head);
    let (table, buckets) = out[head.len()..].split_at_mut(capacity * NODE_SIZE);
    let table = table.as_chunks_mut::<NODE_SIZE>().0;
    let buckets = buckets.as_chunks_mut::<BUCKET_SIZE>().0;
    for (index, (node, (key, count))) in table.iter_mut().zip(nodes).enumerate() {
        let head = &mut buckets[bucket(key, capacity)];
        node[..8].copy_from_slice(&key.to_ne_bytes());
        node[8..12].copy_from_slice(&count.to_ne_bytes());
        node[12..].copy_from_slice(head);
        *head = (index as u32).to_ne_bytes();
    }
    out
}

fn encode_header(header: &Header) -> Vec<u8> {
    let (anon_start, size) = header.version.layout();
    let mut out = vec![0; size];
    let mut put = |offset: usize, field: &[u8]| {
        out[offset..][..field.len()].copy_from_slice(field);
    };
    put(0, MAGIC);
    put(4, &(header.version as u32).to_ne_bytes());
    put(8, &header.cpu_type.to_ne_bytes());
    put(12, &header.event.to_ne_bytes());
    put(16, &header.unit_mask.to_ne_bytes());
    put(20, &header.count.to_ne_bytes());
    put(24, &u32::from(header.is_kernel).to_ne_bytes());
    put(32, &header.mhz.to_ne_bytes());
    put(40, &header.mtime.to_ne_bytes());
    put(48, &u32::from(header.callee_is_kernel).to_ne_bytes());
    if header.version == Version::V0x12 {
        let no_embedded_image = u64::MAX;
        put(56, &no_embedded_image.to_ne_bytes());
    }
    put(anon_start, &header.anon_start.to_ne_bytes());
    put(anon_start + 8, &header.callee_anon_start.to_ne_bytes());
    out
}

fn bucket(key: u64, capacity: usize) -> usize {
    let folded = (key >> 32) as u32 ^ key as u32;
    (folded ^ (folded >> 8)) as usize & (capacity - 1)
}
