//! Makes the stems of outputs safe: each lies within its folder, fits a file name, and shares no file with another.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::job::Job;
use super::overrides;
use crate::Set;
use crate::run::Digest;

/// What the name of a file that shirr writes may end in. A folder with such a name could be in the way of one.
const ENDINGS: [&str; 8] = [".bin", ".asm", ".json", ".mesa.txt", ".capture", ".part", ".jsonl", ".lock"];
/// `STEM.egraph.json` is also the record of the stem `STEM.egraph`.
const GRAPH: &str = ".egraph";
/// File systems allow 255 bytes, and this leaves room for the longest ending.
const LONGEST: usize = 255 - ".egraph.json.part".len();
/// The characters that are kept of a longer name. Each has at most four bytes.
const KEPT: usize = 50;

/// Changes the stems that need it. Of two that would share a file, the later goes to a numbered subfolder.
pub fn settle(jobs: &mut [Job]) {
    let mut taken = Set::default();
    for job in jobs {
        let mut parts: Vec<String> = job.stem.iter().map(name).collect();
        let file = parts.pop().unwrap_or_default();
        let folder: PathBuf = parts.into_iter().map(folder).collect();
        let copies = (2..).map(|copy| folder.join(format!("{copy}")).join(&file));
        let is_free =
            |stem: &PathBuf| taken.insert(stem.to_string_lossy().to_lowercase().trim_end_matches(GRAPH).to_owned());
        job.stem = [folder.join(&file)].into_iter().chain(copies).find(is_free).expect("numbers do not run out");
    }
}

/// One part of a stem as text, which a journal can hold.
fn name(part: &OsStr) -> String {
    let mut name = String::new();
    for chunk in part.as_encoded_bytes().utf8_chunks() {
        name += chunk.valid();
        name.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    match name.as_str() {
        "." | ".." => name + "_",
        _ if name.len() > LONGEST => name.chars().take(KEPT).collect::<String>() + "-" + &Digest::of(&name).short(),
        _ => name,
    }
}

fn folder(name: String) -> String {
    let lower = name.to_lowercase();
    if lower == overrides::FOLDER || ENDINGS.iter().any(|ending| lower.ends_with(ending)) { name + "_" } else { name }
}
