// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reads and sets the properties of the emulator's sampling facility, from inside the guest.

use anyhow::{bail, Context, Result};
use clap::Parser;
use serde_json::{json, Value};
use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
};

/// Prints an x-sf-* property of each CPU, or sets it. Needs `scripts/vm --monitor`.
#[derive(Parser)]
struct Arguments {
    /// Only this CPU
    #[arg(long)]
    cpu: Option<u64>,
    /// Set it so many times
    #[arg(long, default_value_t = 1)]
    times: u32,
    /// Such as `stored` or `late-full`
    property: String,
    /// `true`, `false` or a decimal number
    value: Option<String>,
}

struct Monitor(BufReader<File>);

impl Monitor {
    fn execute(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let request = json!({ "execute": command, "arguments": arguments });
        self.0.get_mut().write_all(request.to_string().as_bytes())?;
        for line in (&mut self.0).lines() {
            // Greetings and events come between the answers, and a close may have cut one.
            let mut message: Value = serde_json::from_str(&line?).unwrap_or_default();
            if let Some(error) = message.get("error") {
                bail!("{}", error["desc"]);
            } else if let Some(result) = message.get_mut("return") {
                return Ok(result.take());
            }
        }
        bail!("the emulator has closed its monitor")
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let port = File::options()
        .read(true)
        .write(true)
        .open("/dev/host/monitor");
    let mut monitor = Monitor(BufReader::new(
        port.context("run scripts/vm with --monitor")?,
    ));
    // Only the first call in each boot needs this, and it fails in the others.
    let _ = monitor.execute("qmp_capabilities", json!({}));

    let cpus = monitor.execute("query-cpus-fast", json!({}))?;
    let cpus = cpus.as_array().context("no list of CPUs")?.iter();
    let property = format!("x-sf-{}", arguments.property);
    for cpu in cpus.filter(|cpu| arguments.cpu.is_none_or(|only| cpu["cpu-index"] == only)) {
        let mut request = json!({ "path": cpu["qom-path"], "property": property });
        if let Some(value) = &arguments.value {
            request["value"] =
                serde_json::from_str(value).context("give true, false or a number")?;
            for _ in 0..arguments.times {
                monitor.execute("qom-set", request.clone())?;
            }
        } else {
            println!("{}", monitor.execute("qom-get", request)?);
        }
    }
    Ok(())
}
