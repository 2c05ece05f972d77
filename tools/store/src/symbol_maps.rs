// SPDX-License-Identifier: MIT OR Apache-2.0

//! The saved functions of kernels and modules. They are most of a short profile, and so are compressed.

use crate::{error::at, BuildId, Error, SessionDir};
use flate2::{read::GzDecoder, Compression, GzBuilder};
use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

const EXTENSION: &str = "gz";
const LONGEST: u64 = 1 << 30;

impl SessionDir {
    /// Where [`SessionDir::save_symbols`] puts a build's functions.
    pub fn packed_symbols_file(&self, id: &BuildId) -> PathBuf {
        self.symbols_file(id).with_extension(EXTENSION)
    }

    /// Saves the text of a symbol map, which covers `length` bytes of code.
    pub fn save_symbols(&self, id: &BuildId, text: &[u8], length: u64) -> Result<(), Error> {
        let path = self.packed_symbols_file(id);
        let header = GzBuilder::new().comment(format!("{length:x}"));
        let mut packer = header.write(Vec::new(), Compression::new(2));
        let packed = packer.write_all(text).and_then(|()| packer.finish());
        self.write(&path, &packed.map_err(at(&path))?)
    }

    /// The length that a build's functions were saved with. Each start asks, so nothing is unpacked.
    pub fn saved_code_length(&self, id: &BuildId) -> Option<u64> {
        let file = GzDecoder::new(self.tree().open(&self.packed_symbols_file(id)).ok()?);
        u64::from_str_radix(str::from_utf8(file.header()?.comment()?).ok()?, 16).ok()
    }
}

/// The text of the symbol map `file`, which was opened at `path`.
pub fn read_symbols(path: &Path, file: impl Read) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    match path.extension() == Some(EXTENSION.as_ref()) {
        true => GzDecoder::new(file).take(LONGEST).read_to_end(&mut text),
        false => file.take(LONGEST).read_to_end(&mut text),
    }?;
    Ok(text)
}
