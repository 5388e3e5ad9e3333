//! What the NIR does with each input, so that plausible values can be chosen for it.
//!
//! Uses flow backward from where a value is consumed to where it is read. So do wishes: values that would turn a
//! comparison with a constant. Reads of the same location in different blocks share one site.

use crate::Map;
use crate::ops::{self, Op, float};
use crate::verify::interp::code::{Alu, Code, Kind, Lanes, Region, Row, Step, Value};
use crate::verify::world::{hash, mix};

/// Used as a 32-bit float.
pub const FLOAT: u8 = 1;
/// Used as 16-bit floats.
pub const HALF: u8 = 2;
/// Used in integer arithmetic or as an offset.
pub const COUNT: u8 = 4;
/// Taken apart into bits or fields.
pub const BITS: u8 = 8;
/// Part of a pointer or of a descriptor.
pub const POINTER: u8 = 16;
/// An integer that reaches a comparison, as the bound of a loop does, or an array with bounds.
pub const COMPARED: u8 = 32;
/// A word of a 64-bit float.
pub const DOUBLE: u8 = 64;

/// Enough for a large switch, and few enough to keep the analysis linear.
const MOST_WISHES: usize = 96;
/// Each pass carries facts around one more loop or through memory once more.
const PASSES: usize = 3;

/// A value that would make a comparison interesting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wish {
    Float(f32),
    Bits { mask: u32, bits: u32 },
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub uses: u8,
    pub wishes: Vec<Wish>,
}

impl Profile {
    fn add(&mut self, uses: u8, wishes: impl IntoIterator<Item = Wish>) {
        self.uses |= uses;
        for wish in wishes {
            if self.wishes.len() < MOST_WISHES && !self.wishes.contains(&wish) {
                self.wishes.push(wish);
            }
        }
    }
}

/// An input location, or a family of them such as the elements of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site(pub u64);

pub struct Usage {
    /// For each row, the site that is read into it.
    pub sites: Vec<Option<Site>>,
    pub profiles: Map<Site, Profile>,
}

impl Usage {
    /// Whether a site is used only as floats.
    pub fn is_float(&self, site: Site) -> bool {
        self.profiles[&site].uses & !(FLOAT | HALF | DOUBLE) == 0
    }

    pub fn of(code: &Code) -> Usage {
        let mut analysis = Analysis {
            code,
            rows: vec![Profile::default(); code.constants.len()],
            memory: Map::default(),
            sums: Map::default(),
        };
        for step in code.steps.iter().filter(|step| matches!(step.kind, Kind::Alu(Alu { op: Op::Iadd, .. }))) {
            analysis.sums.insert(step.results[0], &step.args);
        }
        for _ in 0..PASSES {
            code.steps.iter().rev().for_each(|step| analysis.step(step));
        }
        let sites = sites(code);
        let mut profiles: Map<Site, Profile> = Map::default();
        for (site, profile) in sites.iter().zip(analysis.rows) {
            if let Some(site) = site {
                profiles.entry(*site).or_default().add(profile.uses, profile.wishes);
            }
        }
        Usage { sites, profiles }
    }
}

/// Numbers values by how they are computed, which names a site by its address.
fn sites(code: &Code) -> Vec<Option<Site>> {
    let mut names: Vec<u64> =
        code.constants.iter().enumerate().map(|(row, constant)| hash(0, constant.ok_or(row))).collect();
    let mut sites = vec![None; names.len()];
    for step in &code.steps {
        let operands =
            |names: &[u64], args: &[Value]| args.iter().fold(0, |name, arg| mix(name, names[arg.row.index()]));
        for (index, result) in (0u32..).zip(&step.results) {
            let name = match step.kind {
                Kind::Alu(alu) => {
                    names[result.row.index()] = hash(operands(&names, &step.args), alu.op);
                    continue;
                }
                Kind::Argument { index: argument, .. } => hash(1, (argument, index)),
                Kind::System(value) => hash(2, (value, index)),
                Kind::Attribute { base, component } | Kind::Varying { base, component, .. } => {
                    hash(3, (base, component + index))
                }
                Kind::Load(access) | Kind::Atomic(access, _) if !access.region.is_internal() => {
                    let last = access.operands() - 1;
                    let fixed = code.constant(step.args[last]);
                    let offset = fixed
                        .unwrap_or(0)
                        .wrapping_add_signed(access.offset + i64::from(index * u32::from(result.bits) / 8));
                    hash(
                        operands(&names, &step.args[..last + usize::from(fixed.is_none())]),
                        (access.region, access.handle, offset),
                    )
                }
                _ => continue,
            };
            for (part, row) in (0..).zip(result.rows()) {
                names[row.index()] = mix(name, part);
                sites[row.index()] = Some(Site(names[row.index()]));
            }
        }
    }
    sites
}

