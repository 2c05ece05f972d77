// SPDX-License-Identifier: MIT OR Apache-2.0

//! C++ names: the mangling of the Itanium ABI, spelled out as GNU's tools spell it.
//!
//! Forms that GNU's tools do not know follow LLVM's.
//!
//! Scripts match these spellings. The `cpp_demangle` crate has others, and for template
//! constructors and parameter packs it gives wrong parameters.

mod declarators;
mod entities;
mod expressions;
mod names;
mod operators;
mod parser;
mod printer;
mod shorten;
mod templates;
mod tree;
mod types;

use parser::{Dialect, Parser};
pub(crate) use shorten::shorten;

/// The longest name that is parsed. Its nodes take a hundred times as much memory.
const MAX_LENGTH: usize = 1 << 17;

/// Returns the demangled name, and the suffix that follows the mangled one.
///
/// Returns `None` if `name` is not mangled, uses an unknown form, or exceeds the limits on depth
/// and length.
pub(crate) fn demangle(name: &str) -> Option<(String, &str)> {
    if name.len() > MAX_LENGTH {
        return None;
    }
    if let Some(mangled) = name.strip_prefix("_Z") {
        return encoding(mangled);
    }
    if let Some(mangled) = name.strip_prefix("___Z") {
        return block(mangled);
    }
    let (kind, key) = name.strip_prefix("_GLOBAL__")?.split_once('_')?;
    let kind = match kind {
        "I" => "constructors",
        "D" => "destructors",
        _ => return None,
    };
    let (key, suffix) = encoding(key.strip_prefix("_Z")?)?;
    Some((format!("global {kind} keyed to {key}"), suffix))
}

fn encoding(mangled: &str) -> Option<(String, &str)> {
    let parse = |dialect| {
        let mut parser = Parser::new(mangled, dialect);
        let root = parser.encoding().filter(|_| parser.is_at_end())?;
        Some((parser, root))
    };
    // GCC wins a tie, because its names never fail in Clang's dialect, but Clang's often do in its.
    // Only Clang calls a lambda `$_0`, or mangles the template head of a `const` member.
    let (likely, other) = match mangled.contains("$_") || mangled.starts_with("NK") {
        true => (Dialect::Clang, Dialect::Gcc),
        false => (Dialect::Gcc, Dialect::Clang),
    };
    let (parser, root) = match parse(likely) {
        Some(clean) if clean.0.misfits == 0 => clean,
        doubtful => {
            let readings = doubtful.into_iter().chain(parse(other));
            let best = readings.min_by_key(|(parser, _)| parser.misfits);
            best.or_else(|| parse(Dialect::OldScopes))?
        }
    };
    Some((printer::print(&parser.nodes, root)?, parser.rest))
}

/// Demangles the function that Clang makes of a block.
fn block(mangled: &str) -> Option<(String, &str)> {
    let (function, rest) = mangled.rsplit_once("_block_invoke")?;
    let (function, _) = encoding(function).filter(|(_, suffix)| suffix.is_empty())?;
    let suffix = rest.trim_start_matches(|next: char| next == '_' || next.is_ascii_digit());
    Some((
        format!("invocation function for block in {function}"),
        suffix,
    ))
}

/// Spells the suffixes of the compiler's copies, such as `.isra.0`, and keeps any other text.
pub(crate) fn clones(suffix: &str) -> String {
    let is_in_word = |next: char| next.is_alphanumeric() || matches!(next, '_' | '-' | '$');
    let mut text = String::new();
    let mut rest = suffix;
    while let Some(tail) = rest
        .strip_prefix('.')
        .filter(|tail| tail.starts_with(is_in_word))
    {
        rest = tail.trim_start_matches(is_in_word);
        let word = &tail[..tail.len() - rest.len()];
        // A number belongs to the word before it.
        if word.bytes().all(|byte| byte.is_ascii_digit()) && text.pop().is_some() {
            text.extend([".", word, "]"]);
        } else {
            text.extend([" [clone .", word, "]"]);
        }
    }
    text + rest
}
