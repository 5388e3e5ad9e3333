//! Builds a program's values, sharing equal ones and folding constants.

use smallvec::SmallVec;

use super::{
    Block, BlockId, Call, CallId, CallSite, Exit, Kind, Origin, Phi, Placement, Point, PointInfo, Program, Spread,
    Uniformity, Value, ValueId, fold, is_foldable,
};
use crate::index::Table;
use crate::ops::{Flags, Op};
use crate::{Error, Map, Result, nir};

/// The components of a vector, or the results of a call.
pub type Values = SmallVec<[ValueId; 4]>;

/// The blocks of a loop that lanes leave at different times.
#[derive(Clone, Copy)]
pub(super) struct PartingLoop {
    pub header: BlockId,
    pub exit: BlockId,
}

/// A program under construction, at some instruction of the NIR.
#[derive(Default)]
pub struct Builder {
    pub(super) program: Program,
    pub(super) line: u32,
    pub(super) exact: bool,
    /// The finished loops of that kind, inner ones first.
    pub(super) parting_loops: Vec<PartingLoop>,
    /// For each loop's exit block, the blocks that break to it.
    pub(super) breaks: Map<BlockId, Vec<BlockId>>,
    definitions: Map<nir::ValueId, Values>,
    /// Each value's uniformity, and the first block in which it can be computed.
    homes: Table<ValueId, (Uniformity, BlockId)>,
    shared_values: Map<Value, ValueId>,
    shared_calls: Map<(Call, Values, Option<Point>), CallId>,
    escapes: Map<(ValueId, BlockId), ValueId>,
    undefined: Map<u8, ValueId>,
}

impl Builder {
    /// The block being built.
    pub fn block(&self) -> BlockId {
        BlockId(self.program.skeleton.blocks.len() as u32 - 1)
    }

    /// The program so far. Its blocks have no edges yet.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A value.
    pub fn value(&self, id: ValueId) -> &Value {
        &self.program.values[id]
    }

    /// The width of a value.
    pub fn bits(&self, id: ValueId) -> u8 {
        self.value(id).bits
    }

    /// How uniform a value is.
    pub fn uniformity(&self, id: ValueId) -> Uniformity {
        self.homes[id].0
    }

    /// The first block in which a value can be computed.
    pub fn home(&self, id: ValueId) -> BlockId {
        self.homes[id].1
    }

    /// The components of a NIR value, as the current block sees them.
    pub fn get(&mut self, id: nir::ValueId) -> Result<Values> {
        self.get_in(id, self.block())
    }

    /// The first component of a NIR value.
    pub fn scalar(&mut self, id: nir::ValueId) -> Result<ValueId> {
        Ok(self.get(id)?[0])
    }

    /// The components of a NIR value, as some block sees them.
    pub(super) fn get_in(&mut self, id: nir::ValueId, block: BlockId) -> Result<Values> {
        let values = self.definitions.get(&id).ok_or_else(|| Error::new(format!("{id} cannot be used as a value")))?;
        Ok(values.clone().into_iter().map(|value| self.seen_from(value, block)).collect())
    }

    /// Gives a NIR value its components.
    pub fn define(&mut self, id: nir::ValueId, values: impl IntoIterator<Item = ValueId>) {
        self.definitions.insert(id, values.into_iter().collect());
    }

    /// A constant. One of 64 bits is a pair of halves.
    pub fn constant(&mut self, bits: u8, value: u64) -> ValueId {
        if bits == 64 {
            let (low, high) = (self.constant(32, value), self.constant(32, value >> 32));
            return self.join(low, high);
        }
        self.share(Kind::Const((value & crate::ops::mask(bits)) as u32), bits, &[])
    }

    /// The value of a constant.
    pub fn constant_of(&self, id: ValueId) -> Option<u64> {
        match self.value(id) {
            Value { kind: Kind::Const(value), .. } => Some((*value).into()),
            Value { bits: 64, args, .. } => Some(self.constant_of(args[0])? | self.constant_of(args[1])? << 32),
            _ => None,
        }
    }

