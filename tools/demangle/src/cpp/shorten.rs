// SPDX-License-Identifier: MIT OR Apache-2.0

//! Writing the types of C++'s library the way that programmers do.

/// Templates whose instances are the default arguments of containers and strings.
const DEFAULTS: [&str; 3] = ["allocator<", "char_traits<", "less<"];

/// The most bytes that are copied for one name. Each level of brackets copies what it encloses, and
/// an identifier may hold any number of them.
const BUDGET: usize = 1 << 23;

/// Shortens a demangled name, from the innermost list of template arguments outwards.
pub(crate) fn shorten(name: &str) -> String {
    let name = without_std(name).replace("(anonymous namespace)::", "");
    let mut text = String::new();
    let mut openings = Vec::new();
    let (mut rest, mut work) = (name.as_str(), 0);
    while let Some(character) = rest.chars().next() {
        let operator = operator_length(rest).filter(|_| !text.ends_with(is_in_word));
        let length = operator.unwrap_or(character.len_utf8());
        let token;
        (token, rest) = rest.split_at(length);
        if token == "<" {
            openings.push(text.len());
        } else if token == ">" && !text.ends_with("} -") && !text.ends_with("noexcept -") {
            // The arrow of a requirement closes nothing.
            if let Some(opening) = openings.pop() {
                let arguments = text.split_off(opening + 1);
                text.pop();
                let template = text.split_off(text.trim_end_matches(is_in_word).len());
                work += template.len() + arguments.len();
                if work > BUDGET {
                    return name;
                }
                append_instance(&mut text, &template, split_arguments(&arguments));
                continue;
            }
        }
        text += token;
    }
    text
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn without_std(name: &str) -> String {
    let mut text = String::new();
    for piece in name.split_inclusive("std::") {
        let before = piece.strip_suffix("std::");
        text += before
            .filter(|before| !before.ends_with(is_in_word))
            .unwrap_or(piece);
    }
    text
}

/// The length of an operator's name at the start of `text`, if it has angle brackets. They enclose
/// nothing.
fn operator_length(text: &str) -> Option<usize> {
    let sign = text.strip_prefix("operator")?;
    let mut signs = ["<=>", "<<", ">>", "->", "<", ">"].into_iter();
    Some("operator".len() + signs.find(|known| sign.starts_with(known))?.len())
}

fn split_arguments(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        match character {
            '<' | '(' => depth += 1,
            '>' | ')' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).collect()
}

fn append_instance(text: &mut String, template: &str, mut arguments: Vec<&str>) {
    // A container's first argument, and a map's second, are what it holds.
    let required = if template.ends_with("map") { 2 } else { 1 };
    let is_default = |argument: &str| DEFAULTS.iter().any(|name| argument.starts_with(name));
    let has_defaults = template.starts_with("basic_")
        || template.ends_with("streambuf_iterator")
        || matches!(
            template,
            "vector" | "deque" | "list" | "_List_base" | "_Rb_tree"
        )
        || matches!(
            template,
            "priority_queue" | "map" | "multimap" | "set" | "multiset"
        );
    while has_defaults && arguments.len() > required && is_default(arguments[arguments.len() - 1]) {
        arguments.pop();
    }

    match (template.strip_prefix("basic_"), &arguments[..]) {
        (Some(alias), ["char"]) => *text += alias,
        (Some(alias), ["wchar_t"]) => text.extend(["w", alias]),
        (_, [pointer, container]) if template == "__normal_iterator" => {
            let scope = text
                .strip_suffix("__gnu_cxx::")
                .map_or(text.len(), str::len);
            text.truncate(scope);
            let constness = if pointer.ends_with("const*") {
                "const_"
            } else {
                ""
            };
            text.extend([container, "::", constness, "iterator"]);
        }
        (_, [element, container]) if is_usual_adaptor(template, element, container) => {
            text.extend([template, "<", element, ">"]);
        }
        // `_Identity` and `_Select1st` pick a tree's key from its elements, and are shown as that
        // key.
        (_, [key]) if template == "_Identity" => *text += key,
        (_, [pair]) if template == "_Select1st" && pair.starts_with("pair<") => {
            *text += split_arguments(&pair["pair<".len()..])[0];
        }
        _ => text.extend([template, "<", &arguments.join(", "), ">"]),
    }
}

fn is_usual_adaptor(template: &str, element: &str, container: &str) -> bool {
    match template {
        "stack" | "queue" => container == format!("deque<{element}>"),
        "priority_queue" => container == format!("vector<{element}>"),
        _ => false,
    }
}
