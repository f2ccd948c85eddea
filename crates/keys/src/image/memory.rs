//! A root in memory, which keeps only links and the files that a key is read from.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::rc::Rc;

use tar::Entry;

use super::layer::Root;
use crate::inspect::is_metadata;
use crate::tree::{MAX_FILE_BYTES, Tree};

const MAX_BYTES: usize = 1 << 30;

#[derive(Clone)]
enum Node {
    File(Rc<[u8]>),
    Link(String),
}

/// A folder exists as long as something below it does.
#[derive(Default)]
pub(crate) struct Memory {
    nodes: BTreeMap<String, Node>,
    bytes: usize,
}

impl Memory {
    fn below(&self, real: &str) -> impl Iterator<Item = &String> {
        // `0` is the character after `/`.
        self.nodes.range(format!("{real}/")..format!("{real}0")).map(|(path, _)| path)
    }

    fn put(&mut self, real: &str, node: Option<Node>, size: usize) -> io::Result<()> {
        self.remove(real)?;
        let Some(node) = node else { return Ok(()) };
        self.bytes += real.len() + size;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!("it holds more than {} MiB of metadata", MAX_BYTES >> 20)));
        }
        self.nodes.insert(real.to_owned(), node);
        Ok(())
    }
}

impl Tree for Memory {
    fn link_at(&self, real: &str) -> Option<String> {
        if let Some(Node::Link(target)) = self.nodes.get(real) { Some(target.clone()) } else { None }
    }

    fn bytes_at(&self, real: &str) -> Option<Vec<u8>> {
        if let Some(Node::File(bytes)) = self.nodes.get(real) { Some(bytes.to_vec()) } else { None }
    }

    fn names_at(&self, real: &str) -> Vec<String> {
        let mut names: Vec<_> = self.below(real).filter_map(|path| path[real.len() + 1..].split('/').next()).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }
}

impl Root for Memory {
    fn remove(&mut self, real: &str) -> io::Result<()> {
        for path in self.below(real).cloned().collect::<Vec<_>>() {
            self.nodes.remove(&path);
        }
        self.folder(real)
    }

    fn folder(&mut self, real: &str) -> io::Result<()> {
        self.nodes.remove(real);
        Ok(())
    }

    fn file(&mut self, real: &str, entry: &mut Entry<impl Read>) -> io::Result<()> {
        let mut bytes = Vec::new();
        let is_read = is_metadata(real);
        if is_read {
            entry.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        }
        // Of an interpreter or a zipped egg, the name is enough.
        let is_named = real.ends_with(".egg") || real.contains("/bin/python");
        self.put(real, (is_read || is_named).then(|| Node::File(bytes.as_slice().into())), bytes.len())
    }

    fn symlink(&mut self, real: &str, target: &str) -> io::Result<()> {
        self.put(real, Some(Node::Link(target.to_owned())), target.len())
    }

    fn hard_link(&mut self, real: &str, original: &str) -> io::Result<()> {
        self.put(real, self.nodes.get(original).cloned(), 0)
    }
}
