//! YAML as a tree with lines. Every scalar stays text, so `3.10` is not 3.1.

use std::collections::HashMap;
use std::sync::Arc;

use envbuild_model::Source;
use granit_parser::{Event, Parser, ScalarStyle};

use crate::tree::Tree;

/// The most nodes and bytes of text that a document may hold once its aliases are expanded.
const MAX_WEIGHT: usize = 4_000_000;
/// The deepest nesting, aliases included.
const MAX_DEPTH: usize = 64;

/// A node. Clones are cheap, and an alias shares the contents of its anchor.
#[derive(Clone, Debug, Default)]
pub struct Yaml {
    /// Where the value starts; for a block scalar, the first line of its text.
    pub line: u32,
    value: Value,
}

#[derive(Clone, Debug, Default)]
enum Value {
    #[default]
    Null,
    Text(Arc<str>),
    List(Arc<[Yaml]>),
    Map(Arc<[(Arc<str>, Yaml)]>),
}

static NULL: Yaml = Yaml { line: 0, value: Value::Null };

impl Yaml {
    pub fn new_text(text: &str, line: u32) -> Self {
        Self { line, value: Value::Text(text.into()) }
    }

    /// The value of a key, or a null node, so that look-ups chain.
    pub fn get(&self, key: &str) -> &Yaml {
        self.entries().find(|(name, _)| *name == key).map_or(&NULL, |(_, value)| value)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list. Anything else but null is a list of one, as CI services read it.
    pub fn items(&self) -> &[Yaml] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The items that are text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Yaml::text)
    }

    /// The entries of a map, in the order of the file.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Yaml)> {
        let entries: &[_] = if let Value::Map(entries) = &self.value { entries } else { &[] };
        entries.iter().map(|(key, value)| (&**key, value))
    }
}

/// Reads the first document of a file. A malformed file is a warning, and what precedes the fault still counts.
pub fn read(tree: &Tree, path: &str) -> Option<Yaml> {
    let (root, fault) = parse(&tree.text(path)?);
    if let Some((line, message)) = fault {
        tree.warn(Source::new(path, line), format!("cannot read this YAML: {message}"));
    }
    Some(root)
}

/// A line, and what is wrong there.
pub type Fault = (u32, String);

/// The first document, as far as it can be read.
pub fn parse(text: &str) -> (Yaml, Option<Fault>) {
    let strict = build(text);
    if strict.1.is_some() && text.contains('\t') {
        // Tabs may stand for any width: take the first that makes sense of the file.
        let widths = ["  ", "    ", "        "];
        let mut lenient = widths.iter().map(|spaces| build(&text.replace('\t', spaces)));
        return lenient.find(|(_, fault)| fault.is_none()).unwrap_or(strict);
    }
    strict
}

fn build(text: &str) -> (Yaml, Option<Fault>) {
    let mut builder = Builder::default();
    let fault = builder.consume(text).err();
    while !builder.open.is_empty() {
        builder.close();
    }
    (builder.root, fault)
}

/// A finished node, with what it costs to walk.
#[derive(Clone)]
struct Measured {
    node: Yaml,
    weight: usize,
    depth: usize,
}

/// A collection whose end has not come yet. A map's children alternate between keys and values.
struct Open {
    is_map: bool,
    line: u32,
    anchor: usize,
    children: Vec<Yaml>,
    weight: usize,
    depth: usize,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    weight: usize,
    root: Yaml,
}

