//! Caches, mirrors of every kind, and mirrors that fail.

use std::fs;

use envbuild_model::lock::Artifact;
use envbuild_model::{Fault, Name, sha256};
use serde_json::json;
use sha2::{Digest, Sha512};

use super::mock::{Mock, Upload, metadata, wheel};
use super::*;
use crate::Metadata;
use crate::archive::testing::zip;

const WHEEL: &str = "/files/a-1.0-py2.py3-none-any.whl";

fn two_releases() -> Mock {
    Mock::new(vec![wheel("a-1.0", "2019-01-01", &[]), wheel("a-2.0", "2020-01-01", &[])])
}

fn in_2019() -> Query {
    query("3.7.1", "2019-06-01", &["a"])
}

#[test]
fn a_solution_serves_later_commits_until_the_next_release() {
    let mock = two_releases();
    let commit = |date, release| Query {
        local: vec![Metadata::parse(&metadata(release, &["a"])).unwrap()],
        ..query("3.7.1", date, &[])
    };
    assert_eq!(solved(&mock.sources(), &commit("2019-06-01", "own-1.dev1")), "a 1.0");
    mock.take_requests();
    assert_eq!(solved(&mock.sources(), &commit("2020-01-01", "own-1.dev9")), "a 2.0");
    assert_eq!(mock.take_requests(), ["/files/a-2.0-py2.py3-none-any.whl"]);

    // With neither uv nor a network, only the memo can answer.
    fs::remove_file(mock.home.0.path().join("layers")).unwrap();
    let offline = mock.home.sources(Some(&mock.url), true);
    assert_eq!(solved(&offline, &commit("2019-12-31", "own-1.dev5")), "a 1.0");
    assert!(offline.resolve(&commit("2018-12-31", "own-1.dev0")).is_err());
}

#[test]
fn offline_names_what_is_missing() {
    let mock = two_releases();
    let offline = mock.home.sources(Some(&mock.url), true);
    assert_eq!(offline.resolve(&in_2019()).unwrap_err().cause, format!("the store lacks {}/a/", mock.url));
    assert_eq!(solved(&mock.sources(), &in_2019()), "a 1.0");
    assert_eq!(solved(&offline, &query("3.8.1", "2019-07-01", &["a>0"])), "a 1.0");
    assert!(offline.resolve(&query("3.8.1", "2021-01-01", &["a"])).unwrap_err().cause.ends_with("any.whl"));
}

#[test]
fn a_mirror_without_upload_times_needs_another_source_of_them() {
    let mock = two_releases();
    mock.behaviour.lock().unwrap().html = true;
    let error = mock.sources().resolve(&in_2019()).unwrap_err();
    assert!(error.fault == Fault::Input && error.cause.starts_with(&format!("{}/ gives no upload time", mock.url)));

    mock.behaviour.lock().unwrap().older_api = true;
    let pick = picks(&mock.sources(), &in_2019()).remove(0);
    assert_eq!(pick.artifact, picks(&two_releases().sources(), &in_2019())[0].artifact);

    mock.behaviour.lock().unwrap().older_api = false;
    let replay = Home::new();
    assert!(replay.sources(Some(&mock.url), false).fetch(&pick.name, &pick.artifact).unwrap().is_file());
}

#[test]
fn credentials_work_and_are_kept_nowhere() {
    let mock = two_releases();
    mock.behaviour.lock().unwrap().authorization = Some("Basic bWU6aHVudGVyMg==");
    let with = |password: &str| mock.home.sources(Some(&mock.url.replace("//", &format!("//me:{password}@"))), false);
    let refusal = with("hunter3").resolve(&in_2019()).unwrap_err().to_string();
    assert!(refusal.contains("401") && !refusal.contains("hunter"));
    assert_eq!(solved(&with("hunter2"), &in_2019()), "a 1.0");
    assert!(!solved(&with("hunter2"), &query("3.7.1", "2019-06-01", &["absent"])).contains("hunter"));
    for entry in walkdir::WalkDir::new(mock.home.0.path()) {
        let bytes = fs::read(entry.unwrap().path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, b"hunter").is_none());
    }
}

#[test]
fn a_busy_mirror_is_asked_again_and_a_dead_one_is_not_the_commit_s_fault() {
    let mock = two_releases();
    mock.fail("/simple/a/", &[503; 50]);
    assert_eq!(mock.sources().resolve(&in_2019()).unwrap_err().fault, Fault::Infrastructure);
    mock.fail("/simple/a/", &[429, 503]);
    mock.fail(WHEEL, &[502; 50]);
    assert_eq!(mock.sources().resolve(&in_2019()).unwrap_err().fault, Fault::Infrastructure);
    mock.fail(WHEEL, &[502]);
    assert_eq!(solved(&mock.sources(), &in_2019()), "a 1.0");
}

