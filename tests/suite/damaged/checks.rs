//! One check for each kind of input, which both the suite and the fuzzer in `fuzz/` call.
//!
//! A check reads any bytes as shirr would, and then uses what it has read, since a parser's fault often shows only
//! there. It may return any error. It must not panic, hang or take much memory.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use serde_json::Value;
use shirr::capture::{Capture, Family, Gpu, Input, Log};
use shirr::compile::{Compiler, Options};
use shirr::cost::CostModel;
use shirr::egraph::Graph;
use shirr::extract::{Serialized, greedy, solve};
use shirr::kernel::Kernel;
use shirr::launch::Launch;
use shirr::mesa::MesaRule;
use shirr::report::Report;
use shirr::rules::{self, Budget, Context, RuleSet, Vocabulary};
use shirr::run::record::Record;
use shirr::run::{Run, Setup};
use shirr::sweep::Experiment;
use shirr::{Error, Result, driver, prove, target, text, verify};

pub type Check = fn(&[u8]) -> Result<()>;

/// The checks, by the names that `scripts/fuzz` and the folders of `tests/damaged/` give them.
pub const TARGETS: [(&str, Check); 7] = [
    ("kernel", kernel),
    ("rules", rules),
    ("model", model),
    ("stored", stored),
    ("capture", capture),
    ("log", log),
    ("spirv", driver::reflect),
];

fn compiler(gpu: Gpu) -> &'static Compiler {
    static ALL: LazyLock<[Compiler; 3]> =
        LazyLock::new(|| Gpu::ALL.map(|gpu| Compiler::new(gpu, &Options::default()).unwrap()));
    &ALL[gpu as usize]
}

/// Does some work for each GPU, and gives the first error if it succeeds for none.
fn for_any(work: impl Fn(Gpu) -> Result<()>) -> Result<()> {
    Gpu::ALL.map(work).into_iter().reduce(|first, next| first.or_else(|error| next.or(Err(error)))).unwrap()
}

/// A shader's first e-graph.
fn import(input: &Input) -> Result<Graph> {
    Ok(Graph::new(&compiler(input.gpu).isa().open(input, false)?.0))
}

/// Kernels, as far as our IR.
fn kernel(bytes: &[u8]) -> Result<()> {
    Kernel::parse_all(&text::decode(bytes))?.iter().try_for_each(|kernel| {
        for_any(|gpu| {
            let input = Capture::parse(&kernel.to_nir(gpu)?, Some(gpu)).expect("a kernel's NIR is sound").input;
            import(&input).map(drop)
        })
    })
}

/// A rule file, whose rules are then applied. A JSON object is a rule of Mesa's, as the importer gets it from Python.
fn rules(bytes: &[u8]) -> Result<()> {
    static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
        let kernels = Kernel::parse_all(include_str!("../../damaged/operations.sexp")).unwrap();
        import(&kernels[0].to_capture(Gpu::Navi21).unwrap().input).unwrap()
    });
    let mut text = text::decode(bytes).into_owned();
    if text.starts_with('{') {
        let rule: MesaRule = serde_json::from_str(&text).map_err(|error| Error::new(error.to_string()))?;
        text = rule.convert().map_err(Error::new)?.join("\n");
    }
    if let Ok(lines) = rules::parse(&text, &Vocabulary::ALGEBRA) {
        lines.iter().flat_map(|line| &line.1).for_each(|rule| _ = prove::is_well_typed(rule));
    }
    for_any(|gpu| {
        let (compiler, mut set) = (compiler(gpu), RuleSet::default());
        let vocabulary =
            Vocabulary { resolve: &|name| compiler.isa().resolve(name), is_switch: &|name| compiler.is_switch(name) };
        rules::parse(&text, &vocabulary)?.into_iter().flat_map(|line| line.1).for_each(|rule| set.push(rule));
        if !set.rules().is_empty() {
            let context = Context { has: &|_| true, readers: &Default::default() };
            set.saturate(
                &mut GRAPH.clone(),
                &context,
                Budget { rounds: 2, nodes: 300, matches_per_node: 4 },
                &mut Default::default(),
            );
        }
        Ok(())
    })
}

