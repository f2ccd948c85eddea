//! Rows in CSV, as programs and spreadsheets write it.

use std::io::Read;

use csv::{Reader, ReaderBuilder};
use envbuild_model::Result;

use super::columns::plain;
use super::table::{Visit, broken};

pub struct Header {
    delimiter: u8,
    /// How many records, such as a title, stand above it.
    above: usize,
    names: Vec<String>,
}

impl Header {
    /// The first record that has all the `required` columns, under any usual delimiter.
    pub fn find(head: &str, required: &[&str]) -> Option<Self> {
        b",;\t|".iter().find_map(|&delimiter| {
            let records = reader(head.as_bytes(), delimiter).into_records().map_while(Result::ok);
            let mut names = records.map(|record| record.iter().map(plain).collect::<Vec<_>>()).enumerate();
            let (above, names) = names.find(|(_, names)| required.iter().all(|name| names.contains(&plain(name))))?;
            Some(Self { delimiter, above, names })
        })
    }
}

pub fn each(text: impl Read, header: &Header, visit: &mut Visit) -> Result<()> {
    let names = &header.names;
    for (index, record) in reader(text, header.delimiter).into_records().skip(header.above + 1).enumerate() {
        let record = record.map_err(broken)?;
        let filled = record.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()).last();
        let columns = match filled {
            None => continue,
            Some((last, _)) if last >= names.len() => {
                Err(format!("has {} cells under {} names", last + 1, names.len()))
            }
            Some(_) => Ok(names.iter().zip(record.iter().map(str::to_owned)).collect()),
        };
        visit(&format!("row {}", index + 1), columns)?;
    }
    Ok(())
}

fn reader<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}
