// The rows, and the view of them that the address's fragment asks for. A view can so be linked to.

function verdicts({ build, gate, audit }) {
  const gated = gate && (gate.status === "error" ? "error" : gate.resolved ? "resolved" : "unresolved");
  const compared = audit && (audit.python_matches === false ? "another Python than the key's" : "other packages than the key's");
  return [
    build && { kind: builtBy(build), word: build.status, cause: build.cause, reason: build.reason },
    gate && { kind: gatedBy(gate), word: gated, cause: spoken(gate.cause), reason: gate.reason },
    audit && { kind: "Audit", word: audit.agrees ? "agrees" : "differs", cause: compared },
  ].filter(Boolean);
}

/** Replays of a key and other people's environments are never added to envbuild's own. */
const builtBy = (build) => (build.from_key ? "Replays of a key" : build.stands_up === null ? "Builds" : "Checks");

/** Nor are the grades of one model's predictions added to those of another, or of the gold patches. */
const gatedBy = (gate) => (gate.model_name_or_path ? `Gate: ${gate.model_name_or_path}` : "Gate");

const ROWS = data.rows.map((row, index) => {
  const all = verdicts(row);
  const troubles = all.filter(({ word }) => TONES.get(word) !== "good");
  for (const trouble of troubles) trouble.cause ??= trouble.word;
  return { ...row, index, verdicts: all, troubles, seconds: row.build?.seconds ?? row.gate?.seconds };
});

/** For each filter, its label and a row's values. */
const FACETS = new Map([
  ["verdict", ["Verdict", (row) => new Set(row.verdicts.map(({ word }) => word))]],
  ["cause", ["Cause", (row) => new Set(row.troubles.map(({ cause }) => cause))]],
  ["repo", ["Repository", (row) => [row.build?.repo].filter(Boolean)]],
  ["python", ["Python", (row) => [row.build?.python?.chosen].filter(Boolean)]],
  ["year", ["Year", (row) => [row.build?.as_of?.slice(0, 4)].filter(Boolean)]],
  ["repair", ["Repair", (row) => new Set(row.build?.repairs.map(({ rule }) => rule))]],
  ["plan", ["Plan", (row) => (row.build?.python ? [row.build.spec ? "from a spec" : "from evidence"] : [])]],
]);
const valuesOf = (facet) => FACETS.get(facet)[1];

function searchText(row) {
  const { build } = row;
  row.text ??= [
    row.name, build?.id, build?.repo, build?.commit,
    ...row.troubles.flatMap(({ cause, reason }) => [cause, reason]),
    ...Object.entries(build?.packages ?? {}).map(([name, version]) => `${name}==${version}`),
    ...(row.audit?.missing ?? []),
  ].join(" ").toLowerCase();
  return row.text;
}

const WORDS = [...TONES.keys()];
const severity = (row) => Math.max(-1, ...row.troubles.map(({ word }) => WORDS.indexOf(word)));
const ORDERS = new Map([
  ["worst first", (a, b) => severity(b) - severity(a)],
  ["by name", () => 0],
  ["slowest first", (a, b) => (b.seconds ?? 0) - (a.seconds ?? 0)],
  ["oldest first", (a, b) => Date.parse(a.build?.as_of ?? "9999") - Date.parse(b.build?.as_of ?? "9999")],
]);

const view = () => new URLSearchParams(location.hash.slice(1));

/** The fragment of the present view with these changes. Any change leaves the open row and the page. */
function fragment(changes) {
  const next = view();
  for (const [name, value] of Object.entries({ row: "", page: "", ...changes })) {
    if (value === "") next.delete(name);
    else next.set(name, value);
  }
  return `#${next}`;
}

const link = (changes, ...content) => having(el("a", content), { href: fragment(changes) });

function selected(asked) {
  const words = (asked.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const facets = [...asked].filter(([name]) => FACETS.has(name));
  const fits = (row) => facets.every(([name, value]) => [...valuesOf(name)(row)].includes(value))
    && words.every((word) => searchText(row).includes(word));
  return ROWS.filter(fits).sort(ORDERS.get(asked.get("order")) ?? ORDERS.get("worst first"));
}
