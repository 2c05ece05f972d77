// SPDX-License-Identifier: MIT OR Apache-2.0

//! A parsed name. Substitutions share nodes, so it is kept as a list.

use std::borrow::Cow;

/// A node's index in that list.
pub type Id = usize;

pub enum Node<'a> {
    /// An identifier, a built-in type or punctuation.
    Text(Cow<'a, str>),
    /// Its parts, one after another.
    Sequence(Vec<Id>),
    /// Its parts, with commas between them.
    List(Vec<Id>),
    /// `scope::name`
    Scoped(Id, Id),
    /// `name<arguments>`
    Template(Id, Vec<Id>),
    /// The name of a constructor, a destructor or a conversion, whose mangling has no return type.
    Untyped(Id),
    /// The parameters of a lambda, among which a template parameter is an `auto`.
    Lambda(Id),
    /// A template parameter, by its position. Its meaning depends on where it is printed.
    Parameter(usize),
    /// The arguments of a variadic template parameter.
    Pack(Vec<Id>),
    /// A pattern, once for each element of the pack in it.
    Expansion(Id),
    /// `sizeof...`
    PackLength(Id),
    /// A type and a suffix such as ` const`.
    Qualified(Id, &'static str),
    /// A type and `*`, `&` or `&&`.
    Pointer(Id, &'static str),
    /// A class, and the type of its member.
    MemberPointer(Id, Id),
    /// A length, and the type of the elements.
    Array(Id, Id),
    /// A function, or without a name its type.
    Function(Function),
    /// An expression within another, in parentheses unless it is a name.
    Operand(Id),
}

#[derive(Clone, Copy)]
pub struct Function {
    pub name: Option<Id>,
    pub result: Option<Id>,
    pub parameters: Id,
    /// What follows them, such as ` const`.
    pub qualifiers: Id,
}

impl Node<'_> {
    /// The nodes in which the pack of an enclosing [`Node::Expansion`] may lie.
    pub fn pattern_parts(&self) -> Vec<Id> {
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
pub fn last_part(nodes: &[Node<'_>], mut name: Id) -> Id {
    while let Node::Scoped(_, inner) = nodes[name] {
        name = inner;
    }
    name
}
