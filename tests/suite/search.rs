//! What the search promises: exact floats, no loss from more effort, and registers in proportion.

use rayon::prelude::*;
use shirr::capture::{Capture, Gpu, Input};
use shirr::compile::{Compiler, Effort, FloatPolicy, Options};
use shirr::kernel::Kernel;
use shirr::verify;

use crate::{corpus, pipeline};

fn examples(gpu: Gpu) -> impl ParallelIterator<Item = Input> {
    corpus::examples(gpu).into_par_iter().map(|path| Capture::read(path, None).unwrap().input)
}

#[test]
fn exact_floats_match_the_nir_bit_for_bit() {
    for gpu in Gpu::ALL {
        let options = Options { effort: Effort::Quick, float: FloatPolicy::Exact, ..Options::default() };
        let compiler = Compiler::new(gpu, &options).unwrap();
        examples(gpu).for_each(|input| {
            let (code, exact) =
                (compiler.compile(&input).unwrap(), verify::Options { exact: true, ..Default::default() });
            let report = verify::verify(&input, &code.binary, &code.launch, exact).unwrap();
            assert_eq!((report.rounded, report.inconclusive), (0, 0), "{gpu}");
        });
    }
}

#[test]
fn more_effort_never_gives_a_worse_program() {
    for gpu in [Gpu::Navi21, Gpu::A750] {
        let options = |effort| Options { effort, cost_model: Some("instructions".into()), ..Options::default() };
        let compilers =
            [Effort::None, Effort::Quick, Effort::Default].map(|effort| Compiler::new(gpu, &options(effort)).unwrap());
        let counts = |input: Input| {
            compilers.each_ref().map(|compiler| compiler.compile(&input).unwrap().figures["instructions"])
        };
        let all: Vec<[u64; 3]> = examples(gpu).map(counts).collect();
        assert!(all.iter().all(|[none, quick, default]| none >= quick && quick >= default), "{gpu}: {all:?}");
        assert!(all.iter().any(|[none, _, default]| none > default), "{gpu}: {all:?}");
    }
}

#[test]
fn refactoring_keeps_the_terms_of_long_sums_together() {
    // Each term can save two products, and feeds three sums. Were their orders to part, many terms would be live at once.
    let term = |i: u32| {
        let sum = |(name, op)| format!("(let {name}{} (fadd {name}{i} (fmul (fmul ({op} x{i}) w{i}) x{i})))", i + 1);
        let values = format!("(let x{} (fsin (fadd x{i} {i}.5))) (let w{i} (fexp2 x{i}))", i + 1);
        values + &[("r", "ffract"), ("g", "ffloor"), ("b", "fsqrt")].map(sum).concat()
    };
    let text = format!("(kernel (divergent f32 x0 r0 g0 b0) {} r60 g60 b60)", (0..60).map(term).collect::<String>());
    let input = Kernel::parse_all(&text).unwrap()[0].to_capture(Gpu::Navi21).unwrap().input;
    let [plain, searched] = [Effort::None, Effort::Default]
        .map(|effort| pipeline::compiler(Gpu::Navi21, effort).compile(&input).unwrap().figures);
    assert!(searched["instructions"] + 120 <= plain["instructions"], "{plain:?} {searched:?}");
    assert_eq!(searched["occupancy"], 16);
}

#[test]
fn modifiers_compose_in_every_order() {
    let modifiers = ["(fsat _)", "(fmul _ 2.0)", "(fmul _ 4.0)", "(fmul _ 0.5)", "(fneg _)", "(fabs _)"];
    for gpu in [Gpu::Navi21, Gpu::A750] {
        let compiler = pipeline::compiler(gpu, Effort::None);
        let pairs: Vec<String> =
            modifiers.iter().flat_map(|outer| modifiers.map(|inner| outer.replace('_', inner))).collect();
        pairs.par_iter().for_each(|pair| {
            let results = modifiers.iter().zip(["a", "b", "c", "d", "e", "f"]).flat_map(|(third, name)| {
                [name.to_owned(), format!("(fsub {name} x)")].map(|base| pair.replace('_', &third.replace('_', &base)))
            });
            let text = format!("(kernel (divergent f32 a b c d e f x) {})", results.collect::<String>());
            let nir = Kernel::parse_all(&text).unwrap()[0].to_nir(gpu).unwrap();
            pipeline::check(&compiler, gpu, &nir).unwrap_or_else(|error| panic!("{gpu}: {text}: {error}"));
        });
    }
}
