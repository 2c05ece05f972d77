// SPDX-License-Identifier: MIT OR Apache-2.0

//! Opening a process's memory through its ancestor, which is all that Yama lets do so.
//!
//! A profiled command descends from operf, and not from operf's daemon. So the daemon sends the id
//! of a process over a socket, and gets that id back with the open file, if there is one.

use rustix::net::{
    recvmsg, send, sendmsg, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags,
    SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use std::{
    fs::File,
    io::{self, IoSlice, IoSliceMut, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    thread,
    time::Duration,
};

/// For how long a request waits, since the ancestor may have been stopped.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Answers requests in a thread. Returns the socket for them, whose closing ends that thread.
pub fn serve() -> io::Result<OwnedFd> {
    let (mut own, other) = UnixStream::pair()?;
    other.set_read_timeout(Some(TIMEOUT))?;
    thread::Builder::new().spawn(move || while answer(&mut own).is_ok() {})?;
    Ok(other.into())
}

fn answer(socket: &mut UnixStream) -> io::Result<usize> {
    let mut pid = [0; 4];
    socket.read_exact(&mut pid)?;
    let memory = File::open(format!("/proc/{}/mem", i32::from_ne_bytes(pid)));
    let files = Vec::from_iter(memory.iter().map(File::as_fd));
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    let data = [IoSlice::new(&pid)];
    Ok(sendmsg(socket, &data, &mut control, SendFlags::NOSIGNAL)?)
}

/// Asks for the memory of whichever process has this id now, over a socket from [`serve`].
pub fn open_memory(socket: impl AsFd, pid: i32) -> Option<File> {
    send(&socket, &pid.to_ne_bytes(), SendFlags::NOSIGNAL).ok()?;
    loop {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut control, mut answered) = (RecvAncillaryBuffer::new(&mut space), [0; 4]);
        let data = &mut [IoSliceMut::new(&mut answered)];
        let receive = || recvmsg(&socket, data, &mut control, RecvFlags::CMSG_CLOEXEC);
        (rustix::io::retry_on_intr(receive).ok()?.bytes > 0).then_some(())?;
        // Any other answer is to a request that has been given up.
        if answered == pid.to_ne_bytes() {
            return control.drain().find_map(|message| match message {
                RecvAncillaryMessage::ScmRights(mut files) => files.next().map(File::from),
                _ => None,
            });
        }
    }
}

#[test]
fn each_request_gets_its_own_answer() {
    use std::os::unix::fs::FileExt;
    static TEXT: [u8; 5] = *b"known";
    let (socket, own) = (serve().unwrap(), std::process::id() as i32);
    assert!(open_memory(&socket, i32::MAX).is_none());
    send(&socket, &(-1i32).to_ne_bytes(), SendFlags::empty()).unwrap();
    let (memory, mut found) = (open_memory(&socket, own).unwrap(), [0; 5]);
    memory
        .read_exact_at(&mut found, TEXT.as_ptr() as u64)
        .unwrap();
    assert_eq!(found, TEXT);
    assert!(open_memory(File::open("/dev/null").unwrap(), own).is_none());
}
