// SPDX-License-Identifier: MIT OR Apache-2.0

//! What to call the samples of a virtual machine.

use crate::proc_files;
use procfs::process::Process;
use std::collections::HashMap;

const MAX_REMEMBERED: usize = 4096;

pub struct Guests {
    /// Whether the processes are this machine's, so that `/proc` knows them.
    are_local: bool,
    /// The last names that each process and thread was seen with.
    names: HashMap<(u64, u64), (String, String)>,
}

impl Guests {
    pub fn new(are_local: bool) -> Self {
        Self {
            are_local,
            names: HashMap::new(),
        }
    }

    /// The label of a virtual CPU's samples: `guest:MACHINE:CPU:MODE`.
    pub fn label(&mut self, tgid: u64, tid: u64, user: bool) -> String {
        let process = tgid
            .try_into()
            .ok()
            .filter(|_| self.are_local)
            .and_then(|pid| Process::new(pid).ok());
        let read =
            |file: &str| proc_files::text(process.as_ref()?, file).filter(|text| !text.is_empty());
        let (command, thread) = (read("cmdline"), read(&format!("task/{tid}/comm")));
        let names = (
            command
                .as_deref()
                .and_then(machine_name)
                .unwrap_or_else(|| format!("pid{tgid}")),
            thread
                .as_deref()
                .and_then(cpu_name)
                .unwrap_or_else(|| format!("thread{tid}")),
        );
        if self.names.len() == MAX_REMEMBERED {
            self.names.clear();
        }
        if command.is_some() && thread.is_some() {
            self.names.insert((tgid, tid), names.clone());
        }
        let (machine, cpu) = self.names.get(&(tgid, tid)).unwrap_or(&names);
        format!(
            "guest:{machine}:{cpu}:{}",
            if user { "user" } else { "kernel" }
        )
    }
}

/// The machine's name, from QEMU's `-name [guest=]NAME[,OPTION...]`.
fn machine_name(command: &str) -> Option<String> {
    let mut words = command.split('\0');
    words.find(|word| matches!(*word, "-name" | "--name"))?;
    let parts: Vec<&str> = words.next()?.split(',').collect();
    let named = parts.iter().find_map(|part| part.strip_prefix("guest="));
    let name = named.or(parts.first().copied().filter(|part| !part.contains('=')))?;
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "-.".contains(c) {
            c
        } else {
            '_'
        }
    };
    (!name.is_empty()).then(|| name.chars().take(64).map(plain).collect())
}

/// The CPU's name, from that of QEMU's thread: `CPU 3/KVM`.
fn cpu_name(thread: &str) -> Option<String> {
    let (number, _) = thread.strip_prefix("CPU ")?.split_once('/')?;
    Some(format!("vcpu{}", number.parse::<u32>().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn qemus_names_are_understood_and_stay_plain() {
        let name = |words: &str| machine_name(&words.replace(' ', "\0"));
        assert_eq!(
            name("qemu -name guest=web1,debug-threads=on").unwrap(),
            "web1"
        );
        assert_eq!(
            name("qemu -m 1 --name ../{a}:b,process=x").unwrap(),
            "..__a__b"
        );
        assert_eq!(name("qemu -name debug-threads=on"), None);
        assert_eq!(name("qemu -name"), None);
        assert_eq!(cpu_name("CPU 12/KVM\n").unwrap(), "vcpu12");
        assert_eq!(cpu_name("qemu-system-s39\n"), None);
    }
}
