// SPDX-License-Identifier: GPL-2.0

//! The twin of `oprofile/history/os.rs`: the same names, on a simulated [`Machine`].

pub use crate::mapping::{Backing, Intent};
pub use std::{
    boxed::Box as KBox,
    boxed::Box as Pinned,
    sync::atomic::Ordering::{Acquire, Relaxed, Release},
};

use crate::machine::Machine;
use std::{
    cell::{Cell, RefCell, RefMut},
    collections::BTreeMap,
    ops::{Deref, DerefMut, Range},
    rc::Rc,
    sync::{atomic::Ordering, Mutex},
};

/// So small that a few mappings take several pages.
pub const PAGE_SIZE: usize = 512;
pub const ID_LIMIT: u32 = 64;
pub const CPUS: usize = 6;
pub const MOST_QUEUES_PER_CPU: usize = 2;

// Memory

#[derive(Debug)]
pub struct NoMemory;
pub type Result<T = ()> = std::result::Result<T, NoMemory>;

#[derive(Clone, Copy)]
pub struct Flags {
    can_fail: bool,
}

/// The logic passes this only while a history is being made.
pub const GFP_KERNEL: Flags = Flags { can_fail: false };

pub fn probe_flags() -> Flags {
    Flags { can_fail: true }
}

pub use probe_flags as drain_flags;

fn allocate(flags: Flags) -> Result {
    match flags.can_fail && Machine::current().allocation_fails() {
        true => Err(NoMemory),
        false => Ok(()),
    }
}

pub fn new_array<T, const N: usize>(make: impl Fn() -> T) -> Result<KBox<[T; N]>> {
    Ok(Box::new(std::array::from_fn(|_| make())))
}

pub struct Arc<T>(Rc<T>);

impl<T> Arc<T> {
    pub fn new(value: T, flags: Flags) -> Result<Self> {
        allocate(flags).map(|()| Self(Rc::new(value)))
    }
}

impl<T> Clone for Arc<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub struct KVec<T>(Vec<T>);
pub use KVec as KVVec;

impl<T> KVec<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn with_capacity(capacity: usize, flags: Flags) -> Result<Self> {
        allocate(flags).map(|()| Self(Vec::with_capacity(capacity)))
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub fn push(&mut self, value: T, flags: Flags) -> Result {
        if self.0.len() == self.0.capacity() {
            allocate(flags)?;
        }
        self.0.push(value);
        Ok(())
    }
}

impl<T: Clone> KVec<T> {
    pub fn from_elem(value: T, length: usize, flags: Flags) -> Result<Self> {
        allocate(flags).map(|()| Self(vec![value; length]))
    }

    pub fn extend_from_slice(&mut self, values: &[T], flags: Flags) -> Result {
        allocate(flags).map(|()| self.0.extend_from_slice(values))
    }
}

impl<T> Deref for KVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for KVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<'a, T> IntoIterator for &'a KVec<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

pub struct RBTree<K, V>(BTreeMap<K, V>);

impl<K: Ord, V> RBTree<K, V> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn try_create_and_insert(&mut self, key: K, value: V, flags: Flags) -> Result<Option<V>> {
        allocate(flags).map(|()| self.0.insert(key, value))
    }
}

impl<K, V> Deref for RBTree<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> DerefMut for RBTree<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

pub fn retain<K: Ord, V>(tree: &mut RBTree<K, V>, keep: impl FnMut(&K, &mut V) -> bool) {
    tree.retain(keep);
}

pub fn remove_if<K: Ord, V>(
    tree: &mut RBTree<K, V>,
    key: &K,
    test: impl FnOnce(&V) -> bool,
) -> bool {
    tree.get(key).is_some_and(test) && tree.remove(key).is_some()
}

// Synchronisation

/// Taking it twice panics, where the kernel would deadlock.
pub struct SpinLock<T>(RefCell<T>);

pub struct Guard<'a, T>(RefMut<'a, T>);

impl<T> SpinLock<T> {
    pub fn lock(&self) -> Guard<'_, T> {
        Machine::current().take_lock();
        Guard(self.0.borrow_mut())
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        Machine::current().release_lock();
    }
}

pub fn new_lock<T>(value: T) -> Result<Pinned<SpinLock<T>>> {
    Ok(Box::new(SpinLock(RefCell::new(value))))
}

pub fn new_locks<T, const N: usize>(make: fn() -> T) -> Result<Pinned<[SpinLock<T>; N]>> {
    new_array(|| SpinLock(RefCell::new(make())))
}

pub struct Atomic<T>(Mutex<T>);

impl<T: Copy + PartialEq> Atomic<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn update(&self, change: impl FnOnce(T) -> T) -> T {
        let mut value = self.0.lock().unwrap();
        let new = change(*value);
        std::mem::replace(&mut value, new)
    }

    pub fn load(&self, _: Ordering) -> T {
        self.update(|old| old)
    }

    pub fn store(&self, new: T, _: Ordering) {
        self.update(|_| new);
    }

    pub fn xchg(&self, new: T, _: Ordering) -> T {
        self.update(|_| new)
    }

    pub fn cmpxchg(&self, expected: T, new: T, _: Ordering) -> std::result::Result<T, T> {
        let old = self.update(|old| if old == expected { new } else { old });
        Some(old).filter(|old| *old == expected).ok_or(old)
    }
}

