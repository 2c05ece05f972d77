// SPDX-License-Identifier: MIT OR Apache-2.0

//! Downloading one file, within the limits that the user has set for elfutils.

use std::{
    env,
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::Path,
    time::Duration,
};
use tempfile::NamedTempFile;

const MOST_BYTES: u64 = 8 << 30;

#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub struct Downloader {
    /// How long a server may take to begin its answer.
    timeout: Option<Duration>,
    /// How long a server may take to send the whole file.
    most_time: Option<Duration>,
    most_bytes: u64,
    retries: u64,
    headers: Vec<(String, String)>,
}

/// The number in an environment variable. A negative one counts as 0.
fn number(variable: &str) -> Option<u64> {
    let number: i64 = env::var(variable).ok()?.trim().parse().ok()?;
    Some(number.try_into().unwrap_or(0))
}

/// A time limit in seconds, where 0 means no limit.
fn limit(seconds: u64) -> Option<Duration> {
    (seconds > 0).then(|| Duration::from_secs(seconds.min(u32::MAX.into())))
}

fn headers() -> Vec<(String, String)> {
    let Some(path) = env::var_os("DEBUGINFOD_HEADERS_FILE").filter(|path| !path.is_empty()) else {
        return Vec::new();
    };
    let text = fs::read_to_string(&path).unwrap_or_else(|error| {
        log::warn!("cannot read {path:?}: {error}; mend DEBUGINFOD_HEADERS_FILE");
        String::new()
    });
    let lines = text.lines().zip(1..);
    let header = |(line, number): (&str, u64)| {
        let header = line.split_once(':');
        if header.is_none() && !line.trim().is_empty() {
            // The line may hold a secret, so it is not quoted.
            log::warn!("line {number} of {path:?} is not sent; write it as NAME: VALUE");
        }
        header.map(|(name, value)| (name.trim().into(), value.trim().into()))
    };
    lines.filter_map(header).collect()
}

impl Downloader {
    pub fn from_environment() -> Self {
        let timeout = limit(number("DEBUGINFOD_TIMEOUT").unwrap_or(90));
        let most_bytes = number("DEBUGINFOD_MAXSIZE").filter(|&bytes| bytes > 0);
        Self {
            timeout,
            // Without any limit, a server that stalls would hold up the report for ever.
            most_time: number("DEBUGINFOD_MAXTIME").map_or(timeout.map(|it| it * 10), limit),
            most_bytes: most_bytes.unwrap_or(MOST_BYTES),
            retries: number("DEBUGINFOD_RETRY_LIMIT").unwrap_or(2),
            headers: headers(),
        }
    }

    /// Puts the file into `directory`. Fails with `NotFound` if the server does not have it.
    pub fn download(&self, url: &str, directory: &Path) -> io::Result<NamedTempFile> {
        let is_final = |error: &io::Error| {
            matches!(error.kind(), ErrorKind::NotFound | ErrorKind::FileTooLarge)
        };
        for _ in 0..self.retries {
            match self.download_once(url, directory) {
                Err(error) if !is_final(&error) => {}
                result => return result,
            }
        }
        self.download_once(url, directory)
    }

    fn download_once(&self, url: &str, directory: &Path) -> io::Result<NamedTempFile> {
        let source: Box<dyn Read> = match url.strip_prefix("file://") {
            Some(path) => Box::new(File::open(path)?),
            None => self.get(url)?,
        };
        log::info!("Downloading {url}");
        let (mut file, most) = (NamedTempFile::new_in(directory)?, self.most_bytes);
        if io::copy(&mut source.take(most + 1), file.as_file_mut())? > most {
            let cause = format!("it is longer than {most} bytes; raise DEBUGINFOD_MAXSIZE");
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        Ok(file)
    }

    #[cfg(feature = "http")]
    fn get(&self, url: &str) -> io::Result<Box<dyn Read>> {
        use ureq::tls::{RootCerts, TlsConfig};

        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(self.timeout)
            .timeout_recv_response(self.timeout)
            .timeout_recv_body(self.most_time)
            .build()
            .new_agent();
        let mut request = agent.get(url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        match request.call() {
            Ok(response) => Ok(Box::new(response.into_body().into_reader())),
            Err(ureq::Error::StatusCode(404)) => Err(ErrorKind::NotFound.into()),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    #[cfg(not(feature = "http"))]
    fn get(&self, _: &str) -> io::Result<Box<dyn Read>> {
        Err(io::Error::other(
            "these tools were built without the feature \"http\"",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_of_zero_is_none() {
        assert_eq!([limit(0), limit(7)], [None, Some(Duration::from_secs(7))]);
    }
}
