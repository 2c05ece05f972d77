// SPDX-License-Identifier: MIT OR Apache-2.0

//! The files that samples need, as a back end hands them over.

use std::{
    any::Any,
    fs::{File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

/// A file that a back end has kept from going away.
pub struct HeldFile {
    /// What the file is needed for.
    pub kind: FileKind,
    /// The file's descriptors, or `None` if it can no longer be reached.
    pub handles: Option<FileHandles>,
    /// The path that the file had while it was mapped, if its descriptor no longer tells.
    pub path: Option<PathBuf>,
    /// The build id that a recording gives, for a file that is not at hand.
    pub recorded_id: Option<String>,
    /// A value of the back end's that is dropped after the descriptors, so that it can learn
    /// when those are closed.
    pub guard: Option<Box<dyn Any + Send>>,
}

impl HeldFile {
    /// A back end no longer names an image by a number once it has given out so many later ones.
    pub const MOST_IN_USE: usize = 65536;

    /// Says that `process` has generated code of `ancestor`.
    pub fn inherited_names(process: ProcessId, ancestor: ProcessId) -> Self {
        Self {
            kind: FileKind::InheritedNames { process, ancestor },
            handles: None,
            path: None,
            recorded_id: None,
            guard: None,
        }
    }
}

/// What a [`HeldFile`] is needed for.
#[derive(Clone, Copy, Debug)]
pub enum FileKind {
    /// A program or a library.
    Image {
        /// The number that [`Code::File`](crate::Code::File) has for it. Numbers only rise.
        number: u64,
        /// The file's state while its samples were taken.
        mapped: MappedState,
    },
    /// The names of generated code, from a process that has ended.
    JitNames {
        /// The process that has written the file.
        process: ProcessId,
        /// The user of that process.
        uid: u64,
        /// Whether the file is a jitdump, and not a perf map.
        is_dump: bool,
    },
    /// The names that a forked process shares with an ancestor. The file is not needed, as it
    /// comes at that ancestor's end.
    InheritedNames {
        /// The forked process.
        process: ProcessId,
        /// The process that has generated the code.
        ancestor: ProcessId,
    },
}

/// Two descriptors of one file, which may be `O_PATH` ones. They differ under overlayfs.
pub struct FileHandles {
    /// The file where the process has found it.
    pub name: File,
    /// The file whose pages the process has mapped.
    pub contents: File,
}

impl FileHandles {
    /// The handles of a file that has only one identity.
    pub fn of(file: File) -> io::Result<Self> {
        Ok(Self {
            name: file.try_clone()?,
            contents: file,
        })
    }
}

/// The state of a program or a library while it was mapped. It may have changed since.
#[derive(Clone, Copy, Debug, Default)]
pub struct MappedState {
    /// The file's length in bytes.
    pub size: u64,
    /// The file's modification time, in nanoseconds since 1970.
    pub mtime_ns: u64,
    /// The file's change time, in nanoseconds since 1970.
    pub ctime_ns: u64,
    /// How many names the file had.
    pub links: u64,
    /// The last eight bytes of the build id as a big-endian number, if those are known.
    pub build_id_ending: Option<u64>,
    /// Whether a new name, mode, owner or group explains a later change time.
    pub has_new_metadata: bool,
    /// Whether the samples may be of contents from before this state.
    pub is_overwritten: bool,
}

impl MappedState {
    /// The state that a file has now.
    pub fn of(file: &Metadata) -> Self {
        let ns =
            |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest) as u64;
        Self {
            size: file.len(),
            mtime_ns: ns(file.mtime(), file.mtime_nsec()),
            ctime_ns: ns(file.ctime(), file.ctime_nsec()),
            links: file.nlink(),
            ..Self::default()
        }
    }
}

/// Tells a process from those that have had its id before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProcessId {
    /// The process's id.
    pub tgid: u64,
    /// When the process began, in nanoseconds since the boot; or 0 if it is of a recording.
    pub birth: u64,
}
