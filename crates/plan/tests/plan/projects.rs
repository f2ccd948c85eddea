use envbuild_plan::Options;

use crate::{evidence, plan, texts, wants};

#[test]
fn an_old_native_build_gets_cython_and_numpy() {
    let fixture = "
        //- setup.py
        from setuptools import setup, Extension
        setup(name='demo', install_requires=['numpy>=1.9', 'six'], ext_modules=[Extension('demo.a', ['demo/a.pyx'])])
        //- demo/__init__.py
        //- demo/a.pyx
    ";
    let build = plan("2018-01-01", fixture).setup.projects.remove(0).build.unwrap();
    assert_eq!(texts(&build.requires), ["setuptools", "wheel", "numpy>=1.9", "cython"]);
    assert!(build.native && build.sees_wants);
}

#[test]
fn a_checkout_with_no_packaging_goes_on_the_path_with_what_it_imports() {
    let plan = plan("2024-01-01", "//- app.py\nimport yaml\n//- tests/test_app.py\nimport app");
    assert_eq!(plan.setup.projects[0].build, None);
    assert_eq!(plan.setup.projects[0].import_roots, [""]);
    assert_eq!(wants(&plan), ["pytest", "pyyaml"]);
}

#[test]
fn a_sibling_package_comes_from_the_checkout() {
    let fixture = "
        //- pyproject.toml
        [project]
        name = 'demo'
        version = '1'
        dependencies = ['demo-core']
        [tool.uv.workspace]
        members = ['core']
        //- demo.py
        //- core/pyproject.toml
        [project]
        name = 'demo-core'
        version = '1'
        //- core/demo_core.py
    ";
    let plan = plan("2025-01-01", fixture);
    assert_eq!(texts(plan.setup.projects.iter().map(|project| &project.dir)), ["", "core"]);
}

#[test]
fn a_version_is_pretended_only_for_want_of_a_tag() {
    let fixture = "//- setup.py\nfrom setuptools import setup\nsetup(name='demo', use_scm_version=True)";
    let mut evidence = evidence("2020-01-01", fixture);
    evidence.packages[0].version = Some(evidence.packages[0].at.cite("2.1".to_owned()));
    let pretended = |evidence: &_| {
        let build = envbuild_plan::plan(evidence, &Options::default()).unwrap().setup.projects.remove(0).build;
        build.unwrap().variables.remove("SETUPTOOLS_SCM_PRETEND_VERSION")
    };
    assert_eq!(pretended(&evidence).as_deref(), Some("2.1"));
    evidence.tag = Some("v2.0".into());
    assert_eq!(pretended(&evidence), None);
}

#[test]
fn with_no_tag_the_version_comes_from_whatever_tells_one() {
    let pretended = |more: &str| {
        let fixture = format!("//- setup.py\nsetup(name='demo', use_scm_version=True)\n//- demo.py\n{more}");
        let build = plan("2020-01-01", &fixture).setup.projects.remove(0).build.unwrap();
        build.variables["SETUPTOOLS_SCM_PRETEND_VERSION"].clone()
    };
    assert_eq!(pretended("//- doc/en/changelog.rst\ndemo 3.2.1 (2019-12-01)"), "3.2.1");
    assert_eq!(pretended("//- plugin/setup.py\nsetup(name='plugin', install_requires=['demo>=2.4,<3'])"), "2.4");
    assert_eq!(pretended(""), "0.1.0");
}

#[test]
fn a_released_sibling_that_is_hard_to_build_comes_from_the_index() {
    let rust = "//- core/pyproject.toml\n[build-system]\nrequires = ['maturin']\nbuild-backend = 'maturin'\n\
        [project]\nname = 'demo-core'\nversion = '2'";
    let bazel = "//- core/setup.py\nsetup(name='demo-core')\n//- core/BUILD\n//- core/kernel.cc";
    let folders = |required: &str, sibling: &str| {
        let main = format!("//- setup.py\nsetup(name='demo', install_requires=['{required}'])\n//- demo.py");
        let plan = plan("2025-01-01", &format!("{main}\n{sibling}"));
        texts(plan.setup.projects.iter().map(|project| &project.dir))
    };
    assert_eq!(folders("demo-core==2", rust), [""]);
    assert_eq!(folders("demo-core>=1", bazel), [""]);
    assert_eq!(folders("demo-core", rust), ["", "core"]);
}

#[test]
fn endless_extras_and_ranges_stop_with_a_warning() {
    let chain: String = (0..5000).map(|n| format!("e{n} = ['demo[e{}]']\n", n + 1)).collect();
    let project = "[project]\nname = 'demo'\nversion = '1'\n[project.optional-dependencies]\ntest = ['demo[e0]']";
    let ranges: String = (0..100).map(|n| format!("six!={n}\n")).collect();
    let plan = plan("2025-01-01", &format!("//- pyproject.toml\n{project}\n{chain}//- requirements.txt\n{ranges}"));
    assert_eq!(
        texts(plan.warnings.iter().map(|warning| &warning.fact)),
        ["only the first 16 ranges of six count", "extras that nest over 64 deep are not followed"]
    );
}
