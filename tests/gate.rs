//! The gate, on small tasks of our own.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{BACKENDS, Envbuild, Project, Ran};

const DAY: &str = "2021-06-15";
const BASE: &str = "
//- setup.py
from setuptools import setup
setup(name='sums', version='1', py_modules=['sums'], tests_require=['pytest'], python_requires='>=3.7')
//- sums.py
def add(a, b):
    return a - b
//- tests/test_sums.py
from sums import add
def test_zero():
    assert add(1, 0) == 1
";
const FIX: &str = "//- sums.py\ndef add(a, b):\n    return a + b\n";
const TESTS: &str = "
//- tests/test_add.py
import pytest
from sums import add
@pytest.mark.parametrize('label', ['two and two'])
def test_add(label):
    assert add(2, 2) == 4
def test_nothing():
    assert add(0, 0) == 0
";
const ADD: &str = "tests/test_add.py::test_add[two and two]";

struct Bench {
    envbuild: Envbuild,
    project: Project,
    base: String,
    folder: TempDir,
}

impl Bench {
    fn new(envbuild: Envbuild, files: &str) -> Self {
        let project = Project::new(DAY, files);
        Self { envbuild, base: project.git(&["rev-parse", "HEAD"]), project, folder: TempDir::new().unwrap() }
    }

    /// The patch that writes `files` over the base.
    fn diff(&self, files: &str) -> String {
        self.project.git(&["checkout", "-q", "--detach", &self.base]);
        let commit = self.project.commit(DAY, files);
        self.project.git(&["diff", &self.base, &commit])
    }