    /// A value that nobody cares about. Where it is computed with all the same, it is 0.
    pub fn undefined(&mut self, bits: u8) -> ValueId {
        if bits == 64 {
            let half = self.undefined(32);
            return self.join(half, half);
        }
        if !self.undefined.contains_key(&bits) {
            let value = self.push(Value { kind: Kind::Const(0), bits, args: SmallVec::new() });
            self.undefined.insert(bits, value);
        }
        self.undefined[&bits]
    }

    /// Whether a value is undefined.
    pub fn is_undefined(&self, id: ValueId) -> bool {
        self.undefined.get(&self.bits(id)) == Some(&id)
    }

    /// The 64-bit value with these halves.
    pub fn join(&mut self, low: ValueId, high: ValueId) -> ValueId {
        self.share(Kind::alu(Op::Pack642x32Split, Flags::NONE), 64, &[low, high])
    }

    /// The two halves of a 64-bit value, low first, or any other value alone.
    pub fn words(&self, id: ValueId) -> Values {
        if self.bits(id) == 64 { self.value(id).args[..].into() } else { [id][..].into() }
    }

    /// An integer operation, or a float operation with every restriction. Nothing may be 64 bits wide.
    pub fn alu(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        self.float(op, Flags::ALL, args)
    }

    /// An operation under restrictions. Nothing may be 64 bits wide.
    ///
    /// A subtraction becomes the addition of a negation, and a multiply-add that is not exact becomes two operations,
    /// so that rules have one form to match.
    pub fn float(&mut self, op: Op, flags: Flags, args: &[ValueId]) -> ValueId {
        let flags = if self.exact { Flags::ALL } else { flags };
        match (op, args) {
            (Op::Mov, &[a]) => a,
            (Op::Bcsel, &[_, a, b] | &[_, b, a]) if self.is_undefined(b) => a,
            (Op::Fneg, &[a]) if self.value(a).kind == Kind::alu(op, flags) => self.value(a).args[0],
            (Op::Fsub, &[a, b]) => {
                let negated = self.float(Op::Fneg, flags, &[b]);
                self.float(Op::Fadd, flags, &[a, negated])
            }
            (Op::Ffma, &[a, b, c]) if !flags.intersects(Flags::EXACT) => {
                let product = self.float(Op::Fmul, flags, &[a, b]);
                self.float(Op::Fadd, flags, &[product, c])
            }
            _ => self.unchanged(op, flags, args),
        }
    }

    /// An operation as it is given, unless its operands are all constant.
    pub(crate) fn unchanged(&mut self, op: Op, flags: Flags, args: &[ValueId]) -> ValueId {
        let bits = op.output().width(op.unsized_operand(args).map_or(32, |&arg| self.bits(arg)));
        let constant = |&arg| Some((self.bits(arg), self.constant_of(arg)? as u32));
        match args.iter().map(constant).collect::<Option<Vec<_>>>().filter(|all| is_foldable(op, flags, bits, all)) {
            Some(constants) => self.constant(bits, fold(op, bits, &constants).into()),
            None => self.share(Kind::alu(op, flags), bits, args),
        }
    }

    /// Adds a call, and returns its results. No operand or result may be 64 bits wide: see [`Self::words`].
    pub fn call(&mut self, call: Call, args: &[ValueId]) -> Values {
        let (placement, results) = (call.placement, call.results.clone());
        let stretch = self.program.skeleton.points.last().map(|point| point.stretch);
        let key = match placement {
            Placement::Floating => Some((call.clone(), args.into(), None)),
            Placement::Lanes => Some((call.clone(), args.into(), stretch)),
            _ => None,
        };
        let id = key.as_ref().and_then(|key| self.shared_calls.get(key).copied()).unwrap_or_else(|| {
            let point = (placement != Placement::Floating).then(|| self.point(placement == Placement::Kill));
            self.program.calls.push(CallSite { call, point, line: self.line })
        });
        self.shared_calls.extend(key.map(|key| (key, id)));
        let value = self.share(Kind::Call(id), if let [bits] = results[..] { bits } else { 0 }, args);
        if matches!(placement, Placement::Effect | Placement::Kill) {
            self.program.effects.push(value);
        }
        match results[..] {
            [_] => [value][..].into(),
            _ => (0..).zip(results).map(|(part, bits)| self.share(Kind::Part(part), bits, &[value])).collect(),
        }
    }

