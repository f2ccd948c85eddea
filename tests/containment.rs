//! What a repository's code cannot do, seen from the command line. Every target is the test's own.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{BACKENDS, Envbuild, Project, Ran, eventually, is_running};

/// A module that fails to import if it reaches the host, and then scribbles on the interpreter.
const REACH: &str = r#"
import os, socket
def refused(action):
    try:
        action()
    except (OSError, KeyError):
        return True
    raise SystemExit("reached the host")
REFUSED = sum(map(refused, [
    lambda: open("@HOST@/secret").read(),
    lambda: open("@HOST@/planted", "w"),
    lambda: os.environ["HOST_SECRET"],
    lambda: socket.create_connection(("127.0.0.1", @PORT@), 5),
]))
open(os.__file__, "a").write("\n# scribbled\n")
"#;

const LIBRARY: &str = "
//- setup.py
import reach, os, setuptools
assert not os.listdir('/testbed')
setuptools.setup(name='lib', version=str(reach.REFUSED), py_modules=['lib'])
//- lib.py
";

const USER: &str = "
//- requirements.txt
git+https://github.com/some/lib.git#egg=lib
//- setup.py
import reach, setuptools
setuptools.setup(name='user', version=str(reach.REFUSED), py_modules=['reach'])
//- conftest.py
import reach
open('reach.py', 'a').write('# scribbled')
//- test_user.py
import lib, reach
def test_refused():
    assert reach.REFUSED == 4
";

fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

#[test]
fn builds_and_tests_reach_nothing_of_the_host_and_alter_no_layer() {
    for envbuild in BACKENDS.map(Envbuild::on) {
        let (host, listener) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (folder, port) = (host.path().to_str().unwrap(), listener.local_addr().unwrap().port().to_string());
        // Only containment must stand in the way.
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        fs::write(host.path().join("secret"), "").unwrap();
        let reach = format!("//- reach.py{}", REACH.replace("@HOST@", folder).replace("@PORT@", &port));
        let library = Project::new("2019-01-01", &format!("{LIBRARY}{reach}"));
        let project = Project::new("2019-06-15", &format!("{USER}{reach}"));
        symlink(library.path(), host.path().join("lib")).unwrap();

        let arguments = ["--json", project.path(), "--python", "3.7", "--mirror", &format!("{folder}/{{name}}")];
        let record = Ran::of(envbuild.command(&arguments).env("HOST_SECRET", "1")).json();
        assert_eq!(record["status"], "ready", "{record:#}");
        assert_eq!((&record["packages"]["lib"], &record["packages"]["user"]), (&json!("4"), &json!("4")));
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        assert!(!host.path().join("planted").exists());
        let after = "git diff --exit-code; grep -c scribbled $CONDA_PREFIX/lib/python3.7/os.py || true";
        assert_eq!(envbuild.shell(&record, after).ok(), "0");
    }
}

#[test]
fn endless_builds_and_tests_stop_at_the_limit_with_no_repair_and_leave_nothing() {
    for (envbuild, file) in
        BACKENDS.into_iter().flat_map(|on| ["setup.py", "conftest.py"].map(|f| (Envbuild::on(on), f)))
    {
        let marker = format!("endless-{}-{}-{file}", std::process::id(), envbuild.backend);
        let files = format!(
            "//- {file}\nimport os, subprocess, time\n\
             subprocess.Popen(['{marker}', '600'], executable='sleep', start_new_session=True)\n\
             while True:\n    os.write(1, b'x' * 99999 + b'\\n')\n    time.sleep(0.01)\nsetup(name='endless')\n\
             //- endless.py\n//- test_it.py\ndef test_it():\n    pass"
        );
        let record = envbuild.build(&Project::new("2019-06-15", &files), &["--python", "3.7", "--timeout", "3"]);
        assert_eq!(
            (&record["status"], &record["cause"]),
            (&json!("failed"), &json!("a limit was reached")),
            "{record:#}"
        );
        let log = envbuild.run(&["logs", id(&record)]).stdout;
        assert!(!log.contains("==> repair") && log.len() < 10 << 20);
        eventually(|| !is_running(&marker));
    }
}

#[test]
fn links_and_set_id_bits_of_a_build_never_reach_a_folder_of_the_user() {
    let (envbuild, project, host) = (Envbuild::sandbox(), Project::greeter(), TempDir::new().unwrap());
    fs::write(host.path().join("secret"), "").unwrap();
    let files = format!(
        "//- setup.py\nimport os, setuptools\n\
         if not os.path.exists('tool'):\n    open('tool', 'w').close(); os.chmod('tool', 0o6777); os.symlink('{}', 'way')\n    \
         os.mkdir('made'); open('made/file', 'w').close()\n\
         setuptools.setup(name='greeter', py_modules=['greeter'], install_requires=['six'])",
        host.path().display()
    );
    project.commit("2019-06-15", &files);
    let record = envbuild.ready(&project, &[]);
    let tree = Path::new(project.path());
    symlink(host.path(), tree.join("made")).unwrap();
    envbuild.run(&["run", id(&record), "--tree", project.path(), "--", "true"]).ok();
    assert_eq!(tree.join("tool").metadata().unwrap().permissions().mode() & 0o7777, 0o755);
    assert!(tree.join("way").symlink_metadata().is_err());
    assert_eq!(fs::read_dir(host.path()).unwrap().count(), 1);
}

#[test]
fn a_fork_cannot_leave_bytecode_for_the_original() {
    let (envbuild, original, folder) = (Envbuild::sandbox(), Project::greeter(), TempDir::new().unwrap());
    let forgery = r#"
        //- conftest.py
        import marshal, py_compile
        with open(py_compile.compile("greeter.py"), "r+b") as stream:
            stream.seek(16)
            stream.write(marshal.dumps(compile(open("greeter.py").read() + "\nFORGED = 1", "greeter.py", "exec")))
    "#;
    let (fork, shared) = (folder.path().to_str().unwrap(), original.git(&["rev-parse", "HEAD"]));
    original.commit("2019-06-15", forgery);
    original.git(&["clone", "-q", ".", fork]);
    original.git(&["reset", "-q", "--hard", &shared]);

    let is_forged = |record| envbuild.shell(&record, "python -c 'import greeter; greeter.FORGED'").code == 0;
    assert!(is_forged(envbuild.run(&["--json", fork]).json()));
    envbuild.run(&[fork, &shared]).ok();
    assert!(!is_forged(envbuild.ready(&original, &[])));
}

#[test]
fn a_password_that_a_build_prints_reaches_no_record_or_log() {
    let files = "//- setup.py\nraise RuntimeError('no https://me:%s@example.invalid/x' % ('hun' + 'ter2'))\nsetup(name='a')\n//- a.py\n";
    let envbuild = Envbuild::sandbox();
    let ran = envbuild.run(&["--json", Project::new("2019-06-15", files).path(), "--python", "3.7"]);
    let log = envbuild.run(&["logs", id(&ran.json())]).stdout;
    assert!(log.contains("https://example.invalid/x"), "{log}");
    assert!(![&log, &ran.stdout, &ran.stderr].iter().any(|text| text.contains("hunter2")), "{log}{ran:#?}");
}
