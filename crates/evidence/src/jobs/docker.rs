//! Dockerfiles and dev containers.

use envbuild_model::evidence::Job;
use envbuild_model::{Source, TESTBED};
use parse_dockerfile::{Command, CopyInstruction, Instruction};

use super::aside;
use super::project::Project;
use super::run::Run;
use super::text::join_words;
use crate::{path, yaml};

const DEV_CONTAINERS: [&str; 2] = [".devcontainer/devcontainer.json", ".devcontainer.json"];
/// Where a Dockerfile describes the project itself, and not an example or a deployment.
const FOLDERS: [&str; 6] = ["", "docker", "ci", ".ci", "tests", "test"];

pub fn read(project: &Project) -> Vec<Job> {
    let is_dockerfile = |file: &&String| {
        let name = path::name(file);
        (name.starts_with("Dockerfile") || name.ends_with(".Dockerfile") || name.ends_with(".dockerfile"))
            && !name.ends_with("ignore")
            && FOLDERS.contains(&path::parent(file))
    };
    let mut jobs = Vec::new();
    for file in project.tree.paths().iter().filter(is_dockerfile) {
        let mut run = Run::task(project, "Docker", file, Source::new(file, 1));
        run.set_aside(aside::by_name(path::name(file)).or(aside::by_machine(path::name(file))));
        run.dockerfile(file);
        jobs.extend(run.finish());
    }
    jobs.extend(DEV_CONTAINERS.iter().find_map(|file| dev_container(project, file)).unwrap_or_default());
    jobs
}

fn dev_container(project: &Project, file: &str) -> Option<Vec<Job>> {
    let (root, fault) = yaml::parse(&without_comments(&project.tree.text(file)?));
    if let Some((line, message)) = fault {
        project.tree.warn(Source::new(file, line), format!("cannot read this JSON: {message}"));
    }
    let mut run = Run::task(project, "dev container", file, Source::new(file, 1));
    run.at.line = root.get("image").line;
    // These images put their own version first, as in `1-3.11-bookworm`.
    run.use_image(
        &root.get("image").text().unwrap_or_default().replace(":0-", ":").replace(":1-", ":").replace(":2-", ":"),
    );
    let dockerfile = root.get("build").get("dockerfile").text().or(root.get("dockerFile").text());
    if let Some(dockerfile) = dockerfile.and_then(|name| path::join(path::parent(file), name)) {
        run.call(|run| run.dockerfile(&dockerfile));
    }
    run.place.enter(TESTBED);
    run.export_map(root.get("containerEnv"));
    for hook in ["onCreateCommand", "updateContentCommand", "postCreateCommand"].map(|key| root.get(key)) {
        for command in [hook].into_iter().chain(hook.entries().map(|(_, command)| command)) {
            run.at.line = command.line;
            let words = || join_words(&command.texts().map(String::from).collect::<Vec<_>>());
            run.script(&command.text().map_or_else(words, String::from));
        }
    }
    Some(run.finish())
}

/// JSON with comments as YAML can read it, line for line.
fn without_comments(text: &str) -> String {
    let mut plain = String::new();
    let (mut rest, mut in_string) = (text, false);
    while let Some(first) = rest.chars().next() {
        let end = [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| !in_string && rest.starts_with(start));
        let length = match end {
            Some((_, end)) => rest.find(end).map_or(rest.len(), |at| at + end.len()),
            None if first == '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            None => first.len_utf8(),
        };
        plain.extend(rest[..length].chars().filter(|c| end.is_none() || *c == '\n'));
        in_string ^= first == '"';
        rest = &rest[length..];
    }
    plain
}

