//! Mesa's machine code, and the constant data that is printed behind it.

use super::{Capture, Family, Gpu, Line, Section, find, numeric_field};
use crate::{Error, Result};

/// What ACO puts between code and constant data, and does not list: five `s_code_end`.
const AMD_CODE_END: [u32; 5] = [0xbf9f_0000; 5];
/// The most code that a listing may stand for. A few lines of repeats could otherwise fill the memory.
const MAX_CODE_BYTES: usize = 16 << 20;
/// ir3 aligns constant data to the unit in which constants are uploaded.
const ADRENO_DATA_ALIGN: usize = 64;

/// The section that holds the machine code.
pub(super) fn title(gpu: Gpu) -> &'static str {
    match gpu.family() {
        Family::Amd => "Assembly",
        Family::Adreno => "Binary",
    }
}

/// The bytes of words printed with two hexadecimal digits for each of their `size` bytes.
fn words(line: &Line, text: &str, size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in text.split_whitespace() {
        let value = u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 2 * size);
        let value = value.ok_or_else(|| Error::at(line.number, format!("expected {} hexadecimal digits", 2 * size)))?;
        bytes.extend(&value.to_le_bytes()[..size]);
    }
    Ok(bytes)
}

pub(super) fn binary(capture: &Capture) -> Result<Vec<u8>> {
    let title = title(capture.input.gpu);
    let is_listed = capture.section("IR3 Assembly").is_some();
    let hint = if is_listed { ": Turnip logs no words, and `shirr capture` gets them from SPIR-V" } else { "" };
    let lines =
        capture.section(title).ok_or_else(|| Error::new(format!("no `{title}` section holds Mesa's code{hint}")))?;
    let mut bytes = match capture.input.gpu.family() {
        Family::Amd => amd_code(lines)?,
        Family::Adreno => adreno_words(lines)?,
    };
    if bytes.is_empty() {
        return Err(Error::new(format!("the `{title}` section holds no code")));
    }
    let data = &capture.input.shader.constant_data;
    if capture.input.gpu.family() == Family::Amd && !data.is_empty() {
        bytes.extend(AMD_CODE_END.iter().flat_map(|word| word.to_le_bytes()).chain(data.iter().copied()));
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    Ok(bytes)
}

pub(super) fn listing(capture: &Capture) -> String {
    let lines = ["Assembly", "IR3 Assembly"].iter().find_map(|title| capture.section(title)).unwrap_or_default();
    let code = lines.iter().map(|line| line.text.split(';').next().unwrap_or_default().trim_end());
    let code = code.filter(|text| !text.is_empty() && !text.starts_with('@') && !text.starts_with("Native code"));
    code.map(|text| format!("{}{text}\n", if text.ends_with(':') { "" } else { "    " })).collect()
}

fn amd_code(lines: &[Line]) -> Result<Vec<u8>> {
    let (mut code, mut last) = (Vec::new(), Vec::new());
    for line in lines {
        if let Some(count) = line.text.strip_prefix("(then repeated ").and_then(|rest| rest.strip_suffix(" times)")) {
            let count: u16 = count.parse().map_err(|_| Error::at(line.number, "expected a count of repeats"))?;
            if code.len() + last.len() * usize::from(count) > MAX_CODE_BYTES {
                return Err(Error::at(
                    line.number,
                    format!("Mesa's code may have at most {} MiB", MAX_CODE_BYTES >> 20),
                ));
            }
            code.extend(last.repeat(count.into()));
        } else if let Some((_, encoding)) = line.text.rsplit_once(';') {
            last = words(line, encoding, 4)?;
            code.extend(&last);
        }
    }
    Ok(code)
}

/// Takes the lines that are one word each. Others are text that a user put after the capture.
fn adreno_words<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Result<Vec<u8>> {
    let code = lines.into_iter().take_while(|line| line.text.bytes().all(|byte| byte.is_ascii_hexdigit()));
    Ok(code.map(|line| words(line, &line.text, 8)).collect::<Result<Vec<_>>>()?.concat())
}

/// The shader's `size` bytes of constant data. No instruction is read on the way.
pub(super) fn constant_data(sections: &[Section], gpu: Gpu, size: usize) -> Result<Vec<u8>> {
    if size == 0 {
        return Ok(Vec::new());
    }
    let mut data = Vec::new();
    match gpu.family() {
        Family::Amd => {
            let lines = sections.iter().flat_map(|section| &section.lines);
            for line in lines.skip_while(|line| line.text != "/* constant data */").skip(1) {
                let Some(text) = line.text.strip_prefix(&format!("[{:06}]", data.len())) else { break };
                data.extend(words(line, text, 4)?);
            }
        }
        Family::Adreno => {
            let dwords = numeric_field(sections, "Statistics", "Code size")?;
            if let Some((lines, dwords)) = find(sections, title(gpu)).zip(dwords) {
                data = adreno_words(lines.iter().skip((4 * dwords as usize).next_multiple_of(ADRENO_DATA_ALIGN) / 8))?;
            }
        }
    }
    if data.len() < size {
        let (found, title) = (data.len(), title(gpu));
        let lack = match find(sections, title) {
            Some(_) => format!("`{title}` ends in {found}"),
            None => "the text does not hold them: `shirr capture` gets them from its SPIR-V".into(),
        };
        return Err(Error::new(format!("the shader has {size} bytes of constant data, but {lack}")));
    }
    data.truncate(size);
    Ok(data)
}
