//! The pipeline behind the cache: from an input's path to the contents of its output files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Args;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batch::guarded;
use super::job::{Job, Origin};
use super::logs;
use super::pipeline::{Pipeline, Settings};
use crate::Result;
use crate::capture::{Capture, Gpu};
use crate::run::{Cache, Digest, Measured};
use crate::target::adreno::printed::printed_figures;

/// The limit of the cache that nobody named, in MiB. It holds tens of thousands of results.
const DEFAULT_MIB: u32 = 1024;

/// The options of the cache.
#[derive(Args)]
pub struct Caching {
    /// The folder of the cache [default: `shirr` in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "SHIRR_CACHE")]
    cache: Option<PathBuf>,
    /// Past this size, drop results that were not used for three days [default: 1024, and no limit with --cache]
    #[arg(long, value_name = "MIB", env = "SHIRR_CACHE_SIZE")]
    cache_size: Option<u32>,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
}

impl Caching {
    /// The cache that they name.
    pub fn open(&self) -> Cache {
        let folder = self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("shirr")));
        // A named folder may be shared, and one of its users should not size it for all without asking to.
        let mib = self.cache_size.or(self.cache.is_none().then_some(DEFAULT_MIB));
        Cache::new(folder.filter(|_| !self.no_cache)).within(mib.map(|mib| u64::from(mib) << 20))
    }
}

/// All that is made of a shader.
#[derive(Serialize, Deserialize)]
pub struct Product {
    /// What the journal says of it.
    pub measured: Measured,
    graph: Option<String>,
    assembly: String,
    record: String,
    binary: Vec<u8>,
    /// Why Mesa's code, which the input has, could not be measured.
    warning: Option<String>,
}

impl Product {
    /// The extensions of its files. The binary comes last, so that where there is one, the others belong to it.
    pub const EXTENSIONS: [&str; 4] = ["egraph.json", "asm", "json", "bin"];

    /// The contents of those files.
    pub fn contents(&self) -> [Option<&[u8]>; 4] {
        let graph = self.graph.as_ref().map(String::as_bytes);
        [graph, Some(self.assembly.as_bytes()), Some(self.record.as_bytes()), Some(&self.binary)]
    }
}

/// An item of the cache. A failure is one too, since it would happen again.
#[derive(Serialize, Deserialize)]
struct Item {
    /// Whether the input says which GPU it is for. If not, the item holds only under `--target`.
    names_gpu: bool,
    /// The [`numbering`] of the lines that its error or its warning may name.
    numbering: String,
    product: Result<Product>,
}

/// A digest of the numbers of a capture's lines. In a log they do not follow from its text.
pub fn numbering(capture: &Capture) -> String {
    let lines = capture.sections.iter().flat_map(|section| &section.lines);
    Digest::of(lines.flat_map(|line| line.number.to_le_bytes()).collect::<Vec<_>>()).short()
}

/// A pipeline that compiles nothing twice.
pub struct Cached {
    /// The pipeline itself.
    pub pipeline: Pipeline,
    cache: Cache,
    target: Option<Gpu>,
    /// For each GPU whose compiler loads, the digest of that compiler.
    compilers: BTreeMap<Gpu, Digest>,
    /// What else decides the contents of the files.
    extras: String,
    misses: AtomicUsize,
}

impl Cached {
    /// Fails if some input's compiler does not load, before any file is touched. That is no shader's fault.
    pub fn new(
        settings: &Settings,
        graphs: bool,
        caching: &Caching,
        target: Option<Gpu>,
        jobs: &[Job],
    ) -> Result<Self> {
        logs::require_target(jobs, target)?;
        let pipeline = Pipeline::new(settings).exporting_graphs(graphs);
        let load = |&gpu: &Gpu| (gpu, pipeline.compiler(gpu).and_then(|_| settings.setup.digest(gpu)));
        let wanted = |&&gpu: &&Gpu| target.is_none_or(|target| target == gpu);
        let loaded: BTreeMap<Gpu, Result<Digest>> = Gpu::ALL.par_iter().filter(wanted).map(load).collect();
        // A key that only AMD has is a mistake only if there is an Adreno shader.
        if loaded.values().any(Result::is_err) {
            let fault = |job: &Job| {
                let gpu = guarded(|| job.capture(target)).ok()?.input.gpu;
                loaded[&gpu].clone().err()
            };
            jobs.par_iter().find_map_first(fault).map_or(Ok(()), Err)?;
        }
        let compilers = loaded.into_iter().filter_map(|(gpu, digest)| Some((gpu, digest.ok()?))).collect();
        let cache = if settings.dumps() { Cache::new(None) } else { caching.open() };
        let extras = format!("{}, graphs: {graphs}", pipeline.done());
        Ok(Self { pipeline, cache, target, compilers, extras, misses: AtomicUsize::new(0) })
    }

    /// How many shaders it has had to compile.
    pub fn misses(&self) -> usize {
        self.misses.load(Ordering::Relaxed)
    }

    /// The files for an input.
    pub fn product(&self, job: &Job) -> Result<Product> {
        let text = job.text()?;
        let source = Digest::of(&text);
        let is_logged = matches!(job.origin, Origin::Log(..));
        let key = |compiler: Digest| source.and(compiler.short()).and(&self.extras).and([is_logged.into()]);
        // Trying each GPU's key is quicker than parsing the input to learn which it is for. The text of a log's
        // shader does not show all that is wrong with it.
        let known =
            self.compilers.values().filter(|_| !is_logged).find_map(|&compiler| self.cache.get::<Item>(key(compiler)));
        let item = match known.filter(|item| item.names_gpu || self.target.is_some()) {
            Some(item) => item,
            None => {
                let capture = if is_logged { job.capture(self.target) } else { Capture::parse(&text, self.target) }?;
                self.pipeline.compiler(capture.input.gpu)?;
                let compiler = self.compilers[&capture.input.gpu];
                let numbering = numbering(&capture);
                let make = || Item {
                    names_gpu: capture.section("Device").is_some(),
                    numbering: numbering.clone(),
                    product: guarded(|| self.make(&capture, source, compiler)),
                };
                let item = self.cache.get_or_make(key(compiler), make);
                let is_silent = matches!(item.product, Ok(Product { warning: None, .. }));
                match is_silent || item.numbering == numbering {
                    true => item,
                    false => self.cache.get_or_make(key(compiler).and(&numbering), make),
                }
            }
        };
        if let Ok(Product { warning: Some(warning), .. }) = &item.product {
            log::warn!("{}: no figures for Mesa's code: {warning}", job.path.display());
        }
        item.product
    }

    fn make(&self, capture: &Capture, source: Digest, compiler: Digest) -> Result<Product> {
        self.misses.fetch_add(1, Ordering::Relaxed);
        let (compiled, record) = self.pipeline.run(capture)?;
        let mesa = guarded(|| self.pipeline.mesa_figures(capture));
        Ok(Product {
            warning: mesa.as_ref().err().filter(|_| capture.has_binary()).map(ToString::to_string),
            measured: Measured {
                target: capture.input.gpu,
                stage: capture.input.shader.stage,
                shirr: compiled.figures,
                mesa: mesa.ok().or_else(|| printed_figures(capture).filter(|_| !capture.has_binary())),
                verification: record.verification,
                source: source.short(),
                compiler: compiler.short(),
                code: Digest::of(&compiled.binary).short(),
            },
            graph: compiled.extraction.and_then(|extraction| extraction.graph).map(|graph| graph.to_string()),
            assembly: compiled.assembly,
            record: record.to_json(),
            binary: compiled.binary,
        })
    }
}
