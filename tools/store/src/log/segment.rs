// SPDX-License-Identifier: MIT OR Apache-2.0

//! The samples of one write, with all that they refer to.

use super::Runs;
use crate::{Event, Image, SampleName};
use serde::{Deserialize, Serialize};
use std::iter;

/// Samples, and the tables that their numbers are indices into.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    /// What has taken the samples.
    pub series: Vec<Series>,
    /// The images that the nodes lie in.
    pub places: Vec<Place>,
    /// The threads that ran.
    pub threads: Vec<Thread>,
    /// The stacks. Each node comes after its caller.
    pub nodes: Vec<Node>,
    /// The samples.
    pub runs: Runs,
}

/// An event, and how its samples are spread over sample files.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Series {
    /// The event.
    pub event: Event,
    /// Whether each thread has sample files of its own.
    pub separates_threads: bool,
    /// Whether each CPU has sample files of its own.
    pub separates_cpus: bool,
}

impl Series {
    /// The sample file that has the samples of `thread` on `cpu` in `place`.
    pub fn file(&self, place: &Place, thread: &Thread, cpu: Option<u32>) -> SampleName {
        let (application, image) = (place.application.clone(), place.image.clone());
        SampleName {
            tgid: self.separates_threads.then_some(thread.pid),
            tid: self.separates_threads.then_some(thread.tid),
            cpu: cpu.filter(|_| self.separates_cpus).map(u64::from),
            ..SampleName::new(application, image, self.event.clone())
        }
    }
}

/// An image, and the program that its samples are charged to. Both are named as in sample files.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The program, or else the image itself.
    pub application: Image,
    /// The image.
    pub image: Image,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
    /// The time in the headers of its sample files. A file with another time is of another build.
    pub mtime: u64,
}

/// A thread under one set of names. A name that is not known is empty.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, prost::Message)]
pub struct Thread {
    /// The id of its process, or 0 if that is not known.
    #[prost(uint64, tag = "1")]
    pub pid: u64,
    /// The thread's id, or 0 if that is not known.
    #[prost(uint64, tag = "2")]
    pub tid: u64,
    /// A time that tells the process from the others that have had its id.
    #[prost(uint64, tag = "3")]
    pub birth: u64,
    /// The thread's own name.
    #[prost(bytes = "vec", tag = "4")]
    pub name: Vec<u8>,
    /// The name of its process.
    #[prost(bytes = "vec", tag = "5")]
    pub process_name: Vec<u8>,
    /// The path of the process's program.
    #[prost(bytes = "vec", tag = "6")]
    pub program: Vec<u8>,
    /// The path of its cgroup.
    #[prost(bytes = "vec", tag = "7")]
    pub cgroup: Vec<u8>,
}

/// One instruction under one chain of callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The node of the call that has led here.
    pub caller: Option<u32>,
    /// The place of the instruction.
    pub place: u32,
    /// The instruction's key there, as in a sample file.
    pub key: u64,
}

impl Node {
    /// This node, and then its callers from the innermost on. `find` looks one up.
    pub fn with_callers(self, find: impl Fn(usize) -> Self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), move |node| Some(find(node.caller? as usize)))
    }
}
