//! A project's page, in JSON (PEP 691 and 700) or HTML (PEP 503).

use std::collections::HashMap;

use chrono::NaiveDateTime;
use envbuild_model::Date;
use envbuild_model::text::decode;
use html_escape::decode_html_entities;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::hash::KINDS;

pub const ACCEPT: &str =
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

/// The links of a page, and what they are relative to if not to the page itself.
#[derive(Default, Deserialize)]
pub struct Links {
    pub files: Vec<Link>,
    #[serde(skip)]
    pub base: Option<String>,
    #[serde(default)]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Meta {
    api_version: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Link {
    pub filename: String,
    pub url: String,
    pub requires_python: Option<String>,
    pub size: Option<u64>,
    hashes: Value,
    upload_time: Option<String>,
    yanked: Value,
    core_metadata: Value,
    dist_info_metadata: Value,
}

impl Link {
    pub fn uploaded(&self) -> Option<Date> {
        moment(self.upload_time.as_deref()?)
    }

    pub fn hash(&self) -> Option<String> {
        best_hash(&self.hashes)
    }

    pub fn is_yanked(&self) -> bool {
        is_set(&self.yanked)
    }

    /// Whether the index says that it serves the file's metadata beside it (PEP 658).
    pub fn has_metadata(&self) -> bool {
        is_set(self.metadata())
    }

    pub fn metadata_hash(&self) -> Option<String> {
        best_hash(self.metadata())
    }

    /// The older name counts only where the newer is absent (PEP 714).
    fn metadata(&self) -> &Value {
        if self.core_metadata.is_null() { &self.dist_info_metadata } else { &self.core_metadata }
    }
}

fn is_set(flag: &Value) -> bool {
    !matches!(flag, Value::Null | Value::Bool(false)) && flag != ""
}

/// `kind:digits`, from an object of digits by kind.
fn best_hash(hashes: &Value) -> Option<String> {
    let find = |kind: &str| hashes.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(kind))?.1.as_str();
    KINDS.iter().find_map(|kind| Some(format!("{kind}:{}", find(kind)?.to_lowercase())))
}

fn moment(text: &str) -> Option<Date> {
    text.parse().ok().or_else(|| Some(text.parse::<NaiveDateTime>().ok()?.and_utc()))
}

pub fn links(content_type: &str, body: &[u8]) -> Result<Links, String> {
    let links = match content_type.to_ascii_lowercase().contains("json") {
        true => serde_json::from_slice(body).map_err(|error| error.to_string())?,
        false => html(&decode(body))?,
    };
    // PEP 629.
    match links.meta.api_version.as_deref().filter(|version| version.split('.').next() != Some("1")) {
        Some(version) => Err(format!("it has version {version} of the simple API, and envbuild reads version 1")),
        None => Ok(links),
    }
}

fn html(text: &str) -> Result<Links, String> {
    let document = tl::parse(text, tl::ParserOptions::default()).map_err(|error| error.to_string())?;
    let mut links = Links::default();
    for tag in document.nodes().iter().filter_map(tl::Node::as_tag) {
        match &tag.name().as_bytes().to_ascii_lowercase()[..] {
            b"a" => links.files.extend(anchor(tag)),
            b"base" if links.base.is_none() => links.base = attribute(tag, "href"),
            b"meta" if attribute(tag, "name").is_some_and(|name| name == "pypi:repository-version") => {
                links.meta.api_version = attribute(tag, "content");
            }
            _ => {}
        }
    }
    Ok(links)
}

fn attribute(tag: &tl::HTMLTag, name: &str) -> Option<String> {
    let (_, value) = tag.attributes().iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?;
    Some(decode_html_entities(&value.unwrap_or_default()).into_owned())
}

