//! Reading captures.

use shirr::capture::{Capture, Family, Gpu};

use crate::corpus;

#[test]
fn every_capture_parses_and_its_binary_has_the_size_that_mesa_reports() {
    for gpu in Gpu::ALL {
        for path in [corpus::own(gpu), corpus::captures(gpu), corpus::large(gpu)].concat() {
            let capture = Capture::read(&path, Some(gpu)).unwrap_or_else(|error| panic!("{error}"));
            assert!(!capture.input.interface.is_empty(), "{}", path.display());
            let (binary, data) = (capture.binary().unwrap(), &capture.input.shader.constant_data);
            let reported = capture.statistic("Code size").unwrap() as usize;
            let size = match gpu.family() {
                Family::Amd if data.is_empty() => reported,
                Family::Amd => reported + 20 + data.len().next_multiple_of(4),
                Family::Adreno if data.is_empty() => (4 * reported).next_multiple_of(128),
                Family::Adreno => ((4 * reported).next_multiple_of(64) + data.len()).next_multiple_of(128),
            };
            assert_eq!(binary.len(), size, "{}", path.display());
        }
    }
}
