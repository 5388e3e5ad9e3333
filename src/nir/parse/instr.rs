//! The parser's inner half: one instruction.

use super::{Parser, expected, number, value_id};
use crate::nir::alu::lane;
use crate::nir::{Alu, AluOp, AluSrc, BlockId, Def, Dim, Instr, InstrKind, Intrinsic, Jump, Phi, Tex, TexOp, TexSrc};
use crate::ops::{Flags, Kind, Type, mask};
use crate::text::excerpt;
use crate::{Error, Result};

/// The most sources of an intrinsic: `NIR_INTRINSIC_MAX_INPUTS`, with room to grow.
const MAX_SOURCES: usize = 16;

/// Splits at each `separator` outside brackets, and drops empty parts.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let at_top = move |c| {
        depth += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
        c == separator && depth == 0
    };
    text.split(at_top).map(str::trim).filter(|part| !part.is_empty())
}

/// What stands between the parentheses that enclose a text.
fn enclosed(text: &str) -> Result<&str> {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).ok_or_else(|| expected("parentheses", text))
}

fn unsupported(what: &str, name: &str) -> Error {
    Error::new(format!("unsupported {what} `{}`", excerpt(name)))
}

/// The name that Mesa 26.1 has for an operation or an intrinsic of Mesa 26.2.
fn spelling(name: &str) -> &str {
    match name {
        // `ffma` is unfused on Adreno. A capture checks that its GPU agrees.
        "fmad" => "ffma",
        // It differs between the waves of a workgroup, and shirr assumes no less of any argument.
        "load_scalar_arg_wg_div_amd" => "load_scalar_arg_amd",
        _ => name,
    }
}

