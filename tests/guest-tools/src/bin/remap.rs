// SPDX-License-Identifier: MIT OR Apache-2.0

//! Runs code from `/tmp/once`, `/tmp/twice` and anonymous memory in turn, all at one address.
//!
//! Each of 50 rounds spends one, two and three million instructions in them. Code goes in
//! each way that there is.

use anyhow::{ensure, Result};
use rustix::mm::{
    mmap, mmap_anonymous, mprotect, mremap, munmap, MapFlags, MprotectFlags, MremapFlags, ProtFlags,
};
use std::{
    ffi::c_void,
    fs::{self, File},
    ptr,
};

/// `brctg %r2,.` and `br %r14`: a function that takes as many instructions as its argument says.
const COUNT_DOWN: [u8; 6] = [0xa7, 0x27, 0x00, 0x00, 0x07, 0xfe];

fn main() -> Result<()> {
    ensure!(cfg!(target_arch = "s390x"), "this runs s390x code");
    let library = |path| fs::write(path, COUNT_DOWN).and_then(|()| File::open(path));
    let files = [library("/tmp/once")?, library("/tmp/twice")?];
    let (length, all) = (
        COUNT_DOWN.len(),
        ProtFlags::READ | ProtFlags::WRITE | ProtFlags::EXEC,
    );
    let in_place = MapFlags::PRIVATE | MapFlags::FIXED;

    // SAFETY: Only the page that is mapped first is ever replaced, and it holds `COUNT_DOWN`
    // whenever it is called.
    unsafe {
        let page = mmap_anonymous(ptr::null_mut(), length, all, MapFlags::PRIVATE)?;
        let count_down = std::mem::transmute::<*mut c_void, extern "C" fn(u64)>(page);
        for round in 0..50 {
            let make_way = || match round % 4 {
                // The second call finds no code, which must not be believed the next time.
                0 => munmap(page, length).and_then(|()| munmap(page, length)),
                1 => mprotect(page, length, MprotectFlags::empty())
                    .and_then(|()| mprotect(page, length, MprotectFlags::READ)),
                // It cannot grow that far where it is.
                2 => mremap(page, length, 1 << 28, MremapFlags::MAYMOVE)
                    .and_then(|moved| munmap(moved, 1 << 28)),
                _ => Ok(()),
            };
            for (file, millions) in files.iter().zip(1..) {
                // These come and go between two samples, as a rule, and then leave no record.
                for decoy in &files {
                    make_way()?;
                    mmap(page, length, all, in_place, decoy, 0)?;
                }
                make_way()?;
                mmap(page, length, all, in_place, file, 0)?;
                count_down(millions * 1_000_000);
            }
            make_way()?;
            mmap_anonymous(page, length, all, in_place)?;
            page.cast::<[u8; 6]>().write(COUNT_DOWN);
            count_down(3_000_000);
        }
    }
    Ok(())
}
