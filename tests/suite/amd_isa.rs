//! The AMD encoder, decoder, printer and statistics, against Mesa's code and LLVM's assembler.

use std::process::Command;

use shirr::capture::{Capture, Gpu};
use shirr::nir::Stage;
use shirr::target::amd::isa::{
    self, Chip, Encoding, Format, Generation, Inst, Mod, Opcode, Operand, Program, Reg, Trait, Type,
};
use shirr::target::amd::stats;

use crate::corpus;

const TARGETS: [(Gpu, Generation); 2] = [(Gpu::Navi21, Generation::Gfx10_3), (Gpu::Vega10, Generation::Gfx9)];

/// What LLVM makes of a program's text, if LLVM is installed.
fn llvm(program: &Program) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), isa::print(program)).unwrap();
    let cpu = format!("--mcpu={}", program.chip.generation.pick("gfx900", "gfx1030"));
    let wave = format!("--mattr=+wavefrontsize{}", program.chip.wave_size);
    let run = |tool: &str, args: &[&str]| {
        let done = Command::new(tool).args(args).current_dir(folder.path()).output().ok()?;
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        Some(())
    };
    run("llvm-mc-22", &["-triple=amdgcn", &cpu, &wave, "-filetype=obj", "-o", "a.o", "a.s"])?;
    run("llvm-objcopy-22", &["--dump-section=.text=a.bin", "a.o"])?;
    Some(std::fs::read(folder.path().join("a.bin")).unwrap())
}

fn mesa_programs(gpu: Gpu, generation: Generation) -> impl Iterator<Item = (Capture, Program)> {
    corpus::captures(gpu).into_iter().chain(corpus::large(gpu)).map(move |path| {
        let capture = Capture::read(&path, None).unwrap();
        let chip = Chip { generation, wave_size: capture.input.wave_size };
        let program = isa::decode(chip, &capture.binary().unwrap()).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        (capture, program)
    })
}

#[test]
fn mesas_code_survives_decoding_and_encoding() {
    for (gpu, generation) in TARGETS {
        for (_, program) in mesa_programs(gpu, generation) {
            let again = isa::decode(program.chip, &isa::assemble(&program).unwrap()).unwrap();
            again.insts().zip(program.insts()).for_each(|(again, first)| assert_eq!(again, first));
            assert_eq!(again.offsets(), program.offsets());
        }
    }
}

#[test]
fn llvm_reads_our_text_of_mesas_instructions() {
    for (gpu, generation) in TARGETS {
        let chip = Chip { generation, wave_size: 64 };
        let programs =
            mesa_programs(gpu, generation).map(|(_, program)| program).filter(|program| program.chip == chip);
        let mut insts: Vec<Inst> = programs.flat_map(|program| program.blocks).flatten().collect();
        // Mesa has 32-bit literals and float constants on 16-bit sources, which LLVM cannot write.
        let unwritable = |inst: &Inst| {
            let types = &inst.op.info().sources;
            inst.op.has(Trait::Mixed) && inst.literal().is_some()
                || inst
                    .srcs
                    .iter()
                    .zip(types)
                    .any(|(src, ty)| ty.is_half() && src.value().is_some_and(|bits| bits > 0xffff))
        };
        insts.retain(|inst| inst.target().is_none() && !unwritable(inst));
        assert_llvm_agrees(chip, insts);
    }
}

fn assert_llvm_agrees(chip: Chip, mut insts: Vec<Inst>) {
    let end = Opcode::named("s_endpgm").unwrap();
    insts.retain(|inst| inst.op != end);
    insts.push(Inst::new(end, &[], &[]));
    let program = Program { chip, blocks: vec![insts], constant_data: vec![] };
    let Some(bytes) = llvm(&program) else { return eprintln!("llvm-mc-22 is not installed: skipped") };
    let [theirs, ours] = [bytes, isa::assemble(&program).unwrap()].map(|bytes| isa::decode(chip, &bytes).unwrap());
    let mut wrong = vec![];
    for ((meant, theirs), ours) in program.insts().zip(theirs.insts()).zip(ours.insts()) {
        let [meant, theirs, ours] = [meant, theirs, ours].map(|inst| inst.text(chip));
        if meant != theirs || meant != ours {
            wrong.push(format!("{meant} | LLVM: {theirs} | ours: {ours}"));
        }
    }
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong[..wrong.len().min(30)].join("\n"));
}

