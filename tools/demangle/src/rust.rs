// SPDX-License-Identifier: MIT OR Apache-2.0

//! Rust names, in the older mangling (`_ZN`) and in version 0 (`_R`).

/// Returns `None` if `name` is not mangled, or exceeds the limits of `rustc-demangle`.
pub(crate) fn demangle(name: &str) -> Option<String> {
    // Without their underscore, Rust's prefixes also begin ordinary names.
    let name = name.starts_with('_').then_some(name)?;
    // `rustc-demangle` drops a final `.llvm.123` and keeps other dotted words, but refuses the rest.
    let (parsed, suffix) = match rustc_demangle::try_demangle(name) {
        Ok(parsed) => (parsed, ""),
        Err(_) => {
            let (mangled, suffix) = name.split_at(mangled_length(name)?);
            (rustc_demangle::try_demangle(mangled).ok()?, suffix)
        }
    };
    let text = format!("{parsed:#}");
    (!text.is_empty() && !text.contains(" limit reached}")).then(|| text + suffix)
}

/// Whether `name` has the hash that ends the older mangling.
pub(crate) fn has_hash(name: &str) -> bool {
    end_of_hash(name).is_some()
}

fn mangled_length(name: &str) -> Option<usize> {
    if name.starts_with("_R") {
        return name.find(|next| !is_in_word(next));
    }
    end_of_hash(name)
}

fn end_of_hash(name: &str) -> Option<usize> {
    name.match_indices("17h").find_map(|(start, marker)| {
        let (digits, rest) = name[start + marker.len()..].split_at_checked(16)?;
        let suffix = rest.strip_prefix('E')?;
        let is_hash = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hash && !suffix.starts_with(is_in_word)).then_some(name.len() - suffix.len())
    })
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
