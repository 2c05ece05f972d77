// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turning the linker's names back into the programmer's.

use crate::shorten::shorten;

/// How to show the names of C++ and Rust functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demangling {
    /// As the file has them.
    None,
    /// In full.
    #[default]
    Normal,
    /// With C++'s library types as they are written, without `std::` and default arguments.
    Smart,
}

impl Demangling {
    /// A name that is not mangled stays as it is.
    pub fn apply(self, name: &[u8]) -> Vec<u8> {
        let demangled = str::from_utf8(name).ok().and_then(|name| match self {
            Self::None => None,
            Self::Normal => rust(name).or_else(|| cpp(name)),
            Self::Smart => rust(name).or_else(|| Some(shorten(&cpp(name)?))),
        });
        demangled.map_or_else(|| name.into(), String::into_bytes)
    }
}

fn rust(name: &str) -> Option<String> {
    // Without their underscore, Rust's prefixes also begin ordinary names.
    let name = name.starts_with('_').then_some(name)?;
    Some(format!("{:#}", rustc_demangle::try_demangle(name).ok()?))
}

fn cpp(name: &str) -> Option<String> {
    // Without this test, a function called `f` would pass for the type `float`.
    let name = name.starts_with("_Z").then_some(name)?;
    let symbol = cpp_demangle::Symbol::new(name).ok()?;
    symbol.demangle(&Default::default()).ok()
}
