//! The pipeline: from a capture's NIR to machine code.

mod bench;
mod best;
mod budgets;
mod building;
mod grow;
mod options;
mod search;
mod trace;

pub use bench::Bench;
pub use options::{Effort, FloatPolicy, Options, PASSES};
pub use trace::{Kept, Trace};

use best::Best;
use budgets::Budgets;
use search::{Candidate, Selected};

use crate::capture::{Family, Gpu, Input};
use crate::cost::{CostModel, Weights};
use crate::egraph::Graph;
use crate::flatten::flatten;
use crate::ir::Program;
use crate::refactor::Hint;
use crate::rules::{Names, Rules, Vocabulary, Watch};
pub use crate::select::Extraction;
use crate::select::View;
pub use crate::target::Compiled;
use crate::target::{self, Backend, Isa};
use crate::{Error, Result, poles};

/// A shader in the IR, and its back end.
type Opened<'a> = (Program, Box<dyn Backend + 'a>);

/// One search of a compilation.
#[derive(Clone, Copy, Default, PartialEq)]
struct Stage {
    /// The level of effort.
    level: usize,
    /// Whether it is of the shader with selects for its short branches.
    flat: bool,
    /// What an experiment adds to the seed of the options.
    trial: u64,
}

/// A compiler for one GPU, with its rules and its cost model. It can compile many shaders at once.
pub struct Compiler {
    gpu: Gpu,
    options: Options,
    isa: Box<dyn Isa>,
    weights: Weights,
    rules: Rules,
    without: Names,
    phases: Vec<Names>,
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
            Family::Amd if options.drop_in => {
                return Err(Error::new(format!("--drop-in is for a750: the driver of {gpu} loads no overrides")));
            }
            Family::Adreno if options.drop_in => crate::target::adreno::drop_in_isa(&model)?,
            Family::Amd => crate::target::amd::isa(gpu, &model)?,
            Family::Adreno => crate::target::adreno::isa(gpu, &model)?,
        };
        let is_switch = |name: &str| is_switch(&weights, &*isa, name);
        let vocabulary = Vocabulary { resolve: &|name| isa.resolve(name), is_switch: &is_switch };
        let rules = Rules::load(Some(gpu.family()), &vocabulary, options.rules.as_deref())?;
        let (without, phases) = (rules.select(&options.without)?, rules.phases(&options.greedy)?);
        Ok(Self { gpu, options: options.clone(), isa, weights, rules, without, phases })
    }

    /// Whether `(has NAME)` may ask about a name.
    pub fn is_switch(&self, name: &str) -> bool {
        is_switch(&self.weights, self.isa(), name)
    }

    /// The GPU under this compiler's cost model.
    pub fn isa(&self) -> &dyn Isa {
        &*self.isa
    }

    /// Its rules.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Its options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Compiles a shader. The result has not been verified.
    pub fn compile(&self, input: &Input) -> Result<Compiled> {
        self.stages(input, &mut |opened, stage, best| self.search(opened, stage, Graph::new(&opened.0), best).map(drop))
    }

    /// Has `search` run each stage of the effort, and returns the best program that it offers.
    fn stages(
        &self,
        input: &Input,
        search: &mut dyn FnMut(&Opened, Stage, &mut Best) -> Result<()>,
    ) -> Result<Compiled> {
        let (mut best, mut opened, mut flat) = (Best::default(), self.open(input)?, false);
        for level in 0..Budgets::of(self.options.effort).len() {
            search(&opened, Stage { level, flat, trial: 0 }, &mut best)?;
            // The first level with rules also tries selects for short branches, and later levels go on with the winner.
            if level == 1
                && let Some(flattened) = self.open_flat(input)?
            {
                let rating = best.rating();
                search(&flattened, Stage { level, flat: true, trial: 0 }, &mut best)?;
                if best.rating() < rating {
                    (opened, flat) = (flattened, true);
                }
            }
        }
        best.finish()
    }

    fn open(&self, input: &Input) -> Result<Opened<'_>> {
        if input.gpu != self.gpu {
            return Err(Error::new(format!("this shader is for {}, not {}", input.gpu.name(), self.gpu.name())));
        }
        let exact = self.options.float == FloatPolicy::Exact;
        let protected = if exact { None } else { poles::protect(&input.shader) };
        let opened = self
            .isa
            .open(protected.map(|shader| Input { shader, ..input.clone() }).as_ref().unwrap_or(input), exact)?;
        self.dump("import", || opened.0.to_string());
        Ok(opened)
    }

    /// The shader with selects for its short branches, if it has any.
    fn open_flat(&self, input: &Input) -> Result<Option<Opened<'_>>> {
        let shader = self.weights.flatten.and_then(|limits| flatten(&input.shader, limits));
        shader.map(|shader| self.open(&Input { shader, ..input.clone() })).transpose()
    }

    /// Searches at one level of effort, from the graph of the program. Only a fault of the rules is an error: other
    /// failures go to `best`.
    fn search(
        &self,
        opened: &Opened,
        stage: Stage,
        graph: Graph,
        best: &mut Best,
    ) -> Result<(Graph, Option<Selected>)> {
        let (graph, selected) = self.extract(opened, stage, graph, &mut Watch::default())?;
        let selected = selected.map_err(|error| best.fail(error)).ok();
        if let Some((_, candidates)) = &selected {
            self.build(opened, stage, candidates.iter().map(|pair| &pair.0), best);
        }
        Ok((graph, selected))
    }

    fn grow(&self, opened: &Opened, stage: Stage, graph: Graph, watch: &mut Watch) -> (Graph, Vec<Hint>) {
        let (budgets, search) = self.searcher(opened, stage);
        watch.without.extend(&self.without);
        grow::Grower { compiler: self, opened, budgets, seed: search.seed, watch }.grow(graph)
    }

    /// A shader's program as it is given, and its lowered e-graph at the last level of effort.
    pub fn saturated(&self, input: &Input) -> Result<(Program, Graph)> {
        let (opened, stage) = (self.open(input)?, Stage { level: self.options.effort as usize, flat: false, trial: 0 });
        let (graph, _) = self.grow(&opened, stage, Graph::new(&opened.0), &mut Watch::default());
        Ok((opened.0, graph))
    }

    /// The first half of a search: the lowered graph, and its extractions or why it has none.
    fn extract(
        &self,
        opened: &Opened,
        stage: Stage,
        graph: Graph,
        watch: &mut Watch,
    ) -> Result<(Graph, Result<Selected>)> {
        let (budgets, search) = self.searcher(opened, stage);
        let (graph, hints) = self.grow(opened, stage, graph, watch);
        let selected = match graph.contradiction() {
            None => search.select(View { program: &opened.0, graph: &graph }, &hints, budgets),
            Some((a, b)) if self.options.float == FloatPolicy::Exact => {
                return Err(Error::new(format!("the rules make {a:#x} equal to {b:#x}, so one of them is wrong")));
            }
            // Rules that may round or lose the sign of zero can do this without being wrong.
            Some((a, b)) => {
                let error = Error::new(format!("the rules make {a:#x} equal to {b:#x}, so this e-graph is not used"));
                log::warn!("{error}");
                Err(error)
            }
        };
        Ok((graph, selected))
    }

    /// The second half: the back end.
    fn build<'c>(
        &self,
        opened: &Opened,
        stage: Stage,
        candidates: impl Iterator<Item = &'c Candidate>,
        best: &mut Best,
    ) {
        let (budgets, search) = self.searcher(opened, stage);
        search.build(candidates, budgets, best);
    }

    fn searcher<'a>(&'a self, (program, backend): &'a Opened, stage: Stage) -> (Budgets, search::Search<'a>) {
        // A search numbers its runs on from its seed, so seeds lie far apart.
        let seed = (u64::from(self.options.seed) + stage.trial) << 16;
        let search = search::Search { compiler: self, program, backend: &**backend, seed };
        (Budgets::of(self.options.effort)[stage.level].for_size(program.values.len()), search)
    }

    /// Whether `(has NAME)` holds for a shader.
    fn has(&self, (_, backend): &Opened, name: &str) -> bool {
        self.weights.features.get(name).copied().unwrap_or_else(|| backend.has(name))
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
