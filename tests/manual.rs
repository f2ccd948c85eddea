//! The manual's page for each job: every `sh` block, read from the page and run in order.
//!
//! Only `sbatch` and `kubectl` are not run, since they need a cluster: see [`SCHEDULERS`]. The commands are as written,
//! but for the names that a reader replaces with their own, such as an id.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use crate::support::{Envbuild, Project, Ran, Registry};

/// `sbatch` runs each task of the job array here, and `kubectl` only reads its file.
const SCHEDULERS: &str = r#"
sbatch() {
    for task in $(seq "$(sed -n 's/^#SBATCH --array=1-//p' "${@: -1}")"); do SLURM_ARRAY_TASK_ID=$task sh "${@: -1}"; done
}
kubectl() { grep -q '"kind": "Job"' "${@: -1}"; }
"#;
/// An environment that envbuild does not know, with the packages of `$ID`.
const HOME_ENVIRONMENT: &str = r#"
envbuild run "$ID" -- tar -cC/opt miniconda3 | tar -x
miniconda3/envs/testbed/bin/python -B -m venv --without-pip --system-site-packages .venv
"#;
const KEYS: &str = r#"printf '%s\n' instance_id,key {a,b},"$ROOT/answer-keys/greeter.json" >keys.csv"#;
const FIX: &str = "//- greeter.py\ndef greet(name):\n    return 'Hello, %s' % (name or 'you')";
const TESTS: &str = "//- tests/test_nobody.py\nimport greeter\ndef test_it():\n    assert 'you' in greeter.greet('')";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The fenced blocks of a page that are in `language`. A page may have no block of a kind that nothing here reads.
fn blocks(page: &str, language: &str) -> String {
    let text = fs::read_to_string(root().join(format!("docs/{page}.md"))).unwrap();
    let all = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let all = all.inspect(|(kind, _)| assert!(["sh", "toml"].contains(kind), "{page} has a block of `{kind}`"));
    let found: String = all.filter(|(kind, _)| *kind == language).map(|(_, block)| block).collect();
    assert!(!found.is_empty(), "{page} has no block of `{language}`");
    found
}

/// Someone whose shell stands in a clone of `fixtures/greeter`.
struct Reader {
    project: Project,
    /// What a page calls something, and what it is called here.
    names: Vec<(&'static str, String)>,
}

impl Reader {
    fn new() -> Self {
        Self { project: Project::greeter(), names: Vec::new() }
    }

    /// With two tasks in `rows.jsonl` and a right prediction for the first; and the id of their environment.
    fn with_tasks() -> (Self, String) {
        let reader = Self::new();
        let (project, base) = (&reader.project, reader.project.git(&["rev-parse", "HEAD"]));
        let [patch, test_patch] =
            [FIX, TESTS].map(|files| project.git(&["show", &project.commit("2019-06-16", files)]));
        project.git(&["reset", "--hard", &base]);
        let row =
            |id| json!({"instance_id": id, "repo": ".", "base_commit": base, "patch": patch, "test_patch": test_patch});
        fs::write(reader.path("rows.jsonl"), format!("{}\n{}\n", row("a"), row("b"))).unwrap();
        let prediction = json!({"instance_id": "a", "model_name_or_path": "m", "model_patch": patch});
        fs::write(reader.path("predictions.jsonl"), prediction.to_string()).unwrap();
        let id = Envbuild::sandbox().ready(project, &[])["id"].as_str().unwrap().to_owned();
        (reader, id)
    }

    fn path(&self, name: &str) -> PathBuf {
        Path::new(self.project.path()).join(name)
    }

    fn read(&self, page: &str, language: &str) -> String {
        self.names.iter().fold(blocks(page, language), |text, (theirs, ours)| text.replace(theirs, ours))
    }

    #[track_caller]
    fn follow(&self, page: &str) -> String {
        self.shell(&self.read(page, "sh"))
    }

    /// What a script printed. Each of its commands must succeed.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let (envbuild, programs) = (Envbuild::sandbox(), Path::new(env!("CARGO_BIN_EXE_envbuild")).parent().unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-euxo", "pipefail", "-c", &format!("{SCHEDULERS}{script}")]).current_dir(self.project.path());
        shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap())).env("ROOT", root());
        shell.env("ENVBUILD_STORE", &envbuild.store).env("ENVBUILD_BACKEND", envbuild.backend);
        shell.env("ENVBUILD_MIRROR", self.path("mirrors/{owner}+{name}"));
        Ran::of(&mut shell).ok().to_owned()
    }
}

#[test]
fn revive_an_old_commit_and_stand_it_up_for_an_agent() {
    let reader = Reader::new();
    reader.shell("ln -s . greeter");
    reader.follow("revive");
    assert!(reader.follow("agents").contains("Hello, Ada"));
}

#[test]
fn audit_a_home_environment() {
    let (mut reader, id) = Reader::with_tasks();
    let registry = Registry::start(&reader.path(""), None);
    let image = format!("{}/project:tests", registry.host);
    reader.shell(&format!(
        "ID={id}\n{HOME_ENVIRONMENT}{KEYS}
        envbuild export $ID --format image --tag {image} --push
        echo {image} >tags.txt
        envbuild batch rows.jsonl --out both.jsonl
        head -n1 both.jsonl >records.jsonl
        envbuild audit --records <(tail -n1 both.jsonl) --keys keys.csv --json >other.json"
    ));
    reader.names = vec![("3f9a", id), ("project:tests", image)];
    reader.follow("audit");
}

#[test]
fn turn_fixes_into_tasks() {
    let (reader, id) = Reader::with_tasks();
    reader.shell(&format!("ID={id}\n{HOME_ENVIRONMENT}sed -i 2d rows.jsonl"));
    assert!(reader.follow("gate").contains("1 alike, 0 different"));
}

#[test]
fn run_a_data_set_and_report_on_it() {
    let (mut reader, _) = Reader::with_tasks();
    reader.names = vec![("/scratch/envbuild", Envbuild::sandbox().store.display().to_string())];
    assert!(reader.follow("cluster").contains("2 ready in records.jsonl"));
    reader.shell("rm records.jsonl");
    reader.follow("batch");
    reader.shell(&format!(
        "{KEYS}
        envbuild audit --records records.jsonl --keys keys.csv --json >score.json
        envbuild gate <(head -n1 rows.jsonl) --out gate.jsonl"
    ));
    reader.follow("reports");
}

#[test]
fn add_a_spec() {
    let mut reader = Reader::new();
    let first = reader.project.commit("2019-06-16", "//- requirements-dev.txt\nmock");
    reader.names = vec![("5d41402abc4b2a76b9719d911017c5925d41402a", first)];
    reader.shell("mkdir mirrors my-specs; ln -s .. mirrors/acme+tool");
    fs::write(reader.path("my-specs/tool.toml"), reader.read("specs", "toml")).unwrap();
    assert_eq!(reader.follow("specs").matches("This is the spec").count(), 2);
}

/// The page's rule is one of ours, so the page's command replays it.
#[test]
fn add_a_repair_rule() {
    let (rule, files) = (blocks("repair", "toml"), fs::read_dir(root().join("crates/repair/data/rules")).unwrap());
    assert!(files.flatten().any(|file| fs::read_to_string(file.path()).unwrap().contains(&rule)));

    let mut shell = Command::new("bash");
    shell.args(["-euc", &blocks("repair", "sh")]).current_dir(root());
    // Some build scripts watch what cargo tells a test about its package, and would have everything compiled again.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        shell.env_remove(name);
    }
    assert!(Ran::of(&mut shell).ok().contains("every_rule_answers_its_own_example_first ... ok"));
}
