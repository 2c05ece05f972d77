// SPDX-License-Identifier: MIT OR Apache-2.0

//! Parsing a command line. A mistake in it exits with 1, as all of OProfile's errors do.

use crate::{manual, say};
use clap::{error::ErrorKind, Arg, ArgAction, Command, Parser};
use std::{env, ffi::OsString, process};

/// Parses this process's command line.
pub fn parse<T: Parser>() -> T {
    parse_words(env::args_os())
}

/// Parses other words, of which the first is the command's name.
pub fn parse_words<T: Parser>(words: impl IntoIterator<Item = OsString>) -> T {
    parse_with(T::command(), words)
}

/// Parses as OProfile's report tools do: of repeated options the last holds, and a value may begin
/// with a dash.
pub fn parse_loosely<T: Parser>() -> T {
    let loosen = |argument: Arg| {
        let needs_value = !argument.is_positional()
            && argument.get_action().takes_values()
            && argument.get_num_args().is_none();
        let is_list = argument.get_default_values() == [""];
        argument
            .allow_hyphen_values(needs_value)
            .hide_default_value(is_list)
    };
    let help = Arg::new("help").short('?').short_alias('h').long("help");
    let version = Arg::new("version").short('v').long("version");
    let command = T::command()
        .mut_args(loosen)
        .args_override_self(true)
        .disable_help_flag(true)
        .disable_version_flag(true)
        .version(env!("CARGO_PKG_VERSION"))
        .arg(
            help.visible_alias("usage")
                .action(ArgAction::HelpShort)
                .help("Show this"),
        )
        .arg(version.action(ArgAction::Version).help("Show the version"));
    parse_with(command, env::args_os())
}

fn parse_with<T: Parser>(command: Command, words: impl IntoIterator<Item = OsString>) -> T {
    manual::generate_if_asked(&command);
    let name = command.get_name().to_owned();
    let matches = command.try_get_matches_from(words);
    let parsed = matches.and_then(|matches| T::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        match error.kind() {
            // Scripts take the third word for the version of OProfile.
            ErrorKind::DisplayVersion => say!(
                "{name}: oprofile 0.9.9 compatible, hwsampler {}",
                env!("CARGO_PKG_VERSION")
            ),
            // There is nowhere to report a failure to print.
            _ => drop(error.print()),
        }
        let is_usage = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
        process::exit((error.use_stderr() && !is_usage).into())
    })
}
