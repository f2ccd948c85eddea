//! A registry that misbehaves. The tests of the whole program use a real one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use envbuild_keys::Registry;
use serde_json::json;

use crate::fixture::{Oci, assert_mined, digest, layers, mined};

#[derive(Clone, Copy)]
enum Fault {
    Status(u16),
    /// A status, with one of the distribution specification's error codes.
    Code(u16, &'static str),
    Cut,
    Altered,
}

/// Serves an index of the fixture, whose lowest layer meets `fault` the first `times` times. Gives the reference.
fn serve(fault: Fault, times: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let reference = format!("docker://{}/app:1", listener.local_addr().unwrap());
    let (oci, asked) = (Oci::new(&layers()), AtomicUsize::new(0));
    let entry = |os: &str, digest: String| json!({"digest": digest, "platform": {"os": os, "architecture": "amd64"}});
    let index = json!({"manifests": [entry("unknown", digest(b"")), entry("linux", digest(&oci.manifest))]});
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let name = head[0].split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
            let mut body = match name {
                "1" => index.to_string().into_bytes(),
                _ => oci.blobs.get(name).unwrap_or(&oci.manifest).clone(),
            };
            let (mut status, mut length) = (200, body.len());
            match (name == oci.lowest && asked.fetch_add(1, Ordering::Relaxed) < times).then_some(fault) {
                Some(Fault::Status(code)) => status = code,
                Some(Fault::Code(code, name)) => {
                    body = json!({"errors": [{"code": name}]}).to_string().into_bytes();
                    (status, length) = (code, body.len());
                }
                Some(Fault::Cut) => body.truncate(length / 2),
                Some(Fault::Altered) => body[length / 2] ^= 1,
                None => {}
            }
            let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    reference
}

#[test]
fn a_passing_fault_is_retried() {
    for fault in [Fault::Status(429), Fault::Status(503), Fault::Cut] {
        assert_mined(&mined(serve(fault, 1)).unwrap());
    }
}

#[test]
fn a_lasting_fault_is_named() {
    let cases = [
        (Fault::Cut, "is truncated", 3),
        (Fault::Altered, "has the wrong digest", 3),
        (Fault::Status(429), "limits the rate of requests (tried 5 times)", 3),
        (Fault::Status(403), "refuses access", 2),
        (Fault::Code(404, "BLOB_UNKNOWN"), "has no image", 2),
        (Fault::Code(405, "UNSUPPORTED"), "(Unsupported)", 3),
        (Fault::Status(413), "rejects a request", 3),
    ];
    std::thread::scope(|scope| {
        for (fault, cause, code) in cases {
            scope.spawn(move || {
                let error = mined(serve(fault, usize::MAX)).unwrap_err();
                assert!(error.cause.contains(cause) && error.exit_code() == code, "{error}");
            });
        }
    });
}

#[test]
fn a_refused_question_about_a_blob_is_a_refusal() {
    let (registry, blob) = (Registry::new(&serve(Fault::Status(403), 1)).unwrap(), Oci::new(&layers()).lowest);
    let error = registry.call(async |client, image, _| client.blob_exists(image, &blob).await).unwrap_err();
    assert!(error.cause.contains("refuses access"), "{error}");
}

#[test]
fn credentials_in_a_reference_reach_no_error() {
    let error = mined("me:secret@127.0.0.1:1/app").unwrap_err();
    assert!(!error.to_string().contains("secret") && error.exit_code() == 2, "{error}");
}
