// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a watcher gets, and its end of the socket.

use oprofile_store::{log::Thread, Manifest, SampleName, SessionDir};
use oprofile_symbols::handles::link_to;
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
};

/// The samples that a pipeline has counted between two requests of a watcher.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LiveCounts {
    /// The books of that time, and the builds of the images that `files` name or have named.
    pub manifest: Manifest,
    /// The threads that have run.
    pub threads: Vec<Thread>,
    /// The samples of each image, event, CPU and thread.
    pub files: Vec<LiveFile>,
}

/// The samples of one thread in one image.
#[derive(Debug, Serialize, Deserialize)]
pub struct LiveFile {
    /// The image, the event and the CPU.
    pub name: SampleName,
    /// An index into the threads.
    pub thread: usize,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
    /// The samples by their keys, as in a sample file.
    pub counts: HashMap<u64, u64>,
}

/// A path to `socket` by way of its open `directory`. A socket's path may only have 107 bytes.
pub(super) fn short_path(directory: &File, socket: &Path) -> PathBuf {
    link_to(directory).join(socket.file_name().unwrap_or_default())
}

/// A connection to a running pipeline.
pub struct LiveWatcher(BufReader<UnixStream>);

impl LiveWatcher {
    /// Connects to the daemon of `session`. That needs the right to read its samples.
    pub fn connect(session: &SessionDir) -> io::Result<Self> {
        let directory = File::open(session.samples())?;
        let stream = UnixStream::connect(short_path(&directory, &session.live_socket()))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The samples since the last call, or `None` if the daemon has ended.
    ///
    /// The first answer's books can reach further back than its samples.
    pub fn take(&mut self) -> io::Result<Option<LiveCounts>> {
        let mut line = String::new();
        // Each way in which the connection can break means that the daemon has gone.
        let asked = self.0.get_mut().write_all(b"\n");
        if asked.and_then(|()| self.0.read_line(&mut line)).is_err() || !line.ends_with('\n') {
            return Ok(None);
        }
        Ok(Some(serde_json::from_str(&line)?))
    }
}
