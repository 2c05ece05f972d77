// SPDX-License-Identifier: GPL-2.0

//! The files of oprofilefs.

use crate::{
    number::{
        add_reading,
        add_setting, //
    },
    session::{
        Session,
        Sizes, //
    },
    sources,
    stats::{
        Fate,
        Figure, //
    },
    uapi::*, //
};
use core::ops::RangeInclusive;
use kernel::{
    fs::file::Offset,
    ioctl::_IOW,
    prelude::*,
    sync::Arc,
    uaccess::{
        UserSlice,
        UserSliceReader,
        UserSliceWriter, //
    }, //
};
use kext::fs::{
    Directory,
    File, //
};
use sample_source::{
    Source,
    Write, //
};

type SizeField = fn(&mut Sizes) -> &mut usize;

/// The event buffer may take 128 MiB, and a CPU's queue 16 MiB.
const SIZES: [(&str, SizeField, RangeInclusive<u64>); 3] = [
    ("buffer_size", |sizes| &mut sizes.buffer, 64..=1 << 24),
    (
        "buffer_watershed",
        |sizes| &mut sizes.watershed,
        0..=1 << 24,
    ),
    (
        "cpu_buffer_size",
        |sizes| &mut sizes.cpu_buffer,
        1..=1 << 20,
    ),
];

/// These stand in each CPU's directory.
const CPU_FIGURES: [(&str, Figure); 7] = [
    ("sample_received", Figure::Taken),
    ("sample_recorded", Figure::Samples(Fate::Recorded)),
    ("sample_idle", Figure::Samples(Fate::Idle)),
    ("sample_guest", Figure::Samples(Fate::Guest)),
    ("sample_invalid_eip", Figure::Samples(Fate::Invalid)),
    ("sample_lost_overflow", Figure::Samples(Fate::Overflow)),
    ("sampling_gaps", Figure::Gaps),
];

/// These stand there too, and their totals in `stats` itself.
const SUMMED_FIGURES: [(&str, Figure); 4] = [
    ("event_lost_overflow", Figure::Samples(Fate::BufferFull)),
    ("sample_lost_no_mm", Figure::Samples(Fate::NoSpace)),
    ("sample_lost_no_mapping", Figure::Samples(Fate::NoMapping)),
    ("sample_lost_no_cookie", Figure::Samples(Fate::NoCookie)),
];

pub(crate) fn tree(session: &Arc<Session>) -> Result<Directory> {
    let mut root = Directory::default();
    root.file("buffer", 0o644, Buffer(session.clone()))?;
    root.file("dump", 0o666, Dump(session.clone()))?;
    root.file("cpu_type", 0o444, CpuType)?;
    add_reading(&mut root, "pointer_size", || size_of::<u64>() as u64)?;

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

    for source in sources::ALL {
        root.directory(source.name(), knobs(session, source)?)?;
    }
    root.directory("stats", stats(session)?)?;
    Ok(root)
}

fn knobs(session: &Arc<Session>, source: &dyn Source) -> Result<Directory> {
    let mut directory = Directory::default();
    for knob in source.knobs() {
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

fn stats(session: &Arc<Session>) -> Result<Directory> {
    let mut stats = Directory::default();
    for (name, figure) in SUMMED_FIGURES {
        let session = session.clone();
        add_reading(&mut stats, name, move || session.stats().total(figure))?;
    }
    for cpu in kext::cpu::possible() {
        let mut directory = Directory::default();
        for (name, figure) in Iterator::chain(CPU_FIGURES.into_iter(), SUMMED_FIGURES) {
            let session = session.clone();
            add_reading(&mut directory, name, move || {
                session.stats().get(cpu, figure)
            })?;
        }
        stats.directory(fmt!("cpu{}", cpu.as_u32()), directory)?;
    }
    Ok(stats)
}

struct CpuType;

impl File for CpuType {
    // Under any other type, OProfile's opcontrol overwrites the choice of source. A newline would
    // break its daemon.
    fn read(&self, mut writer: UserSliceWriter, offset: &mut Offset) -> Result<usize> {
        writer.write_slice_file(b"timer", offset)
    }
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
    fn open(&self) -> Result {
        if !kext::task::current_is_admin() {
            return Err(EPERM);
        }
        self.0.open()
    }

    fn release(&self) {
        self.0.close();
    }

    fn read(&self, writer: UserSliceWriter, _offset: &mut Offset) -> Result<usize> {
        self.0.buffer()?.read(writer)
    }

    fn ioctl(&self, command: u32, argument: UserPtr) -> Result<isize> {
        const EXTEND: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXTEND);
        const OPEN_COOKIE: u32 = _IOW::<u64>(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_OPEN_COOKIE);

        let argument = || {
            UserSlice::new(argument, size_of::<u64>())
                .reader()
                .read::<u64>()
        };
        match command {
            EXTEND if argument()? != u64::from(OPROFILE_EXTENSION_VERSION) => Err(EINVAL),
            EXTEND => {
                self.0.buffer()?.extend_stream();
                Ok(0)
            }
            OPEN_COOKIE if !kext::task::current_is_admin() => Err(EPERM),
            OPEN_COOKIE => Ok(self.0.buffer()?.open_cookie(argument()?)? as isize),
            _ => Err(ENOTTY),
        }
    }
}
