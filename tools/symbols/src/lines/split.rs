// SPDX-License-Identifier: MIT OR Apache-2.0

//! The units that `-gsplit-dwarf` leaves in `.dwo` files, or that `dwp` has packed into one file.

use super::sections::{read_section, Section};
use crate::DebugSearch;
use addr2line::SplitDwarfLoad;
use gimli::{Dwarf, DwarfPackage, SectionId};
use std::{
    cell::{Cell, OnceCell},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Finds the split units of one image. Each is checked by its id.
pub(crate) struct SplitUnits {
    image: PathBuf,
    /// The file that has the skeletons of the units: the image, or its debug file.
    dwarf: PathBuf,
    search: DebugSearch,
    packages: OnceCell<Vec<DwarfPackage<Section>>>,
    has_warned: Cell<bool>,
}

fn package_of(file: &Path) -> PathBuf {
    [file.as_os_str(), ".dwp".as_ref()]
        .join(OsStr::new(""))
        .into()
}

impl SplitUnits {
    pub fn new(image: &Path, dwarf: &Path, search: &DebugSearch) -> Self {
        Self {
            image: image.into(),
            dwarf: dwarf.into(),
            search: search.clone(),
            packages: OnceCell::new(),
            has_warned: Cell::new(false),
        }
    }

    fn package_files(&self) -> Vec<PathBuf> {
        let beside = [&self.image, &self.dwarf].map(|file| package_of(file));
        let named = beside[0]
            .file_name()
            .and_then(|name| self.search.files.get(name));
        let mut paths = [&beside[..], named.map_or(&[], Vec::as_slice)].concat();
        paths.retain(|path| path.is_file());
        paths.dedup();
        paths
    }

    /// The first package that there is, and its name beside the image.
    pub fn package_file(&self) -> Option<(PathBuf, PathBuf)> {
        let name = package_of(self.image.file_name()?.as_ref());
        Some((self.package_files().into_iter().next()?, name))
    }

    // addr2line takes an `Arc`, even of sections that stay in one thread.
    #[allow(clippy::arc_with_non_send_sync)]
    pub(super) fn load(&self, wanted: &SplitDwarfLoad<Section>) -> Option<Arc<Dwarf<Section>>> {
        let packages = self.packages.get_or_init(|| {
            let paths = self.package_files();
            paths.iter().filter_map(|path| read_package(path)).collect()
        });
        let packed =
            |package: &DwarfPackage<_>| package.find_cu(wanted.dwo_id, &wanted.parent).ok()?;
        let unit = packages.iter().find_map(packed);
        unit.or_else(|| self.load_own_file(wanted)).map(Arc::new)
    }

    fn load_own_file(&self, wanted: &SplitDwarfLoad<Section>) -> Option<Dwarf<Section>> {
        let parts = [&wanted.comp_dir, &wanted.path].into_iter().flatten();
        let path = PathBuf::from_iter(parts.map(|part| OsStr::from_bytes(part.bytes())));
        let read = |path: &PathBuf| {
            let mut dwarf = Dwarf::load(|id| read_section(path, id, true)).ok()?;
            dwarf.make_dwo(&wanted.parent);
            let id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
            (id == Some(wanted.dwo_id)).then_some(dwarf)
        };
        let found = self
            .search
            .by_path(&path, &self.image)
            .iter()
            .find_map(read);
        if found.is_none() && !self.has_warned.replace(true) {
            log::warn!(
                "some inlined functions of {:?} have no names, because no {path:?} of this build \
                 can be read. Say where one is with -p or --root.",
                self.image
            );
        }
        found
    }
}

fn read_package(path: &Path) -> Option<DwarfPackage<Section>> {
    // A package has no table of addresses, so this is empty and has the file's byte order.
    let empty = read_section(path, SectionId::DebugAddr, true).ok()?;
    DwarfPackage::load(|id| read_section(path, id, true), empty).ok()
}
