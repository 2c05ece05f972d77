// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading a JVM's blobs and methods, and remembering the methods.

use crate::{
    blob::Blob,
    code_cache::Heap,
    layout::Layout,
    memory::{Memory, Reading},
    methods::Method,
    tables::Tables,
    unloading::Unloading,
    Error, Name, Window,
};
use foldhash::HashMap;
use std::{rc::Rc, time::Instant};

const MOST_METHODS: usize = 1 << 18;
const MOST_KIND_NAMES: usize = 4096;

pub(crate) struct Reader<M> {
    pub memory: M,
    library: u64,
    pub layout: Layout,
    unloading: Unloading,
    kind_names: HashMap<u64, Name>,
    methods: HashMap<u64, KnownMethod>,
}

struct KnownMethod {
    method: Method,
    /// No other method has been at its address since then. `None` is the JVM's start.
    since: Option<Instant>,
    /// It was still there at this time.
    seen: Instant,
    is_fleeting: bool,
}

/// What a block of a heap holds.
pub(crate) struct Block {
    pub end: u64,
    pub blob: Option<Blob>,
}

impl<M: Memory> Reader<M> {
    pub fn open(memory: M, library: u64) -> Result<Self, Error> {
        let tables = Tables::read(&memory, library).ok_or(Error::NoTables)?;
        Ok(Self {
            layout: Layout::new(&tables)?,
            unloading: Unloading::new(&memory, &tables)?,
            memory,
            library,
            kind_names: HashMap::default(),
            methods: HashMap::default(),
        })
    }

    pub fn is_alive(&self) -> bool {
        self.memory.word(self.library).is_some()
    }

    fn kind_name(&mut self, address: u64) -> Option<Name> {
        if self.kind_names.len() >= MOST_KIND_NAMES {
            self.kind_names.clear();
        }
        if let Some(known) = self.kind_names.get(&address) {
            return Some(known.clone());
        }
        let name = Name::from(self.memory.string(address)?);
        Some(self.kind_names.entry(address).or_insert(name).clone())
    }

    pub fn block(&mut self, heap: &Heap, address: u64) -> Option<Block> {
        let Layout {
            heap: heaps, blob, ..
        } = &self.layout;
        let skipped = heaps.block_header;
        // The last block may be shorter than a method's header.
        let bytes = (self.memory.bytes(address, skipped + blob.length)).or_else(|| {
            let left = heap.committed_end.checked_sub(address)?;
            self.memory
                .bytes(address, left.min((skipped + blob.length) as u64) as usize)
        })?;
        let (length, is_used) = heaps.block(heap, &bytes)?;
        let end = address
            .checked_add(length)
            .filter(|end| *end <= heap.reserved.end)?;
        let header = bytes.get(skipped..).filter(|_| is_used);
        let blob = header.and_then(|header| {
            let kind = self.kind_name(self.layout.blob.kind_name(header)?)?;
            let room = address.checked_add(skipped as u64)?..end;
            self.layout
                .blob
                .parse(room, header, kind.ends_with(b"nmethod"))
        });
        Some(Block { end, blob })
    }

    /// A time after the JVM has last unloaded a class, if it has.
    pub fn last_unloading(&mut self) -> Option<Instant> {
        self.unloading.latest(&self.memory)
    }

    /// The method at `address`, as it was at `time` or later, or else when the JVM was last seen.
    fn known_method(&mut self, address: u64, time: Instant) -> Option<&KnownMethod> {
        if self.methods.get(&address).is_none_or(|it| it.seen < time) {
            self.look_at_method(address);
        }
        self.methods.get(&address)
    }

    fn look_at_method(&mut self, address: u64) {
        let seen = Instant::now();
        let known = self.methods.get(&address);
        // Once classes have gone, a symbol's address may be that of another name.
        let unchanged = known.filter(|it| self.unloading.latest(&self.memory) < Some(it.seen));
        let Some(method) =
            (self.layout.method).read(&self.memory, address, unchanged.map(|it| &it.method))
        else {
            if self.is_alive() {
                self.methods.remove(&address);
            }
            return;
        };
        let is_same = known.map(|known| known.method.is_same(&method));
        // Such a method could go, and come back to the same place, between two looks.
        let is_fleeting =
            method.is_hidden || is_same == Some(false) || known.is_some_and(|it| it.is_fleeting);
        let since = match known.filter(|_| is_same == Some(true) && !is_fleeting) {
            Some(known) => known.since,
            None => self
                .last_unloading()
                .max((is_same == Some(false)).then(Instant::now)),
        };
        if self.methods.len() >= MOST_METHODS {
            self.methods.clear();
        }
        self.methods.insert(
            address,
            KnownMethod {
                method,
                since,
                seen,
                is_fleeting,
            },
        );
    }

    /// The method that has been at `address` all through `window`.
    pub fn method(&mut self, address: u64, window: &Window) -> Option<&Method> {
        let known = self.known_method(address, window.to)?;
        let is_current = known.seen >= window.to || !known.is_fleeting || known.since.is_none();
        (is_current && known.since <= Some(window.from)).then_some(&known.method)
    }

    /// The name of a method that compiled code refers to, and so keeps from being unloaded.
    fn name_of_held(&mut self, method: u64, time: Instant) -> Option<Name> {
        Some(self.known_method(method, time)?.method.name.clone())
    }

    pub fn name(&mut self, blob: &Blob, time: Instant) -> Option<Name> {
        match &blob.compiled {
            Some(compiled) => self.name_of_held(compiled.method, time),
            None => self.kind_name(blob.kind_name),
        }
    }

    /// The methods at the call that returns to `address`, if they end with the blob's own.
    pub fn inlined(&mut self, blob: &Blob, address: u64, time: Instant) -> Option<Rc<[Name]>> {
        let (compiled, scopes) = (blob.compiled.as_ref()?, self.layout.blob.scopes.as_ref()?);
        let offset = address - blob.code.start;
        let methods = scopes.methods_at(&self.memory, compiled.scopes.as_ref()?, offset)?;
        (methods.last() == Some(&compiled.method)).then_some(())?;
        let name = |method| self.name_of_held(method, time);
        methods.into_iter().map(name).collect()
    }
}
