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
    ("Ds", "char16_t"), ("Du", "char8_t"), ("DF16b", "std::bfloat16_t"),
];

/// The sizes of the fixed-point types.
#[rustfmt::skip]
const FIXED_SIZES: &[(&str, &str)] = &[
    ("s", "short "), ("t", "unsigned short "), ("i", ""), ("j", "unsigned "), ("l", "long "),
    ("m", "unsigned long "),
];

impl Parser<'_> {
    pub fn any_type(&mut self) -> Option<NodeId> {
        if let Some(name) = self.choose(BUILT_IN) {
            return Some(self.text(name));
        }
        if let [b'D', b'F' | b'A' | b'R' | b'S', ..] = self.rest.as_bytes() {
            return self.sized_number().map(|name| self.text(name));
        }
        if let Some(form) = self.choose(&[("Dk", "# auto"), ("DK", "# decltype(auto)")]) {
            return self.concept().map(|concept| self.fill(form, &[concept]));
        }
        if self.is_at_substitution() && !self.rest.starts_with("St") {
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

    /// Parses a type such as `_Float32x` or `long _Accum`.
    fn sized_number(&mut self) -> Option<String> {
        if self.eat("DF") {
            let bits = Some(self.digits()).filter(|bits| !bits.is_empty())?;
            return Some(format!(
                "_Float{bits}{}",
                self.choose(&[("_", ""), ("x", "x")])?
            ));
        }
        let saturation = if self.eat("DS") { "_Sat " } else { "" };
        let kind = self.choose(&[("DA", "_Accum"), ("DR", "_Fract")])?;
        Some(format!("{saturation}{}{kind}", self.choose(FIXED_SIZES)?))
    }

    fn new_type(&mut self) -> Option<NodeId> {
        let qualifiers = self.qualifiers();
        if matches!(
            self.rest.as_bytes(),
            [b'F', ..] | [b'D', b'o' | b'O' | b'w' | b'x', ..]
        ) {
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
        } else if matches!(self.rest.as_bytes(), [b'U', b'0'..=b'9', ..]) {
            self.eat("U");
            let qualifier = self.word()?;
            let qualifier = self.with_arguments(qualifier)?;
            Node::VendorQualified(self.any_type()?, qualifier)
        } else {
            return self.named_type();
        };
        Some(self.add(node))
    }

    fn named_type(&mut self) -> Option<NodeId> {
        if self.eat("Dv") {
            // GCC puts `_` before a length that is an expression, and Clang does not.
            self.eat("_");
            let (length, element) = (self.length()?, self.any_type()?);
            return Some(self.fill("# __vector(#)", &[element, length]));
        }
        if let Some(form) = self.choose(&[("DB", "_BitInt(#)"), ("DU", "unsigned _BitInt(#)")]) {
            return self.length().map(|bits| self.fill(form, &[bits]));
        }
        let keywords = [("Ts", "struct #"), ("Tu", "union #"), ("Te", "enum #")];
        if let Some(form) = self.choose(&keywords) {
            return self.name().map(|(name, _)| self.fill(form, &[name]));
        }
        match self.rest.as_bytes() {
            [b'D', b'y', ..] => self.pack_element(),
            [b'D', ..] => self.decltype(),
            [b'u', ..] => self.vendor_type(),
            [b'T', ..] => self.parameter_type(),
            [b'N' | b'Z' | b'S' | b'W' | b'U' | b'L' | b'0'..=b'9', ..] => Some(self.name()?.0),
            _ => None,
        }
    }

    /// Parses a compiler's own type, or its transformation of types, such as `__decay(T)`.
    fn vendor_type(&mut self) -> Option<NodeId> {
        self.expect("u")?;
        let name = self.word()?;
        if !self.eat("I") {
            return Some(name);
        }
        let arguments = Node::List(self.until("E", Self::template_argument)?);
        let arguments = self.add(arguments);
        Some(self.fill("#(#)", &[name, arguments]))
    }

    fn parameter_type(&mut self) -> Option<NodeId> {
        let parameter = self.template_parameter()?;
        if self.peek() != Some(b'I') {
            return Some(parameter);
        }
        let instance = |parser: &mut Self| {
            parser.remember(parameter);
            parser.with_arguments(parameter)
        };
        if !self.is_in_conversion {
            return instance(self);
        }
        // The last list of arguments is the conversion operator's.
        Some(self.if_followed_by("I", instance)?.unwrap_or(parameter))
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
        } else if self.eat("Dw") {
            let types = Node::List(self.until("E", Self::any_type)?);
            let types = self.add(types);
            self.fill(" throw(#)", &[types])
        } else {
            let word = self.choose(&[("Do", " noexcept")]);
            self.text(word.unwrap_or(""))
        };
        let form = if self.eat("Dx") {
            " transaction_safe##"
        } else {
            "##"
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
            qualifiers: self.fill(form, &[exceptions, qualifiers]),
            constraints: None,
        };
        Some(self.add(Node::Function(function)))
    }

    pub fn parameters(&mut self) -> Option<NodeId> {
        let is_void = self.peek()? == b'v';
        let mut types = vec![self.any_type()?];
        while !self.is_at_end()
            && !matches!(
                self.rest.as_bytes(),
                [b'E' | b'Q', ..] | [b'R' | b'O', b'E', ..]
            )
        {
            types.push(self.any_type()?);
        }
        if is_void && types.len() == 1 {
            types.clear();
        }
        Some(self.add(Node::List(types)))
    }

    pub fn decltype(&mut self) -> Option<NodeId> {
        (self.eat("Dt") || self.eat("DT")).then_some(())?;
        let expression = self.expression()?;
        self.expect("E")?;
        Some(self.fill("decltype (#)", &[expression]))
    }
}
