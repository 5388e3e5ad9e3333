//! AMD launch state, and the mutants of a binary.

use shirr::capture::{Capture, Gpu};
use shirr::launch::amd::{self, FragmentInput, Interface, RegisterFile, Role};
use shirr::verify::amd::{Program, mutants};

use crate::corpus;

/// A shader that loads these arguments, each as its kind, width and index, behind an optional `p_startpgm` line.
fn interface(header: &str, loads: &[(&str, u8, u32)], registers: &str) -> shirr::Result<Interface> {
    let load = |(number, (kind, width, index)): (usize, &(&str, u8, u32))| {
        let size = if *width == 1 { "32".to_owned() } else { format!("32x{width}") };
        format!("div {size} %{number} = @load_{kind}_arg_amd (base={index})\n")
    };
    let body: String = loads.iter().enumerate().map(load).collect();
    let mut text = format!("shader: MESA_SHADER_{header}\nimpl main {{\nblock b0:\n{body}block b1:\n}}\n");
    if !registers.is_empty() {
        text += &format!("=== ACO IR\n{registers} = p_startpgm\n");
    }
    Interface::of(&Capture::parse(&text, Some(Gpu::Navi21))?.input)
}

fn place(interface: &Interface, index: u32) -> (RegisterFile, u8, u8, Role) {
    let argument = interface.argument(index).unwrap();
    (argument.file, argument.register, argument.dwords, argument.role)
}

#[test]
fn a_misaligned_argument_is_put_together_again() {
    let registers = "s[0-1], s[2], s[3], s[4], s[5], s[6], v[0], v[1], v[2]";
    let found = interface("COMPUTE", &[("scalar", 3, 2), ("vector", 1, 5)], registers).unwrap();
    assert_eq!(place(&found, 2), (RegisterFile::Scalar, 3, 3, Role::Other));
    assert_eq!(place(&found, 3), (RegisterFile::Scalar, 6, 1, Role::ScratchOffset));
    assert_eq!(place(&found, 5), (RegisterFile::Vector, 1, 1, Role::LocalId(1)));
}

#[test]
fn only_enabled_fragment_inputs_take_registers() {
    let inputs = |index, registers| {
        let found = interface("FRAGMENT", &[("vector", 1, index)], registers).unwrap();
        assert_eq!(found.with_role(Role::PrimMask).unwrap().register, 2);
        (found.fragment_inputs().collect::<Vec<_>>(), place(&found, index).1)
    };
    use FragmentInput::*;
    assert_eq!(inputs(11, "s[0-1], s[2], s[3], v[0], v[1]"), (vec![Stipple, X], 1));
    assert_eq!(inputs(14, "s[0-1], s[2], s[3], v[0-1], v[2]"), (vec![PerspectiveCenter, W], 2));
}

#[test]
fn an_interface_that_cannot_be_is_refused() {
    let refusal = |header, loads, registers| interface(header, loads, registers).unwrap_err().to_string();
    assert!(refusal("COMPUTE", &[], "s[0-1], s[3]").contains("line 7: expected the next registers"));
    assert!(refusal("COMPUTE", &[("scalar", 1, 7)], "s[0-1], s[2], v[0], v[1], v[2]").contains("argument 7"));
    assert!(refusal("FRAGMENT", &[("vector", 2, 9)], "").contains("add the `p_startpgm` line"));
}

fn every_capture() -> impl Iterator<Item = Capture> {
    let paths = [Gpu::Navi21, Gpu::Vega10].into_iter().flat_map(|gpu| [corpus::own(gpu), corpus::captures(gpu)]);
    paths.flatten().map(|path| Capture::read(path, None).unwrap())
}

#[test]
fn bare_nir_gives_the_captured_interface() {
    for Capture { mut input, .. } in every_capture() {
        let captured = Interface::of(&input).unwrap();
        let line = std::mem::take(&mut input.interface);
        // The text cannot show an argument that nothing loads, so the scratch offset may move.
        let Ok(inferred) = Interface::of(&input) else { continue };
        for argument in inferred.arguments.iter().filter(|argument| argument.role == Role::Other) {
            let same = captured.argument(argument.index).is_some_and(|other| other.register == argument.register);
            assert!(same, "{argument:?} is not in {line:?}");
        }
        assert!(inferred.fragment_inputs().eq(captured.fragment_inputs()), "{line:?}");
    }
}

#[test]
fn mutants_differ_and_still_decode() {
    let mut kinds = std::collections::BTreeSet::new();
    for capture in every_capture().step_by(16) {
        let (launch, binary) = amd::mesa(&capture).unwrap();
        for mutant in mutants(&binary, &launch).into_iter().step_by(5) {
            let mut damaged = binary.clone();
            damaged[mutant.offset..][..mutant.bytes.len()].copy_from_slice(&mutant.bytes);
            assert_ne!(damaged, binary, "{}", mutant.description);
            assert_eq!(Program::decode(&damaged, &launch).err(), None, "{}", mutant.description);
            kinds.insert(mutant.damage);
        }
    }
    assert!(kinds.len() >= 4, "only {kinds:?}");
}
