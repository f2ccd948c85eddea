//! How a script finds and reads files. It sees the commit at `TESTBED`, and nothing else.

use envbuild_model::{Source, TESTBED, in_testbed};

use super::machine::Machine;
use super::value::{Call, Data, Value};
use crate::{path, pip};

pub fn parent(path: &str) -> &str {
    path::parent(path.trim_end_matches('/'))
}

pub fn join(left: &str, right: &str) -> String {
    if right.starts_with('/') { right.to_owned() } else { path::child(left, right) }
}

impl Machine<'_> {
    /// The path in the commit that the script means.
    pub fn locate(&self, written: &str) -> Option<String> {
        match written.strip_prefix(TESTBED) {
            Some(rest) => path::join("", rest.trim_start_matches('/')),
            None => path::join(&self.dir, written),
        }
    }

    fn open(&self, written: &str) -> Option<Value> {
        let file = self.locate(written)?;
        Some(Data::File(self.tree.text(&file)?.into()).at(&Source::new(file, 1)))
    }

    /// The methods of `pathlib.Path`, which is kept as a string.
    pub(super) fn path_method(&mut self, object: &Value, method: &str, call: &Call) -> Option<Value> {
        let text = object.as_str()?;
        let data = match method {
            "open" => return self.open(text),
            "read_text" | "read_bytes" => return super::methods::result(&self.open(text)?, "read", call),
            "resolve" | "absolute" => Data::text(in_testbed(&self.locate(text)?)),
            "as_posix" => Data::text(text),
            "with_name" => Data::text(join(parent(text), call.text(0)?)),
            "joinpath" => Data::text(join(text, &joined(call)?)),
            "exists" | "is_file" | "is_dir" | "isfile" | "isdir" => {
                let path = self.locate(text)?;
                let in_submodule = self.tree.submodules().iter().any(|dir| path.starts_with(dir));
                Data::Bool(self.tree.has(&path) || self.tree.has_dir(&path) || path == ".git" || in_submodule)
            }
            _ => return None,
        };
        Some(data.at(&call.at))
    }

    pub(super) fn file_function(&mut self, call: &Call) -> Option<Value> {
        let first = call.args.first();
        let data = match call.name.strip_prefix("os.path.").unwrap_or(&call.name) {
            "open" | "io.open" | "codecs.open" | "file" => return self.open(call.text(0)?),
            "join" | "pathlib.Path" | "pathlib.PurePath" => Data::text(joined(call)?),
            "dirname" => Data::text(parent(call.text(0)?)),
            "basename" => Data::text(path::name(call.text(0)?)),
            "split" => {
                Data::list([parent, path::name].map(|part| Data::text(part(call.text(0).unwrap_or(""))).at(&call.at)))
            }
            "abspath" | "realpath" | "normpath" => return self.path_method(first?, "resolve", call),
            "exists" | "isfile" | "isdir" => return self.path_method(first?, "exists", call),
            "os.getcwd" | "pathlib.Path.cwd" => Data::text(in_testbed(&self.dir)),
            "compile" | "os.fspath" | "distutils.util.convert_path" => return first.cloned(),
            "exec" | "execfile" | "runpy.run_path" | "imp.load_source" => self.execute(call)?,
            _ if call.short_name() == "parse_requirements" => {
                let file = call.text(0).and_then(|text| self.open(text));
                let lines = file.as_ref().or(first)?;
                let lines = lines.iterate().or_else(|| Some(lines.pieces(lines.as_str()?, lines.as_str()?.lines())))?;
                Data::list(
                    lines.into_iter().filter(|line| line.as_str().is_none_or(|l| !pip::without_comment(l).is_empty())),
                )
            }
            _ => return None,
        };
        Some(data.at(&call.at))
    }

    /// The variables of a file that is run by its path or its text, as a dictionary.
    /// `exec` and `execfile` also put them in the namespace that they are given.
    fn execute(&mut self, call: &Call) -> Option<Data> {
        let file = match call.name.as_str() {
            "exec" => call.args.first().filter(|code| code.at.file != call.at.file)?.at.file.clone(),
            "imp.load_source" => self.locate(call.text(1)?)?,
            _ => self.locate(call.text(0)?)?,
        };
        let variables = self.variables_of(&file);
        if call.name.starts_with("exec") && call.args.get(1).is_none_or(|space| !matches!(space.data, Data::Dict(_))) {
            variables.iter().for_each(|(name, value)| self.bind(name, value.clone()));
        }
        Some(Data::dict(variables.into_iter().map(|(name, value)| (Data::text(name).at(&value.at), value))))
    }
}

fn joined(call: &Call) -> Option<String> {
    call.args.iter().try_fold(String::new(), |path, part| Some(join(&path, part.as_str()?)))
}
