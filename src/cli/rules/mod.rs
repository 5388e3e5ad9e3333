//! `shirr rules`: the rule laboratory.

mod ablate;
mod check;
mod import;
mod interactions;
mod suggest;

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
    /// Measure what each rule or rule file does, and what is lost without it
    Ablate(ablate::Arguments),
    /// Find pairs of rules that enable or undo one another, or are worth more or less together
    Interactions(interactions::Arguments),
    /// Convert the algebraic rules of a Mesa checkout to rule files
    Import(import::Arguments),
    /// Mine shaders for rewrites that Mesa misses, and print them proven, in its syntax
    Suggest(suggest::Arguments),
}

/// Runs one of the laboratory's commands.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    match &arguments.command {
        Command::Check(arguments) => check::run(arguments, common),
        Command::Ablate(arguments) => ablate::run(arguments, common),
        Command::Interactions(arguments) => interactions::run(arguments, common),
        Command::Import(arguments) => import::run(arguments),
        Command::Suggest(arguments) => suggest::run(arguments, common),
    }
}
