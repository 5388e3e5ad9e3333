//! Finds a Mesa on this machine, or unpacks one.

use std::env::{self, consts::ARCH};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use crate::capture::{Family, Gpu};
use crate::{Error, Result};

/// The folder in the user's cache that `scripts/get-mesa` fills.
const UNPACKED: &str = "shirr-driver";
const SCRIPTS: [(&str, &str); 2] =
    [("get-mesa", include_str!("../../scripts/get-mesa")), ("debian-apt", include_str!("../../scripts/debian-apt"))];

/// Runs `scripts/get-mesa`, which the binary carries.
pub fn unpack(version: Option<&str>, folder: Option<&Path>) -> Result<ExitStatus> {
    let scripts = tempfile::tempdir()?;
    for (name, text) in SCRIPTS {
        std::fs::write(scripts.path().join(name), text)?;
    }
    let mut bash = Command::new("bash");
    bash.arg(scripts.path().join(SCRIPTS[0].0)).arg(version.unwrap_or_default()).args(folder).stdout(std::io::stderr());
    bash.status().map_err(|error| Error::new(format!("cannot run bash: {error}")))
}

/// One driver of a Mesa, with its drm-shim.
#[derive(Clone, Debug)]
pub struct Install {
    library: PathBuf,
    shim: PathBuf,
    /// If this Mesa was unpacked with its own C library: its root, and the dynamic loader that belongs to that library.
    own_loader: Option<(PathBuf, PathBuf)>,
}

impl Install {
    /// The Mesa in a folder: an installed prefix, a build folder, or an unpacked system. Without a folder, the one that
    /// [`unpack`] made, or else the system's.
    pub fn find(gpu: Gpu, folder: Option<&Path>) -> Result<Self> {
        let (library, shim, source) = match gpu.family() {
            Family::Amd => ("libvulkan_radeon.so", "libamdgpu_noop_drm_shim.so", "amd"),
            Family::Adreno => ("libvulkan_freedreno.so", "libfreedreno_noop_drm_shim.so", "freedreno"),
        };
        let roots: Vec<PathBuf> = match folder {
            Some(folder) => vec![std::path::absolute(folder)?],
            None => (dirs::cache_dir().map(|cache| cache.join(UNPACKED)).into_iter())
                .chain(env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).filter(|it| it.is_absolute()))
                .chain(["/usr/local".into(), "/usr".into()])
                .collect(),
        };
        let libs = [format!("lib/{ARCH}-linux-gnu"), "lib64".into(), "lib".into()];
        let installed = libs.iter().flat_map(|lib| [lib.clone(), format!("usr/{lib}")]);
        let built = ["vulkan", "drm-shim"].map(|part| format!("src/{source}/{part}"));
        let places: Vec<String> = installed.chain(built).chain([String::new()]).collect();
        let within = |root: &Path, name: &str| places.iter().map(|it| root.join(it).join(name)).find(|it| it.is_file());

        let whole = |root: &PathBuf| {
            let (library, shim) = (within(root, library)?, within(root, shim)?);
            let loader = ["ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"].map(|name| library.with_file_name(name));
            let own_loader = loader.into_iter().find(|it| it.is_file() && !it.starts_with("/usr/lib"));
            Some(Self { library, shim, own_loader: own_loader.map(|loader| (root.clone(), loader)) })
        };
        roots.iter().find_map(whole).ok_or_else(|| {
            let found = roots.iter().find_map(|root| within(root, library));
            Error::new(match (found, folder) {
                (Some(found), _) => format!(
                    "{} has no {shim} with it: install drm-shim (mesa-drm-shim on Debian, -Dtools=drm-shim in a \
                     build), or run `shirr get-mesa`",
                    found.display()
                ),
                (None, Some(folder)) => format!("{} holds no Mesa with {library}", folder.display()),
                (None, None) => {
                    format!("no Mesa with {library} is installed: run `shirr get-mesa`, or name a folder with --mesa")
                }
            })
        })
    }

    /// The Vulkan driver.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// A command that runs a program with this Mesa's libraries.
    fn command(&self, program: &OsStr) -> Command {
        let Some((_, loader)) = &self.own_loader else { return Command::new(program) };
        let mut command = Command::new(loader);
        command.arg("--library-path").arg(loader.with_file_name("")).arg(program);
        command
    }

    /// A command that runs a program under drm-shim, with none of the user's variables but the path of libraries.
    pub(super) fn shimmed(&self, program: &Path) -> Command {
        let mut command = self.command(program.as_os_str());
        command.env_clear().envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
        // The loader cuts this variable at spaces, which the shim's folder may have.
        command.current_dir(self.shim.with_file_name(""));
        command.env("LD_PRELOAD", Path::new(".").join(self.shim.file_name().unwrap_or_default()));
        command
    }

    /// A command that runs a program that was unpacked with this Mesa, or else the one on the path.
    pub(super) fn tool(&self, name: &str) -> Command {
        match self.own_loader.as_ref().map(|(root, _)| root.join("usr/bin").join(name)).filter(|it| it.is_file()) {
            Some(program) => self.command(program.as_os_str()),
            None => Command::new(name),
        }
    }
}
