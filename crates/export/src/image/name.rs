//! What an image is called.

use std::fmt::{self, Display};

use envbuild_model::{Error, Result};
use oci_client::Reference;

/// `[HOST/]REPOSITORY:TAG`, as the user spelt it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageName {
    pub repository: String,
    pub tag: String,
}

impl ImageName {
    pub fn parse(text: &str) -> Result<Self> {
        let (repository, tag) = text.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((text, "latest"));
        if text.contains('@') || text.parse::<Reference>().is_err() {
            // What stands before an `@` may be a password.
            let cause = format!("{:?} is not a name for an image", text.rsplit('@').next().unwrap_or(text));
            return Err(Error::input(
                cause,
                "give [HOST/]NAME[:TAG] in lower case; credentials come from `docker login`",
            ));
        }
        Ok(Self { repository: repository.to_owned(), tag: tag.to_owned() })
    }

    /// The name that the official harnesses look for. `namespace` may be empty, or start with a registry's host.
    pub fn official(namespace: &str, instance_id: &str) -> Result<Self> {
        let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x86_64" };
        let name = format!("sweb.eval.{machine}.{}:latest", instance_id.to_lowercase());
        match namespace.trim_end_matches('/') {
            "" => Self::parse(&name),
            namespace => Self::parse(&format!("{namespace}/{}", name.replace("__", "_1776_"))),
        }
    }

    /// Where the image with this digest stays when its tag moves on.
    pub(super) fn keeping(&self, digest: &str) -> Self {
        let short: String = digest.rsplit(':').next().unwrap_or(digest).chars().take(16).collect();
        Self { repository: self.repository.clone(), tag: format!("kept-{short}") }
    }
}

impl Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.repository, self.tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_changes_the_official_spelling() {
        let name = |namespace| ImageName::official(namespace, "Ada__Lib-7").unwrap().to_string();
        assert!(name("").starts_with("sweb.eval.") && name("").ends_with(".ada__lib-7:latest"));
        assert!(name("me").starts_with("me/sweb.eval.") && name("me").ends_with(".ada_1776_lib-7:latest"));
    }

    #[test]
    fn a_port_is_no_tag_and_a_password_is_not_repeated() {
        assert_eq!(ImageName::parse("localhost:5000/a").unwrap().to_string(), "localhost:5000/a:latest");
        assert!(!ImageName::parse("me:secret@host.example/a").unwrap_err().cause.contains("secret"));
    }
}
