//! The Adreno launch state, and the checks that the emulator makes of Mesa's code before it runs.

use shirr::capture::{Capture, Gpu};
use shirr::launch::adreno::{Descriptor, InputKind, Interface, Launch};
use shirr::verify::adreno::Program;

use crate::corpus;

const SHADER: &str = "shader: MESA_SHADER_FRAGMENT
impl main {
con block b0:
con 32 %0 = load_const (0x00000000)
div 32x4 %1 = @load_frag_coord
div 1 %2 = @load_front_face
div 32x2 %3 = @load_barycentric_centroid (interp_mode=INTERP_MODE_NOPERSPECTIVE)
div 32x2 %4 = @load_interpolated_input (%3, %0) (base=1, component=2, io location=VARYING_SLOT_VAR5 slots=1)
con 32 %5 = @bindless_resource_ir3 (%0) (desc_set=3)
div 32x4 %6 = (float32)tex (pre-dispatchable) %5 (texture_handle), %5 (sampler_handle), %4 (coord), 0 (texture), 0 (sampler), 2D
block b1:
}
";

/// The pixel's barycentrics are unused, so the register printed for them is one that Mesa scanned from its code.
const INPUTS: &str = "@in(r1.x) in1 (wrmask=0xf)
@in(hr4.x) in2 (wrmask=0x1)
@in(r0.x) in3 (wrmask=0x3)
; FRAG: inputs: r0.x (VARYING_SLOT_POS slot=0 cm=0,il=0,b=0) r9.x (VARYING_SLOT_VAR5 slot=37 cm=f,il=4,b=1) \
r1.x (SYSTEM_VALUE_BARYCENTRIC_PERSP_PIXEL slot=57 cm=3,il=0,b=0) r1.x (SYSTEM_VALUE_FRAG_COORD slot=19 cm=f,il=0,b=0) \
r4.x (SYSTEM_VALUE_FRONT_FACE slot=24 cm=1,il=0,b=0) r0.x (SYSTEM_VALUE_BARYCENTRIC_LINEAR_CENTROID slot=62 cm=3,il=0,b=0)
";

fn interface(lines: &str) -> shirr::Result<Interface> {
    Interface::of(&Capture::parse(&format!("{SHADER}{lines}"), Some(Gpu::A750))?.input)
}

fn registers(interface: &Interface) -> Vec<String> {
    interface.inputs.iter().map(|input| format!("{:?} {}", input.kind, input.register)).collect()
}

#[test]
fn bare_nir_is_given_registers() {
    let interface = interface("").unwrap();
    assert_eq!(registers(&interface), ["FrontFace hr0.x", "FragCoord r0.y", "LinearCentroid r1.y"]);
    assert_eq!(interface.varying_at(7).unwrap().slot, "VARYING_SLOT_VAR5");
    assert!(interface.prefetches.is_empty());
}

#[test]
fn only_in_lines_give_registers() {
    assert_eq!(registers(&interface(INPUTS).unwrap()), ["FragCoord r1.x", "FrontFace hr4.x", "LinearCentroid r0.x"]);
}

#[test]
fn a_prefetch_takes_its_set_and_barycentrics_from_the_nir() {
    let line = "@tex(r3.x) src=6, bindless=1, samp=0, tex=0, wrmask=0x5, opc=sam";
    let prefetch = interface(&format!("{INPUTS}{line}")).unwrap().prefetches.remove(0);
    let expected = (Descriptor { set: 3, index: 0 }, InputKind::LinearCentroid, 5);
    assert_eq!((prefetch.texture, prefetch.barycentric, prefetch.mask), expected);
}

#[test]
fn an_interface_that_cannot_be_is_refused() {
    for (lines, message) in [
        ("@in(r0.x) in0 (wrmask=0x3)".to_owned(), "no `inputs:` line"),
        (INPUTS.replace("in3", "in7"), "do not match"),
        (INPUTS.replace("hr4.x", "hr4.q"), "not a register"),
        (INPUTS.replace("il=4", "il=2"), "four times its `base`"),
        (format!("{INPUTS}@tex(r3.x) src=4, bindless=1, samp=0, tex=0, wrmask=0x1, opc=sam"), "no pre-dispatchable"),
        ("; image_dims c4.x (1 vec4)".to_owned(), "`image_dims`"),
    ] {
        let error = interface(&lines).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn mesas_code_is_legal_and_free_of_hazards() {
    for path in [corpus::captures, corpus::large, corpus::own].into_iter().flat_map(|list| list(Gpu::A750)) {
        let capture = Capture::read(&path, None).unwrap();
        let launch = Launch::of_mesa(&capture).unwrap();
        assert_eq!(Program::decode(&capture.binary().unwrap(), &launch).err(), None, "{}", path.display());
        assert_eq!(serde_json::from_str::<Launch>(&serde_json::to_string(&launch).unwrap()).unwrap(), launch);
    }
}
