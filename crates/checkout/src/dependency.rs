//! Repositories that a repository names: git dependencies and submodules.

use envbuild_model::{Date, Error, Fault, Result};
use git2::Oid;

use crate::address::{Address, github_url, redact};
use crate::repo::is_hash;
use crate::{Access, Repo};

/// The repository, the commit and the subfolder of a requirement's `git+URL@ref#subdirectory=…`.
///
/// A branch stands for the commit that it had on the date. The repository's label is the address to lock.
pub fn git_dependency(url: &str, as_of: Date, access: &Access) -> Result<(Repo, Oid, String)> {
    let found = parse(url).and_then(|(address, revision, subdirectory)| {
        let repo = Repo::third_party(address, access)?;
        let commit = repo.as_of(revision.unwrap_or("HEAD"), as_of)?;
        Ok((repo, commit, subdirectory))
    });
    // The user gave none of this, so what is wrong with it is the commit's fault.
    found.map_err(|error| if error.fault == Fault::Input { Error { fault: Fault::Build, ..error } } else { error })
}

/// The git address behind a forge's archive of what may be a branch, since a download would hold today's commit.
pub fn archive_as_git(url: &str) -> Option<String> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (repository, revision) = archived(url)?;
    let is_fixed = is_hash(revision) || revision.starts_with("refs/tags/") || fragment.contains("sha256=");
    (!is_fixed).then(|| format!("git+{repository}@{}#{fragment}", revision.trim_start_matches("refs/heads/")))
}

/// The repository and the revision of an archive.
fn archived(url: &str) -> Option<(String, &str)> {
    // GitLab, on any host, puts a file name after the revision. With a `path` the archive is of one folder.
    if let Some((repository, rest)) = url.split_once("/-/archive/") {
        return Some((format!("{repository}.git"), rest.rsplit_once('/').filter(|_| !rest.contains("path="))?.0));
    }
    let address = Address::parse(url)?;
    let [owner, name, kind, file] = address.path.splitn(4, '/').collect::<Vec<_>>()[..] else { return None };
    let repository = match (address.host().as_str(), kind) {
        ("codeload.github.com", _) => github_url(&format!("{owner}/{name}")),
        ("github.com", "archive" | "tarball" | "zipball") | ("codeberg.org", "archive") | ("bitbucket.org", "get") => {
            format!("{}{owner}/{name}", url.strip_suffix(address.path)?)
        }
        _ => return None,
    };
    Some((repository, [".tar.gz", ".tar.bz2", ".zip"].iter().find_map(|end| file.strip_suffix(end)).unwrap_or(file)))
}

fn parse(url: &str) -> Result<(&str, Option<&str>, String)> {
    let (address, fragment) = url.split_once('#').unwrap_or((url, ""));
    let address = address.strip_prefix("git+").unwrap_or(address);
    let revision = Address::parse(address).and_then(|address| Some(address.path.rsplit_once('@')?.1));
    let address = &address[..address.len() - revision.map_or(0, |revision| revision.len() + 1)];
    let subdirectory = fragment.split('&').find_map(|pair| pair.strip_prefix("subdirectory=")).unwrap_or_default();
    let parts: Vec<&str> = subdirectory.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        return Err(Error::build(format!("the subdirectory of {} lies outside it", redact(url))));
    }
    Ok((address, revision.filter(|revision| !revision.is_empty()), parts.join("/")))
}

impl Repo {
    /// Opens an address from a repository's text, which must never reach the host's files.
    pub(crate) fn third_party(url: &str, access: &Access) -> Result<Self> {
        // Hardly a server still speaks the unauthenticated protocol.
        let url = url.strip_prefix("git://").map_or_else(|| url.to_owned(), |rest| format!("https://{rest}"));
        let address = Address::parse(&url).filter(|address| matches!(address.scheme, "http" | "https" | "ssh"));
        let address = address.ok_or_else(|| Error::build(format!("`{}` is not a network address", redact(&url))))?;
        let repo = match address.on_github() {
            Some(slug) if access.mirror.is_some() || !address.has_credentials() => Self::named(slug, access),
            _ => Self::at_url(&url, access),
        }?;
        Ok(Self { label: redact(&url), ..repo })
    }

