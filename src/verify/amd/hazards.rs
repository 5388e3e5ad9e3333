//! The dependencies that hardware does not interlock, and that code must cover with wait states.
//!
//! Each instruction is one wait state, and `s_nop` may be more. A wave keeps its recent events with their ages, and an
//! instruction that depends on one checks how many wait states lie between.

use smallvec::SmallVec;

use super::{Step, hazard};

/// No event needs more wait states than this.
const LONGEST: u8 = 5;

/// Something that a later instruction may have to keep its distance from.
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// The recent events of a wave that matter on its generation.
#[derive(Clone)]
pub(super) struct Hazards {
    gfx9: bool,
    /// Each with the wait states since its instruction began.
    recent: SmallVec<[(Event, u8); 16]>,
}

impl Hazards {
    pub fn new(gfx9: bool) -> Self {
        Self { gfx9, recent: SmallVec::new() }
    }

    pub fn tick(&mut self, wait_states: u8) {
        self.recent.retain(|(_, age)| {
            *age += wait_states;
            *age <= LONGEST
        });
    }

    pub fn note(&mut self, event: Event) {
        if event.matters_on_gfx9() == self.gfx9 {
            self.recent.push((event, 0));
        }
    }

    pub fn forget(&mut self, event: Event) {
        self.recent.retain(|recent| recent.0 != event);
    }

    /// Takes over the events of another path.
    pub fn join(&mut self, other: Self) {
        self.recent.extend(other.recent);
    }

    /// Fails if fewer than `wait_states` lie between an event and the running instruction.
    pub fn require(&self, wait_states: u8, event: Event) -> Step {
        match self.recent.iter().find(|&&(recent, age)| recent == event && (1..=wait_states).contains(&age)) {
            Some((_, age)) => Err(hazard(format!(
                "it needs {wait_states} wait states after {}, and has {}",
                event.describe(),
                age - 1
            ))),
            None => Ok(()),
        }
    }
}
