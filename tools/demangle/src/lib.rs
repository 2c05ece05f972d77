// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turns the names that a linker sees back into the names that a programmer wrote.
//!
//! Pick a style of [`Demangling`], and [apply](Demangling::apply) it to a symbol's name. Rust names
//! go to `rustc-demangle`. The `cpp` module spells C++ names as `c++filt` does, and the `java`
//! module reads the method names of JVM agents, which [`java_method`] reduces to a class and a
//! method.
//!
//! Names come from the profiled programs, so the depth, time and output for each are bounded. A C++
//! or Rust name that exceeds a bound stays mangled.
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
mod rust;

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
    /// Returns `name` in this style. A name that is not mangled stays as it is, and so does a suffix
    /// such as `@plt` or `@@VERSION`.
    pub fn apply(self, name: &[u8]) -> Vec<u8> {
        if self == Self::None {
            return name.into();
        }
        if let Some(method) = str::from_utf8(name).ok().and_then(java::demangle) {
            return method.into();
        }
        // A suffix need not be UTF-8.
        let text = name.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let symbol = text.split_once('@').map_or(text, |(symbol, _)| symbol);
        match self.rust_or_cpp(symbol) {
            Some(demangled) => [demangled.as_bytes(), &name[symbol.len()..]].concat(),
            None => name.into(),
        }
    }

    fn rust_or_cpp(self, symbol: &str) -> Option<String> {
        // Rust's older names are valid in C++ too, and only their hash tells them apart.
        if rust::has_hash(symbol) {
            rust::demangle(symbol).or_else(|| self.cpp(symbol))
        } else {
            self.cpp(symbol).or_else(|| rust::demangle(symbol))
        }
    }

    fn cpp(self, symbol: &str) -> Option<String> {
        let (mut name, suffix) = cpp::demangle(symbol)?;
        if self == Self::Smart {
            name = cpp::shorten(&name);
        }
        Some(name + &cpp::clones(suffix))
    }
}

/// Returns `package.Class.method` for a Java method as a JVM's perf map or jitdump agent names it,
/// and `None` for any other name. A hidden class loses its address, which differs from run to run.
///
/// ```
/// use oprofile_demangle::java_method;
///
/// for name in ["int a.B.c(int, byte[])", "La/B;c(I[B)I", "La/B;::c"] {
///     assert_eq!(java_method(name.as_bytes()).unwrap(), b"a.B.c");
/// }
/// assert_eq!(java_method(b"Interpreter"), None);
/// ```
pub fn java_method(name: &[u8]) -> Option<Vec<u8>> {
    // Every function of the kernel is asked about.
    (name.starts_with(b"L") || name.contains(&b' ')).then_some(())?;
    java::method(str::from_utf8(name).ok()?).map(String::into_bytes)
}
