// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of types.

use super::{
    parser::Parser,
    tree::{FunctionNode, Node, NodeId},
};

#[rustfmt::skip]
const BUILT_IN: &[(&str, &str)] = &[
    ("v", "void"), ("w", "wchar_t"), ("b", "bool"), ("c", "char"), ("a", "signed char"),
    ("h", "unsigned char"), ("s", "short"), ("t", "unsigned short"), ("i", "int"),
    ("j", "unsigned int"), ("l", "long"), ("m", "unsigned long"), ("x", "long long"),
    ("y", "unsigned long long"), ("n", "__int128"), ("o", "unsigned __int128"), ("f", "float"),
    ("d", "double"), ("e", "long double"), ("g", "__float128"), ("z", "..."),
    ("Da", "auto"), ("Dc", "decltype(auto)"), ("Dd", "decimal64"), ("De", "decimal128"),
    ("Df", "decimal32"), ("Dh", "half"), ("Di", "char32_t"), ("Dn", "decltype(nullptr)"),
    ("Ds", "char16_t"), ("Du", "char8_t"), ("DF16b", "std::bfloat16_t"), ("DF16_", "_Float16"),
    ("DF32_", "_Float32"), ("DF32x", "_Float32x"), ("DF64_", "_Float64"), ("DF64x", "_Float64x"),
    ("DF128_", "_Float128"),
];

impl Parser<'_> {
    pub fn any_type(&mut self) -> Option<NodeId> {
        if let Some(name) = self.choose(BUILT_IN) {
            return Some(self.text(name));
        }
        if self.peek()? == b'S' && !self.rest.starts_with("St") {
            let known = self.substitution()?;
            if self.peek() != Some(b'I') {
                return Some(known);
            }
            let instance = self.nested(|parser| parser.with_arguments(known))?;
            return Some(self.remember(instance));
        }
        let new = self.nested(Self::new_type)?;
        Some(self.remember(new))
    }

    fn new_type(&mut self) -> Option<NodeId> {
        let qualifiers = self.qualifiers();
        if matches!(self.rest.as_bytes(), [b'F', ..] | [b'D', b'o' | b'O', ..]) {
            return self.function_type(qualifiers.concat());
        }
        if !qualifiers.is_empty() {
            let inner = self.any_type()?;
            let qualify = |inner, qualifier| self.add(Node::Qualified(inner, qualifier));
            return Some(qualifiers.into_iter().fold(inner, qualify));
        }

        let node = if let Some(sign) = self.choose(&[("P", "*"), ("R", "&"), ("O", "&&")]) {
            Node::Pointer(self.any_type()?, sign)
        } else if let Some(kind) = self.choose(&[("C", " _Complex"), ("G", " _Imaginary")]) {
            Node::Qualified(self.any_type()?, kind)
        } else if self.eat("M") {
            Node::MemberPointer(self.any_type()?, self.any_type()?)
        } else if self.eat("A") {
            Node::Array(self.length()?, self.any_type()?)
        } else if self.eat("Dp") {
            Node::Expansion(self.any_type()?)
        } else if self.eat("u") {
            Node::Text(self.identifier()?.into())
        } else {
            return self.named_type();
        };
        Some(self.add(node))
    }

    fn named_type(&mut self) -> Option<NodeId> {
        if self.eat("Dv") {
            let (length, element) = (self.length()?, self.any_type()?);
            return Some(self.fill("# __vector(#)", &[element, length]));
        }
        match self.rest.as_bytes() {
            [b'D', ..] => self.decltype(),
            [b'U', b'0'..=b'9', ..] => {
                self.eat("U");
                let (qualifier, inner) = (self.unqualified_name()?, self.any_type()?);
                Some(self.fill("# #", &[inner, qualifier]))
            }
            [b'T', ..] => {
                let parameter = self.template_parameter()?;
                if self.peek() != Some(b'I') || self.is_in_conversion {
                    return Some(parameter);
                }
                self.remember(parameter);
                self.with_arguments(parameter)
            }
            [b'N' | b'Z' | b'S' | b'0'..=b'9', ..] => Some(self.name()?.0),
            _ => None,
        }
    }

    /// Parses `restrict`, `volatile` and `const`, and returns them in the order in which C++ writes
    /// them.
    pub fn qualifiers(&mut self) -> Vec<&'static str> {
        let all = [("r", " restrict"), ("V", " volatile"), ("K", " const")];
        let present = all.into_iter().filter(|(code, _)| self.eat(code));
        let mut qualifiers = Vec::from_iter(present.map(|(_, word)| word));
        qualifiers.reverse();
        qualifiers
    }

    /// Parses the length of an array or a vector.
    fn length(&mut self) -> Option<NodeId> {
        let length = match self.digits() {
            "" if self.peek()? != b'_' => self.expression()?,
            digits => self.text(digits),
        };
        self.expect("_").and(Some(length))
    }

    fn function_type(&mut self, mut qualifiers: String) -> Option<NodeId> {
        let exceptions = if self.eat("DO") {
            let condition = self.expression()?;
            self.expect("E")?;
            self.fill(" noexcept(#)", &[condition])
        } else {
            let word = self.choose(&[("Do", " noexcept")]);
            self.text(word.unwrap_or(""))
        };
        self.expect("F")?;
        // `Y` marks C linkage, which is not shown.
        self.eat("Y");
        let (result, parameters) = (self.any_type()?, self.parameters()?);
        qualifiers += self.choose(&[("RE", " &"), ("OE", " &&"), ("E", "")])?;
        let qualifiers = self.text(qualifiers);
        let function = FunctionNode {
            name: None,
            result: Some(result),
            parameters,
            qualifiers: self.fill("##", &[exceptions, qualifiers]),
        };
        Some(self.add(Node::Function(function)))
    }

    pub fn parameters(&mut self) -> Option<NodeId> {
        let is_at_end = |rest: &str| {
            matches!(
                rest.as_bytes(),
                [] | [b'E' | b'.', ..] | [b'R' | b'O', b'E', ..]
            )
        };
        let mut types = Vec::new();
        if !self.eat("v") {
            types.push(self.any_type()?);
            while !is_at_end(self.rest) {
                types.push(self.any_type()?);
            }
        }
        Some(self.add(Node::List(types)))
    }

    pub fn template_parameter(&mut self) -> Option<NodeId> {
        self.expect("T")?;
        let position = self.index(10)?;
        Some(self.add(Node::Parameter(position)))
    }

    pub fn decltype(&mut self) -> Option<NodeId> {
        (self.eat("Dt") || self.eat("DT")).then_some(())?;
        let expression = self.expression()?;
        self.expect("E")?;
        Some(self.fill("decltype (#)", &[expression]))
    }
}
