//! Kills, crowds, a full disk and a failing index. The next run gives the same lock, and every record is whole.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;
use std::{fs, thread};

use envbuild_model::record::Record;
use envbuild_model::{key_of, sha256};
use envbuild_store::{link_tree, remove_tree};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{BACKENDS, Envbuild, Project, Ran, eventually, is_running};

/// What spares a new store the download of conda-forge's catalogue and files.
const SEEDS: [&str; 2] = ["memo/conda-solve", "layers/conda-package"];
/// What is made for a commit, once the downloads are there.
const MADE: [&str; 10] =
    ["bytecode", "files", "git", "history", "packages", "project", "tags", "tree", "wheel", "built"];

/// A store that one test may damage, a project, and the lock that the project has in another store.
struct Trial {
    envbuild: Envbuild,
    project: Project,
    lock: Value,
    _folder: TempDir,
}

impl Trial {
    fn new() -> Self {
        let (project, shared) = (Project::greeter(), Envbuild::sandbox());
        let lock = shared.ready(&project, &[])["lock"].take();
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let store = folder.path().join("store");
        for seed in SEEDS {
            fs::create_dir_all(store.join(seed)).unwrap();
            link_tree(&shared.store.join(seed), &store.join(seed)).unwrap();
        }
        Self { envbuild: Envbuild { store, backend: "sandbox" }, project, lock, _folder: folder }
    }

    fn start(&self) -> Child {
        start(&self.envbuild, &self.project)
    }

    fn forget_what_was_made(&self) {
        let layers = MADE.map(|kind| format!("layers/{kind}"));
        for folder in layers.iter().map(String::as_str).chain(["bytecode", "blobs", "memo/resolution"]) {
            let _ = remove_tree(&self.envbuild.store.join(folder));
        }
    }

    #[track_caller]
    fn recovers(&self, flags: &[&str]) {
        whole_records(&self.envbuild.store);
        let record = self.envbuild.ready(&self.project, flags);
        assert_eq!(record["lock"], self.lock);
        self.envbuild.shell(&record, "git diff --exit-code && python -c 'import greeter, pytest'").ok();
    }
}

