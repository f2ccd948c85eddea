//! Python's operators on known values. `None` is an unknown result.

use std::cmp::Ordering;

use super::value::{Data, Value};
use super::{files, methods};

pub fn binary(operator: &str, left: &Value, right: &Value) -> Option<Data> {
    // Joining keeps the known side, and one unknown item for the other.
    let items = |side: &Value| side.iterate().unwrap_or_else(|| vec![Data::Unknown.at(&side.at)]);
    Some(match (operator, &left.data, &right.data) {
        ("+", Data::Str(a), Data::Str(b)) => Data::text(format!("{a}{b}")),
        ("+", Data::Int(a), Data::Int(b)) => Data::Int(a.checked_add(*b)?),
        ("-", Data::Int(a), Data::Int(b)) => Data::Int(a.checked_sub(*b)?),
        ("|", Data::Dict(a), Data::Dict(b)) => Data::dict(a.iter().chain(b.iter()).cloned()),
        ("+" | "|", Data::List(_), _) | ("+" | "|", _, Data::List(_)) => {
            Data::list([items(left), items(right)].concat())
        }
        ("-", Data::List(a), Data::List(b)) => {
            let taken: std::collections::HashSet<_> = b.iter().filter_map(Value::as_str).collect();
            Data::list(a.iter().filter(|item| item.as_str().is_none_or(|text| !taken.contains(text))).cloned())
        }
        ("/", Data::Str(a), Data::Str(b)) => Data::text(files::join(a, b)),
        ("%", Data::Str(template), _) => Data::text(methods::percent_format(template, right)?),
        _ => return None,
    })
}

/// `a < b <= c`.
pub fn chain(operators: &[String], operands: &[Value]) -> Option<Data> {
    let mut holds = true;
    for (operator, sides) in operators.iter().zip(operands.windows(2)) {
        holds = holds && compare(operator, &sides[0], &sides[1])?;
    }
    Some(Data::Bool(holds))
}

fn compare(operator: &str, left: &Value, right: &Value) -> Option<bool> {
    Some(match operator {
        "==" | "is" => equal(left, right)?,
        "!=" | "<>" | "is not" => !equal(left, right)?,
        "in" => contains(right, left)?,
        "not in" => !contains(right, left)?,
        "<" => order(left, right)?.is_lt(),
        "<=" => order(left, right)?.is_le(),
        ">" => order(left, right)?.is_gt(),
        ">=" => order(left, right)?.is_ge(),
        _ => return None,
    })
}

pub fn equal(left: &Value, right: &Value) -> Option<bool> {
    left.truth().and(right.truth()).map(|_| order(left, right) == Some(Ordering::Equal))
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (&left.data, &right.data) {
        (Data::None, Data::None) => Some(Ordering::Equal),
        (Data::Bool(a), Data::Bool(b)) => Some(a.cmp(b)),
        (Data::Int(a), Data::Int(b)) => Some(a.cmp(b)),
        (Data::Str(a), Data::Str(b)) => Some(a.cmp(b)),
        (Data::List(a), Data::List(b)) => {
            let mut orders = a.iter().zip(b.iter()).map(|(a, b)| order(a, b));
            orders.find(|order| *order != Some(Ordering::Equal)).unwrap_or(Some(a.len().cmp(&b.len())))
        }
        _ => None,
    }
}

fn contains(whole: &Value, part: &Value) -> Option<bool> {
    if let Some(text) = whole.as_str() {
        return Some(text.contains(part.as_str()?));
    }
    let items = whole.iterate()?;
    let found = items.iter().any(|item| equal(item, part) == Some(true));
    (found || part.is_known() && items.iter().all(Value::is_known)).then_some(found)
}

/// The two items of a pair.
pub fn pair(value: &Value) -> Option<(Value, Value)> {
    if let [key, value] = value.items() { Some((key.clone(), value.clone())) } else { None }
}

pub fn index(object: &Value, key: &Value) -> Option<Value> {
    match &object.data {
        Data::Dict(entries) => {
            entries.iter().find(|(known, _)| equal(known, key) == Some(true)).map(|entry| entry.1.clone())
        }
        Data::List(items) => items.get(position(key.as_int()?, items.len())).cloned(),
        Data::Str(text) => {
            let letter = text.chars().nth(position(key.as_int()?, text.chars().count()))?;
            Some(Data::text(letter.to_string()).at(&object.at))
        }
        _ => None,
    }
}

pub fn slice(object: &Value, start: &Value, end: &Value) -> Option<Value> {
    let range = |length: usize| {
        let bound = |value: &Value, default| match value.data {
            Data::None => Some(default),
            _ => Some(position(value.as_int()?, length)),
        };
        let start = bound(start, 0)?;
        Some(start..bound(end, length)?.max(start))
    };
    let data = match &object.data {
        Data::List(items) => Data::list(items[range(items.len())?].iter().cloned()),
        Data::Str(text) => Data::text(text.get(range(text.len())?)?),
        _ => return None,
    };
    Some(data.at(&object.at))
}

fn position(index: i64, length: usize) -> usize {
    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
    if index < 0 { length.saturating_sub(distance) } else { distance.min(length) }
}
