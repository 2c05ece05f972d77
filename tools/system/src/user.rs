// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding an ordinary user, and becoming that user.

use anyhow::{ensure, Context, Result};
use rustix::{
    process::{Gid, Uid},
    thread::{set_no_new_privs, set_thread_gid, set_thread_groups, set_thread_uid},
};
use std::{fs, io};

/// A user other than root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct User {
    /// The user's id.
    pub uid: u32,
    /// The id of the user's group.
    pub gid: u32,
}

impl User {
    /// Takes a name in `/etc/passwd`, or `UID:GID`. A static program can ask no directory service.
    pub fn find(user: &str) -> Result<Self> {
        let users = fs::read("/etc/passwd").unwrap_or_default();
        let users = String::from_utf8_lossy(&users);
        let line = users
            .lines()
            .find_map(|line| line.strip_prefix(user)?.strip_prefix(':'));
        let ids = line
            .and_then(|line| line.split_once(':'))
            .map_or(user, |(_, ids)| ids);
        let mut ids = ids
            .split(':')
            .map(|id| id.parse().ok().filter(|id| *id != u32::MAX));
        let (uid, gid) = (ids.next().flatten().zip(ids.next().flatten())).with_context(|| {
            format!("/etc/passwd has no user {user:?}; name another, or give UID:GID")
        })?;
        ensure!(
            uid != 0 && gid != 0,
            "{user:?} has root's rights or group; send as another user"
        );
        Ok(Self { uid, gid })
    }

    /// Gives up root's rights for this user's, for good. The process must have only one thread.
    pub fn assume(self) -> io::Result<()> {
        set_thread_groups(&[])?;
        set_thread_gid(Gid::from_raw(self.gid))?;
        set_thread_uid(Uid::from_raw(self.uid))?;
        Ok(set_no_new_privs(true)?)
    }
}
