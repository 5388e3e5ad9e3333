//! What each call means to the back end, and the code of those that are more than one instruction.

use super::moves::either_sense;
use super::template::Template;
use crate::egraph::Class;
use crate::ir::CallId;
use crate::mir::{self, Group, Source};
use crate::select::{Emitter, Loc, Offer, Recipe, Sources, View};
use crate::target::amd::Shader;
use crate::target::amd::files::{class, class_of, loc};
use crate::target::amd::isa::{self, Encoding, Inst, Mod, op};
use crate::target::amd::machine::{self, Amend, Pseudo, for_masks, resource, shape, token};

/// What a reduction gives each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// The total of its cluster of this many lanes.
    Total(u32),
    /// The total up to and with its own value.
    Inclusive,
    /// The total before its own value.
    Exclusive,
}

/// The details of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    /// Registers that hold an argument when a wave starts.
    Argument {
        at: Loc,
        first: u16,
    },
    /// One instruction.
    Inst(Template),
    /// Instructions with no operands, and the resources that they order.
    Fence(Vec<Inst>, u32),
    /// A message, with its operand in m0.
    Message(u32),
    /// The address of the constant data.
    ConstantAddress,
    /// The active lanes in which a boolean holds, as words.
    Ballot,
    /// The boolean that each lane finds in some words.
    InverseBallot,
    /// Whether a boolean holds in any active lane.
    Any,
    /// Whether a boolean holds in any active lane of the quad.
    AnyInQuad,
    /// The lanes below the count in bits 16 to 22 of a word.
    LanesBelow,
    /// Removes the lanes in which a boolean holds.
    Discard {
        demotes: bool,
    },
    IsHelper,
    /// Copies coordinates to where inactive lanes keep them.
    KeepForQuad,
    /// Combines a value across lanes. `full` says that all are active.
    Reduce {
        combine: isa::Opcode,
        identity: u32,
        scan: Scan,
        full: bool,
    },
    /// Exchanges the halves of a GFX10 wave64.
    SwapHalves,
    /// Reads, by byte address, a lane of one's own half of a GFX10 wave64 and a lane of the other half.
    PermuteHalves {
        full: bool,
    },
}

