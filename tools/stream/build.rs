// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turns the UAPI header's plain numbers and structures into Rust, so that building needs no
//! libclang.

use std::{env, fs, io, path::Path};

const HEADER: &str = "../../include/uapi/linux/oprofile.h";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HEADER}");
    let mut rust = String::new();
    for line in fs::read_to_string(HEADER)?.lines() {
        rust += &match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", name, value, ..] if value.starts_with(|c: char| c.is_ascii_digit()) => {
                format!("pub const {name}: u32 = {value};\n")
            }
            ["struct", name, "{"] => {
                format!("#[repr(C)] #[derive(Clone, Copy, Debug, Default)] pub struct {name} {{\n")
            }
            ["__u64", field, ..] => format!("pub {}: u64,\n", field.trim_end_matches(';')),
            ["};"] => "}\n".into(),
            _ => continue,
        };
    }
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&out).join("uapi.rs"), rust)
}
