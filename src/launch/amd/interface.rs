//! Works out the [`Interface`] from the `p_startpgm` line and the NIR's argument loads.
//!
//! The line lists registers and the NIR counts arguments, and neither is complete: a misaligned argument is listed
//! in pieces, and a disabled fragment input is counted but not listed. RADV's fixed order supplies the rest.

use std::collections::BTreeMap;

use super::{Argument, FragmentInput, Generation, HardwareStage, Interface, RegisterFile, Role};
use crate::capture::{Gpu, Input, Line};
use crate::nir::{InstrKind, Shader, Stage, ValueId};
use crate::{Error, Result};

/// No stage has this many scalar arguments: there are at most 32 user SGPRs, and a few more from the hardware.
const MOST_SCALAR_ARGUMENTS: u32 = 48;

/// The width of each argument that the NIR loads from one file, by index.
type Loads = BTreeMap<u32, u8>;

impl Interface {
    /// The interface of a shader. Bare NIR must show by its loads how many scalar arguments there are.
    pub fn of(input: &Input) -> Result<Self> {
        let generation = match input.gpu {
            Gpu::Navi21 => Generation::Gfx10_3,
            Gpu::Vega10 => Generation::Gfx9,
            gpu => return Err(Error::new(format!("{gpu} is not an AMD GPU"))),
        };
        let shader = &input.shader;
        let named = |name| shader.instrs().any(|i| matches!(&i.kind, InstrKind::Intrinsic(call) if call.name == name));
        let stage = match shader.stage {
            Stage::Fragment => HardwareStage::Pixel,
            Stage::Compute => HardwareStage::Compute,
            Stage::Vertex if named("sendmsg_amd") => HardwareStage::Ngg,
            Stage::Vertex => HardwareStage::Vertex,
        };
        let mut interface = Self { generation, stage, wave_size: input.wave_size, arguments: Vec::new() };
        let (scalars, vectors) = (loads(shader, "load_scalar_arg_amd")?, loads(shader, "load_vector_arg_amd")?);
        let Some(line) = input.interface.first() else {
            let count = interface.infer_scalar_count(shader, &scalars, &vectors)?;
            let widths = (0..count).map(|index| scalars.get(&index).copied().unwrap_or(1 + u8::from(index == 0)));
            return interface.fill(shader, &widths.collect::<Vec<_>>(), None, &scalars, &vectors).map(|()| interface);
        };
        let filled = definitions(line).and_then(|(listed_scalars, listed_vectors)| {
            interface.fill(shader, &listed_scalars, Some(&listed_vectors), &scalars, &vectors)
        });
        filled.map(|()| interface).map_err(|error| error.on_line(line.number))
    }

    fn push(&mut self, index: u32, file: RegisterFile, dwords: u8, role: Role) -> Result<()> {
        let register = self.registers(file);
        if register + u32::from(dwords) > 100 {
            return Err(Error::new("the arguments fill more registers than any stage is given"));
        }
        self.arguments.push(Argument { index, file, register: register as u8, dwords, role });
        Ok(())
    }

    fn fill(
        &mut self,
        shader: &Shader,
        listed_scalars: &[u8],
        listed_vectors: Option<&[u8]>,
        scalars: &Loads,
        vectors: &Loads,
    ) -> Result<()> {
        let mut pieces = listed_scalars.iter().copied();
        while let Some(mut dwords) = pieces.next() {
            let index = self.arguments.len() as u32;
            while dwords < scalars.get(&index).copied().unwrap_or(0)
                && let Some(piece) = pieces.next()
            {
                dwords += piece;
            }
            self.push(index, RegisterFile::Scalar, dwords, Role::Other)?;
        }
        self.name_scalars(shader)?;

        let first = self.arguments.len() as u32;
        if self.stage == HardwareStage::Pixel {
            for input in fragment_inputs(vectors, first, listed_vectors)? {
                self.push(first + input as u32, RegisterFile::Vector, input.dwords(), Role::Fragment(input))?;
            }
        } else {
            let roles = self.vector_roles();
            if listed_vectors.is_some_and(|listed| listed != vec![1; roles.len()]) {
                return Err(Error::new(
                    "unsupported vector arguments: a vertex prolog or a merged stage supplies them",
                ));
            }
            for (index, &role) in (first..).zip(roles) {
                self.push(index, RegisterFile::Vector, 1, role)?;
            }
        }
        for (file, loads) in [(RegisterFile::Scalar, scalars), (RegisterFile::Vector, vectors)] {
            for (&index, &dwords) in loads {
                if !self.argument(index).is_some_and(|argument| argument.file == file && argument.dwords >= dwords) {
                    return Err(Error::new(format!("the NIR's load of argument {index} fits no register")));
                }
            }
        }
        Ok(())
    }

