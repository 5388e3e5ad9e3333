//! Input past a limit of `docs/inputs.md` is refused by name, and input at the limit is read.

use shirr::capture::{Capture, Gpu};
use shirr::kernel::Kernel;
use shirr::rules::{self, Vocabulary};
use shirr::sweep::Experiment;

use super::check;
use crate::folder::Folder;

const MIB: usize = 1 << 20;

fn error(target: &str, text: &str) -> String {
    check(target)(text.as_bytes()).unwrap_err().to_string()
}

/// A text of so many bytes, with a comment at its end.
fn padded(text: &str, bytes: usize) -> String {
    text.to_owned() + &"x".repeat(bytes - text.len())
}

#[test]
fn large_files_are_refused() {
    assert_eq!(error("kernel", &padded("(fneg a) ;", 16 * MIB + 1)), "a file of kernels may have at most 16 MiB");
    let too_large = rules::parse(&padded(";", 16 * MIB + 1), &Vocabulary::ALGEBRA);
    assert_eq!(too_large.unwrap_err().message, "a rule file may have at most 16 MiB");
    assert_eq!(error("model", &padded("#", MIB + 1)), "0: a TOML file may have at most 1 MiB");
    let journal = padded("{\"format\":1}\n", 17 * MIB);
    assert_eq!(error("stored", &journal), "line 2: a line may have at most 16 MiB");
    assert_eq!(
        Folder::new().expect(2, "report /dev/zero").err,
        "error: /dev/zero:1: this is not the journal of a run\n"
    );
}

#[test]
fn a_model_with_very_many_keys_is_refused_at_its_first_fault() {
    let keys: String = (0..40_000).map(|number| format!("k{number} = 1\n")).collect();
    let folder = Folder::new().with("m.toml", keys);
    let error = folder.expect(2, "cost-model m.toml -t a750").err;
    assert!(error.starts_with("error: m.toml:1: a750's cost model has no key `k0`"), "{error}");
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(100_000);
    assert_eq!(error("model", &format!("a = {deep}")), "0:1: cannot recurse further; max recursion depth met");
    assert!(error("rules", &format!("{{\"search\": {deep}")).starts_with("recursion limit exceeded"));
    assert_eq!(
        error("rules", &format!("a: {}", "(".repeat(100_000))),
        "line 1: a rule may have at most 1000 characters"
    );
    let rule = format!("a: {}?a{} => ?a", "(ineg ".repeat(140), ")".repeat(140));
    assert_eq!(rules::parse(&rule, &Vocabulary::ALGEBRA).unwrap()[0].1[0].left.operations(), 140);
}

#[test]
fn long_shaders_are_refused() {
    let nir =
        |count: usize| format!("shader: MESA_SHADER_COMPUTE\nimpl main {{\nblock b0:\n{}}}", "@nop\n".repeat(count));
    let parse = |count| shirr::nir::parse(&nir(count)).map(|shader| shader.instrs().count());
    assert_eq!(parse(99_999), Ok(99_999));
    let message = "a shader may have at most 100000 instructions and blocks";
    assert_eq!(parse(100_000).unwrap_err().to_string(), format!("line 100003: {message}"));

    let lets: String = (0..100_000).map(|at| format!("(let a{} (fneg a{at}))", at + 1)).collect();
    let kernel = Kernel::parse_all(&format!("(kernel (divergent f32 a0) {lets} a0)")).unwrap().remove(0);
    assert_eq!(kernel.to_nir(Gpu::A750).unwrap_err().message, "a kernel may have at most 100000 operations");
}

#[test]
fn repeats_do_not_fill_the_memory() {
    let tiny = include_str!("../../shaders/tiny.nir");
    let text = format!("{tiny}=== Assembly\ns_nop 0 ; bf800000\n{}", "(then repeated 65535 times)\n".repeat(100_000));
    let refusal = Capture::parse(&text, None).unwrap().binary().unwrap_err();
    assert_eq!(refusal.to_string(), "line 81: Mesa's code may have at most 16 MiB");
}

#[test]
fn a_report_does_not_list_countless_shards() {
    let folder = Folder::new().with("run.jsonl", include_str!("../../damaged/stored/countless-shards"));
    let text = folder.expect(1, "report run.jsonl").out;
    assert!(text.contains("the run lacks more than 1000 shards, from 2/1000000000000000 on\n"), "{text}");
}

#[test]
fn a_sweep_counts_few_patterns() {
    let text = |count| format!("count = {:?}\n[[point]]\nname = 'a'\n[[point]]\nname = 'b'", vec!["nop"; count]);
    assert_eq!(Experiment::parse(&text(64)).unwrap().count.len(), 64);
    assert_eq!(Experiment::parse(&text(65)).unwrap_err().message, "a sweep may count at most 64 patterns");
}
