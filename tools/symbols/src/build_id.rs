// SPDX-License-Identifier: MIT OR Apache-2.0

//! Telling builds apart.

use crate::Error;
use object::{
    elf::{FileHeader32, FileHeader64, ELF_NOTE_GNU, NT_GNU_BUILD_ID},
    read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader},
    Endianness, FileKind, ReadCache,
};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek},
    path::Path,
};

// The daemon identifies whatever any user runs, and a sparse file can claim any size.
const MAX_HEADERS: usize = 1 << 18;
const MAX_NOTES_LENGTH: u64 = 64 << 10;
pub(crate) const MAX_CHECKSUMMED_LENGTH: u64 = 1 << 30;

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `id` in hexadecimal, unless it is a placeholder: all zeros, or of an implausible length.
pub fn meaningful_id(id: &[u8]) -> Option<String> {
    ((8..=64).contains(&id.len()) && id.iter().any(|&byte| byte != 0)).then(|| hex(id))
}

/// The build id that an ELF file has in its notes, in hexadecimal.
pub fn noted_build_id(file: &File) -> Result<Option<String>, Error> {
    let data = ReadCache::new(file.try_clone()?);
    match FileKind::parse(&data)? {
        FileKind::Elf32 => noted_id::<FileHeader32<Endianness>>(&data),
        _ => noted_id::<FileHeader64<Endianness>>(&data),
    }
}

/// The build id of an ELF file in hexadecimal or, if it has none, `CHECKSUM-LENGTH`.
pub fn identify(mut file: &File) -> Result<String, Error> {
    if let Some(id) = noted_build_id(file)? {
        return Ok(id);
    }
    if file.metadata()?.len() > MAX_CHECKSUMMED_LENGTH {
        return Err(io::Error::other("it has no build id, and is too long for a checksum").into());
    }
    file.rewind()?;
    let (mut reader, mut checksum) = (
        BufReader::new(io::Read::take(file, MAX_CHECKSUMMED_LENGTH)),
        crc32fast::Hasher::new(),
    );
    while let bytes @ [_, ..] = reader.fill_buf()? {
        checksum.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    let length = file.stream_position()?;
    Ok(format!("{:08x}-{length:x}", checksum.finalize()))
}

/// The build id in a file's notes. Sections come first, because a debug file's segments are empty,
/// and a module has none.
fn noted_id<Header: FileHeader>(data: &ReadCache<File>) -> Result<Option<String>, Error> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let is_few = |count: object::Result<usize>| count.is_ok_and(|count| count <= MAX_HEADERS);

    let sections = is_few(header.shnum(endian, data)).then(|| header.section_headers(endian, data));
    let sections = sections.into_iter().flatten().flatten();
    let sections = sections.filter(|section| section.sh_size(endian).into() <= MAX_NOTES_LENGTH);
    let segments = is_few(header.phnum(endian, data)).then(|| header.program_headers(endian, data));
    let segments = segments.into_iter().flatten().flatten();
    let segments = segments.filter(|segment| segment.p_filesz(endian).into() <= MAX_NOTES_LENGTH);
    let notes = sections.filter_map(|section| section.notes(endian, data).ok()?);
    let notes = notes.chain(segments.filter_map(|segment| segment.notes(endian, data).ok()?));
    Ok(notes.take(64).find_map(|notes| find_id(notes, endian)))
}

fn find_id<Header: FileHeader>(
    mut notes: NoteIterator<'_, Header>,
    endian: Header::Endian,
) -> Option<String> {
    while let Some(note) = notes.next().ok()? {
        if note.name() == ELF_NOTE_GNU && note.n_type(endian) == NT_GNU_BUILD_ID {
            return meaningful_id(note.desc());
        }
    }
    None
}

/// The build id of the file at `path`, which may be compressed. See [`identify`].
pub fn identify_path(path: &Path) -> Result<String, Error> {
    match crate::compressed::unpack(path)? {
        Some(plain) => identify(plain.as_file()),
        None => identify(&crate::open_regular(path)?),
    }
}

/// The build id among the running kernel's or a module's ELF notes, as sysfs shows them.
pub fn identify_notes(notes: &[u8]) -> Option<String> {
    let endian = Endianness::default();
    let notes = NoteIterator::<FileHeader64<Endianness>>::new(endian, 4, notes);
    find_id(notes.ok()?, endian)
}
