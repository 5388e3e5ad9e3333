//! `shirr completions`.

use clap::{Args, Command};
use clap_complete::Shell;
use serde_json::json;

use super::record::FORMAT;
use super::{Output, help};
use crate::Result;

/// The arguments of `shirr completions`.
#[derive(Args)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

/// Runs the command.
pub fn run(&Arguments { shell }: &Arguments) -> Result<Output> {
    // The generators would offer hidden commands too.
    let (whole, mut script) = (help::command(), Vec::new());
    let shown = whole.get_subcommands().filter(|command| !command.is_hide_set());
    let mut command =
        Command::new("shirr").version(env!("CARGO_PKG_VERSION")).args(whole.get_arguments()).subcommands(shown);
    clap_complete::generate(shell, &mut command, "shirr", &mut script);
    let text = String::from_utf8(script).expect("it is made of strings");
    Ok(Output { json: json!({ "format": FORMAT, "shell": shell.to_string(), "script": text }), text, failed: false })
}
