use super::*;

/// The bounds of a package whose `__init__.py` is this, beside any further files.
fn bounds(source: &str) -> String {
    let found = evidence(&format!("//- setup.py\nsetup(name='thing')\n//- thing/__init__.py\n{source}"));
    let side = |python: Option<Minor>| python.map(|python| python.to_string()).unwrap_or_default();
    found
        .code
        .bounds
        .iter()
        .map(|bound| format!("{}..{}", side(bound.value.oldest), side(bound.value.newest)))
        .collect()
}

#[test]
fn syntax_and_the_standard_library_bound_the_interpreter() {
    for (source, expected) in [
        ("print 'x'", "..2.7"),
        ("try: pass\nexcept E, e: pass", "..2.7"),
        ("def f(async=False): pass", "..3.6"),
        ("x = f'{y}'", "3.6.."),
        ("if (y := 1): pass", "3.8.."),
        ("def f(x: list[int]): pass", "3.9.."),
        ("class A:\n    x: int | None = None", "3.10.."),
        ("match x:\n    case 1:\n        pass", "3.10.."),
        ("import imp", "..3.11"),
        ("from collections import OrderedDict, Mapping", "..3.9"),
        ("import collections\nclass A(collections.Mapping): pass", "..3.9"),
        ("from . import inner\n//- thing/inner.py\nimport tomllib", "3.11.."),
    ] {
        assert_eq!(bounds(source), expected, "{source}");
    }
}

#[test]
fn only_code_that_is_certain_to_run_bounds_it() {
    for source in [
        "print('x'); print >> out, 1\nmatch = case = 1",
        "'''\nprint x\n''' # import imp",
        "try:\n    from collections import Mapping\nexcept ImportError:\n    import tomllib",
        "def f():\n    import imp",
        "if PY2:\n    from . import old\n//- thing/old.py\nprint 'x'",
        "//- thing/data/sample.py\nprint 'x'\n//- tests/test_old.py\nprint 'x'",
        "import parser\n//- thing/parser.py",
        "print 'x'\nx = f''",
    ] {
        assert_eq!(bounds(source), "", "{source}");
    }
    assert_eq!(bounds("from __future__ import annotations\ndef f(x: int | None): pass"), "3.7..");
    assert!(evidence("//- setup.py\nsetup(name='a', use_2to3=True)\n//- a.py\nprint 'x'").code.bounds.is_empty());
}

#[test]
fn only_third_party_imports_are_kept() {
    let found = evidence(
        "
        //- thing/__init__.py
        import os, urllib2, six.moves as m
        from google.cloud import storage
        try:
            import ujson
        except ImportError:
            pass
        //- tests/helper.py
        //- tests/test_a.py
        import thing, helper, mock
        np = importorskip('numpy')
        import scipy
        //- thing/contrib.py
        import socks
        //- examples/plot.py
        import matplotlib
        ",
    );
    let imports = found.code.imports.iter().map(|import| &import.value);
    let shown: Vec<_> = imports.map(|import| (import.module.as_str(), import.in_tests, import.optional)).collect();
    let expected = [
        ("google.cloud.storage", false, false),
        ("mock", true, false),
        ("numpy", true, true),
        ("scipy", true, true),
        ("six.moves", false, false),
        ("socks", false, true),
        ("ujson", false, true),
    ];
    assert_eq!(shown, expected);
}

#[test]
fn fixtures_that_nothing_defines_and_marks() {
    let found = evidence(
        "
        //- tests/conftest.py
        @pytest.fixture(name='client')
        def _client(httpbin): pass
        //- tests/test_a.py
        @pytest.mark.parametrize('db, n', [(1, 2)])
        @pytest.mark.asyncio
        async def test_a(client, db, n, tmp_path, mocker: Dict[a, b], flag=True):
            assert n
        @mock.patch('x')
        def test_b(settings):
            def test(admin_client): pass
        ",
    );
    assert_eq!(values(&found.code.fixtures), ["httpbin", "mark.asyncio", "mocker"]);
    assert_eq!(found.code.frameworks["pytest"], 1);
}

#[test]
fn scripts_frameworks_and_django_settings() {
    let found = evidence(
        "
        //- runtests.py
        #!/usr/bin/env python
        //- thing/runtests.py
        MAIN = '__main__'
        //- tests/settings.py
        INSTALLED_APPS = []
        //- tests/test_a.py
        from django import test
        //- tests/test_b.py
        from nose.tools import eq_
        ",
    );
    assert_eq!(found.code.test_scripts, ["runtests.py"]);
    assert_eq!(found.code.test_files, ["tests/test_a.py", "tests/test_b.py"]);
    assert_eq!(Vec::from_iter(found.code.frameworks.keys()), ["django", "nose"]);
    assert_eq!(found.test_config.django_settings.unwrap().value, "tests.settings");
    let sample = evidence("//- tests/apps/site/base/settings.py\nINSTALLED_APPS = []");
    assert!(sample.test_config.django_settings.is_none());
}

#[test]
fn a_variable_is_found_at_the_end_of_a_long_file() {
    let found = evidence(&format!("//- test_a.py\n{}mode = os.getenv('MODE', 'fast')", "a = 1\n".repeat(20_000)));
    assert_eq!(
        Vec::from_iter(found.code.variables.iter().map(|(name, at)| format!("{name} {at}"))),
        ["MODE test_a.py:20001"]
    );
}
