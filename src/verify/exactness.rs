//! Which results must match bit for bit: those that no inexact float operation feeds.

use std::collections::BTreeSet;

use super::Output;
use super::interp::code::{Kind, Lanes, Region};
use super::interp::{Interpreter, alu};
use crate::Set;
use crate::ops::Flags;

/// The results that a compiler may round differently.
#[derive(Default)]
pub(super) struct Inexact {
    pub outputs: BTreeSet<Output>,
    /// Whether any store to observable memory is.
    pub stores: bool,
}

impl Inexact {
    pub fn of(interpreter: &Interpreter) -> Inexact {
        let relaxed = |flags: Flags| !interpreter.is_exact() && !flags.contains(Flags::EXACT);
        let (mut inexact, mut rows, mut regions) = (Inexact::default(), Set::default(), Set::<Region>::default());
        loop {
            let before = rows.len() + regions.len();
            for step in &interpreter.code.steps {
                let fed: Vec<bool> = step.args.iter().map(|arg| rows.contains(&arg.row)).collect();
                let any = fed.contains(&true);
                let own = match &step.kind {
                    Kind::Alu(operation) => alu::rounds(operation.op) && relaxed(operation.flags),
                    Kind::Derivative { flags, .. } => relaxed(*flags),
                    Kind::Lanes(Lanes::Reduce { op, .. } | Lanes::Scan { op, .. } | Lanes::Clusters { op, .. }) => {
                        alu::rounds(*op)
                    }
                    Kind::Load(access) => regions.contains(&access.region),
                    Kind::Store(access) | Kind::Atomic(access, _) => {
                        if any {
                            regions.insert(access.region);
                            inexact.stores |= !access.region.is_internal();
                        }
                        regions.contains(&access.region)
                    }
                    Kind::Output(outputs) => {
                        inexact.outputs.extend(
                            outputs.iter().zip(&fed).filter(|(_, fed)| **fed).map(|(output, _)| output.clone()),
                        );
                        false
                    }
                    _ => false,
                };
                let tainted =
                    |&(index, _): &(usize, _)| if matches!(step.kind, Kind::Copy) { fed[index] } else { any || own };
                rows.extend(step.results.iter().enumerate().filter(tainted).map(|(_, result)| result.row));
            }
            if rows.len() + regions.len() == before {
                return inexact;
            }
        }
    }
}
