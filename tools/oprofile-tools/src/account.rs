// SPDX-License-Identifier: MIT OR Apache-2.0

//! The user who sends profiles.

use anyhow::{ensure, Context, Result};
use std::fs;

/// A user other than root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Account {
    /// Its id.
    pub uid: u32,
    /// That of its group.
    pub gid: u32,
}

impl Account {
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
}
