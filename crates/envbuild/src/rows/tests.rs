use std::sync::Arc;

use ::parquet::data_type::{ByteArray, ByteArrayType};
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use proptest::prelude::*;

use super::*;

fn rows(bytes: impl AsRef<[u8]>) -> Result<Vec<Row>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path(), &["patch", "FAIL_TO_PASS"])
}

/// One row, whose `FAIL_TO_PASS` is a true list.
fn parquet_file() -> Vec<u8> {
    let texts = ["repo", "base_commit", "version", "patch"].map(|name| format!("required binary {name} (UTF8);"));
    let list = "required group FAIL_TO_PASS (LIST) { repeated group list { required binary element (UTF8); } }";
    let schema = parse_message_type(&format!("message row {{ {} {list} }}", texts.concat())).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for values in [&["a/b"][..], &["c0"], &["3.10"], &["-x\r\n+é\n"], &["t1", "t 2"]] {
        let values: Vec<ByteArray> = values.iter().map(|text| (*text).into()).collect();
        let [present, repeated] = [&[1, 1], &[0, 1]].map(|levels| (values.len() > 1).then_some(&levels[..]));
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&values, present, repeated).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn every_format_gives_the_same_row() {
    let line = r#"{"repo":"a/b","base_commit":"c0","version":3.10,"patch":"-x\r\n+é\n","FAIL_TO_PASS":["t1","t 2"]}"#;
    let indented = line.replace('{', "{\n").replace(r#"["t1","t 2"]"#, r#""[\"t1\", \"t 2\"]""#);
    let csv = "repo,base_commit,version,patch,FAIL_TO_PASS\na/b,c0,3.10,\"-x\r\n+é\n\",\"[\"\"t1\"\",\"\"t 2\"\"]\"\n";
    let sheet = "\u{feff}My rows\r\n\r\nRepo; Base Commit;version;patch;FAIL_TO_PASS;\r\n;;;;\r\n\
                 a/b ; c0;3.10;\"-x\r\n+é\n\";[\"t1\",\"t 2\"];\r\n";
    let utf16 = format!("\u{feff}{line}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [line, &format!("[{line}]"), &indented, csv, sheet].map(|text| text.as_bytes().to_vec());
    for bytes in texts.into_iter().chain([utf16, parquet_file()]) {
        let [row] = &rows(&bytes).unwrap()[..] else { panic!("not one row in {bytes:?}") };
        let columns = row.columns().unwrap();
        assert_eq!((row.name().as_str(), row.version.as_deref()), ("a/b@c0", Some("3.10")));
        assert_eq!(columns.text("patch"), Some("-x\r\n+é\n"));
        assert_eq!(columns.list("FAIL_TO_PASS").unwrap(), ["t1", "t 2"]);
    }
}

#[test]
fn a_bad_row_says_where_it_is_and_spoils_no_other() {
    let good = r#"{"repo":"a/b","base_commit":"c0"}"#;
    let late = r#"{"repo":"a/b","base_commit":"c0","as_of":"1/2/2020"}"#;
    let rows = rows(format!("{{oops\n\n7\n{{\"repo\":\"a/b\"}}\n{late}\n{good}\n{good}")).unwrap();
    let problems: Vec<_> = rows.iter().map(|row| row.problem.as_ref().map_or("", |problem| &problem.cause)).collect();
    let expected =
        ["line 1 is not JSON", "line 3 is not an object", "line 4 has no `base_commit`", "line 5: `1/2/2020`"];
    assert!(problems.iter().zip(expected).all(|(found, start)| found.starts_with(start)), "{problems:?}");
    assert_eq!(problems[4..], ["", ""]);
    assert_eq!(rows.iter().map(|row| &row.key).collect::<std::collections::HashSet<_>>().len(), 6);
}

#[test]
fn a_file_that_is_no_table_of_rows_is_refused() {
    let cut = r#"[{"repo":"a/b","base_commit":"c0"},"#;
    for text in ["", "[]", "name,commit\na,b\n", r#"{"name":"a"}"#, cut, "PAR1 and no more"] {
        assert_eq!(rows(text).err().map(|error| error.exit_code()), Some(2), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_text_panics(start in r#"(\[|\{|repo,base_commit\n|)"#, rest in r#"([\[\]{}:,;"\n\\é0 ]|"repo"){0,30}"#) {
        prop_assert!(rows(start + &rest).err().is_none_or(|error| error.exit_code() == 2));
    }
}