    fn name_scalars(&mut self, shader: &Shader) -> Result<()> {
        let count = self.arguments.len();
        if count < self.least_scalars() as usize || self.arguments[0].dwords != 2 {
            return Err(Error::new("the scalar arguments are not those that RADV gives this stage"));
        }
        let mut name = |index: usize, role| self.arguments[index].role = role;
        name(0, Role::RingOffsets);
        match self.stage {
            HardwareStage::Ngg => {
                name(1, Role::GroupInfo);
                name(2, Role::MergedWaveInfo);
                name(4, Role::ScratchOffset);
            }
            HardwareStage::Pixel => {
                let provoking = count > 3 && is_provoking_vertex(shader, count as u32 - 2);
                name(count - 2 - usize::from(provoking), Role::PrimMask);
                name(count - 1, Role::ScratchOffset);
            }
            HardwareStage::Vertex | HardwareStage::Compute => name(count - 1, Role::ScratchOffset),
        }
        Ok(())
    }

    /// How many scalar arguments the stage has when the shader asks for none.
    fn least_scalars(&self) -> u32 {
        match self.stage {
            HardwareStage::Vertex | HardwareStage::Compute => 2,
            HardwareStage::Pixel => 3,
            HardwareStage::Ngg => 7,
        }
    }

    /// The vector arguments of a stage that always has the same.
    fn vector_roles(&self) -> &'static [Role] {
        use Role::*;
        match (self.stage, self.generation) {
            (HardwareStage::Pixel, _) => &[],
            (HardwareStage::Compute, _) => &[LocalId(0), LocalId(1), LocalId(2)],
            (HardwareStage::Vertex, Generation::Gfx9) => &[VertexId, InstanceId, PrimitiveId, Other],
            (HardwareStage::Vertex, Generation::Gfx10_3) => &[VertexId, Other, PrimitiveId, InstanceId],
            (HardwareStage::Ngg, _) => &[
                VertexOffsets(0),
                VertexOffsets(1),
                PrimitiveId,
                InvocationId,
                VertexOffsets(2),
                VertexId,
                Other,
                Other,
                InstanceId,
            ],
        }
    }

    /// The count that leaves no trailing argument unread if that fits the vector loads, or else the only one that does.
    fn infer_scalar_count(&self, shader: &Shader, scalars: &Loads, vectors: &Loads) -> Result<u32> {
        let unread = match self.stage {
            HardwareStage::Pixel => 2,
            HardwareStage::Ngg => 0,
            HardwareStage::Vertex | HardwareStage::Compute => 1,
        };
        let least = scalars.keys().last().map_or(0, |last| last.saturating_add(1 + unread)).max(self.least_scalars());
        let read = system_values(shader);
        let fits = |count: &u32| {
            let fits_load = |(index, dwords): (&u32, &u8)| match index.checked_sub(*count).map(|slot| slot as usize) {
                Some(slot) if self.stage == HardwareStage::Pixel => {
                    FragmentInput::ALL.get(slot).is_some_and(|&input| input.dwords() >= *dwords && serves(input, read))
                }
                slot => slot.and_then(|slot| self.vector_roles().get(slot)).is_some_and(|&role| role != Role::Other),
            };
            // An NGG shader always reads its first vector argument, for the primitive that it exports.
            vectors.iter().all(fits_load) && (self.stage != HardwareStage::Ngg || vectors.contains_key(count))
        };
        let mut counts: Vec<u32> = (least..MOST_SCALAR_ARGUMENTS).filter(fits).collect();
        if self.stage == HardwareStage::Compute {
            // Mesa folds a local ID along an axis of length 1 to zero, so a load of one speaks against a count.
            let odd = |count: u32| vectors.keys().filter(|&i| shader.workgroup_size[(i - count) as usize] == 1).count();
            let fewest = counts.iter().map(|&count| odd(count)).min();
            counts.retain(|&count| Some(odd(count)) == fewest);
        }
        match counts[..] {
            [count, ..] if count == least || counts.len() == 1 || self.stage == HardwareStage::Ngg => Ok(count),
            _ => Err(Error::new(
                "the NIR does not show where its arguments lie: add the `p_startpgm` line of Mesa's `ACO IR`",
            )),
        }
    }
}

/// A bit for each system value that a shader reads, by its number in Mesa 26.1.
fn system_values(shader: &Shader) -> u128 {
    let read = shader.info("system_values_read").unwrap_or_default().trim_start_matches("0x").replace('\'', "");
    let read = u128::from_str_radix(&read, 16).unwrap_or(0);
    let is_newer = |instr: &crate::nir::Instr| matches!(&instr.kind, InstrKind::Intrinsic(it) if it.get("arg_num_lsb_zero").is_some());
    if !shader.instrs().any(is_newer) {
        return read;
    }
    // Mesa 26.2, whose arguments have that index, adds the position's x and y as 21 and the reciprocal of its w as 24.
    let old = |new: u32| match new {
        ..=20 => new,
        21 => 19,
        22 | 23 => new - 1,
        _ => new - 2,
    };
    (0..u128::BITS).filter(|new| read >> new & 1 != 0).fold(0, |all, new| all | 1 << old(new))
}

