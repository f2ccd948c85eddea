//! The shell's own commands, and the small programs whose output scripts compute with.

use super::Leaving;
use crate::jobs::run::{Run, Status};
use crate::jobs::text::{UNKNOWN, known, split_words};
use crate::path;

impl Run<'_> {
    /// `None` if the command is not one of these.
    pub(super) fn builtin(&mut self, argv: &[String]) -> Option<Status> {
        let words: Vec<&str> = argv.iter().map(String::as_str).collect();
        match words[..] {
            ["true" | ":", ..] => {}
            ["false", ..] => return Some(Some(false)),
            ["test", ..] => return Some(self.condition(&argv[1..])),
            ["[", .., "]"] => return Some(self.condition(&argv[1..argv.len() - 1])),
            ["cd", "-"] | ["popd", ..] => self.place.cwd = self.shell.folders.pop()?,
            ["cd" | "pushd", .., dir] => {
                self.shell.folders.push(self.place.cwd.clone());
                self.place.enter(dir);
            }
            ["exit", ..] => self.shell.leaving = Some(Leaving::Process),
            ["return", ..] => {
                self.shell.leaving = Some(Leaving::Function);
                return Some(None);
            }
            ["break" | "continue", ..] => self.shell.leaving = Some(Leaving::Loop),
            ["shift", ..] if self.shell.arguments.len() > 1 => drop(self.shell.arguments.remove(1)),
            ["set", "--", ..] => {
                self.shell.arguments.resize(1, String::new());
                self.shell.arguments.extend_from_slice(&argv[2..]);
            }
            ["unset", ref names @ ..] => self.variables.retain(|name, _| !names.contains(&name.as_str())),
            ["eval", ref text @ ..] => return Some(self.call(|run| run.script(&text.join(" ")))),
            ["source" | ".", file, ..]
                if self.cloned && file.ends_with("/setup_conda.sh") && self.file(file).is_none() =>
            {
                self.fetched_conda_setup()
            }
            ["source" | ".", file, ..] => return self.script_file(&self.place.locate(file)?, &argv[1..]),
            ["xargs", ..] => {
                let command = argv[1..].iter().skip_while(|word| word.starts_with('-') || word.parse::<u32>().is_ok());
                let input = split_words(self.shell.input.as_deref()?);
                return Some(self.command(&command.cloned().chain(input).collect::<Vec<_>>()));
            }
            ["which", program] | ["command", "-v", program] => {
                self.shell.print(program);
                return Some(None);
            }
            ["grep", "-q", pattern] if !pattern.contains(['^', '$', '[', '*', '\\']) => {
                return Some(known(self.shell.input.as_deref()?).map(|input| input.contains(pattern)));
            }
            _ => {
                let text = self.printed(&words)?;
                self.shell.print(&text);
            }
        }
        Some(Some(true))
    }

    fn printed(&self, words: &[&str]) -> Option<String> {
        let input = || self.shell.input.as_deref().map(|input| input.trim_end_matches('\n'));
        let line = match *words {
            ["echo", "-n" | "-e", ref text @ ..] | ["echo", ref text @ ..] => text.join(" "),
            ["pwd", ..] => self.place.cwd.clone(),
            ["uname"] | ["uname", "-s"] => "Linux".into(),
            ["uname", "-m"] => "x86_64".into(),

            ["dirname", .., path] => path.rsplit_once('/').map_or(".", |(dir, _)| dir).into(),
            ["basename", path] => path::name(path).into(),
            ["realpath" | "readlink", .., path] => self.place.absolute(path),
            ["git", "rev-parse", "--show-toplevel"] => envbuild_model::TESTBED.into(),
            ["cat", file] if self.shell.output.is_some() => {
                let text = self.place.locate(file).and_then(|path| self.project.tree.text(&path));
                let text = text.unwrap_or_else(|| UNKNOWN.into());
                self.project.spend(text.len() / 64, &self.at);
                text
            }
            ["tr", "-d", set] if !set.contains("[:") => input()?.replace(|c| set.contains(c), ""),
            ["tr", from, to] if from.len() == 1 && to.len() == 1 => input()?.replace(from, to),
            _ => return None,
        };
        Some(line + "\n")
    }
}
