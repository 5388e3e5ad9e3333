//! Damaged captures: each compiles and verifies or gives an error, and none panics.
//!
//! `SHIRR_DAMAGE=N` tries that many on each target.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;
use shirr::capture::Gpu;
use shirr::compile::Effort;

use crate::{corpus, pipeline};

const USUAL: u64 = 150;
const NUMBERS: [&str; 10] = ["0", "1", "2", "3", "16", "64", "255", "65536", "4294967295", "-1"];

/// The start and the end of each run of letters or of digits.
fn words(line: &str, digits: bool) -> Vec<(usize, usize)> {
    let inside = |c: char| if digits { c.is_ascii_digit() } else { c.is_ascii_alphabetic() || c == '_' };
    let starts = line.char_indices().filter(|&(at, c)| inside(c) && !line[..at].ends_with(inside));
    starts.map(|(at, _)| (at, line[at..].find(|c| !inside(c)).map_or(line.len(), |length| at + length))).collect()
}

/// Changes one line that the compiler reads, and says how.
fn damage(text: &str, rng: &mut fastrand::Rng) -> (String, String) {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    // Lines other than arithmetic, which the parser checks in full, are the ones that reach the back ends.
    let marks = ["@", "(coord)", "_handle)", "p_startpgm", "inputs:", "outputs:", "_size:", "scratch:", "load_const"];
    let is_read = |&i: &usize| marks.iter().any(|mark| lines[i].contains(mark));
    let read: Vec<usize> = (0..lines.len()).filter(is_read).collect();
    let (at, donor) = (read[rng.usize(..read.len())], lines[read[rng.usize(..read.len())]].clone());
    let (line, digits) = (&mut lines[at], rng.u8(..3) > 0);
    match (rng.u8(..10), rng.choice(words(line, digits)), rng.choice(words(&donor, digits))) {
        (0, ..) | (_, None, _) => line.clear(),
        (1, Some((start, _)), _) => {
            let end = line[start..].find([',', ')']).map_or(line.len(), |length| start + length);
            line.replace_range(line[..start].rfind([',', '(']).map_or(0, |mark| mark + 1)..end, "");
        }
        (2..6, Some((start, end)), Some((from, to))) => line.replace_range(start..end, &donor[from..to]),
        (_, Some((start, end)), _) => line.replace_range(start..end, NUMBERS[rng.usize(..NUMBERS.len())]),
    }
    (lines.join("\n"), format!("line {} as `{}`", at + 1, lines[at].trim()))
}

#[test]
fn no_damaged_capture_causes_a_panic() {
    let count = std::env::var("SHIRR_DAMAGE").map_or(USUAL, |count| count.parse().unwrap());
    let mut panics = Vec::new();
    for gpu in Gpu::ALL {
        let compiler = pipeline::compiler(gpu, Effort::None);
        let mut paths = corpus::own(gpu);
        paths.retain(|path| path.metadata().unwrap().len() < 16_000);
        let attempt = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let path = &paths[rng.usize(..paths.len())];
            let (text, how) = damage(&std::fs::read_to_string(path).unwrap(), &mut rng);
            let run = || pipeline::check_briefly(&compiler, gpu, &text);
            catch_unwind(AssertUnwindSafe(run)).err().map(|_| format!("{} with {how}", path.display()))
        };
        panics.par_extend((0..count).into_par_iter().filter_map(attempt));
    }
    assert!(panics.is_empty(), "{}", panics.join("\n"));
}