impl Parser<'_> {
    /// Reads an instruction from its code, less the divergence mark, and its comment.
    pub(super) fn instr(&mut self, code: &str, note: &str, divergent: bool) -> Result<Instr> {
        let (def, kind) = match code {
            "break" => (None, InstrKind::Jump(Jump::Break)),
            "continue" => (None, InstrKind::Jump(Jump::Continue)),
            "halt" | "return" => (None, InstrKind::Jump(Jump::Halt)),
            _ if code.starts_with('@') => (None, InstrKind::Intrinsic(self.intrinsic(&code[1..])?)),
            _ => {
                let (left, right) = code.split_once(" = ").ok_or_else(|| expected("an instruction", code))?;
                let def = definition(left, divergent)?;
                let kind = self.value(def, right.trim_start(), note)?;
                self.define(def)?;
                (Some(def), kind)
            }
        };
        Ok(Instr { line: self.line, def, kind })
    }

    fn value(&self, def: Def, text: &str, note: &str) -> Result<InstrKind> {
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        Ok(match name {
            "undefined" => InstrKind::Undef,
            "load_const" => InstrKind::Const(constant(def, rest)?),
            "phi" => InstrKind::Phi(Phi { srcs: split(rest, ',').map(phi_source).collect::<Result<_>>()? }),
            _ if name.starts_with('@') => InstrKind::Intrinsic(self.intrinsic(&text[1..])?),
            _ if name.starts_with('(') => InstrKind::Tex(self.tex(def, name, rest)?),
            _ => InstrKind::Alu(self.alu(def, name, rest, note)?),
        })
    }

    fn alu(&self, def: Def, name: &str, operands: &str, note: &str) -> Result<Alu> {
        let (name, nuw) = name.strip_suffix(".nuw").map_or((name, false), |name| (name, true));
        let (name, nsw) = name.strip_suffix(".nsw").map_or((name, false), |name| (name, true));
        let op = AluOp::from_name(spelling(name)).ok_or_else(|| unsupported("operation", name))?;
        let flags = Flags::from_text(note).ok_or_else(|| unsupported("float flags", note))?;
        let srcs = split(operands, ',').map(|operand| self.alu_source(operand)).collect::<Result<_>>()?;
        let alu = Alu { op, srcs, flags, nuw, nsw };
        alu.check(name, def)?;
        Ok(alu)
    }

    /// `%1`, `%1.yx`, or with a constant's value shown, `%1 (0.5, 1.0).y`.
    fn alu_source(&self, text: &str) -> Result<AluSrc> {
        let def = self.source(text)?;
        let after_value = text.rsplit(')').next().unwrap_or(text);
        let swizzle = match after_value.split_once('.') {
            None => Some((0..def.components).collect()),
            Some((_, letters)) => {
                letters.chars().map(|c| lane(c, def.components > 4).filter(|&i| i < def.components)).collect()
            }
        };
        let what = || format!("a swizzle of {} components", def.components);
        Ok(AluSrc { def, swizzle: swizzle.ok_or_else(|| expected(&what(), text))? })
    }

    fn intrinsic(&self, text: &str) -> Result<Intrinsic> {
        let mut groups = split(text, ' ');
        let name = groups.next().ok_or_else(|| expected("an intrinsic's name", text))?;
        let mut intrinsic = Intrinsic { name: spelling(name).into(), srcs: Vec::new(), indices: Vec::new() };
        for group in groups {
            for item in split(enclosed(group)?, ',') {
                if item.starts_with('%') {
                    intrinsic.srcs.push(self.source(item)?);
                } else {
                    add_index(&mut intrinsic.indices, item);
                }
            }
        }
        if intrinsic.srcs.len() > MAX_SOURCES {
            return Err(Error::new(format!("an intrinsic may have at most {MAX_SOURCES} sources")));
        }
        Ok(intrinsic)
    }

    fn tex(&self, def: Def, head: &str, rest: &str) -> Result<Tex> {
        let (ty, name) = head[1..].split_once(')').ok_or_else(|| expected("`(type)operation`", head))?;
        let (prefetch, rest) = rest.strip_prefix("(pre-dispatchable)").map_or((false, rest), |rest| (true, rest));
        let mut items: Vec<_> = split(rest, ',').collect();
        let dim = items.pop().unwrap_or_default();
        let mut tex = Tex {
            op: TexOp::from_name(name).ok_or_else(|| unsupported("texture operation", name))?,
            dest_type: Type::from_name(ty).ok_or_else(|| unsupported("type", ty))?,
            srcs: Vec::new(),
            dim: Dim::from_name(dim).ok_or_else(|| expected("an image shape such as `2D`", dim))?,
            is_array: false,
            array_known: false,
            prefetch,
            component: 0,
            implicit_lod: false,
            gather_offsets: None,
            texture: 0,
            sampler: 0,
            texture_non_uniform: false,
            sampler_non_uniform: false,
            sparse: false,
            skip_helpers: false,
        };
        for item in items {
            self.tex_item(&mut tex, item)?;
        }
        check_tex(&tex, def)?;
        let shown = tex.shown_array(def);
        Ok(Tex { is_array: shown == Some(true), array_known: shown.is_some(), ..tex })
    }

    fn tex_item(&self, tex: &mut Tex, item: &str) -> Result<()> {
        let (value, role) = item.strip_suffix(')').and_then(|item| item.rsplit_once(" (")).unwrap_or((item, ""));
        let index = |limit| number(value).filter(|&index| index <= limit).ok_or_else(|| expected("an index", item));
        match (value, role) {
            ("implicit lod", "") => tex.implicit_lod = true,
            ("texture non-uniform", "") => tex.texture_non_uniform = true,
            ("sampler non-uniform", "") => tex.sampler_non_uniform = true,
            ("sparse", "") => tex.sparse = true,
            ("skip_helpers", "") => tex.skip_helpers = true,
            (_, "gather_component") => tex.component = index(3)? as u8,
            (_, "texture") => tex.texture = index(u32::MAX)?,
            (_, "sampler") => tex.sampler = index(u32::MAX)?,
            (_, "offsets") => {
                let numbers = value.split(['{', '}', '(', ')', ',', ' ']).filter(|part| !part.is_empty());
                let numbers: Option<Vec<i8>> = numbers.map(|part| part.parse().ok()).collect();
                let numbers = numbers.filter(|all| all.len() == 8).ok_or_else(|| expected("four offsets", value))?;
                tex.gather_offsets = Some(std::array::from_fn(|i| [numbers[2 * i], numbers[2 * i + 1]]));
            }
            _ => {
                let role = TexSrc::from_name(role).ok_or_else(|| unsupported("texture source", item))?;
                if tex.src(role).is_some() {
                    return Err(Error::new(format!("the source `{}` is given twice", role.name())));
                }
                tex.srcs.push((role, self.source(value)?));
            }
        }
        Ok(())
    }
}

