//! The programs that entry points stand for.

use std::collections::BTreeMap;

use envbuild_model::{Minor, PREFIX};

pub fn shebang() -> String {
    format!("#!{PREFIX}/bin/python")
}

/// The text of each console and GUI script that an `entry_points.txt` declares, by name.
pub fn declared(entry_points: &str, python: Minor) -> BTreeMap<String, String> {
    let (mut scripts, mut wanted) = (BTreeMap::new(), false);
    for line in entry_points.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if let Some(section) = line.strip_prefix('[') {
            wanted = matches!(section.trim_end_matches(']').trim(), "console_scripts" | "gui_scripts");
        } else if wanted {
            scripts.extend(launcher(line));
        }
    }
    // These wheels serve every Python, but name their scripts after the one that built them.
    for (base, suffixes) in
        [("pip", vec![python.0.to_string(), python.to_string()]), ("easy_install", vec![format!("-{python}")])]
    {
        let Some(text) = scripts.get(base).cloned() else { continue };
        let is_version = |rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_digit() || "-.".contains(c));
        scripts.retain(|name, _| !name.strip_prefix(base).is_some_and(is_version));
        scripts.extend(suffixes.iter().map(|suffix| (format!("{base}{suffix}"), text.clone())));
    }
    scripts
}

/// The name and the text, for Python 2 and 3, of the script for `name = module:function [extra]`.
pub fn launcher(entry_point: &str) -> Option<(String, String)> {
    let (name, target) = entry_point.split_once('=')?;
    let (module, function) = target.split('[').next()?.split_once(':')?;
    let (name, module, function) = (name.trim(), module.trim(), function.trim());
    let is_identifier = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_file_name = !matches!(name, "" | "." | "..") && !name.contains('/');
    if !is_file_name || !module.split('.').chain(function.split('.')).all(is_identifier) {
        return None;
    }
    let (shebang, imported) = (shebang(), function.split('.').next()?);
    let text = format!(
        "{shebang}\n# -*- coding: utf-8 -*-\nimport sys\nfrom {module} import {imported}\n\
         if __name__ == '__main__':\n    sys.exit({function}())\n"
    );
    Some((name.to_owned(), text))
}
