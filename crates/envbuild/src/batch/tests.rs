use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Parser;
use envbuild_model::Error;
use serde_json::json;
use tempfile::TempDir;

use super::*;

/// Rows from lines of `repo,base_commit,version,patch`.
fn rows(lines: &str) -> Vec<Row> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("repo,base_commit,version,patch\n{}", lines.replace(' ', "\n"))).unwrap();
    crate::rows::read(file.path(), &["patch"]).unwrap()
}

fn global() -> Global {
    crate::Cli::parse_from(["envbuild", "list", "--jobs", "3"]).global
}

fn output() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let out = folder.path().join("out.jsonl");
    (folder, out)
}

fn ready(row: &Row) -> Result<Value> {
    Ok(json!({"instance_id": row.base_commit, "status": "ready"}))
}

/// Runs the rows to the end, and gives how many had to be done.
fn complete(rows: &[Row], out: &Path) -> Result<usize> {
    let done = AtomicUsize::new(0);
    let work = |row: &Row| ready(row).inspect(|_| _ = done.fetch_add(1, Ordering::Relaxed));
    Batch::open(&global(), "batch", rows, out)?.run(work).map(|_| done.into_inner())
}

fn column(out: &Path, name: &str) -> Vec<String> {
    let cell = |line| serde_json::from_str::<Value>(line).unwrap()[name].as_str().unwrap_or_default().to_owned();
    let text = fs::read_to_string(out).unwrap();
    let mut cells: Vec<String> = text.lines().map(cell).collect();
    cells.sort();
    cells
}

#[test]
fn a_kill_within_a_line_leaves_each_row_once() {
    let ((_folder, out), rows) = (output(), rows("r,a r,a"));
    complete(&rows, &out).unwrap();
    let whole = fs::read(&out).unwrap();
    let (first, both) = (whole.len() / 2, whole.len());
    for end in [0, 1, 12, first - 2, first - 1, first, first + 1, both - 2, both - 1, both] {
        fs::write(&out, &whole[..end]).unwrap();
        let finished = whole.iter().take(end + 1).filter(|byte| **byte == b'\n').count();
        assert_eq!(complete(&rows, &out).unwrap(), 2 - finished);
        assert_eq!(column(&out, "instance_id"), ["a", "a"]);
    }
}

#[test]
fn only_new_and_changed_rows_are_done_again() {
    let (_folder, out) = output();
    complete(&rows("r,a,,x r,b,,x"), &out).unwrap();
    assert_eq!(complete(&rows("r,c r,b,,y r,a,,x"), &out).unwrap(), 2);
    assert_eq!(column(&out, "instance_id"), ["a", "b", "c"]);
}

#[test]
fn errors_and_panics_fail_alone_and_are_tried_again() {
    let ((_folder, out), rows, tries) = (output(), rows("r,good r,bad r,panics r,flaky"), AtomicUsize::new(0));
    let work = |row: &Row| match row.base_commit.as_str() {
        "bad" => Err(Error::input("no such commit", "")),
        "panics" => panic!("a bug"),
        "flaky" if tries.fetch_add(1, Ordering::Relaxed) == 0 => Err(Error::infrastructure("no answer", "")),
        _ => ready(row),
    };
    let summary = Batch::open(&global(), "batch", &rows, &out).unwrap().run(work).unwrap();
    assert_eq!(json!(summary)["statuses"], json!({"error": 2, "ready": 2}));
    assert_eq!(column(&out, "reason"), ["", "", "envbuild panicked: a bug", "no such commit"]);
    assert_eq!(complete(&rows, &out).unwrap(), 2);
    assert_eq!(column(&out, "status"), ["ready"; 4]);
}

#[test]
fn an_output_that_is_not_this_batchs_is_left_alone() {
    let ((_folder, out), global, own) = (output(), global(), rows("r,a"));
    let refusal = |command, rows: &[Row]| {
        let before = fs::read(&out).unwrap();
        let error = Batch::open(&global, command, rows, &out).err().unwrap();
        assert_eq!((error.exit_code(), fs::read(&out).unwrap()), (2, before));
        error.cause
    };
    complete(&own, &out).unwrap();
    assert!(refusal("batch --no-spec", &own).contains("was written by `batch`"));
    assert!(refusal("batch", &rows("r,b")).contains("not among these rows"));
    let first = Batch::open(&global, "batch", &own, &out).unwrap();
    assert!(refusal("batch", &own).contains("another envbuild is writing"));
    drop(first);
    for text in ["my notes", "{\"repo\":\"r\"}\n", "{\n}\n"] {
        fs::write(&out, text).unwrap();
        assert!(refusal("batch", &own).contains("not the output of a batch"));
    }
}

