// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where profiles are sent, and with which labels and headers.

use anyhow::{ensure, Context, Error, Result};
use oprofile_system::User;
use std::{
    collections::BTreeMap,
    fmt, fs,
    path::{Path, PathBuf},
    str::FromStr,
};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};

/// Where a daemon's profiles go, and who sends them.
#[derive(Clone, Debug)]
pub struct UploadSettings {
    /// The server that gets the profiles.
    pub server: Server,
    /// The labels that each profile gets.
    pub labels: Option<Labels>,
    /// A file of HTTP headers, which only root needs to be able to read.
    pub headers: Option<PathBuf>,
    /// The user who sends.
    pub user: User,
    /// The bytes that may wait in the spool.
    pub spool_bytes: u64,
}

/// The URL of a Pyroscope server, without a slash at the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server(String);

impl FromStr for Server {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "give the server as http://HOST:PORT or https://HOST";
        let uri: Uri = text.trim().parse().context(FORM)?;
        let (scheme, authority) = uri.scheme_str().zip(uri.authority()).context(FORM)?;
        ensure!(
            ["http", "https"].contains(&scheme) && uri.query().is_none(),
            FORM
        );
        ensure!(
            !authority.as_str().contains('@'),
            "any user could read a password there; put an Authorization line into --send-headers"
        );
        ensure!(
            scheme == "http" || cfg!(feature = "http"),
            "these tools were built without the feature \"http\", which HTTPS needs"
        );
        let path = uri.path().split('/').filter(|name| !name.is_empty());
        let path = String::from_iter(path.map(|name| format!("/{name}")));
        let path = path.trim_end_matches("/ingest");
        Ok(Self(format!("{scheme}://{authority}{path}")))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The labels of a profile, as `NAME=VALUE[,NAME=VALUE...]`. The server's syntax has no escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(BTreeMap<String, String>);

impl Labels {
    /// The most labels. The server takes 30, and some of those are its own and ours.
    const MOST: usize = 20;
    const LONGEST: usize = 1024;

    /// The server's `name` parameter. `host` is a label too, unless there is one of that name.
    pub fn series(&self, host: &str) -> String {
        let mut all = self.clone();
        all.0
            .entry("host".into())
            .or_insert(host.replace(['{', '}', ','], "_"));
        format!("hwsampler{{{all}}}")
    }
}

impl FromStr for Labels {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut labels = BTreeMap::new();
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let (name, value) = pair
                .split_once('=')
                .context("write each label as NAME=VALUE")?;
            let (name, value) = (name.trim(), value.trim());
            ensure!(
                name.starts_with(|first: char| first.is_ascii_alphabetic())
                    && name
                        .chars()
                        .all(|next| next.is_ascii_alphanumeric() || next == '_'),
                "{name:?} cannot name a label; use a letter, and then letters, digits and _"
            );
            ensure!(
                !value.is_empty() && !value.contains(|c: char| "{}".contains(c) || c.is_control()),
                "the label {name} needs a value, without braces"
            );
            ensure!(
                pair.len() <= Self::LONGEST,
                "the label {name:.20} is longer than {} bytes",
                Self::LONGEST
            );
            ensure!(
                labels.insert(name.into(), value.into()).is_none(),
                "the label {name} is given twice"
            );
        }
        ensure!(
            labels.len() <= Self::MOST,
            "give at most {} labels",
            Self::MOST
        );
        Ok(Self(labels))
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(name, value)| format!("{name}={value}"));
        out.write_str(&Vec::from_iter(pairs).join(","))
    }
}

/// Reads a file of [`parse_headers`].
pub fn read_headers(path: &Path) -> Result<HeaderMap> {
    let bytes = fs::read(path).with_context(|| format!("cannot read the headers in {path:?}"))?;
    parse_headers(&bytes).with_context(|| format!("{path:?}"))
}

/// Parses lines of `NAME: VALUE`. An error does not quote the line, which may be a secret.
pub fn parse_headers(bytes: &[u8]) -> Result<HeaderMap> {
    let (text, mut headers) = (encoding_rs::UTF_8.decode(bytes).0, HeaderMap::new());
    let text = text.replace("\r\n", "\n");
    for (line, number) in text.split(['\n', '\r']).map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let header = line.split_once(':').and_then(|(name, value)| {
            HeaderName::from_str(name.trim())
                .ok()
                .zip(HeaderValue::from_str(value.trim()).ok())
        });
        let (name, value) =
            header.with_context(|| format!("write line {number} as NAME: VALUE"))?;
        headers.try_append(name, value)?;
    }
    Ok(headers)
}
