// SPDX-License-Identifier: MIT OR Apache-2.0

//! Giving a sample at an address that a JIT compiler has reused the key of the function that was there.

use crate::{ImageLocator, SelectedFile};
use foldhash::HashMap;
use oprofile_store::{
    log::{Node, Runs, Segment, Span},
    Event, Image,
};
use oprofile_symbols::{ReusedCode, SymbolMap};
use std::{ops::Range, rc::Rc};

/// The anonymous regions that have reused code, by their profile and the name that they are filed under.
#[derive(Debug, Default)]
pub(crate) struct ReusedRegions(HashMap<(usize, Image), Rc<ReusedCode>>);

type Region<'a> = (&'a ReusedCode, Range<u64>);

impl ReusedRegions {
    /// Reads the symbol maps of the generated code that `files` have samples or callers in.
    pub fn new<'a>(files: impl Iterator<Item = &'a SelectedFile>, locator: &ImageLocator) -> Self {
        let (mut regions, mut maps) = (HashMap::default(), HashMap::default());
        for file in files {
            let is_generated = matches!(&file.name.image, Image::Anonymous { label, .. } if label.starts_with("anon"));
            let build = file.image.recorded().filter(|_| is_generated);
            let Some((build, path)) = build.and_then(|it| Some((it, it.symbol_map()?))) else {
                continue;
            };
            let code = maps.entry(path).or_insert_with_key(|path| {
                let text = build.read_symbol_maps(path, &locator.profiles).ok();
                let text = text.filter(|text| SymbolMap::has_times(text));
                Rc::new(SymbolMap::parse(&text.unwrap_or_default()).into_reused_code())
            });
            if !code.is_empty() {
                regions.insert((file.profile, file.name.image.clone()), Rc::clone(code));
            }
        }
        Self(regions)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn region(&self, profile: usize, image: &Image) -> Option<Region<'_>> {
        let Image::Anonymous { start, end, .. } = *image else {
            return None;
        };
        Some((self.0.get(&(profile, image.clone()))?, start..end))
    }

    /// The segment with the keys of functions in place of reused addresses, if it has any such.
    pub fn rekey(&self, profile: usize, segment: &Segment) -> Option<Segment> {
        let places = segment.places.iter().take_while(|_| !self.is_empty());
        let regions = Vec::from_iter(places.map(|place| self.region(profile, &place.image)));
        regions.iter().any(Option::is_some).then_some(())?;

        let mut rekeyed = Segment {
            runs: Runs::default(),
            ..segment.clone()
        };
        let mut known = HashMap::from_iter(segment.nodes.iter().copied().zip(0u32..));
        for run in segment.runs.list() {
            let Span { begin, end } = run.time;
            rekeyed.runs.begin(run.origin, run.time);
            // The callers of a hardware sample are those of another moment.
            let has_own_callers =
                segment.series[run.origin.series as usize].event.name != Event::HARDWARE;
            for (leaf, count) in segment.runs.samples_of(run, segment.nodes.len()) {
                let find = |index: usize| segment.nodes[index];
                let mut caller = None;
                let nodes = Vec::from_iter(find(leaf as usize).with_callers(find));
                for (depth, Node { place, key, .. }) in nodes.into_iter().enumerate().rev() {
                    let region = regions[place as usize]
                        .as_ref()
                        .filter(|_| depth == 0 || has_own_callers);
                    let own =
                        region.and_then(|(code, region)| code.key_at(key, region, begin..end));
                    let key = own.unwrap_or(key);
                    caller = Some(
                        *known
                            .entry(Node { caller, place, key })
                            .or_insert_with_key(|node| {
                                rekeyed.nodes.push(*node);
                                rekeyed.nodes.len() as u32 - 1
                            }),
                    );
                }
                rekeyed.runs.push(caller.unwrap_or(leaf), count);
            }
        }
        Some(rekeyed)
    }
}
