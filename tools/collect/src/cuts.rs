// SPDX-License-Identifier: MIT OR Apache-2.0

//! The marked roots that stacks hang under when they are cut.

use oprofile_record::{Cause, Code, Site};
use oprofile_unwind::End;

/// Why a stack is cut. The number is the root's key in profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cut {
    BeyondCopy = 1,
    TooDeep = 2,
    UnknownFrame = 3,
    NoCopy = 4,
    Unreadable = 5,
    /// The timer has taken no stack in the function of a hardware sample.
    Unseen = 6,
}

impl Cut {
    const ALL: [Self; 6] = [
        Self::Unseen,
        Self::Unreadable,
        Self::BeyondCopy,
        Self::TooDeep,
        Self::UnknownFrame,
        Self::NoCopy,
    ];

    pub fn with_key(key: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|cut| *cut as u64 == key)
    }

    pub fn at(end: End) -> Option<Self> {
        match end {
            End::Whole | End::OtherStack => None,
            End::BeyondCopy => Some(Self::BeyondCopy),
            End::TooDeep => Some(Self::TooDeep),
            End::UnknownFrame => Some(Self::UnknownFrame),
        }
    }

    /// The cause to count it under, unless the back end has counted it.
    pub fn cause(self) -> Option<&'static Cause> {
        match self {
            Self::BeyondCopy => Some(Cause::STACK_CUT_SHORT),
            Self::TooDeep => Some(Cause::STACK_TOO_DEEP),
            Self::UnknownFrame => Some(Cause::STACK_UNKNOWN_FRAME),
            Self::Unreadable => Some(Cause::STACK_DROPPED),
            Self::Unseen => Some(Cause::NO_STACK_SEEN),
            Self::NoCopy => None,
        }
    }

    /// The name of the root.
    pub fn name(self) -> &'static str {
        match self {
            Self::BeyondCopy => "[cut: beyond the copy]",
            Self::TooDeep => "[cut: too deep]",
            Self::UnknownFrame => "[cut: unknown frame]",
            Self::NoCopy => "[cut: no copy]",
            Self::Unreadable => "[cut: unreadable]",
            Self::Unseen => "[no stack seen]",
        }
    }

    pub fn site(self) -> Site {
        Site {
            code: Code::Cut,
            address: self as u64,
        }
    }
}
