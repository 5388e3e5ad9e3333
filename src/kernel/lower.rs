//! Types a kernel's expressions and writes them as NIR.
//!
//! Widths flow up from variables, and down into literals: a literal takes the type of the place that it stands in.

use symbolic_expressions::Sexp;

use super::frame::{Frame, Source, Value};
use super::{Kernel, NAMES};
use crate::capture::Gpu;
use crate::ops::{Flags, Kind, Op, float, mask};
use crate::text::{excerpt, is_whole, overflows};
use crate::{Error, Map, Result};

const DERIVATIVES: [&str; 6] = ["ddx", "ddy", "ddx_fine", "ddy_fine", "ddx_coarse", "ddy_coarse"];

/// What a place in an expression asks for.
#[derive(Clone, Copy)]
struct Wanted {
    float: bool,
    bits: u8,
}

struct Lowering<'a> {
    frame: Frame,
    names: Map<&'a str, Value>,
    bare: bool,
    /// Derivatives of a flat varying are zero, so a kernel that takes any has its floats interpolated.
    interpolate: bool,
}

fn fail<T>(what: &str, sexp: &Sexp) -> Result<T> {
    Err(Error::new(format!("{what}: `{}`", excerpt(&sexp.to_string()))))
}

/// The operator and the operands of a list.
fn call(sexp: &Sexp) -> Option<(&str, &[Sexp])> {
    let (head, rest) = sexp.list().ok()?.split_first()?;
    Some((head.string().ok()?, rest))
}

fn has_derivative(sexp: &Sexp) -> bool {
    call(sexp).is_some_and(|(head, rest)| DERIVATIVES.contains(&head) || rest.iter().any(has_derivative))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !matches!(word, "inf" | "nan" | "true" | "false")
}

pub(super) fn lower(kernel: &Kernel, gpu: Gpu) -> Result<String> {
    let interpolate = kernel.items.iter().any(has_derivative);
    let mut lowering = Lowering { frame: Frame::new(gpu), names: Map::default(), bare: kernel.bare, interpolate };
    let mut results = Vec::new();
    for item in &kernel.items {
        match call(item) {
            Some((source @ ("uniform" | "divergent"), [ty, names @ ..])) if !names.is_empty() => {
                for name in names {
                    let value = lowering.input(source == "divergent", declared_type(ty)?);
                    lowering.bind(name, value)?;
                }
            }
            Some(("uniform" | "divergent", _)) => return fail("expected a type and names", item),
            Some(("let", [name, expression])) => {
                let value = lowering.root(expression)?;
                lowering.bind(name, value)?;
            }
            Some(("let", _)) => return fail("expected `(let NAME EXPRESSION)`", item),
            _ => {
                let value = lowering.root(item)?;
                results.extend(lowering.dwords(value));
            }
        }
    }
    if results.is_empty() {
        return Err(Error::new("the kernel has no result"));
    }
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let mut names: Vec<_> =
        lowering.names.iter().filter(|name| is_plain(name.0)).map(|(name, value)| (value.id, name)).collect();
    names.sort_unstable();
    let names: String = names.iter().map(|(id, name)| format!(" %{id} {name}")).collect();
    lowering.frame.finish(&results, &format!("{NAMES}:{names}\n"))
}

fn declared_type(sexp: &Sexp) -> Result<Wanted> {
    let name = sexp.string().map_or("", String::as_str);
    match (name.get(..1), name.get(1..).and_then(|digits| digits.parse().ok())) {
        _ if name == "bool" => Ok(Wanted { float: false, bits: 1 }),
        (Some("f"), Some(bits @ (16 | 32 | 64))) => Ok(Wanted { float: true, bits }),
        (Some("i" | "u"), Some(bits @ (8 | 16 | 32 | 64))) => Ok(Wanted { float: false, bits }),
        _ => fail("expected a type such as f32, u16, i64 or bool", sexp),
    }
}

