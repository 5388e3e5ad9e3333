//! The parser's outer half: the header and the structure. NIR prints one thing a line, so it works by lines.

mod instr;

use super::{Block, BlockId, Def, If, IfHint, InstrKind, Jump, Loop, Node, Shader, Stage, ValueId, flow, tex};
use crate::ops::FloatMode;
use crate::text::{self, Line};
use crate::{Error, Result};

/// The deepest nesting of `if`s and loops. Later stages recurse this deep, on a thread's ordinary stack.
const MAX_DEPTH: usize = 128;
/// The most instructions and blocks together. Some passes take time in the square of it.
pub const MAX_INSTRUCTIONS: usize = 100_000;
/// One more than the highest value number, which sizes tables.
const MAX_VALUES: u32 = 1 << 21;
/// The most invocations in a workgroup on any target.
const MAX_WORKGROUP: u64 = 2048;
/// The most bytes of shared, scratch or constant memory.
const MAX_MEMORY: u32 = 1 << 24;

/// Parses the first shader in a text. What comes before its `shader:` line or after its body is ignored.
///
/// ```
/// let text = "shader: MESA_SHADER_COMPUTE\nimpl main {\n block b0:\n con 32 %0 = iadd %1, %1\n}";
/// assert_eq!(shirr::nir::parse(text).unwrap_err().to_string(), "line 4: %1 is not defined");
/// ```
pub fn parse(text: &str) -> Result<Shader> {
    parse_lines(&text::lines(text))
}

/// As [`parse`], for lines that keep their numbers in a larger file.
pub fn parse_lines(lines: &[Line]) -> Result<Shader> {
    let start = lines.iter().position(|line| line.text.starts_with("shader: MESA_SHADER_"));
    let start = start.ok_or_else(|| Error::new("no NIR found: expected a line `shader: MESA_SHADER_...`"))?;
    let mut parser = Parser { rest: &lines[start..], line: 0, defs: Vec::new(), blocks: 0, size: 0 };
    parser.shader().map_err(|error| error.on_line(parser.line))
}

/// A decimal or hexadecimal number.
pub(super) fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let value = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    value.ok()?.try_into().ok()
}

fn expected(what: &str, found: &str) -> Error {
    Error::new(format!("expected {what}, found `{}`", text::excerpt(found)))
}

/// Splits off a leading `div` or `con`. Without one, divergence is the safe guess.
fn divergence(text: &str) -> (bool, &str) {
    match text.split_once([' ', '\t']) {
        Some((mark @ ("div" | "con"), rest)) => (mark == "div", rest.trim_start()),
        _ => (true, text),
    }
}

/// The name and the index in a line such as `decl_var ubo ... $consts (0, 1, 0)`.
fn driver_buffer(line: &str) -> Option<(String, u32)> {
    let (name, numbers) = line.strip_prefix("decl_var ubo ")?.split_once(" $")?.1.split_once(" (")?;
    Some((format!("${name}"), numbers.split(',').nth(1)?.trim().parse().ok()?))
}

/// Splits a line at its comment.
fn comment(text: &str) -> (&str, &str) {
    text.split_once("//").map_or((text, ""), |(code, comment)| (code.trim_end(), comment.trim()))
}

struct Parser<'a> {
    rest: &'a [Line],
    /// The line last read.
    line: u32,
    defs: Vec<Option<Def>>,
    blocks: u32,
    /// The instructions and blocks so far.
    size: usize,
}

