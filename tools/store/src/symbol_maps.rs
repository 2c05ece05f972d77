// SPDX-License-Identifier: MIT OR Apache-2.0

//! The saved functions of kernels and modules. They are most of a short profile, and so are compressed.

use crate::{error::at, BuildId, Error, SessionDir};
use flate2::{read::GzDecoder, write::GzEncoder, Compression};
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

    /// Saves the text of a symbol map.
    pub fn save_symbols(&self, id: &BuildId, text: &[u8]) -> Result<(), Error> {
        let path = self.packed_symbols_file(id);
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        let packed = packer.write_all(text).and_then(|()| packer.finish());
        self.write(&path, &packed.map_err(at(&path))?)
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
