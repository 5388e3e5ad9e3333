//! Floats as shaders mostly see them, on which the compiler judges what rounding does to a formula.

/// The values at which sums cancel and products vanish.
const SPECIAL: [f64; 8] = [0.0, 0.0, 0.0, 1.0, 1.0, 0.5, -1.0, 2.0];

/// An input of the sample with this number: near 1 in size, often positive, and in half the samples often exactly 0,
/// a half or 1.
pub fn sample_input(random: &mut fastrand::Rng, sample: usize) -> f64 {
    let special = [0.0, 0.0, 0.25, 0.7][sample % 4];
    match sample / 4 % 4 {
        _ if random.f64() < special => SPECIAL[random.usize(..SPECIAL.len())],
        0 | 1 => random.f64(),
        2 => random.f64() * 4.0 - 2.0,
        _ => (random.f64() * 2.0 - 0.7) * 2f64.powi(random.i32(-4..5)),
    }
}
