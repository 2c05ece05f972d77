// SPDX-License-Identifier: MIT OR Apache-2.0

//! The page's one table of functions, which its graph and its rows both go by.
//!
//! A function is a name in an image, whether it is inlined or not, and in whichever profile. The
//! graph's levels for processes and images are functions too, of images of their own.

use super::differences;
use foldhash::{fast::RandomState, HashMap};
use indexmap::{IndexMap, IndexSet};
use oprofile_report::{
    comparison::{Renaming, NO_SYMBOLS, WHOLE_IMAGE},
    document::{Document, FunctionInfo, ImageInfo, Naming},
    text::base_name,
};
use oprofile_store::Image;
use serde::{Serialize, Serializer};
use std::borrow::Cow;

/// What decides the colour of an image's frames.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Process,
    Image,
    Program,
    Library,
    Kernel,
    Generated,
    Cut,
}

const PROCESSES: u32 = 0;
const IMAGES: u32 = 1;

pub struct Functions<'a> {
    /// The path and the kind of each image, by the text that identifies it.
    images: IndexMap<&'a str, (&'a str, Kind)>,
    /// Each is a name and an image's index. The first is the graph's root.
    functions: IndexSet<(Cow<'a, str>, u32), RandomState>,
}

/// The path of a file, or the label of a process's memory without its addresses.
fn lasting_path(image: &ImageInfo) -> &str {
    let label = image.path.split_once(" (tgid:");
    let label = label.filter(|_| !image.path.starts_with('/'));
    label.map_or(&image.path, |(label, _)| label)
}

fn kind(document: &Document, image: &ImageInfo) -> Kind {
    match &*image.path {
        Image::CUT => Kind::Cut,
        _ if image.is_kernel => Kind::Kernel,
        _ if document.processes.contains(&image.path) && image.path.starts_with('/') => {
            Kind::Program
        }
        path if path.starts_with('/') || path.starts_with("[vdso") => Kind::Library,
        _ => Kind::Generated,
    }
}

fn file_of(function: &FunctionInfo) -> Option<&str> {
    function.start.as_ref().map(|start| &*start.file)
}

/// For each name in an image, whether several source files have a function of that name.
fn namesakes(document: &Document) -> HashMap<(&str, usize), (&str, bool)> {
    let mut found = HashMap::default();
    for function in &document.functions {
        if let Some(file) = file_of(function) {
            let entry = found.entry((&*function.name, function.image));
            let (first, is_shared) = entry.or_insert((file, false));
            *is_shared |= *first != file;
        }
    }
    found
}

impl<'a> Functions<'a> {
    pub fn new() -> Self {
        // No path has a control character, so no true image has one of these keys.
        let images = [("\0process", Kind::Process), ("\0image", Kind::Image)];
        Self {
            images: images
                .into_iter()
                .map(|(key, kind)| (key, ("", kind)))
                .collect(),
            functions: IndexSet::from_iter([("all".into(), PROCESSES)]),
        }
    }

    fn index(&mut self, name: impl Into<Cow<'a, str>>, image: u32) -> u32 {
        self.functions.insert_full((name.into(), image)).0 as u32
    }

    /// Returns the index of each of the document's functions.
    pub fn add(&mut self, document: &'a Document, renaming: Option<&'a Renaming>) -> Vec<u32> {
        let images = Vec::from_iter(document.images.iter().map(|image| {
            let path = lasting_path(image);
            let paired = |it: &'a Renaming| it.image(&image.path).unwrap_or(base_name(path));
            let key = renaming.map_or(path, paired);
            let (index, _) = self.images.insert_full(key, (path, kind(document, image)));
            (index as u32, base_name(key))
        }));
        let namesakes = namesakes(document);
        let index = |function: &'a FunctionInfo| {
            let (image, label) = images[function.image];
            let name = match renaming {
                Some(renaming) => {
                    renaming.function(&document.images[function.image].path, function)
                }
                None if function.naming == Naming::Missing => NO_SYMBOLS,
                None => &function.name,
            };
            // A comparison adds up the functions of one name.
            let is_shared =
                |_: &&str| renaming.is_none() && namesakes[&(&*function.name, function.image)].1;
            let name: Cow<'_, str> = match (name, file_of(function).filter(is_shared)) {
                (NO_SYMBOLS | WHOLE_IMAGE, _) => format!("{label} {name}").into(),
                (_, Some(file)) => format!("{name} ({})", base_name(file)).into(),
                (_, None) => name.into(),
            };
            self.index(name, image)
        };
        document.functions.iter().map(index).collect()
    }

    /// The function called `name` that is inlined in `host`.
    pub fn inlined(&mut self, name: &'a str, host: u32) -> u32 {
        self.index(name, self.functions[host as usize].1)
    }

    /// The level of a process.
    pub fn process(&mut self, name: &'a str) -> u32 {
        self.index(name, PROCESSES)
    }

    /// The level of the image that holds `function`.
    pub fn image_of(&mut self, function: u32) -> u32 {
        let image = self.functions[function as usize].1 as usize;
        let key = self.images.keys()[image];
        self.index(base_name(key), IMAGES)
    }
}

impl Serialize for Functions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct ImageRow<'a> {
            name: &'a str,
            path: &'a str,
            kind: Kind,
        }
        #[derive(Serialize)]
        struct Columns<'a> {
            images: Vec<ImageRow<'a>>,
            names: Vec<&'a str>,
            #[serde(serialize_with = "differences")]
            image_of: Vec<u32>,
        }
        let mut uses = HashMap::<_, usize>::default();
        for key in self.images.keys() {
            *uses.entry(base_name(key)).or_default() += 1;
        }
        let images = self.images.iter().map(|(&key, &(path, kind))| ImageRow {
            name: match uses[base_name(key)] {
                1 => base_name(key).trim_start_matches('\0'),
                _ => key,
            },
            path,
            kind,
        });
        let (names, image_of) = self
            .functions
            .iter()
            .map(|(name, image)| (&**name, *image))
            .unzip();
        Columns {
            images: images.collect(),
            names,
            image_of,
        }
        .serialize(serializer)
    }
}
