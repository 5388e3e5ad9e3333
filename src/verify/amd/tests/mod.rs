//! Runs the cases in `tests/isa/amd`, whose expected values follow the ISA manuals.
//!
//! A case is one line: `targets options | registers before | instructions; ... | registers after`. In place of the
//! last part, `illegal:`, `hazard:` or `undefined:` and some words of the message ask for a fault.

mod llvm;

use super::isa::{EXEC, M0, VCC, Wait};
use super::wave::Wave;
use super::word::Word;
use super::{Program, Step};
use crate::launch::amd::*;
use crate::verify::{Cell, Dim, Precision, Resource, Shape, World};

const FILES: [&str; 7] = [
    include_str!("../../../../tests/isa/amd/scalar.txt"),
    include_str!("../../../../tests/isa/amd/integer.txt"),
    include_str!("../../../../tests/isa/amd/float.txt"),
    include_str!("../../../../tests/isa/amd/lanes.txt"),
    include_str!("../../../../tests/isa/amd/memory.txt"),
    include_str!("../../../../tests/isa/amd/strict.txt"),
    include_str!("../../../../tests/isa/amd/emitted.txt"),
];

/// One line of a file, on one target.
struct Case {
    line: &'static str,
    /// `navi21`, `vega10`, or `wave32` for navi21 with waves of 32.
    target: &'static str,
    options: Vec<&'static str>,
    before: &'static str,
    code: Vec<&'static str>,
    after: &'static str,
}

fn cases(file: &'static str) -> impl Iterator<Item = Case> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(|line| {
        let parts: Vec<&str> = line.split(" | ").map(str::trim).collect();
        let [head, before, code, after] = parts[..] else { panic!("expected four parts: {line}") };
        let options: Vec<&str> = head.split(' ').collect();
        let targets = if options[0] == "both" { vec!["navi21", "vega10"] } else { vec![options[0]] };
        let code: Vec<&str> = code.split("; ").chain(["s_endpgm"]).collect();
        targets.into_iter().map(move |target| Case {
            line,
            target,
            options: options.clone(),
            before,
            code: code.clone(),
            after,
        })
    })
}

/// A number, a float such as `1.5`, a 16-bit float such as `1.5h`, or two halves as `high:low`.
fn number(text: &str) -> u64 {
    let float = |text: &str| text.parse::<f32>().unwrap_or_else(|_| panic!("`{text}` is no number"));
    if let Some((high, low)) = text.split_once(':') {
        (number(high) & 0xffff) << 16 | number(low) & 0xffff
    } else if let Some(digits) = text.strip_prefix("0x") {
        u64::from_str_radix(digits, 16).unwrap()
    } else if let Some(text) = text.strip_suffix('h') {
        half::f16::from_f32(float(text)).to_bits().into()
    } else {
        text.parse::<i64>().map_or_else(|_| float(text).to_bits().into(), |value| value as u64)
    }
}

/// The first register and the count of a name such as `s3`, `S4` (a pair) or `vcc`.
fn scalar(name: &str) -> Option<(u8, u8)> {
    match name {
        "vcc" => Some((VCC, 2)),
        "exec" => Some((EXEC, 2)),
        "m0" => Some((M0, 1)),
        _ => Some((name.strip_prefix(['s', 'S'])?.parse().ok()?, 1 + u8::from(name.starts_with('S')))),
    }
}

/// The register and the lanes of a name such as `v3` or `v3[5]`.
fn vector(name: &str, wave_size: u32) -> (usize, std::ops::Range<usize>) {
    match name[1..].trim_end_matches(']').split_once('[') {
        Some((register, lane)) => (number(register) as usize, number(lane) as usize..number(lane) as usize + 1),
        None => (number(&name[1..]) as usize, 0..wave_size as usize),
    }
}

/// What a VGPR holds in a lane: a number, `poison`, a multiple of the lane such as `4*lane`, or another register.
fn lane_value(text: &str, wave: &Wave, lane: usize) -> Cell {
    match text.strip_suffix("lane") {
        Some(factor) => Cell::new(factor.strip_suffix('*').map_or(1, number) as u32 * lane as u32),
        None if text == "poison" => Cell::POISON,
        None if text.starts_with('v') => wave.vectors[number(&text[1..]) as usize][lane],
        None => Cell::new(number(text) as u32),
    }
}

impl Case {
    fn option(&self, key: &str) -> Option<u64> {
        self.options.iter().find_map(|option| Some(number(option.strip_prefix(key)?.strip_prefix('=')?)))
    }

    /// Arguments lie in s[0:3]: the ring offsets, `prim_mask` and the scratch offset.
    fn launch(&self, code_bytes: u32) -> Launch {
        let stages = [("pixel", HardwareStage::Pixel), ("vertex", HardwareStage::Vertex), ("ngg", HardwareStage::Ngg)];
        let stage = stages.iter().find(|stage| self.options.contains(&stage.0));
        let arguments = [(0, 2, Role::RingOffsets), (2, 1, Role::PrimMask), (3, 1, Role::ScratchOffset)];
        let argument =
            |(index, (register, dwords, role))| Argument { index, file: RegisterFile::Scalar, register, dwords, role };
        Launch {
            interface: Interface {
                generation: llvm::generation(self.target),
                stage: stage.map_or(HardwareStage::Compute, |stage| stage.1),
                wave_size: if self.target == "wave32" { 32 } else { 64 },
                arguments: (0..).zip(arguments).map(argument).collect(),
            },
            sgprs: 32,
            vgprs: 24,
            shared_vgprs: self.option("shared").unwrap_or(0) as u32,
            float_mode: self.option("mode").map_or_else(FloatMode::default, |bits| FloatMode::from_bits(bits as u8)),
            lds_bytes: self.option("lds").unwrap_or(1024) as u32,
            scratch_bytes_per_lane: 16,
            code_bytes,
            constant_data_offset: Some(code_bytes),
        }
    }

