// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of the expressions in template arguments and in `decltype`.

use super::{
    operators::OPERATORS,
    parser::{Dialect, Parser},
    tree::{FunctionNode, Node, NodeId},
};

#[derive(Clone, Copy)]
enum ExpressionPart {
    Type,
    Expression,
    Operand,
    /// Expressions up to `E`.
    List,
    /// Template arguments up to `E`.
    Arguments,
    /// The name after `.` or `->`.
    Member,
    Identifier,
    /// What follows a designator: another one, or `=` and a value.
    Initializer,
}

/// The expressions that are a fixed series of parts.
const FORMS: &[(&str, (&str, &[ExpressionPart]))] = {
    use ExpressionPart::{
        Arguments, Expression, Identifier, Initializer, List, Member, Operand, Type,
    };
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
        ("di", (".##", &[Identifier, Initializer])),
        ("dx", ("[#]#", &[Expression, Initializer])),
        ("dX", ("[# ... #]#", &[Expression, Expression, Initializer])),
        ("dt", ("#.#", &[Operand, Member])),
        ("pt", ("#->#", &[Operand, Member])),
        ("ti", ("typeid (#)", &[Type])),
        ("te", ("typeid (#)", &[Expression])),
        ("cp", ("(#)(#)", &[Expression, List])),
        ("u", ("#(#)", &[Identifier, Arguments])),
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
            [b'0'..=b'9', ..] | [b'o' | b'd', b'n', ..] => parser.member(None),
            [b's', b'y', ..] => parser.pack_element(),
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
            "fL" if self.peek()?.is_ascii_digit() => {
                // The number of enclosing parameter lists is not shown.
                self.digits();
                self.expect("p")?;
                self.function_parameter()
            }
            "rq" | "rQ" => self.requirements(code == "rQ"),
            "so" => self.subobject(),
            "mc" => {
                let cast = self.form(
                    "(#)(#)",
                    &[ExpressionPart::Type, ExpressionPart::Expression],
                )?;
                self.offset();
                self.expect("E").and(Some(cast))
            }
            "sP" => self
                .until("E", Self::template_argument)
                .map(|arguments| self.add(Node::ArgumentCount(arguments))),
            "cl" => self.call(),
            "cv" => self.conversion(),
            "nw" | "na" => self.allocation(),
            "fl" | "fr" | "fL" | "fR" => self.fold(code).map(|fold| self.add(Node::Fold(fold))),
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
            ExpressionPart::Arguments => Node::List(self.until("E", Self::template_argument)?),
            ExpressionPart::Identifier => return self.word(),
            ExpressionPart::Member => Node::Operand(match self.rest.as_bytes() {
                [b'g', b's', ..] | [b's', b'r', ..] | [b'L', b'_' | b'Z', ..] => {
                    self.expression()?
                }
                // Older compilers write a destructor as `~` applied to a type.
                [b'c', b'o', b'T' | b'0'..=b'9', ..] => self.expression()?,
                _ => self.member(None)?,
            }),
            ExpressionPart::Initializer => {
                return match self.rest.as_bytes() {
                    [b'd', b'i' | b'x' | b'X', ..] => self.expression(),
                    _ => self.form("=#", &[ExpressionPart::Operand]),
                }
            }
        };
        Some(self.add(node))
    }

    /// Parses a template argument that points into an object.
    fn subobject(&mut self) -> Option<NodeId> {
        let (kind, object) = (self.any_type()?, self.expression()?);
        let offset = Some(self.offset()).filter(|offset| !offset.is_empty());
        let offset = self.text(offset.unwrap_or("0".into()));
        // The choices among a union's members, and the mark of an array's end, are not shown.
        self.take_while(|byte| matches!(byte, b'_' | b'0'..=b'9' | b'p'));
        self.expect("E")?;
        Some(self.fill("#.<# at offset #>", &[object, kind, offset]))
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
        let is_path = self.peek()?.is_ascii_digit() && self.dialect != Dialect::OldScopes;
        let scope = if is_path {
            self.path(false)?
        } else {
            self.any_type()?
        };
        self.member(Some(scope))
    }

    fn member(&mut self, scope: Option<NodeId>) -> Option<NodeId> {
        let name = if self.eat("dn") {
            let class = if self.peek()?.is_ascii_digit() {
                self.word()?
            } else {
                self.any_type()?
            };
            self.fill("~#", &[class])
        } else {
            self.eat("on");
            self.unqualified_name()?
        };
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
            (self.peek()? != b'E').then_some(())?;
            let parts = [self.value(), self.text(suffix)];
            self.fill("##", &parts)
        } else if self.peek()? == b'A' {
            // A string's characters are not in the name.
            self.form("\"<#>\"", &[ExpressionPart::Type])?
        } else {
            let form = match self.rest.as_bytes() {
                [b'D', b'n', b'E', ..] => "##",
                [b'f' | b'd' | b'e' | b'g', ..] | [b'D', b'h' | b'F', ..] => "(#)[#]",
                [b'U', b'l', ..] => "##",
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
