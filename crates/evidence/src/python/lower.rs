//! From tree-sitter's tree to ours.

use std::rc::Rc;

use tree_sitter::Node;

use super::syntax::{Definition, Expr, Kind, Statement};

#[derive(Clone, Copy)]
pub struct Lower<'a> {
    pub text: &'a str,
    /// How many more levels of nesting are read.
    pub room: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment" && !child.is_extra()).collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

impl<'a> Lower<'a> {
    fn deeper(self) -> Option<Self> {
        Some(Self { room: self.room.checked_sub(1)?, ..self })
    }

    fn source(self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn word(self, node: Node, field: &str) -> String {
        node.child_by_field_name(field).map_or("", |child| self.source(child)).to_owned()
    }

    fn field(self, node: Node, field: &str) -> Expr {
        self.expr(node.child_by_field_name(field))
    }

    fn body(self, node: Node) -> Vec<Statement> {
        self.block(children(node).into_iter().find(|child| child.kind() == "block"))
    }

    pub fn block(self, node: Option<Node>) -> Vec<Statement> {
        let (Some(inner), Some(node)) = (self.deeper(), node) else { return Vec::new() };
        children(node).into_iter().filter_map(|child| inner.statement(child)).collect()
    }

    fn statement(self, node: Node) -> Option<Statement> {
        let parts = children(node);
        let first = parts.first().copied();
        let clause = |kind: &str| parts.iter().find(|part| part.kind() == kind).map(|part| self.body(*part));
        Some(match node.kind() {
            "expression_statement" => self.deeper()?.statement(first?)?,
            "assignment" => {
                let (mut targets, mut value) = (Vec::new(), node);
                while value.kind() == "assignment" {
                    targets.push(self.field(value, "left"));
                    value = value.child_by_field_name("right")?;
                }
                Statement::Assign(targets, self.expr(Some(value)))
            }
            "augmented_assignment" => {
                let operator = self.word(node, "operator").replace('=', "");
                let kind = Kind::Binary(operator, Box::new([self.field(node, "left"), self.field(node, "right")]));
                Statement::Assign(vec![self.field(node, "left")], Expr { line: line(node), kind })
            }
            "import_statement" | "import_from_statement" => Statement::Import(self.imports(node)),
            "if_statement" => {
                let branches =
                    [node].into_iter().chain(fields(node, "alternative")).map(|branch| match branch.kind() {
                        "else_clause" => (Expr { line: line(branch), kind: Kind::Bool(true) }, self.body(branch)),
                        _ => (self.field(branch, "condition"), self.body(branch)),
                    });
                Statement::If(branches.collect())
            }
            "for_statement" => Statement::For(self.field(node, "left"), self.field(node, "right"), self.body(node)),
            "with_statement" => {
                let items = children(first?).into_iter().filter_map(|item| {
                    let pattern = item.child_by_field_name("value").filter(|value| value.kind() == "as_pattern")?;
                    let target = pattern.child_by_field_name("alias")?.named_child(0);
                    Some(Statement::Assign(vec![self.expr(target)], self.expr(pattern.named_child(0))))
                });
                Statement::Block(items.chain(self.body(node)).collect())
            }
            "try_statement" => Statement::Try {
                body: self.body(node).into_iter().chain(clause("else_clause").unwrap_or_default()).collect(),
                handler: clause("except_clause"),
                finally: clause("finally_clause").unwrap_or_default(),
            },
            "decorated_definition" => {
                let decorators = parts.iter().filter(|part| part.kind() == "decorator");
                let decorators = decorators.map(|decorator| self.expr(decorator.named_child(0))).collect();
                match node.child_by_field_name("definition")? {
                    class if class.kind() == "class_definition" => self.statement(class)?,
                    function => Statement::Def(self.definition(function, decorators, self.body(function))),
                }
            }
            "function_definition" => Statement::Def(self.definition(node, Vec::new(), self.body(node))),
            "class_definition" => {
                Statement::Class { name: self.word(node, "name"), line: line(node), text: self.source(node).into() }
            }
            "exec_statement" => {
                let name = Expr { line: line(node), kind: Kind::Name("exec".to_owned()) };
                Statement::Expression(Expr { line: line(node), kind: Kind::Call(Box::new(name), self.all(node)) })
            }
            "return_statement" => Statement::Return(self.expr(first)),
            "yield" => Statement::Yield(self.expr(first)),
            "raise_statement" => Statement::Raise(line(node)),
            "break_statement" => Statement::Break,
            "continue_statement" => Statement::Continue,
            "call" | "boolean_operator" => Statement::Expression(self.expr(Some(node))),
            "ERROR" => Statement::Block(self.block(Some(node))),
            _ => return None,
        })
    }

    fn imports(self, node: Node) -> Vec<(String, String)> {
        let from = self.word(node, "module_name");
        if children(node).iter().any(|child| child.kind() == "wildcard_import") {
            return vec![("*".to_owned(), from)];
        }
        let prefix = if from.is_empty() || from.ends_with('.') { from } else { from + "." };
        let binding = |item: Node| match item.kind() {
            "aliased_import" => (self.word(item, "alias"), format!("{prefix}{}", self.word(item, "name"))),
            _ => {
                let name = self.source(item).split('.').next().unwrap_or_default();
                (name.to_owned(), format!("{prefix}{name}"))
            }
        };
        fields(node, "name").into_iter().map(binding).collect()
    }

    fn definition(self, node: Node, decorators: Vec<Expr>, body: Vec<Statement>) -> Rc<Definition> {
        let parameter = |item: Node| {
            let name = self.source(item).split([':', '=']).next().unwrap_or_default().trim().to_owned();
            (name, item.child_by_field_name("value").map(|value| self.expr(Some(value))))
        };
        let parameters = node.child_by_field_name("parameters").map(children).unwrap_or_default();
        let parameters = parameters.into_iter().map(parameter).filter(|(name, _)| name != "/").collect();
        Rc::new(Definition { name: self.word(node, "name"), line: line(node), decorators, parameters, body })
    }

    fn all(self, node: Node) -> Vec<Expr> {
        children(node).into_iter().map(|child| self.expr(Some(child))).collect()
    }

    fn expr(self, node: Option<Node>) -> Expr {
        let Some(node) = node else { return Expr { line: 1, kind: Kind::None } };
        Expr { line: line(node), kind: self.deeper().and_then(|inner| inner.kind(node)).unwrap_or(Kind::Other) }
    }

    fn kind(self, node: Node) -> Option<Kind> {
        let pair = |left, right| Box::new([self.field(node, left), self.field(node, right)]);
        Some(match node.kind() {
            "identifier" => Kind::Name(self.source(node).to_owned()),
            "integer" | "unary_operator" => Kind::Int(self.source(node).parse().ok()?),
            "float" => Kind::Str(self.source(node).to_owned()),
            "true" | "false" => Kind::Bool(node.kind() == "true"),
            "none" => Kind::None,
            "string" => self.string(node),
            "concatenated_string" => Kind::Joined(self.all(node)),
            "parenthesized_expression" => self.all(node).pop()?.kind,
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
                Kind::List(self.all(node))
            }
            "dictionary" => Kind::Dict(self.all(node)),
            "pair" => Kind::Pair(pair("key", "value")),
            "list_splat" | "dictionary_splat" => Kind::Splat(Box::new(self.all(node).pop()?)),
            "keyword_argument" => Kind::Keyword(self.word(node, "name"), Box::new(self.field(node, "value"))),
            "attribute" => Kind::Attribute(Box::new(self.field(node, "object")), self.word(node, "attribute")),
            "subscript" => Kind::Index(pair("value", "subscript")),
            "slice" => {
                let (start, end) = self.source(node).split_once(':').filter(|(_, end)| !end.contains(':'))?;
                let mut written = children(node).into_iter();
                let bound = |text: &str| self.expr(if text.trim().is_empty() { None } else { written.next() });
                Kind::Slice(Box::new([start, end].map(bound)))
            }
            "call" => {
                let list = node.child_by_field_name("arguments")?;
                let args = if list.kind() == "argument_list" { self.all(list) } else { vec![self.expr(Some(list))] };
                Kind::Call(Box::new(self.field(node, "function")), args)
            }
            "binary_operator" | "boolean_operator" => Kind::Binary(self.word(node, "operator"), pair("left", "right")),
            "comparison_operator" => {
                let operators = fields(node, "operators").into_iter().map(|operator| operator.kind().to_owned());
                Kind::Compare(operators.collect(), self.all(node))
            }
            "not_operator" => Kind::Not(Box::new(self.field(node, "argument"))),
            "conditional_expression" => Kind::Conditional(Box::new(self.all(node).try_into().ok()?)),
            "list_comprehension" | "set_comprehension" | "generator_expression" | "dictionary_comprehension" => {
                let clauses = children(node);
                let inner = Self { room: self.room.checked_sub(clauses.len())?, ..self };
                let mut body = vec![Statement::Yield(inner.field(node, "body"))];
                for clause in clauses.into_iter().skip(1).rev() {
                    body = vec![match clause.kind() {
                        "if_clause" => Statement::If(vec![(inner.all(clause).pop()?, body)]),
                        _ => Statement::For(inner.field(clause, "left"), inner.field(clause, "right"), body),
                    }];
                }
                Kind::Comprehension(body, node.kind() == "dictionary_comprehension")
            }
            "lambda" => {
                Kind::Lambda(self.definition(node, Vec::new(), vec![Statement::Return(self.field(node, "body"))]))
            }
            _ => return None,
        })
    }

    fn string(self, node: Node) -> Kind {
        let prefix = self.source(node).split(['"', '\'']).next().unwrap_or_default().to_ascii_lowercase();
        let part = |part: Node| match part.kind() {
            "interpolation" => Some(self.field(part, "expression")),
            "string_content" => {
                let source = self.source(part);
                let text = if prefix.contains('r') { source.to_owned() } else { unescape(source) };
                let text = if prefix.contains('f') { text.replace("{{", "{").replace("}}", "}") } else { text };
                Some(Expr { line: line(part), kind: Kind::Str(text) })
            }
            _ => None,
        };
        Kind::Joined(children(node).into_iter().filter_map(part).collect())
    }
}

fn unescape(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => text.push(c),
            Some('\n') => {}
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('t') => text.push('\t'),
            Some(quoted @ ('\\' | '\'' | '"')) => text.push(quoted),
            Some(other) => text.extend([c, other]),
        }
    }
    text
}
