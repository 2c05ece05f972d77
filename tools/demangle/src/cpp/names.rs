// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of names.

use super::{
    operators::OPERATORS,
    parser::Parser,
    tree::{Node, NodeId},
};

/// Each standard abbreviation's short form, its form before a constructor or destructor, and the
/// constructor's name.
const ABBREVIATIONS: [(&str, [&str; 3]); 6] = [
    ("Sa", ["std::allocator", "std::allocator", "allocator"]),
    (
        "Sb",
        ["std::basic_string", "std::basic_string", "basic_string"],
    ),
    (
        "Ss",
        [
            "std::string",
            "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
            "basic_string",
        ],
    ),
    (
        "Si",
        [
            "std::istream",
            "std::basic_istream<char, std::char_traits<char> >",
            "basic_istream",
        ],
    ),
    (
        "So",
        [
            "std::ostream",
            "std::basic_ostream<char, std::char_traits<char> >",
            "basic_ostream",
        ],
    ),
    (
        "Sd",
        [
            "std::iostream",
            "std::basic_iostream<char, std::char_traits<char> >",
            "basic_iostream",
        ],
    ),
];

/// What the name of a member function says about its object.
#[derive(Default)]
pub struct Object {
    /// Such as ` const &`.
    pub qualifiers: String,
    /// Whether the first parameter is declared with `this`.
    pub is_explicit: bool,
}

impl<'a> Parser<'a> {
    pub fn name(&mut self) -> Option<(NodeId, Object)> {
        if self.eat("N") {
            let is_explicit = self.eat("H");
            let mut qualifiers = self.qualifiers().concat();
            qualifiers.extend(self.choose(&[("R", " &"), ("O", " &&")]));
            return Some((
                self.path(true)?,
                Object {
                    qualifiers,
                    is_explicit,
                },
            ));
        }
        if self.eat("Z") {
            return self.nested(Self::local_name);
        }
        if self.is_at_substitution() && !self.rest.starts_with("St") {
            let known = self.substitution()?;
            return Some((self.with_arguments(known)?, Object::default()));
        }
        let mut name = self.unscoped_name()?;
        if self.peek() == Some(b'I') {
            self.remember(name);
            name = self.with_arguments(name)?;
        }
        Some((name, Object::default()))
    }

    /// Parses a name that is global or directly in `std`.
    pub fn unscoped_name(&mut self) -> Option<NodeId> {
        if !self.eat("St") {
            return self.unqualified_name();
        }
        let scoped = Node::Scoped(self.text("std"), self.unqualified_name()?);
        Some(self.add(scoped))
    }

    /// Parses scopes and a name, up to `E`. Each scope becomes a substitution if `is_remembered`.
    pub fn path(&mut self, is_remembered: bool) -> Option<NodeId> {
        let mut path = None;
        while !self.eat("E") {
            let next = match (self.rest.as_bytes(), path) {
                ([b'S', ..], None) if self.is_at_substitution() => {
                    path = Some(if self.eat("St") {
                        self.text("std")
                    } else {
                        self.substitution()?
                    });
                    continue;
                }
                // `M` marks the member whose initialiser holds a lambda.
                ([b'M', ..], Some(_)) => {
                    self.eat("M");
                    continue;
                }
                ([b'T', ..], None) => self.template_parameter()?,
                ([b'D', b't' | b'T', ..], None) => self.decltype()?,
                ([b'D', b'y', ..], None) => self.pack_element()?,
                ([b'I', ..], Some(template)) => self.with_arguments(template)?,
                (_, None) => self.unqualified_name()?,
                (_, Some(scope)) => {
                    let name = self.unqualified_name()?;
                    self.add(Node::Scoped(scope, name))
                }
            };
            if is_remembered && self.peek()? != b'E' {
                self.remember(next);
            }
            path = Some(next);
        }
        path
    }

    fn local_name(&mut self) -> Option<(NodeId, Object)> {
        let mut scope = self.encoding()?;
        self.expect("E")?;
        // Drop the outer function's return type, which would read as the inner name's.
        if let Node::Function(function) = &mut self.nodes[scope] {
            function.result = None;
        }
        if self.eat("d") {
            let number = self.index(10)? + 1;
            let argument = self.text(format!("{{default arg#{number}}}"));
            scope = self.add(Node::Scoped(scope, argument));
        }
        let (name, object) = if !self.rest.starts_with("ss") && self.eat("s") {
            (self.text("string literal"), Object::default())
        } else {
            self.name()?
        };
        self.skip_discriminator()?;
        Some((self.add(Node::Local(scope, name)), object))
    }

    /// Skips the number that tells local entities of one name apart. It is never shown.
    fn skip_discriminator(&mut self) -> Option<()> {
        let is_long = match self.rest.as_bytes() {
            [b'_', b'_', b'0'..=b'9', ..] => self.eat("__"),
            [b'_', b'0'..=b'9', ..] => !self.eat("_"),
            _ => return Some(()),
        };
        let has_terminator = self.digits().len() > 1 && is_long;
        (!has_terminator || self.eat("_")).then_some(())
    }

