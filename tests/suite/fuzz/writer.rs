//! Writes a random program as the NIR of a compute shader, with the phis and divergence marks that Mesa would give it.
//!
//! A uniform variable is assigned only uniform values, and only where all lanes run. That keeps the marks sound without
//! a fixed point. No operation is given operands on which NIR leaves it undefined.

use fastrand::Rng;
use shirr::capture::{Family, Gpu};
use shirr::ops::{Flags, Kind, Op, float, mask};

use super::program::{Program, Statement};

/// The bytes of the buffer that each invocation owns: its inputs, then its results.
const REGION: u64 = 8192;
const LANES: u64 = 64;

#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    pub id: usize,
    pub bits: u8,
    pub float: bool,
    pub divergent: bool,
}

struct Variable {
    value: Value,
    uniform: bool,
}

/// The ways into a block: each predecessor, with the variables' values at its end.
type Edges = Vec<(usize, Vec<Value>)>;

pub struct Writer<'a> {
    pub gpu: Gpu,
    pub wave_size: u8,
    pub rng: Rng,
    /// Whether all lanes run the current block.
    pub converged: bool,
    /// The operations and widths that Mesa hands to this target's back end.
    forms: &'a [(Op, u8)],
    flags: Flags,
    lines: Vec<String>,
    values: usize,
    block: usize,
    variables: Vec<Variable>,
    /// The exits of each enclosing loop.
    loops: Vec<Edges>,
    /// The buffer, and where this invocation's region starts.
    memory: Option<(Value, Value)>,
    stores: u64,
}

pub fn mark(divergent: bool) -> &'static str {
    if divergent { "div" } else { "con" }
}

pub fn write(program: &Program, gpu: Gpu, forms: &[(Op, u8)]) -> String {
    let mut rng = Rng::with_seed(program.seed);
    let wave_size = if gpu == Gpu::Navi21 && rng.u8(..4) == 0 { 32 } else { 64 };
    let flags = if rng.bool() { Flags::ALL } else { Flags::NONE };
    let mut types = vec![(32, false), (32, false), (32, true)];
    types.extend(
        [(1, false), (8, false), (16, false), (16, true), (64, false), (64, true)]
            .iter()
            .filter(|&&(bits, float)| rng.bool() && forms.contains(&(if float { Op::Fadd } else { Op::Iand }, bits))),
    );
    let mut writer = Writer {
        gpu,
        wave_size,
        rng,
        converged: true,
        forms,
        flags,
        lines: vec!["con block b0:".into()],
        values: 0,
        block: 0,
        variables: Vec::new(),
        loops: Vec::new(),
        memory: None,
        stores: 0,
    };
    writer.open_buffer();
    for i in 0..program.variables {
        let ((bits, float), uniform) = (types[writer.rng.usize(..types.len())], i % 3 == 2);
        let offset = writer.constant(32, 4 * i as u64);
        let value = writer.load(offset, uniform, bits, float);
        writer.variables.push(Variable { value, uniform });
    }
    writer.statements(&program.body);
    writer.current().into_iter().for_each(|value| writer.store(value));
    let interface = match gpu.family() {
        Family::Amd => "s2: s[0-1], s1: s[2], s1: s[3], v1: v[0], v1: v[1], v1: v[2] = p_startpgm",
        Family::Adreno => "",
    };
    let header = format!("shader: MESA_SHADER_COMPUTE\nworkgroup_size: {LANES}, 1, 1\nmax_subgroup_size: {wave_size}");
    format!("{header}\nwrites_memory: true\nimpl main {{\n{}\n}}\n{interface}\n", writer.lines.join("\n"))
}

