// SPDX-License-Identifier: MIT OR Apache-2.0

//! opstap, with a shell script in the place of stap.

use std::{fs, process::Command};

#[test]
fn under_nohup_stap_survives_a_hangup() {
    let directory = tempfile::tempdir().unwrap();
    let stap = directory.path().join("stap");
    fs::write(&stap, "#!/bin/sh\nkill -HUP $$\necho alive\n").unwrap();
    fs::set_permissions(&stap, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let output = Command::new("nohup")
        .args([env!("CARGO_BIN_EXE_opstap"), "-e", "probe begin {}"])
        .env("OPSTAP_STAP", stap)
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"alive\n", "{output:?}");
}
