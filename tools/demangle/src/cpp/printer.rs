// SPDX-License-Identifier: MIT OR Apache-2.0

//! Spelling a parsed name out.

use super::tree::{last_part, FunctionNode, Node, NodeId};
use std::collections::HashMap;

/// The deepest nesting that is printed. Substitutions let a short name stand for an endless one.
const MAX_DEPTH: usize = 300;
/// The most work for one name, which may expand exponentially. A node costs 1 plus the length of
/// its text.
const BUDGET: usize = 1 << 22;

/// What gives a template parameter its meaning.
#[derive(Clone, Copy, Default)]
struct PrintContext {
    /// The index of the innermost function template in [`Printer::templates`].
    template: Option<usize>,
    /// Which element of a pack is being expanded.
    element: Option<usize>,
    is_in_lambda: bool,
}

struct Printer<'a> {
    nodes: &'a [Node<'a>],
    /// The arguments of each function template, and the template that it was met in.
    templates: Vec<(&'a [NodeId], Option<usize>)>,
    /// For each parameter behind a reference, the template that it was first met in.
    first_templates: HashMap<NodeId, Option<usize>>,
    depth: usize,
    budget: usize,
}

pub fn print(nodes: &[Node<'_>], root: NodeId) -> Option<String> {
    let mut printer = Printer {
        nodes,
        templates: Vec::new(),
        first_templates: HashMap::new(),
        depth: 0,
        budget: BUDGET,
    };
    printer.text(root, PrintContext::default())
}

impl<'a> Printer<'a> {
    fn text(&mut self, node: NodeId, context: PrintContext) -> Option<String> {
        self.declare(node, context, "")
    }

    /// Prints a type with `declarator`, which C puts after the type or, as in `int (*)()`, within
    /// it.
    fn declare(&mut self, node: NodeId, context: PrintContext, declarator: &str) -> Option<String> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        let (node, context) = self.resolve(node, context)?;
        let text = match self.nodes[node] {
            Node::Pointer(target, sign) => self.pointer(target, sign, context, declarator)?,
            Node::Qualified(inner, word) => self.qualified(inner, word, context, declarator)?,
            Node::MemberPointer(class, member) => {
                let declarator = format!(" {}::*{declarator}", self.text(class, context)?);
                self.declare(member, context, &declarator)?
            }
            Node::Array(..) => self.array(node, context, declarator)?,
            Node::Function(function) => self.function(function, context, declarator)?,
            _ => self.plain(node, context)? + declarator,
        };
        self.budget = self.budget.checked_sub(1 + text.len())?;
        self.depth -= 1;
        Some(text)
    }

    fn plain(&mut self, node: NodeId, context: PrintContext) -> Option<String> {
        Some(match &self.nodes[node] {
            Node::Text(text) => text.to_string(),
            Node::Sequence(parts) => self.texts(parts, context)?.concat(),
            Node::List(parts) | Node::Pack(parts) => join(&self.texts(parts, context)?),
            &Node::Scoped(scope, name) => self.texts(&[scope, name], context)?.join("::"),
            Node::Template(name, arguments) => self.template(*name, arguments, context)?,
            &Node::Untyped(name) => self.text(name, context)?,
            &Node::Lambda(parameters) => {
                let context = PrintContext {
                    is_in_lambda: true,
                    ..context
                };
                format!("lambda({})", self.text(parameters, context)?)
            }
            Node::Parameter(position) => format!("auto:{}", position + 1),
            &Node::Expansion(pattern) => self.expansion(pattern, context)?,
            &Node::PackLength(pack) => self.pack_length(pack, context)?.unwrap_or(0).to_string(),
            &Node::Operand(inner) => self.operand(inner, context)?,
            _ => return None,
        })
    }

    fn texts(&mut self, nodes: &[NodeId], context: PrintContext) -> Option<Vec<String>> {
        nodes.iter().map(|&node| self.text(node, context)).collect()
    }

    fn template(
        &mut self,
        name: NodeId,
        arguments: &[NodeId],
        context: PrintContext,
    ) -> Option<String> {
        let name = self.text(name, context)?;
        let mut texts = Vec::new();
        for &argument in arguments {
            match &self.nodes[argument] {
                Node::Pack(elements) if !elements.is_empty() => {
                    texts.extend(self.texts(elements, context)?)
                }
                _ => texts.push(self.text(argument, context)?),
            }
        }
        let gap = |is_needed| if is_needed { " " } else { "" };
        // After an empty pack, GNU's tools leave `>>` without its gap.
        let closes_twice = texts.last().is_some_and(|last| last.ends_with('>'));
        Some(format!(
            "{name}{}<{}{}>",
            gap(name.ends_with('<')),
            join(&texts),
            gap(closes_twice)
        ))
    }

    fn operand(&mut self, node: NodeId, context: PrintContext) -> Option<String> {
        let text = self.text(node, context)?;
        let is_bare = match &self.nodes[node] {
            Node::Text(_) | Node::Scoped(..) => true,
            Node::Sequence(parts) => parts
                .last()
                .is_some_and(|&last| matches!(&self.nodes[last], Node::Text(end) if end == "}")),
            _ => false,
        };
        Some(if is_bare { text } else { format!("({text})") })
    }

    /// Follows template parameters to their arguments.
    fn resolve(
        &self,
        mut node: NodeId,
        mut context: PrintContext,
    ) -> Option<(NodeId, PrintContext)> {
        while let (&Node::Parameter(position), false) = (&self.nodes[node], context.is_in_lambda) {
            let (arguments, outer) = self.templates[context.template?];
            (node, context.template) = (*arguments.get(position)?, outer);
            if let (Node::Pack(elements), Some(index)) = (&self.nodes[node], context.element) {
                node = *elements.get(index)?;
            }
        }
        Some((node, context))
    }

    fn expansion(&mut self, pattern: NodeId, context: PrintContext) -> Option<String> {
        let Some(length) = self.pack_length(pattern, context)? else {
            return Some(self.operand(pattern, context)? + "...");
        };
        let element = |index| {
            self.text(
                pattern,
                PrintContext {
                    element: Some(index),
                    ..context
                },
            )
        };
        Some(
            (0..length)
                .map(element)
                .collect::<Option<Vec<_>>>()?
                .join(", "),
        )
    }

    /// The length of the first pack in `pattern`, if there is one.
    fn pack_length(&mut self, pattern: NodeId, context: PrintContext) -> Option<Option<usize>> {
        let mut pending = vec![pattern];
        while let Some(node) = pending.pop() {
            let parts = self.nodes[node].pattern_parts();
            self.budget = self.budget.checked_sub(1 + parts.len())?;
            pending.extend(parts.into_iter().rev());
            if let Node::Parameter(_) = self.nodes[node] {
                let (argument, _) = self.resolve(
                    node,
                    PrintContext {
                        element: None,
                        ..context
                    },
                )?;
                if let Node::Pack(elements) = &self.nodes[argument] {
                    return Some(Some(elements.len()));
                }
            }
        }
        Some(None)
    }

    fn pointer(
        &mut self,
        target: NodeId,
        sign: &str,
        mut context: PrintContext,
        declarator: &str,
    ) -> Option<String> {
        if sign != "*" {
            if matches!(self.nodes[target], Node::Parameter(_)) && !context.is_in_lambda {
                context.template = *self
                    .first_templates
                    .entry(target)
                    .or_insert(context.template);
            }
            // A reference to a reference is one reference, and an rvalue only if both are.
            let (argument, context) = self.resolve(target, context)?;
            if let Node::Pointer(target, inner @ ("&" | "&&")) = self.nodes[argument] {
                return self.declare(target, context, &format!("{}{declarator}", sign.min(inner)));
            }
        }
        self.declare(target, context, &format!("{sign}{declarator}"))
    }

    fn qualified(
        &mut self,
        inner: NodeId,
        word: &str,
        context: PrintContext,
        declarator: &str,
    ) -> Option<String> {
        let is_repeated = declarator.starts_with(word);
        let word = if is_repeated { "" } else { word };
        self.declare(inner, context, &format!("{word}{declarator}"))
    }

    fn array(
        &mut self,
        mut node: NodeId,
        mut context: PrintContext,
        declarator: &str,
    ) -> Option<String> {
        // The qualifiers of an array are those of its elements.
        let rest = declarator
            .trim_start_matches(" const")
            .trim_start_matches(" volatile");
        let mut text = String::from(&declarator[..declarator.len() - rest.len()]);
        if !rest.is_empty() {
            text += &format!(" ({})", rest.trim_start());
        }
        text.push(' ');
        while let Node::Array(length, element) = self.nodes[node] {
            text += &format!("[{}]", self.text(length, context)?);
            (node, context) = self.resolve(element, context)?;
        }
        self.declare(node, context, &text)
    }

    fn function(
        &mut self,
        function: FunctionNode,
        mut context: PrintContext,
        declarator: &str,
    ) -> Option<String> {
        let nodes = self.nodes;
        if let Some(Node::Template(_, arguments)) =
            function.name.map(|name| &nodes[last_part(nodes, name)])
        {
            self.templates.push((arguments, context.template));
            context.template = Some(self.templates.len() - 1);
        }
        // A return type is spelled first where it can be, which decides `first_templates`.
        let (leading, enclosing) = match function.result {
            Some(result) if self.encloses(result, context)? => (String::new(), Some(result)),
            Some(result) => (self.text(result, context)? + " ", None),
            None => (String::new(), None),
        };
        let name = match (function.name, declarator.trim_start()) {
            (Some(name), _) => self.text(name, context)?,
            (None, "") => String::new(),
            (None, declarator) => format!("({declarator})"),
        };
        let parameters = self.text(function.parameters, context)?;
        let text = format!(
            "{leading}{name}({parameters}){}",
            self.text(function.qualifiers, context)?
        );
        match enclosing {
            Some(result) => self.declare(result, context, &text),
            None => Some(text),
        }
    }

    /// Whether a type puts its declarator within itself.
    fn encloses(&mut self, mut node: NodeId, mut context: PrintContext) -> Option<bool> {
        loop {
            self.budget = self.budget.checked_sub(1)?;
            (node, context) = self.resolve(node, context)?;
            match self.nodes[node] {
                Node::Pointer(inner, _)
                | Node::Qualified(inner, _)
                | Node::MemberPointer(_, inner) => node = inner,
                Node::Array(..) | Node::Function(_) => return Some(true),
                _ => return Some(false),
            }
        }
    }
}

/// Joins `parts` with commas. Empty packs at the end leave no comma.
fn join(parts: &[String]) -> String {
    let last = parts.iter().rposition(|part| !part.is_empty());
    parts[..last.map_or(0, |last| last + 1)].join(", ")
}
