//! The `shirr` command.

fn main() -> std::process::ExitCode {
    shirr::cli::main()
}
