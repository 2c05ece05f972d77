// SPDX-License-Identifier: MIT OR Apache-2.0

//! Pairing the functions of two profiles. Every format of a comparison is made from these pairs.

use super::{image_pairs::ImagePairs, renaming::PairedImage, Renaming};
use crate::{
    text::printable_os, Arrangement, ColumnCounts, FunctionProfile, FunctionRef, FunctionRow,
    ImageLoader, SymbolFilter,
};
use oprofile_demangle::Demangling;
use oprofile_symbols::Symbol;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// One function in two profiles.
pub struct FunctionPair {
    /// The function as the second profile has it or, if it has gone, as the first does.
    pub function: FunctionRef,
    /// The name of the function's image, with the directory if another image has that name too.
    pub image: String,
    /// Whether the pair stands for the whole image, because only one profile has the image's
    /// symbols.
    pub is_whole_image: bool,
    /// The function's samples before and after.
    pub counts: [ColumnCounts; 2],
}

/// The functions of two profiles.
pub struct FunctionPairs {
    /// The pairs that have passed the filter.
    pub pairs: Vec<FunctionPair>,
    /// All samples before and after, whether they have passed the filter or not.
    pub totals: [ColumnCounts; 2],
    /// What the pairs call the images and the functions of each profile.
    pub renamings: [Renaming; 2],
}

impl FunctionPairs {
    /// Pairs functions by image and name, since their addresses differ between builds.
    ///
    /// With `by_application`, each program's use of a function is a pair of its own.
    pub fn new(
        profiles: [(&Arrangement, &mut ImageLoader); 2],
        filter: &SymbolFilter,
        by_application: bool,
    ) -> Self {
        let profiles = profiles.map(|(arrangement, images)| {
            FunctionProfile::new(arrangement, images, &SymbolFilter::default(), false)
        });
        let images = ImagePairs::new(profiles.each_ref().map(|profile| {
            let functions = profile.rows.iter().map(|row| &row.function);
            functions
                .flat_map(|function| [&function.image.name, &function.application])
                .collect()
        }));
        let mut rows = Vec::new();
        for (side, profile) in profiles.iter().enumerate() {
            let numbered = |row: &FunctionRow| images.number(side, &row.function.image.name);
            rows.extend(profile.rows.iter().map(|row| (side, numbered(row), row)));
        }
        let (unnamed, mut names) = (unnamed_images(&rows), NameGroups::default());
        for (_, image, row) in &rows {
            names.join(*image, &row.function);
        }
        let rebuilt = rebuilt_images(&rows);

        let (image_names, mut pairs) = (images.names(), BTreeMap::new());
        let mut keys = Vec::new();
        for &(side, image, row) in &rows {
            let mut function = row.function.clone();
            // Compare such an image as a whole, or its functions would seem to have grown from
            // nothing.
            function.symbol_index = function.symbol_index.filter(|_| !unnamed.contains(&image));
            // An address stands for a function only within one build.
            if rebuilt.contains(&image) && function.symbol().is_some_and(|it| !it.is_named()) {
                function.symbol_index = None;
            }
            let application = by_application.then(|| images.number(side, &function.application));
            let key = (image, application, names.group(image, &function));
            keys.push(key);
            let (pair, is_allowed) = pairs.entry(key).or_insert_with(|| {
                let pair = FunctionPair {
                    function: function.clone(),
                    image: printable_os(image_names[image]),
                    is_whole_image: unnamed.contains(&image),
                    counts: Default::default(),
                };
                (pair, false)
            });
            pair.counts[side] += &row.counts;
            *is_allowed |= filter.allows(&function);
            if folded(&function) >= folded(&pair.function) {
                pair.function = function;
            }
        }
        let mut renamings = <[Renaming; 2]>::default();
        for (&(side, image, row), key) in rows.iter().zip(&keys) {
            let (pair, _) = &pairs[key];
            let paired = || PairedImage {
                name: pair.image.clone(),
                is_whole: pair.is_whole_image,
                is_rebuilt: rebuilt.contains(&image),
                functions: HashMap::new(),
            };
            renamings[side].add(&row.function, &pair.function, paired);
        }
        let pairs = pairs.into_values();
        Self {
            pairs: pairs
                .filter_map(|(pair, is_allowed)| is_allowed.then_some(pair))
                .collect(),
            renamings,
            totals: profiles.map(|profile| profile.total),
        }
    }
}

