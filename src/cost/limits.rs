//! Which values make sense for a key.

use std::ops::RangeInclusive;

use toml::Value;

use crate::capture::Gpu;
use crate::figures::Figure;
use crate::launch::adreno::MAX_CONST_LENGTH;
use crate::{Error, Result, text};

/// The highest price, weight or count. Beside a much higher price, a sum of 32-bit floats would lose the others.
const MOST: f64 = 10_000.0;

/// The switches that a GPU's model has only because its family does.
const LACKING: [(Gpu, &str); 2] = [(Gpu::Vega10, "features.dpp8"), (Gpu::Vega10, "features.mixed_precision")];

fn range(key: &str) -> RangeInclusive<f64> {
    match key {
        "extraction.loop_weight" => 1.0..=64.0,
        "limits.graphics_consts" | "limits.compute_consts" => 1.0..=MAX_CONST_LENGTH.into(),
        "limits.const_gap" => 0.0..=MAX_CONST_LENGTH.into(),
        "late.scalar_clause" | "late.vector_clause" => 2.0..=MOST,
        _ => match key.strip_prefix("objective.").map(Figure::named) {
            Some(Some(figure)) if figure.rises => -MOST..=0.0,
            _ => 0.0..=MOST,
        },
    }
}

/// A new value for a key, in the type of its old one.
pub(super) fn checked(gpu: Gpu, key: &str, old: &Value, new: Value) -> Result<Value> {
    let range = range(key);
    let number = new.as_float().or(new.as_integer().map(|whole| whole as f64)).filter(|number| range.contains(number));
    let (least, most) = range.into_inner();
    let wanted = match (old, &new, number) {
        (_, Value::Boolean(true), _) if LACKING.contains(&(gpu, key)) => {
            return Err(Error::new(format!("`{key}` cannot be switched on: shirr has no such instructions for {gpu}")));
        }
        (Value::Boolean(_), Value::Boolean(_), _) | (Value::Integer(_), Value::Integer(_), Some(_)) => return Ok(new),
        (Value::Float(_), _, Some(number)) => return Ok(Value::Float(number)),
        (Value::Boolean(_), ..) => "true or false".into(),
        (Value::Integer(_), ..) => format!("a whole number from {least} to {most}"),
        _ if least < 0.0 => format!("a number from {least} to {most}, since more of it is better"),
        _ => format!("a number from {least} to {most}"),
    };
    Err(Error::new(format!("`{key}` takes {wanted}, not {}", text::excerpt(&new.to_string()))))
}
