//! The state of a script that is being followed: its scopes, its modules, and what is left of its budget.

use std::collections::HashMap;
use std::rc::Rc;

use envbuild_model::{Minor, Source};

use super::statement::Flow;
use super::syntax::{self, Statement};
use super::value::{Call, Data, Function, Value};
use crate::path;
use crate::tree::Tree;

/// A step is one expression, or a kibibyte of a value that it makes.
const MAX_STEPS: usize = 200_000;
/// Of expressions, blocks, calls and imports together.
const MAX_NESTING: usize = 96;
const MAX_MODULES: usize = 12;
/// Large helpers that only ask git for a version, or install setuptools.
const NEVER_FOLLOWED: [&str; 5] = ["versioneer", "ez_setup", "distribute_setup", "ah_bootstrap", "setuptools"];

struct Scope {
    variables: HashMap<String, Value>,
    parent: Option<usize>,
    file: Rc<str>,
}

pub struct Machine<'t> {
    pub(super) tree: &'t Tree,
    pub(super) python: Minor,
    /// The script's folder, from which it opens files and imports modules.
    pub(super) dir: String,
    parsed: HashMap<String, Option<Rc<[Statement]>>>,
    modules: HashMap<String, usize>,
    scopes: Vec<Scope>,
    pub(super) scope: usize,
    pub(super) symbols: HashMap<String, Value>,
    pub(super) functions: Vec<Rc<Function>>,
    pub(super) calls: Vec<Call>,
    /// What the running generator or comprehension has yielded.
    pub(super) yielded: Vec<Value>,
    /// An exception on its way to a handler.
    pub(super) raised: Option<Source>,
    pub(super) asked_version: bool,
    ignores_exits: bool,
    steps: usize,
    nesting: usize,
}

impl<'t> Machine<'t> {
    /// A machine whose `sys.version_info` is `python`'s, with no variables in its environment.
    pub fn new(tree: &'t Tree, python: Minor) -> Self {
        Self {
            tree,
            python,
            dir: String::new(),
            parsed: HashMap::new(),
            modules: HashMap::new(),
            scopes: vec![Scope { variables: HashMap::new(), parent: None, file: "".into() }],
            scope: 0,
            symbols: HashMap::new(),
            functions: Vec::new(),
            calls: Vec::new(),
            yielded: Vec::new(),
            raised: None,
            asked_version: false,
            ignores_exits: false,
            steps: 0,
            nesting: 0,
        }
    }

    /// A fresh machine for another version, which need not parse the same files again.
    pub fn restart(self, python: Minor) -> Self {
        Self { parsed: self.parsed, ..Self::new(self.tree, python) }
    }

    /// A machine that goes on past `raise` and `sys.exit`.
    pub fn ignoring_exits(self) -> Self {
        Self { ignores_exits: true, ..self }
    }

    pub(super) fn raise(&mut self, at: Source) {
        self.raised = Some(at).filter(|_| !self.ignores_exits);
    }

    /// Follows a script's top level as `__main__`, from its own folder.
    pub fn run(&mut self, script: &str) {
        self.dir = path::parent(script).to_owned();
        self.scope = self.load(script, "__main__").unwrap_or(0);
        if self.steps > MAX_STEPS {
            self.tree.gap(Source::new(script, 1), format!("followed for {MAX_STEPS} steps only"));
        }
    }

    /// The script's top-level functions, in order.
    pub fn functions(&self) -> Vec<Rc<Function>> {
        self.functions.iter().filter(|function| function.scope == self.scope).cloned().collect()
    }

    /// Gives a dotted name such as `session.python` a value. What the script assigns to one is kept the same way.
    pub fn define(&mut self, dotted: &str, value: Value) {
        self.symbols.insert(dotted.to_owned(), value);
    }

    /// The value of a dotted name: one that was defined or assigned, or a variable of a module of the checkout.
    pub fn symbol(&mut self, dotted: &str, at: &Source) -> Value {
        let known = self.symbols.get(dotted).cloned().or_else(|| self.constant(dotted, at));
        known.or_else(|| self.imported(dotted)).unwrap_or_else(|| Data::Symbol(dotted.into()).at(at))
    }

