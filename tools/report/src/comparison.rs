// SPDX-License-Identifier: MIT OR Apache-2.0

//! Pairing the functions of two profiles. Every format of a comparison is made from these pairs.

use crate::{
    image_pairs::ImagePairs, text::printable_os, Arrangement, Counts, FunctionProfile, Images,
    Place, Row, SymbolFilter,
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// One function in two profiles.
pub struct Pair {
    /// The function as the second profile has it or, if it has gone, as the first does.
    pub place: Place,
    /// The name of its image, with the directory if another image has that name too.
    pub image: String,
    /// Whether it stands for the whole image, because only one profile has its names.
    pub is_whole_image: bool,
    /// Its samples before and after.
    pub counts: [Counts; 2],
}

/// The functions of two profiles.
pub struct Pairs {
    /// The pairs that have passed the filter.
    pub pairs: Vec<Pair>,
    /// All samples before and after, whether they have passed or not.
    pub totals: [Counts; 2],
}

impl Pairs {
    /// Pairs functions by image and name, since their addresses differ between builds.
    ///
    /// With `by_application`, each program's use of a function is a pair of its own.
    pub fn new(
        profiles: [(&Arrangement, &mut Images); 2],
        filter: &SymbolFilter,
        by_application: bool,
    ) -> Self {
        let profiles = profiles.map(|(arrangement, images)| {
            FunctionProfile::new(arrangement, images, &SymbolFilter::default(), false)
        });
        let images = ImagePairs::new(profiles.each_ref().map(|profile| {
            let places = profile.rows.iter().map(|row| &row.place);
            places
                .flat_map(|place| [&place.image.name, &place.application])
                .collect()
        }));
        let mut rows = Vec::new();
        for (side, profile) in profiles.iter().enumerate() {
            let numbered = |row: &Row| images.number(side, &row.place.image.name);
            rows.extend(profile.rows.iter().map(|row| (side, numbered(row), row)));
        }
        let (unnamed, mut names) = (unnamed_images(&rows), Names::default());
        for (_, image, row) in &rows {
            names.join(*image, &row.place);
        }

        let (image_names, mut pairs) = (images.names(), BTreeMap::new());
        for &(side, image, row) in &rows {
            let mut place = row.place.clone();
            // The names that only one profile has would seem to have grown from nothing.
            place.function = place.function.filter(|_| !unnamed.contains(&image));
            let application = by_application.then(|| images.number(side, &place.application));
            let key = (image, application, names.group(image, &place));
            let (pair, is_allowed) = pairs.entry(key).or_insert_with(|| {
                let pair = Pair {
                    place: place.clone(),
                    image: printable_os(image_names[image]),
                    is_whole_image: unnamed.contains(&image),
                    counts: Default::default(),
                };
                (pair, false)
            });
            pair.counts[side] += &row.counts;
            *is_allowed |= filter.allows(&place);
            if folded(&place) >= folded(&pair.place) {
                pair.place = place;
            }
        }
        let pairs = pairs.into_values();
        Self {
            pairs: pairs
                .filter_map(|(pair, is_allowed)| is_allowed.then_some(pair))
                .collect(),
            totals: profiles.map(|profile| profile.total),
        }
    }
}

fn folded(place: &Place) -> usize {
    place.symbol().map_or(0, |symbol| symbol.folded.len())
}

/// The images whose functions only one profile knows, as when a build is stripped or has gone.
fn unnamed_images(rows: &[(usize, usize, &Row)]) -> BTreeSet<usize> {
    let mut places = BTreeMap::<usize, [Vec<&Place>; 2]>::new();
    for &(side, image, row) in rows {
        places.entry(image).or_default()[side].push(&row.place);
    }
    let lacks_names = |own: &[&Place], other: &[&Place]| {
        let wanted = other.iter().filter_map(|place| place.symbol());
        let wanted = BTreeSet::from_iter(wanted.map(|symbol| &symbol.raw_name));
        // A few samples can miss every function, although the image has them all.
        let knows_one = |place: &&Place| {
            let mut symbols = place.image.symbols().iter();
            !place.image.has_changed() && symbols.any(|symbol| wanted.contains(&symbol.raw_name))
        };
        !own.is_empty()
            && !wanted.is_empty()
            && own.iter().all(|place| place.function.is_none())
            && !own.iter().any(knows_one)
    };
    places.retain(|_, [before, after]| lacks_names(before, after) || lacks_names(after, before));
    places.into_keys().collect()
}

/// Groups of function names. Functions that either build has folded can be compared only together.
#[derive(Default)]
struct Names {
    /// By image and name. The name is demangled, since a Rust function's hash differs between builds.
    indices: HashMap<(usize, String), usize>,
    /// For each index, another of its group, or itself if it stands for the group.
    parents: Vec<usize>,
}

impl Names {
    fn group_of_name(&mut self, image: usize, place: &Place, raw_name: &[u8]) -> usize {
        let entry = self.indices.entry((image, place.image.shown(raw_name)));
        let mut index = *entry.or_insert_with(|| {
            self.parents.push(self.parents.len());
            self.parents.len() - 1
        });
        while self.parents[index] != index {
            index = self.parents[index];
        }
        index
    }

    /// Puts the functions that share the code of `place` into one group.
    fn join(&mut self, image: usize, place: &Place) {
        let Some(group) = self.group(image, place) else {
            return;
        };
        for name in place.symbol().iter().flat_map(|symbol| &symbol.folded) {
            let other = self.group_of_name(image, place, name);
            self.parents[other] = group;
        }
    }

    fn group(&mut self, image: usize, place: &Place) -> Option<usize> {
        Some(self.group_of_name(image, place, &place.symbol()?.raw_name))
    }
}
