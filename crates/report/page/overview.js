// Many rows at once. All but the score follows the filters.

const PAGE_ROWS = 50;
const MOST_BARS = 8;

/** Rounded down, so that only the whole reads as 100%. */
const rate = (part, whole) => (whole ? `${Math.floor((1000 * part) / whole) / 10}%` : "–");

function outcome([kind, verdicts]) {
  const words = [...groupBy(verdicts, ({ word }) => [word])].sort(([a], [b]) => WORDS.indexOf(a) - WORDS.indexOf(b));
  const good = verdicts.filter(({ word }) => TONES.get(word) === "good").length;
  const aim = kind.startsWith("Gate") ? "resolved" : kind === "Audit" ? "agree" : "ready";
  const part = ([word, all]) => styled(el(`span.${TONES.get(word)}`), { flexGrow: all.length });
  return panel(kind,
    el("p.headline", el("b", rate(good, verdicts.length)),
      muted(`${count(good)} of ${count(verdicts.length)} ${aim}`)),
    el("div.stack", words.map(part)),
    el("p.badges", words.map(([word, all]) => link({ verdict: word }, badge(`${count(all.length)} ${word}`, TONES.get(word))))));
}

function score(score) {
  const share = (part, whole) => [rate(part, whole), muted(` ${count(part)}/${count(whole)}`)];
  const kinds = [["With a spec", score.with_spec], ["From evidence", score.from_evidence], ["Replayed (no score)", score.replayed]];
  const rows = kinds.filter(([, totals]) => totals.rows > 0).map(([name, totals]) => [
    name, share(totals.agree, totals.rows),
    totals.python_named > 0 ? share(totals.python_matches, totals.python_named) : muted("no key names one"),
    share(totals.from_pip.exact, totals.from_pip.total), share(totals.from_conda.exact, totals.from_conda.total),
    count(totals.date_from_key),
  ]);
  const headers = ["Environments", ">Agree in full", ">Same Python", ">Exact, from pip", ">Exact, from conda", ">Dated by a key"];
  return wide(panel("Score of all rows", table(headers, rows),
    score.unrecorded.length > 0 && el("details",
      el("summary", `${plural(score.unrecorded.length, "row")} came to no record, and so are in no total`),
      el("p", score.unrecorded.join(", ")))));
}

function ranking(title, groups, label, tone) {
  const line = ([name, rows]) => ({ label: label(name), value: rows.length, text: count(rows.length), tone });
  const all = commonest(groups).map(line);
  const more = all.slice(MOST_BARS);
  return all.length > 0 && panel(title, bars(all.slice(0, MOST_BARS)), more.length > 0 && el("details",
    el("summary", `${count(more.length)} more`),
    el("ul", more.slice(0, PAGE_ROWS).map(({ label, text }) => el("li", label, muted(` ${text}`))))));
}

function timePerStage(rows) {
  const stages = groupBy(rows.flatMap((row) => Object.entries(row.build?.stages ?? {})), ([name]) => [name]);
  const line = ([label, entries]) => {
    const seconds = Float64Array.from(entries, ([, took]) => took).sort();
    const [value, median] = [sum(seconds), seconds[seconds.length >> 1]];
    return { label, value, text: [muted(`median ${duration(median)} · `), duration(value)] };
  };
  return stages.size > 0 && panel("Time per stage", bars([...stages].sort(inStageOrder).map(line)));
}

function summary(rows) {
  // A score keeps its kinds of environment apart, and takes the place of one rate over them all.
  const kinds = groupBy(rows.flatMap((row) => row.verdicts), ({ kind }) => (kind === "Audit" && data.score ? [] : [kind]));
  const differing = (row) => row.audit?.groups.map(({ requirement }) => requirement) ?? [];
  return [
    el("div.outcomes", [...kinds].sort().map(outcome)),
    el("div.grid",
      data.score && score(data.score),
      ranking("Failures by cause", groupBy(rows, valuesOf("cause")), (cause) => link({ cause }, cause), "bad"),
      timePerStage(rows),
      ranking("Repairs by rule", groupBy(rows, valuesOf("repair")), (repair) => link({ repair }, repair)),
      ranking("Differences from the key, by requirement", groupBy(rows, differing), (name) => name, "fair")),
  ];
}

const COLUMNS = [
  ["As of", ({ build }) => build?.as_of && el("span.whole", day(build.as_of))],
  ["Python", ({ build, audit }) => build?.python?.chosen ?? audit?.python_here],
  [">Passed", ({ build }) => build?.tests && count(build.tests.passed)],
  [">Repairs", ({ build }) => build?.repairs.length || null],
  [">Exact", ({ audit }) => audit && `${audit.exact}/${audit.exact + audit.different.length + audit.missing.length}`],
  [">Time", ({ seconds }) => seconds && duration(seconds)],
  ["Why", ({ troubles: [first] }) => first && el("span.brief", (first.reason ?? first.cause).slice(0, 300))],
].filter(([, cell]) => ROWS.some(cell));

function listing(rows, asked) {
  const last = Math.max(1, Math.ceil(rows.length / PAGE_ROWS));
  const page = Math.min(last, Math.max(1, parseInt(asked.get("page")) || 1));
  const cells = (row) => [
    link({ row: row.index, page }, row.name),
    el("span.whole", row.verdicts.map(({ word }) => [badge(word), " "])),
    ...COLUMNS.map(([, cell]) => cell(row)),
  ];
  const shown = rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  const title = rows.length === ROWS.length ? plural(rows.length, "row") : `${count(rows.length)} of ${count(ROWS.length)} rows`;
  return panel(title,
    shown.length > 0 ? table(["Instance", "Verdict", ...COLUMNS.map(([header]) => header)], shown.map(cells))
      : el("p.muted", "No row fits these filters."),
    last > 1 && el("nav",
      page > 1 && link({ page: page - 1 }, "← Previous"),
      muted(`Page ${count(page)} of ${count(last)}`),
      page < last && link({ page: page + 1 }, "Next →")));
}
