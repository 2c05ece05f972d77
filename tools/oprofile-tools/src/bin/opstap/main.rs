// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opstap`: runs SystemTap with probes and functions for performance counters.

mod arguments;
mod stap;
mod tapset;

use anyhow::{anyhow, ensure, Context, Result};
use arguments::{ScriptSource, StapArguments};
use clap::{Arg, Command};
use oprofile_events::{Catalogue, Encoding};
use oprofile_tools::{
    encoding::decoded,
    manual, say,
    script::{analyse, excerpt, position, MessageTranslator, ProbePoint, ScriptError},
};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::Path,
    process::ExitCode,
};
use tapset::TargetCpu;

const ADDITIONS: &str = "\
Scripts can use these:

  probe perfmon.EVENT[.MASK][.user|.kernel].sample(N)     runs every N events
  probe perfctr.EVENT[.MASK][.user|.kernel][.task].setup  runs once, and has a `token`
  perfctr_start(token), perfctr_stop, perfctr_reset, perfctr_query
  printf(\"%.3f\", thousandths), printf(\"%*f\", value, scale), decimal(value, scale[, places])";

/// For the help alone: clap cannot pass options on that it does not know.
fn definition() -> Command {
    let target = Arg::new("target-cpu").long("target-cpu").value_name("NAME");
    let words = Arg::new("STAP ARGUMENTS").num_args(0..);
    Command::new("opstap")
        .about("Runs stap, with probes and functions for performance counters")
        .arg(target.help("Compile for that CPU; ophelp --list-cpu-types lists them"))
        .arg(words.help("stap's options; FILE, - or -e SCRIPT; and the script's arguments"))
        .after_help(ADDITIONS)
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| oprofile_tools::finish("opstap", Err(error)))
}

/// What stap would call the script, and its bytes.
fn read(script: Option<&ScriptSource>) -> Result<(String, Vec<u8>)> {
    Ok(match script {
        None => Default::default(),
        Some(ScriptSource::Text(text)) => ("<input>".into(), text.as_bytes().into()),
        Some(ScriptSource::File(path)) if path == "-" => {
            let mut bytes = Vec::new();
            io::copy(&mut io::stdin(), &mut bytes)?;
            ("<input>".into(), bytes)
        }
        Some(ScriptSource::File(path)) => {
            let bytes = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
            (path.to_string_lossy().into(), bytes)
        }
    })
}

fn is_plain_file(path: &OsStr) -> bool {
    Path::new(path).is_file()
}

/// As the kernel's build system calls it.
fn own_architecture() -> &'static str {
    match env::consts::ARCH {
        "aarch64" => "arm64",
        "powerpc64" => "powerpc",
        "s390x" => "s390",
        other => other,
    }
}

/// `None` if the script can run on any CPU, or if we cannot tell ours from others.
fn target(
    arguments: &StapArguments,
    catalogue: &Catalogue,
    points: &[ProbePoint],
) -> Result<Option<TargetCpu>> {
    let target = catalogue.processor().and_then(|processor| {
        let identity = processor.identity()?;
        Some(TargetCpu {
            processor,
            identity,
        })
    });
    if let Some(name) = &arguments.target_cpu {
        let target = target.with_context(|| {
            format!(
                "a module could not tell {name} from other CPUs; name a later or a more exact one"
            )
        });
        return target.map(Some);
    }
    let is_specific = |point: &&ProbePoint| point.event.encoding.kind != Encoding::GENERIC;
    let Some(point) = points.iter().find(is_specific) else {
        return Ok(None);
    };
    let wanted = arguments
        .architecture
        .as_deref()
        .unwrap_or(own_architecture());
    ensure!(
        [own_architecture(), env::consts::ARCH].contains(&wanted),
        "{} differs from one CPU to another; say which {wanted} CPU it is for, with --target-cpu",
        point.event.name
    );
    Ok(target)
}

fn run() -> Result<ExitCode> {
    manual::generate_if_asked(&definition());
    let mut arguments = StapArguments::parse(env::args_os().skip(1))?;
    if arguments.wants_help {
        say!("{}", definition().render_help());
    }
    let source = arguments.script.as_ref().map(|(script, ..)| script);
    let (name, bytes) = read(source)?;
    let script = decoded(&bytes);
    let catalogue = Catalogue::open(arguments.target_cpu.as_deref())?;
    let (points, edits) =
        analyse(&script, &catalogue).map_err(|ScriptError { offset, text }| {
            let (line, column) = position(&script, offset);
            anyhow!(
                "{name}:{line}:{column}: {text}\n{}",
                excerpt(&script, (line, column)).trim_end()
            )
        })?;
    let target = target(&arguments, &catalogue, &points)?;

    let directory = tempfile::Builder::new().prefix("opstap-").tempdir()?;
    let tapset = directory.path().join("tapset");
    tapset::write(&tapset, &points, target.as_ref())?;
    let mut options: Vec<OsString> = vec!["-I".into(), tapset.into()];
    if source.is_some() && (!points.is_empty() || target.is_some()) {
        options.extend(["-E".into(), tapset::PRELUDE.into()]);
    }
    let foreign = target.map(|target| target.identity.architecture);
    if let Some(architecture) =
        foreign.filter(|&other| other != own_architecture() && arguments.architecture.is_none())
    {
        options.extend(["-a".into(), architecture.into()]);
    }

    let copy = edits.apply(&script);
    let copy_name = match source {
        // A pipe cannot be read twice.
        Some(ScriptSource::File(path)) if path == "-" || copy != bytes || !is_plain_file(path) => {
            // The module's own messages will have this name, so it keeps the script's last part.
            let own_name = Path::new(path).file_name().filter(|_| path != "-");
            let path = directory
                .path()
                .join(own_name.unwrap_or("input.stp".as_ref()));
            fs::write(&path, &copy)?;
            arguments.replace_script(path.as_ref());
            path.to_string_lossy().into()
        }
        Some(ScriptSource::Text(_)) if copy != bytes => {
            arguments.replace_script(OsStr::from_bytes(&copy));
            name.clone()
        }
        _ => return stap::run(options.into_iter().chain(arguments.words), None),
    };
    let translator = MessageTranslator {
        copy_name: &copy_name,
        name: &name,
        script: &script,
        copy: &copy,
        edits: &edits,
        last: None,
        has_shown_source: false,
    };
    stap::run(options.into_iter().chain(arguments.words), Some(translator))
}