impl<'a> Parser<'a> {
    /// The next line that is not all comment.
    fn next(&mut self) -> Result<&'a str> {
        loop {
            let (line, rest) = self.rest.split_first().ok_or_else(|| Error::new("the NIR ends before its last `}`"))?;
            (self.rest, self.line) = (rest, line.number);
            if !line.text.starts_with("//") {
                return Ok(&line.text);
            }
        }
    }

    fn shader(&mut self) -> Result<Shader> {
        let stage = match self.next()?.trim_start_matches("shader: MESA_SHADER_") {
            "VERTEX" => Stage::Vertex,
            "FRAGMENT" => Stage::Fragment,
            "COMPUTE" => Stage::Compute,
            other => return Err(Error::new(format!("unsupported stage `{}`", text::excerpt(other).to_lowercase()))),
        };
        let mut shader = Shader {
            stage,
            info: Vec::new(),
            workgroup_size: [1; 3],
            float_mode: FloatMode::DEFAULT,
            shared_size: 0,
            scratch_size: 0,
            constant_size: 0,
            constant_data: Vec::new(),
            driver_buffers: Vec::new(),
            body: Vec::new(),
            value_count: 0,
        };
        loop {
            let line = self.next()?;
            if line.starts_with("impl ") {
                break;
            }
            shader.driver_buffers.extend(driver_buffer(line));
            if let Some((key, value)) = line.split_once(": ").filter(|(key, _)| !key.contains(' ')) {
                header_line(&mut shader, key, value.trim())?;
            }
        }
        shader.body = self.body(0, false, "}")?;
        shader.value_count = self.defs.len();
        flow::link(&mut shader)?;
        tex::infer_arrays(&mut shader);
        Ok(shader)
    }

    /// Reads nodes up to the line `end`.
    fn body(&mut self, depth: usize, in_loop: bool, end: &str) -> Result<Vec<Node>> {
        if depth > MAX_DEPTH {
            return Err(Error::new(format!("control flow is nested more than {MAX_DEPTH} deep")));
        }
        let mut nodes = Vec::new();
        loop {
            let text = self.next()?;
            let (line, (code, note)) = (self.line, comment(text));
            let (divergent, code) = divergence(code);
            if let Some(label) = code.strip_prefix("block ") {
                if label != format!("b{}:", self.blocks) {
                    return Err(expected(&format!("`block b{}:`", self.blocks), code));
                }
                if let Some(Node::Block(_)) = nodes.last() {
                    // Only the function's empty end block follows another block.
                    return match depth == 0 && self.next()? == end {
                        true => Ok(nodes),
                        false => Err(Error::at(line, "a block must follow an `if` or a loop")),
                    };
                }
                let id = BlockId(self.blocks);
                self.blocks += 1;
                self.grow()?;
                nodes.push(Node::Block(Block { id, line, divergent, preds: Vec::new(), instrs: Vec::new() }));
                continue;
            }
            if code.starts_with("decl_var ") || code.starts_with("preamble ") {
                continue;
            }
            let Some(Node::Block(block)) = nodes.last_mut() else { return Err(expected("a block", text)) };
            if code.starts_with('}') {
                return if code == end { Ok(nodes) } else { Err(expected(&format!("`{end}`"), text)) };
            }
            let last = block.instrs.last().map(|instr| &instr.kind);
            if let Some(InstrKind::Jump(_)) = last {
                return Err(Error::new("nothing may follow a jump"));
            }
            if let Some(condition) = code.strip_prefix("if ") {
                nodes.push(Node::If(self.branch(condition, note, depth, in_loop)?));
            } else if code.trim_end_matches([' ', '{']) == "loop" {
                nodes.push(Node::Loop(Loop { line, divergent, body: self.body(depth + 1, true, "}")? }));
            } else {
                self.grow()?;
                let instr = self.instr(code, note, divergent)?;
                match instr.kind {
                    InstrKind::Phi(_) if !matches!(last, None | Some(InstrKind::Phi(_))) => {
                        return Err(Error::new("a phi must come first in its block"));
                    }
                    InstrKind::Jump(Jump::Break | Jump::Continue) if !in_loop => {
                        return Err(Error::new(format!("`{code}` outside a loop")));
                    }
                    _ => block.instrs.push(instr),
                }
            }
        }
    }

    fn grow(&mut self) -> Result<()> {
        self.size += 1;
        match self.size > MAX_INSTRUCTIONS {
            true => Err(Error::new(format!("a shader may have at most {MAX_INSTRUCTIONS} instructions and blocks"))),
            false => Ok(()),
        }
    }

    fn branch(&mut self, condition: &str, note: &str, depth: usize, in_loop: bool) -> Result<If> {
        let (line, condition) = (self.line, self.source(condition)?);
        if (condition.bits, condition.components) != (1, 1) {
            return Err(Error::new(format!("the condition {} is not one boolean", condition.id)));
        }
        let hint = match note.trim_end_matches([' ', '{']) {
            "flatten" => Some(IfHint::Flatten),
            "don't flatten" => Some(IfHint::DontFlatten),
            "divergent always taken" => Some(IfHint::DivergentAlwaysTaken),
            _ => None,
        };
        let then_body = self.body(depth + 1, in_loop, "} else {")?;
        Ok(If { line, condition, hint, then_body, else_body: self.body(depth + 1, in_loop, "}")? })
    }

    /// The value that a text starts with, which must be defined already.
    fn source(&self, text: &str) -> Result<Def> {
        let id = value_id(text)?;
        self.defs.get(id.index()).copied().flatten().ok_or_else(|| Error::new(format!("{id} is not defined")))
    }

    fn define(&mut self, def: Def) -> Result<()> {
        if self.defs.len() <= def.id.index() {
            self.defs.resize(def.id.index() + 1, None);
        }
        match self.defs[def.id.index()].replace(def) {
            Some(_) => Err(Error::new(format!("{} is defined twice", def.id))),
            None => Ok(()),
        }
    }
}

/// The `%N` that a text starts with.
fn value_id(text: &str) -> Result<ValueId> {
    let digits = text.trim_start().strip_prefix('%').and_then(|rest| rest.split([' ', '.']).next());
    match digits.and_then(|digits| digits.parse().ok()) {
        Some(id) if id < MAX_VALUES => Ok(ValueId(id)),
        Some(_) => Err(Error::new(format!("value numbers must be below {MAX_VALUES}"))),
        None => Err(expected("a value such as `%1`", text)),
    }
}

fn header_line(shader: &mut Shader, key: &str, value: &str) -> Result<()> {
    let size = || number(value).filter(|&size| size <= MAX_MEMORY);
    let bytes = || size().ok_or_else(|| expected(&format!("a size of at most {MAX_MEMORY} bytes"), value));
    match key {
        // Leaving these out keeps every later stage from depending on which shader this is.
        "source_blake3" | "name" | "label" => return Ok(()),
        "shared_size" => shader.shared_size = bytes()?,
        "scratch" => shader.scratch_size = bytes()?,
        "constants" => shader.constant_size = bytes()?,
        "float_controls_execution_mode" => {
            shader.float_mode = FloatMode(number(value).ok_or_else(|| expected("a number", value))?);
        }
        "workgroup_size" => {
            let sizes: Option<Vec<u16>> = value.split(',').map(|size| number(size.trim())).collect();
            let sizes = sizes.and_then(|sizes| <[u16; 3]>::try_from(sizes).ok());
            let fits = |sizes: &[u16; 3]| (1..=MAX_WORKGROUP).contains(&sizes.iter().map(|&s| u64::from(s)).product());
            let what = format!("three sizes with a product from 1 to {MAX_WORKGROUP}");
            shader.workgroup_size = sizes.filter(fits).ok_or_else(|| expected(&what, value))?.map(u32::from);
        }
        _ => {}
    }
    shader.info.push((key.into(), value.into()));
    Ok(())
}
