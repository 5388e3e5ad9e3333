//! The figures of Mesa's code where there is only its listing, as in a log.

use super::stats::Stats;
use crate::capture::Capture;
use crate::launch::adreno::{BASE_WAVE_SIZE, printed_figure};
use crate::target::Figures;

/// The figures that Turnip prints under its code, if the capture has them and the code.
pub fn printed_figures(capture: &Capture) -> Option<Figures> {
    let lines = capture.section("IR3 Assembly").filter(|lines| lines.iter().any(|line| line.text.ends_with("end")))?;
    let figure = |name: &str| printed_figure(lines, name);
    let flags = |flag: &str| lines.iter().map(|line| line.text.matches(flag).count() as u32).sum::<u32>();
    let waves = figure("max_waves")?.min(BASE_WAVE_SIZE);
    let mut stats = Stats {
        instructions: figure("instr")?,
        nops: figure("nops")?,
        movs: figure("mov")?,
        covs: figure("cov")?,
        ss: figure("(ss)")?,
        sy: figure("(sy)")?,
        ss_stall: figure("sstall")?,
        sy_stall: figure("systall")?,
        markers: ["(eq)", "(eolm)", "(eogm)", "(ei)"].into_iter().map(flags).sum(),
        preamble: figure("preamble-instr").unwrap_or(0),
        code_size: figure("dwords")?,
        registers: figure("full")?.max(figure("half")?.div_ceil(2)),
        waves,
        occupancy: waves << figure("double_threadsize")?.min(1),
        ..Stats::default()
    };
    for (category, count) in stats.categories.iter_mut().enumerate() {
        *count = figure(&format!("cat{category}"))?;
    }
    Some(stats.figures())
}
