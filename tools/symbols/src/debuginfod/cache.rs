// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where downloads are kept: elfutils' cache, which we only read, and our own.

use std::{
    env,
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

#[derive(Clone, Debug)]
pub struct DownloadCache {
    elfutils: PathBuf,
    own: PathBuf,
}

impl DownloadCache {
    pub fn from_environment() -> Option<Self> {
        let variable = |name| {
            Some(PathBuf::from(
                env::var_os(name).filter(|it| !it.is_empty())?,
            ))
        };
        if let Some(elfutils) = variable("DEBUGINFOD_CACHE_PATH") {
            // elfutils looks only in directories that are named after a build id.
            let own = elfutils.join("hwsampler");
            return Some(Self { elfutils, own });
        }
        let home = variable("HOME");
        let caches = variable("XDG_CACHE_HOME").or(home.as_ref().map(|it| it.join(".cache")))?;
        let old = home.map(|home| home.join(".debuginfod_client_cache"));
        Some(Self {
            elfutils: (old.filter(|old| old.exists())).unwrap_or(caches.join("debuginfod_client")),
            own: caches.join("hwsampler/debuginfod"),
        })
    }

    pub fn elfutils_path(&self, id: &str, name: &str) -> PathBuf {
        self.elfutils.join(id).join(name)
    }

    pub fn own_path(&self, id: &str, name: &str) -> PathBuf {
        self.own.join(id).join(name)
    }

    /// The time in one of the control files of elfutils' cache.
    fn setting(&self, name: &str, default_seconds: u64) -> Duration {
        let text = fs::read_to_string(self.elfutils.join(name)).unwrap_or_default();
        Duration::from_secs(text.trim().parse().unwrap_or(default_seconds))
    }

    /// Whether no server had the file a short while ago.
    pub fn is_recent_miss(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.len() == 0)
            && age(path).is_some_and(|age| age < self.setting("cache_miss_s", 600))
    }

    /// Makes the directory of `path`, and removes the files that have not been used for long.
    pub fn prepare(&self, path: &Path) -> io::Result<()> {
        // A report that is running may still need the files that it has just fetched.
        let longest = self.setting("max_unused_age_s", 604_800);
        let longest = longest.max(Duration::from_secs(3600));
        let list = |path: &Path| path.read_dir().into_iter().flatten().flatten();
        for build in list(&self.own) {
            for file in list(&build.path()) {
                // Whatever cannot be removed is tried again at the next download.
                if age(&file.path()).is_some_and(|age| age > longest) {
                    let _ = fs::remove_file(file.path()).and(fs::remove_dir(build.path()));
                }
            }
        }
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700);
        builder.create(path.parent().unwrap_or(path))
    }
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Keeps the file from being removed as unused. A failure costs another download at worst.
pub fn note_use(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Leaves an empty file, which records that no server has the real one. A failure costs another
/// request.
pub fn note_miss(path: &Path) {
    let _ = fs::remove_file(path);
    let _ = File::create_new(path);
}
