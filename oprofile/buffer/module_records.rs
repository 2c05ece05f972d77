// SPDX-License-Identifier: GPL-2.0

//! Telling the reader of modules that come and go, in order with the samples of every lane.

use super::{
    event_buffer::EventBuffer,
    writer::Writer, //
};
use kext::modules::{
    Change,
    Module,
    ModuleObserver, //
};

impl ModuleObserver for EventBuffer {
    fn module_changes(&self, change: Change, module: &Module) {
        let mut writer = Writer::new(self, &self.first_lane);
        let is_in_order = self.other_lanes.is_empty() || self.cut_all(&mut writer);
        let (words, encoder) = writer.parts();
        // Where a record finds no room, the reader is told to look for itself.
        let words = if is_in_order { words } else { &mut [] };
        match change {
            Change::Coming => {
                encoder.add_module(words, module.code.clone(), &module.name);
                for (code, name) in module.init_functions() {
                    encoder.add_init_function(words, code, name);
                }
            }
            Change::Live => encoder.remove_init_code(words, module.init_code.clone()),
            Change::Going => {
                self.state.lock().now.modules_gone += 1;
                encoder.remove_init_code(words, module.init_code.clone());
                encoder.remove_module(words, module.code.start)
            }
        }
        if encoder.are_modules_untold() {
            for lane in &self.other_lanes {
                lane.state.lock().encoder.leave_modules_untold();
            }
        }
        // The reader has to ask about a module while it is there.
        writer.is_urgent |= matches!(change, Change::Live) && writer.is_extended();
    }
}

impl EventBuffer {
    /// Cuts every lane. Returns `false` if there have been too many cuts since the last read.
    fn cut_all(&self, first: &mut Writer<'_>) -> bool {
        first.is_urgent |= first.lane.half.cuts.is_filling();
        let has_room = first.lane.half.cuts.has_room();
        if has_room {
            first.lane.cut();
            for lane in &self.other_lanes {
                lane.state.lock().cut();
            }
        }
        has_room
    }
}