struct Analysis<'a> {
    code: &'a Code,
    rows: Vec<Profile>,
    /// The uses of what is loaded from internal memory: by dword, or under `None` where the address varies.
    memory: Map<Option<u64>, Profile>,
    /// The operands of each addition.
    sums: Map<Value, &'a [Value]>,
}

impl Analysis<'_> {
    fn add(&mut self, value: Value, uses: u8, wishes: impl IntoIterator<Item = Wish>) {
        if self.code.constant(value).is_none() {
            self.rows[value.row.index()].add(uses, wishes);
            value.rows().skip(1).for_each(|row| self.rows[row.index()].uses |= uses);
        }
    }

    fn pass(&mut self, from: Row, to: Row) {
        let profile = self.rows[from.index()].clone();
        self.add(Value { row: to, bits: 32 }, profile.uses, profile.wishes);
    }

    fn pass_value(&mut self, from: Value, to: Value) {
        from.rows().zip(to.rows()).for_each(|(from, to)| self.pass(from, to));
    }

    fn floats(&mut self, value: Value, wishes: Vec<Wish>) {
        match value.bits {
            16 => self.add(value, HALF, wishes),
            32 => self.add(value, FLOAT, wishes),
            _ => self.add(value, DOUBLE, []),
        }
    }

    fn step(&mut self, step: &Step) {
        let (args, results) = (&step.args[..], &step.results[..]);
        match &step.kind {
            Kind::Alu(alu) => self.alu(alu, args, results[0]),
            Kind::Copy | Kind::Broadcast => results.iter().zip(args).for_each(|(&from, &to)| self.pass_value(from, to)),
            Kind::Lanes(Lanes::Reduce { op, .. } | Lanes::Scan { op, .. } | Lanes::Clusters { op, .. })
                if op.is_float() =>
            {
                self.floats(args[0], Vec::new());
            }
            Kind::Lanes(Lanes::Read(_) | Lanes::Reduce { .. } | Lanes::Scan { .. } | Lanes::Clusters { .. }) => {
                self.pass_value(results[0], args[0]);
                args[1..].iter().for_each(|&arg| self.add(arg, COUNT, []));
            }
            Kind::Load(access) | Kind::Store(access) | Kind::Atomic(access, _) | Kind::MapConsts { access, .. } => {
                let (handle, rest) = args.split_at(access.handle.operands());
                self.handle(handle);
                let (address, data) = rest.split_at(access.operands() - handle.len());
                let uses = match access.region {
                    Region::Global => POINTER,
                    Region::Buffer | Region::Image(_) | Region::Push => COUNT,
                    _ => COUNT | COMPARED,
                };
                address.iter().for_each(|&arg| self.add(arg, uses, []));
                if access.region.is_internal() {
                    let start = self.code.constant(address[0]).map(|start| start.wrapping_add_signed(access.offset));
                    self.internal(start, results, data);
                }
            }
            Kind::Sample(sampling) => {
                let (handles, rest) = args.split_at(args.len() - sampling.roles.len());
                let (image, sampler) = handles.split_at(sampling.image.operands());
                self.handle(image);
                self.handle(sampler);
                rest.iter().for_each(|&arg| self.floats(arg, Vec::new()));
            }
            Kind::Query { handle, .. } => self.handle(&args[..handle.operands()]),
            Kind::Derivative { .. } | Kind::Varying { .. } => args.iter().for_each(|&arg| self.floats(arg, Vec::new())),
            _ => {}
        }
    }

    /// Carries uses from the loads of internal memory to its stores.
    fn internal(&mut self, start: Option<u64>, loaded: &[Value], stored: &[Value]) {
        let dword =
            |index: u64, value: Value| start.map(|start| start.wrapping_add(index * u64::from(value.bits) / 8) / 4);
        for (index, &value) in (0..).zip(loaded) {
            let Profile { uses, wishes } = self.rows[value.row.index()].clone();
            self.memory.entry(dword(index, value)).or_default().add(uses, wishes);
        }
        for (index, &value) in (0..).zip(stored) {
            let at = dword(index, value);
            let readers = self.memory.iter().filter(|(read, _)| at.is_none() || read.is_none() || **read == at);
            let uses = readers.fold(0, |uses, (_, profile)| uses | profile.uses);
            let wishes = self.memory.get(&at).map(|profile| profile.wishes.clone());
            self.add(value, uses, wishes.unwrap_or_default());
        }
    }

    fn handle(&mut self, words: &[Value]) {
        words.iter().for_each(|&word| self.add(word, if words.len() > 1 { POINTER } else { COUNT }, []));
    }

    fn alu(&mut self, alu: &Alu, args: &[Value], result: Value) {
        use Op::*;
        match alu.op {
            Bcsel | IcselEqz => {
                args[1..].iter().for_each(|&arg| self.pass_value(result, arg));
                self.add(args[0], COUNT | COMPARED, [Wish::Bits { mask: u32::MAX, bits: 0 }]);
            }
            Pack642x32Split => result.rows().zip(args).for_each(|(from, to)| self.pass(from, to.row)),
            Unpack642x32SplitX => self.pass(result.row, args[0].row),
            Unpack642x32SplitY => self.pass(result.row, Row(args[0].row.0 + 1)),
            _ => {
                for (index, (&arg, ty)) in args.iter().zip(alu.op.inputs()).enumerate() {
                    if self.code.constant(arg).is_some() || arg.bits == 1 {
                        continue;
                    }
                    let constant = args.iter().find_map(|&other| self.code.constant(other));
                    if ty.kind == ops::Kind::Float {
                        let constant = constant.map(|bits| float::to_f64(bits, arg.bits) as f32);
                        self.floats(arg, float_wishes(alu.op, index, constant, &self.rows[result.row.index()].wishes));
                    } else {
                        self.integer(alu, args, index, constant.map(|bits| bits as u32), result);
                    }
                }
            }
        }
    }

    fn integer(&mut self, alu: &Alu, args: &[Value], index: usize, constant: Option<u32>, result: Value) {
        use Op::*;
        let Profile { uses, wishes } = &self.rows[result.row.index()];
        let exactly = |bits| Wish::Bits { mask: u32::MAX, bits };
        let through = |undo: &dyn Fn(u32, u32) -> (u32, u32)| -> Vec<Wish> {
            let undo = |wish: &Wish| match *wish {
                Wish::Bits { mask, bits } => {
                    Some(undo(mask, bits)).map(|(mask, bits)| Wish::Bits { mask, bits: bits & mask })
                }
                Wish::Float(_) => None,
            };
            wishes.iter().filter_map(undo).collect()
        };
        let field = |offset: u32, size: u32| {
            let within = ops::mask(size.clamp(1, 32) as u8) as u32;
            through(&|mask, bits| ((mask & within) << (offset & 31), bits << (offset & 31)))
        };
        let (arithmetic, fields) = (COUNT | uses & COMPARED, BITS | uses & (HALF | COUNT | COMPARED));
        let fixed = |index: usize| self.code.constant(args[index]).map(|bits| bits as u32);
        let is_carry = || self.sums.get(&args[0]).is_some_and(|terms| terms.contains(&args[1]));
        let (uses, wishes) = match (alu.op, index, constant) {
            (Ult, ..) if is_carry() => (0, Vec::new()),
            (Ieq | Ine, _, Some(k)) => (COUNT | COMPARED, vec![exactly(k)]),
            (Ieq | Ine | Ilt | Ige | Ult | Uge | Imin | Imax | Umin | Umax, ..) => {
                let near = constant.iter().flat_map(|k| [k.wrapping_sub(1), *k, k.wrapping_add(1)]).map(exactly);
                (COUNT | COMPARED, near.chain(field(0, 32).into_iter().filter(|_| result.bits > 1)).collect())
            }
            (Bitz | Bitnz, 0, Some(k)) => {
                (BITS, [0, 1].map(|bit| Wish::Bits { mask: 1 << (k & 31), bits: bit << (k & 31) }).into())
            }
            (Iand, _, Some(k)) => (fields | uses & POINTER, through(&|mask, bits| (mask & k, bits))),
            (Ushr | Ishr | ShrmIr3 | ShrgIr3, 0, _) => {
                let keep = if alu.op == ShrmIr3 { fixed(2).unwrap_or(u32::MAX) } else { u32::MAX };
                (
                    fields,
                    fixed(1)
                        .map(|k| through(&|mask, bits| ((mask & keep) << (k & 31), bits << (k & 31))))
                        .unwrap_or_default(),
                )
            }
            (Ubfe | Ibfe, 0, _) => {
                (fields, fixed(1).zip(fixed(2)).map(|(offset, size)| field(offset, size)).unwrap_or_default())
            }
            (ExtractU8 | ExtractI8, 0, Some(k)) => (fields, field(k % 4 * 8, 8)),
            (ExtractU16 | ExtractI16, 0, Some(k)) => (fields, field(k % 2 * 16, 16)),
            (Unpack322x16SplitX, ..) => (*uses | BITS, field(0, 16)),
            (Unpack322x16SplitY, ..) => (*uses | BITS, field(16, 16)),
            (U2u8 | U2u16 | U2u32 | U2u64 | I2i8 | I2i16 | I2i32 | I2i64, ..) => (
                if uses & POINTER == 0 { *uses } else { uses & !POINTER | COUNT },
                field(0, args[0].bits.min(result.bits).into()),
            ),
            (Ishl, 0, Some(k)) => {
                (arithmetic | uses & (BITS | HALF), through(&|mask, bits| (mask >> (k & 31), bits >> (k & 31))))
            }
            (Iadd, _, Some(k)) => (arithmetic | uses & POINTER, through(&|mask, bits| (mask, bits.wrapping_sub(k)))),
            (Iadd | Iadd3, ..) => (arithmetic | uses & POINTER, Vec::new()),
            (I2f32 | U2f32 | I2f16 | U2f16, ..) => {
                let whole = |wish: &Wish| {
                    if let Wish::Float(value) = wish { Some(exactly(*value as i32 as u32)) } else { None }
                };
                (COUNT, wishes.iter().filter_map(whole).collect())
            }
            (Iand | Ior | Ixor | Inot | AndgIr3 | BitfieldSelect, ..) => (BITS | uses, field(0, 32)),
            (
                Pack322x16Split | Pack324x8Split | Unpack324x8SplitX | Unpack324x8SplitY | Unpack324x8SplitZ
                | Unpack324x8SplitW,
                ..,
            )
            | (AlignbyteAmd | BytePermAmd | Sdot4x8Iadd | Udot4x8Uadd | Sudot4x8Iadd, 0 | 1, _)
            | (BitCount | FindLsb | UfindMsb | BitfieldReverse | Bitz | Bitnz, 0, _) => (fields, Vec::new()),
            _ => (arithmetic, Vec::new()),
        };
        self.add(args[index], uses, wishes);
    }
}

