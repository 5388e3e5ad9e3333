//! Reading the interface from the NIR and the `;` and `@` lines, or choosing one for bare NIR.
//!
//! Mesa finds the register that it prints for a varying, and for an unused system value of a fragment shader, by
//! scanning its own code. Those are never read here: a register counts only if an `@in` line names it.

use std::ops::Range;

use super::register::FIRST_SHARED;
use super::{Descriptor, Dispatch, DriverBuffer, Input, InputKind, Interface, Prefetch, Register, Varying};
use crate::capture::{self, Line};
use crate::nir::{AluOp, Def, Instr, InstrKind, Intrinsic, Shader, Stage, TexSrc};
use crate::{Error, Result};

/// Each system value: its name in Mesa, the intrinsic that loads it, and its components.
const SYSTEM_VALUES: [(InputKind, &str, &str, u8); 20] = [
    (InputKind::PerspPixel, "BARYCENTRIC_PERSP_PIXEL", "load_barycentric_pixel", 2),
    (InputKind::PerspSample, "BARYCENTRIC_PERSP_SAMPLE", "load_barycentric_sample", 2),
    (InputKind::PerspCentroid, "BARYCENTRIC_PERSP_CENTROID", "load_barycentric_centroid", 2),
    (InputKind::PerspCenterRhw, "BARYCENTRIC_PERSP_CENTER_RHW", "load_persp_center_rhw_ir3", 1),
    (InputKind::LinearPixel, "BARYCENTRIC_LINEAR_PIXEL", "", 2),
    (InputKind::LinearCentroid, "BARYCENTRIC_LINEAR_CENTROID", "", 2),
    (InputKind::LinearSample, "BARYCENTRIC_LINEAR_SAMPLE", "", 2),
    (InputKind::FragCoord, "FRAG_COORD", "load_frag_coord", 4),
    (InputKind::FragCoord, "FRAG_COORD", "load_frag_coord_unscaled_ir3", 4),
    (InputKind::FrontFace, "FRONT_FACE", "load_front_face", 1),
    (InputKind::SampleId, "SAMPLE_ID", "load_sample_id", 1),
    (InputKind::SampleMaskIn, "SAMPLE_MASK_IN", "load_sample_mask_in", 1),
    (InputKind::FragShadingRate, "FRAG_SHADING_RATE", "load_frag_shading_rate", 1),
    (InputKind::PrimitiveId, "PRIMITIVE_ID", "load_primitive_id", 1),
    (InputKind::ViewIndex, "VIEW_INDEX", "load_view_index", 1),
    (InputKind::VertexId, "VERTEX_ID", "load_vertex_id", 1),
    (InputKind::VertexIdZeroBase, "VERTEX_ID_ZERO_BASE", "load_vertex_id_zero_base", 1),
    (InputKind::InstanceId, "INSTANCE_ID", "load_instance_id", 1),
    (InputKind::LocalInvocationId, "LOCAL_INVOCATION_ID", "load_local_invocation_id", 3),
    (InputKind::WorkgroupId, "WORKGROUP_ID", "load_workgroup_id", 3),
];

/// Parts of the const file that the shader's own preamble fills. The driver would have to fill any other.
const OWN_CONSTS: [&str; 4] = ["push_consts", "ubo_ranges", "preamble", "global"];
/// Intrinsics that read [`Interface::driver_params`].
const DRAW_PARAMETERS: [&str; 4] = ["load_draw_id", "load_first_vertex", "load_base_vertex", "load_base_instance"];
/// How many vec4 inputs or outputs a stage can have, with room for those that are built in.
const MAX_SLOTS: u32 = 40;

impl InputKind {
    /// The system value that an intrinsic loads from registers, if it does.
    pub fn of(intrinsic: &Intrinsic) -> Option<InputKind> {
        let &(kind, ..) = SYSTEM_VALUES.iter().find(|(_, _, name, _)| *name == intrinsic.name)?;
        Some(match (kind, intrinsic.get("interp_mode") == Some("INTERP_MODE_NOPERSPECTIVE")) {
            (InputKind::PerspPixel, true) => InputKind::LinearPixel,
            (InputKind::PerspCentroid, true) => InputKind::LinearCentroid,
            (InputKind::PerspSample, true) => InputKind::LinearSample,
            _ => kind,
        })
    }

    /// The input that Mesa prints under this name.
    fn named(name: &str) -> Option<InputKind> {
        match name.strip_prefix("SYSTEM_VALUE_") {
            Some(name) => SYSTEM_VALUES.iter().find(|(_, own, ..)| *own == name).map(|&(kind, ..)| kind),
            None => name.strip_prefix("VERT_ATTRIB_GENERIC")?.parse().ok().map(InputKind::Attribute),
        }
    }
}

