//! Every shipped algebraic rule is tried on random values, and rule files are read as people save them.

use super::*;
use crate::egraph::{Graph, Node};
use crate::ir::{Builder, Call, Import, Kind, Placement, Program, Spread, Uniformity, ValueId, float_value, fold};
use crate::nir;
use crate::ops::{self, Flags};

const NO_TARGET: Vocabulary = Vocabulary::ALGEBRA;

/// Builds one instance of a pattern, with random operands that often have something known about them.
struct Instantiate<'a> {
    pattern: &'a Pattern,
    random: &'a mut fastrand::Rng,
    variables: Map<u8, ValueId>,
    root: Option<ValueId>,
    bits: u8,
}

fn sample(random: &mut fastrand::Rng, bits: u8, float: bool) -> u32 {
    let floats = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -7.25, 0.1, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let value = match random.u8(..6) {
        0..3 if float => crate::ir::float_bits(bits, floats[random.usize(..floats.len())]).unwrap_or(0),
        _ if float => crate::ir::float_bits(bits, random.f64() * 8.0 - 4.0).unwrap_or(0),
        0 => random.u32(..4),
        1 => random.u32(..40),
        2 => 1 << random.u8(..32),
        3 => (u32::MAX >> random.u8(..32)) << (random.u8(..2) * random.u8(..32)),
        _ => random.u32(..) >> random.u8(..32).saturating_sub(12),
    };
    value & crate::ir::mask(bits)
}

impl Instantiate<'_> {
    fn operand(&mut self, b: &mut Builder, bits: u8, float: bool) -> ValueId {
        let spread = Spread::Exactly(if self.random.bool() { Uniformity::Draw } else { Uniformity::Divergent });
        let input = b.call(
            Call::new("input", self.random.u32(..) << 1 | u32::from(float), &[bits], spread, Placement::Floating),
            &[],
        )[0];
        let constant = b.constant(bits, sample(self.random, bits, float).into());
        match (self.random.u8(..5), float) {
            (0, true) => b.alu(ops::Op::Fsat, &[input]),
            (1, true) => b.alu(ops::Op::Fmax, &[input, constant]),
            (2, true) => b.alu(ops::Op::Ffloor, &[input]),
            (0 | 1, false) => b.alu(ops::Op::Iand, &[input, constant]),
            _ => input,
        }
    }

    fn build(&mut self, b: &mut Builder, pattern: &Pattern, wanted: u8, float: bool) -> Option<ValueId> {
        let bits = pattern.bits.unwrap_or(wanted);
        let value = match &pattern.term {
            Term::Variable { slot, .. } if self.variables.contains_key(slot) => self.variables[slot],
            Term::Variable { slot, constant } => {
                let value = if *constant {
                    b.constant(bits, sample(self.random, bits, float).into())
                } else {
                    self.operand(b, bits, float)
                };
                *self.variables.entry(*slot).or_insert(value)
            }
            Term::Literal(literal) => b.constant(bits, literal.at(bits)?.into()),
            Term::Apply(Head::Alu(op), args) => {
                let shared = if op.output().bits.is_none() {
                    bits
                } else {
                    [self.bits, 32, 16, 8, 1][self.random.usize(..8).saturating_sub(3)]
                };
                let mut values = Vec::new();
                for (arg, ty) in args.iter().zip(op.inputs()) {
                    let float = ty.kind == ops::Kind::Float || (float && *op == ops::Op::Bcsel && ty.bits.is_none());
                    values.push(
                        self.build(b, arg, ty.width(shared), float)
                            .filter(|_| crate::ir::has_operation(*op, shared))?,
                    );
                }
                b.unchanged(*op, Flags::NONE, &values)
            }
            _ => return None,
        };
        (b.bits(value) == wanted).then_some(value)
    }
}

impl Import for Instantiate<'_> {
    fn instruction(&mut self, _: &nir::Instr, _: &mut Builder) -> Result<bool> {
        Ok(false)
    }

    fn end(&mut self, b: &mut Builder) -> Result<()> {
        let Term::Apply(Head::Alu(op), _) = self.pattern.term else { return Ok(()) };
        let float = self.random.bool();
        self.root = self.build(b, self.pattern, op.output().width(self.pattern.bits.unwrap_or(self.bits)), float);
        self.root.inspect(|&root| {
            _ = b.call(Call::new("output", 0, &[], Spread::AtLeast(Uniformity::Wave), Placement::Effect), &[root])
        });
        Ok(())
    }
}

