//! SPIR-V and GLSL as inputs.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs};

use clap::Args;
use clap::builder::PossibleValuesParser;
use tempfile::{NamedTempFile, TempPath};

use super::job::{Job, Origin};
use super::{files, logs};
use crate::capture::Gpu;
use crate::driver::{self, Driver, Format, Glsl, Install, Placed, Request, Shader, State};
use crate::run::Setup;
use crate::{Error, Map, Result, Set, text};

/// The extension of the captures that a run keeps. No search of a folder takes it for an input.
const KEPT_EXTENSION: &str = "mesa.txt";

/// The options that say how Mesa is to compile SPIR-V and GLSL.
#[derive(Args, Default)]
#[command(next_help_heading = "SPIR-V and GLSL")]
pub struct Capturing {
    /// The entry point, where a module has several; repeat it for more of them
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// Set a specialization constant, by its name or its number
    #[arg(long, value_name = "NAME=VALUE", value_parser = Setup::assignment)]
    spec: Vec<(String, String)>,
    /// Link a vertex and a fragment shader: the two that are given, or else each NAME.vert with its NAME.frag
    #[arg(long)]
    link: bool,
    /// The format of one colour target, or of all [default: R8G8B8A8_UNORM, _UINT or _SINT]
    #[arg(long, value_name = "[N=]FORMAT")]
    color_format: Vec<Placed>,
    /// The format of one vertex attribute, or of all [default: 32 bits for each component]
    #[arg(long, value_name = "[N=]FORMAT")]
    vertex_format: Vec<Placed>,
    /// The format of the depth target, or `none` [default: D32_SFLOAT]
    #[arg(long, value_name = "FORMAT")]
    depth_format: Option<Format>,
    /// Samples in a pixel [default: 1]
    #[arg(long, value_name = "N")]
    samples: Option<u32>,
    /// Lanes in a wave [default: the driver's choice]
    #[arg(long, value_name = "N")]
    wave_size: Option<u32>,
    /// The stage of GLSL whose name does not end in one
    #[arg(long, value_parser = PossibleValuesParser::new(driver::STAGES))]
    stage: Option<String>,
    /// Define a macro for GLSL
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// A folder to search for GLSL's #include
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A Mesa's prefix or build folder [default: $SHIRR_MESA, that of `shirr get-mesa`, or the system's]
    #[arg(long, value_name = "DIR")]
    mesa: Option<PathBuf>,
    /// Set a variable for the driver, such as RADV_DEBUG=nongg; it sees no others
    #[arg(long, value_name = "KEY=VALUE", value_parser = Setup::assignment)]
    mesa_env: Vec<(String, String)>,
}

/// What all the shaders of a command share.
#[derive(Debug)]
struct Shared {
    driver: Driver,
    glsl: Glsl,
    state: State,
    /// Whether there is only one pipeline, so that an option which does not fit it is a mistake.
    is_single: bool,
    warned: Mutex<Set<String>>,
}

/// A file, and an entry point in it.
type Entry = (PathBuf, Option<String>);

/// A shader that is captured when it is first needed.
#[derive(Debug)]
pub struct Source {
    shared: Arc<Shared>,
    own: Entry,
    partner: Result<Option<Entry>>,
    /// Where its capture is to stay.
    pub keep: Option<PathBuf>,
    /// The capture, on disk so that any number fit in memory.
    captured: OnceLock<Result<TempPath>>,
}

impl Source {
    /// Has Mesa compile it, and brings a file up to date with the capture. A failure removes that file, which would
    /// otherwise be taken for the capture of this version of the shader.
    pub fn capture_to(&self, file: Option<&Path>) -> Result<String> {
        let text = self.capture();
        if let Some(path) = file {
            let bytes = text.as_ref().ok().map(String::as_bytes);
            files::replace(path, bytes).map_err(|error| Error::from(error).in_file(path))?;
        }
        text
    }

