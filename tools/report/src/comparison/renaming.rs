// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names under which two profiles' stacks can be laid over each other.

use super::{NO_SYMBOLS, WHOLE_IMAGE};
use crate::{
    document::{FunctionInfo, Naming},
    FunctionRef,
};
use std::collections::HashMap;

/// What a comparison calls the images and the functions of one profile.
#[derive(Debug, Default)]
pub struct Renaming {
    /// By the image's path in a document.
    images: HashMap<String, PairedImage>,
}

#[derive(Debug)]
pub(super) struct PairedImage {
    pub name: String,
    /// Whether all its functions are compared as one.
    pub is_whole: bool,
    /// Whether its functions without names are compared as one.
    pub is_rebuilt: bool,
    /// The functions whose pair has another name.
    pub functions: HashMap<String, String>,
}

impl Renaming {
    /// Records that `own` is compared under the name of `paired`.
    pub(super) fn add(
        &mut self,
        own: &FunctionRef,
        paired: &FunctionRef,
        image: impl FnOnce() -> PairedImage,
    ) {
        let entry = self.images.entry(own.image.name.to_string());
        let image = entry.or_insert_with(image);
        if own.name() != paired.name() {
            image
                .functions
                .insert(own.name().into(), paired.name().into());
        }
    }

    /// The name of the image at `path`, if it has samples of its own.
    pub fn image(&self, path: &str) -> Option<&str> {
        self.images.get(path).map(|image| &*image.name)
    }

    /// The name of a function of the image at `path`. It need not have samples of its own.
    pub fn function<'a>(&'a self, path: &str, function: &'a FunctionInfo) -> &'a str {
        match (self.images.get(path), function.naming) {
            (Some(image), _) if image.is_whole => WHOLE_IMAGE,
            (_, Naming::Missing) => NO_SYMBOLS,
            (Some(image), Naming::Address) if image.is_rebuilt => NO_SYMBOLS,
            (Some(image), _) => image
                .functions
                .get(&function.name)
                .unwrap_or(&function.name),
            (None, _) => &function.name,
        }
    }
}
