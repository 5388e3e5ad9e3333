//! Each written meaning agrees with the emulator, which decodes real bytes and shares nothing with it.
//!
//! A rule turns an operation that the target lacks into the instruction. The binary that comes of it is then verified
//! against another kernel, which spells out the instruction's meaning.

use super::claim::Claim;
use super::sample::floats;
use super::term::{Node, TermId};
use super::{Listing, Meanings};
use crate::capture::{Family, Gpu};
use crate::compile::{Compiler, Effort, Options};
use crate::kernel::Kernel;
use crate::ops::float;
use crate::rules::Name;
use crate::select::product;
use crate::verify;

const OPERANDS: [&str; 4] = ["a", "b", "c", "d"];

/// A change to the operands that a meaning reads.
type Spoil = fn(&mut [String]);

fn spelled(claim: &Claim, id: TermId, operands: &[String]) -> String {
    match claim.terms.node(id) {
        Node::Input(number) => operands.get(*number).map_or("0".into(), String::clone),
        Node::Const(value) if claim.terms.bits(id) == 1 => (*value == 1).to_string(),
        Node::Const(value) => format!("{value:#x}"),
        Node::Apply(op, _, args) => {
            format!(
                "({op}{})",
                args.iter().map(|&arg| format!(" {}", spelled(claim, arg, operands))).collect::<String>()
            )
        }
        _ => unreachable!("a meaning is made of operations"),
    }
}

/// A value as 32 bits.
fn widened(text: &str, bits: u8, float: bool) -> String {
    match bits {
        1 => format!("(b2i32 {text})"),
        16 if float => format!("(f2f32 {text})"),
        32 => text.into(),
        _ => format!("(u2u32 {text})"),
    }
}

/// The rule for an instruction, the kernel that it applies to, and the kernel of its meaning.
fn trial(gpu: Gpu, number: usize, name: &str, claim: &Claim, spoil: Spoil) -> [String; 3] {
    let (terms, floats) = (&claim.terms, floats(claim));
    let source = if name.starts_with("s_") && !name.ends_with(".mask") || name == "as_integer" {
        "uniform"
    } else {
        "divergent"
    };
    let widths: Vec<u8> = claim.variables.iter().map(|&id| terms.bits(id)).collect();
    let mut declared = String::new();
    for (at, (id, bits)) in claim.variables.iter().zip(&widths).enumerate() {
        let ty =
            if *bits == 1 { "bool".into() } else { format!("{}{bits}", if floats.contains(id) { 'f' } else { 'u' }) };
        let is_scc = name.starts_with("s_cselect") && at == 2;
        declared += &format!(" ({} {ty} {})", if is_scc { "uniform" } else { source }, OPERANDS[at]);
    }
    let marker = if gpu.family() == Family::Amd { "imadsh_mix16" } else { "msad_4x8" };
    let marked = |operands: &[String]| {
        let word = |at: usize| operands.get(at).map_or("0".into(), |text| widened(text, widths[at], false));
        let [a, b, c, d] = [0, 1, 2, 3].map(word);
        // The innermost operation has the first operand again, or it would be folded away.
        format!("({marker} {a} {b} ({marker} {c} {d} ({marker} {a} {a} {number})))")
    };
    let (bits, float) = (terms.bits(claim.left), terms.is_float(claim.left));
    // The verifier varies only the inputs that a kernel reads, so the operands are results too.
    let read: String =
        (OPERANDS.iter().zip(&widths)).map(|(it, &bits)| format!(" {}", widened(it, bits, false))).collect();
    let (mut marks, mut meanings) = (read.clone(), read);
    // It draws few false booleans or large integers, and no NaN. So there is a result for each choice of such operands.
    let choices = |(letter, &id): (&str, &TermId)| match floats.contains(&id) {
        true => [letter.into(), format!("(ior {letter} {:#x})", float::from_f64(f64::NAN, terms.bits(id)))],
        false => [letter.into(), format!("(inot {letter})")],
    };
    let choices: Vec<[String; 2]> = OPERANDS.into_iter().zip(&claim.variables).map(choices).collect();
    let choices: Vec<Vec<&String>> = choices.iter().map(|texts| texts.iter().collect()).collect();
    product(&choices, |pick| {
        let mut operands: Vec<String> = pick.iter().map(|&text| text.clone()).collect();
        marks += &format!(" {}", marked(&operands));
        spoil(&mut operands);
        meanings += &format!(" (exact {})", widened(&spelled(claim, claim.left, &operands), bits, float));
    });
    let variables = || OPERANDS.iter().zip(&widths);
    let matched: Vec<String> = variables().map(|(letter, bits)| format!("?{letter}@{bits}")).collect();
    let operands: String = variables().map(|(letter, _)| format!(" ?{letter}")).collect();
    [
        format!(
            "trial-{number}: {} => {}\n",
            marked(&matched),
            widened(&format!("({name}@{bits}{operands})"), bits, float)
        ),
        format!("(kernel{declared}{marks})"),
        format!("(kernel{declared}{meanings})"),
    ]
}

