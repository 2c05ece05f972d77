// SPDX-License-Identifier: MIT OR Apache-2.0

//! One of perf's rings, mapped into our memory.

use linux_perf_event_reader::{
    constants::PERF_RECORD_MISC_MMAP_BUILD_ID, RawData, RawEventRecord, RecordParseInfo, RecordType,
};
use perf_event_open_sys::bindings::perf_event_mmap_page;
use rustix::{
    mm::{mmap, munmap, MapFlags, ProtFlags},
    param::page_size,
};
use std::{
    io,
    mem::offset_of,
    os::fd::AsFd,
    ptr, slice,
    sync::atomic::{AtomicU64, Ordering},
};

const HEAD: usize = offset_of!(perf_event_mmap_page, data_head);
const TAIL: usize = offset_of!(perf_event_mmap_page, data_tail);
const HEADER_BYTES: usize = 8;

/// # Invariants
///
/// `base` maps one page of positions and then `length` bytes of records, which is a power of two.
pub struct Ring {
    base: *mut u8,
    length: usize,
}

// SAFETY: The mapping belongs to no thread.
unsafe impl Send for Ring {}

impl Ring {
    /// Gives `event` a ring. The kernel refuses a `length` that is not a power of two in pages.
    pub fn map(event: impl AsFd, length: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: The kernel chooses the address, so nothing else is replaced.
        let base = unsafe {
            mmap(
                ptr::null_mut(),
                page_size() + length,
                access,
                MapFlags::SHARED,
                event,
                0,
            )
        }?;
        Ok(Self {
            base: base.cast(),
            length,
        })
    }

    fn position(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: Both positions are aligned words of the first page, and are only used atomically.
        unsafe { AtomicU64::from_ptr(self.base.add(offset).cast()) }
    }

    /// The bytes that the kernel has written, and that have not been consumed.
    pub fn unread(&self) -> RawData<'_> {
        let tail = self.position(TAIL).load(Ordering::Relaxed);
        let filled = self
            .position(HEAD)
            .load(Ordering::Acquire)
            .wrapping_sub(tail) as usize;
        let (start, filled) = (tail as usize % self.length, filled.min(self.length));
        let first = filled.min(self.length - start);
        // SAFETY: Both parts lie in the records' pages. The kernel leaves them alone until
        // `consume`, which cannot be called while they are borrowed.
        unsafe {
            let records = self.base.add(page_size());
            RawData::Split(
                slice::from_raw_parts(records.add(start), first),
                slice::from_raw_parts(records, filled - first),
            )
        }
    }

    /// The bytes that the kernel can still write.
    pub fn free(&self) -> usize {
        self.length - self.unread().len()
    }

    /// Lets the kernel reuse the first `bytes` of those that are unread.
    pub fn consume(&mut self, bytes: usize) {
        self.position(TAIL)
            .fetch_add(bytes as u64, Ordering::Release);
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: By the type invariants; nothing borrows from the ring any more.
        let _ = unsafe { munmap(self.base.cast(), page_size() + self.length) };
    }
}

/// Splits the bytes of a ring into records, each with its length.
pub fn records(
    mut bytes: RawData<'_>,
    layout: RecordParseInfo,
) -> impl Iterator<Item = (usize, RawEventRecord<'_>)> {
    std::iter::from_fn(move || {
        let mut header = [0; HEADER_BYTES];
        bytes.read_exact(&mut header).ok()?;
        let [kind @ .., m0, m1, l0, l1] = header;
        let (kind, mut misc) = (
            RecordType(u32::from_ne_bytes(kind)),
            u16::from_ne_bytes([m0, m1]),
        );
        // Some kernels leave this flag from another tool's event.
        if kind == RecordType::MMAP2 {
            misc &= !PERF_RECORD_MISC_MMAP_BUILD_ID;
        }
        let length = usize::from(u16::from_ne_bytes([l0, l1]));
        let body = bytes
            .split_off_prefix(length.checked_sub(HEADER_BYTES)?)
            .ok()?;
        Some((length, RawEventRecord::new(kind, misc, body, layout)))
    })
}
