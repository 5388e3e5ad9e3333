//! Live ranges, as spans of positions that each know which value they hold.
//!
//! Instruction `i` of the whole function reads at position `2i` and writes at `2i + 1`. Each block has one more
//! position before its first instruction, so that what is live in an empty block has a span.

use crate::Map;
use crate::index::Table;
use crate::ir::Skeleton;
use crate::mir::{FileId, Function, Liveness, Reg, Registers, Role};

/// Where something is live, from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    /// Equal for a value and its copies.
    pub value: u32,
}

/// Disjoint spans in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Spans(pub Vec<Span>);

impl Spans {
    /// The spans that overlap one.
    fn overlapping(&self, span: Span) -> impl Iterator<Item = &Span> {
        let first = self.0.partition_point(|own| own.end <= span.start);
        self.0[first..].iter().take_while(move |own| own.start < span.end)
    }

    /// Whether the two are ever live together with different values.
    pub fn conflicts(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|&span| many.overlapping(span).any(|theirs| theirs.value != span.value))
    }

    /// Whether the two are ever live together.
    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().any(|&span| self.overlapping(span).next().is_some())
    }

    /// Adds spans that do not conflict.
    pub fn add(&mut self, other: &Self) {
        for &span in &other.0 {
            let first = self.0.partition_point(|own| own.end <= span.start);
            let covered = first..first + self.overlapping(span).count();
            let widen =
                |span: Span, own: &Span| Span { start: span.start.min(own.start), end: span.end.max(own.end), ..span };
            let merged = self.0[covered.clone()].iter().fold(span, widen);
            self.0.splice(covered, [merged]);
        }
    }

    /// Removes spans that were added and overlapped nothing.
    pub fn remove(&mut self, other: &Self) {
        for span in &other.0 {
            if let Ok(at) = self.0.binary_search(span) {
                self.0.remove(at);
            }
        }
    }

    /// How long the unit has been free before `span`, and stays so after it.
    pub fn gaps(&self, span: Span) -> (u32, u32) {
        let next = self.0.partition_point(|own| own.end <= span.start);
        let before = next.checked_sub(1).map_or(u32::MAX, |at| span.start - self.0[at].end);
        (before, self.0.get(next).map_or(u32::MAX, |own| own.start.saturating_sub(span.end)))
    }
}

/// The spans of every register.
pub(super) struct Ranges {
    pub spans: Table<Reg, Spans>,
    /// One past the last position.
    pub end: u32,
}

impl Ranges {
    /// The spans in a function whose order is final.
    pub fn new(skeleton: &Skeleton, registers: &Registers, function: &Function) -> Self {
        let liveness = Liveness::new(skeleton, registers, function);
        let mut spans = Table::<Reg, _>::filled(function.regs.len(), Spans::default());
        let mut values: Table<Reg, u32> = function.regs.ids().map(|reg| reg.0).collect();
        let mut fresh = function.regs.len() as u32..;
        let class = |reg: Reg| &registers.classes[function.regs[reg].class];
        let mut position = 0;
        for (block, insts) in function.blocks.entries() {
            let mut open: Map<Reg, Span> = Map::default();
            let mut close = |reg: Reg, span: Span| match spans[reg].0.last_mut() {
                Some(last) if last.end == span.start && last.value == span.value => last.end = span.end,
                // A variable that is read and written early by one instruction.
                Some(last) if last.end > span.start => {
                    last.end = span.start;
                    spans[reg].0.push(span);
                }
                _ => spans[reg].0.push(span),
            };
            for &reg in &liveness.live_in[block] {
                if function.regs[reg].role == Role::Variable {
                    values[reg] = fresh.next().unwrap_or_default();
                }
                open.insert(reg, Span { start: position, end: position + 1, value: values[reg] });
            }
            position += 2;
            for inst in insts {
                for reg in inst.reads() {
                    open.entry(reg).and_modify(|span| span.end = position + 1);
                }
                for (at, &reg) in
                    inst.results.iter().enumerate().filter(|(_, reg)| function.regs[**reg].role != Role::Hole)
                {
                    let alike = |from: &Reg| {
                        class(*from).size == class(reg).size && class(*from).whole_wave == class(reg).whole_wave
                    };
                    let source = inst.reads().next().filter(|from| inst.is_plain_copy() && alike(from));
                    values[reg] = source.map_or_else(|| fresh.next().unwrap_or_default(), |from| values[from]);
                    let tied = inst.ties.iter().any(|tie| !tie.loose && tie.result as usize == at);
                    let start = position + u32::from(!inst.early_clobber || tied);
                    if let Some(before) = open.insert(reg, Span { start, end: position + 2, value: values[reg] }) {
                        close(reg, before);
                    }
                }
                if inst.early_clobber {
                    // A tied result starts no earlier than its operand ends, so the other operands last longer.
                    let tied = |at: usize| inst.ties.iter().any(|tie| !tie.loose && tie.operand as usize == at);
                    for reg in inst
                        .operands
                        .iter()
                        .enumerate()
                        .filter(|(at, _)| !tied(*at))
                        .filter_map(|(_, operand)| operand.reg())
                    {
                        open.entry(reg).and_modify(|span| span.end = position + 2);
                    }
                }
                position += 2;
            }
            for &reg in &liveness.live_out[block] {
                open.entry(reg).and_modify(|span| span.end = position);
            }
            open.into_iter().for_each(|(reg, span)| close(reg, span));
        }
        Self { spans, end: position }
    }

    /// How many units of a file are needed at each position. Copies of one value count once.
    pub fn pressure(&self, registers: &Registers, function: &Function, file: FileId) -> Vec<u16> {
        let mut all: Vec<(u32, u32, u32, u8)> = Vec::new();
        for (reg, spans) in self.spans.entries() {
            let class = &registers.classes[function.regs[reg].class];
            all.extend(
                spans
                    .0
                    .iter()
                    .filter(|_| class.file == file)
                    .map(|span| (span.value, span.start, span.end, class.size)),
            );
        }
        all.sort_unstable();
        let mut changes = vec![0i32; self.end as usize + 1];
        let mut counted = (u32::MAX, 0);
        for (value, start, end, size) in all {
            let start = if counted.0 == value { start.max(counted.1) } else { start };
            if start < end {
                changes[start as usize] += i32::from(size);
                changes[end as usize] -= i32::from(size);
                counted = (value, end);
            }
        }
        let running = |units: &mut i32, change| {
            *units += change;
            Some((*units).min(u16::MAX.into()) as u16)
        };
        changes.into_iter().scan(0, running).collect()
    }

    /// The most units of a file that are needed at once.
    pub fn peak(&self, registers: &Registers, function: &Function, file: FileId) -> u16 {
        self.pressure(registers, function, file).into_iter().max().unwrap_or(0)
    }
}
