// SPDX-License-Identifier: MIT OR Apache-2.0

//! ophelp's lists of events, in OProfile's XML.

use super::xml::markup::xml_escaped;
use crate::event_list::{sampling_sources, FACILITY};
use oprofile_events::CatalogueEntry;

/// The events that the IBM Z called `machine` can sample, at `least_interval` cycles or more.
pub fn sampling_events(machine: &str, least_interval: u64) -> String {
    let mut text = format!(
        "<help_events  schemaversion=\"1.1\">\n<header  title=\"oprofile: available events for \
         CPU type &quot;{machine}&quot;\" doc=\"{FACILITY}\"/>\n"
    );
    for (counter, event) in sampling_sources(least_interval).iter().enumerate() {
        text += &format!(
            "<event  event_name=\"{}\" desc=\"{}\" counter_mask=\"{}\" min_count=\"{}\"/>\n",
            event.name,
            event.description,
            1 << counter,
            event.least_count
        );
    }
    text + "</help_events>\n"
}

/// The events of the CPU called `name`, with their unit masks.
pub fn counter_events(name: &str, entries: &[CatalogueEntry]) -> String {
    let title = xml_escaped(&format!(
        "oprofile: available events for CPU type \"{name}\""
    ));
    let mut text = format!(
        "<help_events  schemaversion=\"1.1\">\n<header  title=\"{title}\" doc=\"libpfm4\"/>\n"
    );
    for entry in entries {
        let (name, description) = (xml_escaped(&entry.name), xml_escaped(&entry.description));
        text += &format!("<event  event_name=\"{name}\" desc=\"{description}\" counter_mask=\"{}\" min_count=\"1\">\n", u32::MAX);
        if !entry.masks.is_empty() {
            text += "<unit_masks  default=\"0\" category=\"exclusive\">\n";
            for mask in &entry.masks {
                let (name, description) = (xml_escaped(&mask.name), xml_escaped(&mask.description));
                text += &format!(
                    "<unit_mask  name=\"{name}\" mask=\"{}\" desc=\"{description}\"/>\n",
                    mask.code
                );
            }
            text += "</unit_masks>\n";
        }
        text += "</event>\n";
    }
    text + "</help_events>\n"
}
