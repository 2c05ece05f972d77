// SPDX-License-Identifier: MIT OR Apache-2.0

//! Prints the numbers of samples, of distinct addresses and of files in the current profile.

use anyhow::Result;
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};

fn main() -> Result<()> {
    let (mut samples, mut addresses, mut files) = (0, 0, 0);
    for file in SessionDir::new(DEFAULT_SESSION_DIR).current().files() {
        let counts = file?.1.counts;
        samples += counts.values().sum::<u64>();
        addresses += counts.len();
        files += 1;
    }
    println!("{samples} {addresses} {files}");
    Ok(())
}
