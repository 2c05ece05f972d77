// SPDX-License-Identifier: MIT OR Apache-2.0

//! The options of our daemon that opcontrol passes on as they are.

use crate::{
    account::Account,
    number::parse_number,
    sending::{self, Labels, Server},
};
use anyhow::{anyhow, ensure, Result};
use clap::Parser;
use oprofile_stream::uapi::OPROFILE_MAX_STACK_BYTES;
use std::{ffi::OsString, ops::RangeInclusive, path::PathBuf};

fn within(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<u64> + Clone {
    move |text| {
        let number = parse_number(text)?;
        ensure!(
            range.contains(&number),
            "give a number from {} to {}",
            range.start(),
            range.end()
        );
        Ok(number)
    }
}

// A doc comment would become the daemon's help.
#[allow(missing_docs)]
#[derive(Parser)]
pub struct DaemonOptions {
    /// Copy so much of each program's stack, and unwind it by .eh_frame
    #[arg(long, value_name = "BYTES", value_parser = within(0..=OPROFILE_MAX_STACK_BYTES.into()))]
    pub stack_copy: Option<u64>,
    /// Close the profile this often, and begin another
    #[arg(long, value_name = "SECONDS", value_parser = within(1..=604_800))]
    pub rotate: Option<u64>,
    /// Keep so many closed profiles
    #[arg(long, value_name = "N", default_value = "60", value_parser = within(1..=100_000))]
    pub keep: u64,
    /// Send each closed profile to this Pyroscope server
    #[arg(long, value_name = "URL", requires = "rotate")]
    pub send: Option<Server>,
    /// Send these NAME=VALUE pairs with it
    #[arg(long, value_name = "LABELS")]
    pub send_labels: Option<Labels>,
    /// A file of HTTP headers, such as Authorization
    #[arg(long, value_name = "FILE")]
    pub send_headers: Option<PathBuf>,
    /// The user who sends
    #[arg(long, value_name = "USER", default_value = "nobody")]
    pub send_user: String,
    /// Keep so much while the server is away
    #[arg(long, value_name = "MIB", default_value = "64", value_parser = within(1..=1 << 20))]
    pub send_spool: u64,
}

impl DaemonOptions {
    /// Fails unless the daemon would take these words.
    pub fn check(words: &[OsString]) -> Result<()> {
        let parsed = Self::try_parse_from([&[OsString::new()], words].concat());
        let options = parsed.map_err(|error| {
            let text = error.to_string();
            let cause = text
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            anyhow!("{}", Vec::from_iter(cause.split_whitespace()).join(" "))
        })?;
        options.sender().map(drop)
    }

    /// Who is to send, if anybody is. Fails if that could not begin.
    pub fn sender(&self) -> Result<Option<Account>> {
        if self.send.is_none() {
            return Ok(None);
        }
        self.send_headers
            .as_deref()
            .map(sending::read_headers)
            .transpose()?;
        Account::find(&self.send_user).map(Some)
    }
}
