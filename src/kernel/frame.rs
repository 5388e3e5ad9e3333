//! The shader around a kernel: how dwords come in and go out on each family.

use std::fmt::Write;

use crate::capture::{Family, Gpu};
use crate::nir::MAX_INSTRUCTIONS;
use crate::{Error, Result};

/// AMD has 32 user SGPRs, of which the driver keeps two.
const MAX_UNIFORM: usize = 30;
/// Adreno passes 31 varyings of four components.
const MAX_DIVERGENT: usize = 124;
/// Eight colour targets of four channels.
const MAX_RESULTS: usize = 32;

/// A scalar NIR value.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub id: usize,
    pub bits: u8,
    pub divergent: bool,
    pub float: bool,
}

/// Where an input dword comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Uniform,
    /// The same in the four lanes of a quad.
    Flat,
    Interpolated,
}

/// A shader in the making.
pub(super) struct Frame {
    gpu: Gpu,
    /// The sources of the first values, which the prologue loads once their number is known.
    inputs: Vec<(Source, Value)>,
    code: String,
    count: usize,
}

// Values that the prologue defines.
const ZERO: usize = 0;
const BARYCENTRIC: usize = 1;
const START: usize = 2;
const ELECTED: usize = 3;
const UNDEFINED: usize = 4;
const FIRST_FREE: usize = 5;

fn line(text: &mut String, line: std::fmt::Arguments) {
    writeln!(text, "    {line}").expect("a string takes any text");
}

