// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the kernel calls a thread.

use std::sync::Arc;

/// The name of a thread, which Linux cuts to 15 bytes. It is empty if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadName([u8; Self::LONGEST]);

impl TaskNames {
    /// The names of a CPU's idle task, whose id is 0.
    pub fn of_idle_task() -> Self {
        let name = ThreadName::new(b"swapper");
        Self {
            thread: name,
            process: name,
            ..Self::default()
        }
    }
}

impl ThreadName {
    /// The most bytes of a name.
    pub const LONGEST: usize = 15;

    /// Takes `bytes` up to the first zero.
    pub fn new(bytes: &[u8]) -> Self {
        let mut name = Self::default();
        for (own, byte) in name
            .0
            .iter_mut()
            .zip(bytes.iter().take_while(|it| **it != 0))
        {
            *own = *byte;
        }
        name
    }

    /// The name, without padding.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.split(|byte| *byte == 0).next().unwrap_or_default()
    }
}

/// What a thread was called when it was sampled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TaskNames {
    /// A time that tells the thread's process from the others that have had its id.
    pub birth: u64,
    /// The thread's own name.
    pub thread: ThreadName,
    /// The name of its process's main thread.
    pub process: ThreadName,
    /// The path of its cgroup, if that is known.
    pub cgroup: Option<Arc<[u8]>>,
    /// Whether the thread has come to that cgroup only after the samples.
    pub is_before_move: bool,
}
