// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turns the UAPI header's plain numbers into constants, so that building needs no libclang.

use std::{env, fs, io, path::Path};

const HEADER: &str = "../../include/uapi/linux/oprofile.h";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HEADER}");
    let mut constants = String::new();
    for line in fs::read_to_string(HEADER)?.lines() {
        if let ["#define", name, value, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            if value.starts_with(|first: char| first.is_ascii_digit()) {
                constants += &format!("pub const {name}: u32 = {value};\n");
            }
        }
    }
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&out).join("uapi.rs"), constants)
}
