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
    /// `name<arguments>`
    Template(NodeId, Vec<NodeId>),
    /// The name of a constructor, a destructor or a conversion, whose mangling has no return type.
    Untyped(NodeId),
    /// The parameters of a lambda, among which a template parameter is an `auto`.
    Lambda(NodeId),
    /// A template parameter, by its position. Its meaning depends on where it is printed.
    Parameter(usize),
    /// The arguments of a variadic template parameter.
    Pack(Vec<NodeId>),
    /// A pattern, once for each element of the pack in it.
    Expansion(NodeId),
    /// `sizeof...`
    PackLength(NodeId),
    /// A type and a suffix such as ` const`.
    Qualified(NodeId, &'static str),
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
}

impl Node<'_> {
    /// The nodes in which the pack of an enclosing [`Node::Expansion`] may lie.
    pub fn pattern_parts(&self) -> Vec<NodeId> {
        match self {
            Self::Text(_) | Self::Parameter(_) | Self::Lambda(_) => vec![],
            Self::Expansion(_) | Self::PackLength(_) => vec![],
            Self::Sequence(parts) | Self::List(parts) | Self::Pack(parts) => parts.clone(),
            Self::Template(name, arguments) => [&[*name], &arguments[..]].concat(),
            Self::Untyped(inner) | Self::Operand(inner) => vec![*inner],
            Self::Qualified(inner, _) | Self::Pointer(inner, _) => vec![*inner],
            Self::Scoped(one, other)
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
    while let Node::Scoped(_, inner) = nodes[name] {
        name = inner;
    }
    name
}
