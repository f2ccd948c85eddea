//! Shell text as a small owned syntax tree, so that a script is parsed once however many jobs run it.

use std::rc::Rc;

use tree_sitter::{Node, Parser};

/// Constructs nested deeper than this are left out.
const MAX_NESTING: usize = 32;

pub type Block = Rc<[Statement]>;
pub type Word = Vec<Part>;

pub enum Part {
    Text(String),
    /// `$name`, or `${name<operator><operands>}`.
    Variable {
        name: String,
        operator: String,
        operands: Vec<Word>,
        is_list: bool,
    },
    /// `$(...)`.
    Output(Block),
    Quoted(Word),
    Unknown,
}

pub struct Assignment {
    pub name: String,
    pub append: bool,
    /// One word, or the items of an array.
    pub values: Vec<Word>,
    pub is_array: bool,
    pub row: u32,
}

pub enum Statement {
    Command {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
        row: u32,
    },
    /// Assignments that last, and the names to export.
    Assign(Vec<Assignment>, Vec<String>),
    /// The tokens between `[` and `]`.
    Test(Vec<Word>),
    Not(Block),
    /// Each link runs if the status so far is the given one: true after `&&`, false after `||`.
    Chain(Block, Vec<(bool, Block)>),
    Pipeline(Block),
    /// Conditions and their bodies. The condition of `else` is empty.
    If(Vec<(Block, Block)>),
    Case(Word, Vec<(Vec<Word>, Block)>),
    For(String, Vec<Word>, Block),
    Function(String, Block),
    Group(Block),
    Subshell(Block),
    /// Output that goes to a file.
    Redirect(Block, Word),
}

pub fn parser() -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
    parser
}

pub fn parse(parser: &mut Parser, text: &str) -> Block {
    let text = text.replace("\r\n", "\n") + "\n";
    let Some(tree) = parser.parse(&text, None) else { return Block::default() };
    Lowering { text: &text, depth: 0 }.block(named(tree.root_node()))
}

fn named(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    text: &'a str,
    depth: usize,
}

impl<'a> Lowering<'a> {
    fn source(self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn deeper(self) -> Option<Self> {
        (self.depth < MAX_NESTING).then_some(Self { depth: self.depth + 1, ..self })
    }

    fn block<'t>(self, nodes: impl IntoIterator<Item = Node<'t>>) -> Block {
        nodes.into_iter().filter_map(|node| self.deeper()?.statement(node, &[])).collect()
    }

    /// `trailing` holds arguments that stand after a redirection, as `b` does in `pip install a>=1 b`.
    fn statement(self, node: Node, trailing: &[Node]) -> Option<Statement> {
        let part = |name| node.child_by_field_name(name);
        Some(match node.kind() {
            "command" => {
                let mut words = field(node, "name");
                words.extend(field(node, "argument").iter().chain(trailing));
                let row = node.start_position().row as u32;
                Statement::Command { assignments: self.assignments(named(node)), words: self.words(words), row }
            }
            "variable_assignment" => Statement::Assign(self.assignments(vec![node]), Vec::new()),
            "variable_assignments" | "declaration_command" => {
                let exported = named(node).into_iter().filter(|_| self.source(node).starts_with("export"));
                let names = exported.map(|item| self.source(item.child_by_field_name("name").unwrap_or(item)).into());
                Statement::Assign(self.assignments(named(node)), names.collect())
            }
            "unset_command" => {
                let words = children(node).into_iter().map(|name| vec![Part::Text(self.source(name).into())]);
                Statement::Command { assignments: Vec::new(), words: words.collect(), row: 0 }
            }
            "test_command" => Statement::Test(named(node).into_iter().flat_map(|part| self.tokens(part)).collect()),
            "negated_command" => Statement::Not(self.block(named(node))),
            "list" => self.chain(node)?,
            "pipeline" => Statement::Pipeline(self.block(named(node))),
            "if_statement" => {
                let clauses = named(node).into_iter().filter(|child| child.kind().ends_with("_clause"));
                Statement::If([node].into_iter().chain(clauses).map(|clause| self.branch(clause)).collect())
            }
            "case_statement" => {
                let items = named(node).into_iter().filter(|child| child.kind() == "case_item");
                let arms = items.map(|item| (self.words(field(item, "value")), self.block(named(item))));
                Statement::Case(self.word(part("value")?), arms.collect())
            }
            "for_statement" => {
                let name = self.source(part("variable")?).into();
                Statement::For(name, self.words(field(node, "value")), self.block(part("body")))
            }
            "function_definition" => Statement::Function(self.source(part("name")?).into(), self.block(part("body"))),
            "compound_statement" | "do_group" | "ERROR" => Statement::Group(self.block(named(node))),
            "subshell" => Statement::Subshell(self.block(named(node))),
            "redirected_statement" => {
                let redirect = part("redirect")?;
                let targets = field(redirect, "destination");
                let body = self.deeper()?.statement(part("body")?, targets.get(1..).unwrap_or_default())?;
                match targets.first().filter(|_| self.source(redirect).starts_with('>')) {
                    Some(target) => Statement::Redirect([body].into(), self.word(*target)),
                    None => body,
                }
            }
            _ => return None,
        })
    }

