//! What needs a calling process of its own: inherited streams, signals and a missing engine.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio, exit};
use std::ptr::{null, null_mut};
use std::thread;

use envbuild_model::{Fault, TESTBED};
use envbuild_runtime::{Backend, Executor, Mount, Output, interrupt};

use crate::rig::{Rig, containers, docker, eventually, is_running, shared_store};

on_both!(
    streams_pass_through_apart,
    a_terminal_passes_through,
    a_job_heeds_the_signals_that_its_caller_ignores,
    nothing_outlives_a_killed_caller,
    an_interrupt_cleans_up
);

/// This test program again, running [`as_caller`] alone.
pub fn caller(backend: Backend, script: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "caller::as_caller", "--ignored", "--nocapture"]);
    command.env("CALLER_BACKEND", backend.to_string()).env("CALLER_SCRIPT", script);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[test]
#[ignore = "the other tests of this file run it"]
fn as_caller() {
    let (Ok(backend), Ok(script)) = (env::var("CALLER_BACKEND"), env::var("CALLER_SCRIPT")) else { return };
    let backend = backend.parse().unwrap();
    if let Ok(marker) = env::var("CALLER_INTERRUPTS") {
        thread::spawn(move || {
            eventually(|| is_running(&marker));
            interrupt();
        });
    }
    let ended = Executor::open(&shared_store(), Some(backend), || unreachable!()).and_then(|_| {
        let rig = Rig::new(backend);
        let mut job = rig.job(&script);
        job.output = Output::Inherit;
        job.mounts.push(Mount::Overlay { lower: Vec::new(), keep: None, to: TESTBED.into() });
        rig.executor.run(&job)
    });
    exit(ended.map_or_else(
        |error| {
            eprintln!("{error}\nthe default is {}", Executor::default_backend());
            error.exit_code().into()
        },
        |ended| ended.code,
    ));
}

/// The exit code, standard output and standard error.
pub fn finish(child: Child) -> (i32, String, String) {
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn sleeper(rig: &Rig) -> String {
    format!("exec -a {} sleep 300", rig.marker())
}

fn streams_pass_through_apart(rig: &Rig) {
    let script = "tr a-z A-Z </dev/stdin; echo complaint >&2; exit 42";
    let mut child = caller(rig.executor.backend(), script).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"quiet\0bytes").unwrap();
    let (code, out, err) = finish(child);
    assert_eq!((code, err.as_str()), (42, "complaint\n"));
    assert!(out.ends_with("QUIET\0BYTES"), "{out:?}");
}

fn a_terminal_passes_through(rig: &Rig) {
    let size = libc::winsize { ws_row: 31, ws_col: 97, ws_xpixel: 0, ws_ypixel: 0 };
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the call fills both descriptors, which then have no other owner.
    let (mut ours, theirs) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), &size), 0);
        (File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    // The shell waits without forking, so that Ctrl-C finds it alone, and the terminal keeps what it prints then.
    let script = r#"trap 'echo caught; exit 5' INT; until [ "$(stty size </dev/tty)" = "31 97" ]; do sleep 0.1; done
                    stty noflsh; echo ready; while :; do :; done"#;
    let end = || theirs.try_clone().unwrap();
    let mut child = caller(rig.executor.backend(), script).stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    drop(theirs);
    let mut screen = Vec::new();
    for (awaited, keys) in [("ready", "\x03"), ("caught", "")] {
        while !screen.ends_with(awaited.as_bytes()) {
            let mut byte = [0];
            ours.read_exact(&mut byte).unwrap_or_else(|_| panic!("{}", screen.escape_ascii()));
            screen.extend(byte);
        }
        ours.write_all(keys.as_bytes()).unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(5));
}

fn a_job_heeds_the_signals_that_its_caller_ignores(rig: &Rig) {
    let mut command = caller(rig.executor.backend(), "bash -c 'kill -HUP $$'; echo ended with $?");
    // SAFETY: the closure makes one system call.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_IGN);
            Ok(())
        })
    };
    let (_, out, _) = finish(command.spawn().unwrap());
    assert!(out.ends_with("ended with 129\n"), "{out:?}");
}

fn nothing_outlives_a_killed_caller(rig: &Rig) {
    let (backend, marker) = (rig.executor.backend(), rig.marker());
    let mut child = caller(backend, &sleeper(rig)).spawn().unwrap();
    eventually(|| is_running(&marker));
    let volume = (backend == Backend::Docker)
        .then(|| docker(&["inspect", "--format", "{{range .Mounts}}{{.Name}}{{end}}", &containers(&marker)[0]]));
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| !is_running(&marker));
    if let Some(volume) = volume {
        eventually(|| containers(&marker).is_empty() && !docker(&["volume", "ls", "--quiet"]).contains(&volume));
    }
}

fn an_interrupt_cleans_up(rig: &Rig) {
    let child = caller(rig.executor.backend(), &sleeper(rig)).env("CALLER_INTERRUPTS", rig.marker()).spawn().unwrap();
    let (code, _, err) = finish(child);
    assert!(code == 3 && err.starts_with("interrupted\n"), "{err}");
    assert!(!is_running(&rig.marker()));
}

#[test]
fn a_container_that_is_stopped_from_outside_is_infrastructure() {
    let rig = Rig::new(Backend::Docker);
    thread::scope(|scope| {
        let running = scope.spawn(|| rig.executor.run(&rig.job(&sleeper(&rig))));
        eventually(|| is_running(&rig.marker()));
        docker(&["kill", &containers(&rig.marker())[0]]);
        let error = running.join().unwrap().unwrap_err();
        assert_eq!(
            (error.fault, error.cause.as_str()),
            (Fault::Infrastructure, "the container was stopped from outside")
        );
    });
}

#[test]
fn a_dead_callers_container_is_swept() {
    let rig = Rig::new(Backend::Docker);
    let lifeline = rig.scratch.path().join("lifeline");
    let held = File::create(&lifeline).unwrap();
    held.lock().unwrap();
    // The first job on an engine makes the image.
    rig.executor.run(&rig.job("true")).unwrap();
    let images = docker(&["images", "envbuild-skeleton", "--quiet"]);
    let label = format!("envbuild.lifeline={}", lifeline.display());
    docker(&["create", "--label", &label, images.lines().next().unwrap(), &rig.marker()]);
    Rig::new(Backend::Docker);
    assert_eq!(containers(&rig.marker()).len(), 1);
    held.unlock().unwrap();
    Rig::new(Backend::Docker);
    eventually(|| containers(&rig.marker()).is_empty());
}

#[test]
fn an_engine_that_does_not_answer_is_infrastructure() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("engine.sock");
    fs::write(&socket, "").unwrap();
    let child = caller(Backend::Docker, "true").env("DOCKER_HOST", format!("unix://{}", socket.display())).spawn();
    let (code, _, err) = finish(child.unwrap());
    assert_eq!(code, 3);
    assert!(err.starts_with("no Docker engine answers") && err.contains("--backend sandbox"), "{err}");
    assert!(err.ends_with("the default is sandbox\n"), "{err}");
}