impl Frame {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, inputs: Vec::new(), code: String::new(), count: FIRST_FREE }
    }

    fn fresh(&mut self, bits: u8, divergent: bool, float: bool) -> Value {
        self.count += 1;
        Value { id: self.count - 1, bits, divergent, float }
    }

    /// Fails if it has grown past what a shader may have.
    pub fn check_size(&self) -> Result<()> {
        match self.count > MAX_INSTRUCTIONS {
            true => Err(Error::new(format!("a kernel may have at most {MAX_INSTRUCTIONS} operations"))),
            false => Ok(()),
        }
    }

    /// Appends an instruction.
    pub fn define(&mut self, bits: u8, divergent: bool, float: bool, text: &str) -> Value {
        let value = self.fresh(bits, divergent, float);
        line(&mut self.code, format_args!("{} {bits} %{} = {text}", if divergent { "div" } else { "con" }, value.id));
        value
    }

    /// The next dword of a source.
    pub fn input(&mut self, source: Source, float: bool) -> Value {
        let value = self.fresh(32, source != Source::Uniform, float);
        self.inputs.push((source, value));
        value
    }

    fn count(&self, source: Source) -> usize {
        self.inputs.iter().filter(|input| input.0 == source).count()
    }

    /// The whole shader, given the dwords that it returns and more lines for its header.
    pub fn finish(mut self, results: &[Value], header: &str) -> Result<String> {
        let (uniform, interpolated) = (self.count(Source::Uniform), self.count(Source::Interpolated));
        let divergent = interpolated.next_multiple_of(4) + self.count(Source::Flat);
        let uses = [
            ("uniform input", uniform, MAX_UNIFORM),
            ("divergent input", divergent, MAX_DIVERGENT),
            ("result", results.len(), MAX_RESULTS),
        ];
        if let Some((what, used, most)) = uses.into_iter().find(|(_, used, most)| used > most) {
            return Err(Error::new(format!("a kernel may have {most} dwords of {what}, not {used}")));
        }
        let targets = results.len().div_ceil(4);
        for (target, channels) in results.chunks(4).enumerate() {
            self.output(target, channels, target + 1 == targets);
        }
        let mut text = format!("shader: MESA_SHADER_FRAGMENT\n{header}");
        if interpolated > 0 {
            text += "needs_coarse_quad_helper_invocations: true\n";
        }
        text += &format!("impl main {{\n    con block b0:\n{}{}}}\n", self.prologue(), self.code);
        if self.gpu.family() == Family::Amd {
            // After the driver's pointer come the inputs, `prim_mask` and the scratch offset.
            let scalars: String = (2..uniform + 4).map(|register| format!("s1: s[{register}], ")).collect();
            let vector = if interpolated > 0 { "v2: v[0-1]" } else { "v1: v[0]" };
            text += &format!("s2: s[0-1], {scalars}{vector} = p_startpgm\n");
        }
        Ok(text)
    }

    fn prologue(&self) -> String {
        let (mut text, amd) = (String::new(), self.gpu.family() == Family::Amd);
        let mut add = |arguments: std::fmt::Arguments| line(&mut text, arguments);
        let (uniform, interpolated) = (self.count(Source::Uniform), self.count(Source::Interpolated));
        add(format_args!("con 32 %{ZERO} = load_const (0x00000000)"));
        add(format_args!("con 32 %{UNDEFINED} = undefined"));
        if !amd && uniform > 0 {
            add(format_args!("con 1 %{START} = @preamble_start_ir3"));
            add(format_args!("if %{START} {{\n    con block b1:\n    div 1 %{ELECTED} = @elect_any_ir3"));
            add(format_args!("if %{ELECTED} {{\n    div block b2:"));
            add(format_args!(
                "@copy_push_const_to_uniform_ir3 (%{ZERO}) (base=0, range={})",
                uniform.next_multiple_of(4)
            ));
            add(format_args!("@preamble_end_ir3"));
            add(format_args!("}} else {{\n    div block b3:\n    }}\n    con block b4:"));
            add(format_args!("}} else {{\n    con block b5:\n    }}\n    con block b6:"));
        }
        if interpolated > 0 && amd {
            add(format_args!("div 32x2 %{BARYCENTRIC} = @load_vector_arg_amd (base={})", uniform + 4));
        } else if interpolated > 0 {
            add(format_args!("div 32x2 %{BARYCENTRIC} = @load_barycentric_pixel (interp_mode=INTERP_MODE_SMOOTH)"));
        }
        // A varying is flat or interpolated as a whole, so the flat ones start a new one.
        let mut next = [0, interpolated.next_multiple_of(4), 0];
        for &(source, Value { id, float, .. }) in &self.inputs {
            let place = next[source as usize];
            next[source as usize] += 1;
            let (slot, ty) = (place / 4, if float { "float32" } else { "uint32" });
            let varying = format!(
                "base={slot}, component={}, dest_type={ty}, io location=VARYING_SLOT_VAR{slot} slots=1",
                place % 4
            );
            match source {
                Source::Uniform if amd => add(format_args!("con 32 %{id} = @load_scalar_arg_amd (base={})", place + 1)),
                Source::Uniform => add(format_args!("con 32 %{id} = @load_const_ir3 (%{ZERO}) (base={place})")),
                Source::Flat => add(format_args!("div 32 %{id} = @load_input (%{ZERO}) ({varying})")),
                Source::Interpolated => {
                    add(format_args!("div 32 %{id} = @load_interpolated_input (%{BARYCENTRIC}, %{ZERO}) ({varying})"));
                }
            }
        }
        text
    }

    fn output(&mut self, target: usize, channels: &[Value], last: bool) {
        let amd = self.gpu.family() == Family::Amd;
        let mut parts: Vec<String> = channels.iter().map(|value| format!("%{}", value.id)).collect();
        if amd {
            parts.resize(4, format!("%{UNDEFINED}"));
        }
        let divergent = channels.iter().any(|value| value.divergent);
        let (mark, id, count) =
            (if divergent { "div" } else { "con" }, self.fresh(32, divergent, false).id, parts.len());
        let gather = if count == 1 { "mov".into() } else { format!("vec{count}") };
        line(&mut self.code, format_args!("{mark} 32x{count} %{id} = {gather} {}", parts.join(", ")));
        let store = if amd {
            // The last export is marked done, and as carrying the mask of live pixels.
            let (enabled, flags) = ((1 << channels.len()) - 1, if last { 6 } else { 0 });
            format!("@export_amd (%{id}) (target={target}, enabled_channels={enabled}, flags={flags})")
        } else {
            let ty = if channels.iter().all(|value| value.float) { "float32" } else { "uint32" };
            let shape = format!("base={target}, range=1, wrmask={}, component=0, src_type={ty}", &"xyzw"[..count]);
            format!("@store_output (%{id}, %{ZERO}) ({shape}, io location=FRAG_RESULT_DATA{target} slots=1)")
        };
        line(&mut self.code, format_args!("{store}"));
    }
}

/// The instructions of a compiled kernel that do its work: all but the preamble, the waits, and those that fetch
/// inputs, export results or end the shader.
pub fn body(assembly: &str) -> Vec<&str> {
    const FRAME: [&str; 10] =
        ["v_interp_", "exp", "s_endpgm", "s_code_end", "s_waitcnt", "s_nop", "bary.f", "flat.b", "nop", "end"];
    let main = assembly.split_once("shpe").map_or(assembly, |(_, after)| after);
    let works = |line: &&str| {
        // Adreno's flags, such as `(ss)(nop2)`, come before the mnemonic.
        let mut instruction = *line;
        while let Some((_, rest)) = instruction.strip_prefix('(').and_then(|flag| flag.split_once(')')) {
            instruction = rest.trim_start();
        }
        let mnemonic = instruction.split(' ').next().unwrap_or_default();
        let framing = FRAME.iter().any(|&name| mnemonic == name || name.contains('_') && mnemonic.starts_with(name));
        let directive = line.is_empty() || line.starts_with(['.', '@', '/']) || line.ends_with(':');
        !(framing || directive || instruction.starts_with("s_mov_b32 m0,"))
    };
    main.lines().map(|line| line.split(';').next().unwrap_or_default().trim()).filter(works).collect()
}
