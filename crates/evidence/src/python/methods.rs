//! The methods of strings, lists and dictionaries. `None` is an unknown result.

use super::operators::{equal, index, pair};
use super::value::{Call, Data, Value};

/// Formatting, joining and replacing multiply lengths, so they stop here.
const MAX_TEXT: usize = 1 << 20;

/// What the method returns.
pub fn result(object: &Value, method: &str, call: &Call) -> Option<Value> {
    let entries = object.entries().iter().cloned();
    let data = match (&object.data, method) {
        (_, "copy" | "decode" | "encode") => return Some(object.clone()),
        (Data::Str(text), _) => return of_string(object, text, method, call),
        (Data::File(text), "read") => Data::Str(text.clone()),
        (Data::File(text), "readline") => Data::text(text.lines().next()?),
        (Data::File(_), "readlines") | (Data::Dict(_), "keys") => Data::list(object.iterate()?),
        (Data::Dict(_), "values" | "itervalues") => Data::list(entries.map(|(_, value)| value)),
        (Data::Dict(_), "items" | "iteritems") => Data::list(entries.map(|(k, v)| Data::list([k, v]).at(&object.at))),
        (Data::Dict(_), "get" | "pop" | "setdefault") => {
            let found = index(object, call.args.first().filter(|key| key.is_known())?);
            return Some(found.or_else(|| call.args.get(1).cloned()).unwrap_or(Data::None.at(&call.at)));
        }
        (Data::List(_), "union") => changed(object, "update", call)?,
        _ => return None,
    };
    Some(data.at(&object.at))
}

/// What the method leaves of the object, if it changes it.
pub fn changed(object: &Value, method: &str, call: &Call) -> Option<Data> {
    let (items, entries) = (object.items().iter().cloned(), object.entries().iter().cloned());
    let first = call.args.first();
    let differs = |value: &Value| first.and_then(|first| equal(value, first)) != Some(true);
    Some(match (&object.data, method) {
        (Data::List(_), "append" | "add" | "insert") => Data::list(items.chain(call.args.last().cloned())),
        (Data::List(_), "extend" | "update") => {
            Data::list(items.chain(first?.iterate().unwrap_or_else(|| vec![Data::Unknown.at(&call.at)])))
        }
        (Data::List(_), "remove" | "discard") => Data::list(items.filter(differs)),
        (Data::Dict(_), "update") => Data::dict(entries.chain(dictionary_arguments(call))),
        (Data::Dict(_), "pop") => Data::dict(entries.filter(|(key, _)| differs(key))),
        (Data::Dict(_), "setdefault") => Data::dict(entries.chain([(first?.clone(), result(object, method, call)?)])),
        _ => return None,
    })
}

/// The entries that the arguments of `dict` or `update` give.
pub fn dictionary_arguments(call: &Call) -> Vec<(Value, Value)> {
    let given =
        call.args.iter().flat_map(|arg| arg.entries().iter().cloned().chain(arg.items().iter().filter_map(pair)));
    given.chain(super::builtins::keywords_as_dict(call).at(&call.at).entries().iter().cloned()).collect()
}

fn of_string(object: &Value, text: &str, method: &str, call: &Call) -> Option<Value> {
    let argument = call.text(0);
    let strips = |c: char| argument.map_or(c.is_whitespace(), |set| set.chars().take(64).any(|listed| listed == c));
    let affixes = || call.args.first().filter(|arg| arg.is_known()).map(Value::strings);
    let data = match method {
        "strip" => return object.pieces(text, [text.trim_matches(strips)].into_iter()).pop(),
        "lstrip" => Data::text(text.trim_start_matches(strips)),
        "rstrip" => Data::text(text.trim_end_matches(strips)),
        "lower" => Data::text(text.to_lowercase()),
        "upper" => Data::text(text.to_uppercase()),
        "startswith" => Data::Bool(affixes()?.iter().any(|prefix| text.starts_with(&prefix.value))),
        "endswith" => Data::Bool(affixes()?.iter().any(|suffix| text.ends_with(&suffix.value))),
        "find" => Data::Int(text.find(argument?).map_or(-1, |at| at as i64)),
        "splitlines" => Data::list(object.pieces(text, text.lines())),
        "split" => {
            let count = call.args.get(1).and_then(Value::as_int).and_then(|splits| usize::try_from(splits).ok());
            Data::list(match argument {
                Some(separator) => object.pieces(text, text.splitn(count.map_or(usize::MAX, |n| n + 1), separator)),
                None => object.pieces(text, text.split_whitespace()),
            })
        }
        "partition" => {
            let parts = text.split_once(argument?).map_or([text, "", ""], |(a, b)| [a, argument.unwrap_or(""), b]);
            Data::list(parts.map(|part| Data::text(part).at(&object.at)))
        }
        "replace" => Data::text(join(call.text(1)?, &text.split(argument?).collect::<Vec<_>>())?),
        "join" => {
            let items = call.args.first()?.iterate()?;
            Data::text(join(text, &items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?)?)
        }
        "format" => Data::text(brace_format(text, call)?),
        _ => return None,
    };
    Some(data.at(&object.at))
}

fn join(separator: &str, parts: &[&str]) -> Option<String> {
    (separator.len().saturating_mul(parts.len()) <= MAX_TEXT).then(|| parts.join(separator))
}

fn brace_format(template: &str, call: &Call) -> Option<String> {
    let mut parts = template.split('{');
    let mut text = parts.next()?.to_owned();
    for (position, part) in parts.enumerate() {
        let (field, rest) = part.split_once('}').filter(|_| text.len() <= MAX_TEXT)?;
        let position = if field.is_empty() { Some(position) } else { field.parse().ok() };
        text += &position.map_or_else(|| call.keyword(field), |position| call.args.get(position))?.display()?;
        text += rest;
    }
    Some(text)
}

/// `template % values`, for `%s`, `%d` and `%i`.
pub fn percent_format(template: &str, values: &Value) -> Option<String> {
    let mut values = if values.items().is_empty() { std::slice::from_ref(values) } else { values.items() }.iter();
    let mut parts = template.split('%');
    let mut text = parts.next()?.to_owned();
    for part in parts {
        text += &values.next()?.display()?;
        text += part.strip_prefix(['s', 'd', 'i'])?;
    }
    Some(text)
}
