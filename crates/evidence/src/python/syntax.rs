//! The part of Python's syntax that build scripts use. The rest is `Other`, and so is anything nested too deeply.

use std::rc::Rc;

use envbuild_model::Source;
use tree_sitter::{Node, Parser};

use crate::tree::Tree;

const MAX_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 48;

#[derive(Debug)]
pub enum Statement {
    Expression(Expr),
    /// Targets, and their value.
    Assign(Vec<Expr>, Expr),
    /// Pairs of a local name, or `*`, and the dotted name that it stands for.
    Import(Vec<(String, String)>),
    /// Conditions and their blocks; `else` has the condition `True`.
    If(Vec<(Expr, Vec<Statement>)>),
    For(Expr, Expr, Vec<Statement>),
    Block(Vec<Statement>),
    Try {
        body: Vec<Statement>,
        handler: Option<Vec<Statement>>,
        finally: Vec<Statement>,
    },
    Def(Rc<Definition>),
    Class {
        name: String,
        line: u32,
        text: Rc<str>,
    },
    Return(Expr),
    Yield(Expr),
    Raise(u32),
    Break,
    Continue,
}

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub line: u32,
    pub decorators: Vec<Expr>,
    /// Names, with their `*` or `**`, and defaults.
    pub parameters: Vec<(String, Option<Expr>)>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Expr {
    pub line: u32,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Name(String),
    Str(String),
    /// The parts of an f-string, or of strings written side by side.
    Joined(Vec<Expr>),
    Int(i64),
    Bool(bool),
    None,
    List(Vec<Expr>),
    /// Of `Pair` and `Splat`.
    Dict(Vec<Expr>),
    Pair(Box<[Expr; 2]>),
    /// `*x` or `**x`.
    Splat(Box<Expr>),
    Keyword(String, Box<Expr>),
    Attribute(Box<Expr>, String),
    Index(Box<[Expr; 2]>),
    Slice(Box<[Expr; 2]>),
    Call(Box<Expr>, Vec<Expr>),
    Binary(String, Box<[Expr; 2]>),
    /// The operators between the operands.
    Compare(Vec<String>, Vec<Expr>),
    Not(Box<Expr>),
    /// The value if true, the condition, and the value if false.
    Conditional(Box<[Expr; 3]>),
    /// The loops and conditions of a comprehension, around a `Yield`, and whether it makes a dictionary.
    Comprehension(Vec<Statement>, bool),
    Lambda(Rc<Definition>),
    Other,
}

/// The statements of a file. A syntax error is a warning. `None` where there is no such file.
pub fn read(tree: &Tree, path: &str) -> Option<Vec<Statement>> {
    let text = tree.text(path)?;
    if text.len() > MAX_BYTES {
        tree.warn(Source::new(path, 1), format!("not read: the script is over {} KiB", MAX_BYTES >> 10));
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    let parsed = parser.parse(&text, None)?;
    let root = parsed.root_node();
    if let Some(line) = first_error(root) {
        tree.warn(Source::new(path, line), "malformed Python".to_owned());
    }
    Some(super::lower::Lower { text: &text, room: MAX_DEPTH }.block(Some(root)))
}

fn first_error(root: Node) -> Option<u32> {
    let mut node = Some(root).filter(Node::has_error)?;
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error).filter(|_| !node.is_error()) {
        node = child;
    }
    Some(node.start_position().row as u32 + 1)
}