impl Run<'_> {
    fn dockerfile(&mut self, file: &str) -> Option<()> {
        let text = self.project.tree.text(file)?;
        let warn = |error: parse_dockerfile::Error| {
            self.project
                .tree
                .warn(Source::new(file, error.line().max(1) as u32), format!("cannot read this Dockerfile: {error}"));
        };
        let parsed = parse_dockerfile::parse_iter(&text).map_err(warn).ok()?;
        let instructions: Vec<Instruction> = parsed.map_while(|instruction| instruction.map_err(warn).ok()).collect();
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let at = |offset: usize| Source::new(file, breaks.partition_point(|end| *end < offset) as u32 + 1);
        self.place.enter("/");
        for instruction in &instructions {
            match instruction {
                Instruction::From(from) => {
                    let image = self.expand_text(&from.image.value);
                    self.on(&at(from.from.span.start), |run| run.use_image(&image));
                }
                Instruction::Arg(arg) => {
                    self.on(&at(arg.arg.span.start), |run| _ = run.script(&format!("local {}", arg.arguments.value)))
                }
                Instruction::Env(env) => {
                    let text = &env.arguments.value;
                    let legacy = text.split_once([' ', '\t']).filter(|(name, _)| !name.contains('='));
                    let text = legacy.map_or(text.to_string(), |(name, value)| {
                        format!("{name}=\"{}\"", value.trim().trim_matches('"'))
                    });
                    self.on(&at(env.env.span.start), |run| run.script(&format!("export {text}")));
                }
                Instruction::Workdir(workdir) => {
                    let dir = self.expand_text(&workdir.arguments.value);
                    self.place.enter(&dir);
                }
                Instruction::Copy(CopyInstruction { src, dest, options, .. })
                | Instruction::Add(parse_dockerfile::AddInstruction { src, dest, options, .. })
                    if options.iter().all(|option| option.name.value != "from") =>
                {
                    let destination = self.expand_text(&dest.value);
                    for source in src {
                        if let parse_dockerfile::Source::Path(source) = source {
                            self.copy(file, &source.value, &destination);
                        }
                    }
                }
                Instruction::Run(step) => {
                    self.on(&at(step.run.span.start), |run| run.docker_command(&step.arguments));
                    step.here_docs
                        .iter()
                        .for_each(|body| _ = self.on(&at(body.span.start), |run| run.script(&body.value)));
                }
                Instruction::Cmd(step) => self.on(&at(step.cmd.span.start), |run| run.docker_command(&step.arguments)),
                Instruction::Entrypoint(step) => {
                    self.on(&at(step.entrypoint.span.start), |run| run.docker_command(&step.arguments))
                }
                _ => {}
            }
        }
        Some(())
    }

    fn docker_command(&mut self, command: &Command) {
        self.process(|run| match command {
            Command::Exec(words) => {
                run.command(&words.value.iter().map(|word| word.value.to_string()).collect::<Vec<_>>())
            }
            // Docker drops the comment lines of a continued command; a shell would end the command there.
            Command::Shell(text) => {
                let lines = text
                    .value
                    .lines()
                    .map(|line| if line.trim_start().starts_with('#') { "\\" } else { line.trim_end() });
                run.script(&lines.collect::<Vec<_>>().join("\n"))
            }
            _ => None,
        });
    }

    /// The build's context is taken to be the root, or else the Dockerfile's folder.
    fn copy(&mut self, dockerfile: &str, source: &str, destination: &str) {
        let tree = self.project.tree;
        let candidates =
            ["", path::parent(dockerfile)].map(|context| path::join(context, source.trim_start_matches('/')));
        let is_there = |file: &String| file.contains('*') || tree.has(file) || tree.has_dir(file);
        let Some(original) = candidates.into_iter().flatten().find(is_there) else { return };
        if original.contains('*') {
            self.place.mount(destination, path::parent(&original));
        } else if tree.has(&original) && destination.ends_with(['/', '.']) {
            self.place.mount(&format!("{destination}/{}", path::name(&original)), &original);
            if ["pyproject.toml", "setup.py", "Pipfile"].contains(&path::name(&original)) {
                self.place.mount(destination, path::parent(&original));
            }
        } else {
            self.place.mount(destination, &original);
        }
    }
}
