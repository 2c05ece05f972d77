// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of names.

use super::{
    operators::OPERATORS,
    parser::Parser,
    tree::{last_part, FunctionNode, Node, NodeId},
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

/// Thunks and other generated helpers: the text of each, and how many offsets precede its target.
const HELPERS: [(&str, (&str, usize)); 7] = [
    ("Th", ("non-virtual thunk to #", 1)),
    ("Tv", ("virtual thunk to #", 2)),
    ("Tc", ("covariant return thunk to #", 0)),
    ("TH", ("TLS init function for #", 0)),
    ("TW", ("TLS wrapper function for #", 0)),
    ("GTt", ("transaction clone for #", 0)),
    ("GTn", ("non-transaction clone for #", 0)),
];

impl<'a> Parser<'a> {
    /// Parses a function or a variable.
    pub fn encoding(&mut self) -> Option<NodeId> {
        self.nested(|parser| match parser.peek()? {
            b'T' | b'G' => parser.helper(),
            _ => parser.entity(),
        })
    }

    fn helper(&mut self) -> Option<NodeId> {
        let adjustments = if self.rest.starts_with("Tc") { 2 } else { 0 };
        let (form, offsets) = self.choose(&HELPERS)?;
        self.skip_offsets(offsets)?;
        for _ in 0..adjustments {
            let offsets = self.choose(&[("h", 1), ("v", 2)])?;
            self.skip_offsets(offsets)?;
        }
        let target = self.encoding()?;
        Some(self.fill(form, &[target]))
    }

    fn skip_offsets(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| {
            self.eat("n");
            self.digits();
            self.expect("_")
        })
    }

    fn entity(&mut self) -> Option<NodeId> {
        let (name, qualifiers) = self.name()?;
        if matches!(self.peek(), None | Some(b'E' | b'.')) {
            return Some(name);
        }
        let has_result = match self.nodes[last_part(&self.nodes, name)] {
            Node::Template(template, _) => !matches!(
                self.nodes[last_part(&self.nodes, template)],
                Node::Untyped(_)
            ),
            _ => false,
        };
        let result = if has_result {
            Some(self.any_type()?)
        } else {
            None
        };
        let function = FunctionNode {
            name: Some(name),
            result,
            parameters: self.parameters()?,
            qualifiers: self.text(qualifiers),
        };
        Some(self.add(Node::Function(function)))
    }

    /// Parses a name, with its qualifiers if it names a member function.
    pub fn name(&mut self) -> Option<(NodeId, String)> {
        if self.eat("N") {
            let mut qualifiers = self.qualifiers().concat();
            qualifiers.extend(self.choose(&[("R", " &"), ("O", " &&")]));
            return Some((self.path(true)?, qualifiers));
        }
        if self.eat("Z") {
            return self.nested(Self::local_name);
        }
        let mut name = if self.eat("St") {
            let scoped = Node::Scoped(self.text("std"), self.unqualified_name()?);
            self.add(scoped)
        } else if self.peek()? == b'S' {
            let known = self.substitution()?;
            return Some((self.with_arguments(known)?, String::new()));
        } else {
            self.unqualified_name()?
        };
        if self.peek() == Some(b'I') {
            self.remember(name);
            name = self.with_arguments(name)?;
        }
        Some((name, String::new()))
    }

    /// Parses scopes and a name, up to `E`. Each scope becomes a substitution if `is_remembered`.
    pub fn path(&mut self, is_remembered: bool) -> Option<NodeId> {
        let mut path = None;
        while !self.eat("E") {
            let next = match (self.rest.as_bytes(), path) {
                ([b'S', ..], None) => {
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

    fn local_name(&mut self) -> Option<(NodeId, String)> {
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
        let (name, qualifiers) = self.name()?;
        self.skip_discriminator();
        Some((self.add(Node::Scoped(scope, name)), qualifiers))
    }

    /// Skips the number that tells local entities of one name apart. It is never shown.
    fn skip_discriminator(&mut self) {
        if self.eat("__") {
            self.digits();
            self.eat("_");
        } else if self.eat("_") {
            self.digits();
        }
    }

    pub fn unqualified_name(&mut self) -> Option<NodeId> {
        let is_static = self.eat("L");
        let mut name = match self.peek()? {
            b'0'..=b'9' => {
                self.class_name = self.identifier()?;
                let is_anonymous = self.class_name.starts_with("_GLOBAL__N");
                self.text(if is_anonymous {
                    "(anonymous namespace)"
                } else {
                    self.class_name
                })
            }
            b'C' | b'D' => self.constructor_or_destructor()?,
            b'U' => self.unnamed_type()?,
            _ => self.operator_name()?,
        };
        if is_static {
            self.skip_discriminator();
        }
        while self.eat("B") {
            let tag = self.identifier()?;
            let tag = self.text(tag);
            let is_untyped = matches!(self.nodes[name], Node::Untyped(_));
            name = self.fill("#[abi:#]", &[name, tag]);
            if is_untyped {
                name = self.add(Node::Untyped(name));
            }
        }
        Some(name)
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
        let name = self.text(format!("{sign}{}", self.class_name));
        Some(self.add(Node::Untyped(name)))
    }

    fn unnamed_type(&mut self) -> Option<NodeId> {
        let kind = if self.eat("Ut") {
            self.text("unnamed type")
        } else {
            self.expect("Ul")?;
            let lambda = Node::Lambda(self.parameters()?);
            self.expect("E")?;
            self.add(lambda)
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

    pub fn substitution(&mut self) -> Option<NodeId> {
        if let Some([short, long, class]) = self.choose(&ABBREVIATIONS) {
            self.class_name = class;
            let is_long = matches!(self.rest.as_bytes(), [b'C' | b'D', b'0'..=b'5', ..]);
            return Some(self.text(if is_long { long } else { short }));
        }
        self.expect("S")?;
        let index = self.index(36)?;
        self.substitutions.get(index).copied()
    }

    /// Adds to `name` the template arguments that follow it, if any do.
    pub fn with_arguments(&mut self, name: NodeId) -> Option<NodeId> {
        if !self.eat("I") {
            return Some(name);
        }
        let outer = (self.class_name, std::mem::take(&mut self.is_in_conversion));
        let arguments = self.until("E", Self::template_argument)?;
        (self.class_name, self.is_in_conversion) = outer;
        Some(self.add(Node::Template(name, arguments)))
    }

    fn template_argument(&mut self) -> Option<NodeId> {
        if self.eat("X") {
            let value = self.expression()?;
            self.expect("E").and(Some(value))
        } else if self.eat("J") || self.eat("I") {
            let pack = self.nested(|parser| parser.until("E", Self::template_argument))?;
            Some(self.add(Node::Pack(pack)))
        } else if self.peek()? == b'L' {
            self.expression()
        } else {
            self.any_type()
        }
    }
}
