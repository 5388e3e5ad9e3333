//! A difference that was measured under several seeds, and how far noise may account for it.

use std::fmt;
use std::ops::AddAssign;

use serde::Serialize;

use crate::explain::NOTHING;

/// The mean of a difference, or the sum of such means over independent shaders.
///
/// ```
/// use shirr::study::Estimate;
/// assert!(Estimate::of(&[3.0, 3.1, 2.9]).is_real());
/// assert!(!Estimate::of(&[3.0, -1.0, 2.0]).is_real());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(into = "Summary")]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    variance: f64,
    /// The sum of each shader's squared variance over its degrees of freedom.
    unsureness: f64,
}

#[derive(Serialize)]
struct Summary {
    mean: f64,
    margin: f64,
    real: bool,
}

impl From<Estimate> for Summary {
    fn from(estimate: Estimate) -> Self {
        Self { mean: estimate.mean, margin: estimate.margin(), real: estimate.is_real() }
    }
}

impl Estimate {
    /// The estimate from a difference under each of at least two seeds.
    pub fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0) / count;
        Self { mean, variance, unsureness: variance * variance / (count - 1.0) }
    }

    /// Half the width of the 95% confidence interval: Student's t, with Welch and Satterthwaite's degrees of freedom.
    pub fn margin(&self) -> f64 {
        if self.unsureness == 0.0 {
            return 0.0;
        }
        // A series for t in one over the degrees of freedom. The last term makes it meet the table at 1 and 2.
        let x = self.unsureness / (self.variance * self.variance);
        let t = 1.96 + x * (2.372 + x * (2.823 + x * (2.556 + x * (1.3 + x * 1.7))));
        t * self.variance.sqrt()
    }

    /// Whether zero is outside that interval.
    pub fn is_real(&self) -> bool {
        self.mean.abs() > self.margin().max(NOTHING)
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.mean += other.mean;
        self.variance += other.variance;
        self.unsureness += other.unsureness;
    }
}

/// The mean and the margin. A star marks a difference that is real.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = if self.mean.abs() < NOTHING { 0.0 } else { self.mean };
        write!(f, "{mean:+.2} ±{:.2}{}", self.margin(), if self.is_real() { '*' } else { ' ' })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_students() {
        for (count, t) in [(2, 12.706), (3, 4.303), (4, 3.182), (6, 2.571), (31, 2.042)] {
            // One sample of `count` among zeros has a mean and a standard error of 1.
            let mut samples = vec![0.0; count];
            samples[0] = count as f64;
            assert!((Estimate::of(&samples).margin() / t - 1.0).abs() < 0.005, "{count} samples");
        }
    }

    #[test]
    fn noise_is_called_real_one_time_in_twenty_and_a_shift_nearly_always() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut share = |shift: f64| {
            let mut corpus = |_: &u32| {
                let mut sum = Estimate::default();
                (1..=20).for_each(|size| {
                    sum += Estimate::of(&[(); 3].map(|()| shift + f64::from(size) * (random.f64() - 0.5)))
                });
                sum.is_real()
            };
            (0..2000).filter(&mut corpus).count() as f64 / 2000.0
        };
        assert!((0.03..0.07).contains(&share(0.0)));
        assert!(share(2.0) > 0.95);
    }
}
