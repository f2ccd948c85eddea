//! The programs that envbuild runs on the host, at pinned versions and hashes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use envbuild_model::lock::CondaPackage;
use envbuild_model::{Error, Result};
use envbuild_store::Layer;

use crate::Sources;
use crate::conda::platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Uv,
    Bubblewrap,
    /// The interpreter that uv insists on looking at. It lacks the libraries behind `ssl`, `sqlite3` and the like.
    Python,
}

/// The layers of the tools handed out, held so that none is evicted while this process may start it.
static IN_USE: Mutex<BTreeMap<PathBuf, Layer>> = Mutex::new(BTreeMap::new());

impl Tool {
    fn program(self) -> &'static str {
        match self {
            Self::Uv => "uv",
            Self::Bubblewrap => "bwrap",
            Self::Python => "python3",
        }
    }

    fn packages(self, platform: &str) -> Option<Vec<CondaPackage>> {
        let mut pins: BTreeMap<String, BTreeMap<String, Vec<CondaPackage>>> =
            toml::from_str(include_str!("../data/tools.toml")).expect("a test reads this file");
        pins.remove(platform)?.remove(self.program())
    }
}

impl Sources {
    /// The path of a tool, fetched if the store lacks it. Each has its own layer, so none waits for another.
    pub fn tool(&self, tool: Tool) -> Result<PathBuf> {
        let packages = tool.packages(platform()).ok_or_else(|| {
            let cause = format!("envbuild has no pinned {} for {}", tool.program(), platform());
            Error::infrastructure(cause, "run it on x86-64 Linux")
        })?;
        let layer = self.conda_layer(&packages)?;
        let path = layer.path().join("bin").join(tool.program());
        IN_USE.lock().expect("inserting does not panic").insert(path.clone(), layer);
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use envbuild_store::Store;

    use super::*;
    use crate::Config;

    #[test]
    fn the_pinned_tools_run_and_are_then_there_offline() {
        let dir = tempfile::tempdir().unwrap();
        let sources = |offline| Sources::new(Store::open(dir.path()).unwrap(), Config { index_url: None, offline });
        assert!(sources(true).tool(Tool::Bubblewrap).unwrap_err().cause.contains("the store lacks"));
        for (tool, says) in [(Tool::Bubblewrap, "bubblewrap 0.11"), (Tool::Uv, "uv 0."), (Tool::Python, "Python 3.")] {
            let path = sources(false).tool(tool).unwrap();
            assert!(Command::new(&path).arg("--version").output().unwrap().stdout.starts_with(says.as_bytes()));
            assert_eq!(sources(true).tool(tool), Ok(path));
        }
        let [uv, python] = [Tool::Uv, Tool::Python].map(|tool| sources(true).tool(tool).unwrap());
        let listed =
            Command::new(uv).args(["pip", "list", "--offline", "--no-cache", "-p"]).arg(python).output().unwrap();
        assert!(listed.status.success(), "{listed:?}");
    }
}
