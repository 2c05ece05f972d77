// SPDX-License-Identifier: MIT OR Apache-2.0

//! The state of a parse. The grammar is in `names`, `types` and `expressions`.

use super::tree::{Node, NodeId};
use std::borrow::Cow;

/// The deepest nesting that is parsed, so that a profiled program's names cannot overflow our
/// stack.
const MAX_DEPTH: usize = 200;

pub struct Parser<'a> {
    pub rest: &'a str,
    pub nodes: Vec<Node<'a>>,
    /// What `S_`, `S0_` and so on stand for.
    pub substitutions: Vec<NodeId>,
    /// The identifier that a constructor or a destructor would repeat.
    pub class_name: &'a str,
    /// Whether template arguments here are a conversion operator's, and not its type's.
    pub is_in_conversion: bool,
    pub has_old_scopes: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(mangled: &'a str, has_old_scopes: bool) -> Self {
        Self {
            rest: mangled,
            nodes: Vec::new(),
            substitutions: Vec::new(),
            class_name: "",
            is_in_conversion: false,
            has_old_scopes,
            depth: 0,
        }
    }

    /// Parses the whole name, with the suffixes of the compiler's copies, such as `.isra.0`.
    pub fn symbol(mut self) -> Option<(Vec<Node<'a>>, NodeId)> {
        let mut parts = vec![self.encoding()?];
        while self.eat(".") {
            let word = self.take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            let mut suffix = String::from(Some(word).filter(|word| !word.is_empty())?);
            while matches!(self.rest.as_bytes(), [b'.', b'0'..=b'9', ..]) {
                self.eat(".");
                suffix.extend([".", self.digits()]);
            }
            parts.push(self.text(format!(" [clone .{suffix}]")));
        }
        let root = self.add(Node::Sequence(parts));
        self.rest.is_empty().then_some((self.nodes, root))
    }

    /// Runs `parse` one level deeper. Every cycle of the grammar passes through here, which bounds
    /// the recursion.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = (self.depth < MAX_DEPTH).then(|| parse(self))?;
        self.depth -= 1;
        parsed
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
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
        entries
            .find(|(code, _)| self.eat(code))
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

    /// Parses an index: `_` is 0, `0_` is 1, and so on.
    pub fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|byte| char::from(byte).is_digit(radix));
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
            sequence.push(self.text(piece));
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
