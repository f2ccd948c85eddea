use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn read_with_warnings(fixture: &str) -> (Vec<Job>, String) {
    let tree = testing::tree(fixture);
    let jobs = crate::jobs::read(&tree, &Evidence::default());
    (jobs, tree.problems().0.into_iter().map(|warning| warning.value).collect())
}

#[test]
fn a_huge_matrix_is_cut() {
    let (jobs, warnings) = read_with_warnings(&format!(
        "//- tox.ini\n[tox]\nenvlist = {}\n[testenv]\ncommands = pytest",
        "{a,b}".repeat(40)
    ));
    assert_eq!(jobs.len(), 256);
    assert!(warnings.contains("first 256"));

    let axes: String = (0..40).map(|axis| format!("a{axis}: [1, 2], ")).collect();
    let workflow = format!("on: push\njobs: {{t: {{strategy: {{matrix: {{{axes}}}}}, steps: [{{run: pytest}}]}}}}");
    assert_eq!(super::jobs(&format!("//- .github/workflows/a.yml\n{workflow}")).len(), 256);
}

#[test]
fn a_script_that_calls_itself_stops() {
    let nested = format!("{}./a.sh; {}", "if true; then ".repeat(25), "fi; ".repeat(25));
    let (jobs, warnings) = read_with_warnings(&format!("//- .travis.yml\nscript: ./a.sh\n//- a.sh\n{nested}\npytest"));
    assert_eq!(work(&jobs[0]), "=> pytest");
    assert!(warnings.contains("deeper than"));
}

#[test]
fn work_that_multiplies_stops() {
    let (_, warnings) = read_with_warnings("//- .travis.yml\nscript: f() { A=$A$A.; f; f; f; f; }; f");
    assert!(warnings.contains("stopped following jobs"));
}

/// Each file takes the generated text at `@@`, which is indented to stay inside a block.
const HOSTS: [&str; 12] = [
    ".travis.yml\nscript: |\n  @@",
    ".github/workflows/a.yml\non: push\njobs:\n t:\n  steps:\n  - run: |\n      @@\n  - run: x\n    if: |\n      @@",
    ".circleci/config.yml\njobs:\n t:\n  steps:\n  - run: |\n      @@",
    ".gitlab-ci.yml\nt:\n script: |\n  @@",
    "azure-pipelines.yml\nsteps:\n- script: |\n    @@",
    "tox.ini\n[tox]\nenvlist = py,@@\n[testenv]\ndeps = @@\ncommands = @@",
    "Makefile\nA = @@\n@@\ntest:\n\t@@",
    "justfile\n@@\ntest:\n  @@",
    "Dockerfile\nFROM @@\nENV @@\nRUN @@",
    ".devcontainer.json\n{\"postCreateCommand\": \"@@\"}",
    "pyproject.toml\n[tool.hatch.envs.a.scripts]\ntest = '''@@'''\n[tool.pdm.scripts]\ntest = '''@@'''",
    "noxfile.py\nimport nox\n@nox.session\ndef t(s):\n  s.run(*'''@@'''.split())",
];
const PIECES: &str = "pytest |pip install |python |coverage run |uv run |uv |hatch run |tox -e |make |cd |export |if |then |fi|\
    case |in |esac|for |do |done|test |conda |bash -c |timeout |xargs |shift|-m |-r |-e |--|-|A|$A|${A|$(|${{ |}}|{|}|(|)|[ | ]|[|]|\
    {env:|{posargs|{[testenv]deps}|matrix.|format(|==|&&|;|:|=|,|'|\"|`|\\|#|%|/|.|..|*|<<|>>|!| |é|\u{e000}|3.9|\n      ";

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_panics_or_leaves_unknown_words(
        pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..14),
        start in prop::sample::select(&["", "pytest ", "pip install "][..]),
    ) {
        let text = start.to_owned() + &pieces.concat();
        let fixture: String = HOSTS.iter().map(|host| format!("//- {}\n", host.replace("@@", &text))).collect();
        for job in jobs(&fixture) {
            let all = [job.name.clone(), work(&job), variables(&job).concat()].join(" ");
            prop_assert!(crate::jobs::text::is_resolved(&all), "{}", all);
        }
    }
}
