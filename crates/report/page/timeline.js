// The bracket on a timeline: a lane for each interpreter from its release on, with the lines that name it.

const RELEASED = new Map(data.releases.map(([version, date]) => [version, Date.parse(date)]));
const YEAR = 365.25 * 24 * 3600 * 1000;

const cite = (fact) => [el("code", `${fact.file}:${fact.line}`), " ", fact.fact];

/** The versions that a fact names. A bound such as ">=2.7" is about no single one. */
const versionsIn = (fact) => [...fact.fact.matchAll(/(?:Python|,|and) (\d\.\d+)/g)].map((match) => match[1]);

function role(version, python, asOf) {
  if (version === python.chosen) return ["chosen", "chosen"];
  if (python.bracket.includes(version)) return ["bracket", "in the bracket"];
  if (RELEASED.get(version) > asOf) return ["future", "not yet released"];
  return ["outside", python.alternatives.includes(version) ? "a fallback" : "outside"];
}

function timeline({ python, evidence, as_of }) {
  const asOf = Date.parse(as_of);
  const facts = groupBy(evidence, (fact) => versionsIn(fact).filter((version) => RELEASED.has(version)));
  const next = [...RELEASED.keys()].find((version) => RELEASED.get(version) > asOf);
  const fallbacks = python.alternatives.filter((version) => RELEASED.get(version) <= asOf);
  const named = new Set([python.chosen, next, ...python.bracket, ...fallbacks, ...facts.keys()]);
  const versions = [...RELEASED.keys()].filter((version) => named.has(version));

  const moments = [asOf, ...versions.map((version) => RELEASED.get(version))];
  const [start, end] = [Math.min(...moments) - YEAR / 2, Math.max(...moments) + YEAR];
  const at = (element, moment) => styled(element, { left: percent((moment - start) / (end - start)) });

  const lane = (version) => {
    const [kind, words] = role(version, python, asOf);
    const life = having(el(`span.life.${kind}`), { title: `released ${day(new Date(RELEASED.get(version)).toJSON())}` });
    return el(`div.lane.${kind}`,
      el("span.version", el("b", version), " ", muted(words)),
      el("span.track", at(life, RELEASED.get(version)), at(el("span.today"), asOf)),
      el("span.facts", (facts.get(version) ?? []).map((fact) => el("div", cite(fact)))));
  };
  const years = [];
  const step = Math.ceil((end - start) / YEAR / 7);
  for (let year = new Date(start).getUTCFullYear() + 1; Date.UTC(year) < end; year += step) {
    years.push(at(el("span.tick", year), Date.UTC(year)));
  }
  const axis = (marks) => el("div.lane.axis", el("span"), el("span.track", marks), el("span"));

  const placed = new Set([...facts.values()].flat());
  const others = evidence.filter((fact) => !placed.has(fact));
  return wide(panel("Interpreter",
    el("p", el("b", `Python ${python.version ?? python.chosen}`), `: ${python.why}`,
      python.allowed && muted(" · the code allows ", el("code", python.allowed))),
    el("div.timeline", axis(at(el("span.tick.date", day(as_of)), asOf)), versions.map(lane), axis(years)),
    others.length > 0 && [el("h3", "Other evidence"), el("ul", others.map((fact) => el("li", cite(fact))))]));
}
