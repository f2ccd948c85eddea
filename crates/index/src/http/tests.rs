use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use envbuild_model::sha256;

use super::{Http, Url, redact};

const HELLO: &str = "200 OK\r\ncontent-length: 5\r\n\r\nhello";

/// Gives these answers, one a connection, and returns an address with credentials.
fn serve(answers: &[&'static str]) -> Url {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://me:secret@{}/file", listener.local_addr().unwrap());
    let answers = answers.to_vec();
    std::thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            write!(stream, "HTTP/1.1 {}", answer.replacen("\r\n", "\r\nconnection: close\r\n", 1)).unwrap();
        }
    });
    url.parse().unwrap()
}

#[test]
fn a_download_outlasts_refusals_and_a_cut_transfer() {
    let cut = "200 OK\r\ncontent-length: 5\r\n\r\nhe";
    let url = serve(&["429 Slow\r\nretry-after: 0\r\n\r\n", cut, "503 Busy\r\nretry-after: 0\r\n\r\n", HELLO]);
    let (http, dir) = (Http::new(false), tempfile::tempdir().unwrap());
    let to = dir.path().join("file");
    let found = http.block_on(http.download(&url, &to, Some("md5:5d41402abc4b2a76b9719d911017c592")));
    assert_eq!(found, Ok(Some(sha256("hello"))));
    assert_eq!(std::fs::read_to_string(to).unwrap(), "hello");
}

#[test]
fn a_wrong_hash_leaves_no_file_and_shows_no_password() {
    let (http, dir) = (Http::new(false), tempfile::tempdir().unwrap());
    let error = http.block_on(http.download(&serve(&[HELLO; 6]), &dir.path().join("file"), Some("00"))).unwrap_err();
    assert!(error.cause.contains("not 00") && !error.cause.contains("secret"), "{error}");
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[test]
fn absence_and_ignored_ranges_are_not_errors() {
    let url = serve(&["404 No\r\n\r\n", HELLO, "206 Part\r\ncontent-range: bytes 3-4/5\r\n\r\nlo"]);
    let http = Http::new(false);
    assert!(http.block_on(http.get(&url, "*/*")).unwrap().is_none());
    assert!(http.block_on(http.range(&url, "-2")).unwrap().is_none());
    let part = http.block_on(http.range(&url, "-2")).unwrap().unwrap();
    assert_eq!((&part.bytes[..], part.start, part.total), (&b"lo"[..], 3, 5));
}

#[test]
fn offline_names_what_is_missing() {
    let http = Http::new(true);
    let error = http.block_on(http.get(&serve(&[]), "*/*")).unwrap_err();
    assert!(error.cause.ends_with("/file") && !error.cause.contains("secret"), "{error}");
}

#[test]
fn tokens_are_redacted() {
    let url = "https://u:p@mirror.example/t/abc/forge/x.conda?sig=1".parse().unwrap();
    assert_eq!(redact(&url), "https://mirror.example/forge/x.conda");
    let shown = |path: &str| redact(&format!("https://mirror.example{path}").parse().unwrap());
    assert_eq!(shown("/conda/t/abc/conda-forge/x.conda"), "https://mirror.example/conda/conda-forge/x.conda");
    assert_eq!(shown("/source/t/toml/toml-1.zip"), "https://mirror.example/source/t/toml/toml-1.zip");
}
