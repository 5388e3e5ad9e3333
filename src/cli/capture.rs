//! `shirr capture`, the child process that it starts, and `shirr get-mesa`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::job::{Job, Origin};
use super::record::FORMAT;
use super::source::Capturing;
use super::{Common, Output, batch, files};
use crate::{Error, Result, driver};

const EXTENSION: &str = "capture";

/// The arguments of `shirr capture`.
#[derive(Args)]
pub struct Arguments {
    /// SPIR-V or GLSL, or folders to search for *.spv, *.vert, *.frag and *.comp
    #[arg(required = true, value_name = "SHADER")]
    shaders: Vec<PathBuf>,
    /// The folder for STEM.capture, or for one shader a file whose name ends so [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    capturing: Capturing,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let jobs = arguments.capturing.shaders(&arguments.shaders, common.target)?;
    let output = arguments.output.as_ref();
    let file = output.filter(|path| path.extension() == Some(EXTENSION.as_ref()) && !path.is_dir());
    if let Some(file) = file.filter(|_| jobs.len() > 1) {
        return Err(Error::new("several shaders need a folder, not a file").in_file(file));
    }
    let place = |job: &Job| file.cloned().or(output.map(|it| files::with_extension(&it.join(&job.stem), EXTENSION)));
    files::spare_inputs(&jobs, &[EXTENSION], jobs.iter().filter_map(place))?;

    let results = batch::run(&jobs, |job| {
        let Origin::Shader(source) = &job.origin else { unreachable!("every input is taken for a shader") };
        let path = place(job);
        let text = source.capture_to(path.as_deref())?;
        Ok(path.map_or_else(|| json!({ "capture": text }), |path| json!({ "output": path.to_string_lossy() })))
    });
    let (verdict, failed) = batch::verdict(&results, "captured");
    let text = match output {
        Some(_) => verdict + "\n",
        None => results.iter().flatten().filter_map(|result| result["capture"].as_str()).collect(),
    };
    Ok(Output { text, json: json!({ "format": FORMAT, "shaders": batch::to_json(&jobs, &results) }), failed })
}

/// The arguments of the child process.
#[derive(Args)]
pub struct Serve {
    library: PathBuf,
    folder: PathBuf,
}

/// Answers one request of `shirr capture`.
pub fn serve(arguments: &Serve) -> Result<Output> {
    driver::serve(&arguments.library, &arguments.folder)?;
    Ok(Output { text: String::new(), json: json!({}), failed: false })
}

/// The arguments of `shirr get-mesa`.
#[derive(Args)]
pub struct GetMesa {
    /// The start of Mesa's version, such as 26.2 [default: 26.1, or else 26.2]
    #[arg(value_name = "VERSION")]
    release: Option<String>,
    /// Another folder, to be named with --mesa [default: `shirr-driver` in the user's cache folder]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

/// Unpacks Debian's Mesa.
pub fn get_mesa(arguments: &GetMesa) -> Result<Output> {
    let unpacked = driver::unpack(arguments.release.as_deref(), arguments.output.as_deref())?.success();
    Ok(Output { text: String::new(), json: json!({ "format": FORMAT, "unpacked": unpacked }), failed: !unpacked })
}
