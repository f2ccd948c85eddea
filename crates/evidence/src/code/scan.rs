//! What one Python file shows.

use std::collections::HashSet;

use super::lexer::{Kind, Lexer, Token};
use super::stdlib;
use super::syntax::{self, Feature};
use crate::names;

/// Imports and the marks of a file's style come early.
const MAX_BYTES: usize = 64 << 10;
const BLOCKS: [&str; 12] =
    ["if", "elif", "else", "try", "except", "finally", "for", "while", "with", "def", "async", "match"];

pub struct Imported {
    /// With its leading dots, if it is relative.
    pub module: String,
    /// The names after `from module import`.
    pub members: Vec<String>,
    pub line: u32,
    /// Whether importing the file may succeed without it.
    pub optional: bool,
}

#[derive(Default)]
pub struct Scan {
    pub imports: Vec<Imported>,
    pub features: Vec<(Feature, u32)>,
    /// Members of standard modules that are used on import, such as `collections.Mapping`.
    pub uses: Vec<(String, u32)>,
    /// Fixtures that are taken, and marks as `mark.NAME`.
    pub fixtures: Vec<(String, u32)>,
    pub defined_fixtures: Vec<String>,
    /// The variables that are read or set.
    pub variables: Vec<(String, u32)>,
    /// Whether a test stands outside any class, and whether a plain `assert` is used.
    pub has_test_function: bool,
    pub has_assert: bool,
    /// Whether a class at the top has a base.
    pub has_subclass: bool,
    /// Whether the file is a Django settings module, and the one that it names.
    pub is_django_settings: bool,
    pub django_settings: Option<(String, u32)>,
}

/// What the decorators above a function say about its parameters.
#[derive(Default)]
struct Decorators {
    is_fixture: bool,
    /// `mock.patch` and Hypothesis pass arguments of their own.
    passes_arguments: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    scan: Scan,
    line: u32,
    decorators: Decorators,
    parametrized: HashSet<&'a str>,
    /// After `importorskip` or a skip of the whole module, no import is certain to be reached.
    may_have_left: bool,
    postpones_annotations: bool,
}

pub fn scan(source: &str, is_test: bool) -> Scan {
    let whole_lines = memchr::memrchr(b'\n', &source.as_bytes()[..source.len().min(MAX_BYTES)]);
    let (start, rest) = source.split_at(whole_lines.filter(|_| source.len() > MAX_BYTES).unwrap_or(source.len()));
    let mut lexer = Lexer::new(start);
    let (mut scanner, mut tokens, mut previous) = (Scanner::default(), Vec::new(), "");
    // The indentation of the outermost open block that need not run on import.
    let mut guard: Option<usize> = None;
    while let Some((line, indent)) = lexer.next_line(&mut tokens) {
        scanner.line = line;
        guard = guard.filter(|level| indent > *level);
        let is_certain = guard.is_none();
        if BLOCKS.contains(&tokens[0].text) {
            guard.get_or_insert(indent);
        }
        scanner.statement(&tokens, is_certain);
        scanner.variables(&tokens);
        if is_test {
            scanner.test_line(&tokens, indent, is_certain);
        } else {
            scanner.product_line(&tokens, previous, is_certain);
        }
        previous = tokens[0].text;
    }
    // A variable may be read anywhere, and the few lines that do so are quick to find.
    let first = memchr::memchr_iter(b'\n', start.as_bytes()).count() as u32 + 1;
    for (line, text) in (first..).zip(rest.lines()).filter(|(_, text)| text.contains("env")) {
        scanner.line = line;
        Lexer::new(text).next_line(&mut tokens);
        scanner.variables(&tokens);
    }
    let Scanner { mut scan, parametrized, .. } = scanner;
    scan.fixtures.retain(|(name, _)| !parametrized.contains(name.as_str()));
    scan
}

/// The dotted name at the start of the tokens.
fn dotted(tokens: &[Token]) -> String {
    tokens
        .iter()
        .map(|token| token.text)
        .take_while(|text| !matches!(*text, "as" | "import" | ";"))
        .filter(|text| !matches!(*text, "(" | ")"))
        .collect()
}

fn strings<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    tokens.iter().filter_map(Token::content)
}

impl<'a> Scanner<'a> {
    fn import(&mut self, module: String, members: Vec<String>, optional: bool) {
        if module.trim_start_matches('.').split('.').all(|part| part.is_empty() || names::is_identifier(part)) {
            self.scan.imports.push(Imported {
                module,
                members,
                line: self.line,
                optional: optional || self.may_have_left,
            });
        }
    }

