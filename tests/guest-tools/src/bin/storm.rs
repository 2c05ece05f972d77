// SPDX-License-Identifier: MIT OR Apache-2.0

//! Drives oprofilefs with a seeded random sequence of operations. Run several at once.
//!
//! Now and then, the one that has the event buffer stops the others and checks the state.

use anyhow::{bail, ensure, Context, Result};
use clap::Parser;
use fastrand::Rng;
use oprofile_backend_oprofilefs::Decoder;
use oprofile_record::Record;
use rustix::{
    io::Errno,
    mount::{mount, unmount, MountFlags, UnmountFlags},
};
use std::{
    fs::{self, File},
    io::{self, Read},
    process::Command,
    time::{Duration, Instant},
};

/// Prints the numbers of operations, checks and samples. Needs `scripts/vm --monitor`.
#[derive(Parser)]
struct Arguments {
    seed: u64,
    seconds: u64,
}

const BUFFER_SIZES: &[u64] = &[64, 4096, 131072];
const KNOBS: [(&str, &[u64]); 11] = [
    ("buffer_size", BUFFER_SIZES),
    ("buffer_watershed", &[0, 16, 32, 1 << 61]),
    ("cpu_buffer_size", &[0, 1, 300, 8192]),
    ("backtrace_depth", &[0, 0, 0, 8]),
    ("hwsampling/hwsampler", &[0, 1, 1, 2]),
    ("hwsampling/hw_interval", &[0, 550_800, 5_508_000, u64::MAX]),
    ("hwsampling/hw_blocks", &[1, 2, 5, 40]),
    ("hwsampling/hw_sdbt_blocks", &[0, 1, 1 << 40]),
    ("timer/interval_ns", &[0, 2_000_000, u64::MAX]),
    ("0/kernel", &[0, 1, 1]),
    ("0/user", &[0, 1, 1]),
];

fn path(name: &str) -> String {
    format!("/dev/oprofile/{name}")
}

fn put(name: &str, value: u64) -> io::Result<()> {
    fs::write(path(name), value.to_string())
}

fn number_in(path: &str) -> Result<u64> {
    Ok(fs::read_to_string(path)?.trim().parse()?)
}

fn cpus() -> impl Iterator<Item = u32> {
    (0..).take_while(|cpu| fs::exists(path(&format!("stats/cpu{cpu}"))).unwrap_or(false))
}

fn statistic(name: &str) -> Result<u64> {
    cpus()
        .map(|cpu| number_in(&path(&format!("stats/cpu{cpu}/{name}"))))
        .sum()
}

fn online_file(cpu: u32) -> String {
    format!("/sys/devices/system/cpu/cpu{cpu}/online")
}

/// `None` if it has failed in one of these ways.
fn tolerate<T>(outcome: io::Result<T>, errors: &[Errno]) -> Result<Option<T>> {
    match outcome {
        Err(error) if Errno::from_io_error(&error).is_some_and(|it| errors.contains(&it)) => {
            Ok(None)
        }
        outcome => Ok(Some(outcome?)),
    }
}

