//! What the expressions of a script come to.

use std::rc::Rc;

use envbuild_model::{Cited, Source};

use super::syntax::Definition;

/// Past these a value is unknown, so that no script can make one that is costly to walk.
const MAX_WEIGHT: usize = 4 << 20;
const MAX_DEPTH: usize = 24;
/// The weight of a value that holds nothing; a byte of text weighs one.
const NODE_WEIGHT: usize = 32;

/// Values never change: `x.append(y)` gives `x` a new value.
#[derive(Clone, Debug)]
pub struct Value {
    pub data: Data,
    /// Where it was written: in the script, or in the file that the script read it from.
    pub at: Source,
    pub(super) weight: usize,
    depth: usize,
}

#[derive(Clone, Debug)]
pub enum Data {
    Unknown,
    None,
    Bool(bool),
    Int(i64),
    /// A string or a path.
    Str(Rc<str>),
    /// A list, tuple or set.
    List(Rc<[Value]>),
    Dict(Rc<[(Value, Value)]>),
    /// An open file, by its text.
    File(Rc<str>),
    /// The dotted name of something from outside, such as `setuptools.setup`.
    Symbol(Rc<str>),
    /// What calling a symbol returned.
    Call(Rc<Call>),
    Function(Rc<Function>),
    /// A class, by its source text.
    Class(Rc<str>),
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The dotted name, with imports resolved: `nox.session`, `session.install`.
    pub name: String,
    pub at: Source,
    pub args: Vec<Value>,
    pub keywords: Vec<(String, Value)>,
}

#[derive(Debug)]
pub struct Function {
    pub definition: Rc<Definition>,
    pub at: Source,
    /// Each as a call: a bare `@nox.session` has no arguments.
    pub decorators: Vec<Call>,
    pub(super) scope: usize,
}

impl Call {
    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.keywords.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The last part of the dotted name.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn text(&self, index: usize) -> Option<&str> {
        self.args.get(index)?.as_str()
    }
}

impl Data {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Str(text.as_ref().into())
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(items.into_iter().collect())
    }

    /// A dictionary in which a later entry replaces an earlier one of the same string key.
    pub fn dict(entries: impl IntoIterator<Item = (Value, Value)>) -> Self {
        let mut places = std::collections::HashMap::new();
        let mut unique: Vec<(Value, Value)> = Vec::new();
        for (key, value) in entries {
            let place = key.display().map_or(unique.len(), |text| *places.entry(text).or_insert(unique.len()));
            match unique.get_mut(place) {
                Some(earlier) => earlier.1 = value,
                None => unique.push((key, value)),
            }
        }
        Self::Dict(unique.into())
    }

    pub fn at(self, at: &Source) -> Value {
        let (mut weight, mut depth) = (NODE_WEIGHT, 0);
        let mut hold = |part: &Value| (weight, depth) = (weight + part.weight, depth.max(part.depth + 1));
        match &self {
            Self::List(items) => items.iter().for_each(hold),
            Self::Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).for_each(hold),
            Self::Call(call) => {
                call.args.iter().chain(call.keywords.iter().map(|(_, value)| value)).for_each(&mut hold)
            }
            Self::Str(text) | Self::File(text) | Self::Symbol(text) => weight += text.len(),
            _ => {}
        }
        if weight > MAX_WEIGHT || depth > MAX_DEPTH {
            return Self::Unknown.at(at);
        }
        Value { data: self, at: at.clone(), weight, depth }
    }
}

impl Value {
    pub fn as_str(&self) -> Option<&str> {
        if let Data::Str(text) = &self.data { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Data::Int(number) = self.data { Some(number) } else { None }
    }

    pub fn cited(&self) -> Option<Cited<String>> {
        Some(self.at.cite(self.as_str()?.to_owned()))
    }

    /// A list's items. Empty for anything else.
    pub fn items(&self) -> &[Value] {
        if let Data::List(items) = &self.data { items } else { &[] }
    }

    /// A dictionary's entries. Empty for anything else.
    pub fn entries(&self) -> &[(Value, Value)] {
        if let Data::Dict(entries) = &self.data { entries } else { &[] }
    }

    /// The string that this is, or the known strings of this list and the lists in it.
    pub fn strings(&self) -> Vec<Cited<String>> {
        self.cited().into_iter().chain(self.items().iter().flat_map(Self::strings)).collect()
    }

    /// Whether this is plain data with no unknown part.
    pub fn is_known(&self) -> bool {
        match &self.data {
            Data::None | Data::Bool(_) | Data::Int(_) | Data::Str(_) => true,
            Data::List(items) => items.iter().all(Self::is_known),
            Data::Dict(entries) => entries.iter().all(|(key, value)| key.is_known() && value.is_known()),
            _ => false,
        }
    }

    /// `None` where only running the script would tell.
    pub fn truth(&self) -> Option<bool> {
        match &self.data {
            Data::Unknown | Data::Symbol(_) | Data::Call(_) => None,
            Data::None => Some(false),
            Data::Bool(value) => Some(*value),
            Data::Int(number) => Some(*number != 0),
            Data::Str(text) => Some(!text.is_empty()),
            Data::List(items) => Some(!items.is_empty()),
            Data::Dict(entries) => Some(!entries.is_empty()),
            Data::File(_) | Data::Function(_) | Data::Class(_) => Some(true),
        }
    }

    /// What `str` would give, for a string or a number.
    pub fn display(&self) -> Option<String> {
        self.as_str().map(str::to_owned).or_else(|| Some(self.as_int()?.to_string()))
    }

    /// What a `for` loop would visit.
    pub(super) fn iterate(&self) -> Option<Vec<Value>> {
        match &self.data {
            Data::List(items) => Some(items.to_vec()),
            Data::Dict(entries) => Some(entries.iter().map(|(key, _)| key.clone()).collect()),
            Data::File(text) => Some(self.pieces(text, text.split_inclusive('\n'))),
            _ => None,
        }
    }

    /// Slices of this value's `text`, in order, each cited at its own line.
    pub(super) fn pieces<'a>(&self, text: &'a str, pieces: impl Iterator<Item = &'a str>) -> Vec<Value> {
        let (mut at, mut counted) = (self.at.clone(), 0);
        let cite = |piece: &str| {
            let start = piece.as_ptr().addr() - text.as_ptr().addr();
            at.line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count() as u32;
            counted = start;
            Data::text(piece).at(&at)
        };
        pieces.take(MAX_WEIGHT / NODE_WEIGHT).map(cite).collect()
    }
}