/// An instruction with this opcode, with a different register for each operand.
fn example(op: Opcode, chip: Chip) -> Option<Inst> {
    let (format, info) = (op.format(chip.generation)?, op.info());
    let vector = op.class().is_vector();
    let reg = |ty: Type, at: u16, scalar: bool| match ty {
        Type::Mask => chip.vcc(),
        _ => Reg::new(if scalar { 0 } else { Reg::V0 } + 16 * at, ty.size(chip)),
    };
    let named = !(op.has_part("cmpx") && chip.is_gfx10());
    let defs: Vec<Reg> =
        info.results.iter().filter(|_| named).map(|&ty| reg(ty, 0, !vector || op.has(Trait::ScalarResult))).collect();
    let source = |(at, &ty): (usize, &Type)| -> Operand {
        let scalar = match format {
            Format::Mubuf | Format::Mtbuf => at == 1 || at == 2,
            Format::Global | Format::Scratch => at == 1,
            Format::Mimg => at < 2,
            _ => !vector || op.has_part("writelane") && at == 0 || op.name().contains("lane") && at > 0,
        };
        let literal = op.has(Trait::LiteralFactor) && at == 1 || op.has(Trait::LiteralAddend) && at == 2;
        let shared = at >= 2
            && (op.has(Trait::Tied)
                || op.has(Trait::Atomic)
                    && !scalar
                    && format != Format::Global
                    && at == 3 - usize::from(format == Format::Mimg));
        match ty {
            Type::Unused => Operand::Off,
            _ if format == Format::Scratch && at == 0 => Operand::Off,
            _ if literal || op.has_part("imm32") => Operand::Literal(0x1234),
            _ if op.has_part("writelane") && at == 1 => Operand::word(3),
            _ if op.has_part("vscnt") => Reg::new(Reg::NULL, 1).into(),
            _ if shared => defs[0].into(),
            _ => reg(ty, at as u16 + 1, scalar).into(),
        }
    };
    let mut inst = Inst::new(op, &defs, &info.sources.iter().enumerate().map(source).collect::<Vec<_>>());
    inst.set(Mod::Glc, op.has(Trait::Atomic).into());
    Some(match format {
        Format::Mubuf | Format::Mtbuf if !inst.srcs.is_empty() => inst.with(Mod::Offen, 1).with(Mod::Offset, 20),
        Format::Vop3p if !op.has(Trait::Mixed) => inst.with(Mod::OpSelHi, 7),
        Format::Exp => inst.with(Mod::Enable, 15),
        // The decoder knows how many registers an image operation has.
        Format::Mimg => {
            let code = vec![
                inst.with(Mod::Dmask, if op.has_part("cmpswap") { 3 } else { 1 }),
                Inst::new(Opcode::named("s_endpgm")?, &[], &[]),
            ];
            let bytes = isa::assemble(&Program { chip, blocks: vec![code], constant_data: vec![] }).unwrap();
            isa::decode(chip, &bytes).unwrap().blocks[0][0].clone()
        }
        _ => inst,
    })
}

#[test]
fn llvm_agrees_on_every_opcode() {
    for (generation, wave_size) in [(Generation::Gfx9, 64), (Generation::Gfx10_3, 64), (Generation::Gfx10_3, 32)] {
        let chip = Chip { generation, wave_size };
        let mut insts: Vec<Inst> =
            Opcode::all().filter_map(|op| example(op, chip)).filter(|inst| inst.target().is_none()).collect();
        let others = [Encoding::Vop3, Encoding::Sdwa, Encoding::Dpp16, Encoding::Dpp8];
        let variants = insts.iter().flat_map(|inst| others.map(|encoding| inst.clone().encoded(encoding)));
        let variants: Vec<Inst> = variants.filter(|inst| inst.op.has_encoding(inst.encoding, generation)).collect();
        insts.extend(variants);
        assert_llvm_agrees(chip, insts);
    }
}

#[test]
fn statistics_match_mesas() {
    for (gpu, generation) in TARGETS {
        let (mut ours, mut mesas) = ([0.0; 2], [0.0; 2]);
        let corpus_size = corpus::captures(gpu).len();
        for (nth, (capture, program)) in mesa_programs(gpu, generation).enumerate() {
            let shader = &capture.input.shader;
            let stats = stats::measure(
                &program,
                (shader.stage == Stage::Compute).then(|| shader.workgroup_size.iter().product()),
            );
            let reported = |name: &str| capture.statistic(name).unwrap();
            // Mesa counts instructions before its assembler adds the prefetch hints.
            let hints = program.insts().filter(|inst| inst.op.name() == "s_inst_prefetch").count() as u32;
            let counts = [
                ("Instructions", stats.instructions - hints),
                ("Code size", stats.code_size),
                ("Branches", stats.branches),
                ("VALU", stats.valu),
                ("SALU", stats.salu),
                ("VMEM", stats.vmem),
                ("SMEM", stats.smem),
                ("VMEM Clause", stats.vmem_clauses),
                ("SMEM Clause", stats.smem_clauses),
            ];
            counts.into_iter().for_each(|(name, count)| assert_eq!(u64::from(count), reported(name), "{name}"));
            // The large shaders would outweigh the whole corpus.
            if nth >= corpus_size {
                continue;
            }
            for (at, (name, estimate)) in
                [("Latency", stats.latency), ("Inverse Throughput", stats.inverse_throughput)].into_iter().enumerate()
            {
                ours[at] += f64::from(estimate);
                mesas[at] += reported(name) as f64;
            }
        }
        eprintln!("{gpu}: latency and inverse throughput {ours:?}, Mesa's {mesas:?}");
        ours.iter().zip(mesas).for_each(|(ours, mesas)| assert!((ours - mesas).abs() <= 0.05 * mesas));
    }
}
