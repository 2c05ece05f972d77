// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which image an address of the stream lies in.

use crate::{
    files::Files, guests::Guests, identity::Identity, jit::Process, kernel::Kernel,
    modules::Modules,
};
use oprofile_store::Image as Name;
use oprofile_stream::{Image, Region, Task};
use std::ops::Range;

/// The key of kernel code that has no name. Its address would tell where the kernel lies.
const UNNAMED: u64 = u32::MAX as u64;

/// An image, in a form that is cheap to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Kernel,
    Module(u64),
    UnknownKernel,
    File(u64),
    Vdso,
    Anonymous { region: Region, tgid: u64 },
    Guest { tgid: u64, tid: u64, user: bool },
}

impl Place {
    pub fn is_kernel(&self) -> bool {
        matches!(self, Self::Kernel | Self::Module(_) | Self::UnknownKernel)
    }

    /// The process whose generated code this is.
    pub fn generating_process(&self) -> Option<Process> {
        match *self {
            Self::Anonymous { region, tgid } => Some(Process {
                tgid,
                birth: region.birth,
            }),
            _ => None,
        }
    }

    pub fn anonymous_start(&self) -> u64 {
        match self {
            Self::Anonymous { region, .. } => region.start,
            _ => 0,
        }
    }
}

/// All the code on the machine.
pub struct Places {
    pub kernel: Kernel,
    pub modules: Modules,
    pub files: Files,
    pub guests: Guests,
}

impl Places {
    /// The place of an address of `task`, and its key in the sample file there.
    pub fn find(&self, image: Image, address: u64, task: Task) -> Option<(Place, u64)> {
        let Task { tgid, tid, .. } = task;
        Some(match image {
            Image::File(cookie) => (Place::File(cookie), address),
            Image::Anonymous(region) => {
                let region = region?;
                let place = if region.vdso {
                    Place::Vdso
                } else {
                    Place::Anonymous { region, tgid }
                };
                (place, address.checked_sub(region.start)?)
            }
            Image::Guest { user } => (Place::Guest { tgid, tid, user }, address),
            Image::Kernel if self.kernel.text.contains(&address) => {
                (Place::Kernel, address - self.kernel.text.start)
            }
            Image::Kernel => match self.modules.find(address) {
                Some((serial, offset)) => (Place::Module(serial), offset.unwrap_or(UNNAMED)),
                None => (Place::UnknownKernel, UNNAMED),
            },
        })
    }

    /// The addresses that have the place of this one, and keys at the same distances.
    pub fn extent(&self, image: Image, address: u64) -> Range<u64> {
        match image {
            Image::File(_) | Image::Guest { .. } => 0..u64::MAX,
            Image::Anonymous(Some(region)) => region.start..region.end,
            Image::Kernel if self.kernel.text.contains(&address) => self.kernel.text.clone(),
            Image::Kernel | Image::Anonymous(None) => 0..0,
        }
    }

    pub fn identify(&mut self, place: Place) -> Option<Identity> {
        let memory = |label, tgid, start, end| Name::Anonymous {
            label,
            tgid,
            start,
            end,
        };
        Some(match place {
            Place::Kernel => self.kernel.identity.clone(),
            Place::UnknownKernel => self.kernel.rest.clone(),
            Place::Module(serial) => self.modules.identity(serial)?,
            Place::File(cookie) => self.files.get(cookie)?,
            Place::Vdso => self.files.vdso(),
            Place::Anonymous { region, tgid } => {
                let origin = memory("anon".into(), tgid, region.start, region.end);
                Identity::at_home(origin, place.generating_process().map(Process::build_id))
            }
            Place::Guest { tgid, tid, user } => {
                Identity::at_home(memory(self.guests.label(tgid, tid, user), tgid, 0, 0), None)
            }
        })
    }
}
