//! `mine`, `snapshot`, `audit`, `check` and `--from-key`, with a real engine and a real registry.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{BACKENDS, Envbuild, Project, Ran, Registry};

fn write(folder: &Path, name: &str, text: &str) -> String {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

fn shell(folder: &Path, script: &str) {
    Ran::of(Command::new("bash").args(["-euc", script]).current_dir(folder).env("DOCKER_CONFIG", folder)).ok();
}

#[test]
fn an_image_gives_one_key_from_the_engine_an_archive_and_a_registry() {
    let temporary = TempDir::new().unwrap();
    let (folder, registry) = (temporary.path(), Registry::start(temporary.path(), Some("config.json")));
    let tag = format!("{}/app:1", registry.host);
    let push = |version: &str| {
        let metadata = format!("Name: six\nVersion: {version}\n");
        write(folder, "root/usr/local/lib/python3.9/site-packages/six.dist-info/METADATA", &metadata);
        write(folder, "root/usr/local/bin/python", "");
        shell(
            folder,
            &format!("tar -C root -c . | docker import - {tag}; docker push {tag}; docker save -o saved.tar {tag}"),
        );
    };
    let run = |arguments: &[&str]| {
        Ran::of(Envbuild::sandbox().command(arguments).arg("--json").current_dir(folder).env("DOCKER_CONFIG", folder))
    };
    let six = |arguments: &[&str]| {
        run(&[&["mine", "--out", "key.json"], arguments].concat()).json()["distributions"]["six"].take()
    };
    let old = json!({"version": "1.12.0", "installer": "pip"});

    push("1.12.0");
    let remote = format!("docker://{tag}");
    assert_eq!([six(&[&tag]), six(&["saved.tar"]), six(&[&remote])], [(); 3].map(|()| old.clone()));
    shell(folder, &format!("docker rmi {tag}"));
    write(folder, "tags.txt", &format!("# pinned\n{tag}\n"));
    run(&["snapshot", "tags.txt", "--out", "pins.json"]).ok();
    run(&["snapshot", "tags.txt", "--out", "pins.json"]).refused(2, "never overwritten");
    run(&["snapshot", "pins.json", "--check"]).ok();

    push("1.16.0");
    shell(folder, &format!("docker rmi {tag}"));
    let check = run(&["snapshot", "pins.json", "--check"]);
    assert_eq!((check.code, &check.json()["moved"][0]["tag"]), (1, &json!(tag)));
    assert_eq!(six(&[&tag, "--snapshot", "pins.json"]), old);
    let audit = run(&["audit", "--image", &tag, "--key", "key.json", "--snapshot", "pins.json"]);
    assert_eq!((audit.code, &audit.json()["different"]), (1, &json!(["six"])));

    run(&["mine", &format!("{remote}0"), "--out", "key.json"]).refused(2, "has no image");
    fs::remove_file(folder.join("config.json")).unwrap();
    run(&["mine", &remote, "--out", "key.json"]).refused(2, "refuses access");
}

#[test]
fn the_credentials_of_podman_login_count() {
    let temporary = TempDir::new().unwrap();
    let (folder, registry) = (temporary.path(), Registry::start(temporary.path(), Some("auth.json")));
    let mine = |auth_file: &str| {
        let arguments = ["mine", &format!("docker://{}/absent:1", registry.host), "--out", "key.json"];
        let variables = [("DOCKER_CONFIG", folder), ("REGISTRY_AUTH_FILE", &folder.join(auth_file))];
        Ran::of(Envbuild::sandbox().command(&arguments).current_dir(folder).envs(variables))
    };
    mine("none.json").refused(2, "refuses access");
    mine("auth.json").refused(2, "has no image");
}

#[test]
fn a_replayed_key_is_exact_and_never_scored() {
    let (project, envbuild, folder) = (Project::greeter(), Envbuild::sandbox(), TempDir::new().unwrap());
    let plain = envbuild.ready(&project, &[]);
    let mut packages = plain["packages"].as_object().unwrap().clone();
    packages.extend([("six".to_owned(), json!("1.10.0")), ("iniconfig".to_owned(), json!("1.0.0"))]);
    packages.remove("greeter");
    let pins: String =
        packages.iter().map(|(name, version)| format!("  - {name}=={}\n", version.as_str().unwrap())).collect();
    let key = write(folder.path(), "key.yml", &format!("dependencies:\n- python=3.7.0\n- pip:\n{pins}"));
    let audit = |record: &Value| envbuild.run(&["audit", record["id"].as_str().unwrap(), "--key", &key, "--json"]);

    let (code, found) = (audit(&plain).code, audit(&plain).json());
    assert_eq!((code, &found["different"], &found["missing"]), (1, &json!(["six"]), &json!(["iniconfig"])));
    let replayed = envbuild.ready(&project, &["--from-key", &key]);
    assert_eq!((&replayed["from_key"], audit(&replayed).code), (&json!(key), 0), "{:#}", audit(&replayed).json());

    let line = |mut record: Value| {
        record["instance_id"] = json!("a");
        format!("{record}\n")
    };
    let records = write(folder.path(), "records.jsonl", &(line(plain) + &line(replayed)));
    let keys = write(folder.path(), "keys.csv", "instance_id,key\na,key.yml\n");
    let score = envbuild.run(&["audit", "--records", &records, "--keys", &keys, "--json"]).json();
    assert_eq!(score["from_evidence"]["from_pip"], json!({"exact": packages.len() - 2, "total": packages.len()}));
    assert_eq!(score["replayed"]["rows"], 1);
}

/// Packs a record's root and prefix as the image `tag`, and leaves a copy of the prefix in `folder`.
fn pack(envbuild: &Envbuild, record: &Value, folder: &Path, tag: &str) {
    let script = "tar -C / -c --ignore-failed-read bin etc lib lib64 sbin usr/bin usr/sbin usr/lib64 usr/lib/*-linux-gnu/*.so* opt/miniconda3";
    let mut command =
        envbuild.command(&["run", record["id"].as_str().unwrap(), "--", "bash", "-c", &format!("cd /; {script}")]);
    Ran::of(command.stdout(fs::File::create(folder.join("root.tar")).unwrap())).ok();
    shell(folder, &format!("docker import root.tar {tag}; tar -xf root.tar opt"));
}

#[test]
fn a_foreign_environment_is_probed_and_left_as_it_was() {
    let (project, temporary) = (Project::greeter(), TempDir::new().unwrap());
    let (folder, tag) = (temporary.path(), format!("envbuild-test-foreign:{}", std::process::id()));
    pack(&Envbuild::sandbox(), &Envbuild::sandbox().ready(&project, &[]), folder, &tag);
    let venv = "opt/miniconda3/envs/testbed/bin/python -B -m venv --without-pip --system-site-packages venv";
    shell(folder, &format!("docker save -o saved.tar {tag}; docker rmi {tag}; {venv}; touch start"));
    let [image, venv] = ["saved.tar", "venv"].map(|name| folder.join(name).to_str().unwrap().to_owned());
    let check =
        |backend, flags: &[&str]| Envbuild::on(backend).run(&[&["check", "--json", project.path()], flags].concat());

    for backend in BACKENDS {
        for flags in [["--prefix", &venv], ["--image", &image]] {
            let checked = check(backend, &flags).json();
            assert!(checked["status"] == "ready" && checked["tests"]["passed"] != 0, "{backend} {flags:?} {checked:#}");
        }
    }
    shell(folder, r#"test -z "$(find opt venv -newer start)""#);

    let early = check("sandbox", &["--prefix", &venv, "--as-of", "2018-01-01"]);
    let checked = early.json();
    assert_eq!(
        (early.code, &checked["stands_up"], &checked["probes"]["interpreter"]),
        (1, &json!(true), &json!(false))
    );
    assert!(checked["newer"].as_array().unwrap().iter().any(|newer| newer["name"] == "six"), "{checked:#}");

    let row = |prefix: &str| json!({"repo": project.path(), "base_commit": "HEAD", "prefix": prefix});
    let rows = write(folder, "rows.json", &json!([row(&venv), row(project.path())]).to_string());
    let rate = Envbuild::sandbox().run(&["check", &rows, "--json"]).json();
    assert_eq!((&rate["stand_up_rate"], &rate["rows"][1]["status"]), (&json!(0.5), &json!("error")));
}
