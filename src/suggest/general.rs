//! From a rewrite with constants to one that holds for any.

use super::tree::{Constant, Rewrite, Tree};
use crate::ir::fold;
use crate::ops::Op;

/// The operations that may make a constant of the right side from those of the left.
const FOLDS: [Op; 14] = {
    use Op::*;
    [Fneg, Frcp, Ineg, Inot, Fadd, Fmul, Iadd, Isub, Imul, Ishl, Ushr, Iand, Ior, Ixor]
};
/// The most constants on the left that are freed. Every subset of them is tried.
const MOST_FREED: usize = 4;
/// The most right sides that are tried for one subset.
const MOST_TRIES: usize = 12;

/// The expressions of at most two operations on some constants that have a value.
fn ways(wanted: Constant, from: &[(Constant, Tree)], float: bool) -> Vec<Tree> {
    let step = |firsts: &[(Constant, Tree)]| {
        let mut made = Vec::new();
        for op in FOLDS.into_iter().filter(|op| op.is_float() == float && op.has_width(wanted.0)) {
            let operands = |at: usize, all: &'_ [(Constant, Tree)]| -> Vec<(Constant, Tree)> {
                all.iter().filter(|entry| entry.0.0 == op.inputs()[at].width(wanted.0)).cloned().collect()
            };
            for (a, first) in operands(0, firsts) {
                if op.inputs().len() == 1 {
                    made.push(((wanted.0, fold(op, wanted.0, &[a])), Tree::Apply(op, vec![first])));
                    continue;
                }
                for (b, second) in operands(1, from) {
                    let tree = Tree::Apply(op, vec![first.clone(), second]);
                    made.push(((wanted.0, fold(op, wanted.0, &[a, b])), tree));
                }
            }
        }
        made
    };
    let once = step(from);
    let twice = step(&once);
    let all = from.iter().chain(&once).chain(&twice).filter(|entry| entry.0 == wanted).map(|entry| entry.1.ordered());
    let mut found = Vec::new();
    for tree in all.filter(|tree| tree.parts().iter().any(|part| matches!(part, Tree::Any(_)))) {
        found.extend((!found.contains(&tree)).then_some(tree));
    }
    found
}

/// The form of a rewrite with the fewest fixed constants that passes a test. A constant that the right side does not
/// compute with becomes any value.
pub fn generalize(rewrite: &Rewrite, passes: impl Fn(&Rewrite) -> bool) -> Rewrite {
    let (given, needed) = (rewrite.left.numbers(), rewrite.right.numbers());
    let float = rewrite.right.operations().iter().any(|op| op.is_float());
    let mut subsets: Vec<u32> = (1..1 << given.len().min(MOST_FREED)).collect();
    subsets.sort_by_key(|subset| subset.count_zeros());
    for subset in subsets {
        let free = |(at, &number): (usize, &Constant)| {
            (number, if subset >> at & 1 == 1 { Tree::Any(number) } else { Tree::Number(number) })
        };
        let freed: Vec<(Constant, Tree)> = given.iter().enumerate().map(free).collect();
        let substitute = |tree: &Tree, list: &[(Constant, Tree)]| {
            tree.map(&mut |part| {
                list.iter().find(|entry| Tree::Number(entry.0) == *part).map_or(part, |entry| &entry.1).clone()
            })
        };
        let mut choices: Vec<Vec<(Constant, Tree)>> = vec![Vec::new()];
        for &number in &needed {
            let options = [ways(number, &freed, float), vec![Tree::Number(number)]].concat();
            let extend = |choice: &Vec<_>| {
                options.iter().map(|way| [&choice[..], &[(number, way.clone())]].concat()).collect::<Vec<_>>()
            };
            choices = choices.iter().flat_map(extend).collect();
            choices.sort_by_key(|choice| choice.iter().map(|entry| entry.1.parts().len()).sum::<usize>());
            choices.truncate(MOST_TRIES);
        }
        let left = substitute(&rewrite.left, &freed);
        let mut tries =
            choices.iter().map(|choice| Rewrite { left: left.clone(), right: substitute(&rewrite.right, choice) });
        if let Some(general) = tries.find(&passes) {
            return loosened(&general);
        }
    }
    rewrite.clone()
}

/// Whether an expression is made of constants alone.
fn is_constant(tree: &Tree) -> bool {
    tree.parts().iter().all(|part| !matches!(part, Tree::Leaf(..)))
}

/// The same with any value in place of each constant that need not be one for the right side to fold.
fn loosened(rewrite: &Rewrite) -> Rewrite {
    let folds = rewrite.right.parts().into_iter().filter(|part| matches!(part, Tree::Apply(..)) && is_constant(part));
    let folded: Vec<&Tree> = folds.flat_map(Tree::parts).collect();
    let parts = rewrite.left.parts();
    let mut loosen = |part: &Tree| match (part, parts.iter().position(|&known| known == part)) {
        // No leaf has a number beyond the parts of the left side.
        (Tree::Any((bits, _)), Some(at)) if !folded.contains(&part) => Tree::Leaf((parts.len() + at).into(), *bits),
        _ => part.clone(),
    };
    Rewrite::new(&rewrite.left.map(&mut loosen), &rewrite.right.map(&mut loosen))
}
