// SPDX-License-Identifier: MIT OR Apache-2.0

//! A batch for back ends that decode their records as they read them.

use crate::{Batch, Progress, Record, Records};
use std::{convert::Infallible, slice};

/// Records that need no more decoding, and what has been delivered in full by their end.
pub struct DecodedBatch(pub Vec<Record>, pub Progress);

impl Batch for DecodedBatch {
    fn records(&self) -> impl Records {
        Copies(self.0.iter())
    }

    fn size(&self) -> usize {
        let copies = self.0.iter().map(|record| match record {
            Record::Stack(stack) => stack.bytes.len(),
            _ => 0,
        });
        size_of_val(&self.0[..]) + copies.sum::<usize>()
    }

    fn progress(&self) -> Progress {
        self.1
    }
}

struct Copies<'a>(slice::Iter<'a, Record>);

impl Iterator for Copies<'_> {
    type Item = Result<Record, Infallible>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().cloned().map(Ok)
    }
}

impl Records for Copies<'_> {
    type Error = Infallible;
}
