// SPDX-License-Identifier: MIT OR Apache-2.0

//! The BPF programs that the kernel has compiled. Only root may list them.

use std::{
    iter,
    ops::Range,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    time::Duration,
};

const GET_NEXT_ID: libc::c_int = 11;
const GET_DESCRIPTOR: libc::c_int = 13;
const GET_INFO: libc::c_int = 15;
/// The kernel's limit on the functions of one program.
const MOST_FUNCTIONS: usize = 256;

/// One program, which can have several functions.
pub struct Program {
    /// When it was loaded, since the boot.
    pub loaded: Duration,
    /// The name that the kernel lists its first function under, if it has no debug information.
    pub name: Vec<u8>,
    /// The addresses of each function.
    pub functions: Vec<Range<u64>>,
}

/// The start of the kernel's `struct bpf_prog_info`.
#[derive(Default)]
#[repr(C)]
struct Info {
    _kind_and_id: [u32; 2],
    tag: [u8; 8],
    _instructions: [u64; 3],
    load_time: u64,
    _owner_and_maps: [u64; 2],
    name: [u8; 16],
    _device: [u64; 3],
    address_count: u32,
    length_count: u32,
    addresses: u64,
    lengths: u64,
}

#[repr(C)]
struct InfoRequest {
    descriptor: u32,
    length: u32,
    info: u64,
}

/// # Safety
///
/// `request` must be what `command` expects, and each address in it must be valid for writes.
unsafe fn bpf<T>(command: libc::c_int, request: &mut T) -> Option<i32> {
    // SAFETY: By the safety requirements.
    let result =
        unsafe { libc::syscall(libc::SYS_bpf, command, &raw mut *request, size_of::<T>()) };
    i32::try_from(result).ok().filter(|result| *result >= 0)
}

/// The ids of the loaded programs, in rising order. An id is not used again.
pub fn ids() -> impl Iterator<Item = u32> {
    let next = |id: &u32| {
        let mut request = [*id, 0];
        // SAFETY: This command reads one id, and writes the next after it.
        unsafe { bpf(GET_NEXT_ID, &mut request) }.map(|_| request[1])
    };
    iter::successors(next(&0), next)
}

/// The program with this id, if it is still loaded.
pub fn program(id: u32) -> Option<Program> {
    // SAFETY: This command reads an id, and returns a new descriptor, which nothing else owns.
    let descriptor = unsafe { OwnedFd::from_raw_fd(bpf(GET_DESCRIPTOR, &mut [id])?) };
    let (mut addresses, mut lengths) = ([0u64; MOST_FUNCTIONS], [0u32; MOST_FUNCTIONS]);
    let mut info = Info {
        address_count: MOST_FUNCTIONS as u32,
        length_count: MOST_FUNCTIONS as u32,
        addresses: addresses.as_mut_ptr() as u64,
        lengths: lengths.as_mut_ptr() as u64,
        ..Info::default()
    };
    let mut request = InfoRequest {
        descriptor: descriptor.as_raw_fd() as u32,
        length: size_of::<Info>() as u32,
        info: &raw mut info as u64,
    };
    // SAFETY: The request leads to `info`, and that to two arrays of the lengths that it states.
    unsafe { bpf(GET_INFO, &mut request) }?;

    let mut name = format!("bpf_prog_{:016x}", u64::from_be_bytes(info.tag)).into_bytes();
    let own = info.name.iter().take_while(|byte| **byte != 0);
    name.extend(b"_".iter().filter(|_| info.name[0] != 0).chain(own));
    let functions = iter::zip(addresses, lengths).take_while(|(address, _)| *address != 0);
    Some(Program {
        loaded: Duration::from_nanos(info.load_time),
        name,
        functions: Vec::from_iter(
            functions.map(|(start, length)| start..start + u64::from(length)),
        ),
    })
}
