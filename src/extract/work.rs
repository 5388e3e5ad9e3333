//! The budget of a search. It counts the choices that are looked at, never time, so results can be reproduced.

/// What is left of a budget. A step that has begun is finished, so a little more than the budget may be spent.
pub(super) struct Work {
    left: i64,
}

impl Work {
    /// A budget of so many units.
    pub fn new(units: u64) -> Self {
        Self { left: units.try_into().unwrap_or(i64::MAX) }
    }

    /// Counts units against it.
    #[inline]
    pub fn spend(&mut self, units: usize) {
        self.left -= units as i64;
    }

    /// The units that are left.
    pub fn left(&self) -> u64 {
        self.left.max(0) as u64
    }

    /// Whether none are.
    #[inline]
    pub fn is_spent(&self) -> bool {
        self.left <= 0
    }

    /// Runs a step on a fraction of what is left. What the step does not spend is kept.
    pub fn share<T>(&mut self, fraction: f64, step: impl FnOnce(&mut Self) -> T) -> T {
        let lent = (self.left() as f64 * fraction) as i64;
        let mut part = Self { left: lent };
        let result = step(&mut part);
        self.left -= lent - part.left;
        result
    }
}
