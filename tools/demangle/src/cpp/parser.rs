// SPDX-License-Identifier: MIT OR Apache-2.0

//! The state of a parse. The modules named after parts of the grammar extend it.

use super::tree::{Node, NodeId};
use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

/// The deepest nesting that is parsed, so that a profiled program's names cannot overflow our
/// stack.
const MAX_DEPTH: usize = 200;

/// Where compilers disagree. A name does not say whose rules it follows, so each is tried.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// GCC makes no substitution of a concept's name, and Clang does.
    Gcc,
    Clang,
    /// The ABI once had another form of `sr`.
    OldScopes,
}

pub struct Parser<'a> {
    pub rest: &'a str,
    pub nodes: Vec<Node<'a>>,
    /// What `S_`, `S0_` and so on stand for.
    pub substitutions: Vec<NodeId>,
    /// The identifier that a constructor or a destructor would repeat.
    pub class_name: &'a str,
    /// Whether template arguments here are a conversion operator's, and not its type's.
    pub is_in_conversion: bool,
    pub dialect: Dialect,
    /// The names that have been given template arguments.
    pub template_names: HashSet<NodeId>,
    /// How many substitutions seem not to fit their places, as happens in the wrong dialect.
    pub misfits: usize,
    /// The `requires` clause that ends the arguments of each [`Node::Template`] that has one.
    pub head_constraints: HashMap<NodeId, NodeId>,
    /// The deepest level of any template parameter so far.
    pub deepest_level: usize,
    depth: usize,
    /// How many more bytes may be read for a second time.
    rereading_budget: usize,
}

impl<'a> Parser<'a> {
    pub fn new(mangled: &'a str, dialect: Dialect) -> Self {
        Self {
            rest: mangled,
            nodes: Vec::new(),
            substitutions: Vec::new(),
            class_name: "",
            is_in_conversion: false,
            dialect,
            template_names: HashSet::new(),
            misfits: 0,
            head_constraints: HashMap::new(),
            deepest_level: 0,
            depth: 0,
            rereading_budget: 2 * mangled.len(),
        }
    }

    /// Parses ahead, and goes back unless that succeeds and `next` follows. Gives `None` once the
    /// name has gone back too often, which could take exponential time.
    pub fn if_followed_by(
        &mut self,
        next: &str,
        parse: impl FnOnce(&mut Self) -> Option<NodeId>,
    ) -> Option<Option<NodeId>> {
        let (start, known) = (self.rest, self.substitutions.len());
        let outer = (self.class_name, self.is_in_conversion);
        if let Some(parsed) = parse(self).filter(|_| self.rest.starts_with(next)) {
            return Some(Some(parsed));
        }
        let length = start.len() - self.rest.len();
        self.rereading_budget = self.rereading_budget.saturating_sub(length);
        (self.rereading_budget > 0).then_some(())?;
        (self.class_name, self.is_in_conversion) = outer;
        self.rest = start;
        self.substitutions.truncate(known);
        Some(None)
    }

    /// Runs `parse` one level deeper. Every cycle of the grammar passes through here, which bounds
    /// the recursion.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    /// Whether the mangled name is over, though a suffix may follow.
    pub fn is_at_end(&self) -> bool {
        !self
            .peek()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    pub fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    /// Consumes the first code of `table` that comes next, and returns its meaning.
    pub fn choose<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let mut entries = table.iter();
        let first = self.peek()?;
        entries
            .find(|(code, _)| code.as_bytes()[0] == first && self.eat(code))
            .map(|entry| entry.1)
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        let wanted = self
            .rest
            .bytes()
            .take_while(|&byte| byte.is_ascii() && is_wanted(byte));
        let taken;
        (taken, self.rest) = self.rest.split_at(wanted.count());
        taken
    }

    pub fn digits(&mut self) -> &'a str {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    /// Parses an offset, which may be negative or absent.
    pub fn offset(&mut self) -> String {
        let sign = if self.eat("n") { "-" } else { "" };
        format!("{sign}{}", self.digits())
    }

    /// Parses an index: `_` is 0, `0_` is 1, and so on.
    pub fn index(&mut self, radix: u32) -> Option<usize> {
        let digits =
            self.take_while(|byte| char::from(byte).is_digit(radix) && !byte.is_ascii_lowercase());
        self.expect("_")?;
        match digits {
            "" => Some(0),
            _ => Some(u16::from_str_radix(digits, radix).ok()? as usize + 1),
        }
    }

    /// Parses any number of `item`, and then `end`.
    pub fn until(
        &mut self,
        end: &str,
        item: fn(&mut Self) -> Option<NodeId>,
    ) -> Option<Vec<NodeId>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
        }
        Some(items)
    }

    pub fn add(&mut self, node: Node<'a>) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn text(&mut self, text: impl Into<Cow<'a, str>>) -> NodeId {
        self.add(Node::Text(text.into()))
    }

    /// Makes a node of `form`, with each `#` replaced by the next of `parts`.
    pub fn fill(&mut self, form: &'static str, parts: &[NodeId]) -> NodeId {
        let mut sequence = Vec::new();
        for (index, piece) in form.split('#').enumerate() {
            if !piece.is_empty() {
                sequence.push(self.text(piece));
            }
            sequence.extend(parts.get(index));
        }
        self.add(Node::Sequence(sequence))
    }

    /// Makes `node` the next substitution.
    pub fn remember(&mut self, node: NodeId) -> NodeId {
        self.substitutions.push(node);
        node
    }
}
