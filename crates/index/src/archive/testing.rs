//! Small archives for tests.

use std::io::{Cursor, Write};

use tar::EntryType;

/// Content that starts with `->` makes a symbolic link, and with `=>` a hard link. Names are not checked.
pub fn tar(members: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let (kind, target, content) = match content.split_at_checked(2) {
            Some(("->", target)) => (EntryType::Symlink, target, ""),
            Some(("=>", target)) => (EntryType::Link, target, ""),
            _ => (EntryType::Regular, "", *content),
        };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn bzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A tar of `a/setup.py`, which holds `ok`.
pub fn xz() -> Vec<u8> {
    let archive = "fd377a585a000004e6d6b4460200210116000000742fe5a3e027ff00605d00308bca6694651b43dfcd88b41928adf097\
        6f64cb79e17c09489c74a9c3470683e18418bf4ecd1c34440dc815dabdd2f7974e4c5b3eeb7344fa922b14a5133dcdc2\
        19958dadfcc1aa8b2f56910899591ee2f03d565d42905f721bd67b2b0b0000006c37adb3f2c3506e00017c8050000000\
        57a65ec5b1c467fb020000000004595a";
    hex::decode(archive).unwrap()
}