    /// The calls of outside functions since the last time this was asked, in order.
    pub fn take_calls(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.calls)
    }

    /// Whether another version of Python might have gone another way.
    pub fn asked_version(&self) -> bool {
        self.asked_version
    }

    /// Where the script raised or exited for certain. Taking it lets the machine go on.
    pub fn take_exit(&mut self) -> Option<Source> {
        self.raised.take()
    }

    /// Follows a function. A parameter with no argument and no default is the symbol of its own name.
    pub fn call(&mut self, function: &Function, call: &Call) -> Value {
        let scope = self.new_scope(Some(function.scope), self.scopes[function.scope].file.clone());
        let outer = (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.yielded));
        let mut args = call.args.iter().cloned();
        for (name, default) in &function.definition.parameters {
            let value = if name.starts_with("**") {
                super::builtins::keywords_as_dict(call).at(&call.at)
            } else if name.starts_with('*') {
                Data::list(&mut args).at(&call.at)
            } else {
                let given = args.next().or_else(|| call.keyword(name).cloned());
                let given = given.or_else(|| Some(self.evaluate(default.as_ref()?)));
                given.unwrap_or_else(|| Data::Symbol(name.as_str().into()).at(&function.at))
            };
            self.bind(name.trim_start_matches('*'), value);
        }
        let flow = self.block(&function.definition.body);
        self.scope = outer.0;
        match (flow, std::mem::replace(&mut self.yielded, outer.1)) {
            (_, yielded) if !yielded.is_empty() => Data::list(yielded).at(&call.at),
            (Flow::Return(value), _) => value,
            _ => Data::Unknown.at(&call.at),
        }
    }

    /// Does `work` one level deeper, unless a limit has been reached.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.nesting >= MAX_NESTING {
            return None;
        }
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        Some(result)
    }

    pub(super) fn charge(&mut self, value: &Value) {
        self.steps += value.weight >> 10;
    }

    pub(super) fn at(&self, line: u32) -> Source {
        Source::new(&*self.scopes[self.scope].file, line)
    }

    pub(super) fn bind(&mut self, name: &str, value: Value) {
        self.scopes[self.scope].variables.insert(name.to_owned(), value);
    }

    fn owner(&self, name: &str) -> Option<usize> {
        std::iter::successors(Some(self.scope), |scope| self.scopes[*scope].parent)
            .find(|scope| self.scopes[*scope].variables.contains_key(name))
    }

    pub(super) fn variable(&self, name: &str) -> Option<Value> {
        self.scopes[self.owner(name)?].variables.get(name).cloned()
    }

    /// Changes a variable in the scope that holds it, as mutating its value would.
    pub(super) fn rebind(&mut self, name: &str, value: Value) {
        let scope = self.owner(name).unwrap_or(self.scope);
        self.scopes[scope].variables.insert(name.to_owned(), value);
    }

    fn new_scope(&mut self, parent: Option<usize>, file: Rc<str>) -> usize {
        self.scopes.push(Scope { variables: HashMap::new(), parent, file });
        self.scopes.len() - 1
    }

    /// Follows a file once, and gives its scope.
    fn load(&mut self, file: &str, name: &str) -> Option<usize> {
        if let Some(scope) = self.modules.get(file) {
            return Some(*scope);
        }
        if !self.parsed.contains_key(file) && self.parsed.len() < MAX_MODULES {
            self.parsed.insert(file.to_owned(), syntax::read(self.tree, file).map(Rc::from));
        }
        let statements = self.parsed.get(file)?.clone()?;
        let scope = self.new_scope(None, file.into());
        self.modules.insert(file.to_owned(), scope);
        let outer = std::mem::replace(&mut self.scope, scope);
        self.bind("__name__", Data::text(name).at(&self.at(1)));
        self.bind("__file__", Data::text(envbuild_model::in_testbed(file)).at(&self.at(1)));
        self.block(&statements);
        self.scope = outer;
        Some(scope)
    }

    /// The variables that a file of the checkout sets, by name.
    pub(super) fn variables_of(&mut self, file: &str) -> Vec<(String, Value)> {
        let Some(scope) = self.load(file, "") else { return Vec::new() };
        self.raised = None;
        let variables =
            self.scopes[scope].variables.iter().filter(|(name, _)| *name != "__name__" && *name != "__file__");
        let mut variables: Vec<_> = variables.map(|(name, value)| (name.clone(), value.clone())).collect();
        variables.sort_by(|a, b| a.0.cmp(&b.0));
        self.steps += variables.len();
        variables
    }

    /// The file of a module of the checkout.
    pub(super) fn module_file(&self, dotted: &str) -> Option<String> {
        let stem = Some(dotted).filter(|name| !NEVER_FOLLOWED.contains(name))?.replace('.', "/");
        let files = ["", "src/", "lib/"].into_iter().flat_map(|root| [".py", "/__init__.py"].map(|end| (root, end)));
        files.map(|(root, end)| path::child(&self.dir, &format!("{root}{stem}{end}"))).find(|file| self.tree.has(file))
    }

    /// Modules are followed only when one of their names is used, since most imports do not matter.
    fn imported(&mut self, dotted: &str) -> Option<Value> {
        let (module, name) = dotted.rsplit_once('.')?;
        let scope = self.load(&self.module_file(module)?, module)?;
        self.raised = None;
        let value = self.scopes[scope].variables.get(name)?.clone();
        match &value.data {
            Data::Symbol(other) if **other != *dotted => self.nested(|machine| machine.symbol(other, &value.at)),
            _ => Some(value),
        }
    }

    /// The full name for an import that may be relative to the running file.
    pub(super) fn absolute_name(&self, dotted: &str) -> String {
        let rest = dotted.trim_start_matches('.');
        let Some(levels) = (dotted.len() - rest.len()).checked_sub(1) else { return dotted.to_owned() };
        let file = &self.scopes[self.scope].file;
        let mut parts: Vec<_> = path::folders(path::within(file, &self.dir).unwrap_or(file)).collect();
        parts.truncate(parts.len().saturating_sub(levels));
        parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
        parts.join(".")
    }
}
