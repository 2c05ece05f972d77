// SPDX-License-Identifier: MIT OR Apache-2.0

//! Spelling the types that C writes around a declarator: pointers, arrays and functions.

use super::{
    printer::{PrintContext, Printer},
    tree::{last_part, FunctionNode, Node, NodeId},
};

impl<'a> Printer<'a> {
    pub fn pointer(
        &mut self,
        target: NodeId,
        sign: &str,
        mut context: PrintContext<'a>,
        declarator: &str,
    ) -> Option<String> {
        if sign != "*" {
            context.template = self.template_of_referent(target, context);
            // A reference to a reference is one reference, and an rvalue only if both are.
            let (argument, context) = self.resolve(target, context)?;
            if let Node::Pointer(target, inner @ ("&" | "&&")) = self.nodes[argument] {
                return self.declare(target, context, &prefixed(sign.min(inner), declarator));
            }
        }
        self.declare(target, context, &prefixed(sign, declarator))
    }

    /// The template in which to read what the innermost open node, a reference, refers to.
    fn template_of_referent(&mut self, target: NodeId, context: PrintContext<'a>) -> Option<usize> {
        let is_bound = matches!(self.nodes[target], Node::Parameter { .. })
            && context.lambda.is_none()
            && context.constrained_level.is_none();
        let (true, Some(first_templates), Some((reference, outer))) = (
            is_bound,
            &mut self.first_templates,
            self.open_nodes.split_last(),
        ) else {
            return context.template;
        };
        let first = *first_templates.entry(target).or_insert(context.template);
        // Within its own argument, the first template would make a parameter endless.
        if first == context.template || outer.contains(&target) || outer.contains(reference) {
            return context.template;
        }
        first
    }

    pub fn qualified(
        &mut self,
        inner: NodeId,
        word: &str,
        context: PrintContext<'a>,
        declarator: &str,
    ) -> Option<String> {
        if split_qualifiers(declarator).0.contains(word) {
            return self.declare(inner, context, declarator);
        }
        self.declare(inner, context, &prefixed(word, declarator))
    }

    pub fn member_pointer(
        &mut self,
        class: NodeId,
        member: NodeId,
        context: PrintContext<'a>,
        declarator: &str,
    ) -> Option<String> {
        let (kind, _) = self.resolve(member, context)?;
        let gap = if matches!(self.nodes[kind], Node::Function(_)) {
            ""
        } else {
            " "
        };
        let declarator = format!("{gap}{}::*{declarator}", self.text(class, context)?);
        self.declare(member, context, &declarator)
    }

    pub fn array(
        &mut self,
        mut node: NodeId,
        mut context: PrintContext<'a>,
        declarator: &str,
    ) -> Option<String> {
        // The qualifiers of an array are those of its elements.
        let (qualifiers, rest) = split_qualifiers(declarator);
        let nodes = self.nodes;
        let (mut qualifiers, mut lengths) = (String::from(qualifiers), String::new());
        loop {
            let inner = match nodes[node] {
                Node::Array(length, element) => {
                    lengths += &format!("[{}]", self.text(length, context)?);
                    element
                }
                Node::Qualified(inner, word) if self.is_array(inner, context)? => {
                    if !qualifiers.contains(word) {
                        qualifiers += word;
                    }
                    inner
                }
                _ => break,
            };
            (node, context) = self.resolve(inner, context)?;
        }
        let declarator = match rest.trim_start() {
            "" => format!("{qualifiers} {lengths}"),
            rest => format!("{qualifiers} ({rest}) {lengths}"),
        };
        self.declare(node, context, &declarator)
    }

    fn is_array(&mut self, mut node: NodeId, mut context: PrintContext<'a>) -> Option<bool> {
        loop {
            self.spend(1)?;
            (node, context) = self.resolve(node, context)?;
            match self.nodes[node] {
                Node::Qualified(inner, _) => node = inner,
                ref other => return Some(matches!(other, Node::Array(..))),
            }
        }
    }

    pub fn function(
        &mut self,
        function: FunctionNode,
        mut context: PrintContext<'a>,
        declarator: &str,
    ) -> Option<String> {
        let (nodes, outer) = (self.nodes, context.template);
        if let Some(Node::Template(_, arguments)) =
            function.name.map(|name| &nodes[last_part(nodes, name)])
        {
            self.templates.push((arguments, context.template));
            context.template = Some(self.templates.len() - 1);
            context.constrained_level = None;
        }
        // A return type is spelled first where it can be, which decides `first_templates`.
        let (leading, enclosing) = match function.result {
            Some(result) if self.encloses(result, context)? => (String::new(), Some(result)),
            Some(result) => (self.text(result, context)? + " ", None),
            None => (String::new(), None),
        };
        let name = match (function.name, declarator) {
            (Some(name), _) => self.text(name, context)?,
            (None, "") => String::new(),
            (None, _) if enclosing.is_some() && !declarator.starts_with(['*', '&']) => {
                format!(" ({declarator})")
            }
            (None, _) => format!("({declarator})"),
        };
        let parameters = self.text(function.parameters, context)?;
        let text = format!(
            "{leading}{name}({parameters}){}",
            self.text(function.qualifiers, context)?
        );
        let mut text = match enclosing {
            Some(result) => self.declare(result, context, &text)?,
            None => text,
        };
        if let Some(constraints) = function.constraints {
            // The parameters in a constraint are never those of a function further out.
            context.template = context.template.filter(|_| context.template != outer);
            text += &self.text(constraints, context)?;
        }
        Some(text)
    }

    /// Whether a type puts its declarator within itself.
    fn encloses(&mut self, mut node: NodeId, mut context: PrintContext<'a>) -> Option<bool> {
        loop {
            self.spend(1)?;
            (node, context) = self.resolve(node, context)?;
            match self.nodes[node] {
                Node::Pointer(inner, _)
                | Node::Qualified(inner, _)
                | Node::VendorQualified(inner, _)
                | Node::MemberPointer(_, inner) => node = inner,
                Node::Array(..) | Node::Function(_) => return Some(true),
                _ => return Some(false),
            }
        }
    }
}

/// Splits the qualifiers off the start of a declarator.
fn split_qualifiers(declarator: &str) -> (&str, &str) {
    let words = [" const", " volatile", " restrict"];
    let mut rest = declarator;
    while let Some(shorter) = words.iter().find_map(|word| rest.strip_prefix(word)) {
        rest = shorter;
    }
    declarator.split_at(declarator.len() - rest.len())
}

/// Puts `word` before a declarator. Only `*` touches an opening parenthesis.
fn prefixed(word: &str, declarator: &str) -> String {
    let has_gap = declarator.starts_with('(') && !word.ends_with('*');
    format!("{word}{}{declarator}", if has_gap { " " } else { "" })
}
