//! Where a client of the gateway wants to go, and where it may.

use std::fmt::{self, Display};
use std::str::FromStr;

use url::Url;

/// `HOST` for its ports 80 and 443, or `HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowed {
    pub(super) host: String,
    port: Option<u16>,
}

impl FromStr for Allowed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-._:[]".contains(c));
        // No port is this scheme's default, so none is dropped.
        let url = Url::parse(&format!("tcp://{text}")).ok().filter(|_| is_plain);
        let allowed = url
            .and_then(|url| Some(Self { host: url::Host::parse(url.host_str()?).ok()?.to_string(), port: url.port() }));
        allowed.ok_or_else(|| "give HOST or HOST:PORT, with no scheme, path or wildcard".to_owned())
    }
}

impl Allowed {
    pub(super) fn admits(&self, request: &Request) -> bool {
        self.host == request.host && self.port.map_or(matches!(request.port, 80 | 443), |port| port == request.port)
    }
}

/// A request to an HTTP proxy.
pub(super) struct Request {
    host: String,
    port: u16,
    /// What the server is sent first. A tunnel has nothing.
    pub head: Option<String>,
}

impl Request {
    pub fn parse(head: &str) -> Option<Self> {
        let mut lines = head.lines();
        let [method, target, version] = lines.next()?.split(' ').collect::<Vec<_>>()[..] else { return None };
        let is_tunnel = method == "CONNECT";
        let url = Url::parse(&if is_tunnel { format!("http://{target}") } else { target.to_owned() }).ok()?;
        let (host, port) = (url.host_str().filter(|_| url.scheme() == "http")?, url.port_or_known_default()?);
        // The server is told the host that was checked, and closes the connection after this one request.
        let is_ours = |name: &str| matches!(name, "host" | "connection") || name.starts_with("proxy-");
        let theirs =
            lines.filter(|line| line.split_once(':').is_some_and(|(name, _)| !is_ours(&name.trim().to_lowercase())));
        let headers: String = theirs.flat_map(|line| [line, "\r\n"]).collect();
        let (authority, path) = (
            &url[url::Position::BeforeHost..url::Position::AfterPort],
            &url[url::Position::BeforePath..url::Position::AfterQuery],
        );
        let head = format!("{method} {path} {version}\r\nHost: {authority}\r\nConnection: close\r\n{headers}\r\n");
        Some(Self { host: host.to_owned(), port, head: (!is_tunnel).then_some(head) })
    }
}

/// `HOST:PORT`. A path or a header may hold a key, so neither is ever shown.
impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(allowed: &str, line: &str) -> bool {
        Request::parse(line).is_some_and(|request| allowed.parse::<Allowed>().unwrap().admits(&request))
    }

    #[test]
    fn only_the_named_host_and_ports_are_admitted() {
        assert!(admits("API.example", "CONNECT api.example:443 HTTP/1.1"));
        assert!(admits("api.example:80", "GET http://api.example/a HTTP/1.1"));
        assert!(!admits("api.example:80", "CONNECT api.example:443 HTTP/1.1"));
        assert!(!admits("api.example", "CONNECT api.example:22 HTTP/1.1"));
        assert!(!admits("api.example", "CONNECT a.api.example:443 HTTP/1.1"));
        assert!(!admits("api.example", "GET http://api.example@other.example/ HTTP/1.1"));
        assert!(
            ["", "*.example", "https://a.example", "a.example:x"].iter().all(|text| text.parse::<Allowed>().is_err())
        );
    }

    #[test]
    fn the_server_hears_the_host_that_was_checked() {
        let request =
            Request::parse("GET http://a.example/b?c HTTP/1.1\r\nhost: d.example\r\nAccept: e\r\n\r\n").unwrap();
        assert_eq!(
            request.head.unwrap(),
            "GET /b?c HTTP/1.1\r\nHost: a.example\r\nConnection: close\r\nAccept: e\r\n\r\n"
        );
    }
}
