//! Kernels: small typed s-expressions, for trying the compiler on a few operations.
//!
//! A kernel becomes the text of a fragment shader, and so takes the same parser, pipeline and verifier as a capture.
//! That stage has the thinnest frame: inputs come from registers and varyings, and results leave as colours.
//!
//! ```
//! use shirr::{capture::Gpu, kernel::Kernel};
//! let kernels = Kernel::parse_all("(kernel (uniform u32 a) (divergent u32 b) (iadd (ishl a 3) b))").unwrap();
//! assert!(kernels[0].to_nir(Gpu::Navi21).unwrap().contains(" = ishl "));
//! ```

mod frame;
mod lower;

use symbolic_expressions::Sexp;

pub use frame::body;

use crate::capture::{Capture, Gpu};
use crate::{Error, Result};

/// The deepest nesting. The s-expression parser and the lowering both recurse.
const MAX_DEPTH: u32 = 200;
/// The largest text, in MiB.
const LARGEST_FILE: usize = 16;

/// The key in the header of a kernel's NIR under which its names are, each after its value: `%5 x %6 y`.
pub const NAMES: &str = "kernel_names";

/// One kernel, with its syntax checked and its types not yet.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name that follows `kernel`, if any.
    pub name: Option<String>,
    /// The line that it starts on.
    pub line: u32,
    /// Its declarations and results.
    items: Vec<Sexp>,
    /// It is a bare expression, whose variables declare themselves.
    bare: bool,
}

impl Kernel {
    /// Reads every kernel in a text. `;` starts a comment.
    pub fn parse_all(text: &str) -> Result<Vec<Kernel>> {
        crate::text::check_size(text, LARGEST_FILE, "a file of kernels")?;
        let (mut kernels, mut pending, mut start, mut depth) = (Vec::new(), String::new(), 0, 0);
        for line in crate::text::lines(text) {
            for c in line.text.chars().take_while(|&c| c != ';').chain([' ']) {
                let fail = |message: String| Err(Error::at(line.number, message));
                match c {
                    '(' if depth == MAX_DEPTH => return fail(format!("a kernel may nest at most {MAX_DEPTH} deep")),
                    '(' if depth == 0 => (start, depth) = (line.number, 1),
                    '(' => depth += 1,
                    _ if c.is_whitespace() && depth == 0 => continue,
                    _ if depth == 0 => return fail(format!("expected `(`, found `{}`", c.escape_debug())),
                    ')' => depth -= 1,
                    '"' => return fail("a kernel has no strings".into()),
                    _ if c.is_control() && !c.is_whitespace() => return fail("a kernel has no control codes".into()),
                    _ => {}
                }
                pending.push(if c.is_whitespace() { ' ' } else { c });
                if depth == 0 {
                    kernels.push(Self::new(&std::mem::take(&mut pending), start)?);
                }
            }
        }
        match (depth, kernels.len()) {
            (0, 0) => Err(Error::new("no kernel found")),
            (0, _) => Ok(kernels),
            _ => Err(Error::at(start, "this `(` is never closed")),
        }
    }

    fn new(text: &str, line: u32) -> Result<Self> {
        let sexp = symbolic_expressions::parser::parse_str(text).map_err(|error| Error::at(line, error.to_string()))?;
        let (name, items, bare) = match sexp.list().map_or(&[][..], Vec::as_slice) {
            [Sexp::String(head), Sexp::String(name), rest @ ..] if head == "kernel" => {
                (Some(name.clone()), rest.to_vec(), false)
            }
            [Sexp::String(head), rest @ ..] if head == "kernel" => (None, rest.to_vec(), false),
            _ => (None, vec![sexp], true),
        };
        Ok(Self { name, line, items, bare })
    }

    /// The kernel as bare NIR for a target, with its interface.
    pub fn to_nir(&self, gpu: Gpu) -> Result<String> {
        lower::lower(self, gpu).map_err(|error| error.on_line(self.line))
    }

    /// The kernel as a shader that can be compiled and verified.
    pub fn to_capture(&self, gpu: Gpu) -> Result<Capture> {
        Capture::parse(&self.to_nir(gpu)?, Some(gpu)).map_err(|error| self.blame(error))
    }

    /// Moves an error about the kernel's NIR, whose lines the user has not seen, to the kernel's own line.
    pub fn blame(&self, error: Error) -> Error {
        Error::at(self.line, error.message)
    }
}
