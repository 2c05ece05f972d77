// SPDX-License-Identifier: MIT OR Apache-2.0

//! The answers for a CPU whose counters have names.

use crate::Arguments;
use anyhow::{bail, ensure, Result};
use oprofile_events::{Catalogue, CatalogueEntry};
use oprofile_report::text::xml_escaped;
use oprofile_tools::counters::{Choice, Counter, CounterSpec, NO_OVERFLOW};

const WIDTH: usize = 72;

pub fn answer(arguments: &Arguments) -> Result<String> {
    let catalogue = Catalogue::open(arguments.cpu_type.as_deref())?;
    let processor = catalogue.processor();
    let name = processor
        .as_ref()
        .map_or("CPU with generic events", |cpu| &cpu.description);
    if arguments.get_cpu_type {
        return Ok(format!("{name}\n"));
    }
    let asks_to_sample =
        arguments.get_default_event || arguments.check_events || !arguments.group.is_empty();
    ensure!(!asks_to_sample || !catalogue.is_ibm_z(), NO_OVERFLOW);
    if arguments.get_default_event {
        return Ok(format!("{}\n", CounterSpec::default()));
    }
    let has_question = arguments.check_events || arguments.unit_mask || arguments.extra_mask;
    let choice = match (&arguments.events[..], &arguments.group[..]) {
        ([], []) if has_question => bail!(
            "No events given. Name one, such as {}",
            CounterSpec::default()
        ),
        ([], []) if arguments.xml => return Ok(list_as_xml(name, &catalogue.entries())),
        ([], []) => return Ok(list(name, &catalogue)),
        ([], groups) => Choice::Groups(
            groups
                .iter()
                .map(|text| text.parse())
                .collect::<Result<_>>()?,
        ),
        (events, _) => Choice::Events(
            events
                .iter()
                .map(|text| text.parse())
                .collect::<Result<_>>()?,
        ),
    };

    let groups = choice.resolve(&catalogue)?;
    let room = processor.as_ref().map_or(0, |cpu| cpu.counters);
    // The tables are sure of their numbers only where the kernel cannot be asked.
    let beyond = groups.iter().find_map(|group| group.get(room));
    if let Some(counter) = beyond.filter(|_| room > 0 && arguments.cpu_type.is_some()) {
        bail!(
            "{} cannot be counted together with the {room} before it; move it to another --group",
            counter.title()
        );
    }
    if let Choice::Groups(specs) = &choice {
        let describe = |(spec, group): (_, &Vec<Counter>)| describe_group(spec, group);
        return Ok(specs.iter().zip(&groups).map(describe).collect());
    }
    let counters = groups.concat();
    if arguments.check_events {
        let numbers: String = counters
            .iter()
            .map(|counter| format!("{} ", counter.number))
            .collect();
        return Ok(numbers + "\n");
    }
    ensure!(
        counters.len() == 1,
        "name one event, or give --check-events"
    );
    let event = &counters[0].event;
    Ok(match arguments {
        Arguments {
            unit_mask: true, ..
        } => format!("{}\n", event.unit_mask),
        Arguments {
            extra_mask: true, ..
        } => format!("{}\n", event.encoding.config1),
        _ => format!("{}\n", event.encoding.config),
    })
}

fn describe_group(spec: &oprofile_tools::counters::GroupSpec, group: &[Counter]) -> String {
    let trigger = &group[spec.trigger];
    let mut text = format!(
        "Group {}, for {} overflows of {}:\n",
        trigger.group.unwrap_or(1),
        spec.overflows,
        trigger.event.name
    );
    for Counter {
        number,
        spec,
        event,
        ..
    } in group
    {
        let (kind, config) = (event.encoding.kind, event.encoding.config);
        text += &format!("\tcounter {number}: {spec} is type {kind}, event {config:#x}\n");
    }
    text
}

fn wrapped(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines
            .last_mut()
            .filter(|line| line.len() + word.len() < WIDTH)
        {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
        .iter()
        .map(|line| format!("{indent}{line}\n"))
        .collect()
}

fn list(name: &str, catalogue: &Catalogue) -> String {
    let mut text = format!("oprofile: available events for CPU type \"{name}\"\n\n");
    if let Some(why) = catalogue.shortcoming() {
        text += &wrapped(&format!("Only generic events are listed: {why}."), "");
        text += "\n";
    }
    for entry in catalogue.entries() {
        text += &format!("{}: (counter: all)\n", entry.name);
        text += &wrapped(&entry.description, "\t");
        if !entry.masks.is_empty() {
            text += "\tUnit masks\n\t----------\n";
        }
        for mask in &entry.masks {
            text += &format!("\t{:#04x}: (name={})\n", mask.code, mask.name);
            text += &wrapped(&mask.description, "\t      ");
        }
    }
    text
}

fn list_as_xml(name: &str, entries: &[CatalogueEntry]) -> String {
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

pub fn list_processors() -> String {
    let line = |cpu: oprofile_events::Processor| format!("{:<24} {}\n", cpu.name, cpu.description);
    Catalogue::processors().into_iter().map(line).collect()
}
