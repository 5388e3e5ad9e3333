//! The pipeline: from a capture's NIR to machine code.

mod best;
mod budgets;
mod building;
mod extraction;
mod grow;
mod options;
mod search;

pub use extraction::Extraction;
pub use options::{Effort, FloatPolicy, Options, PASSES};

use best::Best;
use budgets::Budgets;

use crate::capture::{Family, Gpu, Input};
use crate::cost::{CostModel, Weights};
use crate::flatten::flatten;
use crate::ir::Program;
use crate::rules::{Rules, Vocabulary};
use crate::select::View;
pub use crate::target::Compiled;
use crate::target::{self, Backend, Isa};
use crate::{Error, Result, poles};

/// A shader in the IR, and its back end.
type Opened<'a> = (Program, Box<dyn Backend + 'a>);

/// A compiler for one GPU, with its rules and its cost model. It can compile many shaders at once.
pub struct Compiler {
    gpu: Gpu,
    options: Options,
    isa: Box<dyn Isa>,
    weights: Weights,
    rules: Rules,
}

fn is_switch(weights: &Weights, isa: &dyn Isa, name: &str) -> bool {
    weights.features.contains_key(name) || isa.traits().contains(&name)
}

impl Compiler {
    /// Loads the rules and the cost model.
    pub fn new(gpu: Gpu, options: &Options) -> Result<Self> {
        if let Some(unknown) = options.dump.iter().find(|pass| !PASSES.contains(&pass.as_str())) {
            return Err(Error::new(format!("there is no pass `{unknown}`: choose from {}", PASSES.join(", "))));
        }
        let model = CostModel::new(gpu, options.cost_model.as_deref(), &options.set)?;
        let weights: Weights = model.read()?;
        let isa: Box<dyn Isa> = match gpu.family() {
            Family::Amd => crate::target::amd::isa(gpu, &model)?,
            Family::Adreno => crate::target::adreno::isa(gpu, &model)?,
        };
        let is_switch = |name: &str| is_switch(&weights, &*isa, name);
        let vocabulary = Vocabulary { resolve: &|name| isa.resolve(name), is_switch: &is_switch };
        let rules = Rules::load(isa.family(), &vocabulary, options.rules.as_deref())?;
        Ok(Self { gpu, options: options.clone(), isa, weights, rules })
    }

    /// Whether `(has NAME)` may ask about a name.
    pub fn is_switch(&self, name: &str) -> bool {
        is_switch(&self.weights, self.isa(), name)
    }

    /// The GPU under this compiler's cost model.
    pub fn isa(&self) -> &dyn Isa {
        &*self.isa
    }

    /// Compiles a shader. The result has not been verified.
    pub fn compile(&self, input: &Input) -> Result<Compiled> {
        if input.gpu != self.gpu {
            return Err(Error::new(format!("this shader is for {}, not {}", input.gpu.name(), self.gpu.name())));
        }
        let levels = Budgets::of(self.options.effort);
        let (mut best, mut opened) = (Best::default(), self.open(input)?);
        for (level, &budgets) in levels.iter().enumerate() {
            self.search(&opened, budgets, &mut best)?;
            // The first level with rules also tries selects for short branches, and later levels go on with the winner.
            if level == 1
                && let Some(shader) = self.weights.flatten.and_then(|limits| flatten(&input.shader, limits))
            {
                let (flat, rating) = (self.open(&Input { shader, ..input.clone() })?, best.rating());
                self.search(&flat, budgets, &mut best)?;
                opened = if best.rating() < rating { flat } else { opened };
            }
        }
        best.finish()
    }

    fn open(&self, input: &Input) -> Result<Opened<'_>> {
        let exact = self.options.float == FloatPolicy::Exact;
        let protected = if exact { None } else { poles::protect(&input.shader) };
        let opened = self
            .isa
            .open(protected.map(|shader| Input { shader, ..input.clone() }).as_ref().unwrap_or(input), exact)?;
        self.dump("import", || opened.0.to_string());
        Ok(opened)
    }

    /// Searches at one level of effort. Only a fault of the rules is an error: other failures go to `best`.
    fn search(&self, (program, backend): &Opened, budgets: Budgets, best: &mut Best) -> Result<()> {
        let (compiler, backend, seed) = (self, &**backend, 0);
        let (graph, hints) = grow::Grower { compiler, program, backend, seed }.graph(budgets)?;
        let search = search::Search { compiler, program, backend, seed };
        match search.select(View { program, graph: &graph }, &hints, budgets) {
            Ok((_, candidates)) => search.build(candidates.iter().map(|pair| &pair.0), budgets, best),
            Err(error) => best.fail(error),
        }
        Ok(())
    }

    fn dump(&self, pass: &str, text: impl FnOnce() -> String) {
        if self.options.dump.iter().any(|wanted| wanted == pass) {
            eprintln!("--- after {pass}\n{}", text());
        }
    }

    /// The cost model's objective for a finished program. Lower is better.
    fn rate(&self, figures: &target::Figures) -> f64 {
        let term =
            |(name, weight): (&String, &f64)| weight * figures.get(name.as_str()).map_or(0.0, |&figure| figure as f64);
        self.weights.objective.iter().map(term).sum()
    }
}