/// The value of each node of the root's class, under one choice of inputs, and whether all on the way was finite.
fn evaluate(program: &Program, graph: &Graph, root: ValueId, random: &mut fastrand::Rng) -> (u32, Vec<u32>, bool) {
    let mut values: Map<crate::egraph::Class, u32> = Map::default();
    let mut originals: Map<ValueId, u32> = Map::default();
    let mut finite = true;
    for (id, value) in program.values.entries().filter(|(id, value)| graph.is_live(*id) && value.bits > 0) {
        let result = match value.kind {
            Kind::Const(constant) => constant,
            Kind::Call(call) => sample(random, value.bits, program.calls[call].call.payload & 1 == 1),
            Kind::Alu(op, _) => {
                let args: Vec<_> = value.args.iter().map(|arg| (program.values[*arg].bits, originals[arg])).collect();
                let result = fold(op, value.bits, &args);
                let types = op
                    .inputs()
                    .iter()
                    .copied()
                    .chain([op.output()])
                    .zip(args.iter().copied().chain([(value.bits, result)]));
                let wide: Vec<u64> = args.iter().map(|arg| arg.1.into()).collect();
                let ordinary =
                    |number: f32| number.is_finite() && (number == 0.0 || (1e-4..1e4).contains(&number.abs()));
                finite &= types
                    .filter(|(ty, _)| ty.kind == ops::Kind::Float)
                    .all(|(_, (bits, value))| float_value(bits, value).is_some_and(ordinary));
                if !op.is_defined(args[0].0, &wide) {
                    return (0, Vec::new(), false);
                }
                result
            }
            _ => unreachable!(),
        };
        originals.insert(id, result);
        values.entry(graph.class_of(id)).or_insert(result);
    }
    let value_of = |node: &Node, values: &Map<_, u32>| match node.kind {
        Kind::Const(constant) => Some(constant),
        Kind::Alu(op, _) => {
            let args = node.args.iter().map(|arg| Some((graph.facts(*arg).bits, *values.get(arg)?)));
            Some(fold(op, node.bits, &args.collect::<Option<Vec<_>>>()?))
        }
        _ => None,
    };
    for _ in 0..4 {
        for &class in graph.classes() {
            if let Some(value) = graph.nodes(class).iter().find_map(|node| value_of(node, &values)) {
                values.entry(class).or_insert(value);
            }
        }
    }
    let class = graph.class_of(root);
    let others = graph.nodes(class).iter().filter_map(|node| value_of(node, &values)).chain([values[&class]]);
    (originals[&root], others.collect(), finite)
}

/// Tries a rule on random instances. Returns how often it applied, or a counterexample.
fn check(rule: &Rule) -> std::result::Result<u32, String> {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut set, mut applied) = (RuleSet::default(), 0);
    set.push(rule.clone());
    let block = nir::Block { id: nir::BlockId(0), line: 1, divergent: false, preds: Vec::new(), instrs: Vec::new() };
    let body = [nir::Node::Block(block)];
    for _ in 0..4000 {
        let bits = [32, 32, 16, 8, 1][random.usize(..5)];
        let mut instance =
            Instantiate { pattern: &rule.left, random: &mut random, variables: Map::default(), root: None, bits };
        let program = crate::ir::import(&body, false, &mut instance).unwrap();
        let Some(root) = instance.root else { continue };
        let mut graph = Graph::new(&program);
        let before = (graph.size(), graph.classes().len());
        set.saturate(
            &mut graph,
            &Context { has: &|_| true, readers: &Map::default() },
            Budget { rounds: 1, nodes: 1000, matches_per_node: 8 },
            &mut Watch::default(),
        );
        applied += u32::from(before != (graph.size(), graph.classes().len()));
        let bits = program.values[root].bits;
        let float = !matches!(program.values[root].kind, Kind::Alu(op, _) if op.output().kind != ops::Kind::Float && op != ops::Op::Bcsel);
        for _ in 0..12 {
            let (wanted, found, finite) = evaluate(&program, &graph, root, &mut random);
            let excused = !finite
                && rule
                    .forbidden
                    .intersects(Flags::PRESERVE_INF | Flags::PRESERVE_NAN | Flags::NO_TRANSFORM | Flags::NO_REASSOC);
            let agrees = |&got: &u32| match float_value(bits, wanted).zip(float_value(bits, got)).filter(|_| float) {
                _ if got == wanted || excused => true,
                Some((a, b)) if a == b => rule.forbidden.contains(Flags::PRESERVE_SZ),
                Some((a, b)) if a.is_nan() || b.is_nan() => a.is_nan() && b.is_nan(),
                Some((a, b)) => {
                    rule.forbidden.intersects(Flags::EXACT)
                        && (a - b).abs() <= (1.0 + a.abs()) * if bits == 16 { 1e-2 } else { 1e-5 }
                }
                None => false,
            };
            if let Some(got) = found.iter().find(|got| !agrees(got)) {
                return Err(format!("{}: {got:#x} for {wanted:#x} in\n{program}", rule.name));
            }
        }
        if applied >= 200 {
            break;
        }
    }
    Ok(applied)
}