impl Shader<'_> {
    /// The instruction of a call that is one.
    pub(in crate::target::amd) fn template(&self, payload: u32) -> Option<&Template> {
        if let Payload::Inst(template) = &self.payloads[payload as usize] { Some(template) } else { None }
    }

    /// The instruction of a call that is a DPP move which writes every lane.
    pub(in crate::target::amd) fn dpp_move(&self, payload: u32) -> Option<&Inst> {
        self.template(payload)
            .map(|template| &template.shape)
            .filter(|shape| shape.op == op!("v_mov_b32") && shape.is_dpp() && !shape.merges())
    }

    /// Offers the ways to run a call.
    pub(in crate::target::amd) fn offer_payload(&self, view: View, call: CallId, args: &[Class], out: &mut Vec<Offer>) {
        let constant = args.first().and_then(|&arg| view.constant(arg)).is_some();
        let mask = if constant { loc::IMMEDIATE } else { loc::MASK };
        let (at, from, instructions) = match &self.payloads[view.call(call).payload as usize] {
            Payload::Inst(template) => return self.offer_template(view, template, call, args, out),
            Payload::Discard { .. } if !constant => {
                let offer = |(class, negated): (Class, bool)| Offer {
                    variant: negated.into(),
                    ..Offer::new(mask, [(class, mask)], 1.0, Recipe::Call(call))
                };
                return out.extend(either_sense(view, args[0]).map(offer));
            }
            &Payload::Argument { at, .. } => (at, at, 0),
            Payload::Fence(..) | Payload::Message(_) | Payload::ConstantAddress => (loc::SCALAR, loc::SCALAR, 2),
            Payload::Ballot | Payload::Any => (loc::SCALAR, mask, 1),
            Payload::InverseBallot if args.iter().all(|&arg| view.constant(arg).is_some()) => {
                (loc::MASK, loc::IMMEDIATE, 1)
            }
            Payload::InverseBallot | Payload::LanesBelow => (loc::MASK, loc::SCALAR, 1),
            Payload::AnyInQuad | Payload::Discard { .. } | Payload::IsHelper => (loc::MASK, mask, 1),
            Payload::KeepForQuad => (loc::WHOLE, loc::VECTOR, 1),
            &Payload::Reduce { scan, .. } if scan == Scan::Total(self.chip.wave_size) => (loc::SCALAR, loc::VECTOR, 8),
            Payload::Reduce { .. } | Payload::SwapHalves | Payload::PermuteHalves { .. } => {
                (loc::VECTOR, loc::VECTOR, 8)
            }
        };
        out.push(Offer::new(at, args.iter().map(|&arg| (arg, from)), instructions as f32, Recipe::Call(call)));
    }

    /// Writes the code of a call.
    pub(in crate::target::amd) fn emit_payload(
        &self,
        view: View,
        call: CallId,
        offer: &Offer,
        inputs: &[Source],
        out: &mut Emitter,
    ) -> Sources {
        let (chip, call) = (self.chip, view.call(call));
        let exec = token(chip.exec());
        let words = usize::from(chip.mask_size());
        let mask = |op| shape(for_masks(op, chip));
        let condition =
            || if let Source::Imm(value) = inputs[0] { Source::Imm(value.wrapping_neg()) } else { inputs[0] };
        let mut code = Code { out, reads: 0 };
        let result = match &self.payloads[call.payload as usize] {
            Payload::Inst(template) => return self.emit_template(template, offer, inputs, call.results.len(), out),
            &Payload::Argument { at, first } => {
                return (first..)
                    .take(call.results.len())
                    .map(|unit| Source::Reg(out.function.input(class_of(at), unit)))
                    .collect();
            }
            Payload::Fence(shapes, resources) => {
                shapes
                    .iter()
                    .for_each(|shape| code.amended(shape, &[], &[], |inst| inst.touching(resource::LANES, *resources)));
                return Sources::new();
            }
            &Payload::Message(message) => {
                let set = machine::set_m0(&mut code.out.function, inputs[0]);
                code.out.push(set);
                code.amended(&Inst::immediate(op!("s_sendmsg"), message), &[], &[], |inst| {
                    inst.touching(0, resource::EXPORTS)
                });
                return Sources::new();
            }
            Payload::ConstantAddress => {
                // Mesa's binaries never straddle 4 GiB, so the sum does not carry. The link step pairs the two by their order.
                let pc = [class::SCALAR; 2].map(|class| code.out.reg(class));
                let paired = |inst: mir::Inst| inst.touching(0, resource::PC);
                code.amended(&shape(op!("s_getpc_b64")), &pc, &[], |inst| {
                    paired(inst).grouped(Group::results(0, 2, class::SCALAR, 2))
                });
                let low = code.out.reg(class::SCALAR);
                code.amended(
                    &shape(op!("s_add_u32")).with(Mod::ConstantData, 1),
                    &[low],
                    &[Source::Reg(pc[0]), Source::Imm(0)],
                    paired,
                );
                return [low, pc[1]].map(Source::Reg)[..].into();
            }
            Payload::Ballot => {
                let results: Vec<_> = (0..words).map(|_| code.out.reg(class::SCALAR)).collect();
                let group = Group::results(0, words, class::SCALAR, words as u8);
                code.amended(&mask(op!("s_and_b64")), &results, &[condition(), exec], |inst| {
                    inst.grouped(group).touching(resource::SUBGROUP, 0)
                });
                return results.into_iter().map(Source::Reg).collect();
            }
            Payload::InverseBallot => {
                let result = code.out.reg(class::MASK);
                match inputs[..] {
                    [Source::Imm(low @ ..0x8000_0000), Source::Imm(0)]
                    | [Source::Imm(low @ u32::MAX), Source::Imm(u32::MAX)]
                    | [Source::Imm(low)] => {
                        code.amended(&mask(op!("s_mov_b64")), &[result], &[Source::Imm(low)], |inst| inst);
                    }
                    [Source::Imm(u32::MAX), Source::Imm(0)] => {
                        code.amended(&shape(op!("s_bfm_b64")), &[result], &[32, 0].map(Source::Imm), |inst| inst)
                    }
                    _ => code.amended(&mask(op!("s_mov_b64")), &[result], inputs, |inst| {
                        inst.grouped(Group::operands(0, words, class::SCALAR, words as u8))
                    }),
                }
                Source::Reg(result)
            }
            Payload::Any => {
                let results = [class::MASK, class::SCC].map(|class| code.out.reg(class));
                code.amended(&mask(op!("s_and_b64")), &results, &[condition(), exec], |inst| {
                    inst.touching(resource::SUBGROUP, 0)
                });
                code.value(
                    &shape(op!("s_cselect_b32")),
                    class::SCALAR,
                    &[Source::Imm(1), Source::Imm(0), Source::Reg(results[1])],
                )
            }
            Payload::AnyInQuad => {
                code.reads = resource::QUAD;
                let active = code.value(&mask(op!("s_and_b64")), class::MASK, &[condition(), exec]);
                code.value(&mask(op!("s_wqm_b64")), class::MASK, &[active])
            }
            Payload::LanesBelow => {
                code.value(&mask(op!("s_bfe_u64")), class::MASK, &[Source::Imm(u32::MAX), inputs[0]])
            }
            &Payload::Discard { demotes } => {
                let mut inst = Pseudo::Discard.inst(&mut out.function, &[condition()]);
                inst.data = [offer.variant as u32, demotes.into(), 0, 0];
                out.push(inst.touching(0, resource::LANES));
                return Sources::new();
            }
            Payload::IsHelper => {
                let mut inst = Pseudo::IsHelper.inst(&mut out.function, &[]);
                let result = out.reg(class::MASK);
                inst.results.push(result);
                out.push(inst.touching(resource::SUBGROUP | resource::WAVE, 0));
                Source::Reg(result)
            }
            Payload::KeepForQuad => {
                code.reads = resource::QUAD;
                let copy = shape(op!("v_mov_b32")).encoded(Encoding::Native);
                return inputs.iter().map(|&input| code.value(&copy, class::WHOLE, &[input])).collect();
            }
            &Payload::Reduce { combine, identity, scan, full } => {
                self.reduce(&mut code, inputs[0], (combine, identity), scan, full)
            }
            Payload::SwapHalves => {
                code.reads = resource::SUBGROUP;
                self.swap_halves(&mut code, inputs[0], class::VECTOR)
            }
            &Payload::PermuteHalves { full } => {
                return self.permute_halves(&mut code, inputs[0], inputs[1], full)[..].into();
            }
        };
        [result][..].into()
    }
}

/// Appends instructions to the current block.
pub(super) struct Code<'a> {
    pub out: &'a mut Emitter,
    /// Resources that each of them reads.
    pub reads: u32,
}

impl Code<'_> {
    /// Appends an instruction after a last change to it.
    pub fn amended(
        &mut self,
        shape: &Inst,
        results: &[mir::Reg],
        operands: &[Source],
        amend: impl FnOnce(mir::Inst) -> mir::Inst,
    ) {
        let inst = machine::build(&mut self.out.function, shape, results, operands);
        self.out.push(amend(inst).touching(self.reads, 0));
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, shape: &Inst, class: mir::ClassId, operands: &[Source]) -> Source {
        let result = self.out.reg(class);
        self.amended(shape, &[result], operands, |inst| inst);
        Source::Reg(result)
    }

    /// Appends an instruction whose result replaces part of its last operand.
    pub fn merged(&mut self, shape: &Inst, class: mir::ClassId, operands: &[Source]) -> Source {
        let result = self.out.reg(class);
        self.amended(shape, &[result], operands, |inst| inst.tied(operands.len() - 1));
        Source::Reg(result)
    }
}