fn start(envbuild: &Envbuild, project: &Project) -> Child {
    let mut command = envbuild.command(&["--json", "--fresh", project.path()]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// How many records there are. Each must be ready, and have its lock and its log.
fn whole_records(store: &Path) -> usize {
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = listed(&store.join("records")).flat_map(|folder| listed(&folder));
    let check = |path: &std::path::PathBuf| {
        let record: Record = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        assert_eq!(record.reason, None);
        assert_eq!(record.lock, Some(sha256(fs::read(path.with_file_name("lock.toml")).unwrap())));
        assert!(path.with_extension("log").exists());
    };
    files.filter(|path| path.extension().is_some_and(|end| end == "json")).inspect(check).count()
}

/// `KILL_POINTS=200` gives a longer run.
#[test]
fn eight_processes_share_a_new_store_and_a_kill_at_any_point_costs_only_time() {
    let trial = Trial::new();
    // Each limit makes another question, so that none waits for the answer of the next.
    thread::scope(|scope| {
        for limit in 1000..1008 {
            let trial = &trial;
            scope.spawn(move || trial.recovers(&["--timeout", &limit.to_string()]));
        }
    });
    assert_eq!(whole_records(&trial.envbuild.store), 8);

    trial.forget_what_was_made();
    let begun = Instant::now();
    assert!(trial.start().wait_with_output().unwrap().status.success());
    let whole_run = begun.elapsed();
    for point in 0..std::env::var("KILL_POINTS").map_or(5, |points| points.parse().unwrap()) {
        let share = u32::from_str_radix(&key_of(&point)[..4], 16).unwrap();
        trial.forget_what_was_made();
        let mut child = trial.start();
        thread::sleep(whole_run * share / 0xffff);
        child.kill().and_then(|()| child.wait()).unwrap();
        trial.recovers(&[]);
    }
    trial.forget_what_was_made();
    trial.recovers(&["--offline"]);
}

/// The names stay and the data is gone, as on ext4.
#[test]
fn a_loss_of_power_costs_only_time() {
    let trial = Trial::new();
    trial.recovers(&[]);
    let store = &trial.envbuild.store;
    let layers = MADE.map(|kind| format!("layers/{kind}"));
    for folder in layers.iter().map(String::as_str).chain(["bytecode", "blobs", "files", "uv", "memo/resolution"]) {
        // sed makes a new file, so no other store loses one that it shares with this.
        let empty = ["-type", "f", "-exec", "sed", "--in-place", "d", "{}", "+"];
        Ran::of(Command::new("find").arg(store.join(folder)).args(empty));
    }
    assert_ne!(trial.start().wait_with_output().unwrap().status.code(), Some(0));
    fs::write(store.join("boot"), "an earlier one").unwrap();
    assert_eq!(trial.envbuild.ready(&trial.project, &["--fresh"])["lock"], trial.lock);
}

#[test]
fn offline_names_what_an_empty_store_lacks() {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let envbuild = Envbuild { store: folder.path().join("store"), backend: "sandbox" };
    envbuild.run(&["--offline", Project::greeter().path()]).refused(3, "the store lacks");
    assert_eq!(whole_records(&envbuild.store), 0);
}

#[test]
fn offline_refuses_what_cannot_do_without_a_network() {
    let folder = TempDir::new().unwrap();
    for (name, words) in [
        ("snapshot", "snapshot tags.txt --out pins.json"),
        ("snapshot", "snapshot pins.json --check"),
        ("admit", "admit gate.jsonl --official localhost/tasks --out admitted.json"),
        ("admit", "admit admitted.json --verify"),
        ("--push", "batch rows.jsonl --out records.jsonl --push localhost/tasks"),
        ("--push", "export 3f9a --format image --tag localhost/a:1 --push"),
        ("--allow", "run 3f9a --allow localhost -- true"),
    ] {
        let mut command = Envbuild::sandbox().command(&["--offline"]);
        Ran::of(command.args(words.split(' ')).current_dir(&folder)).refused(2, &format!("`{name}` needs the network"));
    }
}

#[test]
fn an_output_takes_the_place_of_neither_a_link_nor_its_own_input() {
    let folder = TempDir::new().unwrap();
    let run =
        |words: &str| Ran::of(Envbuild::sandbox().command(&Vec::from_iter(words.split(' '))).current_dir(&folder));
    fs::write(folder.path().join("results"), r#"{"resolved": true}"#).unwrap();
    std::os::unix::fs::symlink("elsewhere", folder.path().join("link")).unwrap();
    run("report results --out link").refused(2, "not a plain file");
    run("admit results --official localhost/tasks --out ./results").refused(2, "is one of the results");
}

fn signal(child: &Child, signal: i32) {
    // SAFETY: the call takes two numbers, and the process is our own child, which has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id().try_into().unwrap(), signal) }, 0);
}

#[test]
fn a_hangup_does_not_end_what_nohup_started() {
    let (folder, mut nohup) = (TempDir::new().unwrap(), Command::new("nohup"));
    nohup.args([env!("CARGO_BIN_EXE_envbuild"), "report", "/dev/stdin", "--out", "page.html"]).current_dir(&folder);
    let mut child = nohup.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // This is more than a pipe holds, so the program is under way once it is written.
    let mut input = child.stdin.take().unwrap();
    input.write_all(&vec![b' '; 2 << 20]).unwrap();
    signal(&child, libc::SIGHUP);
    signal(&child, libc::SIGTERM);
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGTERM));
}

#[test]
fn ctrl_c_ends_a_build_with_its_container_and_leaves_no_record() {
    for envbuild in BACKENDS.map(Envbuild::on) {
        let (project, marker) = (Project::greeter(), format!("asleep-{}-{}", std::process::id(), envbuild.backend));
        let commit = project.commit(
            "2019-06-15",
            &format!("//- setup.py\nimport os\nos.execlp('sleep', '{marker}', '600')\nsetup(name='a')"),
        );
        let mut child = start(&envbuild, &project);
        eventually(|| is_running(&marker) || child.try_wait().unwrap().is_some());
        assert_eq!(child.try_wait().unwrap(), None);
        signal(&child, libc::SIGINT);
        assert_eq!(child.wait().unwrap().code(), Some(130));
        eventually(|| !is_running(&marker));
        assert!(!envbuild.run(&["--json", "list"]).ok().contains(&commit));
    }
}

#[test]
fn a_killed_build_or_test_run_is_not_the_commits_fault() {
    for (backend, file) in BACKENDS.into_iter().flat_map(|backend| [(backend, "setup.py"), (backend, "conftest.py")]) {
        let project = Project::greeter();
        project.commit("2019-06-15", &format!("//- {file}\nimport os\nos.kill(os.getpid(), 9)\nsetup(name='a')"));
        Envbuild::on(backend).run(&[project.path()]).refused(3, "killed from outside");
    }
}

#[test]
fn a_busy_index_is_asked_again_and_is_never_the_commits_fault() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let index = format!("http://me:hunter2@{}/simple", listener.local_addr().unwrap());
    thread::spawn(move || {
        let answers = ["429 Too Many Requests", "503 Service Unavailable"].into_iter().cycle();
        for (mut stream, status) in listener.incoming().flatten().zip(answers) {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ =
                write!(stream, "HTTP/1.1 {status}\r\nRetry-After: 0\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    let ran = Envbuild::sandbox().run(&["--index-url", &index, Project::greeter().path()]);
    ran.refused(3, "127.0.0.1");
    assert!(!ran.stderr.contains("hunter2") && !ran.stderr.contains("repair"), "{ran:#?}");
}

/// A file system in memory, which lasts as long as this value.
struct Disk<'a>(&'a Path);

impl Disk<'_> {
    fn mount(&self, options: &str) {
        let mounted = Command::new("mount").args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(self.0).status();
        assert!(mounted.unwrap().success());
    }

    fn used_kib(&self) -> u64 {
        let shown = Command::new("df").args(["-k", "--output=used"]).arg(self.0).output().unwrap().stdout;
        String::from_utf8(shown).unwrap().split_whitespace().last().unwrap().parse().unwrap()
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(self.0).status();
    }
}

#[test]
#[ignore = "needs root, to mount a small file system, and Linux 6.6 for overlays on it"]
fn a_full_disk_is_never_the_commits_fault() {
    let (project, folder) = (Project::greeter(), TempDir::new().unwrap());
    let disk = Disk(folder.path());
    disk.mount("size=3g");
    let envbuild = Envbuild { store: folder.path().join("store"), backend: "sandbox" };
    let lock = envbuild.ready(&project, &[])["lock"].take();
    let trial = Trial { envbuild, project, lock, _folder: TempDir::new().unwrap() };
    let mut refusals = 0;
    for room in [0, 64, 1 << 10, 6 << 10, 12 << 10, 16 << 10, 20 << 10, 24 << 10, 32 << 10] {
        trial.forget_what_was_made();
        disk.mount(&format!("remount,size={}k", disk.used_kib() + room));
        let ran = trial.start().wait_with_output().unwrap();
        assert!(matches!(ran.status.code(), Some(0 | 3)), "with {room} KiB: {ran:?}");
        refusals += usize::from(!ran.status.success());
        disk.mount("remount,size=3g");
        trial.recovers(&[]);
    }
    assert!(refusals > 3);
}
