// Everything about one row.

const STAGES = ["plan", "checkout", "interpreter", "system", "resolve", "build", "install", "probe"];
const inStageOrder = ([a], [b]) => (STAGES.indexOf(a) >>> 0) - (STAGES.indexOf(b) >>> 0);
const rest = ({ total, first }) => total > first.length && el("p.muted", `and ${count(total - first.length)} more`);
const figure = (number, label) => el("div", el("b", count(number)), muted(label));

function why({ cause, reason, hint }) {
  return reason && el("div.why", cause && el("b", spoken(cause)), el("pre", reason), hint && muted(`Next: ${hint}`));
}

function heading(row) {
  const build = row.build ?? {};
  const facts = [
    ["repository", build.repo], ["commit", build.commit?.slice(0, 12)], ["as of", day(build.as_of)],
    ["environment", build.id], ["backend", build.backend], ["probe", build.probe], ["spec", build.spec],
    ["replays the key", build.from_key],
  ];
  const known = facts.filter(([, value]) => value);
  return wide(panel("Result",
    el("p.name", row.name, row.verdicts.map(({ word }) => badge(word))),
    known.length > 0 && el("dl", known.map(([name, value]) => el("div", el("dt", name), el("dd", value)))),
    why(build)));
}

function probes({ probes, tests }) {
  const probe = ([name, holds]) => badge(`${holds ? "✓" : "✗"} ${name}`, holds ? "good" : "bad");
  return panel("Probes",
    el("p.badges", Object.entries(probes).map(probe)),
    tests && el("div.figures", Object.entries(tests).map(([name, number]) => figure(number, name))));
}

function stages({ stages, seconds }) {
  const line = ([label, value]) => ({ label, value, text: duration(value) });
  const title = seconds === null ? "Time" : `Time: ${duration(seconds)}`;
  return panel(title, bars(Object.entries(stages).sort(inStageOrder).map(line)));
}

function repairs({ repairs }) {
  const line = ({ rule, line, edit, ledger }) =>
    el("li", el("b", edit), muted(` · ${rule}`, ledger && `, from the ledger of ${ledger.slice(0, 10)}`), el("pre", line));
  return wide(panel("Repairs", el("ol", repairs.map(line))));
}

function byTest(headers, tests) {
  return tests.total > 0 && [table(headers, tests.first.map(([test, words]) => [el("code", test), words])), rest(tests)];
}

function remarks({ inherited, notes, skips }) {
  const skipped = Object.entries(skips).map(([reason, tests]) => `${plural(tests, "test")} skipped: ${reason}`);
  const lines = [...inherited.map((line) => `From the spec: ${line}`), ...notes, ...skipped];
  return lines.length > 0 && wide(panel("Notes", el("ul", lines.map((line) => el("li", line)))));
}

function packages({ packages }) {
  const all = Object.entries(packages).map(([name, version]) => el("li", name, " ", muted(version)));
  return all.length > 0 && wide(panel(plural(all.length, "package"), el("ul.columns", all)));
}

function gate(gate) {
  const lists = ["fail_to_pass", "pass_to_pass", "pass_to_fail", "unstable"].map((name) => [spoken(name), gate[name]]);
  const list = ([title, tests]) => tests.total > 0 && having(el("details",
    el("summary", title), el("ul", tests.first.map((test) => el("li", el("code", test)))), rest(tests)),
  { open: tests !== gate.pass_to_pass });
  const notes = [
    gate.model_name_or_path && `A prediction of ${gate.model_name_or_path}.`,
    gate.environment && `Run in ${gate.environment}.`,
    gate.environment_fault && "The environment is at fault, so this says nothing about the patch.",
    ...gate.flags.map((file) => `The patch touches ${file}, which can change what a test run reports.`),
    ...gate.notes,
  ];
  return wide(panel("Gate", why(gate),
    el("div.figures", lists.map(([title, tests]) => figure(tests.total, title))),
    byTest(["Listed, and not passing", "Outcome"], gate.unmet), byTest(["Failure with the patch", "Why"], gate.failures),
    el("ul.muted", notes.map((note) => note && el("li", note))), lists.map(list)));
}

const CHANGES = { major: "bad", missing: "bad", minor: "fair", extra: "fair", patch: "neutral" };

function differences(audit) {
  const rows = audit.groups.flatMap(({ requirement, wanted, differences }) =>
    differences.map(({ name, change, key, here }, index) => [
      index === 0 && [el("b", requirement), wanted && el("div.muted", wanted)],
      name, badge(change, CHANGES[change]), key ?? "–", here ?? "–",
    ]));
  const libraries = (title, found) => ["different", "missing", "extra"].map((kind) =>
    found[kind].length > 0 && el("p", el("b", `${title}, ${kind}: `), found[kind].join(", ")));
  const verdict = audit.python_matches ? badge("same Python", "good") : badge("another Python", "bad");
  return wide(panel("Differences from the key",
    audit.python_matches !== null && el("p", verdict, ` ${audit.python_key} in the key, ${audit.python_here ?? "none"} here`),
    el("div.figures", figure(audit.exact, "exact"),
      ["different", "missing", "extra"].map((kind) => figure(audit[kind].length, kind))),
    rows.length > 0 && table(["Brought in by", "Distribution", "Change", "In the key", "Here"], rows),
    libraries("Native libraries", audit.native), libraries("Debian packages", audit.debian),
    audit.replayed ? el("p.muted", "This environment replays a key, so it is never scored.")
      : audit.date_from_key && el("p.muted", "This environment was planned as of a key's date.")));
}

function detail(row) {
  const { build } = row;
  return el("div.grid",
    heading(row),
    row.gate && gate(row.gate),
    build && [
      build.python && build.as_of && timeline(build),
      build.probes && probes(build),
      Object.keys(build.stages).length > 0 && stages(build),
      build.repairs.length > 0 && repairs(build),
      build.failures.total > 0 && wide(panel("Failures", byTest(["Test or file", "Why"], build.failures))),
    ],
    row.audit && differences(row.audit),
    build && [remarks(build), packages(build)]);
}
