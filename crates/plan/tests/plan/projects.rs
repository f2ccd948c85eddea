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