    fn statement(&mut self, tokens: &[Token<'a>], is_certain: bool) {
        let list = |tokens: &[Token]| {
            tokens.split(|token| token.text == ",").map(dotted).filter(|name| !name.is_empty()).collect::<Vec<_>>()
        };
        match tokens[0].text {
            "import" => list(&tokens[1..]).into_iter().for_each(|module| self.import(module, Vec::new(), !is_certain)),
            "from" => {
                let Some(keyword) = tokens.iter().position(|token| token.text == "import") else { return };
                let (module, members) = (dotted(&tokens[1..]), list(&tokens[keyword + 1..]));
                self.postpones_annotations |=
                    module == "__future__" && members.iter().any(|name| name == "annotations");
                self.import(module, members, !is_certain);
            }
            "INSTALLED_APPS" => self.scan.is_django_settings |= is_certain,
            "os" | "environ" => {
                let mut values = strings(tokens).skip_while(|text| *text != "DJANGO_SETTINGS_MODULE").skip(1);
                let module = values.next().filter(|module| module.split('.').all(names::is_identifier));
                self.scan.django_settings =
                    self.scan.django_settings.take().or(module.map(|module| (module.to_owned(), self.line)));
            }
            _ => {}
        }
    }

    /// Names in capitals, on a line that speaks of the environment.
    fn variables(&mut self, tokens: &[Token]) {
        let is_access = |token: &Token| matches!(token.text, "environ" | "getenv" | "env");
        if tokens.iter().any(is_access) {
            let names = strings(tokens).filter(|text| names::is_identifier(text) && !text.contains(char::is_lowercase));
            self.scan.variables.extend(names.map(|name| (name.to_owned(), self.line)));
        }
    }

    fn product_line(&mut self, tokens: &[Token<'a>], previous: &str, is_certain: bool) {
        let first = tokens[0].text;
        // A package may ship fixtures for its own tests.
        match first {
            "@" => self.decorator(tokens),
            "def" => self.function(tokens, 0, false),
            _ => {}
        }
        let evaluates = is_certain && !self.postpones_annotations && (first == "def" || !BLOCKS.contains(&first));
        let features = (0..tokens.len()).filter_map(|index| syntax::of_token(tokens, index));
        let features = features.chain(syntax::of_statement(tokens, previous));
        for feature in features.chain(evaluates.then(|| syntax::of_annotations(tokens)).flatten()) {
            if self.scan.features.iter().all(|(known, _)| *known != feature) {
                self.scan.features.push((feature, self.line));
            }
        }
        // Base classes and decorators are the uses that no condition can guard.
        if is_certain && matches!(first, "class" | "@") && tokens.iter().all(|token| token.text != "if") {
            let members = tokens
                .windows(4)
                .filter(|four| four[0].text != "." && four[2].text == "." && stdlib::has(four[1].text));
            self.scan.uses.extend(members.map(|four| (dotted(&four[1..]), self.line)));
        }
    }

    fn test_line(&mut self, tokens: &[Token<'a>], indent: usize, is_certain: bool) {
        let tokens = if tokens[0].text == "async" { &tokens[1..] } else { tokens };
        match tokens.first().map_or("", |token| token.text) {
            "def" => return self.function(tokens, indent, is_certain),
            "@" => self.decorator(tokens),
            "class" => self.scan.has_subclass |= indent == 0 && tokens.get(2).is_some_and(|sign| sign.text == "("),
            "assert" => return self.scan.has_assert = true,
            "pytest_plugins" => strings(tokens)
                .filter(|name| *name != "pytester")
                .for_each(|name| self.import(name.to_owned(), Vec::new(), indent > 0)),
            _ => {}
        }
        for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Word) {
            let (before, argument) = (&tokens[..index], tokens.get(index + 2..).unwrap_or_default());
            match token.text.as_bytes() {
                b"importorskip" => {
                    strings(argument).take(1).for_each(|module| self.import(module.to_owned(), Vec::new(), true));
                    self.may_have_left |= indent == 0;
                }
                b"allow_module_level" => self.may_have_left = true,
                b"mark"
                    if before.len() >= 2 && before[index - 2].text == "pytest"
                        || before.last().is_some_and(|sign| sign.text == "@") =>
                {
                    self.scan.fixtures.extend(argument.first().map(|name| (format!("mark.{}", name.text), self.line)));
                }
                b"usefixtures" => {
                    let names = argument.iter().take_while(|token| token.text != ")").filter_map(Token::content);
                    self.scan.fixtures.extend(names.take(16).map(|name| (name.to_owned(), self.line)));
                }
                b"parametrize" => {
                    let names = argument
                        .iter()
                        .take(32)
                        .take_while(|token| !matches!(token.text, ")" | "]"))
                        .filter_map(Token::content);
                    self.parametrized.extend(names.flat_map(|names| names.split(',')).map(str::trim));
                }
                _ => {}
            }
        }
    }

    fn decorator(&mut self, tokens: &[Token<'a>]) {
        let name = || tokens.iter().map(|token| token.text).take_while(|text| *text != "(");
        self.decorators.passes_arguments |=
            name().any(|part| matches!(part, "patch" | "given" | "parameterized" | "data"));
        if name().any(|part| matches!(part, "fixture" | "yield_fixture")) {
            self.decorators.is_fixture = true;
            let renamed =
                tokens.windows(3).filter(|three| three[0].text == "name").filter_map(|three| three[2].content());
            self.scan.defined_fixtures.extend(renamed.map(str::to_owned));
        }
    }

    /// Only a function that a runner can see takes fixtures.
    fn function(&mut self, tokens: &[Token<'a>], indent: usize, is_visible: bool) {
        let Decorators { is_fixture, passes_arguments } = std::mem::take(&mut self.decorators);
        let name = tokens.get(1).map_or("", |token| token.text);
        let is_test = name.starts_with("test");
        self.scan.has_test_function |= is_test && indent == 0;
        self.scan
            .defined_fixtures
            .extend(name.strip_prefix("pytest_funcarg__").or(Some(name).filter(|_| is_fixture)).map(str::to_owned));
        if !is_visible || passes_arguments || !is_test && !is_fixture {
            return;
        }
        let mut depth = 0;
        for three in tokens.windows(3).take_while(|three| three[0].text != "->") {
            depth += i32::from(matches!(three[0].text, "(" | "[" | "{"))
                - i32::from(matches!(three[0].text, ")" | "]" | "}"));
            if depth == 1
                && matches!(three[0].text, "(" | ",")
                && three[1].kind == Kind::Word
                && matches!(three[2].text, "," | ")" | ":")
            {
                self.scan.fixtures.push((three[1].text.to_owned(), self.line));
            }
        }
    }
}
