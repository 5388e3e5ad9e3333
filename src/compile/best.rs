//! The best finished program of a search.

use super::Compiled;
use super::search::Candidate;
use crate::{Error, Result};

/// The best program so far with its rating, and the first failure.
#[derive(Default)]
pub(super) struct Best {
    program: Option<(f64, Compiled)>,
    /// Which of its level's extractions that program is of.
    pub attempt: usize,
    failure: Option<Error>,
}

impl Best {
    /// The rating of the best program. Lower is better.
    pub fn rating(&self) -> f64 {
        self.program.as_ref().map_or(f64::INFINITY, |best| best.0)
    }

    /// Keeps the program of an extraction, if it is the best so far.
    pub fn offer(&mut self, rating: f64, compiled: Compiled, candidate: &Candidate) {
        if rating < self.rating() {
            self.attempt = candidate.attempt;
        }
        self.offer_again(rating, Compiled { extraction: Some(candidate.extraction.clone()), ..compiled });
    }

    /// The same for the winner of an earlier search.
    pub fn offer_again(&mut self, rating: f64, compiled: Compiled) {
        log::debug!("a program rated {rating:.1}: {:?}", compiled.figures);
        if rating < self.rating() {
            self.program = Some((rating, compiled));
        }
    }

    /// Notes why a program could not be built.
    pub fn fail(&mut self, error: Error) {
        log::info!("one attempt failed: {error}");
        self.failure.get_or_insert(error);
    }

    /// The best program, or why there is none.
    pub fn finish(self) -> Result<Compiled> {
        let failure = self.failure.unwrap_or_else(|| Error::new("no program was built"));
        self.program.map(|best| best.1).ok_or(failure)
    }
}
