// SPDX-License-Identifier: MIT OR Apache-2.0

//! The grammar of what a symbol stands for: a function, a variable, or something generated.

use super::{
    parser::Parser,
    tree::{last_part, template_levels, FunctionNode, Node, NodeId},
};

#[derive(Clone, Copy)]
enum Subject {
    Type,
    /// A function or a variable, after this many offsets.
    Entity(usize),
    /// A function, after the adjustments of its object and its result.
    Covariant,
    Argument,
    Module,
    /// A class, an offset and a base class.
    Base,
    /// A variable and a number.
    Temporary,
}

/// What compilers generate: the text of each kind, and what it is generated for.
const GENERATED: &[(&str, (&str, Subject))] = {
    use Subject::{Argument, Base, Covariant, Entity, Module, Temporary, Type};
    &[
        ("Th", ("non-virtual thunk to #", Entity(1))),
        ("Tv", ("virtual thunk to #", Entity(2))),
        ("Tc", ("covariant return thunk to #", Covariant)),
        ("TH", ("TLS init function for #", Entity(0))),
        ("TW", ("TLS wrapper function for #", Entity(0))),
        ("TV", ("vtable for #", Type)),
        ("TT", ("VTT for #", Type)),
        ("TI", ("typeinfo for #", Type)),
        ("TS", ("typeinfo name for #", Type)),
        ("TF", ("typeinfo fn for #", Type)),
        ("TC", ("construction vtable for #", Base)),
        ("TA", ("template parameter object for #", Argument)),
        ("GTt", ("transaction clone for #", Entity(0))),
        ("GTn", ("non-transaction clone for #", Entity(0))),
        ("GV", ("guard variable for #", Entity(0))),
        ("GA", ("hidden alias for #", Entity(0))),
        ("GI", ("initializer for module #", Module)),
        ("GR", ("reference temporary #", Temporary)),
    ]
};

impl Parser<'_> {
    pub fn encoding(&mut self) -> Option<NodeId> {
        self.nested(|parser| match parser.choose(GENERATED) {
            Some((form, subject)) => {
                let subject = parser.subject(subject)?;
                Some(parser.fill(form, &[subject]))
            }
            None => parser.function_or_variable(),
        })
    }

    fn subject(&mut self, subject: Subject) -> Option<NodeId> {
        match subject {
            Subject::Type => self.any_type(),
            Subject::Argument => self.template_argument(),
            Subject::Module => self.module()?,
            Subject::Entity(offsets) => {
                self.skip_offsets(offsets)?;
                self.encoding()
            }
            Subject::Covariant => {
                for _ in 0..2 {
                    let offsets = self.choose(&[("h", 1), ("v", 2)])?;
                    self.skip_offsets(offsets)?;
                }
                self.encoding()
            }
            Subject::Base => {
                let derived = self.any_type()?;
                self.skip_offsets(1)?;
                let base = self.any_type()?;
                Some(self.fill("#-in-#", &[base, derived]))
            }
            Subject::Temporary => {
                let (name, _) = self.name()?;
                let number = if self.is_at_end() { 0 } else { self.index(36)? };
                let number = self.text(format!("#{number}"));
                Some(self.fill("# for #", &[number, name]))
            }
        }
    }

    fn skip_offsets(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| {
            self.offset();
            self.expect("_")
        })
    }

    fn function_or_variable(&mut self) -> Option<NodeId> {
        let (name, object) = self.name()?;
        if self.is_at_end() || self.peek() == Some(b'E') {
            return Some(name);
        }
        let mut qualifiers = self.text(object.qualifiers);
        if self.eat("Ua9enable_ifI") {
            let conditions = Node::List(self.until("E", Self::template_argument)?);
            let conditions = self.add(conditions);
            qualifiers = self.fill("# [enable_if:#]", &[qualifiers, conditions]);
        }
        let has_result = match self.nodes[last_part(&self.nodes, name)] {
            Node::Template(template, _) => !matches!(
                self.nodes[last_part(&self.nodes, template)],
                Node::Untyped(_)
            ),
            // `J` marks a return type where a name does not imply one.
            _ => self.eat("J"),
        };
        let result = if has_result {
            Some(self.any_type()?)
        } else {
            None
        };
        let mut parameters = self.parameters()?;
        if object.is_explicit {
            parameters = self.fill("this #", &[parameters]);
        }
        let function = FunctionNode {
            name: Some(name),
            result,
            parameters,
            qualifiers,
            constraints: self.constraints(name)?,
        };
        Some(self.add(Node::Function(function)))
    }

    /// Parses a function's trailing `requires` clause, and adds that of its template head.
    fn constraints(&mut self, name: NodeId) -> Option<Option<NodeId>> {
        let trailing = self.condition()?;
        let head = self.head_constraints.get(&last_part(&self.nodes, name));
        let conditions = Vec::from_iter(trailing.into_iter().chain(head.copied()));
        if conditions.is_empty() {
            return Some(None);
        }
        // A constraint numbers the levels from the outermost template. `c++filt` knows no levels,
        // so a name that shows none is read in its way.
        let level = match self.deepest_level {
            0 => 0,
            _ => template_levels(&self.nodes, name).saturating_sub(1),
        };
        let clauses = conditions
            .into_iter()
            .map(|condition| self.clause(condition, level));
        let clauses = Node::Sequence(clauses.collect());
        Some(Some(self.add(clauses)))
    }
}
