// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a profile records of the machine that it is taken on.

use crate::config::Config;
use oprofile_store::Machine;
use std::fs;

pub fn describe(config: &Config) -> Machine {
    if let Some(recorded) = &config.recorded {
        return recorded.description.clone();
    }
    let sysinfo = fs::read("/proc/sysinfo").unwrap_or_default();
    let sysinfo = String::from_utf8_lossy(&sysinfo);
    let fields = |labels: &[&str]| {
        let value = |label: &&str| sysinfo.lines().find_map(|line| line.strip_prefix(label));
        let words = labels
            .iter()
            .filter_map(value)
            .flat_map(str::split_whitespace);
        words.collect::<Vec<_>>().join(" ")
    };
    let uname = rustix::system::uname();
    Machine {
        host: uname.nodename().to_string_lossy().into(),
        model: fields(&["Manufacturer:", "Type:", "Model:"]) + &config.processor,
        partition: fields(&["LPAR Name:", "VM00 Name:"]),
        kernel: uname.release().to_string_lossy().into(),
        obstacle: config.hardware_obstacle.clone().unwrap_or_default(),
        backend: config.backend.clone(),
    }
}

/// The core that a CPU is a thread of.
pub fn core_of(cpu: u64) -> Option<u64> {
    let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/core_id");
    fs::read_to_string(path).ok()?.trim().parse().ok()
}
