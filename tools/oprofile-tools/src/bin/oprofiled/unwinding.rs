// SPDX-License-Identifier: MIT OR Apache-2.0

//! A sample's callers in its program, from the copy of its stack.

use crate::places::{Place, Places};
use foldhash::HashMap;
use oprofile_store::{Image as Name, SessionDir};
use oprofile_stream::{uapi::OPROFILE_MAX_DEPTH, Image, Sample, Stack};
use oprofile_symbols::open_regular;
use oprofile_tools::oprofilefs;
use oprofile_unwind::{FrameTable, Snapshot};
use std::rc::Rc;

/// Beyond this, all tables are dropped, and read again as they are needed.
const MOST_BYTES: usize = 256 << 20;
const BYTES_BESIDE_A_TABLE: usize = 1024;

/// An image, and an address there as the stream has it.
pub type Site = (Image, u64);

pub struct Unwinder {
    session: SessionDir,
    depth: usize,
    tables: HashMap<Place, Option<Rc<FrameTable>>>,
    bytes: usize,
}

impl Unwinder {
    pub fn new(session: &SessionDir) -> Self {
        let depth = oprofilefs::read(oprofilefs::DEPTH)
            .ok()
            .filter(|depth| *depth > 0);
        Self {
            session: session.clone(),
            depth: depth.unwrap_or(OPROFILE_MAX_DEPTH.into()) as usize,
            tables: HashMap::default(),
            bytes: 0,
        }
    }

    /// Improves on the `callers` that the kernel has found. Returns whether they are then complete.
    pub fn complete(
        &mut self,
        sample: &Sample,
        stack: &Stack,
        callers: &mut Vec<Site>,
        places: &mut Places,
    ) -> bool {
        let in_kernel = callers
            .iter()
            .take_while(|(image, _)| *image == Image::Kernel)
            .count();
        // Only a trace that has reached the entry into the kernel can go on from there.
        let kept = in_kernel + usize::from(sample.image == Image::Kernel);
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
                let (image, address) = stack.locate(address)?;
                let (place, key) = places.find(image, address, sample.task)?;
                Some((self.table(place, places)?, key))
            });
        let found = Vec::from_iter(unwound.calls.iter().map_while(|call| stack.locate(*call)));
        // Generated code has no table, but often has frame pointers.
        if unwound.is_whole || kept + found.len() >= callers.len() {
            callers.splice(kept.., found);
        }
        unwound.is_whole
    }

    fn table(&mut self, place: Place, places: &mut Places) -> Option<Rc<FrameTable>> {
        if let Some(known) = self.tables.get(&place) {
            return known.clone();
        }
        if self.bytes > MOST_BYTES {
            (self.tables, self.bytes) = Default::default();
        }
        let table = self.load(place, places).map(Rc::new);
        self.bytes += BYTES_BESIDE_A_TABLE + table.as_ref().map_or(0, |table| table.size());
        self.tables.insert(place, table.clone());
        table
    }

    fn load(&self, place: Place, places: &mut Places) -> Option<FrameTable> {
        let identity = places.identify(place)?;
        let (Name::File(origin), Some(id)) = (&identity.origin, &identity.id) else {
            return None;
        };
        let load = |file| FrameTable::load(file, |found| found == id.as_str()).ok();
        // The copy comes first, because to open the original could keep it from being unmounted.
        let copy = self
            .session
            .tree()
            .open(&self.session.cached_image(id, origin));
        let original = || identity.is_at_home.then(|| open_regular(origin).ok())?;
        copy.ok().and_then(load).or_else(|| load(original()?))
    }
}
