//! The Adreno a750 back end.
//!
//! | Stage | Modules |
//! |---|---|
//! | Reading NIR, with Mesa's preamble undone | `import` |
//! | Offers for extraction, and their machine IR | `alu`, `moves`, `calls` |
//! | Tidying before scheduling | `prepare`, `peephole` |
//! | Physical registers, consts and branches | `consts`, `physical`, `macros` |
//! | Ordering, hazards and hints | [`finish`] |
//! | Bytes, text and figures | [`isa`](mod@isa), `footprint`, [`stats`] |

mod alu;
mod calls;
mod consts;
pub mod finish;
mod footprint;
mod import;
pub mod isa;
mod macros;
mod model;
mod moves;
mod names;
mod peephole;
mod physical;
mod prepare;
pub mod printed;
mod shader;
pub mod stats;
mod timing;

use super::{Backend, Figures, Isa};
use crate::capture::{Gpu, Input};
use crate::cost::CostModel;
use crate::ir::{FormId, Opcode, Program};
use crate::launch::Launch;
use crate::launch::adreno::Kept;
use crate::rules::Name;
use crate::{Error, Result};

/// The trait of a shader whose 16-bit floats must round to nearest even, where the hardware's default is toward zero.
const ROUNDS_TO_EVEN: &str = "round_f16_to_even";

/// The a750 under a cost model.
pub fn isa(_gpu: Gpu, model: &CostModel) -> Result<Box<dyn Isa>> {
    Ok(Box::new(Adreno { model: model.read()?, drop_in: false }))
}

/// The same, for code that overrides Mesa's and so must suit the launch state that Mesa chose.
pub fn drop_in_isa(model: &CostModel) -> Result<Box<dyn Isa>> {
    Ok(Box::new(Adreno { model: model.read()?, drop_in: true }))
}

struct Adreno {
    model: model::Model,
    drop_in: bool,
}

impl Isa for Adreno {
    fn resolve(&self, name: &str) -> Option<Name> {
        names::resolve(name)
    }

    fn opcode_name(&self, opcode: Opcode) -> String {
        names::opcode_name(opcode)
    }

    fn form_name(&self, form: FormId) -> &'static str {
        names::FORMS[usize::from(form.0)]
    }

    fn traits(&self) -> &'static [&'static str] {
        &[ROUNDS_TO_EVEN]
    }

    fn open(&self, input: &Input, exact: bool) -> Result<(Program, Box<dyn Backend + '_>)> {
        let kept = self.drop_in.then(|| Kept::hash(&input.kept).and_then(|_| Kept::of(input))).transpose()?;
        let (program, imported) = import::import(input, kept, exact)?;
        Ok((program, Box::new(shader::Shader::new(&self.model, imported)?)))
    }

    fn figures(&self, binary: &[u8], launch: &Launch) -> Result<Figures> {
        let Launch::Adreno(launch) = launch else { return Err(Error::new("this is not an Adreno launch state")) };
        Ok(stats::Stats::of_binary(binary, launch)?.figures())
    }
}