/// Whether an input serves one of the system values in `read`, which has a bit for each of Mesa's `gl_system_value`.
fn serves(input: FragmentInput, read: u128) -> bool {
    use FragmentInput::*;
    let values: &[u8] = match input {
        PerspectiveSample => &[58],
        PerspectiveCenter => &[57, 59],
        PerspectiveCentroid => &[59],
        PullModel => &[64],
        LinearSample => &[63],
        LinearCenter => &[61, 62],
        LinearCentroid => &[62],
        Stipple => &[],
        X | Y => &[19, 28, 29],
        Z => &[19, 21],
        W => &[19, 22],
        Face => &[25, 26],
        Ancillary => &[27, 30, 31, 88],
        Coverage => &[30, 89],
        FixedPosition => &[20],
    };
    values.iter().any(|&value| read >> value & 1 != 0)
}

/// Each load by this intrinsic, as its argument's index and the value that it defines.
fn argument_loads<'a>(shader: &'a Shader, name: &'a str) -> impl Iterator<Item = Result<(u32, crate::nir::Def)>> + 'a {
    shader.instrs().filter_map(move |instr| match (&instr.kind, instr.def) {
        (InstrKind::Intrinsic(call), Some(def)) if call.name == name => {
            Some(call.uint("base").map(|index| (index, def)).map_err(|error| error.on_line(instr.line)))
        }
        _ => None,
    })
}

fn loads(shader: &Shader, name: &str) -> Result<Loads> {
    let mut loads = Loads::new();
    for load in argument_loads(shader, name) {
        let (index, def) = load?;
        let widest = loads.entry(index).or_default();
        *widest = (*widest).max((u32::from(def.bits) * u32::from(def.components)).div_ceil(32) as u8);
    }
    Ok(loads)
}

/// Whether an argument is the provoking vertex of each quad, which the NIR takes apart with `ubfe`.
/// Of `prim_mask`, which otherwise stands there, it only ever tests the sign.
fn is_provoking_vertex(shader: &Shader, index: u32) -> bool {
    let loads = argument_loads(shader, "load_scalar_arg_amd").flatten();
    let values: Vec<ValueId> = loads.filter(|load| load.0 == index).map(|load| load.1.id).collect();
    shader.instrs().any(|instr| match &instr.kind {
        InstrKind::Alu(alu) => alu.srcs.len() == 3 && values.contains(&alu.srcs[0].def.id),
        _ => false,
    })
}

/// The widths of the scalar and of the vector definitions on a `p_startpgm` line, such as `s2: %50:s[0-1]`.
fn definitions(line: &Line) -> Result<(Vec<u8>, Vec<u8>)> {
    let (mut scalars, mut vectors) = (Vec::new(), Vec::new());
    for definition in line.text.split('=').next().unwrap_or_default().split(',') {
        let parsed =
            definition.trim().strip_suffix(']').and_then(|text| text.rsplit_once('[')).and_then(|(name, run)| {
                let (first, last) = run.split_once('-').unwrap_or((run, run));
                let (first, last) = (first.parse::<u8>().ok()?, last.parse::<u8>().ok()?);
                let list =
                    if name.ends_with('s') { &mut scalars } else { name.ends_with('v').then_some(&mut vectors)? };
                let next: u32 = list.iter().map(|&dwords| u32::from(dwords)).sum();
                (u32::from(first) == next && last.checked_sub(first)? < 16).then(|| list.push(last - first + 1))
            });
        if parsed.is_none() {
            let text = crate::text::excerpt(definition.trim());
            return Err(Error::new(format!("expected the next registers of `p_startpgm`, found `{text}`")));
        }
    }
    Ok((scalars, vectors))
}

/// The enabled fragment inputs: those that the NIR loads and those that they imply. Where more are listed, which
/// happens when a load died after RADV chose them, the fewest further ones that give the listed widths.
fn fragment_inputs(vectors: &Loads, first: u32, listed: Option<&[u8]>) -> Result<Vec<FragmentInput>> {
    use FragmentInput::*;
    let members = |set: u32| FragmentInput::ALL.into_iter().filter(move |&input| set >> input as u32 & 1 != 0);
    let slots = vectors.keys().filter_map(|index| index.checked_sub(first)).filter(|&slot| slot < 16);
    let mut loaded = slots.fold(0, |set, slot| set | 1 << slot);
    if loaded & 1 << W as u32 != 0 {
        loaded |= 1 << PerspectiveCenter as u32;
    }
    let complete = |set: u32| if set & 0x7f == 0 { set | 1 << Stipple as u32 } else { set };
    let fits =
        |set: &u32| listed.is_none_or(|listed| members(*set).map(FragmentInput::dwords).eq(listed.iter().copied()));
    let supersets = (0..1 << 16).filter(|extra| extra & (loaded | 1 << Stipple as u32) == 0);
    let found = supersets.map(|extra| complete(loaded | extra)).find(fits);
    let found = found.ok_or_else(|| Error::new("the vector arguments are not those that the NIR loads"))?;
    Ok(members(found).collect())
}
