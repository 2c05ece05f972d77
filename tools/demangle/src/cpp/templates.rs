// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of template arguments and parameters, and of the constraints on them.

use super::{
    parser::{Dialect, Parser},
    tree::{Node, NodeId},
};

/// The declaration of a template parameter.
struct Declaration {
    /// What precedes the parameter's name, such as `typename...`.
    kind: NodeId,
    /// How the name begins that is made up for a parameter of this kind.
    prefix: &'static str,
}

impl Parser<'_> {
    /// Adds to `name` the template arguments that follow it, if any do.
    pub fn with_arguments(&mut self, name: NodeId) -> Option<NodeId> {
        if !self.eat("I") {
            return Some(name);
        }
        self.template_names.insert(name);
        let outer = (self.class_name, std::mem::take(&mut self.is_in_conversion));
        let mut arguments = Vec::new();
        while !matches!(self.peek()?, b'E' | b'Q') {
            arguments.push(self.nested(Self::template_argument)?);
        }
        let condition = self.condition()?;
        self.expect("E")?;
        (self.class_name, self.is_in_conversion) = outer;
        let template = self.add(Node::Template(name, arguments));
        if let Some(condition) = condition {
            self.head_constraints.insert(template, condition);
        }
        Some(template)
    }

    pub fn template_argument(&mut self) -> Option<NodeId> {
        // A declaration here only tells overloads apart, and is not shown.
        if self.is_at_declaration() {
            self.declaration()?;
        }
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

    pub fn template_parameter(&mut self) -> Option<NodeId> {
        self.expect("T")?;
        let level = if self.eat("L") { self.index(10)? } else { 0 };
        self.deepest_level = self.deepest_level.max(level);
        let position = self.index(10)?;
        Some(self.add(Node::Parameter { level, position }))
    }

    /// Parses `pack...[index]`, as a type or as an expression.
    pub fn pack_element(&mut self) -> Option<NodeId> {
        let pack = if self.eat("Dy") {
            self.any_type()?
        } else {
            self.expect("sy")?;
            self.expression()?
        };
        let parts = [self.add(Node::Fold(pack)), self.expression()?];
        Some(self.fill("(#)[#]", &parts))
    }

    fn is_at_declaration(&self) -> bool {
        matches!(
            self.rest.as_bytes(),
            [b'T', b'y' | b'k' | b'n' | b't' | b'p', ..]
        )
    }

    fn declaration(&mut self) -> Option<Declaration> {
        let is_pack = self.eat("Tp");
        let (mut kind, prefix) = if self.eat("Ty") {
            (self.text("typename"), "$T")
        } else if self.eat("Tk") {
            (self.concept()?, "$T")
        } else if self.eat("Tn") {
            (self.any_type()?, "$N")
        } else {
            self.expect("Tt")?;
            (self.nested(Self::template_head)?, "$TT")
        };
        if is_pack {
            kind = self.fill("#...", &[kind]);
        }
        Some(Declaration { kind, prefix })
    }

    /// Parses the parameters of a template that is itself a parameter.
    fn template_head(&mut self) -> Option<NodeId> {
        let mut kinds = Vec::new();
        while self.is_at_declaration() {
            kinds.push(self.declaration()?.kind);
        }
        self.condition()?;
        self.expect("E")?;
        let kinds = self.add(Node::List(kinds));
        Some(self.fill("template<#> class", &[kinds]))
    }

    /// Parses the concept that constrains a type, with its other arguments.
    pub fn concept(&mut self) -> Option<NodeId> {
        self.nested(|parser| {
            if parser.peek()? == b'N'
                || parser.is_at_substitution() && !parser.rest.starts_with("St")
            {
                // GCC puts the arguments after the end of a nested name.
                let (name, _) = parser.name()?;
                return parser.with_arguments(name);
            }
            let name = parser.unscoped_name()?;
            if parser.peek() == Some(b'I') && parser.dialect == Dialect::Clang {
                parser.remember(name);
            }
            parser.with_arguments(name)
        })
    }

    /// Parses a lambda's signature, from `Ul` to `E`.
    pub fn lambda(&mut self) -> Option<NodeId> {
        self.expect("Ul")?;
        let outer_level = std::mem::take(&mut self.deepest_level);
        let (mut names, mut declarations) = (Vec::new(), Vec::new());
        while self.is_at_declaration() {
            let Declaration { kind, prefix } = self.declaration()?;
            let name = self.text(format!("{prefix}{}", names.len()));
            declarations.push(self.fill("# #", &[kind, name]));
            names.push(name);
        }
        let mut parts = vec![self.text("lambda")];
        if !declarations.is_empty() {
            let declarations = self.add(Node::List(declarations));
            parts.push(self.fill("<#>", &[declarations]));
        }
        if let Some(condition) = self.condition()? {
            parts.extend([self.clause(condition, self.deepest_level), self.text(" ")]);
        }
        let parameters = self.parameters()?;
        parts.push(self.fill("(#)", &[parameters]));
        if let Some(condition) = self.condition()? {
            parts.push(self.clause(condition, self.deepest_level));
        }
        self.expect("E")?;
        self.deepest_level = self.deepest_level.max(outer_level);
        let signature = self.add(Node::Sequence(parts));
        Some(self.add(Node::Lambda(signature, names)))
    }

    /// Parses the condition of a `requires` clause, if one comes next.
    pub fn condition(&mut self) -> Option<Option<NodeId>> {
        if !self.eat("Q") {
            return Some(None);
        }
        let class_name = self.class_name;
        let condition = self.expression()?;
        self.class_name = class_name;
        Some(Some(condition))
    }

    /// Makes the `requires` clause of the template whose parameters are at `level`.
    pub fn clause(&mut self, condition: NodeId, level: usize) -> NodeId {
        let constraint = self.add(Node::Constraint(condition, level));
        self.fill(" requires #", &[constraint])
    }

    /// Parses what follows the code of a `requires` expression.
    pub fn requirements(&mut self, has_parameters: bool) -> Option<NodeId> {
        let keyword = if has_parameters {
            let types = Node::List(self.until("_", Self::any_type)?);
            let types = self.add(types);
            self.fill("requires (#)", &[types])
        } else {
            self.text("requires")
        };
        let body = Node::Sequence(self.until("E", Self::requirement)?);
        let body = self.add(body);
        Some(self.fill("# {# }", &[keyword, body]))
    }

    fn requirement(&mut self) -> Option<NodeId> {
        if self.eat("T") {
            return self
                .any_type()
                .map(|name| self.fill(" typename #;", &[name]));
        }
        if let Some(condition) = self.condition()? {
            return Some(self.fill(" requires #;", &[condition]));
        }
        self.expect("X")?;
        let mut text = self.expression()?;
        if matches!(self.peek()?, b'N' | b'R') {
            let form = if self.eat("N") { "{#} noexcept" } else { "{#}" };
            text = self.fill(form, &[text]);
        }
        if self.eat("R") {
            let concept = self.concept()?;
            text = self.fill("# -> #", &[text, concept]);
        }
        Some(self.fill(" #;", &[text]))
    }
}
