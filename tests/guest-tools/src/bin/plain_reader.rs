// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples until sampling is stopped, through OProfile's own stream, and counts by address.
//!
//! It stands in for OProfile's daemon, and prints the numbers of samples and addresses.

use anyhow::Result;
use foldhash::HashMap;
use oprofile_backend_oprofilefs::Decoder;
use oprofile_record::Record;
use std::{
    fs::{self, File},
    io::Read,
};

fn main() -> Result<()> {
    let knob = |name| -> Result<usize> {
        Ok(fs::read_to_string(format!("/dev/oprofile/{name}"))?
            .trim()
            .parse()?)
    };
    let mut bytes = vec![0; knob("buffer_size")? * size_of::<u64>()];
    let mut buffer = File::open("/dev/oprofile/buffer")?;
    fs::write("/dev/oprofile/enable", "1")?;

    let mut counts: HashMap<_, u64> = HashMap::default();
    loop {
        let length = buffer.read(&mut bytes)?;
        for item in Decoder::new(&bytes[..length]) {
            if let Record::Sample(sample) = item? {
                *counts.entry(sample.site).or_default() += 1;
            }
        }
        if knob("enable")? == 0 {
            println!("{} {}", counts.values().sum::<u64>(), counts.len());
            return Ok(());
        }
    }
}
