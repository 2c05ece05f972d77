// SPDX-License-Identifier: MIT OR Apache-2.0

//! From the site of a sample to its image, and to its key in that image's sample file.

use super::{
    bpf::BpfPrograms,
    files::Files,
    guests::Guests,
    identity::{build_id_of_process, ImageIdentity},
    init_code::InitCode,
    kernel::Kernel,
    modules::Modules,
};
use crate::config::Config;
use anyhow::Result;
use oprofile_record::{AnonymousRegion, Code, ProcessId, Site, Task};
use oprofile_store::{BuildId, Image};
use oprofile_unwind::Machine;
use std::ops::Range;

/// The key of kernel code that has no name. Its address would tell where the kernel lies.
const UNNAMED: u64 = u32::MAX as u64;

/// Where IBM Z's lowcore can have code. Before the z16, Linux leaves the kernel through one
/// instruction there, which has no symbol.
const LOWCORE_CODE: Range<u64> = 0x200..0x2000;

/// An image, in a form that is cheap to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageId {
    Kernel,
    /// One load of a module, by its serial number.
    Module(u64),
    /// A module's init functions, by the key of its name.
    InitCode(u64),
    /// The BPF programs.
    Bpf,
    /// IBM Z's lowcore.
    Lowcore,
    /// Any other kernel code outside the kernel's text.
    UnknownKernel,
    /// A file, by the back end's number for it.
    File(u64),
    Vdso,
    Anonymous {
        region: AnonymousRegion,
        tgid: u64,
    },
    Guest {
        tgid: u64,
        tid: u64,
        user: bool,
    },
    /// The Java methods of one process.
    Java(ProcessId),
    /// The roots of stacks that are cut.
    Cut,
}

impl ImageId {
    pub fn is_kernel(&self) -> bool {
        matches!(
            self,
            Self::Kernel
                | Self::Module(_)
                | Self::InitCode(_)
                | Self::Bpf
                | Self::Lowcore
                | Self::UnknownKernel
        )
    }

    /// The process whose generated code this is.
    pub fn generating_process(&self) -> Option<ProcessId> {
        match *self {
            Self::Anonymous { region, tgid } => Some(ProcessId {
                tgid,
                birth: region.birth,
            }),
            _ => None,
        }
    }

    /// The id of the symbol map, if only the collector knows this image's names.
    pub fn id_of_names(&self) -> Option<BuildId> {
        match *self {
            Self::Java(process) => format!("{}-java", build_id_of_process(process)),
            Self::Cut => "cut".into(),
            Self::Bpf => "bpf".into(),
            Self::Lowcore => "lowcore".into(),
            Self::InitCode(module) => format!("init-{module:x}"),
            _ => return None,
        }
        .try_into()
        .ok()
    }

    pub fn anonymous_start(&self) -> u64 {
        match self {
            Self::Anonymous { region, .. } => region.start,
            _ => 0,
        }
    }
}

/// All the code on the machine.
pub struct RunningImages {
    kernel: Kernel,
    has_lowcore: bool,
    pub modules: Modules,
    pub init_code: InitCode,
    pub bpf: BpfPrograms,
    pub files: Files,
    guests: Guests,
}

impl RunningImages {
    /// Looks at the kernel and its modules. `has_module_gone` says whether one has been unloaded
    /// since the back end was opened.
    pub fn new(config: &Config, has_module_gone: impl Fn() -> bool) -> Result<Self> {
        let (session, vmlinux) = (&config.session, config.vmlinux.as_deref());
        let (kernel, modules) = match &config.recorded {
            Some(it) => (
                Kernel::at(it.kernel_text.clone(), it.kernel_id.clone(), vmlinux),
                Modules::given(session, &it.modules),
            ),
            None if !config.has_kernel_samples => {
                (Kernel::at(0..0, None, None), Modules::given(session, &[]))
            }
            None => (
                Kernel::locate(session, vmlinux, config.kernel_range.clone())?,
                Modules::new(session, has_module_gone),
            ),
        };
        Ok(Self {
            kernel,
            has_lowcore: Machine::named(config.architecture()) == Some(Machine::S390x),
            modules,
            init_code: InitCode::default(),
            bpf: BpfPrograms::new(config.recorded.is_none()),
            files: Files::new(session, config.image_cache_bytes),
            guests: Guests::new(config.recorded.is_none()),
        })
    }

