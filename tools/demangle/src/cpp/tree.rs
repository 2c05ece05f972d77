// SPDX-License-Identifier: MIT OR Apache-2.0

//! A parsed name. Substitutions share nodes, so it is kept as a list.

use std::borrow::Cow;

/// A node's index in the parser's list of nodes.
pub type NodeId = usize;

pub enum Node<'a> {
    /// An identifier, a built-in type or punctuation.
    Text(Cow<'a, str>),
    /// Nodes that are printed one after another.
    Sequence(Vec<NodeId>),
    /// Nodes that are printed with commas between them.
    List(Vec<NodeId>),
    /// `scope::name`
    Scoped(NodeId, NodeId),
    /// `function()::name`
    Local(NodeId, NodeId),
    /// A module's name. A substitution may stand for it, but only before another name.
    Module(NodeId),
    /// `name<arguments>`
    Template(NodeId, Vec<NodeId>),
    /// The name of a constructor, a destructor or a conversion, whose mangling has no return type.
    Untyped(NodeId),
    /// A lambda's signature, and the names of the template parameters that it declares. Any other
    /// template parameter in it is an `auto`.
    Lambda(NodeId, Vec<NodeId>),
    /// A template parameter. Its meaning depends on where it is printed.
    Parameter { level: usize, position: usize },
    /// The condition of a `requires` clause, and the level of its own template's parameters.
    Constraint(NodeId, usize),
    /// The arguments of a variadic template parameter.
    Pack(Vec<NodeId>),
    /// A pattern, once for each element of the pack in it.
    Expansion(NodeId),
    /// `sizeof...`
    PackLength(NodeId),
    /// `sizeof...` of template arguments, some of which may be expansions.
    ArgumentCount(Vec<NodeId>),
    /// A pattern whose packs are printed whole, even within an expansion.
    Fold(NodeId),
    /// A type and a suffix such as ` const`.
    Qualified(NodeId, &'static str),
    /// A type and a vendor's qualifier, such as a calling convention.
    VendorQualified(NodeId, NodeId),
    /// A type and `*`, `&` or `&&`.
    Pointer(NodeId, &'static str),
    /// A class, and the type of its member.
    MemberPointer(NodeId, NodeId),
    /// A length, and the type of the elements.
    Array(NodeId, NodeId),
    /// A function, or without a name its type.
    Function(FunctionNode),
    /// An expression within another, in parentheses unless it is a name.
    Operand(NodeId),
}

#[derive(Clone, Copy)]
pub struct FunctionNode {
    pub name: Option<NodeId>,
    pub result: Option<NodeId>,
    pub parameters: NodeId,
    /// What follows the parameters, such as ` const`.
    pub qualifiers: NodeId,
    /// The `requires` clauses, which end the whole declaration.
    pub constraints: Option<NodeId>,
}

impl Node<'_> {
    /// The nodes in which the pack of an enclosing [`Node::Expansion`] may lie.
    pub fn pattern_parts(&self) -> Vec<NodeId> {
        match self {
            Self::Text(_) | Self::Module(_) | Self::Parameter { .. } => vec![],
            Self::Lambda(..) | Self::Constraint(..) | Self::Fold(_) => vec![],
            Self::Expansion(_) | Self::PackLength(_) | Self::ArgumentCount(_) => vec![],
            Self::Sequence(parts) | Self::List(parts) | Self::Pack(parts) => parts.clone(),
            Self::Template(name, arguments) => [&[*name], &arguments[..]].concat(),
            Self::Untyped(inner) | Self::Operand(inner) => vec![*inner],
            Self::Qualified(inner, _) | Self::Pointer(inner, _) => vec![*inner],
            Self::Scoped(one, other)
            | Self::Local(one, other)
            | Self::VendorQualified(one, other)
            | Self::MemberPointer(one, other)
            | Self::Array(one, other) => vec![*one, *other],
            Self::Function(function) => function
                .result
                .into_iter()
                .chain([function.parameters])
                .collect(),
        }
    }
}

/// The last part of a name, without its scopes.
pub fn last_part(nodes: &[Node<'_>], mut name: NodeId) -> NodeId {
    while let Node::Scoped(_, inner) | Node::Local(_, inner) = nodes[name] {
        name = inner;
    }
    name
}

/// How many lists of template arguments a name and its scopes have.
pub fn template_levels(nodes: &[Node<'_>], name: NodeId) -> usize {
    let (mut pending, mut levels) = (vec![name], 0);
    // Shared nodes could make the walk exponential.
    for _ in 0..256 {
        match pending.pop().map(|node| &nodes[node]) {
            Some(&Node::Template(template, _)) => {
                levels += 1;
                pending.push(template);
            }
            Some(&(Node::Scoped(scope, name) | Node::Local(scope, name))) => {
                pending.extend([scope, name]);
            }
            Some(Node::Function(function)) => pending.extend(function.name),
            Some(_) => {}
            None => break,
        }
    }
    levels
}