fn anchor(tag: &tl::HTMLTag) -> Option<Link> {
    let href = attribute(tag, "href")?;
    let (url, fragment) = href.split_once('#').unwrap_or((&href, ""));
    let hashes = |text: &str| text.split_once('=').map(|(kind, digits)| json!({kind: digits}));
    let metadata = |name| attribute(tag, name).map(|text| hashes(&text).unwrap_or((text != "false").into())).into();
    Some(Link {
        filename: last_segment(url),
        url: url.to_owned(),
        hashes: hashes(fragment).into(),
        requires_python: attribute(tag, "data-requires-python"),
        size: None,
        upload_time: attribute(tag, "data-upload-time"),
        yanked: attribute(tag, "data-yanked").is_some().into(),
        core_metadata: metadata("data-core-metadata"),
        dist_info_metadata: metadata("data-dist-info-metadata"),
    })
}

/// The name of the file at an address.
pub fn last_segment(url: &str) -> String {
    let segment = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

/// Upload times by file, from the older JSON API that many mirrors pass through.
pub fn upload_times(body: &[u8]) -> HashMap<String, Date> {
    #[derive(Default, Deserialize)]
    struct Project {
        releases: HashMap<String, Vec<Upload>>,
    }
    #[derive(Deserialize)]
    struct Upload {
        filename: String,
        upload_time: Option<String>,
    }
    let uploads = serde_json::from_slice::<Project>(body).unwrap_or_default().releases.into_values().flatten();
    uploads.filter_map(|upload| Some((upload.filename, moment(&upload.upload_time?)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_says_what_json_says() {
        let html =
            br#"<a href="../f/a-1%2Bx.zip?k=1&amp;v=2#md5=00" data-requires-python="&gt;=3" data-yanked>a</a><br>
            <a href='a-2.zip#sha256=ff' data-core-metadata="true" data-upload-time="2020-01-02T03:04:05Z">a</a>"#;
        let [old, new] = &links("text/html", html).unwrap().files[..] else { panic!("two links") };
        assert_eq!((old.filename.as_str(), old.url.as_str()), ("a-1+x.zip", "../f/a-1%2Bx.zip?k=1&v=2"));
        assert_eq!((old.requires_python.as_deref(), old.hash().as_deref()), (Some(">=3"), Some("md5:00")));
        assert!(old.is_yanked() && !old.has_metadata() && old.uploaded().is_none());
        assert!(!new.is_yanked() && new.has_metadata() && new.uploaded() == moment("2020-01-02T03:04:05"));
    }

    #[test]
    fn any_valid_html_is_read() {
        let html = br#"<BASE HREF="/f/"><A HREF="a%2D1&#43;x.zip#sha512=FF" data-requires-python="&#x3E;&#x3D;3"
            data-core-metadata="sha256=00">a</A>"#;
        let Links { files, base, .. } = links("text/html", html).unwrap();
        assert_eq!((base.unwrap().as_str(), files[0].filename.as_str()), ("/f/", "a-1+x.zip"));
        let found = [files[0].requires_python.clone(), files[0].hash(), files[0].metadata_hash()];
        assert_eq!(found.map(Option::unwrap), [">=3", "sha512:ff", "sha256:00"]);
    }

    #[test]
    fn flags_in_json_count_by_their_value_and_their_newer_name() {
        let page = br#"{"files": [{"yanked": "", "core-metadata": false, "dist-info-metadata": true},
                                  {"yanked": "why", "dist-info-metadata": {}}]}"#;
        let files = links("application/json", page).unwrap().files;
        let flags: Vec<_> = files.iter().map(|link| (link.is_yanked(), link.has_metadata())).collect();
        assert_eq!(flags, [(false, false), (true, true)]);
    }

    #[test]
    fn a_later_major_version_of_the_api_is_refused() {
        for (version, is_read) in [("1.9", true), ("2.0", false)] {
            let page = json!({"meta": {"api-version": version}, "files": []}).to_string();
            assert_eq!(links("application/json", page.as_bytes()).is_ok(), is_read);
            let page = format!(r#"<meta name="pypi:repository-version" content="{version}">"#);
            assert_eq!(links("text/html", page.as_bytes()).is_ok(), is_read);
        }
    }
}
