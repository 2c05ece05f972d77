// SPDX-License-Identifier: GPL-2.0

//! The cgroups of the unified hierarchy.

use crate::shim;
use core::ptr::NonNull;
use kernel::{
    ffi::c_void,
    task::Task, //
};

/// A reference to a cgroup, which keeps its path but does not keep it from being removed.
///
/// # Invariants
///
/// We own a reference to the cgroup.
pub struct Cgroup(NonNull<c_void>);

// SAFETY: A reference can be dropped from any thread, and in any context.
unsafe impl Send for Cgroup {}
// SAFETY: The id never changes, and kernfs protects the path.
unsafe impl Sync for Cgroup {}

impl Cgroup {
    /// The cgroup that `task` is in. A kernel without cgroups has none.
    pub fn of(task: &Task) -> Option<Self> {
        // SAFETY: `task` is valid.
        // INVARIANT: The shim has taken a reference.
        NonNull::new(unsafe { shim::kext_cgroup_of(task.as_ptr()) }).map(Self)
    }

    /// A number that is never 0, and that no other cgroup has had since the boot.
    pub fn id(&self) -> u64 {
        // SAFETY: By the type invariants, the cgroup is valid.
        unsafe { shim::kext_cgroup_id(self.0.as_ptr()) }
    }

    /// The cgroup's path in the initial namespace, or `None` if it does not fit into `room`.
    pub fn path<'a>(&self, room: &'a mut [u8]) -> Option<&'a [u8]> {
        // SAFETY: By the type invariants, the cgroup is valid. The shim stays within `room`.
        let length =
            unsafe { shim::kext_cgroup_path(self.0.as_ptr(), room.as_mut_ptr(), room.len()) };
        room.get(..usize::try_from(length).ok()?)
    }
}

impl Clone for Cgroup {
    fn clone(&self) -> Self {
        // SAFETY: By the type invariants, the count is not zero.
        unsafe { shim::kext_cgroup_get(self.0.as_ptr()) };
        // INVARIANT: We have just taken a reference.
        Self(self.0)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own a reference.
        unsafe { shim::kext_cgroup_put(self.0.as_ptr()) }
    }
}
