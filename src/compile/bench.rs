//! One shader compiled many times, without some rules or under other seeds.
//!
//! Every result is what [`Compiler::compile`] would give. A level of search is not run again for leaving out rules that
//! did nothing in it, nor the back end for extractions that it has seen.

use std::rc::Rc;

use super::best::Best;
use super::search::Candidate;
use super::{Compiled, Compiler, Opened, Stage};
use crate::Result;
use crate::capture::Input;
use crate::egraph::Graph;
use crate::rules::{Names, Tally, Watch};
use crate::target::Figures;

/// One level of search, up to the back end.
struct Extracted {
    stage: Stage,
    without: Names,
    tally: Tally,
    candidates: Result<Vec<Candidate>>,
}

/// A shader under experiment.
pub struct Bench<'a> {
    compiler: &'a Compiler,
    input: &'a Input,
    opened: Opened<'a>,
    extracted: Vec<Rc<Extracted>>,
    built: Vec<(Rc<Extracted>, Result<Compiled>)>,
}

impl<'a> Bench<'a> {
    /// Reads a shader.
    pub fn new(compiler: &'a Compiler, input: &'a Input) -> Result<Self> {
        Ok(Self { compiler, input, opened: compiler.open(input)?, extracted: Vec::new(), built: Vec::new() })
    }

    /// The cost of the cheapest extraction of the shader as it is given, at any level, and what the rules did at the
    /// last. `trial` is added to the seed of the options.
    pub fn cost(&mut self, without: &Names, trial: u64) -> Result<(f64, Tally)> {
        let (mut cheapest, mut tally) = (None::<f64>, Tally::default());
        for level in (0..=self.compiler.options.effort as usize).rev() {
            let stage = Stage { level, flat: false, trial };
            let level = extract(self.compiler, &self.opened, &mut self.extracted, stage, without)?;
            match (&level.candidates, cheapest) {
                (Ok(candidates), _) => {
                    cheapest = candidates.iter().map(|one| one.extraction.cost).chain(cheapest).reduce(f64::min);
                }
                (Err(error), None) if stage.level == 0 => return Err(error.clone()),
                (Err(_), _) => {}
            }
            if stage.level == self.compiler.options.effort as usize {
                tally = level.tally.clone();
            }
        }
        Ok((cheapest.expect("some level has a candidate"), tally))
    }

    /// The figures of the finished program.
    pub fn figures(&mut self, without: &Names, trial: u64) -> Result<Figures> {
        let compiler = self.compiler;
        let compiled = compiler.stages(self.input, &mut |opened, stage, best| {
            let stage = Stage { trial, ..stage };
            let level = extract(compiler, opened, &mut self.extracted, stage, without)?;
            let at = self.built.iter().position(|(known, _)| known.same_code(&level)).unwrap_or_else(|| {
                let result = level.candidates.as_ref().map_err(Clone::clone).and_then(|candidates| {
                    let mut best = Best::default();
                    compiler.build(opened, stage, candidates.iter(), &mut best);
                    best.finish()
                });
                self.built.push((level, result));
                self.built.len() - 1
            });
            match self.built[at].1.clone() {
                Ok(compiled) => best.offer_again(compiler.rate(&compiled.figures), compiled),
                Err(error) => best.fail(error),
            }
            Ok(())
        })?;
        Ok(compiled.figures)
    }

    /// Whether any run so far could have been different without some rules.
    pub fn depends_on(&self, rules: &Names) -> bool {
        self.extracted.iter().any(|level| level.tally.of(rules).mattered)
    }
}

fn extract(
    compiler: &Compiler,
    opened: &Opened,
    known: &mut Vec<Rc<Extracted>>,
    stage: Stage,
    without: &Names,
) -> Result<Rc<Extracted>> {
    let serves = |level: &&Rc<Extracted>| {
        level.stage == stage
            && level.without.is_subset(without)
            && !level.tally.of(without.difference(&level.without)).mattered
    };
    if let Some(level) = known.iter().find(serves) {
        return Ok(level.clone());
    }
    let mut watch = Watch { without: without.clone(), tally: Some(Tally::default()) };
    let (_, selected) = compiler.extract(opened, stage, Graph::new(&opened.0), &mut watch)?;
    let candidates = selected.map(|(_, candidates)| candidates.into_iter().map(|pair| pair.0).collect());
    known.push(Rc::new(Extracted {
        stage,
        without: without.clone(),
        tally: watch.tally.unwrap_or_default(),
        candidates,
    }));
    Ok(known[known.len() - 1].clone())
}

impl Extracted {
    /// Whether the back end would do the same with both.
    fn same_code(&self, other: &Self) -> bool {
        let same = |(a, b): (&Candidate, &Candidate)| a.attempt == b.attempt && a.function == b.function;
        self.stage == other.stage
            && match (&self.candidates, &other.candidates) {
                (Ok(a), Ok(b)) => a.len() == b.len() && a.iter().zip(b).all(same),
                (a, b) => a.as_ref().err() == b.as_ref().err(),
            }
    }
}