fn output_of(program: &str, argument: &str) -> Result<String> {
    let output = Command::new(program).arg(argument).output()?;
    ensure!(output.status.success(), "{program}: {output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

/// Returns the number of samples. Others change the knob, so the size has to be tried out.
fn read(mut buffer: &File) -> Result<u64> {
    put("dump", 1)?;
    for size in BUFFER_SIZES {
        let mut bytes = vec![0; *size as usize * size_of::<u64>()];
        if let Some(length) = tolerate(buffer.read(&mut bytes), &[Errno::INVAL])? {
            let count = |item| match item? {
                Record::Sample(sample) => Ok(sample.count),
                _ => Ok(0),
            };
            return Decoder::new(&bytes[..length]).map(count).sum();
        }
    }
    bail!("the event buffer has none of the sizes that were set")
}

fn take_all(buffer: &File) -> Result<()> {
    while tolerate(guest_tools::take_file(buffer), &[Errno::NOENT])?.is_some() {}
    while tolerate(guest_tools::take_books(buffer), &[Errno::NOENT])?.is_some() {}
    Ok(())
}

/// The hardware is in the state that the files say, and the stream has what they say.
fn audit(buffer: &File) -> Result<()> {
    let is_on = number_in(&path("enable"))? * number_in(&path("hwsampling/hwsampler"))? == 1;
    for (cpu, enabled) in cpus().zip(output_of("model", "enabled")?.lines()) {
        let is_due = is_on && number_in(&online_file(cpu)).unwrap_or(1) == 1;
        ensure!(
            enabled == is_due.to_string(),
            "CPU {cpu}'s sampler: {enabled}"
        );
    }
    put("enable", 0)?;
    ensure!(statistic("sampling_gaps")? == 0, "there is a gap");
    read(buffer)?;
    take_all(buffer)?;
    put("backtrace_depth", 0)?;
    put("enable", 1)?;
    output_of("/root/program", "1")?;
    put("enable", 0)?;
    let (samples, recorded) = (read(buffer)?, statistic("sample_recorded")?);
    ensure!(samples == recorded, "{samples} samples, of {recorded}");
    Ok(())
}

struct Storm {
    rng: Rng,
    buffer: Option<File>,
    mount_point: String,
    samples: u64,
}

impl Storm {
    fn operate(&mut self, kind: u8) -> Result<()> {
        match (kind, &self.buffer) {
            (0..10, None) => {
                let refusals = [Errno::BUSY, Errno::INVAL];
                self.buffer = tolerate(File::open(path("buffer")), &refusals)?;
                if let Some(buffer) = self.buffer.as_ref().filter(|_| self.rng.bool()) {
                    guest_tools::extend(buffer)?;
                }
            }
            (0..2, Some(_)) => self.buffer = None,
            (2..20, Some(buffer)) => self.samples += read(buffer)?,
            (20..25, Some(buffer)) => take_all(buffer)?,
            (0..35, _) => {
                let refusals = [Errno::INVAL, Errno::OPNOTSUPP, Errno::NOBUFS];
                tolerate(put("enable", (self.rng.u8(0..3) > 0).into()), &refusals)?;
            }
            (35..45, _) => put("dump", 1)?,
            (45..70, _) => {
                let (name, values) = KNOBS[self.rng.usize(..KNOBS.len())];
                let value = values[self.rng.usize(..values.len())];
                tolerate(put(name, value), &[Errno::BUSY, Errno::INVAL])?;
                number_in(&path(name))?;
            }
            (70..75, _) => drop(statistic("sample_received")?),
            (75..78, _) => {
                mount(
                    "none",
                    &self.mount_point,
                    "oprofilefs",
                    MountFlags::empty(),
                    None,
                )?;
                unmount(&self.mount_point, UnmountFlags::DETACH)?;
            }
            (78..80, _) => {
                let cpu = self.rng.u32(1..cpus().count() as u32);
                let state = if self.rng.u8(0..3) > 0 { "1" } else { "0" };
                tolerate(fs::write(online_file(cpu), state), &[Errno::BUSY])?;
            }
            _ => drop(output_of("/root/program", "1")?),
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let Arguments { seed, seconds } = Arguments::parse();
    let mut storm = Storm {
        rng: Rng::with_seed(seed),
        buffer: None,
        mount_point: format!("/tmp/storm-{seed}"),
        samples: 0,
    };
    fs::create_dir_all(&storm.mount_point)?;
    // The turnstile keeps the others from starving a check.
    let (turnstile, floor) = (File::create("/tmp/turnstile")?, File::create("/tmp/floor")?);
    let (end, mut operations, mut audits) = (Instant::now() + Duration::from_secs(seconds), 0, 0);
    while Instant::now() < end {
        let kind = storm.rng.u8(0..100);
        let auditor = storm.buffer.as_ref().filter(|_| kind >= 96);
        turnstile.lock()?;
        auditor.map_or_else(|| floor.lock_shared(), |_| floor.lock())?;
        turnstile.unlock()?;
        let outcome = match auditor {
            Some(buffer) => audit(buffer).map(|()| audits += 1),
            None => storm.operate(kind),
        };
        outcome.with_context(|| format!("seed {seed}, operation {operations}, of kind {kind}"))?;
        floor.unlock()?;
        operations += 1;
    }
    println!("{operations} {audits} {}", storm.samples);
    Ok(())
}
