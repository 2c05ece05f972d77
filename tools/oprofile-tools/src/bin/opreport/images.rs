// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the symbols of the very build that was sampled.

use anyhow::{ensure, Context, Result};
use oprofile_store::{Header, Image};
use oprofile_symbols::{Keys, SymbolTable};
use oprofile_tools::text::printable;
use std::{
    collections::HashMap,
    ffi::OsStr,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

pub struct Images {
    module_directories: Vec<PathBuf>,
    tables: HashMap<(Image, u64), SymbolTable>,
}

impl Images {
    pub fn new(module_directories: Vec<PathBuf>) -> Self {
        Self {
            module_directories,
            tables: HashMap::new(),
        }
    }

    /// An image that has gone or changed gets a warning and no symbols, and so keeps its counts.
    pub fn symbols(&mut self, image: &Image, header: &Header) -> &SymbolTable {
        self.tables
            .entry((image.clone(), header.mtime))
            .or_insert_with(|| {
                let (name, table) = match image {
                    Image::File(path) => (path.as_os_str(), load_file(path, header)),
                    Image::Module(name) => (
                        name.as_os_str(),
                        load_module(name, &self.module_directories),
                    ),
                    Image::UnknownKernel | Image::Anonymous { .. } => {
                        return SymbolTable::default()
                    }
                };
                table.unwrap_or_else(|error| {
                    eprintln!("warning: {} {error:#}", printable(name.as_bytes()));
                    SymbolTable::default()
                })
            })
    }
}

fn load_file(path: &Path, header: &Header) -> Result<SymbolTable> {
    let mtime = path.metadata().ok().context("could not be found.")?.mtime() as u64;
    ensure!(
        header.mtime == 0 || header.mtime == mtime,
        "has changed since it was sampled; profile it again to get names."
    );
    let keys = if header.is_kernel {
        Keys::Text
    } else {
        Keys::File
    };
    SymbolTable::load(path, keys).context("gives no symbols")
}

fn load_module(name: &OsStr, directories: &[PathBuf]) -> Result<SymbolTable> {
    let wanted = format!("{}.ko", name.to_string_lossy());
    let mut files = directories.iter().flat_map(WalkDir::new).flatten();
    let file = files.find(|file| file.file_name().to_string_lossy().replace('-', "_") == wanted);
    let file = file.context("could not be found. Give the modules' directory with -p.")?;
    SymbolTable::load(file.path(), Keys::Text).context("gives no symbols")
}
