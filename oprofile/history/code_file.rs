// SPDX-License-Identifier: GPL-2.0

//! What we note about a file of code while it is mapped, because later may be too late.
//!
//! By the time that the reader looks at a file, that may have other contents or other times, and
//! its mount may have gone with its container.

use super::build_id;
use kernel::{
    alloc::Flags,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_spinlock,
        Arc,
        SpinLock, //
    }, //
};
use kext::{
    inode::{
        Head,
        Inode,
        Stamp, //
    },
    path::MappedFile,
    time, //
};

/// The files whose last state is remembered. One that loses its slot is just seen anew.
const SLOTS: usize = 2048;
/// The slots are spread over so many locks.
const SHARDS: usize = 64;
const DEVICE_WORDS: usize = 16;
/// A mount point is noted on the stack. With a longer one, a path is taken as the reader finds it.
const LONGEST_MOUNT_POINT: usize = 256;

impl build_id::FileHead for Head {
    #[inline]
    fn read<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        Head::read(self, offset)
    }
}

/// What is known of a file's contents.
#[derive(Clone, Copy, Default)]
pub(crate) struct FileContents {
    /// The end of the build id, or 0 if none was found.
    pub(crate) build_id: u64,
    /// When the contents may last have changed under a mapping, in nanoseconds since the boot; or
    /// 0.
    pub(crate) changed: u64,
}

/// A file that was mapped as code.
#[derive(Clone)]
pub(crate) struct CodeFile {
    pub(crate) file: MappedFile,
    pub(crate) contents: FileContents,
    /// Where its mount was attached, unless that was the process's root.
    pub(crate) mount_point: Option<Arc<KVec<u8>>>,
}

impl CodeFile {
    /// Notes that this is the running program, which nobody can write to.
    pub(super) fn mark_running(&mut self) {
        self.contents.changed = 0;
    }
}

impl PartialEq for CodeFile {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file
    }
}

pub(crate) type Mapping = kext::mapping::Mapping<CodeFile>;

/// Remembers the files of code that one run has seen. No method sleeps.
#[pin_data]
pub(crate) struct SeenFiles {
    #[pin]
    shards: [SpinLock<KVec<(Stamp, FileContents)>>; SHARDS],
    /// A bit for each file system that we may be keeping busy. Several can share one.
    devices: [Atomic<u64>; DEVICE_WORDS],
}

impl SeenFiles {
    pub(super) fn new() -> Result<Pin<KBox<Self>>> {
        let init = try_pin_init!(Self {
            shards <- pin_init::pin_init_array_from_fn(|_| new_spinlock!(KVec::new())),
            devices: [const { Atomic::new(0) }; DEVICE_WORDS],
        });
        let files = KBox::pin_init(init, GFP_KERNEL)?;
        for shard in &files.shards {
            let slots = KVec::from_elem(Default::default(), SLOTS / SHARDS, GFP_KERNEL)?;
            *shard.lock() = slots;
        }
        Ok(files)
    }

    fn with_slot<R>(
        &self,
        stamp: &Stamp,
        access: impl FnOnce(&mut (Stamp, FileContents)) -> R,
    ) -> R {
        let slot = slot_of(stamp);
        access(&mut self.shards[slot % SHARDS].lock()[slot / SHARDS])
    }

    /// Notes what may be needed of `file`. `neighbour` is likely to lie on the same mount.
    pub(crate) fn note(
        &self,
        file: MappedFile,
        neighbour: Option<&CodeFile>,
        flags: Flags,
    ) -> CodeFile {
        self.note_held(&file);
        let path = file.path();
        let mount_point = match neighbour {
            Some(other) if other.file.path().shares_mount_with(path) => other.mount_point.clone(),
            _ if path.is_on_current_root() || path.is_detached() => None,
            _ => mount_point_of(&file, flags),
        };
        CodeFile {
            contents: self.contents_of(file.inode(), file.stamp()),
            mount_point,
            file,
        }
    }

    /// Whether nothing about the file has changed since it was noted.
    pub(crate) fn is_current(&self, code: &CodeFile) -> bool {
        self.note_held(&code.file);
        code.file.inode().stamp() == *code.file.stamp()
    }

    /// Notes a file that is about to be mapped as code.
    pub(crate) fn note_new_mapping(&self, inode: &Inode) {
        let stamp = inode.stamp();
        let contents = self.contents_of(inode, &stamp);
        // A library that has just been built or unpacked has changed under nobody.
        if contents.changed != 0 && !inode.may_have_code_mapping() {
            let settled = FileContents {
                changed: 0,
                ..contents
            };
            self.with_slot(&stamp, |slot| *slot = (stamp, settled));
        }
    }

    fn contents_of(&self, inode: &Inode, now: &Stamp) -> FileContents {
        let (then, known) = self.with_slot(now, |slot| *slot);
        if then == *now {
            return known;
        }
        let build_id = inode.with_head(build_id::ending).flatten().unwrap_or(0);
        let is_seen = then.is_of_same_file(now);
        let is_same_build = match (known.build_id, build_id) {
            _ if !is_seen || then.size != now.size => false,
            // `cp -p` keeps the time of the contents, so another change must explain the new ctime.
            (0, _) | (_, 0) => {
                then.mtime == now.mtime && (then.links, then.access) != (now.links, now.access)
            }
            (then, now) => then == now,
        };
        let age = time::real_ns().saturating_sub(now.ctime);
        let contents = match is_same_build {
            true => known,
            // An upgrade has given its name to another file, which has moved only its ctime.
            false if !is_seen && now.links == 0 => FileContents {
                build_id,
                changed: 0,
            },
            false => FileContents {
                build_id,
                changed: time::boot_ns().saturating_sub(age),
            },
        };
        self.with_slot(now, |slot| *slot = (*now, contents));
        contents
    }

    /// Notes that we may keep the file systems of `file` busy.
    pub(crate) fn note_held(&self, file: &MappedFile) {
        for device in [file.path().device(), file.stamp().device] {
            self.set_held(device, true);
        }
    }

    /// Returns whether the file system was noted as held before.
    pub(crate) fn set_held(&self, device: u32, is_held: bool) -> bool {
        // The major number lies above the 20 bits of the minor one.
        let index = (device.wrapping_add((device >> 20) * 97)) as usize;
        let (word, bit) = (&self.devices[index / 64 % DEVICE_WORDS], 1 << (index % 64));
        let mut old = word.load(Relaxed);
        while (old & bit != 0) != is_held {
            match word.cmpxchg(old, old ^ bit, Relaxed) {
                Ok(_) => break,
                Err(newer) => old = newer,
            }
        }
        old & bit != 0
    }
}

fn slot_of(stamp: &Stamp) -> usize {
    (stamp.inode ^ stamp.inode >> 11 ^ u64::from(stamp.device) << 5) as usize % SLOTS
}

// Out of line, so that the usual case has no buffer on its stack.
#[inline(never)]
fn mount_point_of(file: &MappedFile, flags: Flags) -> Option<Arc<KVec<u8>>> {
    let (mut buffer, mut text) = ([0; LONGEST_MOUNT_POINT], KVec::new());
    (text.extend_from_slice(file.path().mount_text(&mut buffer)?, flags)).ok()?;
    Arc::new(text, flags).ok()
}
