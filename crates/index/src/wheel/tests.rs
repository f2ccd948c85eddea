use std::fs;
use std::os::unix::fs::PermissionsExt;

use envbuild_model::{Fault, Minor, PREFIX, Result};
use tempfile::TempDir;

use super::{install_wheel, scripts, wheel_metadata};
use crate::archive::testing::zip;

const METADATA: (&str, &str) = ("Demo-1.0.dist-info/METADATA", "Name: Demo\nVersion: 1.0\n");

fn install(members: &[(&str, &str)]) -> Result<TempDir> {
    let dir = tempfile::tempdir().unwrap();
    let wheel = dir.path().join("demo-1.0-py3-none-any.whl");
    fs::write(&wheel, zip(members)).unwrap();
    install_wheel(&wheel, Minor(3, 7), dir.path())?;
    assert_eq!(wheel_metadata(&wheel)?.name.as_str(), "demo");
    Ok(dir)
}

#[test]
fn every_kind_of_file_lands_where_pip_puts_it() {
    let dir = install(&[
        ("other-2.dist-info/METADATA", "Name: other\nVersion: 2\n"),
        METADATA,
        ("Demo-1.0.dist-info/RECORD", "demo/a.py,sha256=abc,1\n"),
        ("Demo-1.0.dist-info/entry_points.txt", "  [gui_scripts]\n  demo = demo.a:App.main [x]\n[other]\nno = a:b\n"),
        ("demo/a.py", "1"),
        ("demo\\b,c.py", "2"),
        ("demo-1.0.data/platlib/d.py", "3"),
        ("demo-1.0.data/data/share/e", "4"),
        ("demo-1.0.data/headers/f.h", "5"),
        ("demo-1.0.data/scripts/g", "#!pythonw\r\nprint(6)\n"),
    ])
    .unwrap();
    let read = |path: &str| fs::read_to_string(dir.path().join(path)).unwrap();
    assert_eq!(
        ["lib/python3.7/site-packages/d.py", "share/e", "include/python3.7m/Demo/f.h"].map(read),
        ["3", "4", "5"]
    );
    assert_eq!(read("bin/g"), format!("#!{PREFIX}/bin/python\nprint(6)\n"));
    assert!(read("bin/demo").contains("from demo.a import App\n") && read("bin/demo").contains("(App.main())"));
    assert!(!dir.path().join("bin/no").exists());
    assert_ne!(dir.path().join("bin/g").metadata().unwrap().permissions().mode() & 0o100, 0);
    let record = read("lib/python3.7/site-packages/Demo-1.0.dist-info/RECORD");
    for line in ["demo/a.py,sha256=abc,1", "\"demo/b,c.py\",,1", "../../../share/e,,1", "Demo-1.0.dist-info/RECORD,,"] {
        assert!(record.lines().any(|found| found == line), "{line} is not in {record}");
    }
}

#[test]
fn a_wheel_that_escapes_or_has_no_metadata_is_refused() {
    assert_eq!(install(&[METADATA, ("../x.py", "")]).unwrap_err().fault, Fault::Build);
    assert!(install(&[("x.py", "")]).unwrap_err().cause.contains("no METADATA"));
}

#[test]
fn scripts_are_named_for_this_python_and_hold_only_names() {
    let text = "[console_scripts]\npip = pip:main\npip3.5 = pip:main\n../up = a:b\nbad = a;import os:b\n";
    assert_eq!(scripts::declared(text, Minor(2, 7)).into_keys().collect::<Vec<_>>(), ["pip", "pip2", "pip2.7"]);
}
