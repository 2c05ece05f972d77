// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of the expressions in template arguments and in `decltype`.

use super::{
    operators::OPERATORS,
    parser::Parser,
    tree::{FunctionNode, Node, NodeId},
};

#[derive(Clone, Copy)]
enum ExpressionPart {
    Type,
    Expression,
    Operand,
    /// Expressions up to `E`.
    List,
}

/// The expressions that are a fixed series of parts.
const FORMS: &[(&str, (&str, &[ExpressionPart]))] = {
    use ExpressionPart::{Expression, List, Operand, Type};
    &[
        ("sc", ("static_cast<#>(#)", &[Type, Expression])),
        ("dc", ("dynamic_cast<#>(#)", &[Type, Expression])),
        ("cc", ("const_cast<#>(#)", &[Type, Expression])),
        ("rc", ("reinterpret_cast<#>(#)", &[Type, Expression])),
        ("st", ("sizeof (#)", &[Type])),
        ("sz", ("sizeof #", &[Operand])),
        ("at", ("alignof (#)", &[Type])),
        ("az", ("alignof #", &[Operand])),
        ("nx", ("noexcept(#)", &[Expression])),
        ("tw", ("throw #", &[Operand])),
        ("tr", ("throw", &[])),
        ("gs", ("::#", &[Expression])),
        ("ix", ("#[#]", &[Operand, Expression])),
        ("qu", ("#?# : #", &[Operand, Operand, Operand])),
        ("pp_", ("++#", &[Operand])),
        ("mm_", ("--#", &[Operand])),
        ("pp", ("#++", &[Operand])),
        ("mm", ("#--", &[Operand])),
        // Without parentheses, `>` would end a list of template arguments.
        ("gt", ("(#>#)", &[Operand, Operand])),
        ("tl", ("#{#}", &[Type, List])),
        ("il", ("{#}", &[List])),
    ]
};