/// Each shard's commits, in order.
fn deal(lines: &str, shards: usize, seconds: &[u64]) -> Vec<String> {
    let measured = rows(lines).into_iter().map(|row| row.key).zip(seconds.iter().copied()).collect();
    let taken = |number| shard::take(rows(lines), format!("{number}/{shards}").parse().unwrap(), &measured);
    (1..=shards).map(|number| taken(number).into_iter().map(|row| row.base_commit).collect()).collect()
}

#[test]
fn shards_keep_versions_together_and_balance_by_seconds() {
    let lines = "r,a,1 r,b,2 r,c,1 s,d,1 r,e,1";
    assert_eq!(deal(lines, 2, &[]), ["ace", "bd"]);
    assert_eq!(deal(lines, 2, &[1, 5, 1, 9, 1]), ["d", "bace"]);
    assert_eq!(deal(lines, 4, &[]), ["ace", "b", "d", ""]);
}

#[test]
fn one_history_is_cut_into_runs() {
    assert_eq!(deal("r,a r,b r,c r,d r,e r,f", 3, &[]), ["ab", "cd", "ef"]);
    assert_eq!(deal("r,a s,b r,c s,d r,e", 2, &[]), ["ace", "bd"]);
}

#[test]
fn shards_merge_into_what_one_run_would_resume() {
    let ((folder, out), all) = (output(), rows("r,c r,a r,b"));
    let shards = ["1", "2"].map(|name| folder.path().join(name));
    let fail = |_: &Row| Err::<Value, _>(Error::input("no", ""));
    Batch::open(&global(), "batch", &all[..2], &shards[0]).unwrap().run(fail).unwrap();
    complete(&all[1..2], &shards[1]).unwrap();

    assert_eq!(merge(&shards, &out, Some(&all)).unwrap().missing, ["r@b"]);
    assert_eq!(column(&out, "status"), ["error", "ready"]);
    assert_eq!(complete(&all, &out).unwrap(), 2);
    merge(&shards, &out, None).unwrap();
    assert_eq!(column(&out, "instance_id"), ["a", "b", "c"]);
}

#[test]
fn the_ledger_stays_as_it_was_frozen() {
    let (folder, out) = output();
    let store = envbuild_store::Store::open(&folder.path().join("store")).unwrap();
    let seen = |is_resumed| json!(ledger::beside(&out, is_resumed, &store).unwrap());
    let frozen = seen(false);
    store.area("ledger/a-repository").unwrap();
    assert_eq!(seen(true), frozen);
    assert_ne!(seen(false), frozen);
}

#[test]
fn a_later_format_is_refused_whatever_else_it_holds() {
    let (folder, out) = output();
    let store = envbuild_store::Store::open(&folder.path().join("store")).unwrap();
    let is_refused = |error: Option<Error>| error.unwrap().cause.contains("has format 99");
    let later = r#"{"format": 99, "entries": 1}"#;
    fs::write(store.area("ledger/a-repository").unwrap().join("commit.json"), later).unwrap();
    assert!(is_refused(ledger::beside(&out, false, &store).err()));
    fs::write(&out, later).unwrap();
    assert!(is_refused(ledger::at(&out, &store).err()));
    fs::write(&out, "{\"batch\":{\"format\":99}}\n").unwrap();
    assert!(is_refused(complete(&rows("r,a"), &out).err()));
}

#[test]
fn a_line_holds_no_credentials_of_its_command() {
    let ((_folder, out), rows) = (output(), rows("r,a"));
    let command = "gate --extra-wheel a @ https://me:secret@h/a.whl";
    Batch::open(&global(), command, &rows, &out).unwrap().run(ready).unwrap();
    assert_eq!(lines(&out).unwrap()[&rows[0].key]["batch"]["command"], "gate --extra-wheel a @ https://h/a.whl");
}

#[test]
fn a_line_names_its_release() {
    let ((_folder, out), rows) = (output(), rows("r,a"));
    complete(&rows, &out).unwrap();
    assert_eq!(lines(&out).unwrap()[&rows[0].key]["batch"]["envbuild"], envbuild_model::VERSION);
}

#[test]
fn a_rows_version_picks_the_spec_unless_a_flag_does() {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        building: crate::flags::Building,
    }
    let rows = rows("r,a,2.3");
    let version = |words: &[&str]| Flags::parse_from(words).building.for_row(&rows[0], None).choices.version;
    assert_eq!(version(&["batch"]).as_deref(), Some("2.3"));
    assert_eq!(version(&["batch", "--spec-version", "1.0"]).as_deref(), Some("1.0"));
}