    fn capture(&self) -> Result<String> {
        let Shared { driver, glsl, state, is_single, warned } = &*self.shared;
        let load = |(path, entry): &Entry| -> Result<Shader> {
            Ok(Shader { name: path.to_string_lossy().into(), words: driver.load(path, glsl)?, entry: entry.clone() })
        };
        let shader = load(&self.own)?;
        let partner = self.partner.clone()?.as_ref().map(load).transpose()?;
        let captured = driver.capture(&Request { shader, partner, state: state.clone() })?;
        for stray in captured.strays {
            if *is_single {
                return Err(Error::new(stray));
            } else if warned.lock().expect("inserting does not panic").insert(stray.clone()) {
                log::warn!("{}: {stray}; the option applies to the shaders that it fits", self.own.0.display());
            }
        }
        Ok(captured.text)
    }

    /// The text of its capture.
    pub fn text(&self) -> Result<String> {
        let store = || {
            let text = self.capture_to(self.keep.as_deref())?;
            let file = NamedTempFile::new()?.into_temp_path();
            fs::write(&file, text)?;
            Ok(file)
        };
        text::read(self.captured.get_or_init(store).as_ref().map_err(Clone::clone)?)
    }
}

impl Capturing {
    /// The jobs for inputs of any kind. With a run's folder, the captures of SPIR-V and GLSL are kept there.
    pub fn jobs(&self, paths: &[PathBuf], target: Option<Gpu>, run: Option<&Path>) -> Result<Vec<Job>> {
        let found = files::find(paths, &[files::is_capture, is_named_as_shader])?;
        let is_shader = |job: &Job| self.stage.is_some() || is_shader(&job.path);
        let inputs = self.attach(found, is_shader, target, run)?;
        let (count, mut jobs) = (inputs.len(), logs::expand(inputs));
        if jobs.len() > count {
            files::separate(&mut jobs);
        }
        Ok(jobs)
    }

    /// The jobs for inputs that are all SPIR-V or GLSL.
    pub fn shaders(&self, paths: &[PathBuf], target: Option<Gpu>) -> Result<Vec<Job>> {
        self.attach(files::find(paths, &[is_named_as_shader])?, |_| true, target, None)
    }

    fn attach(
        &self,
        found: Vec<Job>,
        is_shader: impl Fn(&Job) -> bool,
        target: Option<Gpu>,
        run: Option<&Path>,
    ) -> Result<Vec<Job>> {
        let (mut jobs, mut entries) = (Vec::new(), Vec::<(usize, Entry)>::new());
        for mut job in found {
            if has_sibling(&job.path) {
                job.stem = job.path.file_name().unwrap_or_default().into();
            }
            let names: Vec<Option<&String>> = match is_shader(&job) {
                false => Vec::new(),
                true if self.entry.is_empty() => vec![None],
                true => self.entry.iter().map(Some).collect(),
            };
            for &name in &names {
                entries.push((jobs.len(), (job.path.clone(), name.cloned())));
                let label = name.filter(|_| names.len() > 1).map(|it| it.replace(|c: char| !c.is_alphanumeric(), "_"));
                jobs.push(Job::new(
                    &job.path,
                    label.map_or(job.stem.clone(), |it| files::with_extension(&job.stem, &it)),
                ));
            }
            jobs.extend(names.is_empty().then_some(job));
        }
        files::separate(&mut jobs);
        let Some((first, _)) = entries.first() else {
            return match self.is_for_the_pipeline() {
                true => {
                    Err(Error::new("the options for SPIR-V and GLSL cannot change a capture, and no input is either"))
                }
                false => Ok(jobs),
            };
        };

        let no_target =
            || Error::new("SPIR-V and GLSL name no GPU: give one with --target").in_file(&jobs[*first].path);
        let shared = Arc::new(self.shared(target.ok_or_else(no_target)?, entries.len())?);
        let partners = self.partners(&entries.iter().map(|(_, entry)| entry).collect::<Vec<_>>());
        for ((at, own), partner) in entries.into_iter().zip(partners) {
            let keep = run.map(|folder| files::with_extension(&folder.join(&jobs[at].stem), KEPT_EXTENSION));
            let source = Source { shared: shared.clone(), own, partner, keep, captured: OnceLock::new() };
            jobs[at].origin = Origin::Shader(Arc::new(source));
        }
        let kept = jobs.iter().map(Job::text_file).zip(&jobs).filter(|(file, job)| *file != job.path);
        files::spare_inputs(&jobs, &[KEPT_EXTENSION], kept.map(|(file, _)| file.into()))?;
        Ok(jobs)
    }

