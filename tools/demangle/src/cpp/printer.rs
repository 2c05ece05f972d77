// SPDX-License-Identifier: MIT OR Apache-2.0

//! Spelling a parsed name out.

use super::tree::{Node, NodeId};
use std::collections::HashMap;

/// The deepest nesting that is printed. Substitutions let a short name stand for an endless one.
const MAX_DEPTH: usize = 300;
/// The most work for one name, which may expand exponentially. A node costs [`NODE_COST`] plus
/// the length of its text.
const BUDGET: usize = 1 << 23;
const NODE_COST: usize = 16;

/// What gives a template parameter its meaning.
#[derive(Clone, Copy, Default)]
pub struct PrintContext<'a> {
    /// The index of the innermost function template in [`Printer::templates`].
    pub template: Option<usize>,
    /// Which element of a pack is being expanded.
    element: Option<usize>,
    /// Within a lambda's signature, the names of the template parameters that it declares.
    pub lambda: Option<&'a [NodeId]>,
    /// Within a constraint, the level of the parameters of the template that it constrains.
    pub constrained_level: Option<usize>,
}

pub struct Printer<'a> {
    pub nodes: &'a [Node<'a>],
    /// The arguments of each function template, and the template that it was met in.
    pub templates: Vec<(&'a [NodeId], Option<usize>)>,
    /// For each parameter behind a reference, the template that it was first met in. GNU's tools
    /// go on reading it in that one.
    pub first_templates: Option<HashMap<NodeId, Option<usize>>>,
    /// The nodes that are being printed, outermost first.
    pub open_nodes: Vec<NodeId>,
    budget: usize,
}