    /// Runs the case, and gives the expectations that do not hold.
    fn run(&self) -> Step<Vec<String>> {
        let mut binary: Vec<u8> = self.code.iter().flat_map(|line| llvm::recorded(self.target, line)).collect();
        let launch = self.launch(binary.len() as u32);
        binary.extend(1..=8);
        let program = Program::decode(&binary, &launch)?;
        let wave_size = launch.interface.wave_size;
        let mut world = World::new(1, wave_size, wave_size * self.option("waves").unwrap_or(1) as u32);
        world.helpers = self.option("helpers").unwrap_or(0).into();
        let shape = Shape { dim: Dim::D2, coords: 2, array: false, integer: false };
        world.shapes.borrow_mut().insert(Resource::descriptor(&[0; 8]), shape);
        let mut waves: Vec<Wave> =
            (0..world.waves()).map(|index| Wave::launch(&program, &world, Precision::Native, index)).collect();
        for wave in &mut waves {
            // s[16:27] serve as the descriptors of a buffer, of a 2D image and of a sampler.
            (16..28).try_for_each(|register| wave.set_scalar(register, 1, Word::new(0), &[]))?;
            for (name, value) in self.before.split(' ').filter_map(|pair| pair.split_once('=')) {
                match scalar(name) {
                    Some((first, count)) => wave.set_scalar(first, count, Word::new(number(value)), &[])?,
                    None if name == "scc" => wave.scc = Word::new(number(value)),
                    None => {
                        let (register, lanes) = vector(name, wave_size);
                        lanes.for_each(|lane| wave.vectors[register][lane] = lane_value(value, wave, lane));
                    }
                }
            }
        }
        let outcome = program.run_waves(&mut waves)?;
        let wave = &mut waves[0];
        wave.counters.wait(Wait { lgkm: Some(0), ..Wait::default() });
        let mut wrong = Vec::new();
        for (name, value) in self.after.split(' ').filter_map(|pair| pair.split_once('=')) {
            let (name, equal) = name.strip_suffix('!').map_or((name, true), |name| (name, false));
            let word = |actual: Word, bits| {
                let expected = (value != "poison").then(|| Word::new(number(value)).low(bits, false).bits);
                (actual.known() == expected, format!("{actual:x?}"))
            };
            let (holds, actual) = match scalar(name) {
                Some((first, count)) => word(wave.scalar(first, count)?, 32 * u32::from(count)),
                None if name == "scc" => word(wave.scc, 1),
                None if name == "killed" => word(Word::new(outcome.killed.iter().map(|lane| 1 << lane).sum()), 64),
                None => {
                    let (register, mut lanes) = vector(name, wave_size);
                    let known = |cell: Cell| (!cell.is_poison()).then_some(cell.bits());
                    let actual = |lane: usize| known(wave.vectors[register][lane]);
                    let expected = |lane| known(lane_value(value, wave, lane));
                    let odd = lanes
                        .find(|&lane| actual(lane) != expected(lane) || actual(lane).is_none() && value != "poison");
                    (odd.is_none(), format!("{:x?}", odd.map(|lane| (lane, actual(lane)))))
                }
            };
            if holds != equal {
                wrong.push(format!("{name} is {actual}"));
            }
        }
        Ok(wrong)
    }

    fn failure(&self) -> Option<String> {
        let wrong = match (self.run(), self.after.split_once(": ")) {
            (Ok(wrong), None) => wrong.join(", "),
            (Ok(_), Some(_)) => "no fault".into(),
            (Err(fault), Some((kind, words)))
                if format!("{:?}", fault.kind).eq_ignore_ascii_case(kind) && fault.message.contains(words) =>
            {
                String::new()
            }
            (Err(fault), _) => format!("{:?}: {fault}", fault.kind),
        };
        (!wrong.is_empty()).then(|| format!("{}\n    on {}: {wrong}", self.line, self.target))
    }
}

#[test]
fn every_case_holds() {
    let failures: Vec<String> = FILES.into_iter().flat_map(cases).filter_map(|case| case.failure()).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn random_code_never_panics() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut finished = 0;
    for case in FILES.into_iter().flat_map(cases) {
        let code: Vec<u8> = case.code.iter().flat_map(|line| llvm::recorded(case.target, line)).collect();
        let launch = Launch { vgprs: 256, shared_vgprs: 0, sgprs: 102, ..case.launch(code.len() as u32) };
        let world = World::new(1, launch.interface.wave_size, launch.interface.wave_size);
        for _ in 0..20 {
            let mut damaged = code.clone();
            (0..3).for_each(|_| damaged[rng.usize(..code.len() - 4)] ^= 1 << rng.u8(..8));
            let Ok(program) = Program::decode(&damaged, &launch) else { continue };
            let mut wave = Wave::launch(&program, &world, Precision::Native, 0);
            let mut value = || [0, 1, 64, u32::MAX, 1 << 31, rng.u32(..)][rng.usize(..6)];
            wave.vectors.iter_mut().for_each(|row| row[..4].fill_with(|| Cell::new(value())));
            (4..=M0).for_each(|register| wave.set_scalar(register, 1, Word::new(value().into()), &[]).unwrap());
            wave.set_scalar(EXEC, 2, Word::new(15), &[]).unwrap();
            finished += u32::from(program.run_waves(&mut [wave]).is_ok());
        }
    }
    assert!(finished > 1000, "only {finished} programs ran to their end");
}
