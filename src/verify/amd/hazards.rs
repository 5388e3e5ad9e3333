//! The dependencies that hardware does not interlock, and that code must cover with wait states.
//!
//! A clock counts wait states: one for each instruction and more for `s_nop`. A wave notes when each event last
//! happened, and an instruction that depends on one checks how many wait states lie between.

use super::{Step, hazard};

/// The moment of an event that has not happened.
const NEVER: i64 = i64::MIN / 2;

/// Something that a later instruction may have to keep its distance from.
#[derive(Clone, Copy)]
pub(super) enum Event {
    /// Vector arithmetic wrote this scalar register.
    VectorWroteScalar(u8),
    /// Vector arithmetic wrote this VGPR.
    VectorWroteVector(u8),
    /// Scalar arithmetic wrote m0.
    ScalarWroteM0,
    /// Scalar arithmetic wrote exec.
    ScalarWroteExec,
    /// A store of more than 64 bits read this VGPR.
    WideStore(u8),
    /// `s_setreg`.
    SetRegister,
    /// A float atomic in memory, with no vector arithmetic or wait since.
    FloatAtomic,
}

impl Event {
    #[inline(always)]
    fn slot(self) -> usize {
        match self {
            Self::VectorWroteVector(register) => register.into(),
            Self::WideStore(register) => 256 + usize::from(register),
            Self::VectorWroteScalar(register) => 512 + usize::from(register),
            Self::ScalarWroteM0 => 640,
            Self::ScalarWroteExec => 641,
            Self::SetRegister => 642,
            Self::FloatAtomic => 643,
        }
    }

    /// Whether it is GFX9 that has hazards after this event, and not GFX10.3.
    #[inline(always)]
    fn matters_on_gfx9(self) -> bool {
        !matches!(self, Self::ScalarWroteExec | Self::FloatAtomic)
    }

    fn describe(self) -> String {
        match self {
            Self::VectorWroteScalar(register) => format!("vector arithmetic writes scalar register {register}"),
            Self::VectorWroteVector(register) => format!("vector arithmetic writes v{register}"),
            Self::ScalarWroteM0 => "scalar arithmetic writes m0".into(),
            Self::ScalarWroteExec => "scalar arithmetic writes exec".into(),
            Self::WideStore(register) => format!("a store of more than 64 bits reads v{register}"),
            Self::SetRegister => "s_setreg".into(),
            Self::FloatAtomic => "a float atomic".into(),
        }
    }
}

/// When each event last happened in a wave.
pub(super) struct Hazards {
    gfx9: bool,
    clock: i64,
    last: Vec<i64>,
}

impl Hazards {
    pub fn new(gfx9: bool) -> Self {
        Self { gfx9, clock: 0, last: vec![NEVER; Event::FloatAtomic.slot() + 1] }
    }

    #[inline(always)]
    pub fn tick(&mut self, wait_states: u8) {
        self.clock += i64::from(wait_states);
    }

    #[inline(always)]
    pub fn note(&mut self, event: Event) {
        self.last[event.slot()] = self.clock;
    }

    #[inline(always)]
    pub fn forget(&mut self, event: Event) {
        self.last[event.slot()] = NEVER;
    }

    /// Fails if this generation needs `wait_states` after the event, and fewer have passed.
    #[inline]
    pub fn require(&self, wait_states: i64, event: Event) -> Step {
        let passed = self.clock - self.last[event.slot()] - 1;
        if passed >= wait_states || event.matters_on_gfx9() != self.gfx9 {
            return Ok(());
        }
        Err(hazard(format!("it needs {wait_states} wait states after {}, and has {passed}", event.describe())))
    }
}
