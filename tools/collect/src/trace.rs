// SPDX-License-Identifier: MIT OR Apache-2.0

//! One sample, and its callers as far as they are known.

use crate::cuts::Cut;
use oprofile_record::{Code, Sample, Site};

pub struct Trace {
    pub sample: Sample,
    /// Where the back end has found the sample. That of `sample` may stand for a Java method.
    pub instruction: Site,
    /// From the innermost on.
    pub callers: Vec<Site>,
    /// Whether the callers are those of a copy of the stack.
    pub is_unwound: bool,
    pub cut: Option<Cut>,
}

impl Trace {
    pub fn new(sample: Sample) -> Self {
        Self {
            sample,
            instruction: sample.site,
            callers: Vec::new(),
            is_unwound: false,
            cut: None,
        }
    }

    /// Whether the outermost function that is known lies in a program.
    pub fn reaches_program(&self) -> bool {
        let outermost = self.callers.last().unwrap_or(&self.sample.site);
        !matches!(outermost.code, Code::Kernel | Code::Guest { .. })
    }
}