    /// The grammar nests `a && b && c` to the left, and a Dockerfile's chains are long.
    fn chain(self, mut node: Node) -> Option<Statement> {
        let mut links = Vec::new();
        while node.kind() == "list" {
            let parts = children(node);
            links.push((parts.iter().any(|part| part.kind() == "&&"), self.block(parts.last().copied())));
            node = *parts.first()?;
        }
        links.reverse();
        Some(Statement::Chain(self.block([node]), links))
    }

    fn branch(self, clause: Node) -> (Block, Block) {
        let parts = children(clause);
        let (condition, body) = parts.split_at(parts.iter().position(|part| part.kind() == "then").unwrap_or(0));
        (self.block(condition.iter().copied()), self.block(body.iter().copied()))
    }

    fn assignments(self, nodes: Vec<Node>) -> Vec<Assignment> {
        let lower = |node: Node| {
            let value = node.child_by_field_name("value");
            let array = value.filter(|value| value.kind() == "array");
            Some(Assignment {
                name: self.source(node.child_by_field_name("name")?).into(),
                append: node.child(1)?.kind() == "+=",
                values: self.words(array.map_or_else(|| value.into_iter().collect(), named)),
                is_array: array.is_some(),
                row: node.start_position().row as u32,
            })
        };
        nodes.into_iter().filter(|node| node.kind() == "variable_assignment").filter_map(lower).collect()
    }

    fn tokens(self, node: Node) -> Vec<Word> {
        match self.deeper() {
            Some(inner) if node.kind().ends_with("_expression") => {
                children(node).into_iter().flat_map(|child| inner.tokens(child)).collect()
            }
            _ => vec![self.word(node)],
        }
    }

    fn words(self, nodes: Vec<Node>) -> Vec<Word> {
        nodes.into_iter().filter(|node| node.kind() != "comment").map(|node| self.word(node)).collect()
    }

    fn word(self, node: Node) -> Word {
        let Some(inner) = self.deeper() else { return vec![Part::Unknown] };
        let text = self.source(node);
        vec![match node.kind() {
            "command_name" | "concatenation" => return named(node).into_iter().flat_map(|n| inner.word(n)).collect(),
            "string" => Part::Quoted(inner.quoted(node)),
            "raw_string" => Part::Quoted(vec![Part::Text(text.trim_matches('\'').into())]),
            "simple_expansion" => {
                let name = text.trim().trim_start_matches('$').into();
                Part::Variable { name, operator: String::new(), operands: Vec::new(), is_list: text.ends_with('@') }
            }
            "expansion" => inner.expansion(node).unwrap_or(Part::Unknown),
            "command_substitution" => Part::Output(inner.block(named(node))),
            "arithmetic_expansion" | "process_substitution" | "ansi_c_string" | "brace_expression" => Part::Unknown,
            _ => Part::Text(unescape(text, |_| true)),
        }]
    }

    /// The text between expansions is cut from the source, because the grammar's own nodes lose blanks.
    fn quoted(self, node: Node) -> Word {
        let literal =
            |from, to| Part::Text(unescape(self.text.get(from..to).unwrap_or_default(), |c| "$`\"\\".contains(c)));
        let mut word = Vec::new();
        let mut from = node.start_byte() + 1;
        for child in named(node).into_iter().filter(|child| child.kind() != "string_content") {
            word.push(literal(from, child.end_byte() - self.source(child).trim_start().len()));
            word.extend(self.word(child));
            from = child.end_byte();
        }
        word.push(literal(from, node.end_byte().saturating_sub(1)));
        word
    }

    fn expansion(self, node: Node) -> Option<Part> {
        let parts = children(node);
        let (name, rest) = parts.get(1..parts.len().checked_sub(1)?)?.split_first()?;
        let name = name.is_named().then(|| self.source(name.child_by_field_name("name").unwrap_or(*name)))?.into();
        let operator = rest.first().map_or("", |operator| self.source(*operator)).into();
        let operands = rest.get(1..).unwrap_or_default().split(|part| !part.is_named());
        let operands = operands.map(|parts| parts.iter().flat_map(|part| self.word(*part)).collect());
        Some(Part::Variable { name, operator, operands: operands.collect(), is_list: self.source(node).contains('@') })
    }
}

fn unescape(text: &str, escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('\n') => {}
            Some(next) if escapable(next) => plain.push(next),
            Some(next) => plain.extend([c, next]),
            None => plain.push(c),
        }
    }
    plain
}