    fn as_of(&self, revision: &str, date: Date) -> Result<Oid> {
        let git = self.git()?;
        let is_later = |commit: &git2::Commit| commit.time().seconds() > date.timestamp();
        // A branch that has passed the date has the answer already.
        let known = self.find(revision)?.filter(|tip| git.find_commit(*tip).is_ok_and(|tip| is_later(&tip)));
        let tip = match known.map_or_else(|| self.resolve(revision), Ok) {
            // The default branch has been renamed since.
            Err(error) if error.fault == Fault::Input && revision == "master" => return self.as_of("HEAD", date),
            tip => tip?,
        };
        if self.is_fixed(revision, tip)? {
            return Ok(tip);
        }
        let then = self.first_parents(&git, tip).find(|commit| !commit.as_ref().is_ok_and(is_later)).transpose()?;
        let too_early = || Error::build(format!("`{revision}` of {} had no commit on {date}", self.label));
        then.map(|commit| commit.id()).ok_or_else(too_early)
    }
}

#[cfg(test)]
mod tests {
    use super::{archive_as_git, parse};

    #[test]
    fn an_archive_that_can_move_is_read_from_git() {
        let of = |rest: &str| archive_as_git(&format!("https://github.com/o/n/{rest}"));
        for rest in ["archive/stable/1.x.tar.gz", "archive/refs/heads/stable/1.x.zip", "tarball/stable/1.x#egg=n"] {
            assert_eq!(parse(&of(rest).unwrap()).unwrap(), ("https://github.com/o/n", Some("stable/1.x"), "".into()));
        }
        for rest in ["archive/0123abc.zip", "archive/refs/tags/v1.zip", "archive/main.zip#sha256=00", "raw/main/a.zip"]
        {
            assert_eq!(of(rest), None, "{rest}");
        }
        assert_eq!(archive_as_git("https://example.org/o/n/archive/main.zip"), None);
    }

    #[test]
    fn each_forge_names_its_archives_in_its_own_way() {
        for (archive, git) in [
            ("codeload.github.com/o/n/tar.gz/refs/heads/main", Some("github.com/o/n@main")),
            ("u:p@codeberg.org/o/n/archive/main.zip", Some("u:p@codeberg.org/o/n@main")),
            ("bitbucket.org/o/n/get/main.tar.bz2", Some("bitbucket.org/o/n@main")),
            ("example.org/o/g/n/-/archive/fix/x/n-fix-x.zip?ref_type=heads", Some("example.org/o/g/n.git@fix/x")),
            ("example.org/o/n/-/archive/main/n-main.zip?path=py", None),
            ("example.org/o/n/-/archive/0123abc/n-0123abc.zip", None),
            ("github.com/o/n/releases/download/archive/n.zip", None),
        ] {
            assert_eq!(archive_as_git(&format!("https://{archive}")), git.map(|git| format!("git+https://{git}#")));
        }
    }

    #[test]
    fn a_ref_is_told_from_a_login() {
        let parsed = parse("git+https://u:p@h/o/n.git@fix/x#egg=n&subdirectory=./py/").unwrap();
        assert_eq!(parsed, ("https://u:p@h/o/n.git", Some("fix/x"), "py".to_owned()));
        assert_eq!(parse("git+git@h:o/n@v1").unwrap(), ("git@h:o/n", Some("v1"), String::new()));
        assert_eq!(parse("git+ssh://git@h/n#egg=n").unwrap(), ("ssh://git@h/n", None, String::new()));
        assert!(parse("git+https://h/n#subdirectory=a/../..").is_err());
    }
}