impl Builder {
    fn consume(&mut self, text: &str) -> Result<(), Fault> {
        let options = granit_parser::options! { emit_comments: false };
        for event in Parser::new_from_str_with_options(text, options) {
            let (event, span) = event.map_err(|error| (error.marker().line() as u32, error.info()))?;
            let line = span.start.line() as u32;
            match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let null = matches!(style, ScalarStyle::Plain { .. }) && matches!(&*value, "" | "~" | "null");
                    let node = if null { Yaml { line, value: Value::Null } } else { Yaml::new_text(&value, line) };
                    let scalar = Measured { node, weight: value.len() + 1, depth: 0 };
                    self.charge(scalar.weight, 0, line)?;
                    self.add(scalar, anchor_id);
                }
                Event::Alias { anchor_id, .. } => {
                    let target = self.anchors.get(&anchor_id).cloned();
                    let target = target.ok_or((line, "an alias refers to a node that holds it".to_owned()))?;
                    self.charge(target.weight, target.depth, line)?;
                    self.add(target, 0);
                }
                Event::SequenceStart { anchor_id: anchor, .. } | Event::MappingStart { anchor_id: anchor, .. } => {
                    self.charge(1, 1, line)?;
                    let is_map = matches!(event, Event::MappingStart { .. });
                    self.open.push(Open { is_map, line, anchor, children: Vec::new(), weight: 1, depth: 1 });
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
                Event::DocumentEnd { .. } => break,
                _ => {}
            }
        }
        Ok(())
    }

    fn charge(&mut self, weight: usize, depth: usize, line: u32) -> Result<(), Fault> {
        self.weight += weight;
        if self.weight > MAX_WEIGHT {
            return Err((line, format!("with its aliases expanded it is larger than {MAX_WEIGHT} bytes")));
        }
        if self.open.len() + depth > MAX_DEPTH {
            return Err((line, format!("it nests deeper than {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    fn add(&mut self, child: Measured, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, child.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight += child.weight;
                parent.depth = parent.depth.max(child.depth + 1);
                parent.children.push(child.node);
            }
            None => self.root = child.node,
        }
    }

    fn close(&mut self) {
        let Some(Open { is_map, line, anchor, children, weight, depth }) = self.open.pop() else { return };
        let value = if is_map { map_of(&children) } else { Value::List(children.into()) };
        self.add(Measured { node: Yaml { line, value }, weight, depth }, anchor);
    }
}

/// As in PyYAML: the last of duplicate keys wins, and a map's own keys win over those merged with `<<`.
fn map_of(children: &[Yaml]) -> Value {
    let pairs = || children.chunks_exact(2).filter_map(|pair| Some((pair[0].text()?, &pair[1])));
    let merged = pairs().filter(|(key, _)| *key == "<<").flat_map(|(_, maps)| maps.items().iter().rev());
    let mut entries: Vec<(Arc<str>, Yaml)> = Vec::new();
    let mut places = HashMap::new();
    for (key, value) in merged.flat_map(Yaml::entries).chain(pairs().filter(|(key, _)| *key != "<<")) {
        let place = *places.entry(key).or_insert(entries.len());
        match entries.get_mut(place) {
            Some(entry) => entry.1 = value.clone(),
            None => entries.push((key.into(), value.clone())),
        }
    }
    Value::Map(entries.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_stay_text_and_know_their_line() {
        let (root, fault) = parse("python: [3.9, 3.10]\nempty:\nrun: |\n  one\n  two\n");
        assert_eq!(fault, None);
        assert_eq!(root.get("python").texts().collect::<Vec<_>>(), ["3.9", "3.10"]);
        assert!(root.get("empty").is_null());
        assert_eq!((root.get("run").line, root.get("run").text()), (4, Some("one\ntwo\n")));
    }

    #[test]
    fn own_keys_win_over_merged_ones_and_later_duplicates_over_earlier() {
        let (root, _) = parse("a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc:\n  y: 3\n  <<: [*a, *b]\n  y: 4\n");
        let values = ["x", "y", "z"].map(|key| root.get("c").get(key).text());
        assert_eq!(values, [Some("1"), Some("4"), Some("2")]);
    }

    #[test]
    fn tabs_and_crlf_read_as_spaces_and_lf() {
        let (root, fault) = parse("a:\r\n\tb: 1\r\n\tc:\r\n\t\t- 2\r\n");
        assert_eq!(fault, None);
        assert_eq!(root.get("a").get("c").items()[0].line, 4);
    }

    #[test]
    fn what_precedes_a_fault_counts() {
        let (root, fault) = parse("a: 1\nb: 2\nc: *missing\n");
        assert_eq!(root.get("b").text(), Some("2"));
        assert_eq!(fault.unwrap().0, 3);
    }

    #[test]
    fn alias_bombs_and_deep_nesting_stop_at_the_limits() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        let bomb = "a0: &a0 lol\n".to_owned() + &(1..30).map(level).collect::<String>();
        assert!(parse(&bomb).1.unwrap().1.contains("larger than"));
        assert!(parse(&("[".repeat(100) + &"]".repeat(100))).1.unwrap().1.contains("deeper than"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]
        #[test]
        fn faults_point_into_the_file(text in r#"([-:,&*?|>"'#\[\]{} \t\né]|<<: |&a |\*a|key: ){0,60}"#) {
            if let (_, Some((line, _))) = parse(&text) {
                proptest::prop_assert!(line as usize <= text.lines().count() + 1);
            }
        }
    }
}
