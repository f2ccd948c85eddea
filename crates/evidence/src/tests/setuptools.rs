use envbuild_model::evidence::Language;

use super::*;

#[test]
fn variables_and_their_changes_are_followed() {
    let found = package(
        "
        //- setup.py
        from setuptools import setup
        print 'building'
        base = ['six>=1.%d' % 9]
        base.append('attrs')
        base += ['idna']
        extras = {'yaml': ['pyyaml']}
        extras.setdefault('test', []).extend(('mock', 'pytest'))
        extras['all'] = sorted({r for rs in extras.values() for r in rs})
        options = dict(name='Some Thing', install_requires=base)
        options.update(extras_require=extras, tests_require=extras['test'])
        if __name__ == '__main__':
            setup(**dict(options, version='.'.join(map(str, (1, 2)))))
        ",
    );
    assert_eq!(found.name.as_ref().unwrap().value.as_str(), "some-thing");
    assert_eq!(found.version.as_ref().unwrap().value, "1.2");
    assert_eq!(values(&found.requires), ["six>=1.9", "attrs", "idna"]);
    assert_eq!(places(&found.requires), ["setup.py:3", "setup.py:4", "setup.py:5"]);
    assert_eq!(extra(&found, "all"), ["pyyaml", "mock", "pytest"]);
    assert_eq!(group(&found, "tests-require"), ["mock", "pytest"]);
}

#[test]
fn what_helpers_read_is_cited_where_it_stands() {
    let found = package(
        "
        //- setup.py
        import os, setuptools
        from pathlib import Path
        here = os.path.abspath(os.path.dirname(__file__))
        def lines(*parts):
            with open(os.path.join(here, *parts)) as file:
                return [line.strip() for line in file if not line.startswith('#')]
        about = {}
        exec((Path(__file__).parent / 'thing' / 'about.py').read_text(), about)
        from thing.about import NEEDS
        setuptools.setup(name=about['__title__'], install_requires=lines('deps', 'base.txt') + NEEDS)
        //- deps/base.txt
        # why
        six
        //- thing/about.py
        __title__ = 'thing'
        NEEDS = ['idna']
        ",
    );
    assert_eq!(found.name.unwrap().at.to_string(), "thing/about.py:1");
    assert_eq!(places(&found.requires), ["deps/base.txt:2", "thing/about.py:2"]);
}

#[test]
fn conditions_become_markers_and_refusals_bounds() {
    let found = evidence(
        "
        //- setup.py
        import sys
        from setuptools import setup
        if sys.version_info[:2] > (3, 9):
            sys.exit('too new')
        needs = ['six']
        if sys.version_info[0] == 2:
            needs.append('futures')
        elif sys.version_info < (3, 7):
            needs.append('dataclasses')
        if sys.platform == 'win32':
            needs.append('colorama')
        setup(install_requires=needs, extras_require={':python_version>=\"3.8\"': ['late']})
        ",
    );
    let requires = &found.packages[0].requires;
    assert_eq!(on(Minor(2, 7), requires), ["six", "futures"]);
    assert_eq!(on(Minor(3, 6), requires), ["six", "dataclasses"]);
    assert_eq!(on(Minor(3, 8), requires), ["late", "six"]);
    assert_eq!(found.code.bounds[0].value.newest, Some(Minor(3, 9)));
    assert_eq!(places(&found.code.bounds), ["setup.py:4"]);
}

#[test]
fn what_stays_dynamic_is_a_gap_and_the_rest_counts() {
    let found = evidence(
        "
        //- setup.py
        from setuptools import setup
        import os, elsewhere
        if not os.path.exists('generated.c'):
            raise SystemExit
        setup(install_requires=['six'] + elsewhere.compute())
        ",
    );
    assert_eq!(values(&found.packages[0].requires), ["six"]);
    assert_eq!(places(&found.gaps), ["setup.py:5"]);
}

#[test]
fn extensions_and_a_test_command_of_its_own() {
    let found = evidence(
        "
        //- setup.py
        from setuptools import setup, Extension, find_packages
        class Check(Command):
            def run(self):
                import pytest
        setup(name='thing', packages=find_packages('code'), cmdclass={'test': Check}, test_suite='tests',
              ext_modules=[Extension('thing.fast', ['code/thing/fast.pyx'])], py_modules=['launch'])
        //- code/thing/__init__.py
        __version__ = '2.0'
        //- code/launch.py
        ",
    );
    let package = &found.packages[0];
    assert_eq!(package.native[0].value, Language::Cython);
    assert_eq!(
        (&package.import_roots[..], &package.modules[..]),
        (&["code".to_owned()][..], &["thing".to_owned()][..])
    );
    assert_eq!(package.version.as_ref().unwrap().value, "2.0");
    assert_eq!(found.test_config.test_suite.unwrap().value, "pytest");
}

#[test]
fn setup_cfg_follows_file_and_attr() {
    let found = package(
        "
        //- setup.cfg
        [metadata]
        name = thing
        version = attr: thing.meta.VERSION
        classifiers =
            Programming Language :: Python :: 3
            Programming Language :: Python :: 3.10
        [options]
        python_requires = >=3.7
        install_requires = file: base.in
        setup_requires = wheel; cffi
        [options.extras_require]
        test =
            pytest  # the runner
            mock; python_version < '3'
        //- base.in
        six
        //- thing/meta.py
        VERSION = (1, 4, 0, 'final')
        ",
    );
    assert!(found.buildable);
    assert_eq!(found.version.as_ref().unwrap().value, "1.4.0");
    assert_eq!(values(&found.classifiers), ["3.10"]);
    assert_eq!(places(&found.requires), ["base.in:1"]);
    assert_eq!(values(&found.setup_requires), ["wheel", "cffi"]);
    assert_eq!(on(Minor(3, 9), &found.extras[&Name::new("test")]), ["pytest"]);
}

#[test]
fn pbr_takes_its_lists_from_files_and_its_version_from_git() {
    let found = package(
        "
        //- setup.py
        import setuptools
        setuptools.setup(setup_requires=['pbr'], pbr=True)
        //- setup.cfg
        [metadata]
        name = thing
        //- requirements.txt
        six
        //- test-requirements.txt
        stestr
        //- CHANGES.rst
        Version 3.1.0 (2019-01-01)
        ",
    );
    assert_eq!(values(&found.requires), ["six"]);
    assert_eq!(group(&found, "tests-require"), ["stestr"]);
    assert!(found.version_from_git);
    assert_eq!(found.version.unwrap().value, "3.1.0");
}

#[test]
fn what_is_added_to_an_unknown_list_counts() {
    let found =
        evidence("//- setup.py\ntools = read()['tools']\ntools.extend(['jinja2'])\nsetup(setup_requires=tools)");
    assert_eq!(values(&found.packages[0].setup_requires), ["jinja2"]);
    assert_eq!(found.gaps.len(), 1);
}
