//! Cuts a SPIR-V module down to the declarations that decide its pipeline's layout.
//!
//! The reflection crate stops at any opcode that is newer than it, and at constant expressions that it cannot evaluate.
//! Real shaders have both, but not among these declarations.

use std::path::Path;

use spirq::parse::Instr;
use spirq::spirv::{Decoration, ExecutionModel, MAGIC_NUMBER, Op, StorageClass};

use super::{Install, Shader, process};
use crate::nir::Stage;
use crate::{Error, Result, Set, text};

const HEADER_WORDS: usize = 5;
/// From this version on, an entry point lists every global that it uses, and not only its inputs and outputs.
const LISTS_ALL_GLOBALS: u32 = 0x0001_0400;
/// The reflection crate copies each type into those made of it, so its work is quadratic in this.
const MAX_ARRAY_TYPES: usize = 1024;

/// Whether a file that starts with these bytes is meant to be SPIR-V.
pub fn is_spirv(path: &Path, start: &[u8]) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("spv"))
        || [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()].iter().any(|magic| start.starts_with(magic))
}

/// The words of a module in either byte order.
pub(super) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    ash::util::read_spv(&mut std::io::Cursor::new(bytes))
        .map_err(|error| Error::new(format!("this is not a SPIR-V binary: {error}")))
}

/// Why a module is not valid, if spirv-val is at hand and finds it so. Mesa takes many that are not, so this is asked
/// only when it has failed.
pub(super) fn fault(install: &Install, shader: &Shader) -> Option<Error> {
    let file = tempfile::NamedTempFile::new().ok()?;
    std::fs::write(&file, shader.words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).ok()?;
    let mut command = install.tool("spirv-val");
    command.args(["--target-env", "vulkan1.3", "--scalar-block-layout"]).arg(file.path());
    let (_, log) = process::run(command, || true).ok()?;
    let reason = text::printable(log.lines().find_map(|line| line.strip_prefix("error: "))?);
    let reason = reason.replacen("line ", "instruction ", usize::from(reason.starts_with("line ")));
    Some(Error::new(format!("Mesa failed, and the SPIR-V is not valid: {reason}")).in_file(&shader.name))
}

fn op(instruction: &[u32]) -> Option<Op> {
    Op::from_u32(instruction[0] & 0xffff)
}

fn word(instruction: &[u32], at: usize) -> u32 {
    instruction.get(at).copied().unwrap_or_default()
}

fn instructions(words: &[u32]) -> Result<Vec<&[u32]>> {
    let (mut list, mut rest) = (Vec::new(), words.get(HEADER_WORDS..).unwrap_or_default());
    while let Some(first) = rest.first() {
        let Some((instruction, after)) = rest.split_at_checked((first >> 16) as usize).filter(|_| first >> 16 > 0)
        else {
            let offset = 4 * (words.len() - rest.len());
            return Err(Error::new(format!("the SPIR-V is damaged or cut short at byte {offset}")));
        };
        list.push(instruction);
        rest = after;
    }
    match list.last().and_then(|last| op(last)) {
        Some(Op::FunctionEnd | Op::ExtInst | Op::Line | Op::NoLine) => Ok(list),
        _ => Err(Error::new("the SPIR-V is cut short: its last function does not end")),
    }
}

/// An entry point.
pub(super) struct Entry {
    pub name: String,
    pub stage: Stage,
    /// A module with no code, which declares its descriptors, its specialization constants, and its vertex attributes
    /// or colour outputs.
    pub declarations: Vec<u32>,
}

