// SPDX-License-Identifier: MIT OR Apache-2.0

//! A sample's callers in its program, from the copy of its stack.

use crate::{
    config::Config,
    images::{ImageId, RunningImages},
};
use foldhash::HashMap;
use oprofile_record::{Code, Sample, Site, StackCopy};
use oprofile_store::{Image, SessionDir};
use oprofile_symbols::open_regular;
use oprofile_unwind::{FrameTable, Snapshot};
use std::rc::Rc;

/// Beyond so many bytes, all tables are dropped, and read again as they are needed.
const MOST_BYTES: usize = 256 << 20;
const BYTES_BESIDE_A_TABLE: usize = 1024;

pub struct Unwinder {
    session: SessionDir,
    depth: usize,
    tables: HashMap<ImageId, Option<Rc<FrameTable>>>,
    bytes: usize,
}

impl Unwinder {
    pub fn new(config: &Config) -> Self {
        Self {
            session: config.session.clone(),
            depth: config.most_callers,
            tables: HashMap::default(),
            bytes: 0,
        }
    }

    /// Improves on the `callers` that the back end has found. Returns whether they are then complete.
    pub fn complete(
        &mut self,
        sample: &Sample,
        stack: &StackCopy,
        callers: &mut Vec<Site>,
        images: &mut RunningImages,
    ) -> bool {
        let in_kernel = callers
            .iter()
            .take_while(|site| site.code == Code::Kernel)
            .count();
        // Only a trace that has reached the entry into the kernel can go on from there.
        let kept = in_kernel + usize::from(sample.site.code == Code::Kernel);
        if callers.len() < kept {
            return false;
        }
        let snapshot = Snapshot {
            address: stack.address,
            registers: stack.registers,
            start: stack.start,
            stack: &stack.bytes,
        };
        let unwound =
            oprofile_unwind::unwind(&snapshot, self.depth.saturating_sub(kept), |address| {
                let (image, key) = images.find(stack.locate(address)?, sample.task)?;
                Some((self.table(image, images)?, key))
            });
        let found = Vec::from_iter(unwound.calls.iter().map_while(|call| stack.locate(*call)));
        // Generated code has no table, but often has frame pointers.
        if unwound.is_whole || kept + found.len() >= callers.len() {
            callers.splice(kept.., found);
        }
        unwound.is_whole
    }

    fn table(&mut self, image: ImageId, images: &mut RunningImages) -> Option<Rc<FrameTable>> {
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
