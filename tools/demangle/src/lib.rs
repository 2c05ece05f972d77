// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turns the names that a linker sees back into the names that a programmer wrote.
//!
//! [`Demangling`] is the only public type: pick a style, and [apply](Demangling::apply) it to a
//! symbol's name. Rust names go to `rustc-demangle`. The `cpp` module spells C++ names exactly as
//! `c++filt` does, and the `java` module reads the method names of OProfile's JVM agents.
//!
//! ```
//! use oprofile_demangle::Demangling;
//!
//! let mangled = b"_ZNSt6vectorIiSaIiEE5clearEv";
//! assert_eq!(
//!     Demangling::Normal.apply(mangled),
//!     b"std::vector<int, std::allocator<int> >::clear()"
//! );
//! assert_eq!(Demangling::Smart.apply(mangled), b"vector<int>::clear()");
//! assert_eq!(Demangling::Normal.apply(b"main"), b"main");
//! ```

mod cpp;
mod java;

/// How to show the names of C++, Rust and Java functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demangling {
    /// Keep names mangled, as the file has them.
    None,
    /// Demangle names in full.
    #[default]
    Normal,
    /// Demangle names, and shorten C++'s library types: no `std::` and no default arguments.
    Smart,
}

impl Demangling {
    /// Returns `name` in this style. A name that is not mangled stays as it is.
    pub fn apply(self, name: &[u8]) -> Vec<u8> {
        let demangled = str::from_utf8(name).ok().and_then(|name| match self {
            Self::None => None,
            Self::Normal => rust_or_java(name).or_else(|| cpp::demangle(name)),
            Self::Smart => rust_or_java(name).or_else(|| Some(cpp::shorten(&cpp::demangle(name)?))),
        });
        demangled.map_or_else(|| name.into(), String::into_bytes)
    }
}

fn rust_or_java(name: &str) -> Option<String> {
    rust(name).or_else(|| java::demangle(name))
}

fn rust(name: &str) -> Option<String> {
    // Without their underscore, Rust's prefixes also begin ordinary names.
    let name = name.starts_with('_').then_some(name)?;
    Some(format!("{:#}", rustc_demangle::try_demangle(name).ok()?))
}
