use envbuild_model::plan::{Plan, Runner, ServiceKind};
use envbuild_model::record::Counts;
use envbuild_model::repair::{Edit, Failure, Stage};
use envbuild_model::{Minor, Origin, Requirement};
use envbuild_plan::Options;
use envbuild_spec::{Blame, Spec, SpecFile, official_files, plan_with_spec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PROJECT: &str = "
    //- setup.py
    from setuptools import setup
    setup(name='tool', packages=['tool'], install_requires=['leaf>=2,<3'], extras_require={'test': ['twig']})
    //- tool/__init__.py
    //- tests/test_tool.py
    import os, pytest
    def test_it(): os.environ.get('HTTPBIN_URL')
    //- requirements-test.txt
    pytest<5
    mock
    //- .travis.yml
    language: python
    python: ['3.6']
    env: MODE=ci
    install: pip install -r requirements-test.txt -e .[test]
    script: pytest
";

fn spec(recipe: &str) -> Spec {
    SpecFile::parse("my.toml", &format!("[common]\n{recipe}")).unwrap().specs()[0].clone()
}

fn plan_given(recipe: &str, options: &Options) -> Plan {
    let mut evidence = envbuild_evidence::testing::evidence(PROJECT);
    evidence.committed_at = "2018-06-01T00:00:00Z".parse().unwrap();
    plan_with_spec(&evidence, options, &spec(recipe)).unwrap()
}

fn plan(recipe: &str) -> Plan {
    plan_given(recipe, &Options::default())
}

/// What the spec asks for, and then what it forces.
fn asked(plan: &Plan) -> String {
    let wants = plan.packages.wants.iter().filter(|want| matches!(want.origin, Origin::Spec(_)));
    let forced = plan.packages.overrides.iter().map(|forced| format!("!{}", forced.value));
    wants.map(|want| want.requirement.to_string()).chain(forced).collect::<Vec<_>>().join(" ")
}

#[test]
fn stages_come_out_as_they_would_with_pip() {
    let cases = [
        ("['a==1'], ['a']", "a==1"),
        ("['a==1'], ['a>=0.5']", "a==1 a>=0.5"),
        ("['a==1'], ['a>=2']", "a>=2"),
        ("['a<2'], ['a>1']", "a<2 a>1"),
        ("['a[x]<2'], ['a>=2']", "a[x] a>=2"),
        ("['a==1', 'b'], ['a==2']", "a==2 b !a==2"),
        ("['a==1'], ['a==2', 'b']", "a==2 b"),
        ("['b'], ['a==2'], ['a<2']", "a<2 b"),
        ("['a; python_version < \"3\"', 'tool==9']", ""),
        ("['-r requirements-test.txt'], ['pytest>=5']", "mock pytest>=5"),
    ];
    for (stages, expected) in cases {
        assert_eq!(asked(&plan(&format!("stages = [{stages}]"))), expected, "{stages}");
    }
}

#[test]
fn the_project_and_its_constraints_come_last() {
    assert_eq!(asked(&plan("stages = [['a'], ['leaf==2.5']]")), "a leaf==2.5 !leaf==2.5");
    let replaced = plan("stages = [['a==3'], ['leaf==1']]\nconstraints = ['a<3']");
    assert_eq!(asked(&replaced), "a leaf");
    assert!(replaced.conflicts.iter().any(|text| text.contains("leaf==1, but the project comes last")));
}

#[test]
fn stages_leave_nothing_of_ci() {
    let plan = plan("python = '3.9'\ndate = '2024-10-09'\nstages = [['pytest==7.4.0']]");
    let wants: Vec<_> = plan.packages.wants.iter().map(|want| want.requirement.to_string()).collect();
    assert_eq!(wants, ["pytest==7.4.0", "pip", "setuptools", "wheel"]);
    assert_eq!(plan.setup.services, [ServiceKind::Httpbin.into()], "but what stands in for the internet");
    assert!(plan.setup.variables.is_empty() && plan.setup.projects[0].extras.is_empty());
    assert_eq!((plan.python.chosen, &plan.python.bracket[..]), (Minor(3, 9), &[Minor(3, 6)][..]));
    assert_eq!(plan.as_of.to_rfc3339(), "2024-10-09T23:59:59+00:00");
    assert!(plan.conflicts[0].contains("Python 3.6, not 3.9") && plan.conflicts[1].contains("asks for pytest<5"));
}

#[test]
fn the_evidence_fills_what_is_left_open() {
    let plan = plan("system = ['graphviz']\nconda = ['freetype=2.6.1']");
    assert_eq!(plan.packages.conda.last().unwrap().value, "freetype=2.6.1");
    assert_eq!((plan.spec.as_deref(), plan.python.chosen), (Some("my.toml"), Minor(3, 6)));
    assert_eq!((plan.setup.variables["MODE"].as_str(), plan.setup.tests.runner), ("ci", Runner::Pytest));
    assert!(plan.packages.wants.iter().any(|want| want.requirement.as_str() == "mock"));
    assert_eq!(plan.packages.system, [Origin::Spec("my.toml".into()).decides("graphviz".to_owned())]);
}

#[test]
fn flags_outrank_the_spec_and_repairs_do_not() {
    let recipe = "python = '3.9'\ndate = '2024-10-09'";
    let as_of = "2021-01-01T00:00:00Z".parse().unwrap();
    let plan = plan_given(recipe, &Options { as_of: Some(as_of), python: Some(Minor(3, 7)) });
    assert_eq!((plan.python.chosen, plan.as_of), (Minor(3, 7), as_of));
    for edit in [Edit::Python(Minor(3, 7)), Edit::MoveDate(as_of)] {
        assert!(!spec(recipe).permits(&edit) && spec("").permits(&edit));
    }
}

#[test]
fn a_plain_setup_script_runs_with_the_stages_tools() {
    let plan = plan("stages = [['setuptools==68.0.0']]\nbuild = { requires = ['wheel<1'], files = { 'a.cfg' = 'x' } }");
    let build = plan.setup.projects[0].build.as_ref().unwrap();
    assert_eq!(build.requires.iter().map(Requirement::as_str).collect::<Vec<_>>(), ["setuptools==68.0.0", "wheel<1"]);
    assert_eq!(build.files["a.cfg"], "x");
}

#[test]
fn only_an_official_suite_that_mostly_works_is_excused() {
    let official = official_files().unwrap()[0].specs()[0].clone();
    let failure = |stage| Failure { stage, summary: String::new(), log: "fixture 'server' not found".into() };
    let counts = Counts { collected: 10, passed: 6, failed: 4, ..Counts::default() };
    assert_eq!(official.blame(&failure(Stage::Run), &counts, &[]), Blame::Recipe);
    assert_eq!(official.blame(&failure(Stage::Run), &Counts { passed: 4, ..counts }, &[]), Blame::Open);
    let of_the_base = Failure { summary: "1 test failed on a missing shared library".into(), ..failure(Stage::Run) };
    assert_eq!(official.blame(&of_the_base, &counts, &[]), Blame::Open);
    assert_eq!(official.blame(&failure(Stage::Collect), &Counts::default(), &[]), Blame::Open);
    assert_eq!(official.blame(&failure(Stage::Import), &counts, &[]), Blame::Open);
    assert_eq!(spec("").blame(&failure(Stage::Run), &counts, &[]), Blame::Open);
    let departing = spec("departures = { 'images differ' = 'another font' }");
    assert_eq!(departing.blame(&failure(Stage::Run), &counts, &["images differ"]), Blame::Departure("another font"));
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_earlier_range_stays_exactly_when_it_can_be_met(ranges in prop::array::uniform2("(<|<=|>|>=|==|~=)[1-2]\\.[0-2]")) {
        let [earlier, later] = ranges.map(|range| format!("a{range}").parse::<Requirement>().unwrap());
        let mut versions = (0..400).map(|n| format!("{}.{}.{}", n / 100, n / 10 % 10, n % 10).parse().unwrap());
        let overlap = versions.any(|version| [&earlier, &later].iter().all(|it| it.specifiers().contains(&version)));
        let wants = plan(&format!("stages = [['{earlier}'], ['{later}']]")).packages.wants;
        prop_assert!(wants.iter().any(|want| want.requirement == later));
        prop_assert_eq!(wants.iter().any(|want| want.requirement == earlier), overlap);
    }
}
