//! Conda's match specs as requirements, where they name Python distributions.

use envbuild_model::{Name, Origin, Requirement, Source};

use super::Wanted;
use super::table::TABLE;
use crate::knowledge::{debian_name, is_distribution};
use crate::notes::Notes;

impl Wanted<'_> {
    /// A conda name may be a library's, and the index may hold something else under it. So it counts only where the
    /// curated tables or the repository's own Python show it to be a distribution.
    pub(super) fn add_conda(&mut self, spec: &str, at: &Source, notes: &mut Notes) {
        let (conda_name, range) = split(spec);
        if let Some(program) = debian_name(conda_name).filter(|_| TABLE.conda.programs.has(conda_name)) {
            return self.add_system(program, Origin::File(at.clone()));
        }
        let renamed = TABLE.conda.renamed.get(conda_name);
        let name = Name::new(renamed.map_or(conda_name, String::as_str));

        if renamed.is_some()
            || is_distribution(&name)
            || name.as_str().starts_with("pytest-")
            || self.is_imported(&name)
        {
            let requirement = format!("{name}{range}").parse().unwrap_or_else(|_| Requirement::named(&name));
            self.require(&at.cite(requirement), notes);
        } else if !["python", "pip"].contains(&conda_name) {
            notes.mention(at, format!("{conda_name} is left out: it is not known as a Python distribution"));
        }
    }
}

/// The name of a match spec, and its range in PEP 440. To conda, `=1.2` means any release that starts so.
fn split(spec: &str) -> (&str, String) {
    let spec = spec.rsplit("::").next().unwrap_or(spec).trim();
    let (name, rest) = spec.split_at(spec.find(['=', '<', '>', '!', '~', ' ', '[']).unwrap_or(spec.len()));
    let rest = rest.trim();
    if rest.starts_with(['<', '>', '!', '~']) {
        return (name, rest.replace(' ', ""));
    }
    let version = rest.trim_start_matches(['=', ' ']).split(['=', ' ']).next().unwrap_or_default();
    match version.trim_end_matches(['*', '.']) {
        version if version.starts_with(|c: char| c.is_ascii_digit()) => (name, format!("=={version}.*")),
        _ => (name, String::new()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn match_specs_lose_their_channel_and_build() {
        let specs = ["numpy=1.15", "conda-forge::numpy=1.15=py37_0", "numpy 1.15.*", "numpy==1.15"];
        assert_eq!(specs.map(super::split), [(); 4].map(|()| ("numpy", "==1.15.*".to_owned())));
        assert_eq!(super::split("scipy >=1.1, <2"), ("scipy", ">=1.1,<2".to_owned()));
    }
}
