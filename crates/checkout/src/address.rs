//! The ways of naming a repository.

use envbuild_model::{Error, Result};

const GITHUB: &str = "github.com";

/// A git URL, or the `user@host:path` that stands for one over ssh.
pub struct Address<'a> {
    pub scheme: &'a str,
    /// The user and password, with the `@`.
    login: &'a str,
    host: &'a str,
    pub path: &'a str,
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, authority, path) = match text.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme, authority, path)
            }
            None => {
                let (authority, path) = text.split_once(':').filter(|(start, _)| start.contains('@'))?;
                ("ssh", Some(authority).filter(|authority| !authority.contains('/'))?, path)
            }
        };
        let (login, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let is_plain = !text.contains(char::is_control) && !text.starts_with('-') && !host.starts_with('-');
        (is_plain && scheme.chars().all(|c| c.is_ascii_alphabetic())).then_some(Self { scheme, login, host, path })
    }

    /// In lower case, without `www.` or a port.
    pub fn host(&self) -> String {
        self.host.trim_start_matches("www.").split(':').next().unwrap_or_default().to_ascii_lowercase()
    }

    /// The `owner/name` of a repository on GitHub.
    pub fn on_github(&self) -> Option<&'a str> {
        let path = self.path.trim_matches('/');
        Some(path.strip_suffix(".git").unwrap_or(path)).filter(|slug| self.host() == GITHUB && is_slug(slug))
    }

    pub fn has_credentials(&self) -> bool {
        !self.login.is_empty() && (self.scheme != "ssh" || self.login.contains(':'))
    }
}

pub fn is_slug(text: &str) -> bool {
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    text.split_once('/').is_some_and(|(owner, name)| !owner.starts_with(['.', '-']) && is_part(owner) && is_part(name))
}

pub fn github_url(slug: &str) -> String {
    format!("https://{GITHUB}/{slug}")
}

/// The path or the URL of `owner/name`.
pub fn mirrored(slug: &str, template: Option<&str>) -> Result<String> {
    let (Some(template), Some((owner, name))) = (template, slug.split_once('/')) else { return Ok(github_url(slug)) };
    if !template.contains("{name}") {
        let cause = format!("the mirror template `{}` has no {{name}}", redact(template));
        return Err(Error::input(cause, "write it like `mirrors/{owner}/{name}.git`"));
    }
    Ok(template.replace("{owner}", owner).replace("{name}", name))
}

/// Any text, less the credentials and queries of the URLs in it.
pub fn redact(text: &str) -> String {
    let word = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        let authority = rest.split('/').next().unwrap_or_default();
        // A password may hold a slash, which then looks like the end of `host:port`.
        let is_cut = authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
        let at = authority.rfind('@').or_else(|| rest.find('@').filter(|_| is_cut));
        let secret = at.filter(|&at| !scheme.ends_with("ssh") || rest[..at].contains(':'));
        let rest = &rest[secret.map_or(0, |at| at + 1)..];
        format!("{scheme}://{}", rest.split('?').next().unwrap_or_default())
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// A submodule's URL, which may start with `./` or `../` to be relative to its parent's.
pub fn joined(parent: Option<&str>, url: &str) -> Option<String> {
    if !url.starts_with("./") && !url.starts_with("../") {
        return Some(url.to_owned());
    }
    let parent = parent?;
    let path = Address::parse(parent)?.path;
    let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    for part in url.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    (!path.is_empty()).then(|| format!("{}{}", &parent[..parent.len() - path.len()], parts.join("/")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_spelling_of_a_github_address_gives_its_owner_and_name() {
        for url in ["git@github.com:o/n.git", "ssh://git@github.com/o/n", "git://www.github.com/o/n.git/"] {
            assert_eq!(Address::parse(url).unwrap().on_github(), Some("o/n"));
        }
        for url in ["https://github.com.example/o/n", "https://github.com/../n"] {
            assert_eq!(Address::parse(url).unwrap().on_github(), None);
        }
        assert!(["/etc", "ext::sh -c x", "-u@h:p", "ssh://-oX/y"].iter().all(|url| Address::parse(url).is_none()));
        assert_eq!(mirrored("o/n", None).unwrap(), "https://github.com/o/n");
    }

    #[test]
    fn a_relative_submodule_is_a_sibling() {
        assert_eq!(joined(Some("git@h:o/n.git"), "../../p/m.git").unwrap(), "git@h:p/m.git");
        assert_eq!(joined(Some("https://h/o/n/"), "../m").unwrap(), "https://h/o/m");
        assert_eq!(joined(Some("https://h/n"), "../../m"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_login_survives(login in "[a-z]{1,5}(:[a-z][a-z%:]{0,4}[/@]?[a-z]{1,3})?", query in "(\\?[a-z=]{1,5})?") {
            let text = format!("cannot read https://{login}@h.example:8/o/n{query} today");
            prop_assert_eq!(redact(&text), "cannot read https://h.example:8/o/n today");
        }
    }
}
