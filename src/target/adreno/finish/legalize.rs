//! Adds the sync flags and the idle cycles that every path through a program needs.
//!
//! A block is legalized afresh whenever more reaches its entry. Entry states only grow, so this ends.

use super::alias;
use super::flow::{Program, Reconvergence};
use super::hazards::{Delays, Syncs};
use crate::target::adreno::isa::{Flags, Instr};

/// The most idle cycles that `(nopN)` holds.
const MOST_NOPS: u8 = 3;
/// The longest repeat of a `nop` that fills a delay.
const MOST_NOP_REPEATS: u8 = 5;

/// All that is in flight at a point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// What needs a sync flag.
    pub syncs: Syncs,
    /// What needs cycles.
    pub delays: Delays,
}

/// Legalizes one block, an instruction at a time.
#[derive(Clone)]
pub struct Emitter {
    /// The legal code so far.
    pub code: Vec<Instr>,
    /// What is in flight after it.
    pub state: State,
    /// The last instruction that can carry `(ss)`, and what has started from it on.
    carrier: Option<(usize, Syncs)>,
}

impl Emitter {
    /// Starts a block in this state.
    pub fn new(state: State) -> Self {
        Self { code: Vec::new(), state, carrier: None }
    }

    /// Appends `instr` behind whatever it needs.
    pub fn push(&mut self, instr: &Instr) {
        let mut flags = self.state.syncs.needed(instr);
        let mut delay = self.state.delays.needed(instr);
        if delay > 0 && self.state.syncs.is_forced() {
            self.push(&Instr::nop());
            return self.push(instr);
        }

        if flags.has(Flags::SS) && !instr.takes_ss() && !alias::is_needed(instr) {
            flags = flags.without(Flags::SS);
            match &self.carrier {
                // With cycles to fill anyway, a late wait in a nop of its own is free.
                Some((at, since)) if delay == 0 && !since.needed(instr).has(Flags::SS) => {
                    self.code[*at].flags |= Flags::SS;
                    self.state.syncs.wait_before(since);
                }
                _ => {
                    self.idle(delay.saturating_sub(1));
                    self.append(Instr::nop().flagged(Flags::SS));
                    delay = 0;
                }
            }
        }
        self.idle(delay);
        self.append(instr.clone().flagged(flags));
    }

    fn append(&mut self, instr: Instr) {
        if instr.takes_ss() {
            self.carrier = Some((self.code.len(), Syncs::default()));
        }
        if let Some((_, since)) = &mut self.carrier {
            since.issue(&instr);
        }
        self.state.syncs.issue(&instr);
        self.state.delays.issue(&instr);
        self.code.push(instr);
    }

    fn idle(&mut self, cycles: u32) {
        for _ in 0..cycles {
            match self.code.last_mut() {
                Some(last) if last.takes_nops() && last.nops < MOST_NOPS => last.nops += 1,
                Some(last) if last.is("nop") && last.repeat < MOST_NOP_REPEATS => last.repeat += 1,
                _ => {
                    self.append(Instr::nop());
                    continue;
                }
            }
            self.state.delays.idle(1);
        }
    }
}

/// Runs `block` on each block until no entry state grows, and returns the last code that it made for each.
pub fn settle(
    program: &Program,
    meeting: &Reconvergence,
    entry: &Syncs,
    mut block: impl FnMut(usize, &State) -> Emitter,
) -> Vec<Vec<Instr>> {
    let count = program.blocks.len();
    let mut states = vec![State::default(); count];
    states[0].syncs = entry.clone();
    let (mut stale, mut legal) = (vec![true; count], vec![Vec::new(); count]);
    while let Some(at) = stale.iter().position(|&stale| stale) {
        stale[at] = false;
        let Emitter { code, state, .. } = block(at, &states[at]);
        legal[at] = code;
        let logical = program.successors(at);
        for &next in &meeting.physical[at] {
            let before = states[next].clone();
            if logical.contains(&next) {
                states[next].syncs.merge(&state.syncs);
                states[next].delays.merge(&state.delays);
            } else {
                states[next].syncs.merge(&state.syncs.shared());
            }
            stale[next] |= states[next] != before;
        }
    }
    legal
}

/// Legalizes `code` as one block.
pub fn emit<'a>(code: impl IntoIterator<Item = &'a Instr>, state: &State) -> Emitter {
    let mut emitter = Emitter::new(state.clone());
    code.into_iter().for_each(|instr| emitter.push(instr));
    emitter
}

/// Legalizes a program that starts with `entry` in flight.
pub fn legalize(program: &mut Program, meeting: &Reconvergence, entry: &Syncs) {
    program.blocks = settle(program, meeting, entry, |at, state| emit(&program.blocks[at], state));
}
