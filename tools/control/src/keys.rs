// SPDX-License-Identifier: MIT OR Apache-2.0

//! The keys of `daemonrc`, and the options of opcontrol that set them.

use crate::daemonrc::Daemonrc;
use oprofile_backend_oprofilefs::Knob;

/// The session directory.
pub const SESSION_DIR: &str = "SESSION_DIR";
/// The kernel's image, or `none`.
pub const VMLINUX: &str = "VMLINUX";
/// Where the kernel's code lies.
pub const KERNEL_RANGE: &str = "KERNEL_RANGE";
/// The boot that [`KERNEL_RANGE`] was given in. KASLR moves the kernel at each.
pub const KERNEL_RANGE_BOOT: &str = "KERNEL_RANGE_BOOT";
/// The number of events.
pub const NR_CHOSEN: &str = "NR_CHOSEN";
/// The first event. [`event_key`] gives the keys of the others.
pub const EVENT: &str = "CHOSEN_EVENTS_0";
/// The groups of counters, with spaces between them.
pub const GROUPS: &str = "CHOSEN_GROUPS";
/// The milliseconds after which a quiet group gives way.
pub const GROUP_TIMEOUT: &str = "GROUP_TIMEOUT";
/// The back end.
pub const BACKEND: &str = "BACKEND";
/// The kind of source.
pub const MODE: &str = "SAMPLING_MODE";
/// The samples a second on each CPU.
pub const RATE: &str = "SAMPLING_RATE";
/// The only images that are wanted, with commas between them.
pub const IMAGE_FILTER: &str = "IMAGE_FILTER";
/// The MiB that copies of images may take.
pub const IMAGE_CACHE: &str = "IMAGE_CACHE";
/// The most callers of a sample.
pub const CALLGRAPH: &str = "CALLGRAPH";
/// Xen's image, which can only be `none`.
pub const XENIMAGE: &str = "XENIMAGE";

/// The keys that hold paths, with their options.
pub(crate) const PATHS: [(&str, &str); 4] = [
    (SESSION_DIR, "--session-dir"),
    (VMLINUX, "--vmlinux"),
    (IMAGE_FILTER, "--image"),
    ("SEND_HEADERS", "--send-headers"),
];

/// The kinds of `--separate`. Each has a key, an option of the daemon and a word in `--status`.
pub const SEPARATIONS: [(&str, &str, &str); 4] = [
    ("SEPARATE_LIB", "--separate-lib", "library"),
    ("SEPARATE_KERNEL", "--separate-kernel", " kernel"),
    ("SEPARATE_THREAD", "--separate-thread", " thread"),
    ("SEPARATE_CPU", "--separate-cpu", " cpu"),
];

/// Settings that go to our own daemon as they are: a key, and the option of both programs.
pub const DAEMON_OPTIONS: [(&str, &str); 8] = [
    ("STACK_COPY", "--stack-copy"),
    ("ROTATE", "--rotate"),
    ("KEEP", "--keep"),
    ("SEND", "--send"),
    ("SEND_LABELS", "--send-labels"),
    ("SEND_HEADERS", "--send-headers"),
    ("SEND_USER", "--send-user"),
    ("SEND_SPOOL", "--send-spool"),
];

/// A size that is written to a knob as it is, unless it is 0.
pub struct SizeSetting {
    /// The key in `daemonrc`.
    pub key: &'static str,
    /// The option of opcontrol.
    pub option: &'static str,
    /// The knob that gets the size.
    pub knob: Knob,
    /// The size's name in `--status`.
    pub label: &'static str,
}

/// The sizes of the event buffer, its watershed, each CPU's queue and each CPU's ring.
pub static SIZES: [SizeSetting; 4] = [
    SizeSetting {
        key: "BUF_SIZE",
        option: "--buffer-size",
        knob: Knob::BufferSize,
        label: "Buffer size",
    },
    SizeSetting {
        key: "BUF_WATERSHED",
        option: "--buffer-watershed",
        knob: Knob::Watershed,
        label: "CPU buffer watershed",
    },
    SizeSetting {
        key: "CPU_BUF_SIZE",
        option: "--cpu-buffer-size",
        knob: Knob::QueueSize,
        label: "CPU buffer size",
    },
    SizeSetting {
        key: "S390_HW_SAMPLER_BUFSIZE",
        option: "--s390hwsampbufsize",
        knob: Knob::HardwareTables,
        label: "System z hardware sampling buffer size (in 2MB areas)",
    },
];

/// The key of the event with this index.
pub fn event_key(index: u64) -> String {
    format!("CHOSEN_EVENTS_{index}")
}

/// A sentence about each key that neither OProfile's opcontrol nor ours would write.
pub(crate) fn unknown_keys(rc: &Daemonrc) -> Vec<String> {
    let mut known = vec![
        KERNEL_RANGE,
        KERNEL_RANGE_BOOT,
        NR_CHOSEN,
        EVENT,
        GROUPS,
        GROUP_TIMEOUT,
        BACKEND,
        MODE,
        RATE,
        IMAGE_CACHE,
        CALLGRAPH,
        XENIMAGE,
        // Only OProfile's own opcontrol uses these two.
        "XEN_RANGE",
        "NOTE_SIZE",
    ];
    known.extend(PATHS.map(|(key, _)| key));
    known.extend(SEPARATIONS.map(|(key, ..)| key));
    known.extend(DAEMON_OPTIONS.map(|(key, _)| key));
    known.extend(SIZES.iter().map(|size| size.key));
    let is_event = |key: &str| {
        let index = key.rsplit('_').next().and_then(|index| index.parse().ok());
        index.is_some_and(|index| key == event_key(index))
    };
    let unknown = rc
        .keys()
        .filter(|key| !known.contains(key) && !is_event(key));
    let sentence = |key| {
        let likeness = known
            .iter()
            .map(|known| (strsim::jaro_winkler(key, known), known));
        let nearest = likeness.max_by(|left, right| left.0.total_cmp(&right.0));
        let remedy = match nearest {
            Some((0.85.., nearest)) => format!("If you mean {nearest}, write that"),
            _ => "Remove its line, and set what you mean with an option of opcontrol".into(),
        };
        format!("{key} is no setting, and is ignored. {remedy}")
    };
    unknown.map(sentence).collect()
}