impl Writer<'_> {
    fn fresh(&mut self, bits: u8, float: bool, divergent: bool) -> Value {
        self.values += 1;
        Value { id: self.values - 1, bits, float, divergent }
    }

    pub fn vector(&mut self, bits: u8, components: u8, divergent: bool, text: String) -> Value {
        let value = self.fresh(bits, false, divergent);
        self.lines.push(format!("{} {bits}x{components} %{} = {text}", mark(divergent), value.id));
        value
    }

    pub fn scalar(&mut self, bits: u8, divergent: bool, text: String) -> Value {
        self.vector(bits, 1, divergent, text)
    }

    pub fn constant(&mut self, bits: u8, value: u64) -> Value {
        self.scalar(bits, false, format!("load_const ({:#x})", value & mask(bits)))
    }

    fn real(&mut self, bits: u8, value: f64) -> Value {
        Value { float: true, ..self.constant(bits, float::from_f64(value, bits)) }
    }

    pub fn apply(&mut self, op: Op, bits: u8, args: &[Value]) -> Value {
        let operands: Vec<_> = args.iter().map(|arg| format!("%{}", arg.id)).collect();
        let flags =
            if op.is_float() && self.flags != Flags::NONE { format!(" // {}", self.flags) } else { String::new() };
        let divergent = args.iter().any(|arg| arg.divergent);
        let value = self.scalar(op.output().width(bits), divergent, format!("{op} {}{flags}", operands.join(", ")));
        Value { float: op.output().kind == Kind::Float || op == Op::Bcsel && args[1].float, ..value }
    }

    pub fn with_constant(&mut self, op: Op, value: Value, constant: u64) -> Value {
        let constant = self.constant(op.inputs()[1].width(value.bits), constant);
        self.apply(op, value.bits, &[value, constant])
    }

    fn open_buffer(&mut self) {
        let zero = self.constant(32, 0).id;
        let (buffer, lane) = if self.gpu.family() == Family::Amd {
            let low = self.scalar(32, false, "@load_scalar_arg_amd (base=1, arg_upper_bound_u32_amd=0)".into());
            let set = self.with_constant(Op::Pack642x32Split, low, 0xffff_8000).id;
            let indices = "base=0, access=readonly|reorderable|smem-amd, align_mul=16, align_offset=0";
            let buffer = self.vector(32, 4, false, format!("@load_global_amd (%{set}, %{zero}) ({indices})"));
            (buffer, self.scalar(32, true, "@load_vector_arg_amd (base=3, arg_upper_bound_u32_amd=63)".into()))
        } else {
            let buffer = self.scalar(32, false, format!("@bindless_resource_ir3 (%{zero}) (desc_set=0)"));
            let ids = self.vector(32, 3, true, "@load_local_invocation_id".into());
            (buffer, self.scalar(32, true, format!("mov %{}.x", ids.id)))
        };
        self.memory = Some((buffer, self.with_constant(Op::Ishl, lane, REGION.ilog2().into())));
    }

    /// The suffix, the address operands and the indices of a dword access.
    fn access(&mut self, address: Value, access: &str) -> (&'static str, String, String) {
        let (buffer, alignment) = (self.memory.unwrap().0.id, "align_mul=4, align_offset=0");
        if self.gpu.family() == Family::Amd {
            return (
                "",
                format!("%{buffer}, %{}", address.id),
                format!("access={access}, {alignment}, offset_shift=0"),
            );
        }
        let dwords = self.with_constant(Op::Ushr, address, 2).id;
        (
            "_ir3",
            format!("%{buffer}, %{dwords}, %{dwords}"),
            format!("base=0, access={access}, {alignment}, offset_shift=2"),
        )
    }

    fn load(&mut self, offset: Value, uniform: bool, bits: u8, float: bool) -> Value {
        let address = if uniform { offset } else { self.apply(Op::Iadd, 32, &[self.memory.unwrap().1, offset]) };
        let scalar_unit = if self.gpu.family() == Family::Amd { "readonly|reorderable|smem-amd" } else { "none" };
        let (suffix, operands, indices) = self.access(address, if address.divergent { "none" } else { scalar_unit });
        let dword = self.scalar(32, address.divergent, format!("@load_ssbo{suffix} ({operands}) ({indices})"));
        self.convert(Value { float, ..dword }, bits, float)
    }

    fn store(&mut self, value: Value) {
        if (value.bits, value.float) == (64, false) {
            for half in [Op::Unpack642x32SplitX, Op::Unpack642x32SplitY] {
                let half = self.apply(half, 64, &[value]);
                self.store(half);
            }
            return;
        }
        let dword = self.convert(value, 32, value.float).id;
        self.stores += 1;
        let address = self.with_constant(Op::Iadd, self.memory.unwrap().1, REGION / 2 + 4 * self.stores % (REGION / 2));
        let (suffix, operands, indices) = self.access(address, "none");
        self.lines.push(format!("@store_ssbo{suffix} (%{dword}, {operands}) (wrmask=x, {indices})"));
    }

    /// Any value as any type, by way of 32 bits.
    fn convert(&mut self, value: Value, bits: u8, float: bool) -> Value {
        let named = |name: String| Op::from_name(&name).unwrap();
        let sign = if self.rng.bool() { 'i' } else { 'u' };
        let next = match (value.bits, value.float) {
            same if same == (bits, float) => return value,
            (16 | 64, true) => self.apply(Op::F2f32, value.bits, &[value]),
            (_, true) if float => self.apply(named(format!("f2f{bits}")), 32, &[value]),
            (_, true) => self.operate(Op::F2i32, 32, vec![value]),
            (1, _) => self.apply(if float { Op::B2f32 } else { Op::B2i32 }, 1, &[value]),
            (64, _) => self.apply(Op::Unpack642x32SplitX, 64, &[value]),
            (8 | 16, _) => self.apply(named(format!("{sign}2{sign}32")), value.bits, &[value]),
            _ if float => {
                let small = self.with_constant(Op::Ishr, value, 24);
                self.apply(Op::I2f32, 32, &[small])
            }
            _ if bits == 1 => {
                let which = 1 << self.rng.u8(..3);
                let bit = self.with_constant(Op::Iand, value, which);
                self.with_constant(Op::Ine, bit, 0)
            }
            _ if bits == 64 => {
                let high = self.with_constant(Op::Ixor, value, 0x5a5a_a5a5);
                self.apply(Op::Pack642x32Split, 64, &[value, high])
            }
            _ => self.apply(named(format!("u2u{bits}")), 32, &[value]),
        };
        self.convert(next, bits, float)
    }

    /// Applies an operation to operands that are first brought into its domain.
    fn operate(&mut self, op: Op, bits: u8, mut args: Vec<Value>) -> Value {
        let name = op.name();
        if name.starts_with("f2i") || name.starts_with("f2u") {
            let (low, high) =
                (self.real(bits, if name.starts_with("f2i") { -120.0 } else { 0.0 }), self.real(bits, 120.0));
            let above = self.apply(Op::Fmax, bits, &[args[0], low]);
            args[0] = self.apply(Op::Fmin, bits, &[above, high]);
        } else if name.starts_with("extract_") || name.starts_with("insert_") {
            let part = self.rng.u8(..(bits / if name.ends_with('8') { 8 } else { 16 }).max(1));
            args[1] = self.constant(bits, part.into());
        } else if name.ends_with("24_relaxed") {
            args = args.into_iter().map(|arg| self.with_constant(Op::Iand, arg, 0x7f_ffff)).collect();
        } else if op == Op::Ldexp {
            args[1] = self.with_constant(Op::Ishr, args[1], 28);
        }
        self.apply(op, bits, &args)
    }

    /// A value of a type: a constant, a variable, or operations on such, up to `depth` deep.
    pub fn expression(&mut self, bits: u8, float: bool, uniform: bool, depth: u8) -> Value {
        let gives = |&&(op, width): &&(Op, u8)| {
            op.output().width(width) == bits && (op == Op::Bcsel || (op.output().kind == Kind::Float) == float)
        };
        let forms: Vec<_> = self.forms.iter().filter(gives).copied().collect();
        if depth > 0
            && let Some((op, width)) = self.rng.choice(forms)
        {
            let operand = |ty: &shirr::ops::Type| {
                let is_float = ty.kind == Kind::Float || op == Op::Bcsel && float && ty.bits.is_none();
                let depth = self.rng.u8(..depth);
                self.expression(ty.width(width), is_float, uniform, depth)
            };
            let args = op.inputs().iter().map(operand).collect();
            return self.operate(op, width, args);
        }
        let mut pool = self.current();
        pool.retain(|value| !(uniform && value.divergent));
        if pool.iter().any(|value| (value.bits, value.float) == (bits, float)) {
            pool.retain(|value| (value.bits, value.float) == (bits, float));
        }
        match self.rng.choice(pool) {
            Some(value) if self.rng.u8(..5) > 0 => self.convert(value, bits, float),
            _ if float => {
                let value = self.rng.choice([0.0, 0.5, 1.0, -1.0, 2.0, 4.0, 0.3, -7.25, 100.0]).unwrap();
                self.real(bits, value)
            }
            _ => {
                let any = self.rng.u64(..);
                let value =
                    self.rng.choice([any % 9, any % 70, !(any % 20), 1 << (any % 32), (1 << (any % 32)) - 1, any]);
                self.constant(bits, value.unwrap())
            }
        }
    }

    fn current(&self) -> Vec<Value> {
        self.variables.iter().map(|variable| variable.value).collect()
    }

    fn restore(&mut self, values: &[Value]) {
        self.variables.iter_mut().zip(values).for_each(|(variable, &value)| variable.value = value);
    }

    /// A variable that may be assigned here. The first always may.
    fn destination(&mut self) -> usize {
        let i = self.rng.usize(..self.variables.len());
        if self.variables[i].uniform && !self.converged { i - 1 } else { i }
    }

    fn assign(&mut self, value: Value) {
        let i = self.destination();
        let i = if self.variables[i].uniform && value.divergent { i - 1 } else { i };
        let old = self.variables[i].value;
        self.variables[i].value = self.convert(value, old.bits, old.float);
    }

    fn statements(&mut self, body: &[Statement]) {
        for statement in body {
            let (Statement::Arithmetic(seed)
            | Statement::CrossLane(seed)
            | Statement::Load(seed)
            | Statement::Store(seed)
            | Statement::Swap(seed)
            | Statement::Break(seed)
            | Statement::If(seed, ..)
            | Statement::Loop(seed, _)) = *statement;
            self.rng.seed(seed);
            let i = self.destination();
            let Variable { value: old, uniform } = self.variables[i];
            match statement {
                Statement::Arithmetic(_) => self.variables[i].value = self.expression(old.bits, old.float, uniform, 3),
                Statement::CrossLane(_) => {
                    let value = self.cross_lane();
                    self.assign(value);
                }
                Statement::Load(_) => {
                    let index = self.expression(32, false, uniform, 1);
                    // Past the variables' first values, and floats apart from integers.
                    let offset = self.with_constant(Op::Iand, index, 0xfc);
                    let offset = self.with_constant(Op::Ior, offset, if old.float { 0x800 } else { 0x900 });
                    self.variables[i].value = self.load(offset, uniform, old.bits, old.float);
                }
                Statement::Store(_) => self.store(old),
                Statement::Swap(_) => {
                    let alike =
                        |v: &Variable| (v.value.bits, v.value.float, v.uniform) == (old.bits, old.float, uniform);
                    let other = self.variables.iter().position(alike).unwrap_or(i);
                    self.variables.swap(i, other);
                }
                Statement::Break(_) if self.loops.is_empty() => {}
                Statement::Break(_) => {
                    // A loop that all lanes run in step has uniform exits only.
                    let condition = self.expression(1, false, self.converged, 1);
                    self.leave_if(condition);
                }
                Statement::If(_, then_body, else_body) => self.branch(then_body, else_body),
                Statement::Loop(_, body) => self.repeat(body),
            }
        }
    }

    /// Writes a line of structure, and starts the block after it.
    fn structure(&mut self, line: String) {
        self.block += 1;
        self.lines.extend([line, format!("{} block b{}:", mark(!self.converged), self.block)]);
    }

    fn leave_if(&mut self, condition: Value) {
        self.structure(format!("if %{} {{", condition.id));
        self.lines.push("break".into());
        let edge = (self.block, self.current());
        self.loops.last_mut().unwrap().push(edge);
        self.structure("} else {".into());
        self.structure("}".into());
    }

    fn phi(result: Value, sources: impl IntoIterator<Item = (usize, Value)>) -> String {
        let sources: Vec<_> = sources.into_iter().map(|(block, value)| format!("b{block}: %{}", value.id)).collect();
        format!("{} {} %{} = phi {}", mark(result.divergent), result.bits, result.id, sources.join(", "))
    }

    /// Gives a phi to each variable that differs from `before` on some edge.
    fn merge(&mut self, before: &[Value], edges: &Edges, divergent: bool) {
        self.restore(before);
        for (i, old) in before.iter().enumerate().filter(|&(i, old)| edges.iter().any(|edge| edge.1[i] != *old)) {
            let result = self.fresh(old.bits, old.float, divergent || edges.iter().any(|edge| edge.1[i].divergent));
            self.lines.push(Self::phi(result, edges.iter().map(|edge| (edge.0, edge.1[i]))));
            self.variables[i].value = result;
        }
    }

    fn branch(&mut self, then_body: &[Statement], else_body: &[Statement]) {
        // A divergent branch may hold a break, so within a loop that runs in step, one is written as if outside it.
        let uniform = self.rng.u8(..3) == 0;
        let condition = self.expression(1, false, uniform, 1);
        let (before, converged, mut edges) = (self.current(), self.converged, Edges::new());
        let hidden = (converged && condition.divergent).then(|| std::mem::take(&mut self.loops));
        self.converged &= !condition.divergent;
        for (line, body) in [(format!("if %{} {{", condition.id), then_body), ("} else {".into(), else_body)] {
            self.restore(&before);
            self.structure(line);
            self.statements(body);
            edges.push((self.block, self.current()));
        }
        self.converged = converged;
        self.loops.extend(hidden.into_iter().flatten());
        self.structure("}".into());
        self.merge(&before, &edges, condition.divergent);
    }

    fn repeat(&mut self, body: &[Statement]) {
        let (converged, in_step) = (self.converged, self.converged && self.rng.bool());
        let limit = self.expression(32, false, in_step, 0);
        let (limit, zero) = (self.with_constant(Op::Iand, limit, 3), self.constant(32, 0));
        let (entry, before) = (self.block, self.current());
        self.converged = in_step;
        self.structure(format!("{} loop {{", mark(!in_step)));
        let (header, counter) = (self.lines.len(), self.fresh(32, false, false));
        let mut carried = before.clone();
        for (i, value) in carried.iter_mut().enumerate() {
            if in_step || !self.variables[i].uniform {
                *value = self.fresh(value.bits, value.float, !self.variables[i].uniform);
            }
        }
        self.restore(&carried);
        self.loops.push(Edges::new());
        let done = self.apply(Op::Uge, 32, &[counter, limit]);
        self.leave_if(done);
        if self.rng.bool() {
            self.assign(counter);
        }
        self.statements(body);
        let next = self.with_constant(Op::Iadd, counter, 1);
        let values = before.iter().zip(&carried).zip(self.current()).filter(|((old, phi), _)| old != phi);
        let phis = values.map(|((&old, &phi), new)| (phi, old, new)).chain([(counter, zero, next)]);
        let phis: Vec<_> = phis.map(|(phi, old, new)| Self::phi(phi, [(entry, old), (self.block, new)])).collect();
        self.lines.splice(header..header, phis);
        self.converged = converged;
        self.structure("}".into());
        let exits = self.loops.pop().unwrap();
        self.merge(&before, &exits, !in_step);
    }
}
