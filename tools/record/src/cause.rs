// SPDX-License-Identifier: MIT OR Apache-2.0

//! Every fate of a sample, and every cause of a gap, with the words that the tools have for it.
//!
//! To add a cause, add it here. The books, the status, the warnings and the page take it from here.

/// The classes of the counts in a profile's books: taken = recorded + idle + filtered + lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleClass {
    /// Samples in the sample files.
    Recorded,
    /// Samples of a waiting CPU.
    Idle,
    /// Samples that the user has not asked for.
    Filtered,
    /// All other samples.
    Lost,
    /// Counts that are not of samples.
    Incident,
}

impl SampleClass {
    /// The class of the count with this name. A name that a later version has added is a loss.
    pub fn of(name: &str) -> Self {
        Cause::named(name).map_or(Self::Lost, |cause| cause.class)
    }
}

/// What can become of a sample, or happen to a source.
#[derive(Debug, PartialEq, Eq)]
pub struct Cause {
    /// The count's name in the books and in the kernel's statistics.
    pub name: &'static str,
    /// The class that the count adds to.
    pub class: SampleClass,
    /// Whether only a call graph suffers from it.
    pub is_about_stacks: bool,
    /// The few words that follow the count in a list.
    pub label: &'static str,
    /// The text of the warning, where `<singular|plural>` agrees with the count.
    warning: &'static str,
}

impl Cause {
    /// The words that follow `count` in a warning, with the remedy. Empty if all is well.
    pub fn warning(&self, count: u64) -> String {
        // The pieces come in threes: common text, a singular and a plural.
        let unwanted = if count == 1 { 2 } else { 1 };
        let pieces = self.warning.split(['<', '|', '>']).enumerate();
        pieces
            .filter_map(|(place, piece)| (place % 3 != unwanted).then_some(piece))
            .collect()
    }
}

/// Why an unknown number of samples is missing.
#[derive(Debug, PartialEq, Eq)]
pub struct GapCause {
    /// The cause's name in the books.
    pub name: &'static str,
    /// What has happened, and the remedy.
    pub explanation: &'static str,
}