impl Interface {
    /// The captured interface. For NIR with no `inputs:` line, one is chosen: inputs in order of use, no prefetches.
    pub fn of(input: &capture::Input) -> Result<Interface> {
        let (shader, lines) = (&input.shader, &input.interface[..]);
        let values = Values(shader.definitions());
        let buffers =
            shader.driver_buffers.iter().map(|(name, index)| DriverBuffer { name: name.clone(), index: *index });
        let mut interface =
            Interface { buffers: buffers.collect(), driver_params: driver_params(lines)?, ..Interface::default() };
        interface.dispatch = match shader.stage {
            Stage::Vertex => Dispatch::Vertex,
            Stage::Fragment => Dispatch::Fragment,
            Stage::Compute => {
                let lanes = shader.workgroup_size.iter().fold(1u32, |lanes, &size| lanes.saturating_mul(size));
                Dispatch::Compute { lanes, local_memory: shader.shared_size }
            }
        };
        let mut wanted: Vec<Input> = Vec::new();
        for (line, intrinsic, def) in intrinsics(shader) {
            let used =
                note_use(&mut interface, shader.stage, intrinsic, def, &values).map_err(|error| error.on_line(line))?;
            let Some(used) = used else { continue };
            match wanted.iter_mut().find(|input| input.kind == used.kind) {
                Some(input) => input.mask |= used.mask,
                None => wanted.push(used),
            }
        }
        interface.varyings.sort_by_key(|varying| varying.location);
        match lines.iter().find(|line| line.text.contains(": inputs:")) {
            Some(line) => {
                read_inputs(&mut interface, shader.stage, line, lines).map_err(|error| error.on_line(line.number))?
            }
            None if lines.iter().any(|line| line.text.starts_with('@')) => {
                return Err(Error::new("there are `@in` or `@tex` lines, but no `inputs:` line to say what they are"));
            }
            None => interface.inputs = choose_registers(wanted)?,
        }
        let mut candidates = prefetchable(shader, &values);
        for line in lines.iter().filter(|line| line.text.starts_with("@tex(")) {
            interface
                .prefetches
                .push(read_prefetch(&line.text, &mut candidates).map_err(|error| error.on_line(line.number))?);
        }
        Ok(interface)
    }
}

/// The definition of each value.
pub(crate) struct Values<'a>(pub Vec<Option<&'a Instr>>);

impl<'a> Values<'a> {
    fn kind(&self, def: Def) -> Option<&'a InstrKind> {
        Some(&self.0[def.id.index()]?.kind)
    }

    fn constant(&self, def: Def) -> Option<u32> {
        let InstrKind::Const(bits) = self.kind(def)? else { return None };
        u32::try_from(*bits.first()?).ok()
    }

    fn intrinsic(&self, def: Def) -> Option<&'a Intrinsic> {
        let InstrKind::Intrinsic(intrinsic) = self.kind(def)? else { return None };
        Some(intrinsic)
    }

    /// The name, the `base` and the first component of the slot that an input or an output addresses.
    pub fn slot(&self, intrinsic: &Intrinsic) -> Result<(String, u32, u32)> {
        let offset = intrinsic.srcs.last().and_then(|&offset| self.constant(offset));
        let offset = offset.ok_or_else(|| Error::new(format!("`@{}` needs a constant offset", intrinsic.name)))?;
        let (base, component) = (intrinsic.uint("base")?.saturating_add(offset), intrinsic.uint("component")?);
        if base >= MAX_SLOTS || component > 3 {
            return Err(Error::new(format!("`@{}` is outside the slots that exist", intrinsic.name)));
        }
        let (name, step) = (intrinsic.text("location")?, offset + u32::from(intrinsic.get("dualsrc").is_some()));
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match name[stem.len()..].parse::<u8>() {
            Ok(number) => Ok((format!("{stem}{}", u32::from(number) + step), base, component)),
            Err(_) if step == 0 => Ok((name.to_owned(), base, component)),
            Err(_) => Err(Error::new(format!("`{name}` has no slot after it"))),
        }
    }

    fn descriptor(&self, handle: Def) -> Option<Descriptor> {
        let resource = self.intrinsic(handle).filter(|resource| resource.name == "bindless_resource_ir3")?;
        Some(Descriptor { set: resource.uint("desc_set").ok()?, index: self.constant(*resource.srcs.first()?)? })
    }

    /// The location of the first of two interpolated coordinates, and their barycentrics.
    fn coordinates(&self, coordinates: Def) -> Option<(u32, InputKind)> {
        let (value, first) = match self.kind(coordinates)? {
            InstrKind::Alu(alu) if alu.op == AluOp::Vec(2) => (alu.srcs[0].def, alu.srcs[0].swizzle[0]),
            _ => (coordinates, 0),
        };
        let load = self.intrinsic(value).filter(|load| load.name == "load_interpolated_input")?;
        let (_, base, component) = self.slot(load).ok()?;
        Some((4 * base + component + u32::from(first), InputKind::of(self.intrinsic(*load.srcs.first()?)?)?))
    }
}

