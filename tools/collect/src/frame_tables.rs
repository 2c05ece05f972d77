// SPDX-License-Identifier: MIT OR Apache-2.0

//! The unwinding rules of the images that stacks have led through.

use crate::images::{ImageId, RunningImages};
use foldhash::HashMap;
use oprofile_store::{Image, SessionDir};
use oprofile_symbols::open_regular;
use oprofile_unwind::FrameTable;
use std::rc::Rc;

/// Beyond so many bytes, all tables are dropped, and read again as they are needed.
const MOST_BYTES: usize = 256 << 20;
const BYTES_BESIDE_A_TABLE: usize = 1024;

pub struct FrameTables {
    session: SessionDir,
    tables: HashMap<ImageId, Option<Rc<FrameTable>>>,
    bytes: usize,
}

impl FrameTables {
    pub fn new(session: SessionDir) -> Self {
        Self {
            session,
            tables: HashMap::default(),
            bytes: 0,
        }
    }

    pub fn of(&mut self, image: ImageId, images: &mut RunningImages) -> Option<Rc<FrameTable>> {
        if let Some(known) = self.tables.get(&image) {
            return known.clone();
        }
        if self.bytes > MOST_BYTES {
            (self.tables, self.bytes) = Default::default();
        }
        let table = self.load(image, images).map(Rc::new);
        self.bytes += BYTES_BESIDE_A_TABLE + table.as_ref().map_or(0, |table| table.size());
        self.tables.insert(image, table.clone());
        table
    }

    fn load(&self, image: ImageId, images: &mut RunningImages) -> Option<FrameTable> {
        let identity = images.identify(image)?;
        let (Image::File(origin), Some(id)) = (&identity.origin, &identity.id) else {
            return None;
        };
        let load = |file| FrameTable::load(file, |found| found == id.as_str()).ok();
        // The copy comes first, because to open the original could keep it from being unmounted.
        let copy = self
            .session
            .tree()
            .open(&self.session.cached_image(id, origin));
        let original = || identity.is_at_origin.then(|| open_regular(origin).ok())?;
        copy.ok().and_then(load).or_else(|| load(original()?))
    }
}