/// An experiment, lines of `--set KEY=VALUE`, or a cost model. Form feeds part a model into the files `0`, `1` and so on.
fn model(bytes: &[u8]) -> Result<()> {
    let source = text::decode(bytes);
    let used = |gpu: Gpu, model: CostModel| {
        _ = model.to_string();
        match gpu.family() {
            Family::Amd => target::amd::isa(gpu, &model).map(drop),
            Family::Adreno => target::adreno::isa(gpu, &model).map(drop),
        }
    };
    let with_keys = |keys: &[(String, String)]| for_any(|gpu| used(gpu, CostModel::new(gpu, None, keys)?));
    if source.contains("[[point]]") {
        return Experiment::parse(&source)?.points.iter().try_for_each(|point| with_keys(&point.set));
    } else if source.starts_with("--set ") {
        let keys = source.lines().map(|line| Setup::assignment(line.trim_start_matches("--set ")).map_err(Error::new));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        _ = Experiment::grid(&keys);
        return with_keys(&keys);
    }
    let folder = tempfile::tempdir()?;
    for (number, part) in source.split('\x0c').enumerate().take(100) {
        // A check reads no file but its own.
        if text::toml::<Value>(part).is_ok_and(|table| table["extends"].to_string().contains('/')) {
            return Ok(());
        }
        fs::write(folder.path().join(number.to_string()), part)?;
    }
    let first = folder.path().join("0");
    let read = for_any(|gpu| used(gpu, CostModel::new(gpu, Some(&first), &[])?));
    read.map_err(|error| Error { file: error.file.and_then(|path| Some(path.file_name()?.into())), ..error })
}

/// A serialized e-graph, `run.jsonl`, or `STEM.json` with a zero byte and then its binary.
fn stored(bytes: &[u8]) -> Result<()> {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let text = text::decode(parts.next().unwrap_or_default());
    if let Some(binary) = parts.next() {
        let record = Record::parse(&text)?;
        machine_code(record.target, binary, &record.launch)
    } else if text.contains("\"nodes\"") {
        let graph = Serialized::parse(&text)?;
        let start = greedy(&graph.problem, |_| 1.0).expect("a graph that was read is solvable");
        graph.chosen(&solve(&graph.problem, &start, 2000).solution).for_each(|(_, node)| _ = graph.equation(node));
        Ok(())
    } else {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, bytes)?;
        let run = Run::read(file.path()).map_err(|error| Error { file: None, ..error })?;
        for report in [Report::new(None, &run, None), Report::new(Some(&run), &run, None)] {
            _ = (report.to_string(), report.to_csv(), report.to_html(&BTreeMap::new()));
        }
        Ok(())
    }
}

/// The emulator's decoder and the compiler's.
fn machine_code(gpu: Gpu, binary: &[u8], launch: &Launch) -> Result<()> {
    let figures = compiler(gpu).isa().figures(binary, launch);
    let decoded = match launch {
        Launch::Amd(launch) => verify::amd::Program::decode(binary, launch).map(drop),
        Launch::Adreno(launch) => verify::adreno::Program::decode(binary, launch).map(drop),
    };
    figures.and(decoded.map_err(|fault| Error::new(fault.to_string())))
}

/// A capture's shader as far as our IR, and Mesa's code with its launch state and its figures.
fn shader(capture: &Capture) -> Result<()> {
    let imported = import(&capture.input).map(drop);
    _ = (capture.listing(), target::adreno::printed::printed_figures(capture));
    if !capture.has_binary() {
        return imported;
    }
    let mesa = verify::mesa_binary(capture);
    imported.and(mesa.and_then(|(binary, launch)| machine_code(capture.input.gpu, &binary, &launch)))
}

/// A capture, or bare NIR.
fn capture(bytes: &[u8]) -> Result<()> {
    let text = text::decode(bytes);
    let read = |target| shader(&Capture::parse(&text, target)?);
    if text.contains("=== Device") { read(None) } else { for_any(|gpu| read(Some(gpu))) }
}

/// A log, and each of its shaders.
fn log(bytes: &[u8]) -> Result<()> {
    _ = Log::is_log(&text::decode(bytes));
    let log = Log::read(bytes)?;
    _ = log.remarks();
    log.shaders.iter().map(|found| for_any(|gpu| shader(&log.capture(found, Some(gpu))?))).fold(Ok(()), Result::and)
}
