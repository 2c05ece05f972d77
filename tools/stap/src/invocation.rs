// SPDX-License-Identifier: MIT OR Apache-2.0

//! One run of stap: its arguments, its temporary files and its messages.

use crate::{
    arguments::ScriptSource,
    script::{analyse, excerpt, position, Edits, MessageTranslator, ScriptError},
    tapset,
    target::{self, own_architecture},
    StapArguments,
};
use anyhow::{anyhow, Context, Result};
use oprofile_events::Catalogue;
use std::{
    ffi::{OsStr, OsString},
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
    process::{Child, Command, Stdio},
};
use tempfile::TempDir;

/// The user's script.
#[derive(Default)]
struct Script {
    /// What stap would call the script in a message.
    name: String,
    /// The bytes that stap would read, if it were given the script itself.
    raw: Vec<u8>,
    /// The script's text, without a byte-order mark.
    text: Vec<u8>,
}

impl Script {
    fn read(source: &ScriptSource) -> Result<Self> {
        let (name, raw) = match source {
            ScriptSource::Text(text) => {
                let (name, text) = ("<input>".into(), text.as_bytes().to_vec());
                return Ok(Self {
                    name,
                    raw: text.clone(),
                    text,
                });
            }
            ScriptSource::File(path) if path == "-" => {
                let mut raw = Vec::new();
                io::stdin().read_to_end(&mut raw)?;
                ("<input>".into(), raw)
            }
            ScriptSource::File(path) => {
                let raw = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
                (path.to_string_lossy().into(), raw)
            }
        };
        // A script's strings may have any bytes, and this encoding gives each back as it was.
        let (text, encoding, _) = encoding_rs::X_USER_DEFINED.decode(&raw);
        let text = encoding.encode(&text).0.into();
        Ok(Self { name, raw, text })
    }

    fn explain(&self, ScriptError { offset, text }: ScriptError) -> anyhow::Error {
        let (line, column) = position(&self.text, offset);
        let excerpt = excerpt(&self.text, (line, column));
        anyhow!(
            "{}:{line}:{column}: {text}\n{}",
            self.name,
            excerpt.trim_end()
        )
    }
}

/// Everything that stap needs for one run. Dropping it removes the temporary files.
pub struct Invocation {
    /// Holds the tapset, and the edited copy of a script file.
    _directory: TempDir,
    words: Vec<OsString>,
    script: Script,
    edits: Edits,
    /// What stap calls the edited script, or `None` if it reads the user's own.
    copy_name: Option<String>,
}

impl Invocation {
    /// Reads and checks the script, and writes the tapset for its events.
    ///
    /// This opens a [`Catalogue`], so call it before any thread is started.
    pub fn prepare(mut arguments: StapArguments) -> Result<Self> {
        let source = arguments.script.as_ref().map(|(source, ..)| source);
        let script = source.map(Script::read).transpose()?.unwrap_or_default();
        let catalogue = Catalogue::open(arguments.target_cpu.as_deref())?;
        let (points, edits) =
            analyse(&script.text, &catalogue).map_err(|error| script.explain(error))?;
        let target = target::choose(&arguments, &catalogue, &points)?;

        let directory = tempfile::Builder::new().prefix("opstap-").tempdir()?;
        let tapset = directory.path().join("tapset");
        tapset::write(&tapset, &points, target.as_ref())?;
        let mut words: Vec<OsString> = vec!["-I".into(), tapset.into()];
        if source.is_some() && (!points.is_empty() || target.is_some()) {
            words.extend(["-E".into(), tapset::PRELUDE.into()]);
        }
        let architecture = target.map(|target| target.identity.architecture);
        let is_foreign =
            |other: &&str| *other != own_architecture() && arguments.architecture.is_none();
        if let Some(architecture) = architecture.filter(is_foreign) {
            words.extend(["-a".into(), architecture.into()]);
        }

        let copy = edits.apply(&script.text);
        let copy_name = substitute_copy(&mut arguments, &script, &copy, directory.path())?;
        words.extend(arguments.words);
        Ok(Self {
            _directory: directory,
            words,
            script,
            edits,
            copy_name,
        })
    }

    /// The command that runs `stap`. Give its child to [`Invocation::relay_messages`].
    pub fn command(&self, stap: &OsStr) -> Command {
        let mut command = Command::new(stap);
        command.args(&self.words);
        if self.copy_name.is_some() {
            command.stderr(Stdio::piped());
        }
        command
    }

    /// Copies stap's messages to `out` until they end, with positions in the user's own script.
    ///
    /// Returns at once if stap reads that script itself, and so writes to standard error itself.
    pub fn relay_messages(&self, stap: &mut Child, out: &mut impl Write) -> io::Result<()> {
        let (Some(copy_name), Some(messages)) = (&self.copy_name, stap.stderr.take()) else {
            return Ok(());
        };
        let Script { name, text, .. } = &self.script;
        let mut translator = MessageTranslator::new(name, text, copy_name, &self.edits);
        let (mut messages, mut line) = (BufReader::new(messages), Vec::new());
        while messages.read_until(b'\n', &mut line)? > 0 {
            // stap must not be kept waiting by a reader that has gone.
            let _ = out.write_all(
                translator
                    .translate(&String::from_utf8_lossy(&line))
                    .as_bytes(),
            );
            line.clear();
        }
        Ok(())
    }
}

/// Makes `arguments` name `copy`, unless stap can read the user's script. Returns the copy's name.
fn substitute_copy(
    arguments: &mut StapArguments,
    script: &Script,
    copy: &[u8],
    directory: &Path,
) -> io::Result<Option<String>> {
    let is_edited = copy != script.raw;
    match arguments.script.as_ref().map(|(source, ..)| source) {
        // A pipe cannot be read twice.
        Some(ScriptSource::File(path))
            if is_edited || path == "-" || !Path::new(path).is_file() =>
        {
            // The module's own messages will have this name, so it keeps the script's last part.
            let own_name = Path::new(path).file_name().filter(|_| path != "-");
            let path = directory.join(own_name.unwrap_or("input.stp".as_ref()));
            fs::write(&path, copy)?;
            arguments.replace_script(path.as_ref());
            Ok(Some(path.to_string_lossy().into()))
        }
        Some(ScriptSource::Text(_)) if is_edited => {
            arguments.replace_script(OsStr::from_bytes(copy));
            Ok(Some(script.name.clone()))
        }
        _ => Ok(None),
    }
}
