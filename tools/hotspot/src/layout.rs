// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where one release of HotSpot keeps all that is read.

use crate::{
    blob::BlobLayout, code_cache::HeapLayout, interpreter::InterpreterLayout,
    methods::MethodLayout, tables::Tables, Error,
};

pub(crate) struct Layout {
    pub heap: HeapLayout,
    pub blob: BlobLayout,
    pub method: MethodLayout,
    pub interpreter: InterpreterLayout,
}

impl Layout {
    pub fn new(tables: &Tables) -> Result<Self, Error> {
        Ok(Self {
            heap: HeapLayout::new(tables)?,
            blob: BlobLayout::new(tables)?,
            method: MethodLayout::new(tables)?,
            interpreter: InterpreterLayout::new(tables)?,
        })
    }
}
