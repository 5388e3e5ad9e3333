//! The pipeline that a request's shaders need: descriptors, attributes, targets and constants, from reflection.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::vk;
use spirq::prelude::{ConstantValue, DescriptorType, ReflectConfig, Type, Variable};
use spirq::ty::ScalarType;

use super::formats::Number;
use super::spirv::Entry;
use super::{Format, Placed, Request, Shader};
use crate::guard::guarded;
use crate::nir::Stage;
use crate::{Error, Result, Set, text};

/// The length that an array of descriptors gets when the shader leaves it open.
const OPEN_ARRAY_LENGTH: u32 = 64;
/// More locations than any of the GPUs has.
const MAX_LOCATIONS: u32 = 64;

/// One stage of the pipeline.
pub(super) struct Module<'a> {
    pub words: &'a [u32],
    pub entry: CString,
    pub stage: Stage,
    /// The bytes of each specialization constant that is set, by its number.
    pub constants: BTreeMap<u32, Vec<u8>>,
}

/// A pipeline.
#[derive(Default)]
pub(super) struct Layout<'a> {
    /// The shader to capture, then any partner.
    pub modules: Vec<Module<'a>>,
    /// The type and count of the descriptors at each set and binding.
    pub descriptors: BTreeMap<(u32, u32), (vk::DescriptorType, u32)>,
    /// The format of the vertex attribute at each location.
    pub attributes: BTreeMap<u32, Format>,
    /// The format of the colour target at each location.
    pub colors: BTreeMap<u32, Format>,
    /// A remark on each constant or format that was given for something that the shaders lack.
    pub strays: Vec<String>,
}

impl<'a> Layout<'a> {
    /// Reflects a request's shaders.
    pub fn new(request: &'a Request) -> Result<Self> {
        let (mut layout, mut known) = (Self::default(), Set::default());
        for shader in request.shaders() {
            layout.add(shader, request, &mut known).map_err(|error| error.in_file(&shader.name))?;
        }
        if let [a, b] = &layout.modules[..]
            && !matches!((a.stage, b.stage), (Stage::Vertex, Stage::Fragment) | (Stage::Fragment, Stage::Vertex))
        {
            return Err(Error::new("--link needs one vertex shader and one fragment shader"));
        }
        let unknown = request.state.constants.iter().filter(|(name, _)| !known.contains(name));
        let mut strays: Vec<String> = unknown
            .map(|(name, _)| format!("no specialization constant is called `{}`", text::excerpt(name)))
            .collect();
        for (stage, what, given, found) in [
            (Stage::Vertex, "vertex input", &request.state.attributes, &layout.attributes),
            (Stage::Fragment, "colour output", &request.state.colors, &layout.colors),
        ] {
            let stray = |at: &u32| layout.has(stage) && !found.contains_key(at);
            let locations = given.iter().filter_map(|placed| placed.location).filter(stray);
            strays.extend(locations.map(|at| format!("location {at} is given a format, but has no {what}")));
        }
        Ok(Self { strays, ..layout })
    }

    /// Whether the pipeline has a stage.
    pub fn has(&self, stage: Stage) -> bool {
        self.modules.iter().any(|module| module.stage == stage)
    }

