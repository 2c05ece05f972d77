// SPDX-License-Identifier: MIT OR Apache-2.0

//! Man pages and shell completions, from a command's definition.

use crate::tell;
use anyhow::{bail, Result};
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use std::{
    env,
    io::{self, Write},
    process,
};

const SEE_ALSO: &str = ".SH \"SEE ALSO\"
The manual, in the directory share/doc/hwsampler of the same installation.
";

/// Answers `--generate=man|bash|fish|zsh` and exits, if the command line begins with that.
pub fn generate_if_asked(command: &Command) {
    let first = env::args_os().nth(1).unwrap_or_default();
    let Some(kind) = first.to_str().and_then(|it| it.strip_prefix("--generate=")) else {
        return;
    };
    let text = generate(command.clone(), kind);
    if let Err(error) = text.and_then(|text| Ok(io::stdout().write_all(&text)?)) {
        tell!("{}: {error}", command.get_name());
        process::exit(1);
    }
    process::exit(0);
}

fn generate(mut command: Command, kind: &str) -> Result<Vec<u8>> {
    let (name, mut text) = (command.get_name().to_owned(), Vec::new());
    match (kind, kind.parse::<Shell>()) {
        ("man", _) => {
            let page = Man::new(command).title(name.to_uppercase());
            page.source(concat!("hwsampler ", env!("CARGO_PKG_VERSION")))
                .render(&mut text)?;
            text.extend(SEE_ALSO.bytes());
        }
        (_, Ok(shell)) => clap_complete::generate(shell, &mut command, name, &mut text),
        _ => bail!("cannot generate {kind:?}; choose man, bash, fish or zsh"),
    }
    Ok(text)
}