    /// Opens the next block.
    pub(super) fn start_block(&mut self, loop_depth: u8, branch_depth: u8) -> BlockId {
        let head = self.program.skeleton.points.next_id();
        let block = self.program.skeleton.blocks.push(Block { head, loop_depth, branch_depth, ..Block::default() });
        self.point(true);
        block
    }

    /// Says how the current block ends.
    pub(super) fn end_block(&mut self, exit: Exit) {
        let block = self.block();
        self.program.skeleton.blocks[block].exit = exit;
    }

    fn point(&mut self, new_lanes: bool) -> Point {
        let (block, points) = (self.block(), &mut self.program.skeleton.points);
        let stretch = points.last().filter(|_| !new_lanes).map_or(points.next_id(), |last| last.stretch);
        points.push(PointInfo { block, stretch })
    }

    /// A new phi at the head of a block.
    pub(super) fn phi(
        &mut self,
        block: BlockId,
        bits: u8,
        uniformity: Uniformity,
        sources: Vec<(BlockId, ValueId)>,
    ) -> ValueId {
        let value = self.program.values.next_id();
        let phi = self.program.phis.push(Phi { value, block, uniformity, sources });
        self.push(Value { kind: Kind::Phi(phi), bits, args: SmallVec::new() })
    }

    /// A value as a later block sees it. Lanes leave a divergent loop in different rounds, each with its own round's
    /// value, so such a value passes through a divergent phi at the exit.
    pub(super) fn seen_from(&mut self, value: ValueId, block: BlockId) -> ValueId {
        let holds = |parting: &PartingLoop, block| (parting.header..parting.exit).contains(&block);
        let home = self.home(value);
        let left = self.parting_loops.iter().rfind(|parting| holds(parting, home) && !holds(parting, block));
        let Some(&PartingLoop { exit, .. }) = left else { return value };
        if let [low, high] = self.words(value)[..] {
            let (low, high) = (self.seen_from(low, block), self.seen_from(high, block));
            return self.join(low, high);
        }
        if !self.escapes.contains_key(&(value, exit)) {
            let breaks = self.breaks.get(&exit).cloned().unwrap_or_default();
            let sources = breaks.into_iter().map(|from| (from, self.seen_from(value, from))).collect();
            let phi = self.phi(exit, self.bits(value), Uniformity::Divergent, sources);
            self.escapes.insert((value, exit), phi);
        }
        self.escapes[&(value, exit)]
    }

    fn share(&mut self, kind: Kind, bits: u8, args: &[ValueId]) -> ValueId {
        let value = Value { kind, bits, args: args.into() };
        self.shared_values.get(&value).copied().unwrap_or_else(|| {
            let id = self.push(value.clone());
            self.shared_values.insert(value, id);
            id
        })
    }

    fn push(&mut self, value: Value) -> ValueId {
        let origins = value.args.iter().map(|&arg| self.homes[arg]);
        let (uniformity, home) =
            origins.fold((Uniformity::Draw, BlockId::PREAMBLE), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        self.homes.push(match value.kind {
            Kind::Phi(phi) => (self.program.phis[phi].uniformity, self.program.phis[phi].block),
            Kind::Call(id) => {
                let site = &self.program.calls[id];
                (site.call.spread.of(uniformity), if site.point.is_some() { self.block() } else { home })
            }
            _ => (uniformity, home),
        });
        let point = Point(self.program.skeleton.points.len() as u32 - 1);
        self.program.origins.push(Origin { line: self.line, point });
        self.program.values.push(value)
    }
}

impl Spread {
    /// The uniformity of the results, given that of the least uniform operand.
    pub fn of(self, operands: Uniformity) -> Uniformity {
        match self {
            Self::AtLeast(least) => least.max(operands),
            Self::Exactly(exactly) => exactly,
        }
    }
}
