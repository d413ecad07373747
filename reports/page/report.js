"use strict";

const PAGE_SIZE = 50;
const $ = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so no name or message is ever markup. */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function table(node, headings, rows) {
  node.append(
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        headings.map((text) => element("th", {}, text)),
      ),
    ),
    element(
      "tbody",
      {},
      rows.map(([first, ...rest]) =>
        element(
          "tr",
          {},
          element("th", { scope: "row" }, first),
          rest.map((text) => element("td", {}, text)),
        ),
      ),
    ),
  );
  return node;
}

const { rows, about } = JSON.parse($("data").textContent);
const results = rows.map(
  ([name, file, backend, status, label, operators, dataType, device, bad, details]) => {
    const { texts } = about;
    return {
      name,
      bad,
      details,
      file: texts[file],
      backend: texts[backend],
      status: texts[status],
      label: texts[label],
      operators: texts[operators].split(" ").filter(Boolean),
      dataType: texts[dataType],
      device: texts[device],
    };
  },
);
const operators = [...new Set(results.flatMap((result) => result.operators))].sort();
const usedTypes = new Set(results.map((result) => result.dataType));
const dataTypes = [...about.dataTypes, "invalid"].filter((type) => usedTypes.has(type));

// The heading.

function showHeading() {
  $("conclusion").append(about.conclusion);
  $("conclusion").className = about.succeeded ? "good" : "bad";
  $("run").append(about.run);
  for (const id of ["remarks", "provenance"]) {
    $(id).append(...about[id].map((text) => element("li", {}, text)));
  }
  const [headings, ...backends] = about.table;
  table($("summary"), headings, backends);
  // A narrow screen shows each count beside its heading, and no zeros.
  for (const cell of $("summary").querySelectorAll("td")) {
    cell.dataset.heading = headings[cell.cellIndex];
    cell.classList.toggle("zero", cell.textContent === "0");
  }
}

// The matrix. A case counts under each of its operators.

function countCells() {
  const cells = new Map(operators.map((operator) => [operator, { bad: 0, columns: new Map() }]));
  for (const { operators: names, backend, dataType, status, bad } of results) {
    for (const operator of names) {
      const row = cells.get(operator);
      const key = `${dataType} ${backend}`;
      if (!row.columns.has(key)) row.columns.set(key, { bad: 0, counts: {} });
      const cell = row.columns.get(key);
      cell.counts[status] = (cell.counts[status] ?? 0) + 1;
      cell.bad += bad;
      row.bad += bad;
    }
  }
  return cells;
}

function matrixCell(cell, filters) {
  if (!cell) return element("td", { tabindex: -1 });
  const { bad, counts } = cell;
  const words = Object.entries(counts)
    .map(([status, count]) => `${count} ${status}`)
    .join(", ");
  const title = `${filters.operator}, ${filters.dataType}, ${filters.backend}: ${words}`;
  return element(
    "td",
    {
      tabindex: -1,
      title,
      "aria-label": title,
      class: bad ? "bad" : counts.pass ? "good" : "",
      "data-filters": new URLSearchParams({ ...filters, status: bad ? "failing" : "" }),
    },
    bad ? `✗${bad}` : counts.pass ? "✓" : counts.inconclusive ? "?" : "–",
  );
}

function showMatrix() {
  const cells = countCells();
  const perColumn = (make) =>
    about.backends.flatMap((backend) =>
      dataTypes.map((dataType, i) => {
        const node = make(backend, dataType);
        node.classList.toggle("first", i === 0);
        return node;
      }),
    );
  const row = (operator) =>
    element(
      "tr",
      {},
      element(
        "th",
        { scope: "row", tabindex: -1, "data-filters": new URLSearchParams({ operator }) },
        operator,
      ),
      perColumn((backend, dataType) =>
        matrixCell(cells.get(operator).columns.get(`${dataType} ${backend}`), {
          operator,
          backend,
          dataType,
        }),
      ),
    );
  const failingFirst = [...operators].sort(
    (a, b) => Math.sign(cells.get(b).bad) - Math.sign(cells.get(a).bad),
  );
  $("matrix").append(
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        element("th", { class: "corner", rowspan: 2 }, "operator"),
        about.backends.map((name) =>
          element(
            "th",
            { scope: "colgroup", colspan: dataTypes.length, class: "first", title: name },
            name,
          ),
        ),
      ),
      element(
        "tr",
        {},
        perColumn((_, type) => element("th", { scope: "col" }, element("span", {}, type))),
      ),
    ),
    element("tbody", {}, failingFirst.map(row)),
  );
}

/** The matrix is one stop for the Tab key. Arrows move within it, and Enter chooses. */
function driveMatrix() {
  const body = $("matrix").querySelector("tbody");
  let current = body.querySelector("th");
  if (current) current.tabIndex = 0;
  const choose = (cell) => {
    if (!cell?.dataset.filters) return;
    setFilters(cell.dataset.filters);
    $("cases-title").focus();
  };
  const cellOf = (event) => event.target.closest("th, td");
  body.addEventListener("focusin", (event) => {
    current.tabIndex = -1;
    current = cellOf(event);
    current.tabIndex = 0;
  });
  body.addEventListener("click", (event) => choose(cellOf(event)));
  body.addEventListener("keydown", (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
      event.key
    ];
    const { cellIndex, parentNode } = cellOf(event);
    if (step) body.rows[parentNode.sectionRowIndex + step[0]]?.cells[cellIndex + step[1]]?.focus();
    else if (event.key === "Enter" || event.key === " ") choose(cellOf(event));
    else return;
    event.preventDefault();
  });
}

// One case.

