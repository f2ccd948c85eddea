//! Rows in parquet.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::DateTime;
use envbuild_model::Result;
use envbuild_model::text::decode;
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;
use serde_json::Value;

use super::table::{Visit, broken};

/// How many rows are decoded at once. One may hold megabytes of patch.
const AT_ONCE: usize = 16;

pub fn each(file: File, visit: &mut Visit) -> Result<()> {
    let read = || {
        let rows = SerializedFileReader::new(file).map_err(broken)?.into_iter().with_batch_size(AT_ONCE);
        rows.enumerate().try_for_each(|(index, row)| {
            let cells = row.map_err(broken)?.into_columns().into_iter();
            let columns = cells.filter_map(|(name, field)| Some((name, text(field)?))).collect();
            visit(&format!("row {}", index + 1), Ok(columns))
        })
    };
    // The library panics on some damaged files and on types that it does not know.
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(broken("it is not parquet that can be read")))
}

fn text(field: Field) -> Option<String> {
    match field {
        Field::Null => None,
        Field::Str(text) => Some(text),
        Field::Bytes(bytes) => Some(decode(bytes.data())),
        Field::TimestampMillis(time) => DateTime::from_timestamp_millis(time).map(|time| time.to_rfc3339()),
        Field::TimestampMicros(time) => DateTime::from_timestamp_micros(time).map(|time| time.to_rfc3339()),
        other => match other.to_json_value() {
            Value::String(text) => Some(text),
            value => Some(value.to_string()),
        },
    }
}
