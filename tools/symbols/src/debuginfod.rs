// SPDX-License-Identifier: MIT OR Apache-2.0

//! Fetching files by build id, from the servers that the user has listed in `DEBUGINFOD_URLS`.
//!
//! elfutils' programs trust whatever lies in their cache, and can demand signatures, which we cannot
//! check. So we only read that cache, and leave a server that needs signatures to elfutils' client.

mod cache;
mod download;

use cache::DownloadCache;
use download::Downloader;
use std::{
    cell::{Cell, RefCell},
    env,
    ffi::OsString,
    io::ErrorKind,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// What a server has of a build.
#[derive(Clone, Copy, Debug)]
pub enum Artifact {
    /// The image itself.
    Executable,
    /// The image's debug file.
    Debuginfo,
}

/// A debuginfod client that obeys the same environment variables as elfutils' client.
#[derive(Clone, Debug, Default)]
pub struct Debuginfod {
    /// The servers that need no signatures. One that keeps failing is removed.
    servers: RefCell<Vec<String>>,
    /// Whether the user has listed any server that needs no signatures.
    allows_unsigned: bool,
    /// Whether a server needs signatures, and elfutils' client has not turned out to be missing.
    asks_elfutils: Cell<bool>,
    cache: Option<DownloadCache>,
    downloader: Downloader,
}

impl Debuginfod {
    /// Reads the settings. Without `DEBUGINFOD_URLS`, the client finds nothing.
    pub fn from_environment() -> Self {
        let urls = env::var("DEBUGINFOD_URLS").unwrap_or_default();
        let (mut servers, mut needs_signature, mut asks_elfutils) = (Vec::new(), false, false);
        for word in urls.split_whitespace() {
            // A signature policy holds for the servers up to the next policy. An unknown policy
            // counts as strict.
            match word.strip_prefix("ima:") {
                Some(policy) => needs_signature = policy != "ignore",
                None if needs_signature => asks_elfutils = true,
                None => servers.push(word.trim_end_matches('/').to_owned()),
            }
        }
        if servers.is_empty() && !asks_elfutils {
            return Self::default();
        }
        let cache = DownloadCache::from_environment();
        if cache.is_none() {
            log::warn!("debuginfod is not used; set DEBUGINFOD_CACHE_PATH or HOME");
        }
        Self {
            allows_unsigned: !servers.is_empty(),
            servers: servers.into(),
            asks_elfutils: asks_elfutils.into(),
            cache,
            downloader: Downloader::from_environment(),
        }
    }

    /// The path of the build's file in a cache, after a download if need be. A file with another id
    /// is refused.
    pub fn find(&self, id: &str, artifact: Artifact) -> Option<PathBuf> {
        let name = match artifact {
            Artifact::Executable => "executable",
            Artifact::Debuginfo => "debuginfo",
        };
        let is_hexadecimal = id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let cache = self.cache.as_ref().filter(|_| is_hexadecimal)?;
        let is_right = |path: &PathBuf| is_of_build(path, id);
        (Some(cache.elfutils_path(id, name)).filter(is_right))
            .or_else(|| self.ask_elfutils(id, name).filter(is_right))
            .or_else(|| self.find_unsigned(cache, id, name))
    }

    fn ask_elfutils(&self, id: &str, name: &str) -> Option<PathBuf> {
        if !self.asks_elfutils.get() {
            return None;
        }
        let mut client = Command::new("debuginfod-find");
        let output = client.args([name, id]).stdin(Stdio::null()).output();
        let output = output.inspect_err(|error| {
            self.asks_elfutils.set(false);
            log::warn!(
                "the servers after ima:enforcing are not used, because debuginfod-find has to check \
                 their signatures and cannot be run: {error}. Install elfutils' debuginfod client"
            );
        });
        let output = output.ok().filter(|output| output.status.success())?;
        Some(OsString::from_vec(output.stdout.trim_ascii_end().into()).into())
    }

    fn find_unsigned(&self, cache: &DownloadCache, id: &str, name: &str) -> Option<PathBuf> {
        let path = cache.own_path(id, name);
        if !self.allows_unsigned || cache.is_recent_miss(&path) {
            return None;
        }
        if is_of_build(&path, id) {
            cache::note_use(&path);
            return Some(path);
        }
        if let Err(error) = cache.prepare(&path) {
            log::warn!("cannot make the directory of {path:?}: {error}; set DEBUGINFOD_CACHE_PATH");
            return None;
        }
        let servers = self.servers.borrow().clone();
        let mut misses = 0;
        for server in &servers {
            let url = format!("{server}/buildid/{id}/{name}");
            match self.downloader.download(&url, path.parent()?) {
                Ok(file) if is_of_build(file.path(), id) => {
                    return file.persist(&path).is_ok().then_some(path)
                }
                Ok(_) => log::warn!("{url:?} is not of that build, and is not used."),
                Err(error) if error.kind() == ErrorKind::NotFound => misses += 1,
                Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                    log::warn!("{url:?} is not used: {error}.")
                }
                Err(error) => {
                    log::warn!("cannot fetch {url:?}: {error}. That server is not asked again.");
                    self.servers.borrow_mut().retain(|other| other != server);
                }
            }
        }
        if misses > 0 && misses == servers.len() {
            cache::note_miss(&path);
        }
        None
    }
}

fn is_of_build(path: &Path, id: &str) -> bool {
    crate::identify_path(path).is_ok_and(|found| found == id)
}