    /// The task of `FIX` and `TESTS`, with `columns` in place of its own.
    fn row(&self, id: &str, columns: Value) -> Value {
        let mut row = json!({
            "instance_id": id, "repo": self.project.path(), "base_commit": self.base,
            "patch": self.diff(FIX), "test_patch": self.diff(TESTS),
        });
        row.as_object_mut().unwrap().extend(columns.as_object().unwrap().clone());
        row
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, lines: &[Value]) -> String {
        fs::write(self.path(name), lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
        self.path(name)
    }

    /// The run, and its lines by instance.
    fn gate(&self, out: &str, rows: &[Value], flags: &[&str]) -> (Ran, Value) {
        let (rows, out) = (self.write("rows.jsonl", rows), self.path(out));
        let ran = self.envbuild.run(&[&["gate", &rows, "--out", &out, "--json"], flags].concat());
        let text = fs::read_to_string(&out).unwrap_or_else(|_| panic!("{ran:#?}"));
        let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        (ran, lines.map(|line| (line["instance_id"].as_str().unwrap().to_owned(), line)).collect())
    }
}

#[track_caller]
fn assert_causes(lines: &Value, expected: &[(&str, Option<&str>)]) {
    for (id, cause) in expected {
        let line = &lines[id];
        assert_eq!((line["cause"].as_str(), &line["resolved"]), (*cause, &json!(cause.is_none())), "{line:#}");
    }
}

#[test]
fn a_fix_resolves_and_gives_its_lists() {
    for backend in BACKENDS {
        let bench = Bench::new(Envbuild::on(backend), BASE);
        let listed = json!({
            "FAIL_TO_PASS": r#"["tests/test_add.py::test_add[two"]"#,
            "PASS_TO_PASS": ["tests/test_sums.py::test_zero"],
        });
        let fuzzy = json!({"patch": bench.diff(FIX).replace("\n def add(a, b):", "\n def plus(a, b):")});
        let rows = [bench.row("bare", json!({})), bench.row("listed", listed), bench.row("fuzzy", fuzzy)];
        let (ran, lines) = bench.gate("out", &rows, &[]);
        assert_causes(&lines, &[("bare", None), ("listed", None), ("fuzzy", None)]);
        ran.ok();
        assert_eq!(lines["bare"]["FAIL_TO_PASS"], json!([ADD]));
        assert_eq!(lines["bare"]["PASS_TO_PASS"], json!(["tests/test_add.py::test_nothing"]));
        assert_eq!(lines["listed"]["pass_to_pass"][1], "tests/test_sums.py::test_zero");
        assert!(lines["fuzzy"]["applied_with"].as_str().unwrap().starts_with("patch "));
    }
}

#[test]
fn each_fault_has_its_own_reason() {
    let bench = Bench::new(Envbuild::sandbox(), BASE);
    let body = |code: &str| {
        let patch = bench.diff(&format!("//- sums.py\ndef add(a, b):\n    {code}\n    return a + b\n"));
        json!({"patch": patch, "FAIL_TO_PASS": [ADD]})
    };
    let cases = [
        ("the patch does not apply", json!({"patch": bench.diff(FIX).replace("a - b", "a * b")})),
        ("the test patch does not apply", json!({"test_patch": "no diff"})),
        ("bad input", json!({"FAIL_TO_PASS": "[oops"})),
        ("passes without the patch", json!({"FAIL_TO_PASS": ["tests/test_add.py::test_nothing"]})),
        ("tests are missing", json!({"FAIL_TO_PASS": [ADD, "tests/test_add.py::test_gone"]})),
        ("tests are skipped", body("import pytest; pytest.skip('no')")),
        ("needs the internet", body("import socket; raise socket.gaierror(-2, 'Name or service not known')")),
        ("no summary", body("import os; os._exit(0)")),
    ];
    let rows: Vec<_> = cases.iter().map(|(cause, columns)| bench.row(cause, columns.clone())).collect();
    let (ran, lines) = bench.gate("out", &rows, &[]);
    assert_causes(&lines, &cases.map(|(cause, _)| (cause, Some(cause))));
    assert_eq!(ran.code, 1);

    let (_, lines) = bench.gate("hung", &[bench.row("hung", body("import time; time.sleep(600)"))], &["--timeout=10"]);
    assert_causes(&lines, &[("hung", Some("timeout"))]);
}

#[test]
fn a_runner_that_never_starts_is_the_environments_fault() {
    let download = "//- conftest.py\nimport socket\nraise socket.gaierror(-2, 'Name or service not known')\n";
    let bench = Bench::new(Envbuild::sandbox(), &format!("{BASE}{download}"));
    let (_, lines) = bench.gate("out", &[bench.row("row", json!({"FAIL_TO_PASS": [ADD]}))], &[]);
    assert_eq!(lines["row"]["environment_fault"], true, "{lines:#}");
    assert!(lines["row"]["reason"].as_str().unwrap().contains("needs the internet"), "{lines:#}");
}

#[test]
fn predictions_are_graded_flagged_and_compared() {
    let bench = Bench::new(Envbuild::sandbox(), BASE);
    let patches = [
        ("right", bench.diff(&format!("{FIX}//- conftest.py\nimport os\n"))),
        ("own-tests", bench.diff("//- tests/test_add.py\ndef test_add():\n    pass\n")),
        ("broken", bench.diff("//- sums.py\nimport nowhere\n")),
        ("empty", String::new()),
        ("lost", bench.diff(FIX)),
    ];
    let mut rows = patches.each_ref().map(|(id, _)| bench.row(id, json!({"FAIL_TO_PASS": [ADD]})));
    rows[4]["base_commit"] = json!("nowhere");
    let predictions =
        patches.map(|(id, patch)| json!({"instance_id": id, "model_name_or_path": "m", "model_patch": patch}));
    let predictions = bench.write("predictions", &predictions);
    let summary = json!({"resolved_ids": ["broken"], "unresolved_ids": ["right", "own-tests", "empty"]});
    let flags = ["--predictions", &predictions, "--reports", &bench.write("summary", &[summary])];
    let (ran, lines) = bench.gate("graded", &rows, &flags);
    let failing =
        [("own-tests", Some("tests fail")), ("broken", Some("tests are missing")), ("empty", Some("no patch"))];
    assert_causes(&lines, &failing);
    assert_eq!([&lines["lost"]["status"], &lines["lost"]["model_name_or_path"]], ["error", "m"]);
    assert_eq!((&lines["right"]["resolved"], &lines["right"]["flags"]), (&json!(true), &json!(["conftest.py"])));
    let official = &ran.json()["official"];
    let disagreeing = ["only_here", "only_official"].map(|list| official[list][0]["instance_id"].clone());
    assert_eq!((disagreeing, &official["agreed"]), ([json!("right"), json!("broken")], &json!(2)));

    bench.gate("gold", &rows[..2], &[]).0.ok();
    let compared = bench.envbuild.run(&["compare", "--json", &bench.path("gold"), &bench.path("graded")]).json();
    assert_eq!(compared["same"], json!(["right"]));
    assert_eq!(compared["different"][0]["tests"][ADD][1]["after"], "failed");
}

#[test]
fn a_patch_that_adds_a_dependency_needs_its_wheel_named() {
    let bench = Bench::new(Envbuild::sandbox(), BASE);
    let setup = "//- setup.py\nimport setuptools\nsetuptools.setup(name='sums', version='1', py_modules=['sums'], install_requires=['appdirs'])\n";
    let patch = bench.diff(&format!("{setup}{FIX}import appdirs\n"));
    let test_patch = bench.diff(&format!("{TESTS}def test_import():\n    import appdirs\n"));
    let row =
        |id, wheels: &[&str]| bench.row(id, json!({"patch": patch, "test_patch": test_patch, "extra_wheels": wheels}));
    let (_, lines) = bench.gate("out", &[row("unnamed", &[]), row("named", &["appdirs"])], &[]);
    assert_causes(&lines, &[("unnamed", Some("needs a dependency")), ("named", None)]);
    assert_eq!(lines["named"]["FAIL_TO_PASS"][1], "tests/test_add.py::test_import");

    let predictions = bench.write("predictions", &[json!({"instance_id": "bare", "model_patch": patch})]);
    let (_, lines) = bench.gate("graded", &[bench.row("bare", json!({}))], &["--predictions", &predictions]);
    assert_causes(&lines, &[("bare", Some("needs a dependency"))]);
}

#[test]
fn a_fix_in_compiled_code_is_compiled() {
    let source = |sign: char| {
        format!(
            r#"
//- sums.c
#include <Python.h>
static PyObject *add(PyObject *self, PyObject *args) {{
    long a, b;
    return PyArg_ParseTuple(args, "ll", &a, &b) ? PyLong_FromLong(a {sign} b) : NULL;
}}
static PyMethodDef methods[] = {{{{"add", add, METH_VARARGS, NULL}}, {{NULL}}}};
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "sums", NULL, -1, methods}};
PyMODINIT_FUNC PyInit_sums(void) {{ return PyModule_Create(&module); }}
"#
        )
    };
    let base = BASE.replace("//- sums.py", "//- notes.txt").replace("import setup", "import Extension, setup");
    let base = base.replace("py_modules=['sums']", "ext_modules=[Extension('sums', ['sums.c'])]");
    let bench = Bench::new(Envbuild::sandbox(), &(base + &source('-')));
    let row = |id, sign| bench.row(id, json!({"patch": bench.diff(&source(sign))}));
    let (_, lines) = bench.gate("out", &[row("fixed", '+'), row("broken", '@')], &[]);
    assert_causes(&lines, &[("fixed", None), ("broken", Some("the patch does not build"))]);
}

