// SPDX-License-Identifier: MIT OR Apache-2.0

//! A sample's callers in its program, from the copy of its stack.

use crate::{
    config::Config,
    cuts::Cut,
    frame_tables::FrameTables,
    images::{ImageId, RunningImages},
    java::{Jvms, WatchedJvm},
    plain_rules::PlainRules,
    trace::Trace,
};
use oprofile_record::{Code as Place, CodeRange, Sample, Site, StackCopy};
use oprofile_unwind::{
    AddressSpace, Code, End, Frame, FrameTable, Machine, PlainRule, Snapshot, Unwound,
};
use std::rc::Rc;

/// A chain of frame pointers passes over the callers of functions that have no frame.
const MOST_PASSED_OVER: usize = 2;

pub struct Unwinder {
    machine: Option<Machine>,
    depth: usize,
    longest_copy: Option<u64>,
    tables: FrameTables,
    rules: PlainRules,
}

/// The mappings of one stack.
struct Mappings<'a> {
    stack: &'a StackCopy,
    /// Most calls come from the file of their callee.
    last: Option<&'a CodeRange>,
}

impl<'a> Mappings<'a> {
    #[inline]
    fn at(&mut self, address: u64) -> Option<&'a CodeRange> {
        let fits = |it: &CodeRange| it.range.contains(&address);
        if !self.last.is_some_and(fits) {
            self.last = self.stack.mapping_at(address);
        }
        self.last
    }

    #[inline]
    fn locate(&mut self, address: u64) -> Option<Site> {
        Some(self.at(address)?.site_of(address))
    }
}

/// The process of one sample, as the unwinder sees it.
struct SampledProcess<'a> {
    machine: Machine,
    sample: Sample,
    mappings: Mappings<'a>,
    rules: &'a mut PlainRules,
    tables: &'a mut FrameTables,
    images: &'a mut RunningImages,
    jvms: &'a mut Jvms,
    /// The last site that has been found in a JVM's code.
    in_jvm: Option<Site>,
}

impl SampledProcess<'_> {
    fn jvm_at(&mut self, site: Site) -> Option<&mut WatchedJvm> {
        self.jvms
            .at(site, self.sample.task.tgid, self.sample.source)
    }

    fn code_of(&mut self, site: Site) -> Option<Code> {
        if matches!(site.code, Place::Anonymous(region) if !region.vdso) {
            self.in_jvm = Some(site);
            let java = self.jvm_at(site).map(|jvm| jvm.code_at(site.address));
            return Some(match java {
                Some(code) => code.map_or(Code::Unreadable, Code::Java),
                None => Code::Generated,
            });
        }
        let (image, key) = self.images.find(site, self.sample.task)?;
        let table = self.tables.of(image, self.images);
        Some(table.map_or(Code::Unreadable, |table| Code::File(table, key)))
    }

    fn is_outermost(&mut self, site: Site) -> bool {
        matches!(self.code_of(site), Some(Code::File(table, key)) if table.is_outermost(key))
    }
}

impl AddressSpace for SampledProcess<'_> {
    fn code_at(&mut self, address: u64) -> Option<Code> {
        let site = self.mappings.locate(address)?;
        self.code_of(site)
    }

    #[inline]
    fn plain_rule_at(&mut self, address: u64) -> Option<PlainRule> {
        let mapping = self.mappings.at(address)?;
        let Place::File(file) = mapping.first.code else {
            return None;
        };
        let offset = mapping.site_of(address).address;
        self.rules.at(file, offset, || {
            let table = self.tables.of(ImageId::File(file), self.images)?;
            table.plain_rule(offset, self.machine)
        })
    }

    fn is_method(&mut self, method: u64, bytecode: Option<u64>) -> bool {
        let jvm = self.in_jvm.and_then(|site| self.jvm_at(site));
        jvm.is_some_and(|jvm| jvm.is_method(method, bytecode))
    }

    fn opcode_at(&mut self, address: u64) -> Option<u8> {
        let site = self.mappings.locate(address)?;
        self.jvm_at(site)?.opcode_at(address)
    }
}

impl Unwinder {
    pub fn new(config: &Config) -> Self {
        Self {
            machine: Machine::named(config.architecture()),
            depth: config.most_callers,
            longest_copy: config.longest_copy,
            tables: FrameTables::new(config.session.clone()),
            rules: PlainRules::default(),
        }
    }

    /// The unwinding rules of an image, if it is a program's file.
    pub fn table_of(
        &mut self,
        image: ImageId,
        images: &mut RunningImages,
    ) -> Option<Rc<FrameTable>> {
        matches!(image, ImageId::File(_) | ImageId::Vdso).then(|| self.tables.of(image, images))?
    }

