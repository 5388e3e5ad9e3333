"use strict";
// Names come from inputs, so nothing here sets markup: every string becomes a text node.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const ROWS_AT_ONCE = 300;
const PLOT = { left: 52, right: 614, top: 10, bottom: 232 };

for (const target of data.targets) {
  target.figures = target.figures.map(([name, label, rises, main], at) => ({ name, label, rises, main, at }));
  target.shaders = target.shaders.map(([name, application, stage, before, after, detail]) =>
    ({ name, application, stage, before, after, detail, words: `${name} ${application} ${stage}`.toLowerCase() }));
}
const state = { target: null, figure: null, found: [], chosen: null, column: 4, descending: false, rows: ROWS_AT_ONCE };

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("plot").namespaceURI, tag), attributes, children);

function replace(id, children) {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
}

const number = value => value.toLocaleString("en-US");
const percent = (before, after) => (before === after ? 0 : (100 * (after - before)) / before);
const verdict = (figure, before, after) => (before === after ? "same" : after > before === figure.rises ? "helped" : "hurt");

function change(before, after) {
  if (before === after) return "·";
  if (before === 0) return "new";
  // As in the text report, an exact tie goes to the even digit, where toFixed would round it away from zero.
  const size = Math.abs(percent(before, after));
  return `${after > before ? "+" : "-"}${((size * 8) % 4 === 1 ? size - 0.001 : size).toFixed(2)}%`;
}

const cell = text => html("td", {}, text);
const changeCell = (figure, { before, after }) => html("td", { class: verdict(figure, before, after) }, change(before, after));
const sides = (shader, { at }) => ({ before: shader.before[at], after: shader.after[at] });
const sums = (totals, figure) => totals.figures[figure.name] ?? { before: 0, after: 0 };
const [LEFT, RIGHT] = data.before === "Mesa" ? ["Mesa", "shirr"] : ["Before", "After"];

function table(id, heads, rows) {
  const head = heads.map(title => (typeof title === "string" ? html("th", {}, title) : title));
  replace(id, [html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows)]);
}

function showTotals() {
  const { figures, summary: { all, affected, applications } } = state.target;
  byId("affected").textContent = `${number(affected.shaders)} of ${number(all.shaders)} shaders affected`;
  table("totals", ["", LEFT, RIGHT, "Change", "In affected", "Helped", "Hurt"], figures.map(figure => {
    const total = sums(all, figure);
    return html("tr", {}, cell(figure.label), cell(number(total.before)), cell(number(total.after)),
      changeCell(figure, total), changeCell(figure, sums(affected, figure)),
      cell(number(total.helped)), cell(number(total.hurt)));
  }));
  const main = figures.filter(figure => figure.main);
  table("applications", ["", "Shaders", ...main.map(figure => figure.label)],
    Object.entries(applications).map(([name, totals]) => html("tr", {}, cell(name), cell(number(totals.shaders)),
      main.map(figure => changeCell(figure, sums(totals, figure))))));
}

// The numbers 1, 2, 5, 10, 20 and so on, by their place in that row.
const round = place => [1, 2, 5][((place % 3) + 3) % 3] * 10 ** Math.floor(place / 3);
function placeAbove(value) {
  let place = -9;
  while (round(place) < value) place++;
  return place;
}

function showPlot() {
  const { figure, target, found, chosen } = state;
  // The first figure is instructions.
  const size = shader => Math.max(1, shader.before[0]);
  const height = shader => percent(shader.before[figure.at], shader.after[figure.at]);
  const extent = values => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  const [smallest, largest] = extent(target.shaders.map(size));
  const [lowest, highest] = extent([-0.1, 0.1, ...target.shaders.map(height).filter(Number.isFinite)]);

  const [first, last] = [placeAbove(smallest) - 1, placeAbove(largest * 1.01)];
  const step = round(placeAbove((highest - lowest) / 6));
  const [floor, ceiling] = [Math.floor(lowest / step), Math.ceil(highest / step)];
  const x = value => PLOT.left + ((PLOT.right - PLOT.left) * Math.log(value / round(first))) / Math.log(round(last) / round(first));
  // A figure that was zero has no percentage, and goes on the top edge.
  const y = value => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (Math.min(value / step, ceiling) - floor)) / (ceiling - floor);

  const parts = [svg("text", { x: (PLOT.left + PLOT.right) / 2, y: PLOT.bottom + 33, "text-anchor": "middle" }, `Instructions (${LEFT})`)];
  for (let place = first; place <= last; place++) {
    const at = x(round(place));
    parts.push(svg("line", { x1: at, x2: at, y1: PLOT.top, y2: PLOT.bottom }),
      svg("text", { x: at, y: PLOT.bottom + 16, "text-anchor": "middle" }, number(round(place))));
  }
  for (let level = floor; level <= ceiling; level++) {
    const at = y(level * step);
    parts.push(svg("line", { x1: PLOT.left, x2: PLOT.right, y1: at, y2: at, class: level === 0 ? "zero" : null }),
      svg("text", { x: PLOT.left - 7, y: at + 4, "text-anchor": "end" }, `${level > 0 ? "+" : ""}${number(level * step)}%`));
  }
  // Of the shaders that fall on one spot only one is drawn, which keeps a large run quick.
  const spots = new Map();
  for (const shader of found) spots.set(`${Math.round(x(size(shader)) / 2)} ${Math.round(y(height(shader)) / 2)}`, shader);
  for (const shader of [...[...spots.values()].filter(shader => shader !== chosen), ...found.filter(shader => shader === chosen)]) {
    const { before, after } = sides(shader, figure);
    parts.push(svg("circle", {
      cx: x(size(shader)), cy: y(height(shader)), r: shader === chosen ? 6 : found.length > 1000 ? 2 : 4,
      class: verdict(figure, before, after) + (shader === chosen ? " chosen" : ""), onclick: () => choose(shader),
    }, svg("title", {}, `${shader.name}: ${before} → ${after} (${change(before, after)})`)));
  }
  replace("plot", parts);
}

