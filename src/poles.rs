//! Keeps relaxed floats away from poles.
//!
//! Where the terms of a sum cancel, what is left depends on how they were rounded: zero, or a residue of either sign.
//! That is harmless unless a reciprocal, a root or a logarithm turns it into an infinity or a NaN that reaches an
//! output, as in `1 / ((x + w) * s - x * s)` for a `w` of 0. This pass looks for that on samples, and makes whatever
//! feeds such a pole exact.
//!
//! It sees through selects and not through phis, so a shader whose branches have become selects needs a look of its own.
//! It runs on NIR, since an operation's flags are part of its identity from the IR on.

use smallvec::SmallVec;

use crate::nir::{self, Alu, Component, Instr, InstrKind, Scalar, Shader, ValueId};
use crate::ops::{Flags, Kind, Op, float, mask, sample_input};
use crate::{Map, Set};

/// How many sets of inputs are tried: six of each of the kinds that [`sample_input`] draws.
const SAMPLES: usize = 96;
/// A sum has cancelled if it is no more than this part of its larger term.
const CANCELLED: f64 = 1.0 / (1 << 22) as f64;
/// What is put in the place of a sum that has cancelled, as a part of that bound.
const RESIDUES: [f64; 3] = [0.0, 0.25, -0.25];

/// The shader with each fragile pole's operands made exact, if it has such a pole.
pub fn protect(shader: &Shader) -> Option<Shader> {
    let is_pole = |instr: &Instr| {
        matches!(
            instr.kind,
            InstrKind::Alu(Alu { op: nir::AluOp::Each(Op::Frcp | Op::Frsq | Op::Fsqrt | Op::Flog2), .. })
        )
    };
    shader.instrs().any(is_pole).then_some(())?;
    let mut todo = Dataflow::new(shader).fragile_poles();
    todo.first()?;
    let (definitions, mut exact) = (shader.definitions(), Set::default());
    while let Some(value) = todo.pop() {
        if let Some(instr @ Instr { kind: InstrKind::Alu(_), .. }) = definitions[value.index()]
            && exact.insert(value)
        {
            todo.extend(instr.uses());
        }
    }
    log::debug!("{} values feed a fragile pole", exact.len());
    let mut shader = shader.clone();
    for instr in nir::blocks_mut(&mut shader.body).into_iter().flat_map(|block| &mut block.instrs) {
        if let (InstrKind::Alu(alu), Some(def)) = (&mut instr.kind, instr.def)
            && exact.contains(&def.id)
        {
            alu.flags = Flags::ALL;
        }
    }
    Some(shader)
}

/// One scalar. Operands are places in [`Dataflow::steps`].
enum Step {
    Constant(u64),
    /// Whatever is not arithmetic, with its width.
    Input(u8),
    Apply {
        value: ValueId,
        op: Op,
        bits: u8,
        args: SmallVec<[usize; 4]>,
    },
}

/// A shader's arithmetic, without its control flow.
struct Dataflow {
    steps: Vec<Step>,
    /// The steps that something other than arithmetic reads.
    sinks: Vec<usize>,
}

impl Dataflow {
    fn new(shader: &Shader) -> Self {
        let (mut steps, mut places) = (Vec::new(), Map::<Component, usize>::default());
        for (instr, def) in shader.instrs().filter_map(|instr| Some((instr, instr.def?))) {
            let scalars = if let InstrKind::Alu(alu) = &instr.kind { alu.scalarize() } else { Vec::new() };
            for index in 0..def.components {
                let mut place = steps.len();
                match (scalars.get(usize::from(index)), &instr.kind) {
                    (Some(Scalar::Copy(of)), _) => place = places[of],
                    (Some(&Scalar::Op { op, bits, ref args }), _) => {
                        let args = args.iter().map(|arg| places[arg]).collect();
                        steps.push(Step::Apply { value: def.id, op, bits, args });
                    }
                    (_, InstrKind::Const(parts)) => steps.push(Step::Constant(parts[usize::from(index)])),
                    _ => steps.push(Step::Input(def.bits)),
                }
                places.insert(Component { value: def.id, index }, place);
            }
        }
        let read = shader.instrs().filter(|instr| !matches!(instr.kind, InstrKind::Alu(_))).flat_map(Instr::uses);
        let components = |value| (0..).map(move |index| Component { value, index });
        let sinks = read.flat_map(|value| components(value).map_while(|part| places.get(&part).copied())).collect();
        Self { steps, sinks }
    }