function histogram(counts) {
  const most = Math.max(...counts);
  const range = (i) => {
    if (i > 32) return "more, or NaN";
    return i < 2 ? `${i}` : i <= 10 ? `${2 ** (i - 1)}–${2 ** i - 1}` : `2^${i - 1}–2^${i}`;
  };
  const bar = (count, i) =>
    count === 0
      ? []
      : [
          element("span", {}, range(i)),
          element("i", { style: `width: ${(100 * count) / most}%` }),
          element("span", {}, count),
        ];
  return element(
    "figure",
    {},
    element("figcaption", {}, "Elements by error, in ULP"),
    element("div", { class: "histogram" }, counts.flatMap(bar)),
  );
}

function errorMap({ output, shape = [], columns, percentWrong = [] }) {
  const height = Math.max(2, Math.min(16, 160 / (percentWrong.length / columns)));
  const gap = height > 6 && columns <= 32 ? 1 : 0;
  const marked = percentWrong.filter(Boolean).length;
  // A cell with any wrong element must stand out from one with none.
  const cell = (percent) =>
    element("i", { style: `opacity: ${percent && 0.35 + 0.0065 * percent}` });
  return element(
    "figure",
    {},
    element("figcaption", {}, `Where ${output}[${shape.join(",")}] is wrong (filled; last axis across)`),
    element(
      "div",
      {
        class: "map",
        role: "img",
        "aria-label": `${marked} of ${percentWrong.length} regions have wrong elements`,
        style: `grid-template-columns: repeat(${columns}, 1fr); grid-auto-rows: ${height}px; gap: ${gap}px`,
      },
      percentWrong.map(cell),
    ),
  );
}

function wrongElements(worst) {
  const isOneOutput = worst.every(({ output }) => output === worst[0].output);
  const hasInputs = worst.some(({ inputs }) => inputs);
  const cells = ({ output, index, computed, expected, allowed, inputs }) => [
    `${isOneOutput ? "" : output}[${index.join(",")}]`,
    computed,
    expected,
    allowed,
    ...(hasInputs ? [inputs] : []),
  ];
  const headings = ["element", "computed", "expected", "allowed", ...(hasInputs ? ["from"] : [])];
  return element(
    "div",
    { class: "scroll" },
    table(element("table", {}), headings, worst.map(cells)),
  );
}

function caseBody({ file, device, details }) {
  const {
    reason,
    accuracy,
    diagnoses = [],
    notes = [],
    rule,
    worst,
    ulpHistogram,
    log,
    rerun,
  } = details;
  const line = (label, text) => text && element("p", {}, element("b", {}, `${label}: `), text);
  const block = (label, text) => text && [line(label, " "), element("pre", { tabindex: 0 }, text)];
  return element(
    "div",
    {},
    line("Reason", reason),
    line("Accuracy", accuracy),
    diagnoses.map((text) => line("Diagnosis", text)),
    notes.map((text) => line("Note", text)),
    line("Rule", rule),
    worst && wrongElements(worst),
    element(
      "div",
      { class: "figures" },
      ulpHistogram && histogram(ulpHistogram),
      details.errorMap && errorMap(details.errorMap),
    ),
    block("Rerun", rerun),
    block("Standard error", log),
    element("p", { class: "where" }, file, device && `; ran on ${device}`),
  );
}

function caseItem(result) {
  const { name, backend, status, label, bad } = result;
  const item = element(
    "details",
    {},
    element(
      "summary",
      {},
      element("span", { class: bad ? "bad" : status === "pass" ? "good" : "" }, label),
      " ",
      name,
      " ",
      element("span", { class: "where" }, `on ${backend}`),
    ),
  );
  item.addEventListener("toggle", () => item.append(caseBody(result)), { once: true });
  return item;
}

// The list of cases. The filters are kept in the address, so that a view can be shared.

const form = document.querySelector("form");
const fields = [...form.querySelectorAll("input"), ...form.querySelectorAll("select")];
const filters = () => Object.fromEntries(fields.map(({ name, value }) => [name, value]));
let matching = [];

function showMore() {
  const shown = $("cases").childElementCount;
  $("cases").append(...matching.slice(shown, shown + PAGE_SIZE).map(caseItem));
  $("more").hidden = shown + PAGE_SIZE >= matching.length;
}

function applyFilters() {
  const { text, status, backend, operator, dataType } = filters();
  const words = text.toLowerCase().split(" ").filter(Boolean);
  matching = results.filter(
    (result) =>
      (!status || (status === "failing" ? result.bad : result.status === status)) &&
      (!backend || result.backend === backend) &&
      (!operator || result.operators.includes(operator)) &&
      (!dataType || result.dataType === dataType) &&
      words.every((word) => result.name.toLowerCase().includes(word)),
  );
  $("count").textContent = `${matching.length} of ${results.length} results`;
  $("cases").replaceChildren();
  showMore();
}

function setFilters(query) {
  const values = new URLSearchParams(query);
  for (const field of fields) field.value = values.get(field.name) ?? "";
  form.dispatchEvent(new Event("input"));
}

function driveFilters() {
  const choices = {
    status: ["failing", ...about.statuses],
    backend: about.backends,
    operator: operators,
    dataType: dataTypes,
  };
  for (const [name, values] of Object.entries(choices)) {
    form.elements[name].append(
      new Option("any", ""),
      ...values.map((value) => new Option(value, value)),
    );
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    applyFilters();
    history.replaceState(null, "", `#${new URLSearchParams(filters())}`);
  });
  $("more").addEventListener("click", showMore);
  addEventListener("hashchange", () => setFilters(location.hash.slice(1)));
  setFilters(location.hash.slice(1) || (results.some(({ bad }) => bad) ? "status=failing" : ""));
}

showHeading();
showMatrix();
driveMatrix();
driveFilters();
