//! What is found of a rule.

use std::fmt;

use serde::Serialize;

use super::claim::Claim;
use super::term::{Arithmetic, TermId};
use crate::ops::{Kind, float};

/// The outcome of checking a rule.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    /// It holds for all inputs, at every width.
    Proven,
    /// It holds on the inputs that were tried.
    Tested {
        /// Why it is not proven.
        reason: String,
        /// How many inputs it applied to, in the case that is not proven.
        inputs: u32,
    },
    /// It could not even be tried.
    Unchecked {
        /// Why not.
        reason: String,
    },
    /// It is wrong.
    Refuted(Counterexample),
}

impl Verdict {
    /// The name of each kind of verdict, from the best to the worst.
    pub const KINDS: [&str; 4] = ["proven", "tested only", "unchecked", "refuted"];

    /// The place of its kind in [`Self::KINDS`].
    pub fn rank(&self) -> usize {
        match self {
            Self::Proven => 0,
            Self::Tested { .. } => 1,
            Self::Unchecked { .. } => 2,
            Self::Refuted(_) => 3,
        }
    }
}

/// Inputs on which the interpreter finds a rule wrong.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Counterexample {
    /// Each variable and its value.
    pub inputs: Vec<(String, String)>,
    /// The traits of the target that bear on it.
    pub traits: Vec<(&'static str, bool)>,
    /// The value of the left side.
    pub left: String,
    /// The value of the right side.
    pub right: String,
    /// Permissions with which no counterexample is found, if there are any.
    pub lacks: Vec<&'static str>,
}

impl Counterexample {
    /// Replays inputs in the interpreter. `names` are those of the variables.
    pub(super) fn new(claim: &Claim, names: &[String], inputs: &[u64]) -> Self {
        let (terms, values) = (&claim.terms, claim.terms.evaluate(Arithmetic::Rounded, inputs));
        let floats = super::sample::floats(claim);
        let show = |id: TermId| match (values[id], terms.bits(id)) {
            (value, 1) => (value == 1).to_string(),
            (value, bits) => {
                let digits = format!("{value:#0width$x}", width = usize::from(bits) / 4 + 2);
                match (floats.contains(&id) && Kind::Float.has_width(bits)).then(|| float::to_f64(value, bits)) {
                    Some(number) if bits == 64 => format!("{number:?} ({digits})"),
                    Some(number) => format!("{:?} ({digits})", number as f32),
                    None => digits,
                }
            }
        };
        let name = |id| claim.variables.iter().position(|&variable| variable == id).map(|slot| names[slot].clone());
        let named = |&id: &TermId| (name(id).unwrap_or("the unused bits of a register".into()), show(id));
        Self {
            inputs: terms.inputs.iter().map(named).collect(),
            traits: claim.traits.clone(),
            left: show(claim.left),
            right: if values[claim.defined] == 1 { show(claim.right) } else { "undefined".into() },
            lacks: Vec::new(),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proven => f.write_str("proven"),
            Self::Tested { reason, inputs } => write!(f, "tested only, on {inputs} inputs: {reason}"),
            Self::Unchecked { reason } => write!(f, "unchecked: {reason}"),
            Self::Refuted(Counterexample { inputs, traits, left, right, lacks }) => {
                let inputs = inputs.iter().map(|(name, value)| format!("{name} = {value}"));
                let traits = traits.iter().map(|&(name, on)| format!("{name} {}", if on { "on" } else { "off" }));
                let given: Vec<String> = inputs.chain(traits).collect();
                write!(f, "refuted: with {}, the left side is {left} and the right side is {right}", given.join(", "))?;
                if lacks.is_empty() { Ok(()) } else { write!(f, "; it lacks `needs {}`", lacks.join(" ")) }
            }
        }
    }
}