fn one_rule(text: &str) -> Rule {
    parse(text, &NO_TARGET).unwrap().remove(0).1.remove(0)
}

#[test]
fn shipped_rules_apply_and_hold() {
    let rules = Rules::load(None, &NO_TARGET, None).unwrap();
    let fault = |rule: &Rule| match check(rule) {
        Ok(0) => Some(format!("{} never applied", rule.name)),
        result => result.err(),
    };
    let faults: Vec<String> = rules.algebraic.rules().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn wrong_rules_are_caught() {
    for text in [
        "signed-zero: (fadd ?a 0.0) => ?a",
        "nan: (inot (flt ?a ?b)) => (fge ?a ?b)",
        "shift-width: (ishr (ishr ?a #m) #n) => (ishr ?a (iadd #m #n))",
        "overflow: (ushr (iadd ?a ?a) 1) => ?a",
        "rounding: (fmul (fmul ?a ?b) ?c) => (fmul ?a (fmul ?b ?c))",
    ] {
        assert!(check(&one_rule(text)).is_err(), "{text}");
    }
}

#[test]
fn mistakes_are_reported_with_their_line() {
    for (text, message) in [
        ("r: (frob ?a) => ?a", "unknown operation `frob`"),
        ("r: (iadd ?a) => ?a", "`iadd` takes 2 operands, not 1"),
        ("r: (iadd ?a 0) => ?b", "`?b` does not appear on the side to match"),
        ("r: (iadd ?a 0 => ?a", "unbalanced parentheses or quotes"),
        ("r: (iadd ?a 0)) => (?a", "unbalanced parentheses or quotes"),
        ("(iadd ?a 0) => ?a", "expected `NAME: PATTERN => PATTERN`"),
        ("r: ?a => (iadd ?a 0)", "the side to match must be an operation"),
        ("r: (fadd ?a 0.0) => ?a needs luck", "unknown permission `luck`"),
        ("r: (fadd ?a 0.0) => ?a needs", "nothing follows `needs`"),
        ("r: (iadd ?a 0) => ?a if (odd ?a)", "unknown condition `odd`"),
        ("r: (iadd ?a 0) => ?a if (has wings)", "`wings` is no feature of the cost model or trait of the target"),
        ("r: (iadd@32 ?a@16 0) => ?a", "`iadd` has 32 bits where it needs 16"),
        ("r: (iadd@7 ?a 0) => ?a", "`@7` is no width: use 1, 8, 16, 32 or 64"),
    ] {
        let error = parse(&format!("; a comment\n\n{text}"), &NO_TARGET).unwrap_err();
        assert_eq!(error, Error::at(3, message));
    }
}

#[test]
fn files_read_the_same_however_they_are_saved() {
    let clean = one_rule("r: (iadd ?a 0) => ?a if (uniform ?a)");
    let saved = one_rule("\u{feff}\r\n\tr:\t(iadd  ?a\t0) =>  ?a\tif (uniform ?a) ; why\r\n");
    assert_eq!((clean.left, clean.right, clean.conditions), (saved.left, saved.right, saved.conditions));
}
