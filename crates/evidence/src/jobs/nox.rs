//! nox: the calls that each session makes, for each interpreter and set of parameters.

use std::rc::Rc;

use envbuild_model::evidence::Job;
use envbuild_model::{Minor, Source};

use super::aside;
use super::commands::options::Options;
use super::project::{MAX_CELLS, Project};
use super::run::Run;
use super::text::{UNKNOWN, is_resolved};
use crate::python::{Call, Data, Function, Machine, Value};

/// The interpreter that nox itself is taken to run on.
pub const HOST: Minor = Minor(3, 12);

pub struct Noxfile {
    sessions: Vec<Session>,
    /// `nox.options.sessions`.
    defaults: Vec<String>,
}

struct Session {
    name: String,
    at: Source,
    python: Option<Value>,
    /// The values of its parameters, as text.
    parameters: Vec<String>,
    variables: Vec<(Value, Value)>,
    calls: Vec<Call>,
}

type Arguments = Vec<(String, Value)>;

fn noxfile(project: &Project, path: &str) -> Option<Rc<Noxfile>> {
    project.noxfiles.get(path, || {
        let mut machine = project.tree.has(path).then(|| Machine::new(project.tree, HOST))?;
        machine.run(path);
        machine.take_exit();
        let defaults = words(&[machine.symbol("nox.options.sessions", &Source::new(path, 1))]);
        let mut sessions = Vec::new();
        for function in machine.functions() {
            // A decorator of the project's own hides its arguments, but still marks a session.
            let definition = &function.definition;
            let is_wrapped = function.decorators.len() < definition.decorators.len()
                && definition.parameters.first().is_some_and(|(name, _)| name == "session");
            let unmarked = Call::default();
            let marker = function.decorators.iter().find(|call| call.short_name() == "session");
            let Some(marker) = marker.or(is_wrapped.then_some(&unmarked)) else { continue };
            for arguments in variants(project, &function, marker).into_iter().take(MAX_CELLS - sessions.len()) {
                sessions.push(follow(&mut machine, &function, marker, arguments));
            }
        }
        Some(Rc::new(Noxfile { sessions, defaults: defaults.into_iter().filter(|name| is_resolved(name)).collect() }))
    })
}

fn variants(project: &Project, function: &Function, marker: &Call) -> Vec<Arguments> {
    let pythons = marker.keyword("python").or(marker.keyword("py")).or(marker.args.first()).map(Value::strings);
    let pythons =
        pythons.into_iter().flatten().map(|python| vec![("python".into(), Data::text(python.value).at(&python.at))]);
    let parametrized =
        function.decorators.iter().filter(|call| call.short_name() == "parametrize").filter_map(|call| {
            let names = words(call.args.get(..1)?).join(",");
            let names: Vec<String> = super::text::list(&names).map(String::from).collect();
            let row = |value: &Value| match &value.data {
                Data::Call(param) => names.iter().cloned().zip(param.args.clone()).collect(),
                _ if names.len() > 1 => names.iter().cloned().zip(value.items().to_vec()).collect(),
                _ => names.iter().map(|name| (name.clone(), value.clone())).collect(),
            };
            Some(call.args.get(1)?.items().iter().map(row).collect::<Vec<Arguments>>())
        });
    let axes = [pythons.collect()].into_iter().chain(parametrized);
    project.product(axes, &function.at).into_iter().map(|rows| rows.concat()).collect()
}

fn follow(machine: &mut Machine, function: &Function, marker: &Call, mut arguments: Arguments) -> Session {
    let at = &function.at;
    let python = arguments.extract_if(.., |(name, _)| name == "python").last().map(|(_, value)| value);
    machine.define("session.python", python.clone().unwrap_or(Data::Unknown.at(at)));
    machine.define("session.posargs", Data::list([]).at(at));
    machine.define("session.env", Data::dict([]).at(at));
    machine.take_calls();
    let parameters =
        arguments.iter().filter_map(|(_, value)| value.display()).filter(|text| !text.contains('/')).collect();
    let args = vec![Data::Symbol("session".into()).at(at)];
    machine.call(function, &Call { at: at.clone(), args, keywords: arguments, ..Call::default() });
    machine.take_exit();
    Session {
        name: marker.keyword("name").and_then(Value::as_str).unwrap_or(&function.definition.name).into(),
        at: at.clone(),
        python,
        parameters,
        variables: machine.symbol("session.env", at).entries().to_vec(),
        calls: [marker.clone()].into_iter().chain(machine.take_calls()).collect(),
    }
}