impl Atomic<u64> {
    pub fn fetch_add(&self, more: u64, _: Ordering) -> u64 {
        self.update(|old| old + more)
    }
}

impl Atomic<usize> {
    pub fn add(&self, more: usize, _: Ordering) {
        self.update(|old| old + more);
    }

    pub fn fetch_sub(&self, less: usize, _: Ordering) -> usize {
        self.update(|old| old - less)
    }
}

pub struct Read;

pub fn smp_mb(_: Read) {}

// Files

/// A file that never changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MappedFile(pub u64);
pub use MappedFile as CodeFile;
pub type Mapping = crate::mapping::Mapping<MappedFile>;

impl MappedFile {
    pub fn has_path_of(&self, other: &Self) -> bool {
        self == other
    }

    pub fn mark_running(&mut self) {}
}

pub fn is_jit_dump(_: &MappedFile) -> bool {
    false
}

pub struct SeenFiles;

impl SeenFiles {
    pub fn new() -> Result<Pinned<Self>> {
        Ok(Box::new(Self))
    }

    pub fn note(&self, file: MappedFile, _: Option<&CodeFile>, _: Flags) -> CodeFile {
        file
    }

    pub fn note_held(&self, _: &MappedFile) {}

    pub fn is_current(&self, _: &CodeFile) -> bool {
        true
    }
}

// Address spaces

pub struct AddressSpace {
    pub address: usize,
    pub executable: MappedFile,
    /// By rising address.
    pub code: RefCell<Vec<Mapping>>,
    pub users: Cell<u32>,
}

pub type Mm = Rc<AddressSpace>;
pub use {Mm as MmRef, Mm as MmWithUser};

/// Counts as a user of the address space. Its mappings go with the last.
pub struct MmUser(Mm);

impl MmUser {
    pub fn new(mm: &Mm) -> Self {
        mm.users.set(mm.users.get() + 1);
        Self(mm.clone())
    }
}

impl Deref for MmUser {
    type Target = Mm;

    fn deref(&self) -> &Mm {
        &self.0
    }
}

impl Drop for MmUser {
    fn drop(&mut self) {
        self.users.set(self.users.get() - 1);
        if self.users.get() == 0 {
            self.code.take();
        }
    }
}

pub fn address_of(mm: &Mm) -> usize {
    mm.address
}

pub fn reference_to(mm: &Mm) -> MmRef {
    mm.clone()
}

pub fn use_mm(mm: &Mm) -> Option<MmUser> {
    (mm.users.get() > 0).then(|| MmUser::new(mm))
}

pub struct LockedMm<'a>(pub &'a Mm);

impl LockedMm<'_> {
    pub fn try_with<R>(mm: &Mm, function: impl FnOnce(&LockedMm<'_>) -> R) -> Option<R> {
        let machine = Machine::current();
        (!machine.is_locked(mm)).then(|| machine.without_preemption(|| function(&LockedMm(mm))))
    }

    pub fn mm(&self) -> &Mm {
        self.0
    }

    pub fn executable(&self) -> Option<MappedFile> {
        Some(self.0.executable)
    }

    /// A real address space has many mappings of data too.
    pub fn mappings(&self) -> usize {
        self.0.code.borrow().len() + 40
    }

    pub fn code(&self, range: Range<u64>) -> impl Iterator<Item = Mapping> {
        let all = self.0.code.borrow().clone().into_iter();
        all.filter(move |it| it.range.start.max(range.start) < it.range.end.min(range.end))
    }

    pub fn data_around(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let start = self
            .code(0..range.start)
            .last()
            .map_or(0, |it| it.range.end);
        let end = self
            .code(range.start..u64::MAX)
            .next()
            .map_or(u64::MAX, |it| it.range.start);
        (end >= range.end).then_some(start..end)
    }
}

// Threads and CPUs

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Process {
    pub tgid: u32,
    pub birth: u64,
}

/// A number stands for a name, and 0 for none.
pub type Name = u64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Names {
    pub thread: Name,
    pub process: Name,
}

pub fn find_thread(tid: u32) -> Option<((Process, Names), Option<MmUser>)> {
    Machine::current().find_thread(tid)
}

pub fn current_is_vfork_child() -> bool {
    Machine::current().current_is_vfork_child()
}

pub fn can_sleep() -> bool {
    true
}

pub fn sleep_one_ms() {
    Machine::current().sleep();
}

pub struct Queues;

pub fn cpu_ids() -> usize {
    CPUS
}

impl Queues {
    pub fn per_cpu(&self) -> usize {
        MOST_QUEUES_PER_CPU
    }

    pub fn position(&self, queue: usize) -> u64 {
        Machine::current().position(queue)
    }
}

pub fn current_cpu() -> Option<usize> {
    Some(Machine::current().current_cpu())
}