#[test]
fn a_file_that_is_withheld_is_gone() {
    let mock = two_releases();
    for status in [403, 404] {
        mock.fail(WHEEL, &[status; 5]);
        let error = mock.sources().resolve(&in_2019()).unwrap_err();
        assert!(error.fault == Fault::Build && error.cause.contains("any.whl is gone from the index"), "{error}");
    }
}

#[test]
fn a_locked_file_must_be_the_locked_file() {
    let mock = two_releases();
    let fault = |file: &str, sha256| {
        mock.sources().fetch(&Name::new("a"), &Artifact::File { file: file.to_owned(), sha256 }).unwrap_err().fault
    };
    assert_eq!(fault("a-1.0-py2.py3-none-any.whl", sha256("other")), Fault::Infrastructure);
    assert_eq!(fault("a-3.0.zip", sha256("")), Fault::Build);
    assert_eq!([fault("../../format", sha256("")), fault("format", "..".to_owned())], [Fault::Input; 2]);

    let url = mock.url.replace("/simple", WHEEL);
    let (path, hash) = mock.sources().fetch_url(&url).unwrap();
    assert_eq!(sha256(fs::read(&path).unwrap()), hash);
    assert_eq!(mock.home.sources(None, true).fetch_url(&url), Ok((path, hash)));
}

#[test]
fn a_large_wheel_is_not_downloaded_for_its_metadata() {
    let noise: String = (0..20_000).map(|number: u32| sha256(number.to_le_bytes())).collect();
    let large = zip(&[("a-1.dist-info/METADATA", &metadata("a-1", &["b"])), ("noise", &noise)]);
    let mock = Mock::new(vec![
        Upload::new("a-1-py3-none-any.whl", "2019-01-01", large),
        wheel("b-1", "2019-01-01", &[]).with("core-metadata", json!({"text": metadata("b-1", &[])})),
    ]);
    assert_eq!(solved(&mock.sources(), &in_2019()), "a 1, b 1");
    let files: Vec<String> = mock.take_requests().into_iter().filter(|path| path.starts_with("/files")).collect();
    let part = "/files/a-1-py3-none-any.whl in part";
    assert_eq!(files, [part, part, "/files/b-1-py2.py3-none-any.whl.metadata"]);
}

#[test]
fn metadata_with_the_wrong_hash_yields_to_the_wheel() {
    let beside = metadata("a-1", &["b"]);
    for (hash, expected) in [(sha256(&beside), "a 1, b 1"), (sha256("other"), "a 1")] {
        let a = wheel("a-1", "2019-01-01", &[]).with("core-metadata", json!({"text": beside, "sha256": hash}));
        assert_eq!(solved(&Mock::new(vec![a, wheel("b-1", "2019-01-01", &[])]).sources(), &in_2019()), expected);
    }
}

#[test]
fn a_file_is_checked_against_whichever_hash_the_index_gives() {
    let bytes = zip(&[("a-1.dist-info/METADATA", &metadata("a-1", &[]))]);
    for (hashed, holds) in [(&bytes[..], true), (b"other", false)] {
        let hashes = json!({"sha512": hex::encode(Sha512::digest(hashed))});
        let mock =
            Mock::new(vec![Upload::new("a-1-py3-none-any.whl", "2019-01-01", bytes.clone()).with("hashes", hashes)]);
        assert_eq!(mock.sources().resolve(&in_2019()).is_ok(), holds);
    }
}

#[test]
fn asking_uv_for_the_index_heeds_no_project_and_overwrites_no_file() {
    let home = Home::new();
    let place = |name: &str| home.0.path().join(name).to_str().unwrap().to_owned();
    fs::create_dir(place("uv")).unwrap();
    let settings = format!("index-url = 'http://user.example/'\n[pip]\noutput-file = '{}'", place("mine.txt"));
    for (name, text) in
        [("uv/uv.toml", &*settings), ("uv.toml", "index-url = 'http://project.example/'"), ("mine.txt", "")]
    {
        fs::write(place(name), text).unwrap();
    }
    let variables = [("XDG_CONFIG_HOME", place("")), ("UV_PROJECT", place("")), ("UV_CONSTRAINT", place("absent"))];
    assert_eq!(home.sources(None, true).default_index(&variables.into()).unwrap().as_str(), "http://user.example/");
    assert_eq!(fs::read_to_string(place("mine.txt")).unwrap(), "");
}

#[test]
fn the_address_of_the_loopback_index_is_in_no_argument() {
    let mock = two_releases();
    let uv = crate::resolve::Uv::new(&mock.sources()).unwrap();
    assert!(uv.command("secret").as_std().get_args().all(|argument| argument != "secret"));
}
