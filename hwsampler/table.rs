// SPDX-License-Identifier: GPL-2.0

//! The tables through which the hardware finds a ring's blocks.

use crate::{
    block::Block,
    facility::Cursor, //
};
use kernel::{
    page::PAGE_SIZE,
    prelude::*, //
};
use kext_base::s390::page::{
    SharedPage,
    WORDS, //
};

/// The most blocks that one table can name. Its last entry links to the next table.
pub const BLOCKS_PER_TABLE: usize = WORDS - 1;

/// The bit of a table entry that marks it as the address of the next table, and not of a block.
const LINK: u64 = 1;

/// A closed chain of tables. The driver writes them once, and never reads them.
pub(crate) struct Tables {
    pages: KVec<SharedPage>,
    origin: Cursor,
}

impl Tables {
    pub(crate) fn new(blocks: &[Block]) -> Result<Self> {
        let mut pages = KVec::new();
        for chunk in blocks.chunks(BLOCKS_PER_TABLE) {
            let page = SharedPage::new()?;
            for (index, block) in chunk.iter().enumerate() {
                page.write(index, block.physical_address());
            }
            pages.push(page, GFP_KERNEL)?;
        }

        let successors = pages.iter().cycle().skip(1);
        for ((page, next), chunk) in pages
            .iter()
            .zip(successors)
            .zip(blocks.chunks(BLOCKS_PER_TABLE))
        {
            page.write(chunk.len(), next.physical_address() | LINK);
        }

        let origin = Cursor {
            table_entry: pages.first().ok_or(EINVAL)?.physical_address(),
            data_entry: blocks.first().ok_or(EINVAL)?.physical_address(),
        };
        Ok(Self { pages, origin })
    }

    /// Where the hardware starts on a new ring.
    pub(crate) fn origin(&self) -> Cursor {
        self.origin
    }

    /// Whether a sampler at `cursor` is following these tables.
    pub(crate) fn contain(&self, cursor: Cursor) -> bool {
        let page = cursor.table_entry & !(PAGE_SIZE as u64 - 1);
        self.pages
            .iter()
            .any(|table| table.physical_address() == page)
    }
}
