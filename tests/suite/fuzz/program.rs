//! Random programs, in a form that stays valid however it shrinks.
//!
//! A program assigns to a fixed set of variables. A statement names no operation or operand: it holds a seed, from
//! which the writer picks among those that are legal where the statement stands.

use quickcheck::{Arbitrary, Gen};

/// The deepest nesting of branches and loops.
const DEEPEST: u32 = 3;

#[derive(Clone, Debug)]
pub struct Program {
    /// Decides the wave size, the float flags and the kinds of variable.
    pub seed: u64,
    /// All are loaded first and stored last, so this is the register pressure.
    pub variables: usize,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// A small tree of arithmetic.
    Arithmetic(u64),
    CrossLane(u64),
    Load(u64),
    Store(u64),
    /// Exchanges two variables, which makes cycles among phis.
    Swap(u64),
    /// Leaves the innermost loop on a condition.
    Break(u64),
    If(u64, Vec<Statement>, Vec<Statement>),
    Loop(u64, Vec<Statement>),
}

fn statements(rng: &mut fastrand::Rng, most: usize, depth: u32) -> Vec<Statement> {
    let statement = |rng: &mut fastrand::Rng| {
        let (seed, inner) = (rng.u64(..), most / 3 + 1);
        match rng.u8(..24) {
            0..3 if depth < DEEPEST => {
                Statement::If(seed, statements(rng, inner, depth + 1), statements(rng, inner / 2, depth + 1))
            }
            3 | 4 if depth < DEEPEST => Statement::Loop(seed, statements(rng, inner, depth + 1)),
            5..8 => Statement::CrossLane(seed),
            8 => Statement::Load(seed),
            9 => Statement::Store(seed),
            10 => Statement::Swap(seed),
            11..14 if depth > 0 => Statement::Break(seed),
            _ => Statement::Arithmetic(seed),
        }
    };
    (0..rng.usize(..=most)).map(|_| statement(rng)).collect()
}

/// Each way to drop a statement, put its body in its place, or do the same within it.
fn smaller(body: &[Statement]) -> Vec<Vec<Statement>> {
    let (mut coarse, mut fine) = (Vec::new(), Vec::new());
    for (i, statement) in body.iter().enumerate().rev() {
        let with = |middle: &[Statement]| [&body[..i], middle, &body[i + 1..]].concat();
        coarse.push(with(&[]));
        match statement {
            Statement::If(seed, a, b) => {
                coarse.extend([with(a), with(b)]);
                fine.extend(smaller(a).into_iter().map(|a| with(&[Statement::If(*seed, a, b.clone())])));
                fine.extend(smaller(b).into_iter().map(|b| with(&[Statement::If(*seed, a.clone(), b)])));
            }
            Statement::Loop(seed, inner) => {
                coarse.push(with(inner));
                fine.extend(smaller(inner).into_iter().map(|inner| with(&[Statement::Loop(*seed, inner)])));
            }
            _ => {}
        }
    }
    [coarse, fine].concat()
}

impl Arbitrary for Program {
    fn arbitrary(g: &mut Gen) -> Self {
        // quickcheck's integers favour a few edge values, so one alone would often repeat a program.
        let seed = (0..8).fold(0u64, |seed, _| seed.rotate_left(7) ^ u64::arbitrary(g));
        let mut rng = fastrand::Rng::with_seed(seed);
        let variables = match rng.u8(..100) {
            0 => rng.usize(200..320),
            1..6 => rng.usize(40..120),
            _ => rng.usize(2..14),
        };
        Self { seed: rng.u64(..), variables, body: statements(&mut rng, g.size(), 0) }
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let counts = [self.variables / 2, self.variables - 1].into_iter().filter(|&count| count > 0);
        let fewer = counts.map(|variables| Self { variables, ..self.clone() });
        let shorter = smaller(&self.body).into_iter().map(|body| Self { body, ..*self });
        Box::new(shorter.chain(fewer).collect::<Vec<_>>().into_iter())
    }
}
