//! What the machine's own engine cannot show, on a mock: pulling the base, and engines that cannot run jobs.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use axum::Router;
use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use envbuild_model::lock::System;
use envbuild_model::sha256;
use envbuild_runtime::{Backend, lock_system, system_root};
use envbuild_store::Store;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::caller::{caller, finish};
use crate::rig::{Rig, executor};

#[derive(Default)]
struct State {
    component: &'static str,
    security: &'static str,
    /// The digest that every tag names.
    tagged: String,
    /// The files of every image.
    files: Bytes,
    /// The images that were pulled, and those that containers were created from.
    used: Vec<String>,
}

struct Mock {
    host: String,
    state: Arc<Mutex<State>>,
    _serving: Runtime,
}

impl Mock {
    fn start(state: State) -> Self {
        let (runtime, state) = (Runtime::new().unwrap(), Arc::new(Mutex::new(state)));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (host, shared) = (format!("tcp://{}", listener.local_addr().unwrap()), state.clone());
        let handler = move |uri: Uri, body: Bytes| std::future::ready(answer(&mut shared.lock().unwrap(), &uri, &body));
        runtime.spawn(async { axum::serve(listener, Router::new().fallback(handler)).await });
        Self { host, state, _serving: runtime }
    }
}

fn answer(state: &mut State, uri: &Uri, body: &[u8]) -> Response {
    let mut steps = uri.path().rsplit('/');
    let document = match (steps.next().unwrap(), steps.next().unwrap()) {
        ("version", _) => json!({"ApiVersion": "1.41", "Components": [{"Name": state.component, "Version": "1"}]}),
        ("info", _) => json!({"SecurityOptions": [state.security]}),
        ("create", "images") => {
            let image = uri.query().unwrap().split('&').find_map(|pair| pair.strip_prefix("fromImage="));
            state.used.push(image.unwrap().replace("%40", "@").replace("%3A", ":"));
            json!({"status": "Downloaded"})
        }
        ("create", "containers") => {
            state.used.push(serde_json::from_slice::<Value>(body).unwrap()["Image"].as_str().unwrap().into());
            json!({"Id": "one", "Warnings": []})
        }
        ("json", _) => {
            let elsewhere = format!("a.example/debian@sha256:{}", sha256("pushed"));
            json!({"RepoDigests": [elsewhere, format!("debian@{}", state.tagged)]})
        }
        ("export", _) => return state.files.clone().into_response(),
        _ => return StatusCode::NO_CONTENT.into_response(),
    };
    format!("{document}\n").into_response()
}

/// On a machine that has nothing yet: replays the file `lock` if there is one, and else writes it.
#[test]
#[ignore = "another test of this file runs it"]
fn as_new_machine() {
    let (Ok(home), Ok(lock)) = (env::var("XDG_CACHE_HOME"), env::var("MACHINE_LOCK")) else { return };
    let executor = executor(&Store::open(&Path::new(&home).join("store")).unwrap(), Backend::Sandbox);
    let done = match fs::read(&lock) {
        Ok(text) => system_root(&executor, &serde_json::from_slice(&text).unwrap(), false).map(drop),
        Err(_) => lock_system(&executor, &[], false).map(|system| fs::write(lock, json!(system).to_string()).unwrap()),
    };
    done.unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn a_pulled_base_replays_by_its_digest_after_the_tag_has_moved() {
    let rig = Rig::new(Backend::Sandbox);
    let bulk = ["lib/gcc", "lib/git-core", "include", "share/perl", "bin/*-linux-gnu-*", "lib/*/lib*san.*"];
    let mut tar = Command::new("tar");
    tar.args(bulk.map(|path| format!("--exclude=./usr/{path}"))).args(["-c", "."]).current_dir(rig.root.path());
    let [first, later] = ["first", "later"].map(|text| format!("sha256:{}", sha256(text)));
    let mock =
        Mock::start(State { tagged: first.clone(), files: tar.output().unwrap().stdout.into(), ..State::default() });
    let lock = rig.scratch.path().join("lock");
    let on_machine = |name: &str, host: &str| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "engines::as_new_machine", "--ignored", "--nocapture"]).env("MACHINE_LOCK", &lock);
        let ran =
            command.env("XDG_CACHE_HOME", rig.scratch.path().join(name)).env("DOCKER_HOST", host).output().unwrap();
        if ran.status.success() { Ok(()) } else { Err(String::from_utf8(ran.stderr).unwrap()) }
    };
    let used = || std::mem::take(&mut mock.state.lock().unwrap().used);

    on_machine("writer", &mock.host).unwrap();
    let system: System = serde_json::from_slice(&fs::read(&lock).unwrap()).unwrap();
    let image = format!("debian@{first}");
    assert!(system.base.starts_with(&format!("{image}+sha256:")), "{}", system.base);
    assert_eq!(used(), ["debian:bookworm-slim", &image]);

    mock.state.lock().unwrap().tagged = later;
    let no_engine = format!("unix://{}", rig.scratch.path().join("absent").display());
    let refusal = on_machine("reader", &no_engine).unwrap_err();
    assert!(
        refusal.contains(&image) && refusal.contains("copy the store") && !refusal.contains("--backend"),
        "{refusal}"
    );
    on_machine("reader", &mock.host).unwrap();
    assert_eq!(used(), [image.as_str(); 2]);
    on_machine("reader", &no_engine).unwrap();

    fs::write(&lock, json!(System { base: format!("{image}+{first}"), ..system.clone() }).to_string()).unwrap();
    let refusal = on_machine("reader", &mock.host).unwrap_err();
    assert!(refusal.contains(&format!("Debian's packages now give {}", system.base)), "{refusal}");
}

#[test]
fn podman_and_a_rootless_engine_are_refused_and_are_not_the_default() {
    for (component, security, cause) in [("Podman Engine", "", "is Podman"), ("Engine", "name=rootless", "is rootless")]
    {
        let mock = Mock::start(State { component, security, ..State::default() });
        let (code, _, err) = finish(caller(Backend::Docker, "true").env("DOCKER_HOST", &mock.host).spawn().unwrap());
        assert!(code == 3 && err.contains(cause) && err.ends_with("the default is sandbox\n"), "{err}");
    }
}
