// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names that JVMs and their agents give to methods.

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

/// Returns `package.Class.method`, or `None` if `name` is not a Java method's.
pub(crate) fn method(name: &str) -> Option<String> {
    let (class, method) = split_descriptor(name).or_else(|| split_declaration(name))?;
    let class = without_address(class);
    let is_method = is_identifier(method) || matches!(method, "<init>" | "<clinit>");
    (is_class(class) && is_method).then(|| format!("{}.{method}", class.replace('/', ".")))
}

/// Finds the class and the method in `La/B;c(I)V`, `La/B;::c` or `La/B;::c(I)V`.
fn split_descriptor(name: &str) -> Option<(&str, &str)> {
    let (class, rest) = name.strip_prefix('L')?.split_once(';')?;
    let after_colons = rest.strip_prefix("::");
    match after_colons.unwrap_or(rest).split_once('(') {
        Some((method, _)) => demangle(name).and(Some((class, method))),
        None => Some((class, without_compilation(after_colons?))),
    }
}

/// Finds the class and the method in `void a.B.c(int, byte[])`.
fn split_declaration(name: &str) -> Option<(&str, &str)> {
    let (result, rest) = without_compilation(name).split_once(' ')?;
    let (path, parameters) = rest.strip_suffix(')')?.split_once('(')?;
    let is_type = |name: &str| is_class(without_address(name.trim().trim_end_matches("[]")));
    let has_types =
        is_type(result) && (parameters.is_empty() || parameters.split(',').all(is_type));
    path.rsplit_once('.').filter(|_| has_types)
}

/// Removes the `~2` that marks a method's second compilation.
fn without_compilation(name: &str) -> &str {
    match name.rsplit_once('~') {
        Some((name, number)) if number.parse::<u32>().is_ok() => name,
        _ => name,
    }
}

/// Removes a hidden class's address, or the decimal number that JVMs before 11 have in its place.
fn without_address(class: &str) -> &str {
    let Some((name, last)) = class.rsplit_once(['/', '.', '+']) else {
        return class;
    };
    let (digits, radix) = last
        .strip_prefix("0x")
        .map_or((last, 10), |digits| (digits, 16));
    let is_address = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    if is_address {
        name
    } else {
        class
    }
}

fn is_class(name: &str) -> bool {
    name.split(['.', '/']).all(is_identifier)
}

fn is_identifier(name: &str) -> bool {
    // Kotlin puts `-` in the names that it makes up.
    let is_allowed = |next: char| next.is_alphanumeric() || matches!(next, '_' | '$' | '-');
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_allowed)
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
