// SPDX-License-Identifier: MIT OR Apache-2.0

//! The function that a row of a report is about.

use crate::{text::base_name, ImageName, LoadedImage, SampledImage};
use oprofile_symbols::{SourceLocation, Symbol};
use std::{
    borrow::Cow,
    cmp::Ordering,
    hash::{Hash, Hasher},
    rc::Rc,
};

/// One function of an image, or all of its code that lies in no function, as one application ran it.
///
/// The name and the source lines are looked up only when they are asked for.
#[derive(Clone)]
pub struct FunctionRef {
    /// The image that holds the code.
    pub image: Rc<LoadedImage>,
    /// The program that the samples are charged to.
    pub application: ImageName,
    /// The function's index among the image's symbols, or `None` for code in no function.
    pub symbol_index: Option<usize>,
}

impl FunctionRef {
    /// The function at `key`, charged to its own image, whichever application ran it.
    pub fn at(sampled: &SampledImage, key: u64) -> Self {
        Self::new(sampled, &sampled.image.name, sampled.symbol_index(key))
    }

    pub(crate) fn new(
        sampled: &SampledImage,
        application: &ImageName,
        symbol_index: Option<usize>,
    ) -> Self {
        Self {
            image: Rc::clone(&sampled.image),
            application: application.clone(),
            symbol_index,
        }
    }

    /// The function's symbol, or `None` for code in no function.
    pub fn symbol(&self) -> Option<&Symbol> {
        self.image.symbols().get(self.symbol_index?)
    }

    /// The name, demangled and safe to show. As in OProfile, an image of which neither a file nor
    /// any function is known goes by its own name.
    pub fn name(&self) -> Cow<'_, str> {
        match self.symbol_index {
            Some(index) => self.image.function_name(index).into(),
            None if self.image.binary.is_none() && self.image.symbols().is_empty() => {
                self.image.name.to_string().into()
            }
            None => "(no symbols)".into(),
        }
    }

    /// The function's name or, for code in no function, that of its image in brackets.
    pub fn name_or_image(&self) -> String {
        match self.symbol_index {
            Some(_) => self.name().into(),
            None => format!("[{}]", base_name(&self.image.name.to_string())),
        }
    }

    /// The function's address, or 0 for code in no function.
    pub fn address(&self) -> u64 {
        self.symbol().map_or(0, |symbol| symbol.address)
    }

    /// The address of the sample at `key`.
    pub fn address_of(&self, key: u64) -> u64 {
        match self.symbol() {
            Some(symbol) => (symbol.address).wrapping_add(key.wrapping_sub(symbol.keys.start)),
            None => self.image.address_of(key),
        }
    }

    /// The source line at which the function begins.
    pub fn location(&self) -> Option<SourceLocation> {
        self.location_of(self.symbol()?.keys.start)
    }

    /// The source line of the sample at `key`.
    pub fn location_of(&self, key: u64) -> Option<SourceLocation> {
        let binary = self.symbol_index.and(self.image.binary.as_ref())?;
        binary.location(self.address_of(key))
    }

    /// The functions that are inlined at `key` from the innermost on, and then this function. Each
    /// has a name that is safe to show, and the line that it has reached.
    pub fn frames_of(&self, key: u64) -> Vec<(String, Option<SourceLocation>)> {
        let binary = self.symbol_index.and(self.image.binary.as_ref());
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
        (&self.image.name, &self.application, self.symbol_index)
    }
}

/// Sorts by image, application and address.
impl Ord for FunctionRef {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for FunctionRef {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for FunctionRef {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for FunctionRef {}

impl Hash for FunctionRef {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}
