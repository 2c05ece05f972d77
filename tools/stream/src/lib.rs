// SPDX-License-Identifier: MIT OR Apache-2.0

//! Decodes what one read of oprofilefs' `buffer` returns.

/// The constants of `include/uapi/linux/oprofile.h`.
#[allow(missing_docs)]
pub mod uapi {
    include!(concat!(env!("OUT_DIR"), "/uapi.rs"));
}

use uapi::*;

const ESCAPE: u64 = u64::MAX;

/// What took a sample, and how often it takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A timer.
    Timer {
        /// The interval.
        nanoseconds: u64,
    },
    /// The sampling facility.
    Hardware {
        /// The interval.
        cycles: u64,
        /// The CPUs' speed.
        cycles_per_us: u64,
    },
}

/// The thread that was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    /// Its id.
    pub tid: u64,
    /// Its process's id, or 0 if that is not known.
    pub tgid: u64,
    /// The cookie of its program, or 0.
    pub executable: u64,
}

/// A mapping without a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// Its first address.
    pub start: u64,
    /// The address after its last.
    pub end: u64,
    /// Whether it is the vDSO.
    pub vdso: bool,
}

/// What a sample lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Image {
    /// The kernel or a module.
    Kernel,
    /// The file with this cookie. The address is an offset into it.
    File(u64),
    /// Anonymous memory. Only the extended stream says which.
    Anonymous(Option<Region>),
}

/// One or more equal samples, or one of their callers, with all the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Only the extended stream has it.
    pub source: Option<Source>,
    /// The CPU that took it.
    pub cpu: u64,
    /// Who ran.
    pub task: Task,
    /// Where.
    pub image: Image,
    /// An address or a file offset, as `image` says.
    pub address: u64,
    /// How many times.
    pub count: u64,
    /// If this is a caller, the image and the address in the function that it has called.
    pub callee: Option<(Image, u64)>,
}

/// Why the rest of a read cannot be decoded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The words end in the middle of a record.
    #[error("a record is cut short")]
    Truncated,
    /// A code or an operand has no meaning.
    #[error("unknown code {0:#x}; the modules are newer than these tools")]
    Unknown(u64),
    /// A sample comes before its CPU, mode, task or image.
    #[error("a sample comes before its context")]
    NoContext,
}

/// Yields the samples of one read, and ends after the first error.
#[derive(Default)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    source: Option<Source>,
    cpu: Option<u64>,
    kernel: Option<bool>,
    task: Option<Task>,
    user_image: Option<Image>,
    tracing: bool,
    /// The last address of the trace so far.
    callee: Option<(Image, u64)>,
}

impl<'a> Decoder<'a> {
    /// `bytes` are native 64-bit words.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    fn word(&mut self) -> Result<u64, Error> {
        let (word, rest) = self.bytes.split_first_chunk().ok_or(Error::Truncated)?;
        self.bytes = rest;
        Ok(u64::from_ne_bytes(*word))
    }

    fn code(&mut self) -> Result<u32, Error> {
        let word = self.word()?;
        word.try_into().map_err(|_| Error::Unknown(word))
    }

    fn next_sample(&mut self) -> Result<Option<Sample>, Error> {
        while !self.bytes.is_empty() {
            match self.word()? {
                ESCAPE => self.record()?,
                address => {
                    let count = (self.word()? >> OPROFILE_REPEAT_SHIFT) + 1;
                    let sample = self.sample(address, count).ok_or(Error::NoContext)?;
                    self.callee = self.tracing.then_some((sample.image, address));
                    return Ok(Some(sample));
                }
            }
        }
        Ok(None)
    }

    fn sample(&self, address: u64, count: u64) -> Option<Sample> {
        Some(Sample {
            source: self.source,
            cpu: self.cpu?,
            task: self.task?,
            image: if self.kernel? {
                Image::Kernel
            } else {
                self.user_image?
            },
            address,
            count,
            callee: self.callee,
        })
    }

    fn record(&mut self) -> Result<(), Error> {
        match self.code()? {
            OPROFILE_CODE_CPU => self.cpu = Some(self.word()?),
            OPROFILE_CODE_KERNEL => self.kernel = Some(true),
            OPROFILE_CODE_USER => self.kernel = Some(false),
            OPROFILE_CODE_MODULE => {}
            OPROFILE_CODE_TRACE => (self.tracing, self.callee) = (true, None),
            OPROFILE_CODE_TASK => {
                let (tid, executable) = (self.word()?, self.word()?);
                if (self.word()?, self.code()?) != (ESCAPE, OPROFILE_CODE_TGID) {
                    return Err(Error::Truncated);
                }
                let tgid = self.word()?;
                self.task = Some(Task {
                    tid,
                    tgid,
                    executable,
                });
            }
            OPROFILE_CODE_COOKIE => {
                self.user_image = Some(match self.word()? {
                    0 => Image::Anonymous(None),
                    cookie => Image::File(cookie),
                });
            }
            OPROFILE_CODE_REGION => {
                let (start, end) = (self.word()?, self.word()?);
                let vdso = self.code()? == OPROFILE_REGION_VDSO;
                self.user_image = Some(Image::Anonymous(Some(Region { start, end, vdso })));
            }
            OPROFILE_CODE_SOURCE => {
                self.source = Some(match (self.code()?, self.word()?, self.word()?) {
                    (OPROFILE_SOURCE_TIMER, nanoseconds, _) => Source::Timer { nanoseconds },
                    (OPROFILE_SOURCE_HARDWARE, cycles, cycles_per_us) => Source::Hardware {
                        cycles,
                        cycles_per_us,
                    },
                    (unknown, ..) => return Err(Error::Unknown(unknown.into())),
                });
            }
            unknown => return Err(Error::Unknown(unknown.into())),
        }
        Ok(())
    }
}

impl Iterator for Decoder<'_> {
    type Item = Result<Sample, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_sample()
            .inspect_err(|_| self.bytes = &[])
            .transpose()
    }
}
