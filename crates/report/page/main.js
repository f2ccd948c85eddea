// The frame of the page, and the filters.

function masthead() {
  const { dataset, snapshot } = data.pins ?? {};
  const files = data.files.length > 3 ? plural(data.files.length, "file") : data.files.join(", ");
  const facts = [files, data.envbuild, dataset && `data set ${dataset}`, snapshot && `snapshot ${snapshot}`];
  return el("header", el("h1", "envbuild ", muted("report")), muted(facts.filter(Boolean).join(" · ")));
}

function menu(name, label, values) {
  const options = [new Option(label, ""), ...values.map((value) => new Option(value, value))];
  const onchange = (event) => (location.hash = fragment({ [name]: event.target.value }));
  return having(el("select", options), { name, ariaLabel: label, onchange });
}

function controls() {
  const placeholder = "Name, reason or package";
  const oninput = (event) => location.replace(fragment({ q: event.target.value }));
  const search = having(el("input"), { type: "search", name: "q", placeholder, ariaLabel: placeholder, oninput });
  const facets = [...FACETS].flatMap(([name, [label, of]]) => {
    const values = [...groupBy(ROWS, of).keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
    return values.length > 0 ? [menu(name, label, values)] : [];
  });
  return [search, ...facets, menu("order", "Order", [...ORDERS.keys()])];
}

const inputs = controls();
const filters = el("div.filters", inputs, having(el("a", "Clear"), { href: "#order=" }));
const main = el("main");
let listScroll = 0;

function draw() {
  const asked = view();
  const row = ROWS.length === 1 ? ROWS[0] : ROWS[parseInt(asked.get("row"))];
  if (!filters.hidden) listScroll = scrollY;
  filters.hidden = Boolean(row);
  for (const input of inputs) {
    const value = asked.get(input.name) ?? "";
    if (input.value !== value) input.value = value;
    input.classList.toggle("set", value !== "");
  }
  if (row) {
    const back = ROWS.length > 1 && el("p", link({ page: asked.get("page") ?? "" }, "← All rows"));
    main.replaceChildren(el("div", back, detail(row)));
  } else {
    const rows = selected(asked);
    main.replaceChildren(...summary(rows), listing(rows, asked));
  }
  scrollTo(0, row ? 0 : listScroll);
}

document.body.append(masthead(), filters, main);
addEventListener("hashchange", draw);
draw();
