//! Rows in JSON Lines, or in JSON documents.

use std::collections::BTreeMap;
use std::fmt;
use std::io::BufRead;

use envbuild_model::{Error, Result};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::Columns;
use super::table::{Visit, broken};

type Object = BTreeMap<String, Box<RawValue>>;

pub fn lines(text: impl BufRead, visit: &mut Visit) -> Result<()> {
    for (index, line) in text.lines().enumerate() {
        let line = line.map_err(broken)?;
        if !line.trim().is_empty() {
            parse(&format!("line {}", index + 1), &line, visit)?;
        }
    }
    Ok(())
}

/// Arrays of rows and single rows, one after the other.
pub fn documents(mut text: impl BufRead, visit: &mut Visit) -> Result<()> {
    let mut rows = Rows { visit, count: 0, stopped: None };
    while skip_space(&mut text)? {
        let read = serde_json::Deserializer::from_reader(&mut text).deserialize_any(&mut rows);
        read.map_err(|error| rows.stopped.take().unwrap_or_else(|| broken(format!("it is not JSON: {error}"))))?;
    }
    Ok(())
}

/// Whether anything follows the space.
fn skip_space(text: &mut impl BufRead) -> Result<bool> {
    loop {
        match text.fill_buf().map_err(broken)?.first() {
            Some(byte) if byte.is_ascii_whitespace() => text.consume(1),
            next => return Ok(next.is_some()),
        }
    }
}

fn parse(place: &str, json: &str, visit: &mut Visit) -> Result<()> {
    match serde_json::from_str(json) {
        Ok(object) => of_object(place, object, visit),
        Err(_) if serde_json::from_str::<IgnoredAny>(json).is_ok() => visit(place, Err("is not an object".to_owned())),
        Err(error) => visit(place, Err(format!("is not JSON from column {} on", error.column()))),
    }
}

/// An object is a row, unless all that it holds is objects: those are rows under their `instance_id`.
fn of_object(place: &str, object: Object, visit: &mut Visit) -> Result<()> {
    if object.is_empty() || !object.values().all(|value| value.get().starts_with('{')) {
        return visit(place, Ok(cells(object).collect()));
    }
    object.into_iter().try_for_each(|(id, row)| {
        let row = cells(serde_json::from_str(row.get()).map_err(broken)?);
        visit(&format!("`{id}`"), Ok([("instance_id".to_owned(), id)].into_iter().chain(row).collect::<Columns>()))
    })
}

fn cells(object: Object) -> impl Iterator<Item = (String, String)> {
    object.into_iter().filter_map(|(name, value)| {
        let text = serde_json::from_str::<Option<String>>(value.get());
        Some((name, text.unwrap_or_else(|_| Some(value.get().to_owned()))?))
    })
}

/// Hands on each element of an array as it is read, so that the array is never in memory.
struct Rows<'a, 'v> {
    visit: &'a mut Visit<'v>,
    count: usize,
    stopped: Option<Error>,
}

impl Rows<'_, '_> {
    fn take<E: de::Error>(&mut self, row: impl FnOnce(&str, &mut Visit) -> Result<()>) -> Result<(), E> {
        self.count += 1;
        self.stopped = row(&format!("row {}", self.count), self.visit).err();
        self.stopped.as_ref().map_or(Ok(()), |error| Err(E::custom(error)))
    }
}

impl<'de> Visitor<'de> for &mut Rows<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element::<Box<RawValue>>()? {
            self.take(|place, visit| parse(place, row.get(), visit))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let object = Object::deserialize(MapAccessDeserializer::new(map))?;
        self.take(|place, visit| of_object(place, object, visit))
    }
}