/// The instructions of a GPU that disagree with their meanings, and how many agree.
fn disagreements(gpu: Gpu, wanted: impl Fn(&str) -> bool, spoil: Spoil) -> (Vec<String>, usize) {
    let plain = Compiler::new(gpu, &Options::default()).unwrap();
    let family = gpu.family();
    let (meanings, mut text) = (Meanings::of(family).unwrap(), String::new());
    for head in meanings.heads() {
        let name = meanings.get(head).0;
        if let Some(Name::Machine(_, count)) = plain.isa().resolve(name).filter(|_| wanted(name)) {
            let side: String = OPERANDS[..count.into()].iter().map(|letter| format!(" ?{letter}")).collect();
            text += &format!("{name}: ({name}{side}) => ({name}{side})\n");
        }
    }
    let listing = Listing::parse(vec![(Some(family), ("all.rules".into(), text))]).unwrap();
    let trials = listing.entries.iter().enumerate().map(|(number, entry)| {
        let claims = Claim::all(&entry.directions[0], listing.meanings(entry)).unwrap();
        (entry.name, trial(gpu, number, entry.name, &claims[0], spoil))
    });
    let trials: Vec<(&str, [String; 3])> = trials.collect();

    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join(family.name())).unwrap();
    let rules: String = trials.iter().map(|trial| trial.1[0].as_str()).collect();
    std::fs::write(folder.path().join(family.name()).join("trials.rules"), rules).unwrap();
    let options = Options { effort: Effort::None, rules: Some(folder.path().into()), ..Options::default() };
    let compiler = Compiler::new(gpu, &options).unwrap();
    let run = |[_, marked, meaning]: &[String; 3]| {
        let [marked, meaning] = [marked, meaning].map(|text| Kernel::parse_all(text)?[0].to_capture(gpu));
        let compiled = compiler.compile(&marked?.input)?;
        verify::verify(
            &meaning?.input,
            &compiled.binary,
            &compiled.launch,
            verify::Options { brief: true, ..Default::default() },
        )
    };
    let faults = trials.iter().filter_map(|(name, trial)| run(trial).err().map(|error| format!("{name}: {error}")));
    let faults: Vec<String> = faults.collect();
    let agreed = trials.len() - faults.len();
    (faults, agreed)
}

#[test]
fn amd_meanings_agree_with_the_emulator() {
    let (faults, agreed) = disagreements(Gpu::Navi21, |_| true, |_| {});
    assert!(faults.is_empty() && agreed > 250, "{agreed} agree\n{}", faults.join("\n"));
    assert_eq!(
        disagreements(Gpu::Vega10, |name| name.starts_with("v_mad") && name.ends_with("f32"), |_| {}),
        (Vec::new(), 2)
    );
}

#[test]
fn adreno_meanings_agree_with_the_emulator() {
    let (faults, agreed) = disagreements(Gpu::A750, |_| true, |_| {});
    assert!(faults.is_empty() && agreed > 90, "{agreed} agree\n{}", faults.join("\n"));
}

#[test]
fn a_wrong_meaning_does_not() {
    let names = [
        "v_sub_nc_u32",
        "s_cmp_lt_i32",
        "v_cmp_lt_f16",
        "s_andn2_b64.mask",
        "v_min3_f32",
        "v_min_u32",
        "v_cmp_u_f32",
        "sub.u",
        "mad.f16",
    ];
    let spoil = |operands: &mut [String]| operands[0] = operands[1].clone();
    for (gpu, count) in [(Gpu::Navi21, 7), (Gpu::A750, 2)] {
        let (faults, agreed) = disagreements(gpu, |name| names.contains(&name), spoil);
        assert_eq!((faults.len(), agreed), (count, 0), "{faults:?}");
    }
}