impl Entry {
    /// The entry point of this name, or else the only one.
    pub fn find(words: &[u32], wanted: Option<&str>) -> Result<Self> {
        let all = instructions(words)?;
        let named = |&instruction: &&[u32]| {
            let mut operands = Instr::new(instruction).ok()?.operands();
            operands.nth(1)?;
            Some((operands.read_str().ok()?.to_owned(), instruction.to_vec(), operands.collect::<Set<u32>>()))
        };
        let entries: Vec<_> = all.iter().filter(|it| op(it) == Some(Op::EntryPoint)).filter_map(named).collect();
        let names = || entries.iter().map(|entry| text::excerpt(&entry.0)).collect::<Vec<_>>().join(", ");
        let matching: Vec<_> = entries.iter().filter(|entry| wanted.is_none_or(|name| name == entry.0)).collect();
        let (name, entry, listed) = match (&matching[..], wanted) {
            ([only], _) => Ok(*only),
            _ if entries.is_empty() => Err("the module has no entry point".to_owned()),
            ([], Some(name)) => {
                Err(format!("no entry point is called `{}`: the module has {}", text::excerpt(name), names()))
            }
            (_, Some(name)) => Err(format!("several entry points are called `{}`", text::excerpt(name))),
            (_, None) => Err(format!("choose an entry point with --entry: {}", names())),
        }
        .map_err(Error::new)?;
        let (stage, edge) = match ExecutionModel::from_u32(entry[1]) {
            Some(ExecutionModel::Vertex) => (Stage::Vertex, Some(StorageClass::Input)),
            Some(ExecutionModel::Fragment) => (Stage::Fragment, Some(StorageClass::Output)),
            Some(ExecutionModel::GLCompute) => (Stage::Compute, None),
            _ => return Err(Error::new("shirr compiles only vertex, fragment and compute shaders")),
        };
        // An application's layout has every descriptor that a shader declares, but not those of its module's others.
        let shares_module = entries.len() > 1 && words[1] >= LISTS_ALL_GLOBALS;
        let is_wanted = |id: u32, class: Option<StorageClass>| match class {
            Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer) => {
                !shares_module || listed.contains(&id)
            }
            _ => class.is_some() && class == edge && listed.contains(&id),
        };
        let kept = declarations(&all, is_wanted);
        let nests = |it: &&Vec<u32>| matches!(op(it), Some(Op::TypeArray | Op::TypeRuntimeArray));
        if kept.iter().filter(nests).count() > MAX_ARRAY_TYPES {
            return Err(Error::new(format!("the shader's interface has more than {MAX_ARRAY_TYPES} types of array")));
        }
        let declarations = [&words[..HEADER_WORDS], entry, &kept.concat()].concat();
        Ok(Self { name: name.clone(), stage, declarations })
    }
}

/// The wanted variables and the specialization constants, with their types, names and decorations.
fn declarations(all: &[&[u32]], is_wanted: impl Fn(u32, Option<StorageClass>) -> bool) -> Vec<Vec<u32>> {
    let globals = &all[..all.iter().position(|it| op(it) == Some(Op::Function)).unwrap_or(all.len())];
    let decoration = |it: &[u32]| Decoration::from_u32(word(it, 2)).filter(|_| op(it) == Some(Op::Decorate));
    let specialized = globals.iter().filter(|it| decoration(it) == Some(Decoration::SpecId));
    let (mut needed, mut kept): (Set<u32>, _) = (specialized.map(|it| it[1]).collect(), Vec::new());
    // Whatever is used is declared earlier, and its name and decorations earlier still.
    for &it in globals.iter().rev() {
        let Some(op) = op(it) else { continue };
        if op == Op::Variable && is_wanted(word(it, 2), StorageClass::from_u32(word(it, 3))) {
            needed.insert(word(it, 2));
        }
        use Decoration::{Binding, BufferBlock, DescriptorSet, Location, SpecId};
        let (subject, uses): (usize, &[usize]) = match op {
            Op::Decorate
                if !matches!(decoration(it), Some(Binding | BufferBlock | DescriptorSet | Location | SpecId)) =>
            {
                continue;
            }
            Op::Name | Op::Decorate | Op::TypeStruct | Op::TypeSampler | Op::TypeAccelerationStructureKHR => (1, &[]),
            Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat => (1, &[]),
            Op::TypeVector | Op::TypeMatrix | Op::TypeImage | Op::TypeSampledImage | Op::TypeRuntimeArray => (1, &[2]),
            Op::TypeArray => (1, &[2, 3]),
            Op::TypePointer => (1, &[3]),
            Op::Variable | Op::Constant | Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => (2, &[1]),
            Op::SpecConstantOp => (2, &[1, 4, 5]),
            _ => continue,
        };
        if needed.contains(&word(it, subject)) {
            needed.extend(uses.iter().filter_map(|&at| it.get(at)));
            // A block's members do not change its descriptor.
            kept.push(if op == Op::TypeStruct { vec![2 << 16 | op as u32, word(it, 1)] } else { it.to_vec() });
        }
    }
    // Some compilers repeat a decoration, which the reflection crate refuses.
    let mut seen = Set::default();
    kept.iter().rev().filter(|it| seen.insert(*it)).cloned().collect()
}
