// SPDX-License-Identifier: MIT OR Apache-2.0

//! ophelp's answers for a CPU whose counters have names.

use crate::Arguments;
use anyhow::{bail, ensure, Result};
use oprofile_events::Catalogue;
use oprofile_plan::{CounterChoice, CounterSpec, GroupSpec, ResolvedCounter, NO_COUNTER_SAMPLES};
use oprofile_render::{event_list, oprofile::event_xml};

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
    ensure!(!asks_to_sample || !catalogue.is_ibm_z(), NO_COUNTER_SAMPLES);
    if arguments.get_default_event {
        return Ok(format!("{}\n", CounterSpec::default()));
    }
    let has_question = arguments.check_events || arguments.unit_mask || arguments.extra_mask;
    let choice = match (&arguments.events[..], &arguments.group[..]) {
        ([], []) if has_question => bail!(
            "No events given. Name one, such as {}",
            CounterSpec::default()
        ),
        ([], []) if arguments.xml => {
            return Ok(event_xml::counter_events(name, &catalogue.entries()))
        }
        ([], []) => return Ok(event_list::counter_events(name, &catalogue)),
        ([], groups) => CounterChoice::Groups(
            groups
                .iter()
                .map(|text| text.parse())
                .collect::<Result<_>>()?,
        ),
        (events, _) => CounterChoice::Events(
            events
                .iter()
                .map(|text| text.parse())
                .collect::<Result<_>>()?,
        ),
    };

    let groups = choice.resolve(&catalogue)?;
    let room = processor.as_ref().map_or(0, |cpu| cpu.counters);
    // Trust the table's number of counters only for another CPU, whose kernel cannot be asked.
    let beyond = groups.iter().find_map(|group| group.get(room));
    if let Some(counter) = beyond.filter(|_| room > 0 && arguments.cpu_type.is_some()) {
        bail!(
            "{} cannot be counted together with the {room} before it; move it to another --group",
            counter.title()
        );
    }
    if let CounterChoice::Groups(specs) = &choice {
        let describe = |(spec, group): (_, &Vec<ResolvedCounter>)| describe_group(spec, group);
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

fn describe_group(spec: &GroupSpec, group: &[ResolvedCounter]) -> String {
    let trigger = &group[spec.trigger];
    let mut text = format!(
        "Group {}, for {} overflows of {}:\n",
        trigger.group.unwrap_or(1),
        spec.overflows,
        trigger.event.name
    );
    for ResolvedCounter {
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
