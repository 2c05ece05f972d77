// SPDX-License-Identifier: GPL-2.0

//! The files of oprofilefs, apart from the statistics.

use crate::{
    cpu_type::CpuType,
    ioctl,
    number::{
        add_reading,
        add_setting, //
    },
    session::{
        Session,
        Sizes, //
    },
    sources,
    uapi::*, //
};
use core::ops::RangeInclusive;
use kernel::{
    fs::file::Offset,
    prelude::*,
    sync::Arc,
    uaccess::{
        UserSliceReader,
        UserSliceWriter, //
    }, //
};
use kext::fs::{
    Directory,
    File,
    GrowingDirectory, //
};
use sample_source::{
    Knob,
    Write, //
};

type SizeField = fn(&mut Sizes) -> &mut usize;

const MAX_BUFFER: u64 = OPROFILE_MAX_BUFFER_SIZE as u64;

const SIZES: [(&str, SizeField, RangeInclusive<u64>); 3] = [
    (
        "buffer_size",
        |sizes| &mut sizes.buffer,
        OPROFILE_MIN_BUFFER_SIZE as u64..=MAX_BUFFER,
    ),
    (
        "buffer_watershed",
        |sizes| &mut sizes.watershed,
        0..=MAX_BUFFER,
    ),
    (
        "cpu_buffer_size",
        |sizes| &mut sizes.cpu_buffer,
        1..=OPROFILE_MAX_CPU_BUFFER_SIZE as u64,
    ),
];

pub(crate) fn tree(
    session: &Arc<Session>,
    stats: Arc<GrowingDirectory>,
    cpu_type: CpuType,
) -> Result<Directory> {
    let mut root = Directory::default();
    root.file("buffer", 0o644, Buffer(session.clone()))?;
    root.file("dump", 0o666, Dump(session.clone()))?;
    root.file("cpu_type", 0o644, cpu_type)?;
    let word = || size_of::<u64>() as u64;
    add_setting(&mut root, "pointer_size", word, |_| Err(EINVAL))?;

    let (reading, writing) = (session.clone(), session.clone());
    let enable = move |value| {
        if value != 0 {
            return writing.start();
        }
        writing.stop();
        Ok(())
    };
    add_setting(
        &mut root,
        "enable",
        move || reading.is_running().into(),
        enable,
    )?;

    for (name, field, range) in SIZES {
        let (reading, writing) = (session.clone(), session.clone());
        let get = move || *field(&mut reading.sizes()) as u64;
        add_setting(&mut root, name, get, move |value| {
            if !range.contains(&value) {
                return Err(EINVAL);
            }
            writing.configure_stopped(|sizes| {
                *field(sizes) = value as usize;
                Ok(())
            })
        })?;
    }

    let (reading, writing) = (session.clone(), session.clone());
    let get = move || reading.sizes().depth as u64;
    add_setting(&mut root, "backtrace_depth", get, move |depth| {
        writing.configure_stopped(|sizes| {
            sizes.depth = depth.min(OPROFILE_MAX_DEPTH.into()) as usize;
            Ok(())
        })
    })?;

    for set in sources::ALL.iter().flat_map(|source| source.knobs()) {
        root.directory(set.directory, knobs(session, set.knobs)?)?;
    }
    #[cfg(not(CONFIG_S390))]
    {
        let session = session.clone();
        crate::counters::files::add_to(&mut root, move |change| {
            session.configure_stopped(|_| change())
        })?;
    }
    root.growing("stats", stats)?;
    Ok(root)
}

fn knobs(session: &Arc<Session>, knobs: &[Knob]) -> Result<Directory> {
    let mut directory = Directory::default();
    for knob in knobs {
        let session = session.clone();
        match knob.write {
            Write::Never => add_reading(&mut directory, knob.name, knob.read),
            Write::Always(set) => add_setting(&mut directory, knob.name, knob.read, move |value| {
                session.configure(|| set(value))
            }),
            Write::WhileStopped(set) => {
                add_setting(&mut directory, knob.name, knob.read, move |value| {
                    session.configure_stopped(|_| set(value))
                })
            }
        }?;
    }
    Ok(directory)
}

struct Dump(Arc<Session>);

impl File for Dump {
    fn write(&self, reader: UserSliceReader, _offset: Offset) -> Result<usize> {
        match kext_base::privilege::current_is_admin_quietly() {
            true => self.0.dump(),
            false => self.0.dump_for_user(),
        }
        Ok(reader.len())
    }
}

struct Buffer(Arc<Session>);

impl File for Buffer {
    // OProfile's opcontrol promises this of `--deinit` and `--init`, for a built-in driver too.
    fn mounted(&self) {
        self.0.reset_buffer_sizes();
    }

    fn open(&self) -> Result {
        if !kext_base::privilege::current_is_admin() {
            return Err(EPERM);
        }
        self.0.open()
    }

    fn release(&self) {
        self.0.close();
    }

    fn read(&self, writer: UserSliceWriter, _offset: &mut Offset, _value: u64) -> Result<usize> {
        self.0.buffer()?.read(writer)
    }

    fn ioctl(&self, command: u32, argument: UserPtr) -> Result<isize> {
        ioctl::serve(&*self.0.buffer()?, command, argument).map(|()| 0)
    }
}