/// Arguments as the words of a command.
pub fn words(values: &[Value]) -> Vec<String> {
    let spread = |value: &Value| match &value.data {
        Data::List(items) => words(items),
        _ => vec![value.display().unwrap_or_else(|| UNKNOWN.into())],
    };
    values.iter().flat_map(spread).collect()
}

/// Every session that tests, as a task.
pub fn read(project: &Project) -> Vec<Job> {
    let Some(noxfile) = noxfile(project, "noxfile.py") else { return Vec::new() };
    let task = |session: &Session| {
        let mut run = Run::task(project, "nox", "", session.at.clone());
        run.nox_session(session);
        run.finish()
    };
    noxfile.sessions.iter().flat_map(task).filter(|job| !job.tests.is_empty()).collect()
}

impl Run<'_> {
    pub fn nox(&mut self, args: &[String]) {
        let options =
            Options::parse(args, "-s -e --session --sessions -p --python --force-python -P -f --noxfile -k -t -db");
        let path = self.place.locate(options.value("-f --noxfile").unwrap_or("noxfile.py"));
        let Some(noxfile) = path.and_then(|path| noxfile(self.project, &path)) else { return };
        if options.has("-l --list --list-sessions --version --install-only") {
            return;
        }
        let from_variable = self.value("NOXSESSION");
        let mut asked: Vec<&str> =
            options.values("-s -e --session --sessions").chain(options.operands.iter().copied()).collect();
        if asked.is_empty() {
            asked = from_variable
                .as_deref()
                .map_or(noxfile.defaults.iter().map(String::as_str).collect(), |name| vec![name]);
        }
        self.use_python(options.value("-p --python -P --force-python").unwrap_or_default());
        let python = self.job.python.as_ref().map(|python| python.value);
        for session in &noxfile.sessions {
            let version = session.python.as_ref().and_then(Value::as_str);
            let is_named = |asked: &&str| {
                let name = asked.split('(').next().unwrap_or(asked).replace(UNKNOWN, "*");
                let spellings = [session.name.clone(), format!("{}-{}", session.name, version.unwrap_or_default())];
                spellings.iter().any(|spelling| super::text::matches(&name, spelling))
            };
            let suits = python.is_none() || version.is_none_or(|version| aside::interpreter(version).0 == python);
            if suits && (asked.is_empty() || asked.iter().any(is_named)) {
                self.nox_session(session);
            }
        }
    }

    fn nox_session(&mut self, session: &Session) {
        let python = session.python.as_ref().and_then(Value::cited);
        let parts =
            [&session.name].into_iter().chain(python.as_ref().map(|python| &python.value)).chain(&session.parameters);
        self.isolated(&parts.cloned().collect::<Vec<_>>().join("-"), |run| {
            run.set_aside(aside::by_name(&session.name).or(aside::by_variant(&session.parameters.join(" "))));
            if let Some(python) = &python {
                run.on(&python.at, |run| run.use_python(&python.value));
            }
            run.export_values(&session.variables);
            for call in &session.calls {
                run.at = call.at.clone();
                run.nox_call(call);
            }
        });
    }

    fn export_values(&mut self, entries: &[(Value, Value)]) {
        for (name, value) in entries.iter().filter_map(|(name, value)| Some((name.as_str()?, value.cited()?))) {
            self.on(&value.at, |run| run.export(name, &value.value));
        }
    }

    fn nox_call(&mut self, call: &Call) {
        let args = words(&call.args);
        let listed = |name| call.keyword(name).map(|value| words(std::slice::from_ref(value))).unwrap_or_default();
        match call.name.strip_prefix("session.").unwrap_or(call.short_name()) {
            "install" if call.name.starts_with("session.") => self.pip_install(&args),
            "conda_install" => _ = self.command(&[&["conda".into(), "install".into()], &args[..]].concat()),
            "chdir" | "cd" => self.place.enter(args.first().map_or(UNKNOWN, String::as_str)),
            "run" | "run_always" | "run_install" if call.name.starts_with("session.") => {
                self.process(|run| {
                    run.export_values(call.keyword("env").map_or(&[], Value::entries));
                    run.command(&args)
                });
            }
            "dependency_groups" => {
                self.install_groups(".", &args.iter().skip(1).map(String::as_str).collect::<Vec<_>>())
            }
            // The decorator of nox-uv.
            "session" if call.name.starts_with("nox_uv") => {
                self.install_local(".", &listed("uv_extras").iter().map(String::as_str).collect::<Vec<_>>());
                self.install_groups(".", &listed("uv_groups").iter().map(String::as_str).collect::<Vec<_>>());
            }
            _ => {}
        }
    }
}