#[test]
fn a_test_patch_may_rename_what_a_patch_deleted() {
    let bench = Bench::new(Envbuild::sandbox(), BASE);
    let diff_after = |git: &[&str], files| {
        bench.project.git(&["checkout", "-q", "--detach", &bench.base]);
        bench.project.git(git);
        let commit = bench.project.commit(DAY, files);
        bench.project.git(&["diff", "-M", &bench.base, &commit])
    };
    let patch = diff_after(&["rm", "tests/test_sums.py"], FIX);
    let test_patch = diff_after(&["mv", "tests/test_sums.py", "tests/test zero.py"], TESTS);
    let (_, lines) = bench.gate("out", &[bench.row("moved", json!({"patch": patch, "test_patch": test_patch}))], &[]);
    assert_causes(&lines, &[("moved", None)]);
    assert_eq!(lines["moved"]["pass_to_pass"][0], "tests/test zero.py::test_zero");
}

#[test]
fn a_home_environment_is_audited_by_behaviour() {
    let bench = Bench::new(Envbuild::sandbox(), BASE);
    let record = bench.envbuild.ready(&bench.project, &[]);
    let mut pack =
        bench.envbuild.command(&["run", record["id"].as_str().unwrap(), "--", "tar", "-cC/opt", "miniconda3"]);
    Ran::of(pack.stdout(fs::File::create(bench.path("home.tar")).unwrap())).ok();
    let script = "tar -xf home.tar; cd miniconda3/envs/testbed/lib/python3.*/site-packages; echo > only_at_home.py";
    Ran::of(Command::new("sh").args(["-ec", script]).current_dir(&bench.folder)).ok();

    let test_patch = bench.diff(&format!("{TESTS}def test_extra():\n    pytest.importorskip('only_at_home')\n"));
    let setup = BASE.split("//- sums.py").next().unwrap().replace("'1'", "'2'");
    let mut row = bench.row("task", json!({"patch": bench.diff(&(setup + FIX)), "test_patch": test_patch}));
    bench.gate("ours", &[row.clone()], &[]).0.ok();
    row["prefix"] = bench.path("miniconda3/envs/testbed").into();
    let (_, lines) = bench.gate("home", &[row.clone()], &[]);
    assert_causes(&lines, &[("task", None)]);
    assert_eq!(lines["task"]["rebuilt"], true, "{lines:#}");

    let compared = bench.envbuild.run(&["compare", &bench.path("ours"), &bench.path("home")]);
    let differing: Vec<_> = compared.stdout.lines().filter(|line| line.contains("::")).collect();
    assert_eq!(differing, ["  skipped → skipped  | passed → passed     tests/test_add.py::test_extra"]);
    assert_eq!(compared.code, 1);

    row["patch"] = bench.diff(&format!("{FIX}//- setup.py\nimport os\nos.kill(os.getpid(), 9)\n")).into();
    let (_, lines) = bench.gate("killed", &[row], &["--offline"]);
    assert!(lines["task"]["reason"].as_str().is_some_and(|why| why.contains("killed from outside")), "{lines:#}");
    assert_causes(&lines, &[("task", Some("infrastructure"))]);
}

#[test]
fn an_endless_row_ends_at_its_time_limit() {
    let bench = Bench::new(Envbuild::sandbox(), BASE);
    let endless = json!({"patch": bench.diff("//- sums.py\nimport time\ntime.sleep(600)\n")});
    let (ran, lines) = bench.gate("out", &[bench.row("endless", endless)], &["--row-timeout", "10"]);
    assert_causes(&lines, &[("endless", Some("a limit was reached"))]);
    assert_eq!(ran.code, 1);
}
