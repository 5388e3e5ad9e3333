//! Running shirr as a user does, in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use shirr::capture::Gpu;
use tempfile::TempDir;

pub const SHIRR: &str = env!("CARGO_BIN_EXE_shirr");

/// A folder to run in.
pub struct Folder(TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let done = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs tools"));
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: done.status.code().unwrap(), out, err }
    }
}

pub fn example(gpu: Gpu, name: &str) -> String {
    fs::read_to_string(format!("{}/examples/{gpu}/{name}.capture", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// A program that runs here, with a cache of its own.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("SHIRR_CACHE", self.path("cache"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(SHIRR).args(arguments))
    }

    /// Runs a shell's command line, with shirr on the path.
    pub fn shell(&self, line: &str) -> Run {
        let path = format!("{}:{}", Path::new(SHIRR).parent().unwrap().display(), std::env::var("PATH").unwrap());
        Run::of(self.command("bash").args(["-c", line]).env("PATH", path))
    }

    /// Runs a command of words that hold no spaces, and expects an exit status.
    pub fn expect(&self, status: i32, command: &str) -> Run {
        let run = self.run(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(run.status, status, "shirr {command}\n{}{}", run.out, run.err);
        run
    }

    /// Every file under a folder but a run's journal and its lock, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
        let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let wanted = |path: &PathBuf| path.is_file() && !path.ends_with("run.jsonl") && !path.ends_with(".run.lock");
        paths.filter(wanted).map(|path| (name(&path), fs::read(path).unwrap())).collect()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}
