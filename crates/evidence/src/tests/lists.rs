use envbuild_model::evidence::Install;

use super::*;

fn shown(installs: &[Cited<Install>]) -> Vec<String> {
    let show = |install: &Cited<Install>| match &install.value {
        Install::Requirement(requirement) => requirement.to_string(),
        Install::Constraint(constraint) => format!("-c {constraint}"),
        Install::Local { dir, extras } => format!("./{dir} with {}", extras.len()),
        Install::Conda(spec) => format!("conda {spec}"),
        other => format!("{other:?}"),
    };
    installs.iter().map(show).collect()
}

#[test]
fn includes_hashes_and_addresses() {
    let found = evidence(
        r"
        //- requirements/test.txt
        -r base.txt
        -c ../pins.txt
        --index-url https://example.org/simple
        -e .[a,b]
        -e git+https://token@example.org/x/y.git@v1#egg=why-1.0&subdirectory=z
        https://example.org/org/tool/archive/main.zip
        numpy @ file:///tmp/build/numpy
        not a requirement
        //- requirements/base.txt
        six==1.12.0 \
            --hash=sha256:00  # via nothing
        -r test.txt
        //- pins.txt
        idna<3
        ",
    );
    let installs = &found.requirement_files["requirements/test.txt"].installs;
    let git = "why @ git+https://example.org/x/y.git@v1#subdirectory=z";
    let archive = "tool @ https://example.org/org/tool/archive/main.zip";
    assert_eq!(shown(installs), ["six==1.12.0", "-c idna<3", "./ with 2", git, archive, "numpy"]);
    assert_eq!(installs[0].at.to_string(), "requirements/base.txt:1");
    assert_eq!(
        places(&found.warnings),
        ["requirements/base.txt:3", "requirements/test.txt:1", "requirements/test.txt:8"]
    );
}

#[test]
fn a_freeze_loses_what_belonged_to_its_machine() {
    let found = evidence(
        "
        //- setup.py
        setup(name='thing')
        //- requirements.txt
        pkg-resources==0.0.0
        pywin32==300
        -e git+https://example.org/me/thing@abc#egg=thing
        six==1.0
        ",
    );
    assert_eq!(shown(&found.requirement_files["requirements.txt"].installs), ["six==1.0"]);
    assert_eq!(found.warnings.len(), 3);
}

#[test]
fn conda_files_with_their_pip_lists() {
    let found = evidence(
        "
        //- environment.yml
        dependencies:
          - conda-forge::python=3.10
          - numpy >=1.20
          - pip:
            - -r more.txt
        //- more.txt
        six
        ",
    );
    let file = &found.conda_files["environment.yml"];
    assert_eq!(file.python.as_ref().unwrap().value, Minor(3, 10));
    assert_eq!(shown(&file.installs)[0], "conda numpy >=1.20");
    assert_eq!(shown(&found.requirement_files["more.txt"].installs), ["six"]);
}

#[test]
fn a_forked_lock_gives_each_interpreter_one_version() {
    let found = evidence(
        r#"
        //- uv.lock
        requires-python = ">=3.9"
        [[package]]
        name = "numpy"
        version = "2.0.2"
        resolution-markers = ["python_full_version < '3.10'"]
        wheels = [
            { url = "https://example.org/numpy.whl", hash = "sha256:00" },
        ]
        [[package]]
        name = "numpy"
        version = "2.2.0"
        resolution-markers = ["python_full_version >= '3.10'"]
        [[package]]
        name = "thing"
        version = "1"
        source = { editable = "." }
        [[package]]
        name = "tool"
        version = "1"
        source = { git = "https://example.org/tool?branch=main#abc" }
        "#,
    );
    let pins = &found.locks[0].pins;
    assert_eq!(on(Minor(3, 9), pins), ["numpy==2.0.2", "tool @ git+https://example.org/tool@abc"]);
    assert_eq!(on(Minor(3, 12), pins)[0], "numpy==2.2.0");
    assert_eq!(pins[1].at.line, 10);
}

#[test]
fn the_other_locks_and_interpreter_pins() {
    let found = evidence(
        r#"
        //- poetry.lock
        [[package]]
        name = "a"
        version = "1"
        source = { type = "legacy", url = "https://example.org/simple" }
        //- pdm.lock
        [[package]]
        name = "b"
        version = "2"
        //- pylock.toml
        [[packages]]
        name = "c"
        version = "3"
        //- Pipfile.lock
        {"default": {"d": {"version": "==4"}}, "develop": {"e": {"path": "."}}}
        //- .python-version
        3.10.4
        pypy3.9
        //- runtime.txt
        python-3.8.1
        "#,
    );
    let pins: Vec<_> = found.locks.iter().flat_map(|lock| values(&lock.pins)).collect();
    assert_eq!(pins, ["a==1", "b==2", "c==3", "d==4"]);
    assert_eq!(values(&found.python_pins), ["3.10", "3.8"]);
}
