//! The versions of Mesa whose text shirr reads, and the signs of others in text that names none.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::{Error, Result, text};

/// The major and minor numbers of each. NIR's operations change their meaning between releases and keep their names,
/// so no other is tried.
const VERSIONS: [(u32, u32); 2] = [(26, 1), (26, 2)];

/// Lines that only an older Mesa prints, and last those that only a newer one does, with other indices.
const SIGNS: [&str; 5] = [
    r"^source_sha1: ",
    r"^subgroup_size: [0-9]+$",
    r"^vec[0-9]+ +[0-9]+ +(div |con )?ssa_[0-9]+ = ",
    r"^Native code .* with sha1 ",
    r"_arg_amd \(base=[0-9]+, arg_num_lsb_zero=|@bindless_resource_ir3 .*, access=",
];

fn refusal(what: &str) -> Error {
    let versions = VERSIONS.map(|(major, minor)| format!("{major}.{minor}")).join(" and ");
    Error::new(format!("{what}, and shirr reads the text of Mesa {versions}"))
}

/// Fails unless shirr reads the text of the Mesa that a driver names. Text that holds no version passes.
///
/// ```
/// assert!(shirr::capture::check_version("Mesa 26.2.6-1").is_ok());
/// let error = shirr::capture::check_version("Mesa 25.0.7").unwrap_err();
/// assert_eq!(error.message, "this is from Mesa 25.0.7, and shirr reads the text of Mesa 26.1 and 26.2");
/// ```
pub fn check_version(driver: &str) -> Result<()> {
    let name = driver.split_once("Mesa ").and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
    let mut numbers = name.split(['.', '-']).map(|number| number.parse().ok());
    match (numbers.next().flatten(), numbers.next().flatten()) {
        (Some(major), Some(minor)) if !VERSIONS.contains(&(major, minor)) => {
            Err(refusal(&format!("this is from Mesa {}", text::excerpt(name))))
        }
        _ => Ok(()),
    }
}

/// The refusal of a line that no version that shirr reads would print.
pub(super) fn of_line(line: &str) -> Option<Error> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| RegexSet::new(SIGNS).expect("the patterns are valid"));
    let signs = SET.is_match(line).then(|| SET.matches(line))?;
    let age = if signs.matched(SIGNS.len() - 1) { "a newer" } else { "an older" };
    Some(refusal(&format!("this line is from {age} Mesa")))
}

/// Adds a likely cause to an error about an unknown name in NIR, in text that names no version.
pub fn suspect_version(error: Error) -> Error {
    match ["unsupported operation", "unsupported intrinsic", "unsupported texture"]
        .iter()
        .any(|it| error.message.starts_with(it))
    {
        true => Error { message: refusal(&format!("{}; a log names no version", error.message)).message, ..error },
        false => error,
    }
}
