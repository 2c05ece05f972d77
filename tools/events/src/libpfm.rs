// SPDX-License-Identifier: MIT OR Apache-2.0

//! libpfm4. It has one set of tables in use, chosen once for the whole process.
//!
//! The `pfm-sys` crate would need libclang, and builds a copy of the library for itself.

use crate::{perf::Attributes, CatalogueEntry, Encoding, Processor};
use anyhow::{ensure, Result};
use std::{
    env,
    ffi::{c_char, c_int, c_void, CStr, CString},
    iter, mem,
    sync::{Mutex, MutexGuard, PoisonError},
};

pub(crate) const WHY_MISSING: Option<&str> = None;

const SUCCESS: c_int = 0;
const OS_NONE: c_int = 0;
const OS_PERF_EVENT: c_int = 1;
const PMU_TYPE_CORE: c_int = 1;
const ATTRIBUTE_UNIT_MASK: c_int = 1;
const KERNEL_AND_USER: c_int = 0x1 | 0x8;
/// The most PMUs that libpfm4's event indices have room for.
const MAX_PMUS: c_int = 1024;
/// The bits `is_present` and `is_dfl` of a PMU's flags. C fills bit fields from a word's first byte
/// on.
const FLAGS: [u32; 2] = if cfg!(target_endian = "big") {
    [1 << 31, 1 << 30]
} else {
    [1, 2]
};

#[repr(C)]
struct PmuInfo {
    name: *const c_char,
    description: *const c_char,
    size: usize,
    pmu: c_int,
    kind: c_int,
    events: c_int,
    first_event: c_int,
    max_encoding: c_int,
    counters: c_int,
    fixed_counters: c_int,
    flags: u32,
}

/// libpfm4's description of an event or of an attribute. Both begin alike, and have the same size.
#[repr(C)]
struct PfmInfo<T> {
    name: *const c_char,
    description: *const c_char,
    equivalent: *const c_char,
    size: usize,
    code: u64,
    rest: T,
}

#[repr(C)]
struct EventRest {
    pmu: c_int,
    data_type: c_int,
    index: c_int,
    attributes: c_int,
    reserved: c_int,
    flags: u32,
}

#[repr(C)]
struct AttributeRest {
    kind: c_int,
    index: c_int,
    control: c_int,
    flags: u32,
    default: u64,
}

#[repr(C)]
struct EncodeRequest {
    attributes: *mut Attributes,
    full_name: *mut *mut c_char,
    size: usize,
    index: c_int,
    cpu: c_int,
    flags: c_int,
    padding: c_int,
}

#[link(name = "pfm")]
extern "C" {
    fn pfm_initialize() -> c_int;
    fn pfm_terminate();
    fn pfm_get_pmu_info(pmu: c_int, info: *mut PmuInfo) -> c_int;
    fn pfm_get_event_next(index: c_int) -> c_int;
    fn pfm_get_event_info(index: c_int, os: c_int, info: *mut PfmInfo<EventRest>) -> c_int;
    fn pfm_get_event_attr_info(
        event: c_int,
        index: c_int,
        os: c_int,
        info: *mut PfmInfo<AttributeRest>,
    ) -> c_int;
    fn pfm_get_os_event_encoding(
        name: *const c_char,
        levels: c_int,
        os: c_int,
        request: *mut c_void,
    ) -> c_int;
}

/// Serialises all calls, because libpfm4 has no lock of its own.
static LOCK: Mutex<()> = Mutex::new(());

fn lock() -> MutexGuard<'static, ()> {
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
///
/// `text` must be null or a C string.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: By the safety requirements.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    text.unwrap_or_default().into()
}

struct Pmu {
    processor: Processor,
    first_event: c_int,
    is_present: bool,
    is_default: bool,
}

/// The PMUs of processor cores, without those of caches, memory and other shared parts.
fn core_pmus() -> Vec<Pmu> {
    let _lock = lock();
    // SAFETY: We hold the lock. If this fails, so does each later call.
    unsafe { pfm_initialize() };
    (1..MAX_PMUS).filter_map(core_pmu).collect()
}

/// Describes the PMU with this number, if it is a core's. The caller holds the lock.
fn core_pmu(number: c_int) -> Option<Pmu> {
    // SAFETY: Zero is a valid `PmuInfo`, and the library checks the number. Its texts are static.
    let (mut info, name, description) = unsafe {
        let mut info: PmuInfo = mem::zeroed();
        (pfm_get_pmu_info(number, &mut info) == SUCCESS).then_some(())?;
        let (name, description) = (owned(info.name), owned(info.description));
        (info, name, description)
    };
    // The 970's tables state neither their kind nor their eight counters.
    if name.starts_with("ppc970") {
        (info.kind, info.counters) = (PMU_TYPE_CORE, 8);
    }
    (info.kind == PMU_TYPE_CORE).then(|| Pmu {
        processor: Processor {
            name,
            description,
            counters: usize::try_from(info.counters + info.fixed_counters).unwrap_or(0),
        },
        first_event: info.first_event,
        is_present: info.flags & FLAGS[0] != 0,
        is_default: info.flags & FLAGS[1] != 0,
    })
}

