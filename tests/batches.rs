//! `batch`, `merge`, `gc` and `cluster`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Envbuild, Project, Ran};

/// A folder with `rows.jsonl` in it.
struct Desk(TempDir);

impl Desk {
    fn new(rows: &[Value]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        fs::write(desk.path("rows.jsonl"), rows.iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
        desk
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn run(&self, envbuild: &Envbuild, words: &str) -> Ran {
        Ran::of(envbuild.command(&words.split(' ').collect::<Vec<_>>()).current_dir(self.0.path()))
    }

    /// The lines of an output, by `instance_id`.
    fn lines(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path(name)).unwrap();
        let mut lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        lines.sort_by_key(|line| line["instance_id"].to_string());
        lines
    }
}

fn row(name: &str, project: &Project, commit: &str) -> Value {
    json!({"instance_id": name, "repo": project.path(), "base_commit": commit})
}

#[test]
fn a_batch_goes_past_bad_and_endless_rows_and_resumes() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let good = envbuild.ready(&project, &[]);
    project.commit("2019-06-15", "//- conftest.py\nimport time\ntime.sleep(600)\n");
    let desk = Desk::new(&[row("a", &project, "HEAD~"), row("b", &project, "nowhere"), row("c", &project, "HEAD")]);
    let batch = || desk.run(&envbuild, "batch rows.jsonl --out out.jsonl --row-timeout 8 --json");

    let ran = batch();
    assert_eq!((ran.code, &ran.json()["statuses"]), (1, &json!({"ready": 1, "error": 1, "failed": 1})), "{ran:#?}");
    let lines = desk.lines("out.jsonl");
    assert_eq!([&lines[0]["id"], &lines[1]["cause"]], [&good["id"], &json!("bad input")]);
    assert_eq!(lines[2]["reason"], "the row reached its time limit of 8 s");

    project.git(&["tag", "nowhere", "HEAD~"]);
    assert_eq!(batch().json()["kept"], 2);
    let resumed = desk.lines("out.jsonl");
    assert_eq!(resumed, [lines[0].clone(), resumed[1].clone(), lines[2].clone()]);
    assert_eq!(resumed[1]["status"], "ready");
    desk.run(&envbuild, "batch rows.jsonl --out out.jsonl --probe suite").refused(2, "--probe smoke");
}

#[test]
fn an_evicted_environment_is_rebuilt_from_its_lock() {
    let (store, project) = (TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), Project::greeter());
    let envbuild = Envbuild { store: store.path().to_owned(), backend: "sandbox" };
    let desk = Desk::new(&[row("a", &project, "HEAD")]);
    let layers = |kind: &str| fs::read_dir(store.path().join("layers").join(kind)).unwrap().count();
    desk.run(&envbuild, "batch rows.jsonl --out out.jsonl --budget 0").ok();
    assert!(layers("packages") == 0 && layers("base") == 1 && layers("conda-package") > 0);

    let record = &desk.lines("out.jsonl")[0];
    let six = || envbuild.shell(record, "python -c 'import greeter, six; print(six.__version__)'").ok().to_owned();
    assert_eq!(six(), "1.12.0");
    let evicted = |flags: &str| desk.run(&envbuild, &format!("gc --json{flags}")).json()["evicted"].clone();
    assert_eq!(evicted(""), json!([]));
    assert!(evicted(" --budget 0 --dry-run") != json!([]) && layers("packages") > 0);
    assert!(evicted(" --budget 0") != json!([]) && layers("packages") == 0);
    assert_eq!(six(), "1.12.0");
}

#[test]
fn the_slurm_script_runs_each_shard_whatever_its_paths_hold() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let desk = Desk::new(&[row("a", &project, "HEAD"), row("b", &project, "nowhere")]);
    let dir = "it's$(false)\"`odd`";
    desk.run(&envbuild, &format!("cluster slurm rows.jsonl --shards 2 --dir {dir} --out job -- --probe collect")).ok();
    for task in ["1", "2"] {
        Ran::of(Command::new("sh").arg(desk.path("job")).env("SLURM_ARRAY_TASK_ID", task)).ok();
    }
    let merge = |shards: &str| desk.run(&envbuild, &format!("merge {shards} --rows rows.jsonl --out all.jsonl")).code;
    assert_eq!(merge(&format!("{dir}/shard-1.jsonl")), 1);
    assert_eq!(merge(&format!("{dir}/shard-1.jsonl {dir}/shard-2.jsonl")), 0);
    assert_eq!(desk.lines("all.jsonl").iter().map(|line| &line["status"]).collect::<Vec<_>>(), ["ready", "error"]);
    assert!(Path::new(&desk.path(dir)).join("ledger.json").exists());
}

#[test]
fn the_kubernetes_job_is_indexed_and_holds_no_secret() {
    let desk = Desk::new(&[]);
    let job = |rest: &str| {
        desk.run(
            &Envbuild::sandbox(),
            &format!("cluster kubernetes --shards 3 --image i --claim c --dir /data/out {rest}"),
        )
    };
    let spec = &job("/data/$(HOME).csv").json()["spec"];
    assert_eq!([&spec["completionMode"], &spec["completions"]], [&json!("Indexed"), &json!(3)]);
    assert_eq!(spec["template"]["spec"]["containers"][0]["command"][6], "/data/$$(HOME).csv");
    job("/home/rows.csv").refused(2, "a pod cannot see");
    job("/data/rows.csv -- --probe all").refused(2, "would not start");
    let secret = job("/data/rows.csv --index-url https://me:secret@example.org/simple");
    secret.refused(2, "credentials");
    assert!(!secret.stderr.contains("secret"));
}

#[test]
fn checks_resume_and_offline_asks_no_registry() {
    // Nothing answers here, so a request would end in another error.
    let registry = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (project, image) = (Project::greeter(), format!("docker://{}/a:1", registry.local_addr().unwrap()));
    let desk = Desk::new(&[json!({"repo": project.path(), "base_commit": "HEAD", "image": image})]);
    let run = |words: &str| desk.run(&Envbuild::sandbox(), &format!("{words} --offline --json"));
    run(&format!("mine {image} --out key.json")).refused(3, "only a registry has");
    let check = || run("check rows.jsonl --out out.jsonl --row-timeout 60").json()["rows"][0].clone();
    assert!(check()["reason"].as_str().unwrap().starts_with("only a registry has"));

    let mut line = desk.lines("out.jsonl").remove(0);
    (line["status"], line["reason"]) = (json!("failed"), json!("kept"));
    fs::write(desk.path("out.jsonl"), format!("{line}\n")).unwrap();
    assert_eq!(check(), json!({"instance_id": "row 1", "status": "failed", "reason": "kept"}));
}
