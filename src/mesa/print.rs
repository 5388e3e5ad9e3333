//! A rule of ours in the syntax of `nir_opt_algebraic.py`.

use crate::ir::has_flags;
use crate::ops::{Flags, Kind};
use crate::rules::{Condition, Head, Literal, Pattern, Rule, Term, permissions};

/// A rule as an element of Mesa's list. It must be algebraic, and have no condition but `(unshared)`.
pub fn to_python(rule: &Rule) -> String {
    let mut right = side(rule, &rule.right, false, true);
    // Mesa wants a denormal flushed where the operation that goes would have flushed it.
    if let (Term::Apply(Head::Alu(op), _), Term::Variable { .. }) = (&rule.left.term, &rule.right.term)
        && op.output().kind == Kind::Float
    {
        right = format!("('fcanonicalize', {right})");
    }
    format!("({}, {right})", side(rule, &rule.left, true, true))
}

fn side(rule: &Rule, pattern: &Pattern, matched: bool, root: bool) -> String {
    let width = pattern.bits.map_or(String::new(), |bits| format!("@{bits}"));
    match &pattern.term {
        Term::Variable { slot, constant } => {
            let name = &rule.variables[usize::from(*slot)][1..];
            if matched { format!("'{}{name}{width}'", if *constant { "#" } else { "" }) } else { format!("'{name}'") }
        }
        Term::Literal(Literal::Integer(value)) if pattern.bits == Some(1) => {
            ["False", "True"][*value as usize & 1].into()
        }
        Term::Literal(literal) => literal.to_string(),
        Term::Apply(Head::Alu(op), args) => {
            // `~` stands for all three permissions to round differently, and holds for the operands too.
            let inexact = rule.forbidden.intersects(Flags::NO_REASSOC | Flags::NO_TRANSFORM);
            let needed = if inexact { rule.forbidden.without(Flags::EXACT) } else { rule.forbidden };
            let mut conditions = permissions(if matched && has_flags(*op) { needed } else { Flags::NONE });
            if matched && !root && rule.conditions.contains(&Condition::Unshared) {
                conditions.push("is_used_once");
            }
            let conditions = if conditions.is_empty() { String::new() } else { format!("({})", conditions.join(",")) };
            let args: Vec<String> = args.iter().map(|arg| side(rule, arg, matched, false)).collect();
            format!("('{}{op}{conditions}', {})", if matched && root && inexact { "~" } else { "" }, args.join(", "))
        }
        Term::Apply(..) | Term::Width(_) => unreachable!("Mesa has no such term"),
    }
}