/// The wishes for a float operand, given those for the result.
fn float_wishes(op: Op, index: usize, constant: Option<f32>, wishes: &[Wish]) -> Vec<Wish> {
    use Op::*;
    let through = |undo: &dyn Fn(f32) -> f32| -> Vec<Wish> {
        let value = |wish: &Wish| match *wish {
            Wish::Float(value) => value,
            Wish::Bits { bits, .. } => bits as i32 as f32,
        };
        wishes.iter().map(|wish| undo(value(wish))).filter(|value| value.abs() < 1e9).map(Wish::Float).collect()
    };
    match (op, constant.filter(|constant| constant.abs() < 1e9)) {
        (Feq | Fneu | Flt | Fge | Fequ | Fneo | Fltu | Fgeu, Some(k)) => vec![Wish::Float(k)],
        (Fmin | Fmax, k) => through(&|value| value).into_iter().chain(k.map(Wish::Float)).collect(),
        (Fadd, Some(k)) => through(&|value| value - k),
        (Fsub, Some(k)) => through(&|value| if index == 0 { value + k } else { k - value }),
        (Fmul, Some(k)) => through(&|value| value / k),
        (Fneg, _) => through(&|value| -value),
        (Frcp, _) => through(&|value| 1.0 / value),
        (Fabs | Fsat | Ffloor | Ftrunc | FroundEven | F2f32 | F2f16 | F2i32 | F2u32, _) => through(&|value| value),
        _ => Vec::new(),
    }
}
