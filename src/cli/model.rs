//! `shirr cost-model`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::record::FORMAT;
use super::{Common, Output};
use crate::Result;
use crate::capture::Gpu;
use crate::cost::CostModel;
use crate::run::Setup;

/// The arguments of `shirr cost-model`.
#[derive(Args)]
pub struct Arguments {
    /// A file or a ready objective, to check and to apply [default: the shipped model alone]
    file: Option<PathBuf>,
    /// Change one key; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = Setup::assignment)]
    set: Vec<(String, String)>,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let gpu = common.target.unwrap_or(Gpu::Navi21);
    let model = CostModel::new(gpu, arguments.file.as_deref(), &arguments.set)?;
    let json = json!({ "format": FORMAT, "target": gpu, "values": model.values() });
    Ok(Output { text: format!("extends = \"{gpu}\"\n\n{model}"), json, failed: false })
}
