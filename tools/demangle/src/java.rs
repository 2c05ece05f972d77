// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names that OProfile's Java agents give to methods: a class, a name and a descriptor.

/// Turns `Ljava/lang/String;charAt(I)C` into `char java.lang.String.charAt(int)`.
pub(crate) fn demangle(name: &str) -> Option<String> {
    let (class, rest) = name.strip_prefix('L')?.split_once(';')?;
    let (method, rest) = rest.split_once('(')?;
    let (mut parameters, mut rest) = rest.split_once(')')?;
    let mut types = Vec::new();
    while !parameters.is_empty() {
        types.push(take_type(&mut parameters)?);
    }
    let (result, class) = (take_type(&mut rest)?, class.replace('/', "."));
    // `~2` marks the second compilation of a method.
    (rest.is_empty() || rest.starts_with('~'))
        .then(|| format!("{result} {class}.{method}({}){rest}", types.join(", ")))
}

fn take_type(descriptor: &mut &str) -> Option<String> {
    let element = descriptor.trim_start_matches('[');
    let dimensions = descriptor.len() - element.len();
    let (code, rest) = element.split_at_checked(1)?;
    let (name, rest) = match code {
        "L" => rest.split_once(';')?,
        "B" => ("byte", rest),
        "C" => ("char", rest),
        "D" => ("double", rest),
        "F" => ("float", rest),
        "I" => ("int", rest),
        "J" => ("long", rest),
        "S" => ("short", rest),
        "V" => ("void", rest),
        "Z" => ("boolean", rest),
        _ => return None,
    };
    *descriptor = rest;
    Some(name.replace('/', ".") + &"[]".repeat(dimensions))
}
