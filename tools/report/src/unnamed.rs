// SPDX-License-Identifier: MIT OR Apache-2.0

//! Advice for a profile in which much code has lost its names.

use crate::{document::percent, text::printable_os, Arrangement, ImageLoader, ImageName};
use std::{cmp::Reverse, collections::BTreeMap, io::Read, path::Path};

/// The share of all samples, in per cent, from which advice is given.
const LEAST_SHARE: f64 = 10.0;
const MOST_IMAGES: usize = 4;
const LONGEST_OS_RELEASE: u64 = 64 << 10;

/// The samples that debug files would give names to.
///
/// Generated code, and an image whose file is missing or has changed, need other remedies and do not
/// count.
#[derive(Debug, Default)]
pub struct UnnamedCode {
    /// Each image's samples in functions without a name, or in no function.
    pub images: BTreeMap<ImageName, u64>,
    /// All samples of the profile.
    pub total: u64,
}

impl UnnamedCode {
    /// Counts the samples of all columns, whichever functions a report shows.
    pub fn new(arrangement: &Arrangement, images: &mut ImageLoader) -> Self {
        let mut found = Self::default();
        for (_, file) in arrangement
            .files()
            .filter(|(_, file)| file.callee.is_none())
        {
            let sampled = images.of_samples(file);
            let binary = sampled.image.binary.as_ref().filter(|binary| {
                sampled.is_sampled_build
                    && !binary.has_debug_info()
                    && !file.image.is_generated_code()
            });
            let mut unnamed = 0u64;
            for (key, count) in file.counts() {
                found.total = found.total.saturating_add(count);
                if binary.is_some_and(|it| it.table().find(key).is_none_or(|it| !it.is_named())) {
                    unnamed = unnamed.saturating_add(count);
                }
            }
            if unnamed > 0 {
                let sum = found.images.entry(file.image.clone()).or_default();
                *sum = sum.saturating_add(unnamed);
            }
        }
        found
    }

    /// Logs the advice for `arrangement`, if it needs any.
    pub fn note(arrangement: &Arrangement, images: &mut ImageLoader) {
        for line in Self::all_advice(arrangement, images) {
            log::info!("{line}");
        }
    }

    /// The lines that say how to get the names that `arrangement` lacks, of files and of runtimes.
    ///
    /// The distribution is that of the archive or the root, if it tells, and otherwise this machine's.
    pub fn all_advice(arrangement: &Arrangement, images: &mut ImageLoader) -> Vec<String> {
        let path = arrangement
            .selection
            .locator
            .source(Path::new("/etc/os-release"));
        let mut os_release = String::new();
        if let Ok(file) = oprofile_symbols::open_regular(&path) {
            _ = file
                .take(LONGEST_OS_RELEASE)
                .read_to_string(&mut os_release);
        }
        let of_files = Self::new(arrangement, images).advice(&os_release);
        let of_runtimes = crate::runtimes::advice(arrangement, images);
        of_files
            .into_iter()
            .chain(of_runtimes.into_iter().map(String::from))
            .collect()
    }

    /// One line of advice, if a tenth or more is unnamed. `os_release` is the text of that file.
    pub fn advice(&self, os_release: &str) -> Option<String> {
        let unnamed = self
            .images
            .values()
            .fold(0, |sum, count| count.saturating_add(sum));
        let share = Some(percent(unnamed, self.total)).filter(|&share| share >= LEAST_SHARE)?;
        let mut images = Vec::from_iter(&self.images);
        images.sort_by_key(|&(_, count)| Reverse(count));
        let largest = images.iter().take(MOST_IMAGES);
        let mut names =
            Vec::from_iter(largest.map(|(name, _)| printable_os(name.part(false)))).join(", ");
        if images.len() > MOST_IMAGES {
            names += &format!(" and {} more", images.len() - MOST_IMAGES);
        }
        Some(format!(
            "{share:.0} % of the samples lie in code without names, in {names}. For names, {}; do \
             not strip what you build yourself.",
            remedy(os_release)
        ))
    }
}

fn remedy(os_release: &str) -> &'static str {
    let words = |key| {
        let values = os_release
            .lines()
            .filter_map(move |line| line.strip_prefix(key));
        values.flat_map(|value| value.split(['"', '\'', ' ']))
    };
    let remedy = words("ID=").chain(words("ID_LIKE=")).find_map(|id| {
        Some(match id {
            "debian" => {
                "install the -dbgsym packages, or set DEBUGINFOD_URLS=https://debuginfod.debian.net"
            }
            "ubuntu" => {
                "install the -dbgsym packages, or set DEBUGINFOD_URLS=https://debuginfod.ubuntu.com"
            }
            "fedora" | "rhel" | "centos" => {
                "run dnf debuginfo-install PACKAGE, or set DEBUGINFOD_URLS"
            }
            "suse" | "opensuse" | "sles" => {
                "run zypper install PACKAGE-debuginfo, or set DEBUGINFOD_URLS"
            }
            _ => return None,
        })
    });
    remedy.unwrap_or("install the debug packages, or set DEBUGINFOD_URLS")
}

#[cfg(test)]
mod tests {
    use super::remedy;

    #[test]
    fn a_distribution_goes_by_its_own_id_before_those_of_its_relatives() {
        for (os_release, word) in [
            ("ID_LIKE=debian\nID=ubuntu\n", "ubuntu.com"),
            ("VERSION_ID=\"12\"\nID=debian\n", "debian.net"),
            ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n", "dnf"),
            ("ID='sles'\n", "zypper"),
            ("ID=alpine\nVARIANT_ID=debian\n", "the debug packages"),
        ] {
            assert!(remedy(os_release).contains(word), "{os_release}");
        }
    }
}
