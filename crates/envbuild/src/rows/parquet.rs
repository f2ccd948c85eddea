//! Rows in parquet.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::DateTime;
use envbuild_model::Result;
use envbuild_model::text::decode;
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::Value;

use super::table::{Visit, broken};

/// How many rows are decoded at once. One may hold megabytes of patch.
const AT_ONCE: usize = 16;

pub fn each(file: File, visit: &mut Visit) -> Result<()> {
    let read = || {
        let reader = SerializedFileReader::new(file).map_err(broken)?;
        let moments = in_nanoseconds(&reader);
        reader.into_iter().with_batch_size(AT_ONCE).enumerate().try_for_each(|(index, row)| {
            let cells = row.map_err(broken)?.into_columns().into_iter();
            let columns =
                cells.filter_map(|(name, field)| text(field, moments.contains(&name)).map(|text| (name, text)));
            visit(&format!("row {}", index + 1), Ok(columns.collect()))
        })
    };
    // The library panics on some damaged files and on types that it does not know.
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(broken("it is not parquet that can be read")))
}

/// The columns of moments as pandas writes them, which the library hands over as plain numbers.
fn in_nanoseconds(reader: &impl FileReader) -> Vec<String> {
    let is_such = |kind: &LogicalType| matches!(kind, LogicalType::Timestamp(time) if time.unit == TimeUnit::NANOS);
    let columns = reader.metadata().file_metadata().schema_descr().columns().iter();
    columns.filter(|column| column.logical_type_ref().is_some_and(is_such)).map(|it| it.name().to_owned()).collect()
}

fn text(field: Field, is_moment: bool) -> Option<String> {
    match field {
        Field::Long(time) if is_moment => Some(DateTime::from_timestamp_nanos(time).to_rfc3339()),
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
