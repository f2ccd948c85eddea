//! Working out expressions.

use std::rc::Rc;

use envbuild_model::Source;

use super::machine::Machine;
use super::syntax::{Expr, Kind};
use super::value::{Call, Data, Value};
use super::{files, methods, operators};

impl Machine<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Value {
        let at = self.at(expr.line);
        let value =
            self.nested(|machine| machine.work_out(expr, &at)).flatten().unwrap_or_else(|| Data::Unknown.at(&at));
        self.charge(&value);
        value
    }

    fn work_out(&mut self, expr: &Expr, at: &Source) -> Option<Value> {
        let data = match &expr.kind {
            Kind::Name(name) => return Some(self.name(name, at)),
            Kind::Attribute(object, name) => {
                let object = self.evaluate(object);
                return self.attribute(&object, name, at);
            }
            Kind::Index(parts) => return self.index(&parts[0], &parts[1]),
            Kind::Call(callee, args) => return self.invoke(callee, args, at),
            Kind::Binary(operator, parts) => return self.binary(operator, &parts[0], &parts[1]),
            // An unknown condition is most often a switch that is off by default.
            Kind::Conditional(parts) => {
                let holds = self.evaluate(&parts[1]).truth() == Some(true);
                return Some(self.evaluate(&parts[if holds { 0 } else { 2 }]));
            }
            Kind::Str(text) => Data::text(text),
            Kind::Int(number) => Data::Int(*number),
            Kind::Bool(value) => Data::Bool(*value),
            Kind::None => Data::None,
            Kind::Joined(parts) => {
                Data::text(parts.iter().map(|part| self.evaluate(part).display()).collect::<Option<String>>()?)
            }
            Kind::List(items) => Data::list(self.arguments(items, at).args),
            Kind::Pair(parts) => Data::list(self.arguments(&parts[..], at).args),
            Kind::Dict(entries) => self.dictionary(entries),
            Kind::Compare(operators, operands) => operators::chain(operators, &self.arguments(operands, at).args)?,
            Kind::Not(operand) => Data::Bool(!self.evaluate(operand).truth()?),
            Kind::Comprehension(body, is_dict) => {
                let outer = std::mem::take(&mut self.yielded);
                self.block(body);
                let items = std::mem::replace(&mut self.yielded, outer);
                if *is_dict { Data::dict(items.iter().filter_map(operators::pair)) } else { Data::list(items) }
            }
            Kind::Lambda(definition) => Data::Function(self.function(definition)),
            Kind::Splat(_) | Kind::Keyword(..) | Kind::Slice(_) | Kind::Other => return None,
        };
        Some(data.at(at))
    }

    fn name(&mut self, name: &str, at: &Source) -> Value {
        match self.variable(name) {
            Some(Value { data: Data::Symbol(dotted), .. }) => self.symbol(&dotted, at),
            Some(value) => value,
            None => self.symbol(name, at),
        }
    }

    fn attribute(&mut self, object: &Value, name: &str, at: &Source) -> Option<Value> {
        match (&object.data, name) {
            (Data::Symbol(dotted), _) => Some(self.symbol(&format!("{dotted}.{name}"), at)),
            (Data::Str(path), "parent") => Some(Data::text(files::parent(path)).at(at)),
            (Data::List(version), "major") => version.first().cloned(),
            (Data::List(version), "minor") => version.get(1).cloned(),
            // A parsed requirement is kept as its text.
            (Data::Str(_), "req" | "requirement") => Some(object.clone()),
            // So is a module that was loaded by its path, as a dictionary.
            (Data::Dict(_), _) => operators::index(object, &Data::text(name).at(at)),
            _ => None,
        }
    }

    fn index(&mut self, object: &Expr, key: &Expr) -> Option<Value> {
        let object = self.evaluate(object);
        match &key.kind {
            Kind::Slice(bounds) => operators::slice(&object, &self.evaluate(&bounds[0]), &self.evaluate(&bounds[1])),
            _ => operators::index(&object, &self.evaluate(key)),
        }
    }

    fn binary(&mut self, operator: &str, left: &Expr, right: &Expr) -> Option<Value> {
        let left = self.evaluate(left);
        if !matches!(operator, "and" | "or") {
            return Some(operators::binary(operator, &left, &self.evaluate(right))?.at(&left.at));
        }
        let decisive = operator == "or";
        match left.truth() {
            Some(truth) if truth == decisive => Some(left),
            Some(_) => Some(self.evaluate(right)),
            // `arguments or ["tests"]` is taken to give its default.
            None => Some(self.evaluate(right)).filter(|right| right.truth() == Some(decisive)),
        }
    }

    fn dictionary(&mut self, parts: &[Expr]) -> Data {
        let mut entries = Vec::new();
        for part in parts {
            match &part.kind {
                Kind::Splat(inner) => entries.extend_from_slice(self.evaluate(inner).entries()),
                _ => entries.extend(operators::pair(&self.evaluate(part))),
            }
        }
        Data::dict(entries)
    }

    /// A call with no name yet. An unknown `*args` is one unknown argument.
    fn arguments(&mut self, args: &[Expr], at: &Source) -> Call {
        let mut call = Call { at: at.clone(), ..Call::default() };
        for arg in args {
            match &arg.kind {
                Kind::Keyword(name, value) => call.keywords.push((name.clone(), self.evaluate(value))),
                Kind::Splat(inner) => match self.evaluate(inner) {
                    Value { data: Data::Dict(entries), .. } => call.keywords.extend(
                        entries.iter().filter_map(|(key, value)| Some((key.as_str()?.to_owned(), value.clone()))),
                    ),
                    other => call.args.extend(other.iterate().unwrap_or_else(|| vec![Data::Unknown.at(&other.at)])),
                },
                _ => call.args.push(self.evaluate(arg)),
            }
        }
        call
    }

    fn invoke(&mut self, callee: &Expr, args: &[Expr], at: &Source) -> Option<Value> {
        let Kind::Attribute(place, method) = &callee.kind else {
            let (function, call) = (self.evaluate(callee), self.arguments(args, at));
            let result = self.apply(&function, call)?;
            let fills_namespace = matches!(&callee.kind, Kind::Name(name) if name == "exec" || name == "execfile");
            if let (true, [_, .., namespace], Data::Dict(_)) = (fills_namespace, args, &result.data) {
                self.store(namespace, result.clone());
            }
            return Some(result);
        };
        let (object, call) = (self.evaluate(place), self.arguments(args, at));
        if let Some(callee) = self.attribute(&object, method, at).filter(|callee| !callee.is_known()) {
            return self.apply(&callee, call);
        }
        let adds = ["append", "extend", "add"].contains(&method.as_str());
        let object = match (&place.kind, &object.data) {
            // Only a `defaultdict` lets a script add to an entry that is not there.
            (Kind::Index(_), Data::Unknown) if adds => Data::list([]).at(at),
            // What is added to an unknown list is known all the same.
            (Kind::Name(_), Data::Unknown) if adds => Data::list([object]).at(at),
            _ => object,
        };
        let result = self.path_method(&object, method, &call).or_else(|| methods::result(&object, method, &call));
        if let Some(changed) = methods::changed(&object, method, &call) {
            self.store(place, changed.at(&object.at));
        }
        result
    }

    pub(super) fn apply(&mut self, callee: &Value, mut call: Call) -> Option<Value> {
        match &callee.data {
            Data::Function(function) => self.nested(|machine| machine.call(function, &call)),
            Data::Symbol(name) => {
                call.name = name.to_string();
                self.builtin(&call).or_else(|| self.file_function(&call)).or_else(|| {
                    self.calls.push(call.clone());
                    let at = call.at.clone();
                    Some(Data::Call(Rc::new(call)).at(&at))
                })
            }
            _ => None,
        }
    }
}