fn folded(function: &FunctionRef) -> usize {
    function.symbol().map_or(0, |symbol| symbol.folded.len())
}

/// The images that have functions without names, and are not known to be one build throughout.
fn rebuilt_images(rows: &[(usize, usize, &FunctionRow)]) -> BTreeSet<usize> {
    let has_no_name = |row: &FunctionRow| row.function.symbol().is_some_and(|it| !it.is_named());
    let wanted = rows.iter().filter(|(.., row)| has_no_name(row));
    let mut wanted = BTreeSet::from_iter(wanted.map(|&(_, image, _)| image));
    let mut builds = BTreeMap::<usize, BTreeMap<_, _>>::new();
    for (side, image, row) in rows.iter().filter(|(_, image, _)| wanted.contains(image)) {
        let loaded = &row.function.image;
        let build = builds
            .entry(*image)
            .or_default()
            .entry((side, &loaded.name));
        build.or_insert_with(|| loaded.build_id());
    }
    wanted.retain(|image| BTreeSet::from_iter(builds[image].values()).len() > 1);
    wanted
}

/// The symbol of `function`, if it has a name that stripping could take away.
fn own_symbol(function: &FunctionRef) -> Option<&Symbol> {
    function
        .symbol()
        .filter(|it| it.is_named() && !it.is_stub())
}

/// The images whose functions only one profile knows, as when a build is stripped or has gone.
fn unnamed_images(rows: &[(usize, usize, &FunctionRow)]) -> BTreeSet<usize> {
    let mut functions = BTreeMap::<usize, [Vec<&FunctionRef>; 2]>::new();
    for &(side, image, row) in rows {
        functions.entry(image).or_default()[side].push(&row.function);
    }
    let lacks_names = |own: &[&FunctionRef], other: &[&FunctionRef]| {
        let wanted = other.iter().filter_map(|function| own_symbol(function));
        let wanted = BTreeSet::from_iter(wanted.map(|symbol| &symbol.raw_name));
        // A few samples can miss every function, although the image has them all.
        let knows_one = |function: &&FunctionRef| {
            let mut symbols = function.image.symbols().iter();
            !function.image.has_changed() && symbols.any(|symbol| wanted.contains(&symbol.raw_name))
        };
        !own.is_empty()
            && !wanted.is_empty()
            && own.iter().all(|function| own_symbol(function).is_none())
            && !own.iter().any(knows_one)
    };
    functions.retain(|_, [before, after]| lacks_names(before, after) || lacks_names(after, before));
    functions.into_keys().collect()
}

/// Groups of function names. Functions that either build has folded can be compared only together.
#[derive(Default)]
struct NameGroups {
    /// An index for each image and name. The name is demangled, since a Rust function's hash
    /// differs between builds.
    indices: HashMap<(usize, String), usize>,
    /// A union-find forest: for each index, another index of its group, or itself if it is the
    /// group's root.
    parents: Vec<usize>,
}

impl NameGroups {
    fn group_of_name(&mut self, image: usize, function: &FunctionRef, raw_name: &[u8]) -> usize {
        let entry = self.indices.entry((image, function.image.shown(raw_name)));
        let mut index = *entry.or_insert_with(|| {
            self.parents.push(self.parents.len());
            self.parents.len() - 1
        });
        while self.parents[index] != index {
            index = self.parents[index];
        }
        index
    }

    /// Puts the functions that share the code of `function` into one group.
    fn join(&mut self, image: usize, function: &FunctionRef) {
        let Some(group) = self.group(image, function) else {
            return;
        };
        for name in function.symbol().iter().flat_map(|symbol| &symbol.folded) {
            let other = self.group_of_name(image, function, name);
            self.parents[other] = group;
        }
    }

    fn group(&mut self, image: usize, function: &FunctionRef) -> Option<usize> {
        // The image's own name is left out, since two copies of a build can differ in it.
        let symbol = function.symbol()?;
        let address = (!symbol.is_named()).then(|| symbol.name_in(b"", Demangling::None));
        Some(self.group_of_name(
            image,
            function,
            address.as_ref().unwrap_or(&symbol.raw_name),
        ))
    }
}
