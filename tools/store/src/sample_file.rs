// SPDX-License-Identifier: MIT OR Apache-2.0

//! The sample file: a header, and a hash table of counts.

use std::collections::BTreeMap;

const MAGIC: &[u8; 4] = b"DAE\n";
/// OProfile 0.9.8 and 0.9.9, and what we write.
const VERSION: u32 = 0x12;
/// OProfile 1.x.
const VERSION_1X: u32 = 0x13;
const DESCRIPTOR_SIZE: usize = 32;
const NODE_SIZE: usize = 16;
const BUCKET_SIZE: usize = 4;
const MIN_NODES: usize = 128;

/// What a sample file says about its counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Header {
    /// OProfile's number for the kind of CPU.
    pub cpu_type: u32,
    /// The interval, in the event's unit.
    pub count: u32,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
    /// The CPU's speed, or 0.
    pub mhz: f64,
    /// The image's modification time in seconds, or 0.
    pub mtime: u64,
    /// The first address of an anonymous image.
    pub anon_start: u64,
}

impl Header {
    /// The [`Header::cpu_type`] of timer samples.
    pub const CPU_TIMER: u32 = 4;
    /// That of hardware samples: the zEC12, the last IBM Z machine that the format knows.
    pub const CPU_IBM_Z: u32 = 80;
}

/// The counts of one image and event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleFile {
    /// What they are counts of.
    pub header: Header,
    /// By offset into the image.
    pub counts: BTreeMap<u64, u64>,
}

/// Why bytes are not a sample file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The magic number is missing.
    #[error("not a sample file")]
    Magic,
    /// It has another version.
    #[error("format version {0:#x} is not supported; only 0x12 and 0x13 are")]
    Version(u32),
    /// Its parts do not add up to its length.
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
        if !bytes.starts_with(MAGIC) {
            return Err(FormatError::Magic);
        }
        let mut file = Fields {
            bytes,
            swapped: false,
        };
        file.swapped = file.u32(4)? > u16::MAX.into();
        let (anon_start, descriptor) = match file.u32(4)? {
            VERSION => (64, 88),
            VERSION_1X => (56, 72),
            other => return Err(FormatError::Version(other)),
        };
        let header = Header {
            cpu_type: file.u32(8)?,
            count: file.u32(20)?,
            is_kernel: file.u32(24)? != 0,
            mhz: f64::from_bits(file.u64(32)?),
            mtime: file.u64(40)?,
            anon_start: file.u64(anon_start)?,
        };

        let (capacity, used) = (file.u32(descriptor)?, file.u32(descriptor + 4)?);
        let nodes = descriptor + DESCRIPTOR_SIZE;
        let length = nodes as u64 + u64::from(capacity) * (NODE_SIZE + BUCKET_SIZE) as u64;
        if length != bytes.len() as u64 || used > capacity {
            return Err(FormatError::Length);
        }
        let mut counts = BTreeMap::new();
        for node in (1..used as usize).map(|index| nodes + index * NODE_SIZE) {
            *counts.entry(file.u64(node)?).or_default() += u64::from(file.u32(node + 8)?);
        }
        Ok(Self { header, counts })
    }

    /// Writes version 0x12 in this machine's byte order.
    pub fn encode(&self) -> Vec<u8> {
        // Node 0 is never used. Readers add up repeated keys, which carries counts past 32 bits.
        let mut nodes = vec![(0, 0)];
        for (&key, &count) in &self.counts {
            let mut left = count;
            while left > 0 {
                let part = u32::try_from(left).unwrap_or(u32::MAX);
                nodes.push((key, part));
                left -= u64::from(part);
            }
        }
        let capacity = nodes.len().next_power_of_two().max(MIN_NODES);

        let mut out = self.encode_header();
        out.extend((capacity as u32).to_ne_bytes());
        out.extend((nodes.len() as u32).to_ne_bytes());
        out.extend([0; DESCRIPTOR_SIZE - 8]);
        let mut buckets = vec![0u32; capacity];
        for (index, &(key, count)) in nodes.iter().enumerate() {
            let next = std::mem::replace(&mut buckets[bucket(key, capacity)], index as u32);
            out.extend(key.to_ne_bytes());
            out.extend(count.to_ne_bytes());
            out.extend(next.to_ne_bytes());
        }
        out.resize(out.len() + (capacity - nodes.len()) * NODE_SIZE, 0);
        out.extend(buckets.into_iter().flat_map(u32::to_ne_bytes));
        out
    }

    fn encode_header(&self) -> Vec<u8> {
        let header = &self.header;
        let mut out = MAGIC.to_vec();
        let (event, unit_mask, padding) = (0, 0, 0);
        let is_kernel = header.is_kernel.into();
        for field in [
            VERSION,
            header.cpu_type,
            event,
            unit_mask,
            header.count,
            is_kernel,
            padding,
        ] {
            out.extend(field.to_ne_bytes());
        }
        let (unused, no_embedded_image) = (0, u64::MAX);
        for field in [
            header.mhz.to_bits(),
            header.mtime,
            unused,
            no_embedded_image,
            header.anon_start,
            unused,
            unused,
        ] {
            out.extend(field.to_ne_bytes());
        }
        out
    }
}

fn bucket(key: u64, capacity: usize) -> usize {
    let folded = (key >> 32) as u32 ^ key as u32;
    (folded ^ (folded >> 8)) as usize & (capacity - 1)
}