const COLUMNS = [
  ["Name", shader => shader.name],
  ["Application", shader => shader.application],
  [LEFT, shader => shader.before[state.figure.at]],
  [RIGHT, shader => shader.after[state.figure.at]],
  ["Change", shader => percent(shader.before[state.figure.at], shader.after[state.figure.at])],
];

function findShaders() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [key, sign] = [COLUMNS[state.column][1], state.descending ? -1 : 1];
  state.found = state.target.shaders.filter(shader => words.every(word => shader.words.includes(word)));
  state.found.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
  state.rows = ROWS_AT_ONCE;
  showShaders();
  showPlot();
}

function showShaders() {
  const { found, figure, chosen } = state;
  const heads = COLUMNS.map(([title], column) => {
    const order = column !== state.column ? null : state.descending ? "descending" : "ascending";
    const onclick = () => {
      Object.assign(state, { column, descending: order === "ascending" });
      findShaders();
    };
    return html("th", { "aria-sort": order }, html("button", { onclick }, title));
  });
  table("shaders", heads, found.slice(0, state.rows).map(shader => {
    const pair = sides(shader, figure);
    const row = html("tr", {
      class: shader === chosen ? "chosen" : null, tabindex: 0, title: shader.name,
      onclick: () => choose(shader), onkeydown: event => event.key === "Enter" && choose(shader),
    }, cell(shader.name), cell(shader.application), cell(number(pair.before)), cell(number(pair.after)), changeCell(figure, pair));
    return Object.assign(row, { shader });
  }));
  byId("found").textContent = `${number(found.length)}, by ${figure.label}`;
  byId("more").hidden = found.length <= state.rows;
}

function choose(shader) {
  state.chosen = shader;
  for (const row of byId("shaders").tBodies[0].rows) row.classList.toggle("chosen", row.shader === shader);
  showPlot();
  replace("chosen", [shader.name, html("small", {}, `${shader.application}, ${shader.stage}`)]);
  const moved = state.target.figures.filter(({ at, main }) => main && shader.before[at] !== shader.after[at]);
  replace("changes", moved.map(figure => {
    const { before, after } = sides(shader, figure);
    return html("span", { class: verdict(figure, before, after) }, `${figure.label} ${before} → ${after}`);
  }));
  byId("explanation").parentNode.hidden = !shader.detail?.explanation;
  for (const part of ["before", "after", "explanation"]) {
    const result = shader.detail?.[part] ?? { Err: "This page does not hold it. Raise --details to include this shader." };
    Object.assign(byId(part), { textContent: result.Ok ?? result.Err, className: "Ok" in result ? "" : "absent" });
  }
}

function showTarget(target) {
  Object.assign(state, { target, figure: target.figures[0], chosen: null });
  replace("targets", data.targets.map(one =>
    html("button", { "aria-pressed": one === target, onclick: () => showTarget(one) }, one.name)));
  replace("figure", target.figures.map(figure => html("option", {}, figure.label)));
  showTotals();
  findShaders();
  choose(state.found[0] ?? target.shaders[0]);
}

byId("sides").textContent = `${data.before} → ${data.after}`;
[byId("left").textContent, byId("right").textContent] = [LEFT, RIGHT];
const omitted = data.left_out.length ? [`the totals leave out ${number(data.left_out.length)} of the shaders, named at the end`] : [];
replace("warnings", [...data.warnings, ...omitted].map(warning => html("li", {}, warning)));
byId("left-out").hidden = !data.left_out.length;
byId("left-out").querySelector("pre").textContent =
  data.left_out.map(({ name, reason, error }) => `${name}: ${reason}${error ? `: ${error}` : ""}`).join("\n");

byId("search").oninput = findShaders;
byId("figure").onchange = () => {
  state.figure = state.target.figures[byId("figure").selectedIndex];
  findShaders();
};
byId("more").onclick = () => {
  state.rows *= 2;
  showShaders();
};
if (data.targets.length) showTarget(data.targets[0]);
else document.querySelector("main").hidden = true;
