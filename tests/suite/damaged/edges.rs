//! Each number of a launch state in turn, at the edges of its range. A fuzzer is slow to try one number among many.

use std::fs;

use regex::bytes::Regex;
use shirr::capture::Gpu;

use super::check;
use crate::folder::Folder;

const EDGES: [&str; 5] = ["0", "1", "255", "67108864", "4294967295"];

/// How many of the changed inputs a check refuses, and how many it takes. Only the numbers on `lines` are changed.
fn verdicts(target: &str, input: &[u8], lines: &str) -> [usize; 2] {
    let (number, mut counts) = (Regex::new(r"\b[0-9]+\b").unwrap(), [0; 2]);
    for line in Regex::new(lines).unwrap().find_iter(input) {
        for found in number.find_iter(line.as_bytes()) {
            let (before, after) = (&input[..line.start() + found.start()], &input[line.start() + found.end()..]);
            for edge in EDGES {
                counts[usize::from(check(target)(&[before, edge.as_bytes(), after].concat()).is_ok())] += 1;
            }
        }
    }
    counts
}

#[test]
fn no_number_of_a_launch_state_causes_a_panic() {
    for gpu in [Gpu::Navi21, Gpu::A750] {
        let text =
            fs::read(format!("{}/tests/shaders/{gpu}/alu-dot.comp.capture", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let folder = Folder::new().with("a.capture", &text);
        folder.expect(0, "compile a.capture -o out --effort none --no-verify --no-cache");
        let files = folder.files("out");
        let stored = [&files["a.json"][..], b"\0", &files["a.bin"]].concat();
        let interface = r"(?m)^(;|@[a-z]+\(|[A-Z][A-Za-z ]+:|.*p_startpgm).*";
        for counts in [verdicts("stored", &stored, r#""launch"[^\x00]*"#), verdicts("capture", &text, interface)] {
            assert!(counts.iter().all(|&count| count >= 10), "{gpu}: {counts:?}");
        }
    }
}
