// SPDX-License-Identifier: GPL-2.0

//! Pages that a CPU's sampler reads and writes behind the kernel's back.

use crate::shim;
use core::ptr::NonNull;
use kernel::{
    bindings,
    page::PAGE_SIZE,
    prelude::*, //
};

/// The number of 64-bit words in a page.
pub const WORDS: usize = PAGE_SIZE / size_of::<u64>();

/// A zeroed page, accessed a word at a time. Indices wrap around at [`WORDS`].
///
/// # Invariants
///
/// We own the page, and no Rust reference to its contents ever exists.
pub struct SharedPage(NonNull<u64>);

// SAFETY: A page can be freed from any thread.
unsafe impl Send for SharedPage {}
// SAFETY: Accesses are volatile, aligned and of one word, as `READ_ONCE` and `WRITE_ONCE` are.
unsafe impl Sync for SharedPage {}

impl SharedPage {
    /// Allocates a page. May sleep, but never kills a process for it.
    pub fn new() -> Result<Self> {
        // SAFETY: The flags are valid.
        let address = unsafe { bindings::get_zeroed_page_noprof(shim::KEXT_GFP_OPTIONAL) };
        // INVARIANT: The page is new.
        NonNull::new(address as *mut u64).map(Self).ok_or(ENOMEM)
    }

    /// The address by which the hardware knows the page.
    pub fn physical_address(&self) -> u64 {
        // SAFETY: The page lies in the identity mapping.
        unsafe { shim::kext_virt_to_phys(self.0.as_ptr().cast()) }
    }

    #[inline]
    fn word(&self, index: usize) -> *mut u64 {
        self.0.as_ptr().wrapping_add(index % WORDS)
    }

    /// Reads a word.
    #[inline]
    pub fn read(&self, index: usize) -> u64 {
        // SAFETY: The word lies in our page, and is aligned.
        unsafe { self.word(index).read_volatile() }
    }

    /// Reads the page as rows of `N` words, as far as it has those with these `numbers`.
    #[inline]
    pub fn rows<const N: usize>(
        &self,
        numbers: core::ops::Range<usize>,
    ) -> impl Iterator<Item = [u64; N]> + '_ {
        let [mut next, end] = [numbers.start, numbers.end]
            .map(|it| self.0.as_ptr().wrapping_add(it.min(WORDS / N) * N));
        core::iter::from_fn(move || {
            let row = Some(next).filter(|row| *row < end)?;
            next = row.wrapping_add(N);
            // SAFETY: The row lies in our page, and its words are aligned.
            Some(core::array::from_fn(|word| unsafe {
                row.add(word).read_volatile()
            }))
        })
    }

    /// Writes a word.
    #[inline]
    pub fn write(&self, index: usize, value: u64) {
        // SAFETY: The word lies in our page, and is aligned.
        unsafe { self.word(index).write_volatile(value) }
    }

    /// Replaces the aligned pair of words that holds `index`, and returns what was there.
    ///
    /// This is atomic, and a full barrier.
    pub fn exchange_pair(&self, index: usize, mut values: [u64; 2]) -> [u64; 2] {
        // SAFETY: The pair lies in our page, and is aligned to 16 bytes.
        unsafe { shim::kext_xchg128(self.word(index & !1), values.as_mut_ptr()) };
        values
    }
}

impl Drop for SharedPage {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own the page.
        unsafe { bindings::free_pages(self.0.as_ptr() as usize, 0) }
    }
}