pub fn print(nodes: &[Node<'_>], root: NodeId) -> Option<String> {
    let mut budget = BUDGET;
    // GNU's reading of references fails on some valid names, which then get the ABI's.
    [Some(HashMap::new()), None]
        .into_iter()
        .find_map(|first_templates| {
            let mut printer = Printer {
                nodes,
                templates: Vec::new(),
                first_templates,
                open_nodes: Vec::new(),
                budget,
            };
            let text = printer.text(root, PrintContext::default());
            budget = printer.budget;
            text
        })
}

impl<'a> Printer<'a> {
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.saturating_sub(work);
        (self.budget > 0).then_some(())
    }

    pub fn text(&mut self, node: NodeId, context: PrintContext<'a>) -> Option<String> {
        self.declare(node, context, "")
    }

    /// Prints a type with `declarator`, which C puts after the type or, as in `int (*)()`, within
    /// it.
    pub fn declare(
        &mut self,
        node: NodeId,
        context: PrintContext<'a>,
        declarator: &str,
    ) -> Option<String> {
        (self.open_nodes.len() < MAX_DEPTH).then_some(())?;
        self.spend(NODE_COST + declarator.len())?;
        self.open_nodes.push(node);
        let (node, context) = self.resolve(node, context)?;
        let text = match self.nodes[node] {
            Node::Pointer(target, sign) => self.pointer(target, sign, context, declarator),
            Node::Qualified(inner, word) => self.qualified(inner, word, context, declarator),
            Node::VendorQualified(inner, word) => {
                let word = format!(" {}", self.text(word, context)?);
                self.qualified(inner, &word, context, declarator)
            }
            Node::MemberPointer(class, member) => {
                self.member_pointer(class, member, context, declarator)
            }
            Node::Array(..) => self.array(node, context, declarator),
            Node::Function(function) => self.function(function, context, declarator),
            _ => self.plain(node, context).map(|text| text + declarator),
        }?;
        self.spend(text.len())?;
        self.open_nodes.pop();
        Some(text)
    }

    fn plain(&mut self, node: NodeId, context: PrintContext<'a>) -> Option<String> {
        let nodes = self.nodes;
        Some(match &nodes[node] {
            Node::Text(text) => text.to_string(),
            Node::Sequence(parts) => self.texts(parts, context)?.concat(),
            Node::List(parts) | Node::Pack(parts) => join(&self.texts(parts, context)?),
            &Node::Scoped(scope, name) | &Node::Local(scope, name) => {
                self.texts(&[scope, name], context)?.join("::")
            }
            Node::Template(name, arguments) => self.template(*name, arguments, context)?,
            &Node::Untyped(name) | &Node::Module(name) => self.text(name, context)?,
            Node::Lambda(signature, names) => {
                let (lambda, constrained_level) = (Some(&names[..]), None);
                self.text(
                    *signature,
                    PrintContext {
                        lambda,
                        constrained_level,
                        ..context
                    },
                )?
            }
            &Node::Constraint(condition, level) => {
                let constrained_level = Some(level);
                self.text(
                    condition,
                    PrintContext {
                        constrained_level,
                        ..context
                    },
                )?
            }
            &Node::Fold(pattern) => self.text(
                pattern,
                PrintContext {
                    element: None,
                    ..context
                },
            )?,
            &Node::Parameter { level, position } => {
                self.parameter_name(level, position, context)?
            }
            &Node::Expansion(pattern) => self.expansion(pattern, context)?,
            &Node::PackLength(pack) => self.size_of_pack(pack, context)?,
            Node::ArgumentCount(arguments) => self.argument_count(arguments, context)?.to_string(),
            &Node::Operand(inner) => self.operand(inner, context)?,
            _ => return None,
        })
    }

    /// Names a template parameter whose argument is unknown.
    fn parameter_name(
        &mut self,
        level: usize,
        position: usize,
        context: PrintContext<'a>,
    ) -> Option<String> {
        let is_own = context.constrained_level.is_none_or(|own| own == level);
        if let (Some(names), true) = (context.lambda, is_own) {
            return match names.get(position) {
                Some(&name) => self.text(name, context),
                None => Some(format!("auto:{}", position + 1)),
            };
        }
        // GNU's tools have no spelling for these, so this is LLVM's.
        let level = level.checked_sub(1).map(|level| format!("L{level}_"));
        let position = position.checked_sub(1).map(|position| position.to_string());
        Some(format!(
            "T{}{}",
            level.unwrap_or_default(),
            position.unwrap_or_default()
        ))
    }

    fn size_of_pack(&mut self, pack: NodeId, context: PrintContext<'a>) -> Option<String> {
        Some(
            match (self.pack_length(pack, context)?, context.constrained_level) {
                (None, Some(_)) => format!("sizeof...({})", self.text(pack, context)?),
                (length, _) => length.unwrap_or(0).to_string(),
            },
        )
    }

    fn argument_count(&mut self, arguments: &[NodeId], context: PrintContext<'a>) -> Option<usize> {
        self.spend(arguments.len())?;
        let count = |&argument: &NodeId| match self.nodes[argument] {
            Node::Expansion(pattern) => Some(self.pack_length(pattern, context)?.unwrap_or(0)),
            _ => Some(1),
        };
        arguments.iter().map(count).sum()
    }

    fn texts(&mut self, nodes: &[NodeId], context: PrintContext<'a>) -> Option<Vec<String>> {
        nodes.iter().map(|&node| self.text(node, context)).collect()
    }

    fn template(
        &mut self,
        name: NodeId,
        arguments: &[NodeId],
        context: PrintContext<'a>,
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

    fn operand(&mut self, node: NodeId, context: PrintContext<'a>) -> Option<String> {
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
    pub fn resolve(
        &mut self,
        mut node: NodeId,
        mut context: PrintContext<'a>,
    ) -> Option<(NodeId, PrintContext<'a>)> {
        while let Node::Parameter { level, position } = self.nodes[node] {
            if context.lambda.is_some() || level != context.constrained_level.unwrap_or(0) {
                break;
            }
            self.spend(1)?;
            let template = context.template.map(|index| self.templates[index]);
            let argument =
                template.and_then(|(arguments, outer)| Some((*arguments.get(position)?, outer)));
            // A constraint may name the parameters of a class, whose arguments are not known: it
            // could be a partial specialization.
            if argument.is_none() && context.constrained_level.is_some() {
                break;
            }
            (node, context.template) = argument?;
            context.constrained_level = None;
            if let (Node::Pack(elements), Some(index)) = (&self.nodes[node], context.element) {
                node = *elements.get(index)?;
            }
        }
        Some((node, context))
    }

    fn expansion(&mut self, pattern: NodeId, context: PrintContext<'a>) -> Option<String> {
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
    fn pack_length(&mut self, pattern: NodeId, context: PrintContext<'a>) -> Option<Option<usize>> {
        let mut pending = vec![pattern];
        while let Some(node) = pending.pop() {
            let parts = self.nodes[node].pattern_parts();
            self.spend(NODE_COST + parts.len())?;
            pending.extend(parts.into_iter().rev());
            if let Node::Parameter { .. } = self.nodes[node] {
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
}

/// Joins `parts` with commas. Empty packs at the end leave no comma.
fn join(parts: &[String]) -> String {
    let last = parts.iter().rposition(|part| !part.is_empty());
    parts[..last.map_or(0, |last| last + 1)].join(", ")
}
