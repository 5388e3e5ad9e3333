//! Z3, as a subprocess.

use std::io;

use easy_smt::{Context, ContextBuilder};

use super::floats::Float;
use super::real::Real;
use super::{Question, Style};
use crate::ops::float;
use crate::prove::term::Arithmetic;
use crate::{Error, Result};

/// Multiplies out, and gives up if that is not enough.
const RING: &str =
    "(then simplify propagate-values (using-params simplify :som true :som_blowup 1000 :flat true) simplify)";
/// Takes floats to bit vectors, and those to clauses.
const BITS: &str = "(then simplify propagate-values fpa2bv simplify propagate-values qfbv)";
/// Z3's own choice, which for polynomials is complete.
const NUMBERS: &str = "default";

/// What the solver has found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// No inputs make the goal true.
    Never,
    /// These inputs do, as far as the question tells.
    At(Vec<u64>),
    /// It has used up its work.
    Open,
}

/// A running solver.
pub struct Solver(Context);

impl Solver {
    /// Starts the `z3` on the path.
    pub fn start() -> Result<Self> {
        let context = ContextBuilder::new().with_z3_defaults().build().map_err(|error| {
            Error::new(format!(
                "cannot run z3 ({error}): install it with `pip install z3-solver` or `apt-get install z3`, and put it on \
                 the path"
            ))
        })?;
        Ok(Self(context))
    }

    /// Answers a question within so much work, in Z3's own units. Earlier questions have no bearing on it.
    pub fn ask(&mut self, question: &Question, work: u32) -> Result<Answer> {
        self.converse(question, work).map_err(|error| Error::new(format!("z3 failed: {error}")))
    }

    fn command(&mut self, text: &str) -> io::Result<String> {
        self.0.raw_send(self.0.atom(text))?;
        let reply = self.0.raw_recv()?;
        Ok(self.0.display(reply).to_string())
    }

    fn converse(&mut self, question: &Question, work: u32) -> io::Result<Answer> {
        self.command("(reset)")?;
        self.0.set_option(":rlimit", self.0.numeral(work))?;
        self.0.set_option(":pp.decimal", self.0.true_())?;
        for (name, sort) in &question.script.unknowns {
            self.0.declare_const(name.to_string(), self.0.atom(sort))?;
        }
        self.0.assert(self.0.atom(question.script.assertion(question.goal)))?;
        let tactic = match question.arithmetic {
            Arithmetic::Real => NUMBERS,
            _ if question.script.style == Style::Ring => RING,
            _ => BITS,
        };
        match self.command(&format!("(check-sat-using {tactic})"))?.as_str() {
            "unsat" => Ok(Answer::Never),
            "sat" => self.model(question).map(Answer::At),
            reply if reply == "unknown" || reply.contains("resource limit") || reply.contains("canceled") => {
                Ok(Answer::Open)
            }
            reply => Err(io::Error::other(reply.to_owned())),
        }
    }

    fn model(&mut self, question: &Question) -> io::Result<Vec<u64>> {
        self.0.set_option(":rlimit", self.0.numeral(0))?;
        let mut inputs = vec![0; question.input_count];
        for (number, bits, unknowns) in &question.inputs {
            let names = unknowns.iter().map(|&name| self.0.atom(name.to_string())).collect();
            let values = self.0.get_value(names)?;
            let texts: Vec<String> = values.iter().map(|value| self.0.display(value.1).to_string()).collect();
            let value = match &texts[..] {
                [text] => text.parse::<bool>().ok().map(u64::from).or(self.0.get_u64(values[0].1)),
                _ => Real::read(&texts).map(|value| float::from_f64(value, *bits)),
            };
            inputs[*number] = value.ok_or_else(|| io::Error::other(format!("its model has {}", texts.join(" "))))?;
        }
        Ok(inputs)
    }
}
