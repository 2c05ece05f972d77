// SPDX-License-Identifier: GPL-2.0

//! The files of oprofilefs, apart from the statistics.

use super::{
    ioctl,
    legacy::LegacyParameters, //
};
use crate::{
    session::{
        Session,
        Sizes, //
    },
    sources::{
        self,
        SettingsLock, //
    },
    uapi::*, //
};
use core::ops::RangeInclusive;
use kernel::{
    fs::file::Offset,
    prelude::*,
    sync::{
        poll::PollTable,
        Arc, //
    },
    uaccess::{
        UserSliceReader,
        UserSliceWriter, //
    }, //
};
use kext::{
    fs::{
        Directory,
        File,
        GrowingDirectory, //
        Read,
    },
    number_file::{
        add_reading,
        add_setting, //
    }, //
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

/// Makes the root directory.
pub(crate) fn tree(
    session: &Arc<Session>,
    stats: Arc<GrowingDirectory>,
    parameters: &LegacyParameters,
) -> Result<Directory> {
    let mut root = Directory::default();
    root.file("buffer", 0o644, Buffer(session.clone()))?;
    root.file("dump", 0o666, Dump(session.clone()))?;
    parameters.add_files(&mut root)?;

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

    for set in sources::knobs() {
        root.directory(set.directory, knobs(session, set.knobs)?)?;
    }
    for source in sources::SELECTABLE {
        source.add_files(&mut root, session.clone())?;
    }
    root.growing("stats", stats)?;
    Ok(root)
}

impl SettingsLock for Session {
    fn while_stopped(&self, change: &dyn Fn() -> Result) -> Result {
        self.configure_stopped(|_| change())
    }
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
                    session.while_stopped(&|| set(value))
                })
            }
        }?;
    }
    Ok(directory)
}

struct Dump(Arc<Session>);

impl File for Dump {
    fn write(&self, reader: UserSliceReader, _offset: Offset) -> Result<usize> {
        self.0.dump();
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

    fn read(&self, writer: UserSliceWriter, read: Read<'_>) -> Result<usize> {
        self.0.buffer()?.read(writer, read.may_block)
    }

    fn can_poll(&self) -> bool {
        true
    }

    fn poll(&self, file: &kernel::fs::File, table: &PollTable<'_>) -> Result<bool> {
        Ok(self.0.buffer()?.poll(file, table))
    }

    fn ioctl(&self, command: u32, argument: UserPtr) -> Result<isize> {
        ioctl::serve(&self.0, command, argument).map(|()| 0)
    }
}
