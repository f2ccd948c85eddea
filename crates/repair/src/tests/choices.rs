//! The conditions that rules cannot express.

use envbuild_model::record::Cause;
use envbuild_model::repair::Edit;

use super::*;
use crate::{signature, verdict};

const NOTHING: [&str; 0] = [];

fn missing(module: &str) -> Case {
    Case::new(Stage::Collect, &format!("ModuleNotFoundError: No module named '{module}'"))
}

#[test]
fn a_module_comes_from_the_repository_then_the_table_then_its_namesake() {
    assert_eq!(missing("ujson").proposed(), ["add the extra fast", "add ujson"]);
    assert_eq!(missing("widgets").proposed(), ["add python-widgets<2"]);
    assert_eq!(missing("bs4").proposed(), ["add beautifulsoup4"]);
    assert_eq!(missing("pkg_resources").proposed(), ["add setuptools"]);
    assert_eq!(propose(&missing("gadgets").attempt())[0].edit, Edit::AddNamesake { module: "gadgets".into() });
    assert_eq!(missing("utils").proposed(), NOTHING);
    assert_eq!(missing("demo._speedups").proposed(), NOTHING);
}

#[test]
fn a_local_module_means_an_import_root() {
    let mut case = missing("kit");
    case.evidence.code.local_modules.push("kit".into());
    case.evidence.code.test_files.push("tests/kit/test_a.py".into());
    assert_eq!(case.repair().unwrap(), "put /testbed/tests on the path");
    assert_eq!(case.plan.setup.projects[1].import_roots, ["tests"]);
}

#[test]
fn an_example_with_its_own_tests_goes_on_the_path() {
    let log = "examples/shop/tests/conftest.py:3: in <module>\nE   ModuleNotFoundError: No module named 'cart'";
    assert_eq!(Case::new(Stage::Collect, log).proposed()[1], "put /testbed/examples/shop on the path");
}

#[test]
fn a_module_of_another_python_means_that_python_if_it_is_allowed() {
    let mut case = missing("urllib2");
    assert_eq!(case.proposed(), ["take Python 2.7"]);
    case.plan.python.allowed = ">=3.5".into();
    assert_eq!(case.proposed(), NOTHING);
}

#[test]
fn python_2_reports_only_the_end_of_a_module() {
    let case = Case::new(Stage::Collect, "    from six.moves import range\nImportError: No module named moves");
    assert_eq!(case.given("python=2.7").proposed(), ["keep to six<1.12", "take six as of 2019-10-15"]);
}

#[test]
fn a_dependency_goes_back_no_further_than_the_project_allows() {
    let case = Case::new(Stage::Import, "ImportError: cannot import name 'x' from 'six'").given("six==1.10.0");
    assert_eq!(case.proposed()[0], "take six as of 2019-10-15");
}

#[test]
fn what_a_spec_decided_stays() {
    let mut case = Case::new(Stage::Import, "ImportError: cannot import name 'x' from 'six'");
    case.plan.spec = Some("demo".into());
    case.plan.packages.pins.push(Origin::Spec("demo".into()).decides(requirement("six==1.12.0")));
    assert_eq!(case.proposed(), NOTHING);
}

#[test]
fn dropping_part_of_an_extra_keeps_the_rest_and_is_final() {
    let mut case = Case::new(dependency(&["ujson==1.35"]), "error: command 'gcc' failed");
    case.plan.setup.projects[0].extras.push(Name::new("fast"));
    assert_eq!(case.repair().unwrap(), "do without ujson");
    assert_eq!(case.wants(), ["pytest", "linter", "msgpack"]);
    case.failure = missing("ujson").failure;
    assert_eq!(case.proposed(), NOTHING);
}

#[test]
fn a_needed_dependency_that_does_not_build_moves_forward() {
    let case = Case::new(dependency(&["native==1.4", "six"]), "error: command 'gcc' failed").given("python=3.6");
    assert_eq!(case.proposed()[..2], ["take native as of 2019-12-15", "take native as of 2021-06-15"]);
}

#[test]
fn only_a_pure_project_is_left_unbuilt() {
    let mut case = Case::new(Stage::Build(String::new()), "IOError: no README");
    assert_eq!(case.repair().unwrap(), "put /testbed/ on the path without building it");
    assert_eq!(case.wants(), ["pytest", "linter", "six>=1.10"]);
    case.plan.setup.projects[0].build = Some(Build { native: true, ..Build::default() });
    case.done.clear();
    assert_eq!(case.proposed(), ["take Python 3.6"]);
}

#[test]
fn another_runner_is_tried_only_when_no_test_was_found() {
    let mut case = Case::new(Stage::Collect, "ValueError: bad");
    assert_eq!(case.proposed(), ["take Python 3.6"]);
    case.failure.summary = "no tests were collected".into();
    assert_eq!(case.repair().unwrap(), "run the tests with nose");
    assert!(case.wants().contains(&"nose"));
    assert_eq!(case.proposed(), NOTHING);
}

