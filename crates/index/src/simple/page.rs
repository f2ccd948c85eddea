//! A project's page, in JSON (PEP 691 and 700) or HTML (PEP 503).

use std::collections::HashMap;

use chrono::NaiveDateTime;
use envbuild_model::Date;
use envbuild_model::text::decode;
use serde::Deserialize;
use serde_json::Value;

pub const ACCEPT: &str =
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Link {
    pub filename: String,
    pub url: String,
    pub hashes: Hashes,
    pub requires_python: Option<String>,
    pub size: Option<u64>,
    upload_time: Option<String>,
    yanked: Value,
    core_metadata: Value,
    dist_info_metadata: Value,
}

#[derive(Debug, Default, Deserialize)]
pub struct Hashes {
    pub sha256: Option<String>,
    pub md5: Option<String>,
}

impl Link {
    pub fn uploaded(&self) -> Option<Date> {
        moment(self.upload_time.as_deref()?)
    }

    pub fn is_yanked(&self) -> bool {
        is_set(&self.yanked)
    }

    /// Whether the index says that it serves the file's metadata beside it (PEP 658).
    pub fn has_metadata(&self) -> bool {
        is_set(&self.core_metadata) || is_set(&self.dist_info_metadata)
    }
}

fn is_set(flag: &Value) -> bool {
    !matches!(flag, Value::Null | Value::Bool(false))
}

fn moment(text: &str) -> Option<Date> {
    text.parse().ok().or_else(|| Some(text.parse::<NaiveDateTime>().ok()?.and_utc()))
}

pub fn links(content_type: &str, body: &[u8]) -> Result<Vec<Link>, String> {
    #[derive(Deserialize)]
    struct Page {
        files: Vec<Link>,
    }
    if content_type.contains("json") {
        return serde_json::from_slice(body).map(|page: Page| page.files).map_err(|error| error.to_string());
    }
    let text = decode(body);
    let document = tl::parse(&text, tl::ParserOptions::default()).map_err(|error| error.to_string())?;
    let tags = document.nodes().iter().filter_map(tl::Node::as_tag);
    Ok(tags.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(b"a")).filter_map(anchor).collect())
}

fn anchor(tag: &tl::HTMLTag) -> Option<Link> {
    let attribute = |name: &'static str| {
        tag.attributes().get(name).map(|value| value.map(|text| unescape(&text.as_utf8_str())).unwrap_or_default())
    };
    let href = attribute("href")?;
    let (url, fragment) = href.split_once('#').unwrap_or((&href, ""));
    let hash = |kind: &str| fragment.strip_prefix(kind).map(str::to_owned);
    Some(Link {
        filename: last_segment(url),
        url: url.to_owned(),
        hashes: Hashes { sha256: hash("sha256="), md5: hash("md5=") },
        requires_python: attribute("data-requires-python"),
        size: None,
        upload_time: attribute("data-upload-time"),
        yanked: attribute("data-yanked").into(),
        core_metadata: attribute("data-core-metadata").into(),
        dist_info_metadata: attribute("data-dist-info-metadata").into(),
    })
}

/// The name of the file at an address.
pub fn last_segment(url: &str) -> String {
    let segment = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    segment.replace("%2B", "+").replace("%2b", "+").replace("%21", "!").replace("%20", " ")
}

fn unescape(text: &str) -> String {
    let entities = [("&gt;", ">"), ("&lt;", "<"), ("&#62;", ">"), ("&#60;", "<"), ("&#61;", "="), ("&amp;", "&")];
    entities.iter().fold(text.to_owned(), |text, (entity, character)| text.replace(entity, character))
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
        let [old, new] = &links("text/html", html).unwrap()[..] else { panic!("two links") };
        assert_eq!((old.filename.as_str(), old.url.as_str()), ("a-1+x.zip", "../f/a-1%2Bx.zip?k=1&v=2"));
        assert_eq!((old.requires_python.as_deref(), old.hashes.md5.as_deref()), (Some(">=3"), Some("00")));
        assert!(old.is_yanked() && !old.has_metadata() && old.uploaded().is_none());
        assert!(!new.is_yanked() && new.has_metadata() && new.uploaded() == moment("2020-01-02T03:04:05"));
    }
}