    /// Replaces the callers that the back end has found in the program by those of `stack`.
    pub fn unwind(
        &mut self,
        trace: &mut Trace,
        stack: &StackCopy,
        images: &mut RunningImages,
        jvms: &mut Jvms,
    ) {
        let Some(machine) = self.machine else { return };
        let is_kernel = |site: &Site| site.code == Place::Kernel;
        let in_kernel = trace.callers.iter().take_while(|it| is_kernel(it)).count();
        // A sample of the kernel has the program's instruction as a caller.
        let own = usize::from(is_kernel(&trace.sample.site));
        trace.is_unwound = true;
        // Only a trace that has reached the entry into the kernel can go on from there.
        if trace.callers.len() < in_kernel + own {
            trace.cut = Some(match in_kernel >= self.depth {
                true => Cut::TooDeep,
                false => Cut::UnknownFrame,
            });
            return;
        }
        let mut process = SampledProcess {
            machine,
            sample: trace.sample,
            mappings: Mappings { stack, last: None },
            rules: &mut self.rules,
            tables: &mut self.tables,
            images,
            jvms,
            in_jvm: None,
        };
        let snapshot = Snapshot {
            machine,
            address: stack.address,
            registers: stack.registers,
            start: stack.start,
            stack: &stack.bytes,
        };
        let most = self.depth.saturating_sub(in_kernel + own);
        let Unwound { frames, mut end } = oprofile_unwind::unwind(&snapshot, most, &mut process);
        let chain = trace.callers.split_off(in_kernel + own);
        let mut calls = Vec::with_capacity(frames.len() + 1);
        let mut rest = frames.get(1..).unwrap_or_default();
        while let Some(mapping) = rest.first().and_then(|it| process.mappings.at(it.address)) {
            let length = rest
                .iter()
                .take_while(|it| mapping.range.contains(&it.address))
                .count();
            calls.extend(rest[..length].iter().map(|it| mapping.site_of(it.address)));
            rest = &rest[length..];
        }
        // The kernel has followed frame pointers through all of the stack, and from one of Go's to
        // the next. Only on arm64 does all code keep them.
        let is_trusted = end == End::OtherStack || machine == Machine::Arm64;
        let rest = rest_of(&chain, &calls, is_trusted);
        let rest = rest.filter(|_| end != End::Whole && end != End::TooDeep);
        if let Some(rest @ [.., last]) = rest {
            let is_whole = process.is_outermost(*last);
            if is_whole || machine == Machine::Arm64 && end != End::OtherStack {
                calls.extend(rest);
                end = if is_whole { End::Whole } else { end };
            }
        }
        // A copy ends at its limit, at a page that cannot be read, or at the top of the stack.
        // Only a wrong guess leads beyond that.
        let length = stack.bytes.len() as u64;
        let is_short = self.longest_copy.is_some_and(|most| length + 16 <= most);
        if end == End::BeyondCopy
            && is_short
            && !stack.start.wrapping_add(length).is_multiple_of(4096)
        {
            end = End::UnknownFrame;
        }
        trace.cut = Cut::at(end).map(|cut| match stack.bytes.is_empty() {
            true => Cut::Unreadable,
            false => cut,
        });

        let frame = |index: usize, site: Site| Frame {
            address: site.address,
            method: frames.get(index).and_then(|frame| frame.method),
        };
        let running = match own {
            0 => Some(&mut trace.sample.site).filter(|it| it.address == stack.address),
            _ => trace.callers.last_mut(),
        };
        if let Some((jvm, site)) = running.and_then(|site| Some((process.jvm_at(*site)?, site))) {
            *site = jvm.site_of(frame(0, *site));
        }
        if process.in_jvm.is_none() && chain.is_empty() {
            if !trace.callers.is_empty() {
                calls.splice(..0, trace.callers.drain(..));
            }
            trace.callers = calls;
            return;
        }
        for (index, site) in (1..).zip(calls) {
            match process.jvm_at(site) {
                Some(jvm) => jvm.add_callers(frame(index, site), &mut trace.callers),
                None => trace.callers.push(site),
            }
        }
    }
}

/// What a chain of frame pointers has beyond `calls`, if it agrees with them.
///
/// Unless it `is_trusted`, it must share a call with them, since it may begin at any ancestor.
fn rest_of<'a>(chain: &'a [Site], calls: &[Site], is_trusted: bool) -> Option<&'a [Site]> {
    let passed_over = 0..=MOST_PASSED_OVER.min(calls.len());
    let mut shared = passed_over.map(|count| &calls[count..]);
    shared.find_map(|shared| {
        chain
            .strip_prefix(shared)
            .filter(|_| !shared.is_empty() || is_trusted && calls.len() <= 1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_that_shares_no_call_counts_only_where_all_code_keeps_it() {
        let code = Place::File(1);
        let chain = [1, 2, 3].map(|address| Site { code, address });
        assert_eq!(rest_of(&chain, &chain[..1], false), Some(&chain[1..]));
        assert_eq!(rest_of(&chain, &[], false), None);
        assert_eq!(rest_of(&chain, &[], true), Some(&chain[..]));
    }
}
