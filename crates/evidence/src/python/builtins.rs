//! Built-in functions, and what `sys`, `os` and `platform` say on Linux.

use envbuild_model::{Minor, Source};

use super::machine::Machine;
use super::methods;
use super::value::{Call, Data, Value};

/// Each version is taken at a late patch release.
const PATCH: i64 = 20;
const MAX_RANGE: usize = 1000;

pub fn keywords_as_dict(call: &Call) -> Data {
    Data::dict(call.keywords.iter().map(|(name, value)| (Data::text(name).at(&value.at), value.clone())))
}

impl Machine<'_> {
    fn version(&mut self) -> [i64; 3] {
        self.asked_version = true;
        let Minor(major, minor) = self.python;
        [major.into(), minor.into(), PATCH]
    }

    pub(super) fn constant(&mut self, dotted: &str, at: &Source) -> Option<Value> {
        let data = match dotted {
            "sys.version_info" => Data::list(self.version().map(|part| Data::Int(part).at(at))),
            "sys.version" => Data::text(self.version().map(|part| part.to_string()).join(".")),
            "sys.hexversion" => Data::Int(self.version().iter().fold(0, |number, part| (number | part) << 8)),
            "sys.platform" => Data::text("linux"),
            "sys.executable" => Data::text("python"),
            "sys.implementation.name" => Data::text("cpython"),
            "sys.argv" => Data::list(["setup.py", "develop"].map(|word| Data::text(word).at(at))),
            "os.name" => Data::text("posix"),
            "os.sep" | "os.path.sep" => Data::text("/"),
            "os.curdir" | "os.path.curdir" => Data::text("."),
            "os.pardir" | "os.path.pardir" => Data::text(".."),
            "os.linesep" => Data::text("\n"),
            "os.environ" => Data::dict([]),
            _ => return None,
        };
        Some(data.at(at))
    }

    pub(super) fn builtin(&mut self, call: &Call) -> Option<Value> {
        let first = call.args.first();
        let data = match call.name.as_str() {
            "dict" | "collections.OrderedDict" => Data::dict(methods::dictionary_arguments(call)),
            "list" | "tuple" | "set" | "frozenset" | "sorted" | "iter" => {
                Data::list(first.map_or(Some(Vec::new()), Value::iterate)?)
            }
            "collections.defaultdict" => Data::dict([]),
            "copy.copy" | "copy.deepcopy" | "textwrap.dedent" => return first.cloned(),
            "str" => return Some(Data::text(first?.display()?).at(&first?.at)),
            "str.strip" => return methods::result(first?, "strip", &Call::default()),
            "int" => Data::Int(first?.display()?.parse().ok()?),
            "bool" => Data::Bool(first?.truth()?),
            "len" => Data::Int(first?.as_str().map(str::len).or_else(|| Some(first?.iterate()?.len()))? as i64),
            "any" | "all" => {
                let truths = first?.iterate()?.iter().map(Value::truth).collect::<Option<Vec<_>>>()?;
                Data::Bool(if call.name == "any" { truths.contains(&true) } else { !truths.contains(&false) })
            }
            "range" => {
                let start = if let [start, _] = &call.args[..] { start.as_int()? } else { 0 };
                Data::list((start..call.args.last()?.as_int()?).take(MAX_RANGE).map(|n| Data::Int(n).at(&call.at)))
            }
            "sum" | "itertools.chain.from_iterable" => flatten(&first?.iterate()?)?,
            "itertools.chain" => flatten(&call.args)?,
            "map" | "filter" => self.map_or_filter(call)?,
            "__import__" | "importlib.import_module" => Data::Symbol(call.text(0)?.into()),
            "hasattr" if call.text(1)?.starts_with("pypy") => Data::Bool(false),
            "os.getenv" => return Some(call.args.get(1).cloned().unwrap_or(Data::None.at(&call.at))),
            "platform.system" => Data::text("Linux"),
            "platform.python_implementation" => Data::text("CPython"),
            "platform.python_version" => return self.constant("sys.version", &call.at),
            "sys.exit" | "exit" => {
                self.raise(call.at.clone());
                Data::None
            }
            _ => return None,
        };
        Some(data.at(&call.at))
    }

    fn map_or_filter(&mut self, call: &Call) -> Option<Data> {
        let [function, items] = &call.args[..] else { return None };
        let mut results = Vec::new();
        for item in items.iterate()? {
            let one = Call { at: call.at.clone(), args: vec![item.clone()], ..Call::default() };
            let result = match function.data {
                Data::None => item.clone(),
                _ => self.nested(|machine| machine.apply(function, one))??,
            };
            if call.name == "map" {
                results.push(result);
            } else if result.truth() != Some(false) {
                results.push(item);
            }
        }
        Some(Data::list(results))
    }
}

fn flatten(lists: &[Value]) -> Option<Data> {
    Some(Data::list(lists.iter().map(Value::iterate).collect::<Option<Vec<_>>>()?.concat()))
}
