// SPDX-License-Identifier: MIT OR Apache-2.0

//! The daemon's side: a thread that spools each closed profile.

use crate::{destination::UploadSettings, spooler::Spooler};
use anyhow::{Context, Result};
use oprofile_collect::PeriodConsumer;
use oprofile_store::SessionDir;
use oprofile_system::User;
use rustix::process::setpriority_process;
use std::{
    collections::BTreeSet,
    env,
    fs::Permissions,
    io,
    os::unix::fs::{fchown, PermissionsExt},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

/// How long the end waits for conversions: half of opcontrol's timeout.
const LONGEST_FINISH: Duration = Duration::from_secs(60);
/// How long the end then waits for the sender. One request may take 30 s.
const LONGEST_LAST_TRY: Duration = Duration::from_secs(40);
const MOST_WAITING: usize = 16;

/// Has each closed profile spooled and sent, without holding its caller up.
pub struct Uploader {
    names: Sender<String>,
    /// Gets each name back when its profile is no longer needed, and closes when the sender has ended.
    done: Receiver<String>,
    waiting: BTreeSet<String>,
}

/// Only root can pass through the spool's parent. So `opsend`, which enters the spool as root, is
/// the only one of the user's programs to reach it.
fn make_spool(session: &SessionDir, spool: &Path, user: User) -> io::Result<()> {
    let make_private = |path| {
        let directory = session.tree().make_directory(path)?;
        directory.set_permissions(Permissions::from_mode(0o700))?;
        io::Result::Ok(directory)
    };
    spool.parent().map(make_private).transpose()?;
    // Earlier releases had the spool in the session itself.
    let earlier = session.path().join("spool");
    if earlier.is_dir() && !spool.exists() {
        session.tree().rename(&earlier, spool)?;
    }
    fchown(make_private(spool)?, Some(user.uid), Some(user.gid))
}

impl Uploader {
    /// Makes the spool, and starts the thread. `opreport` and `opsend` must lie beside this program.
    pub fn new(session: &SessionDir, settings: &UploadSettings) -> Result<Self> {
        let UploadSettings { server, user, .. } = settings;
        let spool = session.path().join("outbox/spool");
        make_spool(session, &spool, *user)
            .with_context(|| format!("cannot give {spool:?} to user {}", user.uid))?;

        let program = env::current_exe()?;
        let mut opsend = Command::new(program.with_file_name("opsend"));
        opsend.arg(format!("--user={}:{}", user.uid, user.gid));
        opsend.args(
            settings
                .labels
                .iter()
                .map(|labels| format!("--labels={labels}")),
        );
        if let Some(headers) = &settings.headers {
            opsend.arg("--headers").arg(std::path::absolute(headers)?);
        }
        opsend
            .arg(server.to_string())
            .arg(&spool)
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        Ok(Self::start(Spooler {
            session: session.clone(),
            spool,
            most_bytes: settings.spool_bytes,
            opreport: program.with_file_name("opreport"),
            opsend,
            sender: None,
        }))
    }

    fn start(mut spooler: Spooler) -> Self {
        let (names, queue) = mpsc::channel::<String>();
        let (receipts, done) = mpsc::channel();
        thread::spawn(move || {
            // Unlike the reader, this work can wait. The children inherit that.
            let _ = setpriority_process(Some(rustix::thread::gettid()), 10);
            for name in queue {
                if let Err(error) = spooler.spool(&name) {
                    log::info!("{name} is not sent: {error:#}");
                }
                if let Err(error) = spooler.wake_sender() {
                    log::info!("cannot run opsend: {error:#}");
                }
                // The daemon may have given up waiting.
                let _ = receipts.send(name);
            }
            // This closes the sender's input, at which it has a last try and ends.
            if let Some(Err(error)) = spooler.sender.as_mut().map(Child::wait) {
                log::info!("cannot wait for opsend: {error}");
            }
            drop(receipts);
        });
        Self {
            names,
            done,
            waiting: BTreeSet::new(),
        }
    }
}

impl PeriodConsumer for Uploader {
    fn waiting(&mut self) -> &BTreeSet<String> {
        for name in self.done.try_iter() {
            self.waiting.remove(&name);
        }
        &self.waiting
    }

    fn take(&mut self, name: String) {
        if self.waiting().len() < MOST_WAITING && self.names.send(name.clone()).is_ok() {
            self.waiting.insert(name);
        } else {
            log::info!("{name} is not sent: too many wait; raise --rotate");
        }
    }

    /// Waits until all is spooled, and then for the sender's last try.
    ///
    /// A service manager kills the sender as soon as the daemon has ended.
    fn finish(self: Box<Self>) {
        let deadline = Instant::now() + LONGEST_FINISH;
        for name in &self.waiting {
            let left = deadline.saturating_duration_since(Instant::now());
            if self.done.recv_timeout(left).is_err() {
                log::info!("{name} is not sent: the daemon has to end");
            }
        }
        drop(self.names);
        let deadline = Instant::now() + LONGEST_LAST_TRY;
        let left = || deadline.saturating_duration_since(Instant::now());
        while self.done.recv_timeout(left()).is_ok() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn the_daemon_outlasts_the_senders_last_try() {
        let directory = tempfile::tempdir().unwrap();
        let (spool, sent) = (
            directory.path().join("spool"),
            directory.path().join("sent"),
        );
        fs::create_dir(&spool).unwrap();
        fs::write(spool.join("0.pb.gz.late"), [0; 9000]).unwrap();
        let mut opsend = Command::new("sh");
        opsend.args(["-c", "cat >/dev/null; sleep 0.3; ls spool >sent"]);
        opsend.current_dir(&directory).stdin(Stdio::piped());
        let mut uploader = Uploader::start(Spooler {
            session: SessionDir::new(directory.path()),
            spool,
            most_bytes: 8192,
            opreport: "/bin/echo".into(),
            opsend,
            sender: None,
        });
        uploader.take("1".into());
        Box::new(uploader).finish();
        // The late file has counted towards the spool's bound.
        assert_eq!(fs::read_to_string(sent).unwrap(), "1.pb.gz\n");
    }
}
