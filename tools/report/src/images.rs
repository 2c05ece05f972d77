// SPDX-License-Identifier: MIT OR Apache-2.0

//! Opening each image once, and knowing whether it is the build that was sampled.

use crate::{text::printable, ImageFile, ImageLocator, ImageName, SelectedFile};
use oprofile_demangle::Demangling;
use oprofile_store::{BuildId, Image};
use oprofile_symbols::{demangle, identify_path, Binary, KeyBase, Symbol, SymbolMap, SymbolTable};
use std::{
    cell::{Cell, OnceCell},
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    rc::Rc,
};

/// An image, with whichever of its file and its symbols could be found.
pub struct LoadedImage {
    /// The image's name in reports.
    pub name: ImageName,
    /// The image's file, if one was found.
    pub file: Option<ImageFile>,
    /// The contents of the file, if it is ELF.
    pub binary: Option<Binary>,
    /// The path of the symbol map that the daemon has saved for the image, and the functions in it.
    pub symbol_map: Option<(PathBuf, SymbolTable)>,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
    mtime: Option<u64>,
    /// Whether any of the image's samples are of another build than the file that was found.
    has_changed: Cell<bool>,
    /// The address of key 0, if the image is anonymous memory.
    start: Cell<u64>,
    demangling: Demangling,
    /// For each function, the name to show.
    function_names: Vec<OnceCell<String>>,
    /// For each function of generated code, the first with its name. A JIT compiler makes several.
    first_namesakes: Vec<usize>,
}

impl LoadedImage {
    /// The image's functions, sorted by key.
    pub fn symbols(&self) -> &[Symbol] {
        self.table().map_or(&[], |table| table.symbols())
    }

    /// The modification time of the sampled build, in seconds since 1970, if it is known.
    pub fn built_at(&self) -> Option<u64> {
        let recorded = self.name.recorded().map(|recorded| recorded.build.mtime);
        recorded.or(self.mtime).filter(|time| *time != 0)
    }

    /// The id of the sampled build or, if that is not on record, of the file that was found.
    pub(crate) fn build_id(&self) -> Option<String> {
        let recorded = self.name.build_id().map(BuildId::to_string);
        let file = self.file.as_ref().filter(|_| !self.has_changed());
        recorded.or_else(|| identify_path(&file?.path).ok())
    }

    /// Sets the address of key 0, for anonymous memory.
    pub(crate) fn set_start(&self, address: u64) {
        self.start.set(address);
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.has_changed.get()
    }

    pub(crate) fn table(&self) -> Option<&SymbolTable> {
        let listed = self.symbol_map.as_ref().map(|(_, table)| table);
        self.binary.as_ref().map(Binary::table).or(listed)
    }

    pub(crate) fn function_name(&self, index: usize) -> &str {
        let image = self.name.part(false).as_encoded_bytes();
        let name = || printable(&self.symbols()[index].name_in(image, self.demangling));
        self.function_names[index].get_or_init(name)
    }

    /// The address of `key`. Without the file that was sampled, only the key is known.
    pub(crate) fn address_of(&self, key: u64) -> u64 {
        match &self.binary {
            Some(_) if self.has_changed.get() => key,
            Some(binary) => binary.table().loaded_address(key).unwrap_or(key),
            None if self.name.has_file() => key,
            None => key.wrapping_add(self.start.get()),
        }
    }

    pub(crate) fn shown(&self, raw_name: &[u8]) -> String {
        printable(&demangle(raw_name, self.demangling))
    }
}

/// A loaded image, and whether its symbols can be trusted for a set of samples.
#[derive(Clone)]
pub struct SampledImage {
    /// The image.
    pub image: Rc<LoadedImage>,
    /// Whether the loaded file is the build that was sampled. If not, the samples get no names.
    pub is_sampled_build: bool,
}

impl SampledImage {
    /// The index of the symbol that covers `key`.
    pub(crate) fn symbol_index(&self, key: u64) -> Option<usize> {
        let table = self.image.table().filter(|_| self.is_sampled_build)?;
        let index = table.position(key)?;
        Some(*self.image.first_namesakes.get(index).unwrap_or(&index))
    }
}

/// Opens each image of a report once. An image that has gone or changed gets a warning, and keeps
/// its counts.
pub struct ImageLoader {
    locator: Rc<ImageLocator>,
    demangling: Demangling,
    loaded: HashMap<ImageName, Rc<LoadedImage>>,
    /// The parsed symbol maps, by path. All anonymous regions of a process share one.
    symbol_maps: HashMap<PathBuf, SymbolMap>,
}

impl ImageLoader {
    /// Makes a loader that finds files with `locator`. Each is opened at its first use.
    pub fn new(locator: &Rc<ImageLocator>, demangling: Demangling) -> Self {
        Self {
            locator: Rc::clone(locator),
            demangling,
            loaded: HashMap::new(),
            symbol_maps: HashMap::new(),
        }
    }