/// Declares a constant for each value of a type with a `name`, and a look-up by that name.
macro_rules! declare {
    ($kind:ident { $($(#[$doc:meta])* $constant:ident = $value:expr;)* }) => {
        impl $kind {
            $($(#[$doc])* pub const $constant: &'static Self = &$value;)*

            /// Every value, in the order in which the tools list them.
            pub const ALL: &'static [&'static Self] = &[$(Self::$constant),*];

            /// The value with this name in the books.
            pub fn named(name: &str) -> Option<&'static Self> {
                Self::ALL.iter().copied().find(|value| value.name == name)
            }
        }
    };
}

const fn cause(
    name: &'static str,
    class: SampleClass,
    label: &'static str,
    warning: &'static str,
) -> Cause {
    Cause {
        name,
        class,
        is_about_stacks: false,
        label,
        warning,
    }
}

const fn stack_cause(name: &'static str, label: &'static str, warning: &'static str) -> Cause {
    Cause {
        is_about_stacks: true,
        ..cause(name, SampleClass::Incident, label, warning)
    }
}

declare!(Cause {
    /// Samples in the sample files.
    RECORDED = cause("sample_recorded", SampleClass::Recorded, "recorded", "");
    /// Samples of a waiting CPU.
    IDLE = cause("sample_idle", SampleClass::Idle, "idle", "");
    /// Samples of a process or a mode that was not asked for.
    FILTERED = cause("sample_filtered", SampleClass::Filtered, "filtered", "");
    /// Samples of images that `--image` leaves out.
    FILTERED_BY_IMAGE = cause("sample_filtered_image", SampleClass::Filtered, "of other images", "");
    /// Samples for which a CPU's ring or queue had no room.
    QUEUE_FULL = cause(
        "sample_lost_overflow",
        SampleClass::Lost,
        "to a full CPU buffer",
        "<sample was|samples were> lost to a full CPU buffer; lower the rate or, under opcontrol, raise --s390hwsampbufsize for the hardware, and otherwise --cpu-buffer-size",
    );
    /// Samples for which the event buffer had no room.
    BUFFER_FULL = cause(
        "event_lost_overflow",
        SampleClass::Lost,
        "to a full event buffer",
        "<sample was|samples were> lost to a full event buffer; lower the rate or, under opcontrol, raise --buffer-size",
    );
    /// Samples for which one of perf's rings had no room.
    PERF_RING_FULL = cause(
        "sample_lost_perf_ring",
        SampleClass::Lost,
        "to a full ring",
        "<sample was|samples were> lost to a full ring; lower the rate, or allow larger rings with ulimit -l",
    );
    /// Samples of a task that had ended when perf took them from the sampling facility.
    TASK_GONE = cause(
        "sample_lost_task_gone",
        SampleClass::Lost,
        "of tasks that had gone",
        "<sample was|samples were> lost because <its|their> task had ended before perf drained the hardware; use the modules, profile a command, or choose -e TIMER",
    );
    /// Samples that perf has given no time, at an address whose code has just been replaced.
    CODE_REPLACED = cause(
        "sample_lost_code_replaced",
        SampleClass::Lost,
        "in code that was replaced",
        "<sample was|samples were> lost because perf cannot tell whether <it|they> came before or after <its|their> code was replaced; use the modules, or choose -e TIMER",
    );
    /// Samples whose address space is not known.
    NO_ADDRESS_SPACE = cause(
        "sample_lost_no_mm",
        SampleClass::Lost,
        "with no address space",
        "<sample was|samples were> lost because <its|their> address space is not known: memory was short, or a process kept its mappings locked or lay outside our pid namespace; free some memory, or profile from outside the container",
    );
    /// Samples that lie in no executable mapping.
    NO_MAPPING = cause(
        "sample_lost_no_mapping",
        SampleClass::Lost,
        "with no mapping",
        "<sample was|samples were> lost because <it lies|they lie> in no mapping of code; if a program moves its code with mremap, use the modules",
    );
    /// Samples of a file that could not be held for the collector.
    TOO_MANY_FILES = cause(
        "sample_lost_no_cookie",
        SampleClass::Lost,
        "to too many files",
        "<sample was|samples were> lost because more files were sampled than the daemon could look at; lower the rate",
    );
    /// Samples that the hardware has marked as invalid.
    INVALID = cause(
        "sample_invalid_eip",
        SampleClass::Lost,
        "invalid",
        "<sample was|samples were> lost because the hardware marked <it|them> as invalid, which no setting changes",
    );
    /// Samples of a virtual machine, which OProfile's own daemon cannot take.
    IN_GUEST = cause(
        "sample_guest",
        SampleClass::Lost,
        "in virtual machines",
        "<sample of a virtual machine was|samples of virtual machines were> lost because OProfile's own daemon cannot take <it|them>; use the oprofiled of these tools",
    );
    /// Occasions on which an unknown number of samples went missing.
    GAPS = cause(
        "sampling_gaps",
        SampleClass::Incident,
        "gaps of unknown size",
        "<gap|gaps> of unknown size interrupted sampling",
    );
    /// Occasions on which the kernel has throttled a counter.
    THROTTLED = cause(
        "counter_throttled",
        SampleClass::Incident,
        "times throttled",
        "<time|times> the kernel throttled a counter, which misses events; raise its count, or kernel.perf_event_max_sample_rate",
    );
    /// Occasions on which an event found no room on the PMU.
    NO_FREE_COUNTER = cause(
        "counter_unavailable",
        SampleClass::Incident,
        "times without a free counter",
        "<time|times> an event found no free counter, because others had pinned theirs; end those programs, or ask for fewer events",
    );
    /// Samples that the collector could not store.
    UNWRITTEN = cause(
        "sample_lost_unwritten",
        SampleClass::Lost,
        "not stored",
        "<sample|samples> could not be stored; oprofiled.log says why",
    );
    /// Hardware samples in a function that the timer has taken no stack in.
    NO_STACK_SEEN = cause("sample_without_stack", SampleClass::Incident, "samples without a stack seen", "");
    /// Stacks that are longer than their copy.
    STACK_CUT_SHORT = stack_cause(
        "backtrace_cut_short",
        "traces longer than their copy",
        "<stack was|stacks were> cut short where <its|their> copy ends; a --stack-copy below 65536, or a low ulimit -l, shortens that",
    );
    /// Stacks with more callers than are wanted.
    STACK_TOO_DEEP = stack_cause(
        "backtrace_too_deep",
        "traces cut by the depth",
        "<stack was|stacks were> cut short by the depth; opcontrol --callgraph=256 and operf -g keep the most callers",
    );
    /// Stacks with a frame that nothing describes.
    STACK_UNKNOWN_FRAME = stack_cause(
        "backtrace_unknown_frame",
        "traces cut by an unknown frame",
        "<stack was|stacks were> cut short in code without unwinding rules; if the function below the cut is yours, compile it with -fasynchronous-unwind-tables",
    );
    /// Stacks for which a buffer had no room, or which could not be read.
    STACK_DROPPED = stack_cause(
        "backtrace_aborted",
        "traces cut by a full buffer",
        "<stack was|stacks were> cut short by a full buffer, which a lower rate avoids, or because the kernel could not read <it|them> at that moment",
    );
    /// Stacks with a caller in no executable mapping.
    STACK_LEFT_CODE = stack_cause(
        "bt_lost_no_mapping",
        "traces cut by a missing mapping",
        "<stack was|stacks were> cut short at an address that lies in no mapping; --stack-copy=65536 finds callers without frame pointers",
    );
});

declare!(GapCause {
    /// The machine has dropped samples, and goes on.
    DROPPED = GapCause {
        name: "dropped",
        explanation: "the machine dropped an unknown number of samples",
    };
    /// The hardware has rejected its buffer.
    BROKEN_RING = GapCause {
        name: "broken_ring",
        explanation: "sampling ended, because the hardware rejected its buffer; start again",
    };
    /// The partition's authorization has been withdrawn.
    UNAUTHORIZED = GapCause {
        name: "unauthorized",
        explanation: "sampling ended, because the authorization was withdrawn; restore it and start again",
    };
    /// Another user has taken the sampling facility.
    TAKEN_OVER = GapCause {
        name: "taken_over",
        explanation: "sampling ended, because another user, such as perf, took the facility; end that and start again",
    };
    /// The CPU has refused its controls.
    REFUSED = GapCause {
        name: "refused",
        explanation: "sampling ended, because the CPU refused it; start again",
    };
    /// There was no memory for a CPU that came online.
    NO_MEMORY = GapCause {
        name: "no_memory",
        explanation: "the CPU came online, and there was no memory to sample it; start again",
    };
    /// The daemon has died with samples in its memory.
    DAEMON_DIED = GapCause {
        name: "daemon_died",
        explanation: "sampling ended unrecorded after this, because the daemon died",
    };
    /// The back end has a cause that these tools do not know.
    UNKNOWN = GapCause {
        name: "unknown",
        explanation: "sampling ended for a reason that only newer tools know",
    };
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_agrees_with_its_count() {
        let [one, two] = [1, 2].map(|count| Cause::NO_MAPPING.warning(count));
        assert!(one.starts_with("sample was lost because it lies in no mapping"));
        assert!(two.starts_with("samples were lost because they lie in no mapping"));
        for cause in Cause::ALL.iter().filter(|cause| !cause.warning.is_empty()) {
            let marks: String = cause.warning.matches(['<', '|', '>']).collect();
            assert!(marks.split_inclusive('>').all(|choice| choice == "<|>"));
            assert_ne!(cause.warning(1), cause.warning(2));
        }
    }
}
