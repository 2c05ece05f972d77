// SPDX-License-Identifier: MIT OR Apache-2.0

//! The settings that only our own daemon has. opcontrol saves them, and passes them on as they are.

use anyhow::{ensure, Result};
use oprofile_backend_oprofilefs::limits::MOST_STACK_BYTES;
use oprofile_plan::number::parse_within;
use oprofile_system::User;
use oprofile_upload::{read_headers, Labels, Server, UploadSettings};
use std::path::PathBuf;

/// The daemon's option that closes a profile whenever it is full.
pub const BOUNDED: &str = "--bounded";

/// Parses the value of `--stack-copy`, in bytes.
pub fn parse_stack_copy(text: &str) -> Result<u64> {
    parse_within(text, 0..=MOST_STACK_BYTES)
}

/// Parses the value of `--rotate`, in seconds.
pub fn parse_rotate(text: &str) -> Result<u64> {
    parse_within(text, 1..=604_800)
}

/// Parses the value of `--keep`.
pub fn parse_keep(text: &str) -> Result<u64> {
    parse_within(text, 1..=100_000)
}

/// Parses the value of `--send-spool`, in MiB.
pub fn parse_spool(text: &str) -> Result<u64> {
    parse_within(text, 1..=1 << 20)
}

/// The options about sending, as far as they are given.
pub struct SendOptions {
    /// The value of `--send`. Without it, nothing is sent.
    pub server: Option<Server>,
    /// The value of `--send-labels`.
    pub labels: Option<Labels>,
    /// The value of `--send-headers`.
    pub headers: Option<PathBuf>,
    /// The value of `--send-user`.
    pub user: Option<String>,
    /// The value of `--send-spool`.
    pub spool_mib: Option<u64>,
}

impl SendOptions {
    /// Fills in the defaults, if anything is to be sent. Fails if sending could not begin.
    pub fn settings(self, rotates: bool) -> Result<Option<UploadSettings>> {
        let Some(server) = self.server else {
            return Ok(None);
        };
        ensure!(
            rotates,
            "only closed profiles are sent, so --send needs --rotate"
        );
        self.headers.as_deref().map(read_headers).transpose()?;
        Ok(Some(UploadSettings {
            server,
            labels: self.labels,
            headers: self.headers,
            user: User::find(self.user.as_deref().unwrap_or("nobody"))?,
            spool_bytes: self.spool_mib.unwrap_or(64) << 20,
        }))
    }
}