/// The bits of a literal, and whether it is a float. Hexadecimal always gives the bits themselves.
fn literal(word: &str, wanted: Wanted) -> Option<(u64, bool)> {
    let fits = |value: &i128| (-(1 << (wanted.bits - 1))..=i128::from(mask(wanted.bits))).contains(value);
    let integer = match (word, word.strip_prefix("0x")) {
        ("true" | "false", _) => return (wanted.bits == 1).then_some((u64::from(word == "true"), false)),
        (_, Some(digits)) => Some(i128::from_str_radix(digits, 16).ok()?),
        _ => word.parse().ok().filter(|_| !wanted.float),
    };
    match integer {
        Some(value) => Some(value).filter(fits).map(|value| (value as u64 & mask(wanted.bits), wanted.float)),
        None if wanted.bits < 16 || !wanted.float && is_whole(word) => None,
        None => {
            let bits = float::from_f64(word.parse().ok()?, wanted.bits);
            (!overflows(word, float::to_f64(bits, wanted.bits))).then_some((bits, true))
        }
    }
}

impl<'a> Lowering<'a> {
    fn bind(&mut self, name: &'a Sexp, value: Value) -> Result<()> {
        match name.string().ok().filter(|word| is_name(word)).map(|word| self.names.insert(word, value)) {
            Some(None) => Ok(()),
            Some(Some(_)) => fail("this name is taken", name),
            None => fail("expected a name", name),
        }
    }

    fn apply(&mut self, op: Op, bits: u8, args: &[Value], flags: Flags) -> Value {
        let operands: Vec<_> = args.iter().map(|arg| format!("%{}", arg.id)).collect();
        let note = if op.is_float() && flags != Flags::NONE { format!(" // {flags}") } else { String::new() };
        let copies = matches!(op, Op::Bcsel | Op::IcselEqz | Op::Mov) && args[args.len() - 1].float;
        let (divergent, float) = (args.iter().any(|arg| arg.divergent), op.output().kind == Kind::Float || copies);
        self.frame.define(op.output().width(bits), divergent, float, &format!("{op} {}{note}", operands.join(", ")))
    }

    fn constant(&mut self, value: u64, bits: u8, float: bool) -> Value {
        self.frame.define(bits, false, float, &format!("load_const ({value:#x})"))
    }

    /// A new input, made from one dword or two.
    fn input(&mut self, divergent: bool, ty: Wanted) -> Value {
        let source = match (divergent, self.interpolate && ty.float && ty.bits <= 32) {
            (false, _) => Source::Uniform,
            (true, false) => Source::Flat,
            (true, true) => Source::Interpolated,
        };
        let low = self.frame.input(source, ty.float && ty.bits <= 32);
        let (op, args) = match ty.bits {
            32 => return low,
            64 => (Op::Pack642x32Split, vec![low, self.frame.input(source, false)]),
            16 => (if ty.float { Op::F2f16 } else { Op::U2u16 }, vec![low]),
            8 => (Op::U2u8, vec![low]),
            _ => (Op::Ilt, vec![low, self.constant(0, 32, false)]),
        };
        Value { float: ty.float, ..self.apply(op, 32, &args, Flags::NONE) }
    }

    /// A result as one dword or two.
    fn dwords(&mut self, value: Value) -> Vec<Value> {
        let ops: &[Op] = match value.bits {
            32 => return vec![value],
            64 => &[Op::Unpack642x32SplitX, Op::Unpack642x32SplitY],
            1 => &[Op::B2i32],
            _ if value.float => &[Op::F2f32],
            _ => &[Op::U2u32],
        };
        ops.iter().map(|&op| self.apply(op, value.bits, &[value], Flags::NONE)).collect()
    }

    fn root(&mut self, sexp: &'a Sexp) -> Result<Value> {
        self.expression(sexp, Wanted { float: false, bits: 32 }, Flags::NONE)
    }

