// SPDX-License-Identifier: MIT OR Apache-2.0

//! Advice for a profile of a runtime that has not named its code.

use crate::{document::percent, Arrangement, ImageLoader, ImageName};
use oprofile_store::{Image, Profile};
use std::collections::BTreeMap;

/// The share of all samples, in per cent, from which advice is given.
const LEAST_SHARE: f64 = 2.0;
const PYTHONS_LOOP: &[u8] = b"_PyEval_EvalFrameDefault";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Runtime {
    Java,
    Node,
    Python,
}

impl Runtime {
    fn of_program(name: &[u8]) -> Option<Self> {
        match name {
            b"java" => Some(Self::Java),
            b"node" | b"nodejs" => Some(Self::Node),
            _ => None,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Java => {
                "Some Java code has no names, because its JVM could not be read. Record with sudo, \
                 or start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or \
                 OpenJ9 with -Xjit:perfTool."
            }
            Self::Node => {
                "For the names of JavaScript functions, run node with --perf-basic-prof \
                 --interpreted-frames-native-stack."
            }
            Self::Python => {
                "For the names of Python functions, run Python 3.12 or later with -X perf, and \
                 record callers with operf -g."
            }
        }
    }
}

/// A line for each runtime that has a fair share of the samples, and could name its code.
pub fn advice(arrangement: &Arrangement, images: &mut ImageLoader) -> Vec<&'static str> {
    let (mut unnamed, mut total) = (BTreeMap::<_, u64>::new(), 0u64);
    for (_, file) in arrangement.files() {
        let sampled = images.of_samples(file);
        let (image, program) = (&sampled.image, ImageName::from(&file.name.application));
        let generator = Runtime::of_program(program.part(false).as_encoded_bytes());
        let generator =
            generator.filter(|_| is_generated(&file.name.image) && image.symbols().is_empty());
        for (key, count) in file.counts() {
            total = total.saturating_add(count);
            let symbol = sampled
                .symbol_index(key)
                .map(|index| &image.symbols()[index]);
            let is_python = symbol.is_some_and(|symbol| symbol.raw_name == PYTHONS_LOOP);
            if let Some(runtime) = generator.or(is_python.then_some(Runtime::Python)) {
                let sum = unnamed.entry(runtime).or_default();
                *sum = sum.saturating_add(count);
            }
        }
    }
    // Python's functions are only ever callers, so its samples do not tell whether it has named them.
    if unnamed.contains_key(&Runtime::Python)
        && arrangement
            .selection
            .profiles
            .iter()
            .any(has_generated_names)
    {
        unnamed.remove(&Runtime::Python);
    }
    unnamed.retain(|_, count| percent(*count, total) >= LEAST_SHARE);
    unnamed.into_keys().map(Runtime::advice).collect()
}

fn has_generated_names(profile: &Profile) -> bool {
    let builds = profile.manifest().ok().flatten().unwrap_or_default().builds;
    let mut generated = builds.values().filter(|build| is_generated(&build.origin));
    generated.any(|build| profile.symbols_file(&build.id).exists())
}

fn is_generated(image: &Image) -> bool {
    matches!(image, Image::Anonymous { label, .. } if label == "anon")
}
