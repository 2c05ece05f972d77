// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading a SystemTap script, and rewriting what `opstap` adds to the language.

mod decimals;
mod edits;
mod lexer;
mod messages;
mod points;
#[cfg(test)]
mod tests;

pub use edits::Edits;
pub use lexer::position;
pub use messages::{excerpt, MessageTranslator};
pub use points::{ProbeKind, ProbePoint};

use oprofile_events::Catalogue;

/// What is wrong with a script, and where.
#[derive(Debug)]
pub struct ScriptError {
    /// The byte offset of the mistake in the script.
    pub offset: usize,
    /// The message for the user.
    pub text: String,
}

/// Finds a script's counter probes, and the edits that make it plain SystemTap.
pub fn analyse(
    script: &[u8],
    catalogue: &Catalogue,
) -> Result<(Vec<ProbePoint>, Edits), ScriptError> {
    let (tokens, mut edits) = (lexer::tokens(script), Edits::default());
    let points = points::find(&tokens, catalogue, &mut edits)?;
    decimals::rewrite(&tokens, &mut edits)?;
    Ok((points, edits))
}