/// Each intrinsic, with its line and its result.
pub(super) fn intrinsics(shader: &Shader) -> impl Iterator<Item = (u32, &Intrinsic, Option<Def>)> {
    shader.instrs().filter_map(|instr| match &instr.kind {
        InstrKind::Intrinsic(intrinsic) => Some((instr.line, intrinsic, instr.def)),
        _ => None,
    })
}

/// Adds the varying that an intrinsic reads, or returns the input that it reads, with no register yet.
fn note_use(
    interface: &mut Interface,
    stage: Stage,
    intrinsic: &Intrinsic,
    def: Option<Def>,
    values: &Values,
) -> Result<Option<Input>> {
    if let Some(&(kind, .., components)) =
        SYSTEM_VALUES.iter().find(|(kind, ..)| Some(*kind) == InputKind::of(intrinsic))
    {
        return Ok(Some(Input { kind, base: 0, register: Register::NONE, mask: (1 << components) - 1 }));
    }
    if DRAW_PARAMETERS.contains(&intrinsic.name.as_str()) && interface.driver_params.is_none() {
        return Err(Error::new(format!("`@{}` needs a capture's `driver_params` line", intrinsic.name)));
    }
    let (Some(def), "load_input" | "load_interpolated_input") = (def, intrinsic.name.as_str()) else { return Ok(None) };
    let (slot, base, component) = values.slot(intrinsic)?;
    let mask = match component + u32::from(def.components) {
        count @ ..=4 => (1 << count) - 1,
        _ => return Err(Error::new(format!("`@{}` reads past the end of its slot", intrinsic.name))),
    };
    if stage != Stage::Fragment {
        let kind = InputKind::named(&slot).ok_or_else(|| Error::new(format!("unsupported input `{slot}`")))?;
        return Ok(Some(Input { kind, base, register: Register::NONE, mask }));
    }
    let flat = intrinsic.name == "load_input";
    match interface.varyings.iter_mut().find(|varying| varying.location == 4 * base) {
        Some(varying) => (varying.mask, varying.flat) = (varying.mask | mask, flat),
        None => interface.varyings.push(Varying { slot, location: 4 * base, mask, flat }),
    }
    Ok(None)
}

fn choose_registers(mut inputs: Vec<Input>) -> Result<Vec<Input>> {
    // Half inputs go first, since only the lower registers have halves.
    let is_half = |input: &Input| matches!(input.kind, InputKind::FrontFace | InputKind::SampleId);
    inputs.sort_by_key(|input| !is_half(input));
    let mut next = 0u8;
    for input in &mut inputs {
        if input.kind == InputKind::WorkgroupId {
            input.register = Register::full(FIRST_SHARED);
            continue;
        }
        input.register = if is_half(input) { Register { number: 2 * next, half: true } } else { Register::full(next) };
        next += input.mask.ilog2() as u8 + 1;
        if next > FIRST_SHARED {
            return Err(Error::new("the inputs do not fit in the register file"));
        }
    }
    Ok(inputs)
}

/// The entries of an `inputs:` or `outputs:` line: a register, a name, and the rest of the brackets.
pub(super) fn entries(line: &str) -> Result<Vec<(Register, &str, &str)>> {
    let list = line.split_once("puts:").map_or("", |(_, list)| list);
    let entry = |text| {
        let (register, inside) =
            str::split_once(text, '(').ok_or_else(|| Error::new("expected a register and a `(`"))?;
        let (name, rest) = inside.split_once(' ').unwrap_or((inside, ""));
        Ok((register.trim().parse()?, name, rest))
    };
    list.split(')').filter(|text| !text.trim().is_empty()).map(entry).collect()
}

/// The number after `key` in a list such as `src=0, wrmask=0xf`.
fn number<T: TryFrom<u32>>(text: &str, key: &str, radix: u32) -> Result<T> {
    let digits = text.split([' ', '\t', ',', '(', ')']).find_map(|word| word.strip_prefix(key));
    let value = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok()?.try_into().ok());
    value.ok_or_else(|| Error::new(format!("expected a number after `{key}`")))
}

