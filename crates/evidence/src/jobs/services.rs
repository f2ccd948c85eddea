//! Servers and interpreters, from the names of images and daemons.

use envbuild_model::plan::{Service, ServiceKind};

use super::knowledge::KNOWN;
use super::run::Run;
use super::text::is_resolved;
use crate::path;
use crate::yaml::Yaml;

/// The name and the tag of an image.
fn parts(image: &str) -> (&str, &str) {
    let name = path::name(image.split('@').next().unwrap_or(image));
    name.split_once(':').unwrap_or((name, ""))
}

/// The image of a node that is either its name or a map with more.
pub fn image_of(node: &Yaml) -> &str {
    node.text().or(node.get("image").text()).or(node.get("name").text()).unwrap_or_default()
}

/// The host name that GitLab gives a service.
pub fn alias_of(service: &Yaml) -> &str {
    service.get("alias").text().unwrap_or_else(|| parts(image_of(service)).0)
}

impl Run<'_> {
    /// Notes the image that the job's commands run in.
    pub fn use_image(&mut self, image: &str) {
        self.set_aside(super::aside::by_machine(image));
        match parts(image) {
            ("python", tag) => self.use_python(tag),
            ("pypy", _) => self.use_python("pypy"),
            (_, tag) => tag.split('-').filter(|part| part.starts_with("py")).for_each(|part| self.use_python(part)),
        }
    }

    /// Notes the service that an image or a daemon is, if it is one. `settings` are the variables that it starts with.
    pub fn serve(&mut self, image: &str, settings: &[(String, String)], port: Option<u16>) {
        self.serve_at(None, image, settings, port);
    }

    /// As [`Self::serve`], for a container that the job reaches by a host name.
    pub fn serve_at(&mut self, host: Option<&str>, image: &str, settings: &[(String, String)], port: Option<u16>) {
        let name = parts(image).0.to_lowercase();
        let Some((&kind, _)) = KNOWN.services.iter().find(|(_, names)| names.has(&name)) else { return };
        let prefixes: &[&str] = match kind {
            ServiceKind::Postgres => &["POSTGRES_"],
            ServiceKind::Mysql => &["MYSQL_", "MARIADB_"],
            _ => &[],
        };
        let setting = |wanted: &str| {
            let fits = |name: &str| prefixes.iter().any(|prefix| name.strip_prefix(prefix) == Some(wanted));
            let found = settings.iter().find(|(name, value)| fits(name) && is_resolved(value) && !value.is_empty());
            found.map(|(_, value)| value.clone())
        };
        let (user, password) = (setting("USER"), setting("PASSWORD").or_else(|| setting("ROOT_PASSWORD")));
        let databases = setting("DB").or_else(|| setting("DATABASE")).into_iter().collect();
        let root_password = setting("ROOT_PASSWORD").filter(|_| user.as_ref().is_some_and(|user| user != "root"));
        if self.job.services.iter().all(|service| service.value.kind != kind) {
            let service = Service { kind, port, user, password, databases, root_password, host: host.map(Into::into) };
            self.job.services.push(self.at.cite(service));
        }
    }

    /// Notes a database that a command creates, and so its server.
    pub fn create_database(&mut self, server: &str, name: &str) {
        self.serve(server, &[], None);
        let of_server = |kind| KNOWN.services.get(&kind).is_some_and(|names| names.has(server));
        let service = self.job.services.iter_mut().find(|service| of_server(service.value.kind));
        if let Some(databases) = service.map(|service| &mut service.value.databases)
            && super::text::is_identifier(name)
            && !databases.iter().any(|known| known == name)
        {
            databases.push(name.into());
        }
    }

    /// The job's variables, as the settings of a service that shares them.
    pub fn settings(&self) -> Vec<(String, String)> {
        self.variables.iter().map(|(name, variable)| (name.clone(), variable.value.clone())).collect()
    }
}

/// The host's side of `5432:5432`.
pub fn published_port(mapping: &str) -> Option<u16> {
    mapping.rsplit(':').nth(1)?.parse().ok()
}

/// The entries of a map whose values are text.
pub fn pairs(map: &Yaml) -> Vec<(String, String)> {
    map.entries().filter_map(|(name, value)| Some((name.into(), value.text()?.into()))).collect()
}
