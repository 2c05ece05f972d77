// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opsend`: sends spooled profiles to a Grafana Pyroscope server.

use anyhow::{Context, Result};
use clap::Parser;
use oprofile_system::User;
use oprofile_tools::{command_line, messages};
use oprofile_upload::{read_headers, send_spool, Client, Labels, Server};
use std::{
    env,
    io::{self, BufRead},
    path::PathBuf,
    process::ExitCode,
    sync::mpsc::{self, Receiver},
    thread,
};

/// Sends and removes the *.pb.gz files of a directory. It looks again for each line of its
/// standard input, and ends with that.
#[derive(Parser)]
#[command(name = "opsend", version)]
struct Arguments {
    /// The Pyroscope server
    #[arg(value_name = "URL")]
    server: Server,
    /// The directory
    spool: PathBuf,
    /// NAME=VALUE pairs, with commas between them
    #[arg(long)]
    labels: Option<Labels>,
    /// A file of HTTP headers, such as Authorization
    #[arg(long, value_name = "FILE")]
    headers: Option<PathBuf>,
    /// If root runs this, the user to become once that file is read
    #[arg(long, default_value = "nobody")]
    user: String,
}

fn main() -> ExitCode {
    oprofile_tools::finish("opsend", run(&command_line::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    messages::show_warnings()?;
    let headers = arguments.headers.as_deref().map(read_headers).transpose()?;
    env::set_current_dir(&arguments.spool)
        .with_context(|| format!("cannot enter {:?}", arguments.spool))?;
    if rustix::process::geteuid().is_root() {
        User::find(&arguments.user)?
            .assume()
            .context("cannot give up root's rights")?;
    }
    let labels = arguments.labels.clone().unwrap_or_default();
    let client = Client::new(&arguments.server, &labels, headers.unwrap_or_default());
    send_spool(&client, &watch_input())
}

/// Gives a message for each line of standard input, and closes at its end.
fn watch_input() -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        io::stdin()
            .lock()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|_| sender.send(()))
    });
    receiver
}
