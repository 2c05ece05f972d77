// SPDX-License-Identifier: MIT OR Apache-2.0

//! The saved settings: lines of `KEY=value`. Nothing in them is ever evaluated.

use anyhow::{bail, ensure, Result};
use encoding_rs::X_USER_DEFINED;
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
};

/// The settings, including those that these tools do not use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Daemonrc(BTreeMap<String, (String, OsString)>);

impl Daemonrc {
    /// Parses the file, whatever an editor has done to line ends, spacing, quoting and letter case.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        // A path may have any bytes, and this encoding gives each back as it was.
        let (text, encoding, _) = X_USER_DEFINED.decode(bytes);
        let text = encoding.encode(&text).0;
        let mut settings = Self::default();
        let lines = text.split(|&byte| byte == b'\n').zip(1..);
        for (line, number) in lines.flat_map(|(line, number)| {
            line.split(|&byte| byte == b'\r')
                .map(move |line| (line.trim_ascii(), number))
        }) {
            if line.is_empty() || line.starts_with(b"#") {
                continue;
            }
            let mut halves = line.splitn(2, |&byte| byte == b'=').map(<[u8]>::trim_ascii);
            let key = halves
                .next()
                .and_then(|key| std::str::from_utf8(key).ok())
                .filter(|key| is_key(key));
            let Some(key) = key else {
                bail!("line {number} is not of the form KEY=value; mend or remove it");
            };
            let value = value_of(halves.next().unwrap_or_default());
            settings.set(key, OsStr::from_bytes(value))?;
        }
        Ok(settings)
    }

    /// The text to save.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for (key, value) in self.0.values() {
            let value = value.as_bytes();
            let quote: &[u8] = if value_of(value.trim_ascii()) == value {
                b""
            } else {
                b"\""
            };
            text.extend([key.as_bytes(), b"=", quote, value, quote, b"\n"].concat());
        }
        text
    }

    /// A setting's value, unless it is missing or empty.
    pub fn get(&self, key: &str) -> Option<&OsStr> {
        let (_, value) = self.0.get(&key.to_ascii_uppercase())?;
        (!value.is_empty()).then_some(value)
    }

    /// The keys of all settings, in capitals.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Drops a setting.
    pub fn remove(&mut self, key: &str) {
        self.0.remove(&key.to_ascii_uppercase());
    }

    /// Changes a setting. Fails if `value` would not fit on a line.
    pub fn set(&mut self, key: &str, value: &OsStr) -> Result<()> {
        let breaks = value.as_bytes().iter().any(|byte| b"\n\r\0".contains(byte));
        ensure!(
            !breaks,
            "{value:?} cannot be saved as {key}: choose a name without line breaks"
        );
        self.0
            .insert(key.to_ascii_uppercase(), (key.into(), value.into()));
        Ok(())
    }
}

fn is_key(key: &str) -> bool {
    !key.is_empty()
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A value without its quotes, or the comment after it.
fn value_of(text: &[u8]) -> &[u8] {
    let is_comment = |&start: &usize| {
        text[start] == b'#' && (start == 0 || text[start - 1].is_ascii_whitespace())
    };
    let comments = (0..text.len()).filter(is_comment);
    let mut readings = comments.map(|start| text[..start].trim_ascii_end());
    let quoted = unquoted(text).or_else(|| readings.clone().find_map(unquoted));
    quoted.or_else(|| readings.next()).unwrap_or(text)
}

fn unquoted(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => Some(inner),
        _ => None,
    }
}