    /// Adds a stage, and the names and numbers of its specialization constants to `known`.
    fn add(&mut self, shader: &'a Shader, request: &Request, known: &mut Set<String>) -> Result<()> {
        let entry = Entry::find(&shader.words, shader.entry.as_deref())?;
        let mut constants = BTreeMap::new();
        for variable in reflect(&entry, &constants)? {
            if let Variable::SpecConstant { name, spec_id, ty: Type::Scalar(ty) } = variable {
                let names: Vec<String> = name.into_iter().chain([spec_id.to_string()]).collect();
                if let Some((name, value)) = request.state.constants.iter().rfind(|(name, _)| names.contains(name)) {
                    let (name, shown) = (text::excerpt(name), text::excerpt(value));
                    let wrong = || Error::new(format!("the constant `{name}` is {ty}, and `{shown}` is not"));
                    constants.insert(spec_id, constant(&ty, value).ok_or_else(wrong)?);
                }
                known.extend(names);
            }
        }
        // The lengths of arrays may depend on the constants.
        let (mut own, mut inputs) = (BTreeMap::new(), BTreeMap::new());
        for variable in reflect(&entry, &constants)? {
            match variable {
                Variable::Descriptor { desc_bind, desc_ty, nbind, .. } => {
                    let count = if nbind == 0 { OPEN_ARRAY_LENGTH } else { nbind };
                    // A shader may declare one binding several times, to read it as several types.
                    let (_, longest) = own.entry(desc_bind.into_inner()).or_insert((descriptor_type(&desc_ty), count));
                    *longest = count.max(*longest);
                }
                Variable::Input { location, ty, .. } => {
                    for (at, slot) in slots(location.loc(), &ty)? {
                        // Inputs that share a location are components of one attribute.
                        let widest = Slot { components: 4, ..slot };
                        inputs.entry(at).and_modify(|shared| *shared = widest).or_insert(slot);
                    }
                }
                Variable::Output { location, ty, .. } => {
                    for (at, slot) in slots(location.loc(), &ty)? {
                        let suffix = if slot.number == Number::Float { "UNORM" } else { slot.number.suffix() };
                        self.colors.insert(at, slot.format(at, &request.state.colors, &format!("R8G8B8A8_{suffix}"))?);
                    }
                }
                _ => {}
            }
        }
        for (at, slot) in inputs {
            let channels: String =
                "RGBA".chars().take(slot.components).map(|it| format!("{it}{}", slot.bits)).collect();
            let plain = format!("{channels}_{}", slot.number.suffix());
            self.attributes.insert(at, slot.format(at, &request.state.attributes, &plain)?);
        }
        for ((set, binding), (ty, count)) in own {
            let (other, longest) = self.descriptors.entry((set, binding)).or_insert((ty, count));
            *longest = count.max(*longest);
            if *other != ty {
                return Err(Error::new(format!(
                    "set {set}, binding {binding} is {ty:?} here, and {other:?} in its partner"
                )));
            }
        }
        let name = CString::new(entry.name).expect("it ended at its first zero");
        self.modules.push(Module { words: &shader.words, entry: name, stage: entry.stage, constants });
        Ok(())
    }
}

fn reflect(entry: &Entry, constants: &BTreeMap<u32, Vec<u8>>) -> Result<Vec<Variable>> {
    let mut config = ReflectConfig::new();
    config.spv(&entry.declarations[..]).ref_all_rscs(true).combine_img_samplers(true);
    for (&id, bytes) in constants {
        config.specialize(id, ConstantValue::from(&bytes[..]));
    }
    let entries = guarded(|| config.reflect().map_err(|error| Error::new(error.to_string())))
        .map_err(|error| Error::new(format!("cannot reflect the SPIR-V: {}", error.message)))?;
    Ok(entries.into_iter().flat_map(|entry| entry.vars).collect())
}

/// The bytes that Vulkan takes for a specialization constant, if the text is a value of its type.
fn constant(ty: &ScalarType, text: &str) -> Option<Vec<u8>> {
    match (ty, text) {
        (ScalarType::Boolean, "true" | "1") => Some(vk::TRUE.to_le_bytes().into()),
        (ScalarType::Boolean, "false" | "0") => Some(vk::FALSE.to_le_bytes().into()),
        (&ScalarType::Integer { bits: bits @ (8 | 16 | 32 | 64), is_signed }, _) => {
            let value = text.strip_prefix("0x").map_or(text.parse(), |hex| i128::from_str_radix(hex, 16)).ok()?;
            // Hexadecimal gives the bits, whatever the sign.
            let least = if is_signed && !text.starts_with("0x") { -1 << (bits - 1) } else { 0 };
            (least..least + (1 << bits)).contains(&value).then(|| value.to_le_bytes()[..bits as usize / 8].into())
        }
        (ScalarType::Float { bits: 16 }, _) => Some(half::f16::from_f64(text.parse().ok()?).to_le_bytes().into()),
        (ScalarType::Float { bits: 32 }, _) => Some(text.parse::<f32>().ok()?.to_le_bytes().into()),
        (ScalarType::Float { bits: 64 }, _) => Some(text.parse::<f64>().ok()?.to_le_bytes().into()),
        _ => None,
    }
}

