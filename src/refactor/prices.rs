//! What refactoring takes arithmetic to cost. These figures only steer it: extraction prices what it finds.

use serde::Deserialize;

use crate::ir::Uniformity;

/// The `[refactor]` table of a cost model.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Prices {
    /// For 32-bit floats.
    pub float: RingPrices,
    /// For 32-bit integers.
    pub integer: RingPrices,
    /// For keeping a value in a register.
    pub holding: Holding,
}

/// What it costs to read a value before the input program makes it, or after that has last read it.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Holding {
    /// The distance, in values of the input program, that costs nothing.
    pub free: u32,
    /// The price of each value beyond that.
    pub price: f32,
}

/// The prices of one kind of number.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct RingPrices {
    /// For a result that is the same for a whole draw.
    pub hoistable: OperationPrices,
    /// For a result that is the same within a wave.
    pub uniform: OperationPrices,
    /// For any other result.
    pub divergent: OperationPrices,
}

/// The price of each operation.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct OperationPrices {
    /// `a + b`.
    pub add: f32,
    /// `a * b`.
    pub multiply: f32,
    /// `a * b + c`.
    pub multiply_add: f32,
    /// A product with a power of two.
    pub scale: f32,
    /// The same, and a sum.
    pub scale_add: f32,
}

impl RingPrices {
    /// The prices for a result that is so uniform.
    pub(super) fn at(&self, uniformity: Uniformity) -> &OperationPrices {
        match uniformity {
            Uniformity::Draw => &self.hoistable,
            Uniformity::Wave => &self.uniform,
            Uniformity::Divergent => &self.divergent,
        }
    }
}