/// The register of an `@in` or `@tex` line, its mask, and the rest of the line.
fn directive(text: &str) -> Result<(Register, u8, &str)> {
    let brackets = text.split_once('(').and_then(|(_, rest)| rest.split_once(')'));
    let (register, rest) = brackets.ok_or_else(|| Error::new("expected a register in brackets"))?;
    match (register.parse::<Register>()?, number(rest, "wrmask=0x", 16)?) {
        (register, mask @ 0..16) if register.number < FIRST_SHARED + 32 - 3 => Ok((register, mask, rest)),
        _ => Err(Error::new("the register or its mask is out of range")),
    }
}

fn read_inputs(interface: &mut Interface, stage: Stage, list: &Line, lines: &[Line]) -> Result<()> {
    let read = |line: &Line| {
        let read = directive(&line.text)
            .and_then(|(register, mask, rest)| Ok((number::<u32>(rest, "in", 10)?, register, mask)));
        read.map_err(|error| error.on_line(line.number))
    };
    let placed = lines.iter().filter(|line| line.text.starts_with("@in(")).map(read).collect::<Result<Vec<_>>>()?;
    let mut system_values = 0..;
    for (base, (register, name, rest)) in (0..).zip(entries(&list.text)?) {
        let is_system = name.starts_with("SYSTEM_VALUE_");
        if stage == Stage::Fragment && !is_system {
            if let Some(varying) = interface.varyings.iter_mut().find(|varying| varying.location == 4 * base) {
                if number::<u32>(rest, "il=", 10)? != varying.location {
                    return Err(Error::new(format!("`{name}` is not at four times its `base`, as it is on this GPU")));
                }
                varying.mask |= number::<u8>(rest, "cm=", 16)? & 0xf;
            }
            continue;
        }
        // In a fragment shader only system values have `@in` lines, which number them in the order of the list.
        let order = is_system.then(|| system_values.next()).flatten();
        let is_own = |&&(index, own, _): &&(u32, Register, u8)| match stage {
            Stage::Fragment => Some(index) == order,
            _ => own == register,
        };
        if let Some(&(_, register, mask)) = placed.iter().find(is_own) {
            let kind = InputKind::named(name).ok_or_else(|| Error::new(format!("unsupported input `{name}`")))?;
            interface.inputs.push(Input { kind, base: if is_system { 0 } else { base }, register, mask });
        }
    }
    if interface.inputs.len() != placed.len() {
        return Err(Error::new("the `@in` lines do not match this list"));
    }
    Ok(())
}

/// The samples that NIR marks as able to start before the shader, with no register yet.
fn prefetchable(shader: &Shader, values: &Values) -> Vec<Prefetch> {
    let candidate = |instr: &Instr| {
        let InstrKind::Tex(tex) = &instr.kind else { return None };
        let (location, barycentric) = values.coordinates(tex.coord().filter(|_| tex.prefetch)?)?;
        let [texture, sampler] =
            [TexSrc::TextureHandle, TexSrc::SamplerHandle].map(|role| values.descriptor(tex.src(role)?));
        Some(Prefetch {
            register: Register::NONE,
            mask: 0,
            location,
            barycentric,
            texture: texture?,
            sampler: sampler?,
        })
    };
    shader.instrs().filter_map(candidate).collect()
}

/// An `@tex` line, which leaves the descriptor sets and the barycentrics to the NIR.
fn read_prefetch(text: &str, candidates: &mut Vec<Prefetch>) -> Result<Prefetch> {
    let (register, mask, rest) = directive(text)?;
    if !rest.contains("bindless=1") || !rest.ends_with("opc=sam") {
        return Err(Error::new("only a bindless `sam` is supported as a prefetch"));
    }
    let wanted = (number(rest, "src=", 10)?, number(rest, "tex=", 10)?, number(rest, "samp=", 10)?);
    let index = candidates.iter().position(|own| (own.location, own.texture.index, own.sampler.index) == wanted);
    let index = index.ok_or_else(|| Error::new("no pre-dispatchable sample in the NIR matches this prefetch"))?;
    Ok(Prefetch { register, mask, ..candidates.remove(index) })
}

/// Where the driver's parameters are in the const file. On this GPU it fills no other consts.
fn driver_params(lines: &[Line]) -> Result<Option<Range<u32>>> {
    let mut range = None;
    for line in lines {
        let [";", name, first, size, "vec4)"] = line.text.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        if name == "driver_params" {
            let read = |text: &str| text.trim_matches(['c', '.', 'x', '(']).parse::<u16>().map(u32::from);
            let (Ok(first), Ok(size)) = (read(first), read(size)) else {
                return Err(Error::at(line.number, "expected a const and a size"));
            };
            range = Some(first..first + size);
        } else if !OWN_CONSTS.contains(&name) {
            return Err(Error::at(line.number, format!("consts that the driver fills (`{name}`) are not supported")));
        }
    }
    Ok(range)
}
