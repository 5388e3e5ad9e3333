//! Instructions as text that Mesa's parser assembles to the same words.

use std::fmt::{self, Write};

use super::{Domain, FLOAT_TABLE, Field, File, Flags, Form, Instr, Operand, Type, field, float_index, reg};
use crate::Set;

/// A laid-out program, one instruction a line, with a label wherever a branch lands.
pub fn listing(code: &[Instr]) -> String {
    let goal = |at: usize| at as i32 + code[at].target;
    let labels: Set<i32> = (0..code.len()).filter(|&at| code[at].is_branch()).map(goal).collect();
    let mut text = String::new();
    for (at, instr) in code.iter().enumerate() {
        let label = if labels.contains(&(at as i32)) { format!("l{at}:\n") } else { String::new() };
        let target = if instr.is_branch() { format!("#l{}", goal(at)) } else { String::new() };
        writeln!(text, "{label}{instr}{target}").expect("a string takes any text");
    }
    text
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

fn component(number: u32) -> char {
    ['x', 'y', 'z', 'w'][number as usize & 3]
}

/// `+4`, `-4`, or nothing for zero.
fn signed(offset: i32) -> String {
    if offset == 0 { String::new() } else { format!("{offset:+}") }
}

/// The operand's name, without modifiers.
impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (h, value, part) = (when(self.half, "h"), self.value, component(self.value));
        let offset = format!("{} {}", if (value as i32) < 0 { '-' } else { '+' }, (value as i32).unsigned_abs());
        match self.file {
            File::Reg if value == reg::A0 => f.write_str("a0.x"),
            File::Reg if value == reg::A1 => f.write_str("a1.x"),
            File::Reg if self.is_predicate() => write!(f, "p0.{part}"),
            File::Reg => write!(f, "{h}r{}.{part}", value / 4),
            File::Const => write!(f, "{h}c{}.{part}", value / 4),
            File::Target => write!(f, "rt{}.{part}", value / 4),
            File::RelativeReg => write!(f, "{h}r<a0.x {offset}>"),
            File::RelativeConst => write!(f, "{h}c<a0.x {offset}>"),
            File::Imm if self.half => write!(f, "h({})", value as i32),
            File::Imm if (value as i32).unsigned_abs() <= 4096 => write!(f, "{}", value as i32),
            File::Imm => write!(f, "{value:#x}"),
        }
    }
}

/// The instruction without its branch target, which only a [`listing`] can name.
impl fmt::Display for Instr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [
            (Flags::SY, "(sy)"),
            (Flags::SS, "(ss)"),
            (Flags::EQ, "(eq)"),
            (Flags::JP, "(jp)"),
            (Flags::EOLM, "(eolm)"),
            (Flags::EOGM, "(eogm)"),
            (Flags::UL, "(ul)"),
        ];
        for (flag, text) in flags {
            f.write_str(when(self.flags.has(flag), text))?;
        }
        if self.repeat > 0 && self.op.form() != Form::Mask {
            write!(f, "(rpt{})", self.repeat)?;
        }
        if self.nops > 0 {
            write!(f, "(nop{}) ", self.nops)?;
        }
        f.write_str(&match self.op.category() {
            0 => self.flow_text(),
            1..=4 => self.alu_text(),
            5 => self.texture_text(),
            _ => self.memory_text(),
        })
    }
}

impl Instr {
    fn flow_text(&self) -> String {
        let tests: Vec<_> = self.named_srcs().iter().map(|src| format!("{}{src}", when(src.neg, "!"))).collect();
        match self.op.form() {
            Form::Flow => self.op.name().to_owned(),
            Form::Branch(1..) => format!("{} {}, ", self.op.name(), tests.join(", ")),
            _ => format!("{} {}", self.op.name(), tests.join("")),
        }
    }

    /// The destination, after its write mask if it has one or is to show one.
    fn destination_text(&self) -> String {
        let dst = self.writes().next().unwrap_or(Operand::full(reg::NONE));
        let mask: String = (0..4).filter(|part| dst.mask >> part & 1 != 0).map(component).collect();
        if self.op.category() == 5 || self.flags.has(Flags::MASK) { format!("({mask}){dst}") } else { dst.to_string() }
    }

