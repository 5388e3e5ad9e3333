//! The launch state of Mesa's own code, for verification and reports. The compiler never calls this.

use super::{Denormals, FloatMode, Generation, Interface, Launch, Rounding};
use crate::Result;
use crate::capture::Capture;

/// What lies between Mesa's code and its constant data: five `s_code_end`.
const PADDING: u32 = 20;
/// What ACO asks for if it moves values between the halves of a wave. No figure shows it.
const SHARED_VGPRS: u32 = 16;

/// The VGPRs and the bytes of spills that code is allowed if no figure says what it has.
const ALL_VGPRS: u32 = 256;
const SPILL_ROOM: u32 = 1 << 14;

/// Mesa's launch state and binary. A log may lack the figures, and the state then allows the most.
pub fn mesa(capture: &Capture) -> Result<(Launch, Vec<u8>)> {
    let interface = Interface::of(&capture.input)?;
    let binary = capture.binary()?;
    let figure = |name| capture.statistic(name).and_then(|value| u32::try_from(value).ok());
    let shader = &capture.input.shader;
    let data = shader.constant_data.len().next_multiple_of(4) as u32;
    let constant_data_offset = (data > 0).then(|| binary.len() as u32 - data);
    // ACO fills a shared VGPR from the high half with this move, which it has no other use for.
    let mut listing = capture.section("Assembly").unwrap_or_default().iter();
    let crosses_halves = interface.generation == Generation::Gfx10_3
        && listing.any(|line| line.text.contains("quad_perm:[0,1,2,3] row_mask:0xc"));
    let shared_vgprs = if crosses_halves { SHARED_VGPRS } else { 0 };
    let launch = Launch {
        // Mesa's figure includes VCC and its like.
        sgprs: figure("SGPRs").unwrap_or(u32::MAX).min(if interface.generation == Generation::Gfx9 {
            102
        } else {
            106
        }),
        vgprs: figure("VGPRs").unwrap_or(ALL_VGPRS - shared_vgprs),
        shared_vgprs,
        float_mode: float_mode(capture),
        lds_bytes: figure("LDS size").or(capture.input.lds_size).unwrap_or(shader.shared_size),
        scratch_bytes_per_lane: figure("Scratch size")
            .map_or(shader.scratch_size + SPILL_ROOM, |bytes| bytes / interface.wave_size),
        code_bytes: constant_data_offset.map_or(binary.len() as u32, |offset| offset - PADDING),
        constant_data_offset,
        interface,
    };
    Ok((launch, binary))
}

/// The mode in which ACO has its code start: what the NIR demands, but for the rounding of 16-bit results, which is
/// whatever the first instruction that depends on it needs.
fn float_mode(capture: &Capture) -> FloatMode {
    let demands = capture.input.shader.float_mode;
    let rounding = |toward_zero| if toward_zero { Rounding::TowardZero } else { Rounding::NearestEven };
    let round16 = rounding(demands.rounds_toward_zero(16) || demands.rounds_toward_zero(64));
    let flushes16 = demands.flushes_denormals(16) || demands.flushes_denormals(64);
    let words = capture.section("ACO IR").unwrap_or_default().iter().flat_map(|line| line.text.split(' '));
    let mut needs = words.filter_map(|word| match word {
        "p_v_fma_mixlo_f16_rtz" | "p_v_fma_mixhi_f16_rtz" => Some(Rounding::TowardZero),
        "p_v_cvt_f16_f32_rtne" => Some(Rounding::NearestEven),
        "p_v_cvt_f16_f32_rtpi" => Some(Rounding::Up),
        "p_v_cvt_f16_f32_rtni" => Some(Rounding::Down),
        _ => None,
    });
    let first = needs.next().unwrap_or(round16);
    // Code that sets the mode itself starts in the other one.
    let first_set = capture.section("Assembly").unwrap_or_default().iter().find_map(|line| {
        let sets =
            line.text.starts_with("s_round_mode") || line.text.starts_with("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0");
        let value = line.text.split(';').next()?.split_whitespace().last().filter(|_| sets)?;
        let bits = value.strip_prefix("0x").map_or_else(|| value.parse(), |hex| u8::from_str_radix(hex, 16));
        bits.ok().map(|bits| FloatMode::from_bits(bits).round16)
    });
    FloatMode {
        round32: rounding(demands.rounds_toward_zero(32)),
        round16: if first_set == Some(first) { round16 } else { first },
        denormals32: if demands.preserves_denormals(32) { Denormals::Keep } else { Denormals::Flush },
        denormals16: if flushes16 { Denormals::Flush } else { Denormals::Keep },
    }
}
