// SPDX-License-Identifier: MIT OR Apache-2.0

//! All stacks as one tree, in which each frame comes after its caller.

use super::{code::Code, differences, functions::Functions};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use oprofile_report::document::{CodeLocation, Document};
use serde::{Serialize, Serializer};

/// One function at one place in its code.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Frame {
    function: u32,
    line: u32,
    instruction: u32,
    is_inlined: bool,
}

/// Each is the index of its caller, and a frame. The first is the root.
pub struct Stacks(IndexSet<(u32, Frame), RandomState>);

/// A profile whose stacks are to be added.
pub struct Source<'a, 'b> {
    pub document: &'a Document,
    /// The page's index for each of the document's functions.
    pub indices: &'b [u32],
    pub code: &'b Code<'a>,
    /// Whether callers are wanted. If not, each function hangs under its image.
    pub has_stacks: bool,
    /// A process's name, and the name that it is to have in the graph.
    pub alias: Option<(&'a str, &'a str)>,
}

impl<'a> Source<'a, '_> {
    /// The function at a location, and then those inlined there from the outermost on.
    fn frames(&self, location: &'a CodeLocation, functions: &mut Functions<'a>) -> Vec<Frame> {
        let host = self.indices[location.function];
        let instruction = self.code.instruction(location);
        let frames = location.frames.iter().rev().enumerate();
        let frames = frames.map(|(depth, frame)| Frame {
            function: match depth {
                0 => host,
                _ => functions.inlined(&frame.name, host),
            },
            line: self.code.line(frame.source.as_ref()),
            instruction,
            is_inlined: depth > 0,
        });
        frames.collect()
    }
}

impl Stacks {
    pub fn new() -> Self {
        Self(IndexSet::from_iter([(0, Frame::default())]))
    }

    fn below(&mut self, caller: u32, frame: Frame) -> u32 {
        self.0.insert_full((caller, frame)).0 as u32
    }

    /// Returns the stack of each of the document's samples.
    pub fn add<'a>(&mut self, source: &Source<'a, '_>, functions: &mut Functions<'a>) -> Vec<u32> {
        let document = source.document;
        let locations = document.locations.iter();
        let frames = Vec::from_iter(locations.map(|it| source.frames(it, functions)));
        let level = |function| Frame {
            function,
            ..Frame::default()
        };
        let stacks = document.samples.iter().map(|sample| {
            let name = match (document.process_name(sample), source.alias) {
                (name, Some((own, alias))) if name == own => alias,
                (name, _) => name,
            };
            let mut stack = self.below(0, level(functions.process(name)));
            let mut locations = &sample.stack[..];
            if !source.has_stacks {
                locations = &locations[..1];
                let image = functions.image_of(frames[locations[0]][0].function);
                stack = self.below(stack, level(image));
            }
            let calls = locations.iter().rev().flat_map(|it| &frames[*it]);
            calls.fold(stack, |caller, frame| self.below(caller, *frame))
        });
        stacks.collect()
    }
}

impl Serialize for Stacks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Default, Serialize)]
        struct Columns {
            #[serde(serialize_with = "differences")]
            caller: Vec<u32>,
            /// The graph's frame, which stacks share if they have the same functions.
            #[serde(serialize_with = "differences")]
            node: Vec<u32>,
            line: Vec<u32>,
            instruction: Vec<u32>,
            is_inlined: Vec<u8>,
            /// The function of each node.
            #[serde(serialize_with = "differences")]
            function: Vec<u32>,
        }
        let (mut columns, mut nodes) = (Columns::default(), IndexSet::<_, RandomState>::default());
        for (caller, frame) in &self.0 {
            let parent = columns.node.get(*caller as usize).copied();
            columns
                .node
                .push(nodes.insert_full((parent, frame.function)).0 as u32);
            columns.caller.push(*caller);
            columns.line.push(frame.line);
            columns.instruction.push(frame.instruction);
            columns.is_inlined.push(frame.is_inlined.into());
        }
        columns.function = nodes.into_iter().map(|(_, function)| function).collect();
        columns.serialize(serializer)
    }
}
