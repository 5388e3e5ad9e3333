//! Runs the small programs in `cases/`, each followed by `end`.
//!
//! A case gets one wave of 64 lanes, 16 registers, 8 consts, 16 bytes of private memory and 128 of local memory.
//! `r8.x` holds the lane's number, `r8.y` and `r8.z` zero, and `r9.xy` barycentrics. Locations 0 to 3 are interpolated
//! and location 4 is flat.
//! Texture 0 of set 0 has two dimensions. The output is `r0`. Words in brackets in a title change this state.

use super::{Program, mutants};
use crate::launch::adreno::{
    Descriptor, Dispatch, Input, InputKind, Interface, Launch, Output, Prefetch, Register, Varying,
};
use crate::verify::{self, Damage, Dim, Fault, Outcome, Precision, Resource, Shape, World};

const END: u64 = 0x0300_0000_0000_0000;
const SLOT: &str = "FRAG_RESULT_DATA0";

struct Case<'a> {
    title: &'a str,
    expected: &'a str,
    lines: Vec<&'a str>,
}

fn cases(text: &str) -> impl Iterator<Item = Case<'_>> {
    text.split("\n== ").skip(1).map(|case| {
        let mut lines = case.lines();
        let (title, expected) = lines.next().unwrap().split_once(" => ").unwrap();
        Case { title, expected, lines: lines.filter(|line| !line.is_empty()).collect() }
    })
}

impl Case<'_> {
    fn launch(&self) -> Launch {
        let input = |kind, number, mask| Input { kind, base: 0, register: Register::full(number), mask };
        let varying =
            |location, mask, flat| Varying { slot: format!("VARYING_SLOT_VAR{location}"), location, mask, flat };
        let [texture, sampler] = [0, 1].map(|index| Descriptor { set: 0, index });
        let barycentric = InputKind::PerspPixel;
        let prefetch = Prefetch { register: Register::full(40), mask: 1, location: 0, barycentric, texture, sampler };
        let compute = Dispatch::Compute { lanes: 64, local_memory: 128 };
        let dispatch = if self.title.contains("[vertex]") { Dispatch::Vertex } else { compute };
        let aliased = if self.title.contains("[aliased]") { 8 } else { 0 };
        Launch {
            interface: Interface {
                dispatch,
                inputs: vec![input(InputKind::LocalInvocationId, 32, 7), input(barycentric, 36, 3)],
                varyings: vec![varying(0, 15, false), varying(4, 1, true)],
                prefetches: self.title.contains("[prefetch]").then_some(prefetch).into_iter().collect(),
                ..Interface::default()
            },
            outputs: vec![Output { slot: SLOT.into(), register: Register::full(0), mask: 15, aliased }],
            const_length: 8,
            early_preamble: self.title.contains("[early]"),
            helpers_end_early: false,
            branch_stack: 2,
            private_memory: 16,
            registers: 16,
            wave_size: 64,
            constant_data_offset: None,
        }
    }

    /// The program, less the lines with this mark.
    fn bytes(&self, without: char) -> Vec<u8> {
        let kept = self.lines.iter().filter(|line| !line.starts_with(without));
        let words = kept.map(|line| u64::from_str_radix(&line[2..18], 16).unwrap());
        words.chain([END]).flat_map(u64::to_le_bytes).collect()
    }

    fn run(&self, bytes: &[u8]) -> Result<Outcome, Fault> {
        let mut world = World::new(1, 64, 64);
        world.helpers = if self.title.contains("[helper]") { 2 } else { 0 };
        let shape = Shape { dim: Dim::D2, coords: 2, array: false, integer: false };
        world.shapes.get_mut().insert(Resource::bindless(0, 0), shape);
        Program::decode(bytes, &self.launch())?.run(&world, Precision::Native)
    }
}

#[test]
fn each_rule_refuses_the_wrong_program_and_accepts_the_right_one() {
    let mut wrong = Vec::new();
    for case in cases(include_str!("cases/faults.txt")) {
        let (kind, message) = case.expected.split_once(": ").unwrap();
        match (case.run(&case.bytes('-')).err(), case.run(&case.bytes('+')).err()) {
            (None, Some(fault)) if format!("{:?}", fault.kind) == kind && fault.message.contains(message) => {}
            faults => wrong.push(format!("{}: {faults:?}", case.title)),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn errata_are_refused_only_by_their_own_check() {
    for case in cases(include_str!("cases/errata.txt")) {
        let check = |without| Program::decode(&case.bytes(without), &case.launch()).expect(case.title).check_errata();
        assert_eq!(check('-'), Ok(()), "{}", case.title);
        let fault = check('+').expect_err(case.title);
        assert!(fault.message.contains(case.expected), "{}: {fault}", case.title);
    }
}

#[test]
fn a_deep_branch_stack_and_many_registers_each_leave_room_for_fewer_waves() {
    let waves = |registers, branch_stack| {
        let launch = Launch { registers, branch_stack, ..Case { title: "", expected: "", lines: vec![] }.launch() };
        Program::decode(&END.to_le_bytes(), &launch).unwrap().resident_waves()
    };
    assert_eq!([waves(12, 16), waves(12, 17), waves(12, 64), waves(48, 0)], [16, 14, 4, 4]);
}

#[test]
fn instructions_compute_what_mesa_says() {
    let mut wrong = Vec::new();
    for case in cases(include_str!("cases/values.txt")) {
        let (lane, expected) = case.expected.split_once(": ").unwrap();
        let found = case.run(&case.bytes('-')).map(|outcome| {
            let values = (0..expected.split(' ').count() as u32).map(|component| {
                let output = verify::Output::Slot { location: SLOT.into(), component, half: false };
                let cell = outcome.read(&output, lane.parse().unwrap()).unwrap();
                if cell.is_poison() { "?".into() } else { format!("{:x}", cell.bits()) }
            });
            values.collect::<Vec<_>>().join(" ")
        });
        if found.as_deref() != Ok(expected) {
            wrong.push(format!("{}: {found:?}", case.title));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_mutant_drops_exactly_one_idle_cycle() {
    let case = cases(include_str!("cases/faults.txt")).next().unwrap();
    let (right, wrong) = (case.bytes('-'), case.bytes('+'));
    let delays: Vec<_> = mutants(&right, &case.launch()).into_iter().filter(|m| m.damage == Damage::Delay).collect();
    assert_eq!(delays.iter().map(|m| (m.offset, &m.bytes[..])).collect::<Vec<_>>(), [(0, &wrong[..8])]);
}

#[test]
fn damaged_bytes_give_a_fault_or_a_result_and_never_a_panic() {
    let (mut rng, mut ran, mut refused) = (fastrand::Rng::with_seed(1), 0, 0);
    for case in cases(include_str!("cases/faults.txt")).chain(cases(include_str!("cases/values.txt"))) {
        let right = case.bytes('-');
        for _ in 0..200 {
            let mut bytes = right.clone();
            for _ in 0..rng.u32(1..4) {
                bytes[rng.usize(..right.len())] ^= 1 << rng.u32(..8);
            }
            // A damaged loop would use up the whole budget of steps.
            let loops = |(index, instruction): (usize, &super::Instruction)| matches!(instruction.op, super::Op::Branch { target, .. } if target <= index);
            match Program::decode(&bytes, &case.launch()) {
                Ok(program) if program.code.iter().enumerate().any(loops) => {}
                _ if case.run(&bytes).is_ok() => ran += 1,
                _ => refused += 1,
            }
        }
    }
    assert!(ran > 1000 && refused > 1000, "{ran} ran and {refused} were refused");
}
