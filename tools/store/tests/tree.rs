// SPDX-License-Identifier: MIT OR Apache-2.0

//! Nothing that is planted in a session leads out of it.

use oprofile_store::{DaemonLock, SessionDir, Tree};
use rustix::fs::{mkfifoat, CWD};
use std::{
    fs,
    os::unix::fs::{symlink, MetadataExt},
};

#[test]
fn links_and_fifos_are_refused() {
    let (top, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (tree, at) = (Tree::new(top.path()), |name| top.path().join(name));
    let canary = outside.path().join("canary");
    fs::write(&canary, "alive").unwrap();
    symlink(outside.path(), at("directory")).unwrap();
    symlink(&canary, at("link")).unwrap();
    fs::hard_link(&canary, at("twin")).unwrap();
    mkfifoat(CWD, at("fifo"), 0o600.into()).unwrap();

    for name in ["link", "fifo", "directory/canary", "../canary"] {
        assert!(tree.open(&at(name)).is_err(), "{name}");
        assert!(tree.append(&at(name), 0o600).is_err(), "{name}");
    }
    assert!(tree.append(&at("twin"), 0o600).is_err());
    assert!(tree.write(top.path(), &at("directory/new"), b"").is_err());
    assert!(tree.remove_file(&at("directory/canary")).is_err());
    assert!(tree.list(&at("directory")).is_empty());
    for name in ["link", "twin", "fifo"] {
        tree.write(top.path(), &at(name), b"ours").unwrap();
        assert_eq!(tree.read(&at(name), 4).unwrap(), b"ours");
    }
    tree.remove_all(&at("directory")).unwrap();

    assert_eq!(tree.list(top.path()).len(), 3);
    assert_eq!(fs::read(&canary).unwrap(), b"alive");
    assert_eq!(outside.path().read_dir().unwrap().count(), 1);
}

#[test]
fn our_own_link_leads_to_the_top_and_samples_are_private() {
    let top = tempfile::tempdir().unwrap();
    fs::create_dir(top.path().join("real")).unwrap();
    symlink("real", top.path().join("link")).unwrap();
    let session = SessionDir::new(top.path().join("link/new"));
    session.current().set_stat("interval".as_ref(), 7).unwrap();
    let samples = top.path().join("real/new/samples").metadata().unwrap();
    assert_eq!(samples.mode() & 0o007, 0);

    symlink("loop", top.path().join("loop")).unwrap();
    assert!(SessionDir::new(top.path().join("loop"))
        .lock_samples()
        .is_err());
}

#[test]
fn a_lock_that_names_another_program_is_a_dead_daemons() {
    let top = tempfile::tempdir().unwrap();
    let session = SessionDir::new(top.path());
    let own = format!(" {}\r\n", std::process::id());
    for (text, daemon_lock) in [
        ("junk", DaemonLock::Nobody),
        ("-1", DaemonLock::Nobody),
        (&own, DaemonLock::Dead),
    ] {
        fs::write(session.lock_file(), text).unwrap();
        assert_eq!(session.daemon_lock(), daemon_lock);
        session.clear_stale_lock().unwrap();
        assert!(!session.lock_file().exists());
    }
}
