//! `shirr rules`: the rule laboratory.

mod check;

use clap::{Args, Subcommand};

use super::{Common, Output};
use crate::Result;

/// The arguments of `shirr rules`.
#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Prove rules with Z3, or refute them with a counterexample
    Check(check::Arguments),
}

/// Runs one of the laboratory's commands.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    match &arguments.command {
        Command::Check(arguments) => check::run(arguments, common),
    }
}
