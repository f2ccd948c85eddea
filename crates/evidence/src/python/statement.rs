//! Following statements. Where a condition is unknown, every branch is followed and none ends the block.

use std::rc::Rc;

use super::machine::Machine;
use super::syntax::{Definition, Expr, Kind, Statement};
use super::value::{Call, Data, Function, Value};

pub enum Flow {
    Next,
    Return(Value),
    Break,
    Continue,
    /// An exception, or a limit.
    Stop,
}

impl Machine<'_> {
    pub(super) fn block(&mut self, statements: &[Statement]) -> Flow {
        for statement in statements {
            match self.nested(|machine| machine.statement(statement)) {
                Some(Flow::Next) if self.raised.is_none() => {}
                Some(Flow::Next) | None => return Flow::Stop,
                Some(flow) => return flow,
            }
        }
        Flow::Next
    }

    fn statement(&mut self, statement: &Statement) -> Flow {
        match statement {
            Statement::Expression(expr) => drop(self.evaluate(expr)),
            Statement::Assign(targets, expr) => {
                let value = self.evaluate(expr);
                targets.iter().for_each(|target| self.assign(target, value.clone()));
            }
            Statement::Import(bindings) => bindings.iter().for_each(|(name, dotted)| self.import(name, dotted)),
            Statement::If(branches) => return self.branch(branches),
            Statement::For(target, over, body) => return self.repeat(target, over, body),
            Statement::Block(body) => return self.block(body),
            Statement::Try { body, handler, finally } => {
                let mut flow = self.block(body);
                if let Some(handler) = handler.as_ref().filter(|_| self.raised.take().is_some()) {
                    flow = self.block(handler);
                }
                self.block(finally);
                return flow;
            }
            Statement::Def(definition) => {
                let function = self.function(definition);
                self.functions.push(function.clone());
                self.bind(&definition.name, Data::Function(function).at(&self.at(definition.line)));
            }
            Statement::Class { name, line, text } => self.bind(name, Data::Class(text.clone()).at(&self.at(*line))),
            Statement::Return(expr) => return Flow::Return(self.evaluate(expr)),
            Statement::Yield(expr) => {
                let value = self.evaluate(expr);
                self.yielded.push(value);
            }
            Statement::Raise(line) => self.raise(self.at(*line)),
            Statement::Break => return Flow::Break,
            Statement::Continue => return Flow::Continue,
        }
        Flow::Next
    }

    fn import(&mut self, name: &str, dotted: &str) {
        let dotted = self.absolute_name(dotted);
        if name != "*" {
            self.bind(name, Data::Symbol(dotted.into()).at(&self.at(1)));
        } else if let Some(file) = self.module_file(&dotted) {
            self.variables_of(&file).into_iter().for_each(|(name, value)| self.bind(&name, value));
        }
    }

    fn branch(&mut self, branches: &[(Expr, Vec<Statement>)]) -> Flow {
        let mut certain = true;
        for (condition, body) in branches {
            let truth = self.evaluate(condition).truth();
            certain &= truth.is_some();
            match truth {
                Some(false) => {}
                Some(true) if certain => return self.block(body),
                Some(true) => return self.perhaps(body),
                None => drop(self.perhaps(body)),
            }
        }
        Flow::Next
    }

    fn perhaps(&mut self, body: &[Statement]) -> Flow {
        self.block(body);
        self.raised = None;
        Flow::Next
    }

    fn repeat(&mut self, target: &Expr, over: &Expr, body: &[Statement]) -> Flow {
        let over = self.evaluate(over);
        let Some(items) = over.iterate() else {
            self.assign(target, Data::Unknown.at(&over.at));
            return self.perhaps(body);
        };
        for item in items {
            self.assign(target, item);
            match self.nested(|machine| machine.block(body)).unwrap_or(Flow::Stop) {
                Flow::Next | Flow::Continue => {}
                Flow::Break => break,
                flow => return flow,
            }
        }
        Flow::Next
    }

    pub(super) fn function(&mut self, definition: &Rc<Definition>) -> Rc<Function> {
        let decorators = definition.decorators.iter().filter_map(|decorator| {
            let Value { data, at, .. } = self.evaluate(decorator);
            match data {
                Data::Call(call) => Some(Rc::unwrap_or_clone(call)),
                Data::Symbol(name) => Some(Call { name: name.to_string(), at, ..Call::default() }),
                _ => None,
            }
        });
        let decorators = decorators.collect();
        Rc::new(Function {
            definition: definition.clone(),
            at: self.at(definition.line),
            decorators,
            scope: self.scope,
        })
    }

    fn assign(&mut self, target: &Expr, value: Value) {
        match &target.kind {
            Kind::Name(name) => self.bind(name, value),
            Kind::List(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    self.assign(target, value.items().get(index).cloned().unwrap_or(Data::Unknown.at(&value.at)));
                }
            }
            _ => self.store(target, value),
        }
    }

    /// Puts a changed value back where `place` found it.
    pub(super) fn store(&mut self, place: &Expr, value: Value) {
        match &place.kind {
            Kind::Name(name) => self.rebind(name, value),
            Kind::Attribute(object, name) => {
                if let Data::Symbol(object) = self.evaluate(object).data {
                    self.define(&format!("{object}.{name}"), value);
                }
            }
            Kind::Index(parts) => self.store_entry(&parts[0], &parts[1], value),
            // `table.setdefault(key, []).append(item)`
            Kind::Call(callee, args) => {
                if let (Kind::Attribute(table, method), Some(key)) = (&callee.kind, args.first())
                    && method == "setdefault"
                {
                    self.store_entry(table, key, value);
                }
            }
            _ => {}
        }
    }

    fn store_entry(&mut self, place: &Expr, key: &Expr, value: Value) {
        let (table, key) = (self.evaluate(place), self.evaluate(key));
        if let Data::Dict(entries) = &table.data {
            self.store(place, Data::dict(entries.iter().cloned().chain([(key, value)])).at(&table.at));
        }
    }
}
