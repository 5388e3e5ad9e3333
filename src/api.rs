//! The library's interface. Whatever may recurse or panic runs through [`on_deep_stack`].

use std::fmt;
use std::path::{Path, PathBuf};

use crate::capture::Capture;
use crate::guard::on_deep_stack;
use crate::kernel::Kernel;
use crate::run::pipeline::Pipeline;
use crate::run::record::Record;
use crate::target::Compiled;
use crate::{Error, Explanation, Figures, Gpu, Options, Result, Verification, drop_in, explain, verify};

/// A shader for one GPU: a capture, bare NIR or a kernel.
#[derive(Clone, Debug)]
pub struct Shader {
    capture: Capture,
    origin: Origin,
}

/// Where an error about a shader should point.
#[derive(Clone, Debug)]
enum Origin {
    Text,
    File(PathBuf),
    Kernel(Kernel),
}

impl Shader {
    /// Reads a capture, or bare NIR. Bare NIR needs `target`, and a capture must agree with it if it is given.
    pub fn read(path: impl AsRef<Path>, target: Option<Gpu>) -> Result<Self> {
        let path = path.as_ref();
        on_deep_stack(|| Ok(Self { capture: Capture::read(path, target)?, origin: Origin::File(path.into()) }))
    }

    /// Parses the text of a file that [`Shader::read`] would take.
    ///
    /// ```
    /// # use shirr::{Gpu, Shader};
    /// let text = std::fs::read_to_string("examples/vega10/outline.frag.capture")?;
    /// assert_eq!(Shader::parse(&text, None)?.gpu(), Gpu::Vega10);
    /// let error = Shader::parse(&text, Some(Gpu::A750)).unwrap_err();
    /// assert_eq!(error.message, "this is a capture for vega10, not for a750");
    /// # Ok::<(), shirr::Error>(())
    /// ```
    pub fn parse(text: &str, target: Option<Gpu>) -> Result<Self> {
        on_deep_stack(|| Ok(Self { capture: Capture::parse(text, target)?, origin: Origin::Text }))
    }

    /// Parses one kernel, as `shirr opt` does.
    ///
    /// ```
    /// # use shirr::{Gpu, Shader};
    /// assert!(Shader::kernel("(fadd a b)", Gpu::A750).is_ok());
    /// assert_eq!(Shader::kernel("(fadd a b)\n(fneg a)", Gpu::A750).unwrap_err().line, Some(2));
    /// ```
    pub fn kernel(text: &str, target: Gpu) -> Result<Self> {
        on_deep_stack(|| {
            let mut kernels = Kernel::parse_all(text)?;
            if let Some(second) = kernels.get(1) {
                return Err(Error::at(second.line, "a second kernel starts here, and a shader is one"));
            }
            let kernel = kernels.remove(0);
            Ok(Self { capture: kernel.to_capture(target)?, origin: Origin::Kernel(kernel) })
        })
    }

    /// The GPU that it is for.
    pub fn gpu(&self) -> Gpu {
        self.capture.input.gpu
    }

    /// Runs a binary against this shader, under the launch state in `record`, which is the text of its `STEM.json`.
    /// Another `seed` gives other inputs. The error names the first wrong result.
    pub fn verify(&self, binary: &[u8], record: &str, seed: u64) -> Result<Verification> {
        let record = on_deep_stack(|| Record::parse(record))?;
        if record.target != self.gpu() {
            return Err(Error::new(format!("this is a binary for {}, not for {}", record.target, self.gpu())));
        }
        let options = verify::Options { seed, ..record.verify_options() };
        self.work(|| verify::verify(&self.capture.input, binary, &record.launch, options))
    }

    fn work<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        on_deep_stack(work).map_err(|error| match &self.origin {
            Origin::Text => error,
            Origin::File(path) => error.in_file(path),
            Origin::Kernel(kernel) => kernel.blame(error),
        })
    }
}

/// Compiles shaders for any GPU under one set of [`Options`]. Threads may share it.
///
/// It loads a GPU's rules and cost model when a shader first needs them, and reports any fault in them then.
pub struct Compiler(Pipeline);

impl Compiler {
    /// A compiler under these options.
    pub fn new(options: Options) -> Self {
        Self(Pipeline::verifying(options))
    }

    /// Compiles a shader and verifies the result. Code that fails verification is an error.
    pub fn compile(&self, shader: &Shader) -> Result<Program> {
        self.loaded(shader)?;
        let (compiled, record) = shader.work(|| self.0.run(&shader.capture))?;
        if record.drop_in.is_some() {
            shader.work(|| drop_in::check_against_mesa(&shader.capture, &compiled.assembly))?;
        }
        let verification = record.verification.expect("this pipeline verifies");
        Ok(Program { compiled, record: record.to_json(), verification })
    }

    /// The figures of Mesa's own code, measured as a [`Program`]'s are. There are none if the shader came without it.
    pub fn mesa_figures(&self, shader: &Shader) -> Result<Option<Figures>> {
        self.loaded(shader)?;
        shader.capture.has_binary().then(|| shader.work(|| self.0.mesa_figures(&shader.capture))).transpose()
    }

    /// Says rule by rule why a shader's result is cheaper than instruction selection alone, as `shirr explain` does.
    pub fn explain(&self, shader: &Shader) -> Result<Explanation> {
        let compiler = self.loaded(shader)?;
        shader.work(|| explain::explain(compiler, &shader.capture.input))
    }

    /// A fault in the rules or the cost model is not the shader's, so it is found apart from the shader's work.
    fn loaded(&self, shader: &Shader) -> Result<&crate::compile::Compiler> {
        on_deep_stack(|| self.0.compiler(shader.gpu()))
    }
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}

/// A compiled shader that has passed verification.
#[derive(Clone, Debug)]
pub struct Program {
    compiled: Compiled,
    record: String,
    verification: Verification,
}

impl Program {
    /// The machine code, then any constant data: the contents of `STEM.bin`.
    pub fn binary(&self) -> &[u8] {
        &self.compiled.binary
    }

    /// The same as text: the contents of `STEM.asm`.
    pub fn assembly(&self) -> &str {
        &self.compiled.assembly
    }

    /// Its figures and the launch state that a driver needs, as JSON: the contents of `STEM.json`.
    pub fn record(&self) -> &str {
        &self.record
    }

    /// Its statistics by name.
    pub fn figures(&self) -> &Figures {
        &self.compiled.figures
    }

    /// How thoroughly it was checked.
    pub fn verification(&self) -> Verification {
        self.verification
    }
}
