// SPDX-License-Identifier: MIT OR Apache-2.0

//! The samples of a selection one by one, with the threads, times and stacks that its logs have.
//!
//! The sample files decide how many samples there are. A log can lack some of them, since it is
//! written last, has a bound, and is unknown to OProfile's own daemon. Those come as a `remainder`.

mod exactness;
mod filter;
mod narrowing;
mod remainder;
mod reuse;

pub use exactness::Exactness;
pub use filter::SampleFilter;
pub(crate) use reuse::ReusedRegions;

use crate::{progress, SelectedFile, Selection};
use foldhash::HashMap;
use oprofile_store::{
    log::{Origin, Run, Segment},
    SampleName,
};

/// One segment of one profile. Its samples are read through a [`FileFinder`].
pub(crate) struct SelectedSegment<'a> {
    pub segment: &'a Segment,
    /// The index of its profile.
    pub profile: usize,
    /// The runs that the specification allows.
    pub runs: Vec<&'a Run>,
    /// Whether the runs have times. Those of a remainder have not.
    pub has_times: bool,
}

/// The selected sample files of one profile.
struct ProfileFiles<'a> {
    files: &'a [SelectedFile],
    by_name: HashMap<&'a SampleName, usize>,
    /// For each file, the samples that have yet to come.
    left: Vec<u64>,
}

impl<'a> ProfileFiles<'a> {
    fn new(files: &'a [SelectedFile], indices: &[usize]) -> Self {
        let mut left = vec![0; files.len()];
        for &index in indices {
            let counts = files[index].counts();
            left[index] = counts.fold(0, |sum, (_, count)| count.saturating_add(sum));
        }
        Self {
            files,
            by_name: HashMap::from_iter(indices.iter().map(|&index| (&files[index].name, index))),
            left,
        }
    }

    /// The index of the file that has the samples of one origin in one place.
    fn find(&self, segment: &Segment, origin: Origin, place: u32) -> Option<usize> {
        let (place, thread) = (&segment.places[place as usize], origin.thread as usize);
        let series = &segment.series[origin.series as usize];
        let name = series.file(place, &segment.threads[thread], origin.cpu);
        let index = *self.by_name.get(&name)?;
        (self.files[index].samples.header.mtime == place.mtime).then_some(index)
    }
}

/// The part of an origin that its sample files tell apart.
fn column_of(segment: &Segment, origin: Origin) -> Origin {
    let series = &segment.series[origin.series as usize];
    Origin {
        thread: origin.thread * u32::from(series.separates_threads),
        cpu: origin.cpu.filter(|_| series.separates_cpus),
        ..origin
    }
}

/// Finds the sample file of each sample of one segment.
pub(crate) struct FileFinder<'a, 'b> {
    segment: &'a Segment,
    files: &'a mut ProfileFiles<'b>,
    /// For each place, the last column that was asked about, and its file.
    recent: Vec<Option<(Origin, Option<usize>)>>,
    found: HashMap<(Origin, u32), Option<usize>>,
}

impl<'a, 'b> FileFinder<'a, 'b> {
    fn new(segment: &'a Segment, files: &'a mut ProfileFiles<'b>) -> Self {
        Self {
            segment,
            files,
            recent: vec![None; segment.places.len()],
            found: HashMap::default(),
        }
    }

    /// Gives `take` the file's index, the node and the count of each selected sample of `run`.
    #[inline]
    pub fn read(&mut self, run: &Run, mut take: impl FnMut(usize, u32, u64)) {
        let (segment, column) = (self.segment, column_of(self.segment, run.origin));
        for (node, count) in segment.runs.samples_of(run, segment.nodes.len()) {
            let place = segment.nodes[node as usize].place;
            let file = match self.recent[place as usize] {
                Some((known, file)) if known == column => file,
                _ => self.look_up(column, place),
            };
            if let Some(file) = file {
                let count = count.min(self.files.left[file]);
                self.files.left[file] -= count;
                if count > 0 {
                    take(file, node, count);
                }
            }
        }
    }

    fn look_up(&mut self, column: Origin, place: u32) -> Option<usize> {
        let find = || self.files.find(self.segment, column, place);
        let file = *self.found.entry((column, place)).or_insert_with(find);
        self.recent[place as usize] = Some((column, file));
        file
    }
}

impl Selection {
    /// For each profile, the indices of its files.
    fn files_by_profile(&self) -> Vec<Vec<usize>> {
        let mut indices = vec![Vec::new(); self.profiles.len()];
        (self.files.iter().enumerate()).for_each(|(index, file)| indices[file.profile].push(index));
        indices
    }

    /// Reads the segments of one profile that can have selected samples. Damage gets a warning.
    fn segments(&self, profile: usize) -> impl Iterator<Item = Segment> + '_ {
        let warn = |error: &_| {
            log::warn!("{error}. Some samples have lost their threads, times and stacks.")
        };
        let log = self.profiles[profile]
            .log()
            .inspect_err(warn)
            .ok()
            .flatten();
        let frames = log.iter().flat_map(|log| log.sample_frames().copied());
        let frames = Vec::from_iter(frames.filter(|frame| self.filter.may_allow(frame)));
        progress::over("Reading the log", frames.into_iter())
            .filter_map(move |frame| log.as_ref()?.segment(&frame).inspect_err(warn).ok())
    }

    /// Like [`Selection::segments`], with the keys that the selection's counts have.
    fn rekeyed_segments(&self, profile: usize) -> impl Iterator<Item = Segment> + '_ {
        let rekey = move |segment| self.reused.rekey(profile, &segment).unwrap_or(segment);
        self.segments(profile).map(rekey)
    }

    /// Shows `visit` every sample once. It has to read each run through the finder.
    pub(crate) fn visit(
        &self,
        mut visit: impl FnMut(&SelectedSegment<'_>, &mut FileFinder<'_, '_>),
    ) {
        for (profile, indices) in self.files_by_profile().iter().enumerate() {
            let mut files = ProfileFiles::new(&self.files, indices);
            for segment in self
                .rekeyed_segments(profile)
                .take_while(|_| !indices.is_empty())
            {
                let selected = SelectedSegment {
                    segment: &segment,
                    profile,
                    runs: self.filter.allowed_runs(&segment),
                    has_times: true,
                };
                visit(&selected, &mut FileFinder::new(&segment, &mut files));
            }
            let lacking = Vec::from_iter(indices.iter().copied().filter(|it| files.left[*it] > 0));
            if !lacking.is_empty() {
                let (segment, found) = self.remainder(profile, &lacking, &files.left);
                let selected = SelectedSegment {
                    segment: &segment,
                    profile,
                    runs: segment.runs.list().iter().collect(),
                    has_times: false,
                };
                let finder = FileFinder::new(&segment, &mut files);
                visit(&selected, &mut FileFinder { found, ..finder });
            }
        }
    }
}
