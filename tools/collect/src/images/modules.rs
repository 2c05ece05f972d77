// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which module lay where, at the record that the collector has reached.

use super::{identity::ImageIdentity, symbol_maps};
use oprofile_store::{BuildId, Image, SessionDir};
use oprofile_symbols::LoadedModule;
use std::{collections::BTreeMap, ops::Range};

#[derive(Debug)]
struct Module {
    loaded: LoadedModule,
    /// The build id and the address of its `.text`, once sysfs has told them.
    build: Option<(BuildId, u64)>,
    /// Whether sysfs has been asked during this batch, perhaps after a successor had taken the name.
    is_just_identified: bool,
    is_listed: bool,
}

impl Module {
    fn identify(&mut self) {
        if self.build.is_none() {
            self.build = self.ask_sysfs();
            self.is_just_identified = true;
        }
    }

    fn ask_sysfs(&self) -> Option<(BuildId, u64)> {
        let (id, text) = self.loaded.identify()?;
        Some((id.try_into().ok()?, text))
    }
}

/// Each load of a module gets a serial number, which means something until [`Modules::forget_unloaded`].
#[derive(Debug)]
pub struct Modules {
    session: SessionDir,
    by_serial: BTreeMap<u64, Module>,
    /// The serial numbers of the modules that are loaded.
    by_start: BTreeMap<u64, u64>,
    last_serial: u64,
    may_lack_some: bool,
}

impl Modules {
    /// Lists the loaded modules. The back end must be open, so that it tells of every later change.
    pub fn new(session: &SessionDir, has_module_gone: impl Fn() -> bool) -> Self {
        let mut modules = Self {
            may_lack_some: true,
            ..Self::given(session, &[])
        };
        modules.end_batch(has_module_gone);
        modules
    }

    /// Takes these modules, and asks the running kernel for nothing.
    pub fn given(session: &SessionDir, modules: &[(LoadedModule, BuildId)]) -> Self {
        let module = |(loaded, id): &(LoadedModule, BuildId)| Module {
            loaded: loaded.clone(),
            build: Some((id.clone(), loaded.code.start)),
            is_just_identified: false,
            is_listed: true,
        };
        Self {
            session: session.clone(),
            by_serial: (1..).zip(modules.iter().map(module)).collect(),
            by_start: modules
                .iter()
                .map(|(loaded, _)| loaded.code.start)
                .zip(1..)
                .collect(),
            last_serial: modules.len() as u64,
            may_lack_some: false,
        }
    }

    pub fn begin_batch(&mut self) {
        self.by_serial.values_mut().for_each(Module::identify);
    }

    pub fn add(&mut self, loaded: LoadedModule) {
        let known = self.by_start.get(&loaded.code.start);
        if let Some(known) = known.and_then(|serial| self.by_serial.get_mut(serial)) {
            if known.loaded.name == loaded.name {
                return;
            }
        }
        self.last_serial += 1;
        self.by_start.insert(loaded.code.start, self.last_serial);
        let mut module = Module {
            loaded,
            build: None,
            is_just_identified: false,
            is_listed: false,
        };
        module.identify();
        self.by_serial.insert(self.last_serial, module);
    }

    pub fn remove(&mut self, start: u64) {
        let serial = self.by_start.remove(&start);
        let module = serial.and_then(|serial| self.by_serial.get_mut(&serial));
        // The module had gone before we asked, so the answer was of a successor.
        if let Some(module) = module.filter(|module| module.is_just_identified) {
            module.build = None;
        }
    }

    /// Checks every module anew, because the back end could not tell of a change.
    pub fn doubt_all(&mut self) {
        self.by_start.retain(|_, serial| {
            let module = &self.by_serial[serial];
            module.build.is_some()
                && !module.is_just_identified
                && module.build == module.ask_sysfs()
        });
        self.may_lack_some = true;
    }

    /// The module at `address`, and the offset from its `.text` if that is known and not above.
    pub fn find(&self, address: u64) -> Option<(u64, Option<u64>)> {
        let (_, &serial) = self.by_start.range(..=address).next_back()?;
        let module = self.by_serial.get(&serial)?;
        let offset = module
            .build
            .as_ref()
            .and_then(|(_, text)| address.checked_sub(*text));
        module
            .loaded
            .code
            .contains(&address)
            .then_some((serial, offset))
    }

    /// The addresses around `address` that [`Modules::find`] gives offsets into the same module for.
    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        let (start, serial) = self.by_start.range(..=address).next_back()?;
        let module = self.by_serial.get(serial)?;
        let next = self
            .by_start
            .range(address..)
            .find(|(next, _)| *next != start);
        let end = next
            .map_or(u64::MAX, |(next, _)| *next)
            .min(module.loaded.code.end);
        Some(module.build.as_ref()?.1.max(*start)..end).filter(|it| it.contains(&address))
    }

    pub fn identity(&self, serial: u64) -> Option<ImageIdentity> {
        let module = self.by_serial.get(&serial)?;
        let origin = Image::Module(module.loaded.name.clone().into());
        Some(match &module.build {
            Some((id, _)) => ImageIdentity::at_origin(origin, Some(id.clone())),
            None => ImageIdentity::unknown(origin),
        })
    }

    /// Keeps what sysfs has just said only if no module has gone since the batch was read.
    pub fn end_batch(&mut self, has_module_gone: impl Fn() -> bool) {
        if std::mem::take(&mut self.may_lack_some) {
            LoadedModule::all()
                .into_iter()
                .for_each(|loaded| self.add(loaded));
        }
        let mut is_in_doubt = None;
        for module in self.by_serial.values_mut() {
            if std::mem::take(&mut module.is_just_identified)
                && *is_in_doubt.get_or_insert_with(&has_module_gone)
            {
                module.build = None;
            }
        }
        self.save_functions();
    }

    /// Drops the modules that have gone. Call it only when no count refers to them.
    pub fn forget_unloaded(&mut self) {
        self.by_serial
            .retain(|serial, module| self.by_start.get(&module.loaded.code.start) == Some(serial));
    }

    /// Saves the functions of each module while it is loaded, and once for each build.
    fn save_functions(&mut self) {
        let mut kallsyms = None;
        for module in self
            .by_serial
            .values_mut()
            .filter(|module| !module.is_listed)
        {
            let Some((id, text)) = &module.build else {
                continue;
            };
            let length = self.session.saved_code_length(id).or_else(|| {
                let kallsyms = kallsyms.get_or_insert_with(|| symbol_maps::read_kallsyms(false));
                let symbol_map =
                    kallsyms.module(&module.loaded.name, *text..module.loaded.code.end);
                let symbol_map = symbol_map.filter(|_| module.ask_sysfs() == module.build)?;
                Some(symbol_maps::save(&self.session, id, &symbol_map))
            });
            // What `/proc/modules` gives reaches into code that is no module's.
            let end = &mut module.loaded.code.end;
            *end = length.map_or(*end, |length| text.saturating_add(length).min(*end));
            module.is_listed = true;
        }
    }
}