fn descriptor_type(ty: &DescriptorType) -> vk::DescriptorType {
    match ty {
        DescriptorType::Sampler() => vk::DescriptorType::SAMPLER,
        DescriptorType::CombinedImageSampler() => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        DescriptorType::SampledImage() => vk::DescriptorType::SAMPLED_IMAGE,
        DescriptorType::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
        DescriptorType::UniformTexelBuffer() => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorType::StorageTexelBuffer(_) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorType::UniformBuffer() => vk::DescriptorType::UNIFORM_BUFFER,
        DescriptorType::StorageBuffer(_) => vk::DescriptorType::STORAGE_BUFFER,
        DescriptorType::InputAttachment(_) => vk::DescriptorType::INPUT_ATTACHMENT,
        DescriptorType::AccelStruct() => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
    }
}

/// What an input or output holds at one location.
#[derive(Clone, Copy)]
struct Slot {
    number: Number,
    /// 32, or 64 for doubles and longs.
    bits: u32,
    components: usize,
}

impl Slot {
    /// The format that the user gave its location, or else the plain one.
    fn format(self, location: u32, given: &[Placed], plain: &str) -> Result<Format> {
        match Placed::find(given, location) {
            Some(format) if format.number() != self.number && format.vulkan() != vk::Format::UNDEFINED => {
                Err(Error::new(format!("location {location} needs numbers like those of {plain}, not {format}")))
            }
            Some(format) => Ok(format),
            None => plain.parse(),
        }
    }
}

/// The locations that a variable takes, from its first.
fn slots(first: u32, mut ty: &Type) -> Result<Vec<(u32, Slot)>> {
    let mut count = 1u32;
    while let Type::Array(array) = ty {
        (count, ty) = (count.saturating_mul(array.nelement.unwrap_or(1)), &array.element_ty);
    }
    let (scalar, components, columns) = match ty {
        Type::Scalar(scalar) => (scalar, 1, 1),
        Type::Vector(vector) => (&vector.scalar_ty, vector.nscalar, 1),
        Type::Matrix(matrix) => (&matrix.vector_ty.scalar_ty, matrix.vector_ty.nscalar, matrix.nvector),
        _ => (&ScalarType::Void, 0, 0),
    };
    let (number, bits) = match *scalar {
        ScalarType::Float { bits } => (Number::Float, bits),
        ScalarType::Integer { bits, is_signed } => (if is_signed { Number::Signed } else { Number::Unsigned }, bits),
        _ => return Err(Error::new(format!("location {first} holds neither numbers nor vectors of them"))),
    };
    let slot = Slot { number, bits: bits.max(32), components: components as usize };
    let step = if bits == 64 && components > 2 { 2 } else { 1 };
    match count.saturating_mul(columns).saturating_mul(step).saturating_add(first) {
        end @ ..=MAX_LOCATIONS => Ok((first..end).step_by(step as usize).map(|at| (at, slot)).collect()),
        _ => Err(Error::new(format!("the variable at location {first} goes past the last location"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_must_fit_their_types() {
        let (byte, word) = (ScalarType::int(8), ScalarType::u32());
        assert_eq!(constant(&byte, "-128"), Some(vec![0x80]));
        assert_eq!(constant(&byte, "0xff"), Some(vec![0xff]));
        assert_eq!(constant(&word, "4294967295"), Some(vec![0xff; 4]));
        assert_eq!(constant(&ScalarType::f32(), "1"), Some(vec![0, 0, 0x80, 0x3f]));
        assert_eq!(constant(&ScalarType::Boolean, "true"), Some(vec![1, 0, 0, 0]));
        for (ty, text) in [(&byte, "128"), (&word, "-1"), (&word, "1.5"), (&ScalarType::Boolean, "2")] {
            assert_eq!(constant(ty, text), None, "{text}");
        }
    }
}