#[test]
fn an_unknown_native_package_is_dropped() {
    let mut case = Case::new(Stage::Interpreter, "No candidates were found for openssl 1.0.2.*");
    case.plan.packages.conda.push(Origin::Default("a guess".into()).decides("openssl=1.0.2".into()));
    assert_eq!(case.repair().unwrap(), "do without openssl");
    assert_eq!(case.plan.packages.conda, []);

    case.plan.packages.conda.push(Origin::Repair("openssl-1.0".into()).decides("openssl=1.0.2".into()));
    case.done.clear();
    assert_ne!(case.repair().as_deref(), Some("do without openssl"));
}

#[test]
fn another_interpreter_is_no_answer_to_a_missing_program() {
    let summary = "5 tests failed on a missing program: Error: 'driver' executable needs to be in PATH.";
    assert_eq!(Case::new(Stage::Run, summary).proposed(), NOTHING);
}

#[test]
fn no_edit_answers_the_want_of_a_gpu() {
    assert_eq!(Case::new(Stage::Run, "RuntimeError: No CUDA GPUs are available").proposed(), NOTHING);
}

#[test]
fn a_download_is_named_without_its_credentials() {
    let log = "Downloading https://me:secret@example.org/qhull.tgz?token=secret\nOSError: Network is unreachable";
    let (_, sentence) = verdict(&Case::new(Stage::Build(String::new()), log).attempt());
    assert_eq!(sentence, "needs the internet for https://example.org/qhull.tgz: OSError: Network is unreachable");
}

#[test]
fn a_syntax_error_breaks_the_commit_only_in_the_checkout() {
    let cause = |file: &str| {
        let log = format!("  File \"{file}\", line 1\n    def (\nSyntaxError: invalid syntax");
        verdict(&Case::new(Stage::Import, &log).attempt()).0
    };
    assert_eq!(cause("/testbed/demo/a.py"), Cause::BrokenCommit);
    assert_eq!(cause("/env/site-packages/six.py"), Cause::Import);
}

#[test]
fn signatures_overlook_counts_and_versions_but_not_names() {
    let of = |summary: &str| signature(&Failure { stage: Stage::Collect, summary: summary.into(), log: String::new() });
    assert_eq!(of("1 file did not collect: needs urllib3 1.2"), of("14 files did not collect: needs urllib3 1.25.1"));
    assert_ne!(of("No module named 'urllib3'"), of("No module named 'urllib2'"));
}

#[test]
fn a_suite_that_is_no_longer_where_setup_py_says_means_another_runner() {
    let mut case = missing("demo.tests.get_suite");
    case.plan.other_tests = vec![Origin::Default("a guess".into()).decides(case.plan.setup.tests.clone())];
    assert_eq!(case.proposed(), NOTHING);
    case.plan.setup.tests.targets = vec!["demo.tests.get_suite".into()];
    assert_eq!(case.proposed(), ["run the tests with pytest"]);
}

#[test]
fn a_dependency_is_no_tool_of_its_own_build() {
    let case = Case::new(Stage::Collect, "ModuleNotFoundError: No module named 'yaml'").given("building=pyyaml==5.1");
    assert!(!case.proposed().iter().any(|edit| edit.contains("with pyyaml")));
}

#[test]
fn a_library_is_known_by_the_name_that_its_binding_gives_it() {
    let case = Case::new(Stage::Collect, "RuntimeError: Cannot find the ecCodes library");
    assert_eq!(case.proposed()[0], "add Debian's libeccodes0");
}

#[test]
fn a_script_that_finds_no_tests_is_tried_under_the_next_interpreter() {
    let mut case = Case::new(Stage::Collect, "");
    case.failure.summary = "no tests were collected".into();
    let moves = |case: &Case| case.proposed().iter().any(|edit| edit.starts_with("take Python"));
    assert!(!moves(&case));
    case.plan.setup.tests.runner = envbuild_model::plan::Runner::Script;
    assert!(moves(&case));
}

#[test]
fn each_downloaded_library_gets_its_switch_in_one_file() {
    let mut case = Case::new(Stage::Build(String::new()), "");
    for archive in ["zlib-1.2.11.tar.gz", "png-2020-src-8.0.2.tgz"] {
        case.failure.log = format!("this one asked for https://files.example/{archive}");
        case.repair();
    }
    let conda: Vec<_> = case.plan.packages.conda.iter().map(|spec| spec.value.as_str()).collect();
    assert_eq!(conda, ["zlib=1.2.11", "png=2020"]);
    let build = case.plan.setup.projects[0].build.as_ref().unwrap();
    assert_eq!(build.files["build.cfg"], "[libs]\nsystem_png = true\nsystem_zlib = true\n");
}

#[test]
fn what_ci_goes_on_without_is_dropped_before_anything_is_added_for_it() {
    let mut case = Case::new(dependency(&["linter==1.0"]), "a.c:1:1: fatal error: zlib.h: No such file or directory");
    assert_eq!(case.proposed()[0], "add Debian's zlib1g-dev");
    let dispensable = [Name::new("linter")].into();
    case.evidence.jobs.push(envbuild_model::evidence::Job { dispensable, ..Default::default() });
    assert_eq!(case.proposed()[0], "do without linter");
}
