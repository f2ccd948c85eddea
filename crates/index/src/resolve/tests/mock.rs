//! An index on loopback, with generated files.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::header::{AUTHORIZATION, CONTENT_RANGE, CONTENT_TYPE, RANGE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use envbuild_model::sha256;
use serde_json::{Value, json};

use super::{Home, day};
use crate::Sources;
use crate::archive::testing::{bzip, tar, zip};
use crate::http::Http;

pub struct Upload {
    project: String,
    link: Value,
    bytes: Vec<u8>,
}

impl Upload {
    pub fn new(file: &str, date: &str, bytes: Vec<u8>) -> Self {
        let link = json!({
            "filename": file, "url": format!("../../files/{file}"), "hashes": {"sha256": sha256(&bytes)},
            "upload-time": day(date), "size": bytes.len(),
        });
        Self { project: file.split('-').next().unwrap().to_owned(), link, bytes }
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.link[field] = value.into();
        self
    }
}

/// `release` is `name-version`; `fields` are requirements, or whole lines where they hold `: `.
pub fn metadata(release: &str, fields: &[&str]) -> String {
    let (name, version) = release.split_once('-').unwrap();
    let line = |it: &&str| if it.contains(": ") { format!("{it}\n") } else { format!("Requires-Dist: {it}\n") };
    format!("Name: {name}\nVersion: {version}\n{}", fields.iter().map(line).collect::<String>())
}

pub fn wheel(release: &str, date: &str, fields: &[&str]) -> Upload {
    let bytes =
        zip(&[(&format!("{release}.dist-info/METADATA"), &metadata(release, fields)), ("inside/__init__.py", "")]);
    Upload::new(&format!("{release}-py2.py3-none-any.whl"), date, bytes)
}

pub fn source(release: &str, date: &str, requires_txt: &str) -> Upload {
    let path = format!("{release}/{}.egg-info/requires.txt", release.split('-').next().unwrap());
    let bytes = bzip(&tar(&[(&path, requires_txt), (&format!("{release}/src/inside.py"), "")]));
    Upload::new(&format!("{release}.tar.bz2"), date, bytes)
}

#[derive(Default)]
pub struct Behaviour {
    /// Pages are HTML, with no hashes and no upload times.
    pub html: bool,
    pub older_api: bool,
    pub authorization: Option<&'static str>,
    /// Statuses to answer with before a path is served, the last first.
    pub failures: HashMap<String, Vec<u16>>,
    /// Paths asked for, with ` in part` after those of range requests.
    pub requests: Vec<String>,
}

pub struct Mock {
    pub url: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
    pub home: Home,
}

impl Mock {
    pub fn new(uploads: Vec<Upload>) -> Self {
        let (http, behaviour) = (Http::new(false), Arc::<Mutex<Behaviour>>::default());
        let listener = http.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/simple", listener.local_addr().unwrap());
        let (uploads, shared) = (Arc::new(uploads), behaviour.clone());
        let handler = move |uri: Uri, headers: HeaderMap| {
            std::future::ready(answer(&uploads, &mut shared.lock().unwrap(), uri.path(), &headers))
        };
        http.runtime().spawn(async { axum::serve(listener, Router::new().fallback(handler)).await });
        Self { url, behaviour, home: Home::new() }
    }

    pub fn sources(&self) -> Sources {
        self.home.sources(Some(&self.url), false)
    }

    pub fn fail(&self, path: &str, statuses: &[u16]) {
        self.behaviour.lock().unwrap().failures.insert(path.to_owned(), statuses.to_vec());
    }

    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.behaviour.lock().unwrap().requests)
    }
}

fn answer(uploads: &[Upload], behaviour: &mut Behaviour, path: &str, headers: &HeaderMap) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
    behaviour.requests.push(format!("{path}{}", header(RANGE).map_or("", |_| " in part")));
    if behaviour.authorization != header(AUTHORIZATION) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    if let Some(status) = behaviour.failures.get_mut(path).and_then(Vec::pop) {
        return (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")]).into_response();
    }
    let parts: Vec<&str> = path.split('/').collect();
    let links: Vec<&Value> = uploads.iter().filter(|it| it.project == parts[2]).map(|it| &it.link).collect();
    let file = uploads.iter().find(|it| it.link["filename"] == parts[2].trim_end_matches(".metadata"));
    match (parts[1], file) {
        ("files", Some(file)) if path.ends_with(".metadata") => {
            file.link["core-metadata"]["text"].as_str().unwrap().to_owned().into_response()
        }
        ("files", Some(file)) => content(&file.bytes, header(RANGE)),
        _ if links.is_empty() => StatusCode::NOT_FOUND.into_response(),
        ("simple", _) if behaviour.html => {
            let anchors = links.iter().map(|link| format!("<a href={}>file</a>", link["filename"]));
            format!(r#"<base href="../../files/">{}"#, anchors.collect::<String>()).into_response()
        }
        ("simple", _) => ([(CONTENT_TYPE, "application/json")], json!({"files": links}).to_string()).into_response(),
        ("pypi", _) if behaviour.older_api => {
            let upload = |link: &&Value| json!({"filename": link["filename"], "upload_time": link["upload-time"]});
            json!({"releases": {"0": links.iter().map(upload).collect::<Vec<_>>()}}).to_string().into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn content(bytes: &[u8], range: Option<&str>) -> Response {
    let (start, end) = match range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-')) {
        None => return bytes.to_vec().into_response(),
        Some(("", last)) => (bytes.len().saturating_sub(last.parse().unwrap()), bytes.len() - 1),
        Some((start, end)) => (start.parse().unwrap(), end.parse().unwrap()),
    };
    let range = [(CONTENT_RANGE, format!("bytes {start}-{end}/{}", bytes.len()))];
    (StatusCode::PARTIAL_CONTENT, range, bytes[start..=end].to_vec()).into_response()
}