fn check_tex(tex: &Tex, def: Def) -> Result<()> {
    let fail = |what: &str| Err(Error::new(format!("`{}` {what}", tex.op.name())));
    let needed: &[TexSrc] = match tex.op {
        TexOp::Txb => &[TexSrc::Bias],
        TexOp::Txd => &[TexSrc::Ddx, TexSrc::Ddy],
        TexOp::TxfMs | TexOp::FragmentFetchAmd => &[TexSrc::MsIndex],
        _ => &[],
    };
    if let Some(role) = needed.iter().find(|&&role| tex.src(role).is_none()) {
        return fail(&format!("lacks its `{}`", role.name()));
    }
    let is_query = matches!(tex.op, TexOp::Txs | TexOp::QueryLevels | TexOp::TextureSamples);
    let fewest = tex.dim.coordinates();
    if !is_query && tex.coord().is_none_or(|coord| !(fewest..=4).contains(&coord.components)) {
        return fail(&format!("needs {fewest} coordinates, and a layer at most"));
    }
    if def.components > 4 + u8::from(tex.sparse) || tex.dest_type.kind != Kind::Bool && def.bits < 16 {
        return fail("cannot give a result of this shape");
    }
    Ok(())
}

/// `32x4 %7`.
fn definition(text: &str, divergent: bool) -> Result<Def> {
    let (shape, id) = text.split_once([' ', '\t']).ok_or_else(|| expected("a shape and a value", text))?;
    let (bits, components) = shape.split_once('x').unwrap_or((shape, "1"));
    match (bits.parse(), components.parse()) {
        (Ok(bits), Ok(components @ 1..=16)) if Kind::Uint.has_width(bits) => {
            Ok(Def { id: value_id(id)?, bits, components, divergent })
        }
        _ => Err(expected("a shape such as `32` or `16x2`", shape)),
    }
}

/// `(0x1 = 0.0)`, or for a vector, `(0x1, 0x2) = (0.0, 0.0)`. The hexadecimal comes first, and is the one to trust.
fn constant(def: Def, text: &str) -> Result<Vec<u64>> {
    let first = text.trim_start().strip_prefix('(').and_then(|rest| rest.split([')', '=']).next()).unwrap_or_default();
    let component = |text| match text {
        "true" if def.bits == 1 => Some(1),
        "false" if def.bits == 1 => Some(0),
        _ => number(text).filter(|&value| value <= mask(def.bits)),
    };
    let values: Option<Vec<u64>> = split(first, ',').map(component).collect();
    let what = || format!("{} constants of {} bits", def.components, def.bits);
    values.filter(|values| values.len() == usize::from(def.components)).ok_or_else(|| expected(&what(), text))
}

fn phi_source(text: &str) -> Result<(BlockId, crate::nir::ValueId)> {
    let parts = text.strip_prefix('b').and_then(|rest| rest.split_once(':'));
    let (block, value) = parts
        .and_then(|(block, value)| Some((block.parse().ok()?, value)))
        .ok_or_else(|| expected("`bN: %N`", text))?;
    Ok((BlockId(block), value_id(value)?))
}

fn add_index(indices: &mut Vec<(String, String)>, item: &str) {
    let pair = |text: &str| {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        (key.to_owned(), value.to_owned())
    };
    if let Some(semantics) = item.strip_prefix("io ") {
        indices.extend(split(semantics, ' ').map(pair));
    } else if Flags::from_text(item).is_some() {
        // Float flags have no key, and have commas of their own.
        match indices.last_mut() {
            Some((key, flags)) if key == "fp_math_ctrl" => *flags += &format!(",{item}"),
            _ => indices.push(("fp_math_ctrl".into(), item.into())),
        }
    } else {
        indices.push(pair(item));
    }
}
