//! Runs the commands of `docs/tutorial.md`, and compares what they print with what the page shows.

use crate::folder::Folder;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Whether a text is a pattern in which `...` stands for anything. Runs of space count as one.
fn fits(pattern: &str, text: &str) -> bool {
    let [pattern, text] = [pattern, text].map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let pieces: Vec<&str> = pattern.split("...").map(str::trim).collect();
    let [first, middle @ .., last] = &pieces[..] else { return pattern == text };
    let rest = middle.iter().fold(text.strip_prefix(first), |rest, piece| Some(rest?.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[test]
fn every_command_prints_what_the_page_shows() {
    assert!(fits("a ... c\n...", "a b  c d") && !fits("a ... c", "a c d") && !fits("a", "a b"));
    let (folder, page) = (Folder::new(), std::fs::read_to_string(format!("{ROOT}/docs/tutorial.md")).unwrap());
    std::os::unix::fs::symlink(format!("{ROOT}/docs"), folder.path("docs")).unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let commands: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(commands.len() >= 8);
    for text in commands {
        let (command, shown) = text.split_once('\n').unwrap_or((text, ""));
        let run = folder.shell(command);
        assert!(fits(shown, &run.out), "$ {command}\n{}{}", run.out, run.err);
        assert_eq!(run.status, i32::from(shown.contains("1 refuted")), "$ {command}\n{}", run.err);
    }
}
