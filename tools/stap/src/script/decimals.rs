// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turning `%f` in a format into a call of the tapset's function.

use super::{
    edits::Edits,
    lexer::{Token, TokenKind},
    ScriptError,
};
use std::ops::Range;

const MAX_PLACES: u32 = 18;
/// The precision of a plain `%f`, as in C.
const DEFAULT_PLACES: u32 = 6;

/// `%[FLAGS][WIDTH][.PRECISION]CONVERSION`
struct Directive<'a> {
    span: Range<usize>,
    flags: &'a [u8],
    width: &'a [u8],
    precision: Option<&'a [u8]>,
    conversion: u8,
}

impl Directive<'_> {
    fn arguments(&self) -> usize {
        let stars = usize::from(self.width == b"*") + usize::from(self.precision == Some(b"*"));
        stars + usize::from(self.conversion != b'%')
    }
}

/// Takes what `belongs` off the front of `rest`.
fn take<'a>(rest: &mut &'a [u8], belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| belongs(byte)).count());
    taken
}

fn directives<'a>(string: &Token<'a>) -> Vec<Directive<'a>> {
    let is_number = |byte: &u8| byte.is_ascii_digit() || *byte == b'*';
    let offset = |rest: &[u8]| string.span.end - rest.len();
    let (mut found, mut rest) = (Vec::new(), string.text);
    loop {
        take(&mut rest, |byte| *byte != b'%');
        let start = offset(rest);
        rest = rest.get(1..).unwrap_or_default();
        let (flags, width) = (
            take(&mut rest, |byte| b"-+ #0".contains(byte)),
            take(&mut rest, is_number),
        );
        let has_precision = !take(&mut rest, |byte| *byte == b'.').is_empty();
        let precision = has_precision.then(|| take(&mut rest, is_number));
        take(&mut rest, |byte| *byte == b'l');
        let [conversion, after @ ..] = rest else {
            return found;
        };
        rest = after;
        found.push(Directive {
            span: start..offset(rest),
            flags,
            width,
            precision,
            conversion: *conversion,
        });
    }
}

/// The arguments of a call, whose opening parenthesis lies before `tokens`.
fn arguments<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (index, token) in tokens.iter().enumerate() {
        if depth == 0 && token.is_sign(b",)") {
            found.push(&tokens[start..index]);
            start = index + 1;
            if token.is_sign(b")") {
                return found;
            }
        } else if token.is_sign(b"([") {
            depth += 1;
        } else if token.is_sign(b")]") {
            depth = depth.saturating_sub(1);
        }
    }
    // The call is never closed, which stap will report.
    Vec::new()
}

pub fn rewrite(tokens: &[Token<'_>], edits: &mut Edits) -> Result<(), ScriptError> {
    for (index, pair) in tokens.windows(2).enumerate() {
        if matches!(pair[0].text, b"printf" | b"sprintf") && pair[1].is_sign(b"(") {
            rewrite_call(&arguments(&tokens[index + 2..]), edits)?;
        }
    }
    Ok(())
}

fn rewrite_call(arguments: &[&[Token<'_>]], edits: &mut Edits) -> Result<(), ScriptError> {
    let [format, values @ ..] = arguments else {
        return Ok(());
    };
    // Leave a format with a macro alone, because the macro could hold further directives.
    if format.iter().any(|token| token.kind != TokenKind::String) {
        return Ok(());
    }
    let mut next = 0;
    for directive in format.iter().flat_map(directives) {
        let own = values.get(next..next + directive.arguments());
        next += directive.arguments();
        if directive.conversion == b'f' {
            rewrite_directive(&directive, own.unwrap_or_default(), edits).map_err(|text| {
                ScriptError {
                    offset: directive.span.start,
                    text,
                }
            })?;
        }
    }
    Ok(())
}

fn rewrite_directive(
    directive: &Directive<'_>,
    values: &[&[Token<'_>]],
    edits: &mut Edits,
) -> Result<(), String> {
    let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u32>().ok();
    let has_scale = directive.width == b"*";
    let places = directive.precision.map(|digits| {
        let places = if digits.is_empty() {
            Some(0)
        } else {
            number(digits)
        };
        let places = places.filter(|places| *places <= MAX_PLACES);
        places.ok_or(format!(
            "the precision of %f must be a number from 0 to {MAX_PLACES}"
        ))
    });
    let scale_and_places = match (has_scale, places.transpose()?) {
        (true, places) => places.map_or("-1".into(), |places| places.to_string()),
        (false, places) => {
            let places = places.unwrap_or(DEFAULT_PLACES);
            format!("{}, {places}", 10u64.pow(places))
        }
    };
    let ends = values
        .first()
        .and_then(|value| value.first())
        .zip(values.last().and_then(|value| value.last()));
    let (first, last) = ends.ok_or(match has_scale {
        true => "%*f needs a value and a scale",
        false => "%f needs a value",
    })?;

    let width = number(directive.width)
        .map(|width| width.to_string())
        .unwrap_or_default();
    let has = |flag: u8| directive.flags.contains(&flag);
    let zeros_to = if has(b'0') && !has(b'-') && !width.is_empty() {
        &width
    } else {
        "0"
    };
    let plus = [b'+', b' ']
        .into_iter()
        .find(|&flag| has(flag))
        .unwrap_or(0);
    edits.replace(
        directive.span.clone(),
        format!("%{}{width}s", if has(b'-') { "-" } else { "" }),
    );
    edits.insert(first.span.start, "_opstap_decimal(");
    edits.insert(
        last.span.end,
        format!(", {scale_and_places}, {plus}, {zeros_to})"),
    );
    Ok(())
}