    fn source_text(&self, src: Operand) -> String {
        let modifier = [["", "(neg)"], ["(abs)", "(absneg)"]][usize::from(src.abs)][usize::from(src.neg)];
        let is_float = src.file == File::Imm && self.op.row().domain == Domain::Float;
        let name = match float_index(src.value, src.half).filter(|_| is_float) {
            Some(index) => format!("{}({})", when(src.half, "h"), FLOAT_TABLE[index].2),
            None => src.to_string(),
        };
        format!("{}{modifier}{}{name}", when(src.last, "(last)"), when(src.step, "(r)"))
    }

    fn alu_text(&self) -> String {
        let (name, dst, writes) =
            (self.op.name(), self.destination_text(), |to| self.dst.is_some_and(|dst| dst.is(to)));
        let srcs: Vec<_> = self.named_srcs().iter().map(|&src| self.source_text(src)).collect();
        let uniform = self.flags.has(Flags::UNIFORM);
        let round = match self.op.form() {
            Form::Move(..) => ["", "(even)", "(pos_infinity)", "(neg_infinity)"][self.get(field::ROUND) as usize],
            _ => "",
        };
        let (sat, ei) = (when(self.flags.has(Flags::SAT), "(sat)"), when(self.flags.has(Flags::EI), "(ei)"));
        match self.op.form() {
            Form::Move(..) if writes(reg::A1) => format!("mova1{} a1.x, {}", when(uniform, ".u"), srcs[0]),
            Form::Move(Type::S16, Type::S16) if writes(reg::A0) => format!("mova a0.x, {}", srcs[0]),
            Form::Swap(_) => format!("{name} {dst}, {}, {}, {}", srcs[2], srcs[0], srcs[1]),
            Form::Mask => format!("{name}.w{} {dst}", 32 * (u32::from(self.repeat) + 1)),
            _ => format!("{name} {round}{sat}{ei}{}{dst}, {}", when(uniform, "u"), srcs.join(", ")),
        }
    }

    fn texture_text(&self) -> String {
        let mut name = self.op.name().to_owned();
        let mut srcs: Vec<_> = self.named_srcs().iter().map(Operand::to_string).collect();
        if let Form::Texture(_, sampler, texture) = self.op.form() {
            let flag = |field: Field, text| when(self.has(field), text);
            let isam = self.is("isam");
            name += if isam { flag(field::TEX_SHADOW, ".v") } else { "" };
            name.extend([flag(field::TEX_3D, ".3d"), flag(field::TEX_ARRAY, ".a"), flag(field::TEX_OFFSETS, ".o")]);
            if !isam {
                name.extend([flag(field::TEX_PROJECT, ".p"), flag(field::TEX_SHADOW, ".s")]);
            } else if self.has(field::TEX_PROJECT) {
                srcs[0] += &signed(self.get(field::TEX_OFFSET) as i32);
            }
            let mode = self.descriptor_mode();
            name += match mode {
                Some(0 | field::MODE_UNIFORM | field::MODE_UNIFORM_A1) => ".s2en.uniform",
                Some(..field::MODE_IMMEDIATE) => ".s2en.nonuniform",
                _ => "",
            };
            if !matches!(mode, None | Some(0 | 4)) {
                name += &format!(".base{}", self.get(field::TEX_SET));
            }
            name += if isam { when(!self.has(field::TEX_CLAMP), ".1d") } else { flag(field::TEX_CLAMP, ".clp") };
            if matches!(mode, None | Some(field::MODE_IMMEDIATE)) {
                let index = self.get(if mode.is_some() { field::TEX_TEXTURE } else { field::TEX_BOUND_TEXTURE });
                srcs.extend(sampler.then(|| format!("s#{}", self.get(field::TEX_SAMPLER))));
                srcs.extend(texture.then(|| format!("t#{index}")));
            } else if mode == Some(field::MODE_IMMEDIATE_A1) {
                srcs.push(format!("t#{}", self.get(field::TEX_FAR_TEXTURE)));
            }
            if matches!(mode, Some(field::MODE_UNIFORM_A1 | field::MODE_DIVERGENT_A1 | field::MODE_IMMEDIATE_A1)) {
                srcs.push("a1.x".to_owned());
            }
        }
        let ty =
            if self.op.name().ends_with("pp.1") { String::new() } else { format!("({})", self.data_type().name()) };
        format!("{name} {ty}{}, {}", self.destination_text(), srcs.join(", "))
    }