    /// The width that an expression has wherever it stands, if it has one.
    fn own_width(&self, sexp: &Sexp) -> Option<u8> {
        let Some((head, operands)) = call(sexp) else {
            let word = sexp.string().ok()?.as_str();
            return self.names.get(word).map(|value| value.bits).or(matches!(word, "true" | "false").then_some(1));
        };
        match Op::from_name(head) {
            Some(op) => op.output().bits.or_else(|| self.unsized_width(op, operands)),
            None => self.own_width(operands.first()?),
        }
    }

    fn unsized_width(&self, op: Op, operands: &[Sexp]) -> Option<u8> {
        let free = op.inputs().iter().zip(operands).filter(|(ty, _)| ty.bits.is_none());
        free.map(|(_, operand)| operand).find_map(|operand| self.own_width(operand))
    }

    fn expression(&mut self, sexp: &'a Sexp, wanted: Wanted, flags: Flags) -> Result<Value> {
        self.frame.check_size()?;
        if let Sexp::String(word) = sexp {
            return self.atom(sexp, word, wanted);
        }
        match call(sexp) {
            Some(("exact", [inner])) => self.expression(inner, wanted, Flags::ALL),
            Some((name, [inner])) if DERIVATIVES.contains(&name) => {
                let value = self.expression(inner, Wanted { float: true, ..wanted }, flags)?;
                let note = if flags == Flags::NONE { "fp-fast-math".into() } else { flags.to_string() };
                match value.bits {
                    16 | 32 => {
                        Ok(self.frame.define(value.bits, true, true, &format!("@{name} (%{}) ({note})", value.id)))
                    }
                    _ => fail("expected the derivative of an f16 or an f32", sexp),
                }
            }
            Some((name, _)) if name == "exact" || DERIVATIVES.contains(&name) => fail("expected one operand", sexp),
            Some((name, operands)) => match Op::from_name(name) {
                Some(op) if op.inputs().len() == operands.len() => self.operation(op, operands, wanted, flags),
                Some(op) => fail(&format!("`{op}` takes {} operands", op.inputs().len()), sexp),
                None => Err(Error::new(format!("unknown operation `{}`", excerpt(name)))),
            },
            None => fail("expected an operation", sexp),
        }
    }

    fn atom(&mut self, sexp: &'a Sexp, word: &str, wanted: Wanted) -> Result<Value> {
        if !is_name(word) {
            return match literal(word, wanted) {
                Some((value, float)) => Ok(self.constant(value, wanted.bits, float)),
                None => fail(&format!("expected a constant of {} bits", wanted.bits), sexp),
            };
        }
        match self.names.get(word) {
            Some(&value) => Ok(value),
            None if self.bare => {
                let value = self.input(true, wanted);
                self.bind(sexp, value).map(|()| value)
            }
            None => fail("this name is not declared", sexp),
        }
    }

    fn operation(&mut self, op: Op, operands: &'a [Sexp], wanted: Wanted, flags: Flags) -> Result<Value> {
        let usual = if op.inputs()[0].kind == Kind::Bool { 1 } else { 32 };
        let bits = self.unsized_width(op, operands).unwrap_or(op.output().bits.map_or(wanted.bits, |_| usual));
        if !op.has_width(bits) {
            return Err(Error::new(format!("`{op}` has no {bits}-bit form")));
        }
        let mut args = Vec::new();
        for (ty, operand) in op.inputs().iter().zip(operands) {
            let passes = matches!(op, Op::Bcsel | Op::Mov) && ty.bits.is_none();
            let place = Wanted { float: ty.kind == Kind::Float || passes && wanted.float, bits: ty.width(bits) };
            let value = self.expression(operand, place, flags)?;
            if value.bits != place.bits {
                return fail(&format!("`{op}` needs {} bits here, not {}", place.bits, value.bits), operand);
            }
            args.push(value);
        }
        Ok(self.apply(op, bits, &args, flags))
    }
}