    /// The image that `file`'s samples or callers lie in. Warns once if it has changed since.
    pub fn of_samples(&mut self, file: &SelectedFile) -> SampledImage {
        let header = &file.samples.header;
        let image = self.load(&file.image, header.is_kernel);
        let is_sampled_build = match file.image.recorded() {
            // The build id has been checked, but OProfile's own daemon may have rewritten the
            // sample file.
            Some(recorded) => recorded.build.mtime == header.mtime,
            None => header.mtime == 0 || image.mtime.is_none_or(|mtime| mtime == header.mtime),
        };
        image.set_start(header.anon_start);
        if !is_sampled_build && !image.has_changed.replace(true) {
            log::warn!(
                "{} has changed since it was sampled; profile it again to get names. If it is a \
                 copy of that build, give it that build's time: touch -d @{}",
                file.image,
                header.mtime
            );
        }
        SampledImage {
            image,
            is_sampled_build,
        }
    }

    /// The image that `file`'s callees lie in, or `None` if `file` holds no arcs.
    ///
    /// No file records a callee's build, so this goes by what [`ImageLoader::of_samples`] has seen.
    pub fn of_callees(&mut self, file: &SelectedFile) -> Option<SampledImage> {
        let name = file.callee.as_ref()?;
        if *name == file.image {
            return Some(self.of_samples(file));
        }
        Some(self.named(name, file.samples.header.callee_is_kernel))
    }

    /// The image called `name`. It counts as the sampled build unless a sample file has shown
    /// otherwise.
    pub fn named(&mut self, name: &ImageName, is_kernel: bool) -> SampledImage {
        let image = self.load(name, is_kernel);
        let is_sampled_build = !image.has_changed.get();
        SampledImage {
            image,
            is_sampled_build,
        }
    }

    /// Drops an image and its symbol map, so that its next use reads them again.
    pub(crate) fn forget(&mut self, name: &ImageName) {
        self.loaded.remove(name);
        if let Some(path) = name.recorded().and_then(|build| build.symbol_map()) {
            self.symbol_maps.remove(&path);
        }
    }

    fn symbol_map(&mut self, name: &ImageName) -> Option<(PathBuf, SymbolTable)> {
        let recorded = name.recorded()?;
        let path = recorded.symbol_map()?;
        let read = || {
            let text = recorded.read_symbol_maps(&path, &self.locator.profiles);
            let text =
                text.inspect_err(|error| log::warn!("{name} has no names: {path:?}: {error}"));
            SymbolMap::parse(&text.unwrap_or_default())
        };
        let table = match recorded.build.origin {
            Image::Anonymous { start, end, .. } => {
                let shared = self.symbol_maps.entry(path.clone()).or_insert_with(read);
                shared.table(start..end)
            }
            _ => read().into_table(),
        };
        Some((path, table))
    }

    fn load(&mut self, name: &ImageName, is_kernel: bool) -> Rc<LoadedImage> {
        if let Some(image) = self.loaded.get(name) {
            return Rc::clone(image);
        }
        let symbol_map = self.symbol_map(name);
        // A build that the daemon could not identify has already had its warning.
        let is_unknown = name
            .recorded()
            .is_some_and(|it| it.build.id == BuildId::unknown());
        let file = match (name.origin().has_file() && !is_unknown).then(|| self.locator.find(name))
        {
            Some(Err(error)) if symbol_map.is_none() => {
                log::warn!("{name} {error}");
                None
            }
            found => found.and_then(Result::ok),
        };
        let mut binary = file.as_ref().and_then(|file| {
            log::debug!(target: "bfd", "{name} is {:?}", file.path);
            let keys = match is_kernel {
                true => KeyBase::Text,
                false if name.is_generated_code() => KeyBase::Address,
                false => KeyBase::File,
            };
            Binary::open(&file.path, keys, &self.locator.debug_search(name))
                .inspect_err(|error| log::warn!("{name} gives no symbols: {error}"))
                .ok()
        });
        if let (Some(binary), Some((_, listed)), false) = (&mut binary, &symbol_map, is_kernel) {
            binary.fill_gaps(listed);
        }
        let metadata = file.as_ref().and_then(|file| file.path.metadata().ok());
        let mut image = LoadedImage {
            name: name.clone(),
            file,
            binary,
            symbol_map,
            is_kernel,
            mtime: metadata.map(|metadata| metadata.mtime() as u64),
            has_changed: Cell::new(false),
            start: Cell::new(0),
            demangling: self.demangling,
            function_names: Vec::new(),
            first_namesakes: Vec::new(),
        };
        if !name.origin().has_file() && !is_kernel {
            let mut first = HashMap::new();
            let symbols = image.symbols().iter().enumerate();
            let namesakes = symbols.map(|(index, it)| *first.entry(&it.raw_name).or_insert(index));
            image.first_namesakes = namesakes.collect();
        }
        image.function_names = vec![OnceCell::new(); image.symbols().len()];
        Rc::clone(self.loaded.entry(name.clone()).or_insert(Rc::new(image)))
    }
}