pub(crate) struct Libpfm {
    /// The machine's PMUs. Its own comes before one that it shares with its whole architecture.
    pmus: Vec<Pmu>,
}

impl Libpfm {
    /// Loads the tables of the CPU called `name`, or else of this machine.
    ///
    /// `name` must be one of [`Libpfm::known`], and no other thread may be running then.
    pub(crate) fn open(name: Option<&str>) -> Result<Self> {
        if let Some(name) = name {
            let _lock = lock();
            // SAFETY: We hold the lock. The next use initialises the library again.
            unsafe { pfm_terminate() };
            env::set_var("LIBPFM_FORCE_PMU", name);
        }
        let mut pmus = core_pmus();
        pmus.retain(|pmu| pmu.is_present && name.is_none_or(|name| pmu.processor.name == name));
        pmus.sort_by_key(|pmu| !pmu.is_default);
        ensure!(
            name.is_none() || !pmus.is_empty(),
            "libpfm4 cannot use its table for {:?} on this machine",
            name.unwrap_or_default()
        );
        Ok(Self { pmus })
    }

    pub(crate) fn known() -> Vec<Processor> {
        core_pmus().into_iter().map(|pmu| pmu.processor).collect()
    }

    pub(crate) fn processor(&self) -> Option<Processor> {
        self.pmus.first().map(|pmu| pmu.processor.clone())
    }

    pub(crate) fn entries(&self) -> Vec<CatalogueEntry> {
        let _lock = lock();
        // SAFETY: We hold the lock, and the library checks each index.
        let next = |&index: &c_int| Some(unsafe { pfm_get_event_next(index) });
        let indices = self.pmus.iter().flat_map(|pmu| {
            iter::successors(Some(pmu.first_event), next).take_while(|&index| index >= 0)
        });
        indices.filter_map(entry).collect()
    }

    /// Encodes an event for perf. `name` may have a unit mask after a colon.
    pub(crate) fn encode(&self, name: &str) -> Option<Encoding> {
        let _lock = lock();
        self.pmus.iter().find_map(|pmu| {
            let name = CString::new(format!("{}::{name}", pmu.processor.name)).ok()?;
            let mut attributes = Attributes::default();
            // SAFETY: We hold the lock. Zero is a valid request, and all pointers outlive the call.
            let result = unsafe {
                let mut request = EncodeRequest {
                    attributes: &mut attributes,
                    ..mem::zeroed()
                };
                let request = (&raw mut request).cast();
                pfm_get_os_event_encoding(name.as_ptr(), KERNEL_AND_USER, OS_PERF_EVENT, request)
            };
            (result == SUCCESS).then(|| attributes.encoding())
        })
    }
}

/// # Safety
///
/// Zero must be a valid `T`, and `fill` must leave static C strings if it succeeds.
unsafe fn describe<T>(fill: impl FnOnce(&mut PfmInfo<T>) -> c_int) -> Option<(CatalogueEntry, T)> {
    // SAFETY: By the safety requirements.
    let mut info: PfmInfo<T> = unsafe { mem::zeroed() };
    (fill(&mut info) == SUCCESS).then_some(())?;
    // SAFETY: By the safety requirements.
    let (name, description) = unsafe { (owned(info.name), owned(info.description)) };
    let entry = CatalogueEntry {
        name,
        description,
        code: info.code,
        masks: Vec::new(),
    };
    Some((entry, info.rest))
}

/// Describes the event at `index`, with its unit masks. The caller holds the lock.
fn entry(index: c_int) -> Option<CatalogueEntry> {
    // SAFETY: The rest is integers, the library checks the index, and its texts are static.
    let (event, rest) = unsafe { describe(|info| pfm_get_event_info(index, OS_NONE, info)) }?;
    let attributes = (0..rest.attributes).filter_map(|attribute| {
        // SAFETY: The rest is integers, the library checks both indices, and its texts are static.
        unsafe { describe(|info| pfm_get_event_attr_info(index, attribute, OS_NONE, info)) }
    });
    let masks = attributes.filter(|(_, rest)| rest.kind == ATTRIBUTE_UNIT_MASK);
    Some(CatalogueEntry {
        masks: masks.map(|(mask, _)| mask).collect(),
        ..event
    })
}