    /// The image that a site of `task` lies in, and the site's key there.
    pub fn find(&self, Site { code, address }: Site, task: Task) -> Option<(ImageId, u64)> {
        let Task { tgid, tid, .. } = task;
        Some(match code {
            Code::File(number) => (ImageId::File(number), address),
            Code::Anonymous(region) => {
                let image = if region.vdso {
                    ImageId::Vdso
                } else {
                    ImageId::Anonymous { region, tgid }
                };
                (image, address.checked_sub(region.start)?)
            }
            Code::Guest { user } => (ImageId::Guest { tgid, tid, user }, address),
            Code::Java(birth) => (ImageId::Java(ProcessId { tgid, birth }), address),
            Code::Cut => (ImageId::Cut, address),
            Code::Kernel if self.kernel.text.contains(&address) => {
                (ImageId::Kernel, address - self.kernel.text.start)
            }
            Code::Kernel => self.find_beside_kernel(address),
        })
    }

    fn find_beside_kernel(&self, address: u64) -> (ImageId, u64) {
        if self.has_lowcore && LOWCORE_CODE.contains(&address) {
            (ImageId::Lowcore, 0)
        } else if let Some((module, key)) = self.init_code.find(address) {
            (ImageId::InitCode(module), key)
        } else if let Some((serial, offset)) = self.modules.find(address) {
            (ImageId::Module(serial), offset.unwrap_or(UNNAMED))
        } else if let Some(key) = self.bpf.find(address) {
            (ImageId::Bpf, key)
        } else {
            (ImageId::UnknownKernel, UNNAMED)
        }
    }

    /// The addresses around a site that lie in the same image, with keys at the same distances.
    pub fn extent(&self, Site { code, address }: Site) -> Range<u64> {
        match code {
            Code::File(_) | Code::Guest { .. } => 0..u64::MAX,
            Code::Anonymous(region) => region.start..region.end,
            Code::Kernel if self.kernel.text.contains(&address) => self.kernel.text.clone(),
            Code::Kernel if self.init_code.is_empty() => {
                self.modules.extent(address).unwrap_or(0..0)
            }
            Code::Kernel | Code::Java(_) | Code::Cut => 0..0,
        }
    }

    /// All that is known of an image, or `None` if the back end has never handed it over.
    pub fn identify(&mut self, image: ImageId) -> Option<ImageIdentity> {
        let memory = |label, tgid, start, end| Image::Anonymous {
            label,
            tgid,
            start,
            end,
        };
        Some(match image {
            ImageId::Kernel => self.kernel.identity.clone(),
            ImageId::UnknownKernel => self.kernel.outside_text.clone(),
            ImageId::Module(serial) => self.modules.identity(serial)?,
            ImageId::File(number) => self.files.get(number)?,
            ImageId::Vdso => self.files.vdso(),
            ImageId::Anonymous { region, tgid } => {
                let origin = memory("anon".into(), tgid, region.start, region.end);
                ImageIdentity::at_origin(
                    origin,
                    image.generating_process().map(build_id_of_process),
                )
            }
            ImageId::Java(ProcessId { tgid, .. }) => ImageIdentity::at_origin(
                memory(Image::JAVA.into(), tgid, 0, Image::KEYS_OF_NAMES),
                image.id_of_names(),
            ),
            ImageId::InitCode(module) => {
                let module = String::from_utf8_lossy(self.init_code.name_of(module)?);
                let origin = Image::Module(format!("[init:{module}]").into());
                ImageIdentity::at_origin(origin, image.id_of_names())
            }
            ImageId::Lowcore => {
                ImageIdentity::at_origin(Image::Module("[lowcore]".into()), image.id_of_names())
            }
            ImageId::Bpf => {
                ImageIdentity::at_origin(Image::Module("[bpf]".into()), image.id_of_names())
            }
            ImageId::Cut => ImageIdentity::at_origin(
                memory(Image::CUT.into(), 0, 0, Image::KEYS_OF_NAMES),
                image.id_of_names(),
            ),
            ImageId::Guest { tgid, tid, user } => ImageIdentity::at_origin(
                memory(self.guests.label(tgid, tid, user), tgid, 0, 0),
                None,
            ),
        })
    }
}