    pub fn unqualified_name(&mut self) -> Option<NodeId> {
        let module = self.module()?;
        let is_friend = self.eat("F");
        let is_static = self.eat("L");
        let mut name = match self.rest.as_bytes() {
            [b'0'..=b'9', ..] => {
                self.class_name = self.identifier()?;
                let is_anonymous = self.class_name.starts_with("_GLOBAL__N");
                self.text(if is_anonymous {
                    "(anonymous namespace)"
                } else {
                    self.class_name
                })
            }
            [b'D', b'C', ..] => self.structured_binding()?,
            [b'C' | b'D', ..] => self.nested(Self::constructor_or_destructor)?,
            [b'U', ..] => self.nested(Self::unnamed_type)?,
            _ => self.nested(Self::operator_name)?,
        };
        if is_static {
            self.skip_discriminator()?;
        }
        let bare = name;
        if let Some(module) = module {
            name = self.fill("#@#", &[name, module]);
        }
        name = self.with_tags(name)?;
        if is_friend {
            name = self.fill("#[friend]", &[name]);
        }
        if name != bare && matches!(self.nodes[bare], Node::Untyped(_)) {
            name = self.add(Node::Untyped(name));
        }
        Some(name)
    }

    fn with_tags(&mut self, mut name: NodeId) -> Option<NodeId> {
        while self.eat("B") {
            let tag = self.word()?;
            name = self.fill("#[abi:#]", &[name, tag]);
        }
        Some(name)
    }

    /// Parses the module that a name is attached to, if there is one.
    pub fn module(&mut self) -> Option<Option<NodeId>> {
        let mut module = None;
        if self.is_at_module_substitution() {
            module = Some(self.substitution()?);
        }
        while let Some(separator) = self.choose(&[("WP", "#:#"), ("W", "#.#")]) {
            let part = self.word()?;
            let name = module.map_or(part, |outer| self.fill(separator, &[outer, part]));
            let name = self.add(Node::Module(name));
            module = Some(self.remember(name));
        }
        Some(module)
    }

    fn structured_binding(&mut self) -> Option<NodeId> {
        self.expect("DC")?;
        let names = Node::List(self.until("E", Self::word)?);
        let names = self.add(names);
        Some(self.fill("[#]", &[names]))
    }

    /// Parses an identifier that no constructor repeats.
    pub fn word(&mut self) -> Option<NodeId> {
        self.identifier().map(|identifier| self.text(identifier))
    }

    pub fn identifier(&mut self) -> Option<&'a str> {
        let length = self.digits().parse().ok().filter(|&length| length > 0)?;
        let identifier;
        (identifier, self.rest) = self.rest.split_at_checked(length)?;
        Some(identifier)
    }

    fn constructor_or_destructor(&mut self) -> Option<NodeId> {
        let is_inherited = self.rest.starts_with("CI");
        let sign = self.choose(&[("CI", ""), ("C", ""), ("D", "~")])?;
        ["0", "1", "2", "3", "4", "5"]
            .iter()
            .find(|variant| self.eat(variant))?;
        if is_inherited {
            self.any_type()?;
        }
        let parts = [self.text(sign), self.text(self.class_name)];
        let name = self.fill("##", &parts);
        Some(self.add(Node::Untyped(name)))
    }

    fn unnamed_type(&mut self) -> Option<NodeId> {
        let kind = if self.eat("Ut") {
            self.text("unnamed type")
        } else if self.eat("Ub") {
            self.text("block")
        } else {
            self.lambda()?
        };
        let number = self.index(10)? + 1;
        let number = self.text(format!("#{number}"));
        Some(self.fill("{##}", &[kind, number]))
    }

    fn operator_name(&mut self) -> Option<NodeId> {
        if self.eat("cv") {
            let outer = std::mem::replace(&mut self.is_in_conversion, true);
            let target = self.any_type()?;
            self.is_in_conversion = outer;
            let name = self.fill("operator #", &[target]);
            return Some(self.add(Node::Untyped(name)));
        }
        let name = if self.eat("li") {
            format!("operator\"\" {}", self.identifier()?)
        } else if let [b'v', b'0'..=b'9', ..] = self.rest.as_bytes() {
            self.rest = &self.rest[2..];
            format!("operator {}", self.identifier()?)
        } else {
            let (sign, _) = self.choose(OPERATORS)?;
            let gap = if sign.starts_with(char::is_alphabetic) {
                " "
            } else {
                ""
            };
            format!("operator{gap}{}", sign.trim_end())
        };
        // An operator's name is a sequence and not plain text, so that an expression puts it in
        // parentheses.
        let name = self.text(name);
        Some(self.add(Node::Sequence(vec![name])))
    }

    /// Whether a substitution comes next that stands for a name or a type.
    pub fn is_at_substitution(&mut self) -> bool {
        self.peek() == Some(b'S') && !self.is_at_module_substitution()
    }

    fn is_at_module_substitution(&mut self) -> bool {
        let start = self.rest;
        let known = self.numbered_substitution();
        self.rest = start;
        known.is_some_and(|known| matches!(self.nodes[known], Node::Module(_)))
    }

    pub fn substitution(&mut self) -> Option<NodeId> {
        if let Some([short, long, class]) = self.choose(&ABBREVIATIONS) {
            self.class_name = class;
            let is_long = matches!(self.rest.as_bytes(), [b'C' | b'D', b'0'..=b'5', ..]);
            let name = self.text(if is_long { long } else { short });
            let tagged = self.with_tags(name)?;
            return Some(if tagged == name {
                name
            } else {
                self.remember(tagged)
            });
        }
        let known = self.numbered_substitution()?;
        let has_arguments = self.peek() == Some(b'I');
        let is_misfit = match self.nodes[known] {
            Node::Template(..) | Node::Pointer(..) | Node::Qualified(..) => has_arguments,
            _ => !has_arguments && self.template_names.contains(&known),
        };
        self.misfits += usize::from(is_misfit);
        Some(known)
    }

    fn numbered_substitution(&mut self) -> Option<NodeId> {
        self.expect("S")?;
        let index = self.index(36)?;
        self.substitutions.get(index).copied()
    }
}