    /// The operations at which some residue makes an infinity or a NaN that a sink did not have.
    fn fragile_poles(&self) -> Vec<ValueId> {
        let (mut random, mut poles) = (fastrand::Rng::with_seed(0), Vec::new());
        let mut written = vec![0; self.steps.len()];
        for sample in 0..SAMPLES {
            let mut cancelled = Vec::new();
            for (at, step) in self.steps.iter().enumerate() {
                written[at] = match *step {
                    Step::Constant(bits) => bits,
                    Step::Input(bits @ (16 | 32 | 64)) => float::from_f64(sample_input(&mut random, sample), bits),
                    Step::Input(bits) => random.u64(..) & mask(bits),
                    Step::Apply { op, bits, ref args, .. } => apply(op, bits, args, &written),
                };
                cancelled.extend(self.cancellation(at, &written).map(|bound| (at, bound)));
            }
            for residue in RESIDUES.into_iter().filter(|_| !cancelled.is_empty()) {
                let blame = self.disturb(&written, &cancelled, residue);
                poles.extend(self.sinks.iter().filter_map(|&sink| blame[sink]));
            }
        }
        poles
    }

    /// If a step is a sum that has cancelled in a way that depends on rounding, how large its residue can be.
    fn cancellation(&self, at: usize, values: &[u64]) -> Option<f64> {
        let Step::Apply { op: op @ (Op::Fadd | Op::Fsub | Op::Ffma), bits: 32, args, .. } = &self.steps[at] else {
            return None;
        };
        let number = |at: usize| float::to_f64(values[at], 32);
        let bound = CANCELLED * number(*args.last()?).abs();
        let rounds = |factors: &[usize]| {
            let product = number(factors[0]) * number(factors[1]);
            product != f64::from(product as f32)
        };
        let is_rounded_product =
            |&term: &usize| matches!(&self.steps[term], Step::Apply { op: Op::Fmul, args, .. } if rounds(args));
        let depends = || number(at) != 0.0 || *op == Op::Ffma && rounds(args) || args.iter().any(is_rounded_product);
        (bound.is_normal() && number(at).abs() <= bound && depends()).then_some(bound)
    }

    /// Puts a residue in the place of each cancelled sum. For each step that is then no longer finite, gives the pole.
    fn disturb(&self, written: &[u64], cancelled: &[(usize, f64)], residue: f64) -> Vec<Option<ValueId>> {
        let (mut values, mut blame) = (written.to_vec(), vec![None; written.len()]);
        let mut cancelled = cancelled.iter().peekable();
        for (at, step) in self.steps.iter().enumerate() {
            let Step::Apply { value, op, bits, ref args } = *step else { continue };
            let inherited = args.iter().find_map(|&arg| blame[arg]);
            values[at] = match cancelled.next_if(|sum| sum.0 == at) {
                Some(&(_, bound)) if inherited.is_none() => float::from_f64(residue * bound, 32),
                _ if args.iter().all(|&arg| values[arg] == written[arg]) => continue,
                _ => apply(op, bits, args, &values),
            };
            let is_finite = |value| float::to_f64(value, op.output().width(bits)).is_finite();
            blame[at] = match op.output().kind {
                Kind::Float => (is_finite(written[at]) && !is_finite(values[at])).then(|| inherited.unwrap_or(value)),
                Kind::Bool => None,
                // A select passes an operand on, and a packed pair of halves has no finiteness of its own.
                _ if op == Op::Bcsel => blame[args[if values[args[0]] != 0 { 1 } else { 2 }]],
                _ => inherited.filter(|_| values[at] != written[at]),
            };
        }
        blame
    }
}

fn apply(op: Op, bits: u8, args: &[usize], values: &[u64]) -> u64 {
    op.eval(bits, &args.iter().map(|&arg| values[arg]).collect::<SmallVec<[u64; 4]>>())
}

#[cfg(test)]
mod tests {
    use super::protect;
    use crate::capture::Gpu;
    use crate::kernel::Kernel;

    fn is_protected(body: &str) -> bool {
        let kernel = &Kernel::parse_all(&format!("(kernel (divergent f32 x w s) {body})")).unwrap()[0];
        protect(&kernel.to_capture(Gpu::Navi21).unwrap().input.shader).is_some()
    }

    #[test]
    fn only_a_residue_that_reaches_an_output_through_a_pole_is_fragile() {
        let width = "(ffma (fadd x w) s (fneg (fmul x s)))";
        assert!(is_protected(&format!("(frcp {width})")));
        assert!(is_protected("(fsqrt (fsub (fmul (fadd x w) s) (fmul x s)))"));
        assert!(!is_protected(&format!("(fadd {width} (frcp x))")));
        assert!(!is_protected(&format!("(fexp2 (fmul (flog2 (fsat {width})) 8.0))")));
        assert!(!is_protected("(fmul x (frsq (fadd (fmul x x) (fmul w w))))"));
        assert!(!is_protected("(fsqrt (fsub 1.0 (fmul (fsat x) (fsat x))))"));
    }
}
