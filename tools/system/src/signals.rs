// SPDX-License-Identifier: MIT OR Apache-2.0

//! Catching signals without missing one.

use procfs::process::Process;
use signal_hook::iterator::Signals;
use std::{io, mem::MaybeUninit, ptr};

/// From here on, these signals come out of the result. Call it before any thread is started.
pub fn catch(signals: impl IntoIterator<Item = i32>) -> io::Result<Signals> {
    // signal-hook installs a handler before it notes what that is to do, and drops what comes between.
    let _blocked = Blocked::all();
    Signals::new(signals)
}

/// Whether the signal is ignored, as SIGHUP is under nohup.
pub fn is_ignored(signal: i32) -> bool {
    let status = Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.sigign >> (signal - 1) & 1 == 1)
}

/// Keeps this thread's signals pending until it is dropped. It holds the mask from before.
struct Blocked(MaybeUninit<libc::sigset_t>);

impl Blocked {
    fn all() -> Self {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: The first call fills `all`, and the second `before`. Neither can fail like this.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
        }
        Self(before)
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: `Blocked::all` has filled the mask.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, self.0.as_ptr(), ptr::null_mut()) };
    }
}
