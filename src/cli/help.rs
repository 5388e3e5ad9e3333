//! The examples that end each command's help. `examples.txt` has them, each command's under a line `=== shirr COMMAND`.

use clap::{Command, CommandFactory};

use super::Cli;

/// The whole command line, with its examples.
pub fn command() -> Command {
    with_examples(Cli::command(), "shirr")
}

fn with_examples(command: Command, path: &str) -> Command {
    let command = command.mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, &path)
    });
    let mut sections = include_str!("examples.txt").split("=== ").filter_map(|section| section.split_once('\n'));
    match sections.find(|(title, _)| title.trim_end() == path) {
        Some((_, examples)) => {
            let header = *command.get_styles().get_header();
            command.after_help(format!("{header}Examples:{header:#}\n{}", examples.trim_end()))
        }
        None => command,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &Command, path: &[&str]) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("  shirr ")).collect();
        let mut own = 0;
        for example in examples {
            let words = shlex::split(example).expect("its quotes are closed");
            let words: Vec<_> =
                words.iter().map(String::as_str).take_while(|word| !["|", ">"].contains(word)).collect();
            let parsed = super::command().try_get_matches_from(["shirr"].iter().chain(&words));
            parsed.unwrap_or_else(|error| panic!("shirr {example}\n{error}"));
            own += usize::from(words.starts_with(path));
        }
        assert!(own > 0, "examples.txt has no example of `shirr {}`", path.join(" "));
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            check(inner, &[path, &[inner.get_name()]].concat());
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        command().debug_assert();
        check(&command(), &[]);
    }
}
