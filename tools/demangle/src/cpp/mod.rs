// SPDX-License-Identifier: MIT OR Apache-2.0

//! C++ names: the mangling of the Itanium ABI, spelled out as GNU's tools spell it.
//!
//! Scripts match these spellings. The `cpp_demangle` crate has others, and for template
//! constructors and parameter packs it gives wrong parameters.

mod expressions;
mod names;
mod operators;
mod parser;
mod printer;
mod shorten;
mod tree;
mod types;

pub(crate) use shorten::shorten;

/// Returns `None` if `name` is not mangled, uses an unknown form, or exceeds the limits on depth
/// and length.
pub(crate) fn demangle(name: &str) -> Option<String> {
    let mangled = name.strip_prefix("_Z")?;
    // The ABI has changed the form of `sr`, and a name does not say which it has.
    let parse = |has_old_scopes| parser::Parser::new(mangled, has_old_scopes).symbol();
    let (nodes, root) = parse(false).or_else(|| parse(true))?;
    printer::print(&nodes, root)
}