    /// Whether an option is given that would change a shader's code.
    fn is_for_the_pipeline(&self) -> bool {
        let lists = [self.entry.len(), self.spec.len(), self.color_format.len(), self.vertex_format.len()];
        lists.into_iter().chain([self.define.len(), self.mesa_env.len()]).any(|length| length > 0)
            || self.link
            || self.depth_format.is_some()
            || self.samples.or(self.wave_size).is_some()
    }

    fn shared(&self, gpu: Gpu, shaders: usize) -> Result<Shared> {
        let folder = self.mesa.clone().or(env::var_os("SHIRR_MESA").map(PathBuf::from));
        let install = Install::find(gpu, folder.as_deref())?;
        log::info!("capturing with {}", install.library().display());
        Ok(Shared {
            driver: Driver { gpu, install, server: env::current_exe()?, environment: self.mesa_env.clone() },
            glsl: Glsl {
                stage: self.stage.clone(),
                defines: self.define.clone(),
                includes: self.include.clone(),
                linked: self.link,
            },
            state: State {
                constants: self.spec.clone(),
                colors: self.color_format.clone(),
                attributes: self.vertex_format.clone(),
                depth: self.depth_format,
                samples: self.samples,
                wave_size: self.wave_size,
            },
            is_single: shaders <= 1 + usize::from(self.link),
            warned: Mutex::default(),
        })
    }

    /// What each shader is linked with.
    fn partners(&self, entries: &[&Entry]) -> Vec<Result<Option<Entry>>> {
        let family = |(path, _): &Entry| match entries.len() {
            2 => PathBuf::new(),
            _ => path.with_file_name(path.file_name().unwrap_or_default().to_string_lossy().replace(".vert", ".frag")),
        };
        let mut families: Map<PathBuf, Vec<usize>> = Map::default();
        for (at, entry) in entries.iter().enumerate() {
            families.entry(family(entry)).or_default().push(at);
        }
        let partner = |(at, entry): (usize, &&Entry)| match families[&family(entry)][..] {
            _ if !self.link || entries.len() != 2 && is_named_as_compute(&entry.0) => Ok(None),
            [a, b] => Ok(Some(entries[a + b - at].clone())),
            _ => Err(Error::new("--link finds no one partner for it: give two shaders, or NAME.vert and NAME.frag")),
        };
        entries.iter().enumerate().map(partner).collect()
    }
}

fn is_named_as_shader(path: &Path) -> bool {
    driver::stage_of(path).is_some() || driver::is_spirv(path, &[])
}

/// `a.comp`, `a.comp.glsl` or `a.comp.spv`.
fn is_named_as_compute(path: &Path) -> bool {
    [path, &path.with_extension("")].into_iter().any(|path| driver::stage_of(path) == Some("comp"))
}

/// Whether a file that is named outright is SPIR-V or GLSL.
fn is_shader(path: &Path) -> bool {
    let mut start = [0; 4];
    // Reading a pipe here would take its bytes from whoever reads it next.
    let is_read = path.is_file() && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_named_as_shader(path) || driver::is_glsl(path) || is_read && driver::is_spirv(path, &start)
}

/// Whether GLSL lies beside another stage of the same name, as `a.vert` does beside `a.frag`. The two would have one stem,
/// in one command or in two.
fn has_sibling(path: &Path) -> bool {
    let own = driver::STAGES.into_iter().find(|stage| path.extension() == Some(stage.as_ref()));
    own.is_some_and(|own| driver::STAGES.iter().any(|&stage| stage != own && path.with_extension(stage).exists()))
}
