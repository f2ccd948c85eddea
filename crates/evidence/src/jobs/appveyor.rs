//! AppVeyor. Its jobs run on Windows, so they tell only which interpreters the project supports.

use envbuild_model::Source;
use envbuild_model::evidence::Job;

use super::project::Project;
use super::run::Run;
use super::{aside, matrix};

pub fn read(project: &Project) -> Vec<Job> {
    let files = ["appveyor.yml", ".appveyor.yml"];
    let Some((file, root)) = files.into_iter().find_map(|file| Some((file, project.yaml(file)?))) else {
        return Vec::new();
    };
    let rows = project.capped(root.get("environment").get("matrix").items(), &Source::new(file, root.line));
    let job = |row: &crate::yaml::Yaml| {
        let mut run = Run::ci(
            project,
            "AppVeyor",
            &matrix::title("build", &matrix::cell_of(row)),
            Source::new(file, row.line),
            &[],
        );
        run.set_aside(Some(aside::WINDOWS));
        for (_, value) in row.entries().filter(|(name, _)| name.to_uppercase().starts_with("PY") || *name == "TOXENV") {
            // As in `C:\Python27-x64`.
            let last = value.text().and_then(|text| text.rsplit(['\\', '/']).next()).unwrap_or_default();
            if !last.starts_with("Miniconda") && last != "32" {
                run.use_python(last);
            }
        }
        run.finish()
    };
    rows.into_iter().flat_map(job).collect()
}
