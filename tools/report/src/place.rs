// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a row of a report is about.

use crate::{ImageName, LoadedImage};
use oprofile_symbols::{Location, Symbol};
use std::{borrow::Cow, cmp::Ordering, rc::Rc};

/// A function of an image, or the rest of that image, as one application ran it.
///
/// Its name and its lines are worked out only when they are asked for.
#[derive(Clone)]
pub struct Place {
    /// Where it lies.
    pub image: Rc<LoadedImage>,
    /// What it is charged to.
    pub application: ImageName,
    /// The function's index among the image's symbols.
    pub function: Option<usize>,
}

/// The function at `key` of `image`, given that it is the build that was sampled.
pub(crate) fn function_at(
    (image, is_same_build): &(Rc<LoadedImage>, bool),
    key: u64,
) -> Option<usize> {
    image.table().filter(|_| *is_same_build)?.position(key)
}

impl Place {
    /// That of `key` in an image as [`Images`](crate::Images) gives it, whoever has run it.
    pub fn at(code: &(Rc<LoadedImage>, bool), key: u64) -> Self {
        Self {
            image: Rc::clone(&code.0),
            application: code.0.name.clone(),
            function: function_at(code, key),
        }
    }

    /// Its function.
    pub fn symbol(&self) -> Option<&Symbol> {
        self.image.symbols().get(self.function?)
    }

    /// Safe to show. As in OProfile, an image without any symbols stands for its own functions.
    pub fn name(&self) -> Cow<'_, str> {
        match self.function {
            Some(index) => self.image.function_name(index).into(),
            None if self.image.symbols().is_empty() => self.image.name.to_string().into(),
            None => "(no symbols)".into(),
        }
    }

    /// The address of its function, or 0.
    pub fn address(&self) -> u64 {
        self.symbol().map_or(0, |symbol| symbol.address)
    }

    /// The address of one of its samples.
    pub fn address_of(&self, key: u64) -> u64 {
        match self.symbol() {
            Some(symbol) => (symbol.address).wrapping_add(key.wrapping_sub(symbol.keys.start)),
            None => self.image.address_of(key),
        }
    }

    /// The line at which its function begins.
    pub fn location(&self) -> Option<Location> {
        self.location_of(self.symbol()?.keys.start)
    }

    /// The line of one of its samples.
    pub fn location_of(&self, key: u64) -> Option<Location> {
        let binary = self.function.and(self.image.binary.as_ref())?;
        binary.location(self.address_of(key))
    }

    /// The functions that are inlined at one of its samples from the innermost on, and then its
    /// own. Each has a name that is safe to show, and the line that it has reached.
    pub fn frames_of(&self, key: u64) -> Vec<(String, Option<Location>)> {
        let binary = self.function.and(self.image.binary.as_ref());
        let mut frames = binary.map_or_else(Vec::new, |binary| binary.frames(self.address_of(key)));
        let own = (
            self.name().into(),
            frames.pop().and_then(|frame| frame.location),
        );
        let inlined = frames.into_iter().map(|frame| {
            let name = frame.raw_name.as_deref().unwrap_or(b"(inlined)");
            (self.image.shown(name), frame.location)
        });
        inlined.chain([own]).collect()
    }

    fn identity(&self) -> (&ImageName, &ImageName, Option<usize>) {
        (&self.image.name, &self.application, self.function)
    }
}

/// By image, application and address.
impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Place {}
