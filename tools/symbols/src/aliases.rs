// SPDX-License-Identifier: MIT OR Apache-2.0

//! Telling the aliases of one function from several functions that were folded into one copy.
//!
//! A symbol table records both alike. To hide a folded function would blame code that never ran,
//! so a name counts as an alias only if the file gives a reason.

use crate::{extents::ElfSymbol, Elf};
use object::{Object, ObjectSection};
use oprofile_demangle::Demangling;
use std::collections::HashSet;

/// What a file says about the program that linked it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Linker {
    /// The `.comment` section, which would name the linker, has been stripped.
    Unknown,
    /// GNU ld, which leaves no mark and never folds functions.
    NeverFolds,
    /// gold, lld, mold or the like.
    MayFold,
}

impl Linker {
    pub fn of(elf: &Elf<'_>) -> Self {
        let has_section = |name| elf.section_by_name(name).is_some();
        let comment = elf.section_by_name(".comment");
        let comment = comment.and_then(|section| section.data().ok());
        let comment = String::from_utf8_lossy(comment.unwrap_or_default());
        let is_marked = ["Linker", "LLD", "mold", "gold"].map(|mark| comment.contains(mark));
        if has_section(".note.gnu.gold-version")
            || has_section(".note.bolt_info")
            || is_marked.contains(&true)
        {
            Self::MayFold
        } else if comment.is_empty() {
            Self::Unknown
        } else {
            Self::NeverFolds
        }
    }
}

/// A name without the parts in which the symbols of one function usually differ.
struct NameStem {
    text: String,
    is_mangled: bool,
    /// Whether this is a C name that begins with an underscore, as a library's internal names do.
    is_reserved: bool,
}

impl NameStem {
    fn of(name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name);
        let name = name.split('@').next().unwrap_or_default();
        let name = name.trim_end_matches(".localalias");
        // The variants of a constructor or destructor have one name once they are demangled.
        let plain = Demangling::Normal.apply(name.as_bytes());
        let is_mangled = plain != name.as_bytes() || name.starts_with("_Z");
        Self {
            text: match is_mangled {
                true => String::from_utf8_lossy(&plain).into(),
                false => name.trim_start_matches('_').into(),
            },
            is_mangled,
            is_reserved: !is_mangled && name.starts_with('_'),
        }
    }

    /// Whether this name is to `public` as `__libc_malloc` is to `malloc`.
    fn is_internal_name_of(&self, public: &Self) -> bool {
        let prefix = self.text.strip_suffix(&public.text);
        self.is_reserved && prefix.is_some_and(|prefix| prefix.ends_with('_'))
    }
}

fn is_alias(
    (entry, stem): (&ElfSymbol<'_>, &NameStem),
    (best, best_stem): (&ElfSymbol<'_>, &NameStem),
    linker: Linker,
) -> bool {
    if entry.is_old_version
        || stem.is_internal_name_of(best_stem)
        || best_stem.is_internal_name_of(stem)
    {
        return true;
    }
    // Compilers fold C++ and Rust functions, whatever the linker does.
    if stem.is_mangled || best_stem.is_mangled {
        return false;
    }
    match linker {
        // A C compiler folds only static functions. One that is named after an export, as
        // `memset_ifunc` is, is that export's definition.
        Linker::NeverFolds => {
            !entry.is_local
                || stem.is_reserved
                || !best.is_local && stem.text.starts_with(&best_stem.text)
        }
        // Without knowing the linker, accept the ways in which C libraries define their aliases.
        Linker::Unknown => {
            entry.is_weak
                || best.is_weak
                || stem.is_reserved
                || stem.text.replace("64", "") == best_stem.text.replace("64", "")
        }
        Linker::MayFold => false,
    }
}

/// Orders the names of one function. The lowest is the one that a programmer is most likely to know.
pub(crate) fn rank(entry: &ElfSymbol<'_>) -> impl Ord {
    (
        !entry.is_function,
        entry.is_local,
        entry.is_old_version,
        entry.name.starts_with(b"_"),
        entry.is_weak,
        entry.name.len(),
    )
}

/// One name for each function among `entries`, which share an address and have the longest first.
///
/// The first name has the lowest [`rank`].
pub(crate) fn function_names(entries: &[ElfSymbol<'_>], linker: Linker) -> Vec<Vec<u8>> {
    let longest = entries.iter().filter(|entry| entry.size == entries[0].size);
    let mut entries = Vec::from_iter(longest);
    entries.sort_by_key(|entry| rank(entry));
    let Some(&best) = entries.first() else {
        return Vec::new();
    };
    let mut names = vec![best.name.to_vec()];
    entries.retain(|entry| entry.is_function && entry.name != best.name);
    if entries.is_empty() {
        return names;
    }
    let best_stem = NameStem::of(best.name);
    let mut seen = HashSet::from([best_stem.text.clone()]);
    for entry in entries {
        let stem = NameStem::of(entry.name);
        let is_alias = is_alias((entry, &stem), (best, &best_stem), linker);
        if seen.insert(stem.text) && !is_alias {
            names.push(entry.name.into());
        }
    }
    names
}