    fn memory_text(&self) -> String {
        let (name, form, dst) = (self.op.name(), self.op.form(), self.destination_text());
        let src = |index: usize| self.srcs[index];
        let offset = |field: Field| signed(field.get_signed(self.fields));
        let wide = matches!(form, Form::Atomic(_) | Form::ImageAtomic) && self.data_type() == Type::U8;
        let ty = if wide { "u64" } else { self.data_type().name() };
        let (size, components) = (self.get(field::SIZE), self.get(field::COMPONENTS) + 1);
        let first = self.get(field::CONST);
        let constant =
            if self.has(field::CONST_A1) { format!("a1.x{}", signed(first as i32)) } else { first.to_string() };
        let typed = if self.has(field::TYPED) { "typed" } else { "untyped" };
        let shape = format!("{typed}.{}d.{ty}.{components}", self.get(field::DIMENSIONS) + 1);
        let mut mode = ["imm", "uniform", "nonuniform", "nonuniform"][self.get(field::INDEXING) as usize].to_owned();
        if self.has(field::BINDLESS) {
            mode += &format!(".base{}", self.get(field::SET));
        }
        let element = signed(if self.has(field::HAS_OFFSET) { self.get(field::IMAGE_OFFSET) as i32 } else { 0 });
        match form {
            Form::Load(space) => {
                format!("{name}.{ty} {dst}, {space}[{}{}], {size}", src(0), offset(field::LOAD_OFFSET))
            }
            Form::Store(space) => {
                format!("{name}.{ty} {space}[{}{}], {}, {size}", src(0), offset(field::STORE_OFFSET), src(1))
            }
            Form::LoadIndexed => {
                format!("{name}.{ty} {dst}, g[{}+{}+{}], {size}", src(0), src(1), self.get(field::LOAD_INDEXED_OFFSET))
            }
            Form::StoreIndexed => {
                let offset = self.get(field::STORE_INDEXED_OFFSET);
                format!("{name}.{ty} g[{}+{}+{offset}], {}, {size}", src(0), src(1), src(2))
            }
            Form::GlobalToConst => {
                format!("{name}.{ty} c[{constant}], g[{}{}], {}", src(0), offset(field::LOAD_OFFSET), size + 1)
            }
            Form::StoreConst => format!("{name}.{ty} c[{constant}], {}, {size}", src(0)),
            Form::PushToConst => {
                format!("{name}.{ty} c[{}], {}, {size}", self.get(field::STORE_OFFSET), self.get(field::PUSH))
            }
            Form::LoadUniform => {
                let (u, first) = (when(self.has(field::TYPED), ".u"), self.get(field::DIMENSIONS));
                format!("ldc{u}.offset{first}.{components}.{mode} {dst}, {}, {}", src(0), src(1))
            }
            Form::UniformToConst => format!("ldc.{}.k.{mode} c[a1.x], {}, {}", first + 1, src(0), src(1)),
            Form::Atomic('l') => format!("{name}.{shape}.l {dst}, l[{}], {}", src(0), src(1)),
            Form::Atomic(_) => format!("{name}.{shape}.g {dst}, {}, {}", src(0), src(1)),
            Form::LoadImage => format!("{name}.{shape}.{mode} {dst}, {}{element}, {}", src(0), src(1)),
            Form::StoreImage | Form::ImageAtomic => {
                format!("{name}.{shape}.{mode} {}, {}{element}, {}", src(0), src(1), src(2))
            }
            Form::ImageInfo => format!("{name}.{shape}.{mode} {dst}, {}", src(0)),
            Form::LaneId => format!("{name}.{ty} {dst}"),
            Form::Shuffle => format!("{name}.{ty} {dst}, {}, {}", src(0), src(1)),
            Form::Alias => {
                let (kind, bits) =
                    (if self.has(field::ALIAS_INTEGER) { 'b' } else { 'f' }, if src(0).half { 16 } else { 32 });
                let source = match src(0).file {
                    File::Imm => format!("{}({:#x})", when(src(0).half, "h"), src(0).value),
                    _ => src(0).to_string(),
                };
                format!("{name}.{kind}{bits}.{} {dst}, {source}", self.get(field::ALIAS_COUNT))
            }
            _ => {
                let scopes = [(8, ".g"), (4, ".l"), (2, ".r"), (1, ".w")];
                scopes
                    .iter()
                    .fold(name.to_owned(), |text, &(bit, scope)| text + when(self.get(field::SCOPES) & bit != 0, scope))
            }
        }
    }
}
