//! The loopback index that uv asks. It has pages and metadata, and no files.

use std::fmt::Write;
use std::slice;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use envbuild_model::{Context, Name, Requirement, Result, Version};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::view::{View, extras_in_marker};

pub struct Server {
    pub url: String,
    task: JoinHandle<()>,
}

impl Server {
    /// Serves below `secret`, so that other users of the machine cannot read a private index through it.
    pub async fn start(view: Arc<View>, secret: &str) -> Result<Self> {
        let doing = || "listen on the loopback interface";
        let listener = TcpListener::bind("127.0.0.1:0").await.doing(doing)?;
        let url = format!("http://{}/{secret}/", listener.local_addr().doing(doing)?);
        let routes = Router::new()
            .route(&format!("/{secret}/{{name}}/"), get(page))
            .route(&format!("/{secret}/{{name}}/{{version}}/{{file}}"), get(metadata))
            .with_state(view);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(Self { url, task: tokio::spawn(async { drop(axum::serve(listener, routes).await) }) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn reply(content_type: &'static str, body: String) -> Response {
    ([(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")], body).into_response()
}

async fn page(State(view): State<Arc<View>>, Path(name): Path<Name>) -> Response {
    let versions: Vec<String> = match view.local(&name) {
        Some(project) => vec![project.version.standard()],
        None => match view.shelf(&name).await {
            Ok(shelf) => {
                let mut seen = view.seen();
                seen.shelves.insert(name.clone(), shelf.clone());
                shelf.offers.iter().filter(|it| seen.shows(&name, it)).map(|it| it.version.standard()).collect()
            }
            Err(error) => {
                view.seen().error.get_or_insert(error);
                return StatusCode::BAD_REQUEST.into_response();
            }
        },
    };
    let file = |version: &String| {
        let filename = format!("{}-{version}-py3-none-any.whl", name.as_str().replace('-', "_"));
        json!({"url": format!("{version}/{filename}"), "filename": filename, "hashes": {}, "core-metadata": true})
    };
    let files: Vec<_> = versions.iter().map(file).collect();
    reply("application/vnd.pypi.simple.v1+json", json!({"meta": {"api-version": "1.0"}, "files": files}).to_string())
}

async fn metadata(State(view): State<Arc<View>>, Path((name, version, _)): Path<(Name, Version, String)>) -> Response {
    let mut text = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {}\n", version.standard());
    if let Some(project) = view.local(&name) {
        return reply("text/plain", text + &requirement_fields(&view, &project.requires));
    }
    let shelf = view.shelf(&name).await.ok();
    let Some((shelf, offer)) = shelf.as_ref().and_then(|shelf| Some((shelf, shelf.offer(&version)?))) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let needs = view.needs(&name, shelf, offer).await;
    // uv heeds only lower bounds on Python, so one that nothing meets is how to make it move on.
    text +=
        &if needs.unfit { "Requires-Python: >=99\n".to_owned() } else { requirement_fields(&view, &needs.requires) };
    view.seen().releases.insert((name, offer.version.clone()), needs);
    reply("text/plain", text)
}

/// The requirements that can apply to the interpreter, with no marker left but `extra`.
fn requirement_fields(view: &View, requires: &[Requirement]) -> String {
    let mut fields = String::new();
    for needed in requires {
        let line = legal(view, needed);
        if needed.applies_on(&view.python, &[]) {
            let _ = writeln!(fields, "Requires-Dist: {line}");
            continue;
        }
        for extra in extras_in_marker(needed).iter().filter(|it| needed.applies_on(&view.python, slice::from_ref(it))) {
            let _ = writeln!(fields, "Provides-Extra: {extra}\nRequires-Dist: {line}; extra == '{extra}'");
        }
    }
    fields
}

/// A requirement as uv may see it: overridden, with no marker, and with no address, which uv would fetch.
pub fn legal(view: &View, requirement: &Requirement) -> String {
    let extras = requirement.extras().iter().map(Name::as_str).filter(|extra| extra.parse::<Name>().is_ok());
    format!("{}[{}]{}", requirement.name(), extras.collect::<Vec<_>>().join(","), view.range(requirement).standard())
}