/// The types whose literals need no cast.
const SUFFIXES: [(&str, &str); 6] = [
    ("i", ""),
    ("j", "u"),
    ("l", "l"),
    ("m", "ul"),
    ("x", "ll"),
    ("y", "ull"),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Option<NodeId> {
        self.nested(|parser| match parser.rest.as_bytes() {
            [b'T', ..] => parser.template_parameter(),
            [b'0'..=b'9', ..] | [b'o', b'n', ..] => parser.member(None),
            [b'L', ..] => parser.literal(),
            _ => parser.operation(),
        })
    }

    fn operation(&mut self) -> Option<NodeId> {
        if let Some((form, parts)) = self.choose(FORMS) {
            return self.form(form, parts);
        }
        let (code, rest) = self.rest.split_at_checked(2)?;
        let whole = std::mem::replace(&mut self.rest, rest);
        match code {
            "sr" => self.scoped_member(),
            "fp" => self.function_parameter(),
            "cl" => self.call(),
            "cv" => self.conversion(),
            "nw" | "na" => self.allocation(),
            "fl" | "fr" | "fL" | "fR" => self.fold(code),
            "sp" => self
                .expression()
                .map(|pattern| self.add(Node::Expansion(pattern))),
            "sZ" => self
                .expression()
                .map(|pack| self.add(Node::PackLength(pack))),
            _ => {
                self.rest = whole;
                self.operator()
            }
        }
    }

    fn form(&mut self, form: &'static str, parts: &[ExpressionPart]) -> Option<NodeId> {
        let parts: Option<Vec<_>> = parts.iter().map(|&part| self.part(part)).collect();
        Some(self.fill(form, &parts?))
    }

    fn part(&mut self, part: ExpressionPart) -> Option<NodeId> {
        let node = match part {
            ExpressionPart::Type => return self.any_type(),
            ExpressionPart::Expression => return self.expression(),
            ExpressionPart::Operand => Node::Operand(self.expression()?),
            ExpressionPart::List => Node::List(self.until("E", Self::expression)?),
        };
        Some(self.add(node))
    }

    fn operator(&mut self) -> Option<NodeId> {
        let (sign, operands) = self.choose(OPERATORS)?;
        let mut first = self.expression()?;
        // The address of a member function is written without its parameters.
        if let (
            "&",
            Node::Function(FunctionNode {
                name: Some(name),
                qualifiers,
                ..
            }),
        ) = (sign, &self.nodes[first])
        {
            let is_plain = matches!(&self.nodes[*qualifiers], Node::Text(text) if text.is_empty());
            if is_plain && matches!(self.nodes[*name], Node::Scoped(..)) {
                first = *name;
            }
        }
        let (sign, first) = (self.text(sign), self.add(Node::Operand(first)));
        let parts = match operands {
            1 => vec![sign, first],
            2 => vec![first, sign, self.part(ExpressionPart::Operand)?],
            _ => return None,
        };
        Some(self.add(Node::Sequence(parts)))
    }

    fn call(&mut self) -> Option<NodeId> {
        let mut callee = self.expression()?;
        if let Node::Function(function) = self.nodes[callee] {
            callee = function.name?;
        }
        let parts = [
            self.add(Node::Operand(callee)),
            self.part(ExpressionPart::List)?,
        ];
        Some(self.fill("#(#)", &parts))
    }

    fn conversion(&mut self) -> Option<NodeId> {
        let target = self.any_type()?;
        let (form, part) = if self.eat("_") {
            ("(#)(#)", ExpressionPart::List)
        } else {
            ("(#)#", ExpressionPart::Operand)
        };
        let value = self.part(part)?;
        Some(self.fill(form, &[target, value]))
    }

    fn allocation(&mut self) -> Option<NodeId> {
        let place = self.until("_", Self::expression)?;
        let form = if place.is_empty() {
            "new ###"
        } else {
            "new (#) ##"
        };
        let (place, made) = (self.add(Node::List(place)), self.any_type()?);
        let value = if self.eat("E") {
            self.text("")
        } else if self.eat("pi") {
            self.form("(#)", &[ExpressionPart::List])?
        } else {
            self.expression()?
        };
        Some(self.fill(form, &[place, made, value]))
    }

    fn fold(&mut self, code: &str) -> Option<NodeId> {
        let (sign, _) = self.choose(OPERATORS)?;
        let (sign, first) = (self.text(sign), self.part(ExpressionPart::Operand)?);
        Some(match code {
            "fl" => self.fill("(...##)", &[sign, first]),
            "fr" => self.fill("(##...)", &[first, sign]),
            _ => {
                let second = self.part(ExpressionPart::Operand)?;
                self.fill("(##...##)", &[first, sign, sign, second])
            }
        })
    }

    fn function_parameter(&mut self) -> Option<NodeId> {
        if self.eat("T") {
            return Some(self.text("this"));
        }
        self.qualifiers();
        let number = self.index(10)? + 1;
        Some(self.text(format!("{{parm#{number}}}")))
    }

    fn scoped_member(&mut self) -> Option<NodeId> {
        let is_path = self.peek()?.is_ascii_digit() && !self.has_old_scopes;
        let scope = if is_path {
            self.path(false)?
        } else {
            self.any_type()?
        };
        self.member(Some(scope))
    }

    fn member(&mut self, scope: Option<NodeId>) -> Option<NodeId> {
        self.eat("on");
        let name = self.unqualified_name()?;
        let name = scope.map_or(name, |scope| self.add(Node::Scoped(scope, name)));
        self.with_arguments(name)
    }

    fn literal(&mut self) -> Option<NodeId> {
        self.expect("L")?;
        let literal = if self.eat("_Z") || self.eat("Z") {
            self.encoding()?
        } else if let Some(truth) = self.choose(&[("b0", "false"), ("b1", "true")]) {
            self.fill(truth, &[])
        } else if let Some(suffix) = self.choose(&SUFFIXES) {
            let parts = [self.value(), self.text(suffix)];
            self.fill("##", &parts)
        } else {
            let form = match self.rest.as_bytes() {
                [b'D', b'n', b'E', ..] => "##",
                [b'f' | b'd' | b'e' | b'g', ..] => "(#)[#]",
                _ => "(#)#",
            };
            let parts = [self.any_type()?, self.value()];
            self.fill(form, &parts)
        };
        self.expect("E").and(Some(literal))
    }

    fn value(&mut self) -> NodeId {
        let sign = if self.eat("n") { "-" } else { "" };
        let digits = self.take_while(|byte| byte != b'E');
        self.text(format!("{sign}{digits}"))
    }
}
