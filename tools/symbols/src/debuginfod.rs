// SPDX-License-Identifier: MIT OR Apache-2.0

//! Fetching files by build id, from the servers that the user has listed in `DEBUGINFOD_URLS`.

use std::{
    cell::RefCell,
    env,
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    time::Duration,
};
use tempfile::NamedTempFile;

const MAX_LENGTH: u64 = 8 << 30;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);

/// What a server has of a build.
#[derive(Clone, Copy, Debug)]
pub enum Artifact {
    /// The image itself.
    Executable,
    /// Its debug file.
    Debuginfo,
}

/// A client. It shares the variables and the cache of elfutils' own.
#[derive(Clone, Debug, Default)]
pub struct Debuginfod {
    /// One that fails is not asked again.
    servers: RefCell<Vec<String>>,
    cache: Option<PathBuf>,
    timeout: Duration,
}

impl Debuginfod {
    /// Without `DEBUGINFOD_URLS`, it finds nothing.
    pub fn from_environment() -> Self {
        let urls = env::var("DEBUGINFOD_URLS").unwrap_or_default();
        let urls = urls
            .split_whitespace()
            .filter(|url| !url.starts_with("ima:"));
        let servers: Vec<String> = urls.map(|url| url.trim_end_matches('/').into()).collect();
        let path = |name| {
            env::var_os(name)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        let cache =
            path("DEBUGINFOD_CACHE_PATH").or_else(|| Some(caches?.join("debuginfod_client")));
        if cache.is_none() && !servers.is_empty() {
            log::warn!("debuginfod is not used; set DEBUGINFOD_CACHE_PATH or HOME");
        }
        let seconds = env::var("DEBUGINFOD_TIMEOUT")
            .ok()
            .and_then(|text| text.trim().parse().ok());
        let seconds = seconds.filter(|seconds| (1..=86400).contains(seconds));
        Self {
            cache: cache.filter(|_| !servers.is_empty()),
            servers: servers.into(),
            timeout: seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
        }
    }

    /// The file, in the cache. Whatever comes from there or from a server must have that id.
    pub fn find(&self, id: &str, artifact: Artifact) -> Option<PathBuf> {
        let name = match artifact {
            Artifact::Executable => "executable",
            Artifact::Debuginfo => "debuginfo",
        };
        let cache = self.cache.as_ref();
        let directory = cache
            .filter(|_| id.bytes().all(|byte| byte.is_ascii_hexdigit()))?
            .join(id);
        let path = directory.join(name);
        let mut is_found = is_of_build(&path, id);
        self.servers.borrow_mut().retain(|server| {
            if is_found {
                return true;
            }
            let url = format!("{server}/buildid/{id}/{name}");
            match self.download(&url, &directory) {
                Ok(file) if is_of_build(file.path(), id) => is_found = file.persist(&path).is_ok(),
                Ok(_) => log::warn!("{url:?} is not of that build, and is not used."),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    log::warn!("cannot fetch {url:?}: {error}. That server is not asked again.");
                    return false;
                }
            }
            true
        });
        is_found.then_some(path)
    }

    fn download(&self, url: &str, directory: &Path) -> io::Result<NamedTempFile> {
        let source: Box<dyn Read> = match url.strip_prefix("file://") {
            Some(path) => Box::new(File::open(path)?),
            None => get(url, self.timeout)?,
        };
        log::info!("Downloading {url}");
        fs::create_dir_all(directory)?;
        let mut file = NamedTempFile::new_in(directory)?;
        if io::copy(&mut source.take(MAX_LENGTH), file.as_file_mut())? == MAX_LENGTH {
            return Err(io::Error::other("it is longer than 8 GiB"));
        }
        Ok(file)
    }
}

fn is_of_build(path: &Path, id: &str) -> bool {
    crate::identify_path(path).is_ok_and(|found| found == id)
}

#[cfg(feature = "http")]
fn get(url: &str, timeout: Duration) -> io::Result<Box<dyn Read>> {
    use ureq::tls::{RootCerts, TlsConfig};

    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(timeout))
        .timeout_recv_response(Some(timeout))
        .timeout_recv_body(Some(timeout * 10))
        .build()
        .new_agent();
    match agent.get(url).call() {
        Ok(response) => Ok(Box::new(response.into_body().into_reader())),
        Err(ureq::Error::StatusCode(404)) => Err(ErrorKind::NotFound.into()),
        Err(error) => Err(io::Error::other(error)),
    }
}

#[cfg(not(feature = "http"))]
fn get(_: &str, _: Duration) -> io::Result<Box<dyn Read>> {
    Err(io::Error::other(
        "these tools were built without the feature \"http\"",
    ))
}
