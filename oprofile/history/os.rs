// SPDX-License-Identifier: GPL-2.0

//! All that the history's logic needs of the kernel.
//!
//! The logic imports nothing else but `core`. The host's test has a simulated machine with these
//! same names, so an item that is added here has to be added there too.

pub(super) use super::code_file::{
    CodeFile,
    Mapping,
    SeenFiles, //
};
pub(super) use kernel::{
    alloc::{
        flags::GFP_KERNEL,
        Flags,
        KBox,
        KVVec,
        KVec, //
    },
    error::Result,
    mm::{
        Mm,
        MmWithUser, //
    },
    page::PAGE_SIZE,
    rbtree::RBTree,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Relaxed,
            Release, //
        },
        barrier::{
            smp_mb,
            Read, //
        },
        Arc,
        SpinLock, //
    }, //
};
pub(super) use kext::{
    mapping::{
        Backing,
        Intent, //
    },
    mm::LockedMm,
    path::MappedFile,
    task::{
        can_sleep,
        current_is_vfork_child,
        Name,
        Names,
        Process,
        ID_LIMIT, //
    }, //
};

pub(super) use sample_source::QueueSet as Queues;

use kernel::{
    cpu::CpuId,
    mm::MmWithUserAsync,
    prelude::*,
    sync::{
        aref::ARef,
        new_spinlock, //
    },
    task::Pid,
    time::{
        delay::fsleep,
        Delta, //
    }, //
};

pub(super) const MOST_QUEUES_PER_CPU: usize = Queues::MOST_PER_CPU;

/// A value on the heap that cannot move.
pub(super) type Pinned<T> = Pin<KBox<T>>;
/// Keeps the address of an address space from being reused, but does not keep its mappings.
pub(super) type MmRef = ARef<Mm>;
/// Keeps the mappings of an address space. Dropping it does not wait for their teardown.
pub(super) type MmUser = ARef<MmWithUserAsync>;

/// The flags for an allocation in a probe, which must not sleep. A failure is counted, not logged.
pub(super) fn probe_flags() -> Flags {
    GFP_ATOMIC | __GFP_NOWARN
}

/// The flags for an allocation in a drain, which may sleep.
pub(super) fn drain_flags() -> Flags {
    GFP_KERNEL | __GFP_NOWARN
}

pub(super) fn new_lock<T>(value: T) -> Result<Pinned<SpinLock<T>>> {
    KBox::pin_init(new_spinlock!(value), GFP_KERNEL)
}

/// Makes locks of one class, of which no two may be held at once.
pub(super) fn new_locks<T, const N: usize>(make: fn() -> T) -> Result<Pinned<[SpinLock<T>; N]>> {
    let locks = pin_init::pin_init_array_from_fn(|_| new_spinlock!(make()));
    KBox::pin_init(locks, GFP_KERNEL)
}

/// Makes an array that would be too large for the stack.
pub(super) fn new_array<T, const N: usize>(make: impl Fn() -> T) -> Result<KBox<[T; N]>> {
    KBox::init(pin_init::init_array_from_fn(|_| make()), GFP_KERNEL)
}

/// Removes the entries for which `keep` returns `false`.
pub(super) fn retain<K: Ord, V>(tree: &mut RBTree<K, V>, mut keep: impl FnMut(&K, &mut V) -> bool) {
    let mut next = tree.cursor_front_mut();
    while let Some(mut cursor) = next {
        let (key, value) = cursor.current_mut();
        next = match keep(key, value) {
            true => cursor.move_next(),
            false => cursor.remove_current().0,
        };
    }
}

/// Removes the entry of `key` if its value passes `test`, and returns whether it has.
pub(super) fn remove_if<K: Ord, V>(
    tree: &mut RBTree<K, V>,
    key: &K,
    test: impl FnOnce(&V) -> bool,
) -> bool {
    let entry = tree.find_mut(key).filter(|entry| test(entry.get()));
    entry.map(|entry| entry.remove_node()).is_some()
}

/// One more than the greatest id that a CPU can have.
pub(super) fn cpu_ids() -> usize {
    kernel::cpu::nr_cpu_ids() as usize
}

/// The current CPU, or `None` if the scheduler can move a thread without telling of it.
pub(super) fn current_cpu() -> Option<usize> {
    (!cfg!(CONFIG_SCHED_PROXY_EXEC)).then(|| CpuId::current().as_u32() as usize)
}

pub(super) fn sleep_one_ms() {
    fsleep(Delta::from_millis(1));
}

#[inline]
pub(super) fn address_of(mm: &Mm) -> usize {
    mm.as_raw().addr()
}

pub(super) fn reference_to(mm: &Mm) -> MmRef {
    mm.into()
}

/// Returns `None` once the last thread has left the address space.
pub(super) fn use_mm(mm: &Mm) -> Option<MmUser> {
    mm.mmget_not_zero().map(MmWithUser::into_mmput_async)
}

/// The process, the names and the address space of the thread that has the id `tid` now.
pub(super) fn find_thread(tid: u32) -> Option<((Process, Names), Option<MmUser>)> {
    let task = kext::task::find(tid as Pid)?;
    let mm = kext::task::mm(&task).map(MmWithUser::into_mmput_async);
    Some(((Process::of(&task), Names::of(&task)), mm))
}

/// Whether `file` has the name of a jitdump file.
pub(super) fn is_jit_dump(file: &MappedFile) -> bool {
    file.is_named(c"jit-", c".dump")
}
