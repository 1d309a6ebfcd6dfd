// The page's parts, from the table in its data.

const PAGE_ROWS = 100;
const MORE_IS_BETTER = ["fps", "ideal_fps", "share_of_copy", "clock_mhz"];
/** A heat map with more columns than this shows only colours. */
const NUMBERED_COLUMNS = 8;
const SHARES = ["area", "footprint", "share_of_copy"];

const find = (selector) => document.querySelector(selector);
const { study, best, goal, table } = JSON.parse(find("#data").textContent);
const named = (name) => table.columns.find((column) => column.name === name);
const [keys, figures] = ["key", "figure"].map((kind) => table.columns.filter((column) => column.kind === kind));
const [ids, statuses, onFront] = ["id", "status", "pareto"].map((name) => named(name).cells);
const rows = ids.map((_, row) => row);

const collator = new Intl.Collator("en", { numeric: true });
const inOrder = (a, b) => Number(a) - Number(b) || collator.compare(a, b);
const pairs = (settings) => settings.map(([key, value]) => `${key}=${value}`).join(" ");
const labelOf = (row) =>
  pairs(keys.map((key) => [key.name, key.cells[row]]).filter(([, value]) => value)) || "the defaults";
const kindOf = (row) => (statuses[row] !== "ok" ? "unsound" : onFront[row] === "true" ? "front" : "sound");
const meetsGoal = (row) => statuses[row] === "ok" && named("meets_goal").cells[row] === "true";
const markOf = (row, x, y) => ({
  x,
  y,
  kind: kindOf(row),
  label: labelOf(row),
  isChosen: row === chosen,
  choose: () => choose(row),
});
const valuesOf = (key) => [...new Set(key.cells)].sort(inOrder);
const faultsOf = (row) => ["reason", "flags"].map((name) => named(name)?.cells[row]).filter(Boolean);

/** The row of the selected point, or -1, and what has to be drawn again when it changes. */
let chosen = ids.indexOf(best);
const followers = [];

function choose(row) {
  chosen = row;
  followers.forEach((draw) => draw());
}

/** Draws now, and whenever another point is selected. */
function follow(draw) {
  followers.push(draw);
  draw();
}

/** A figure, or a key's value as a number; NaN where there is none. */
function numberAt(column, row) {
  const cell = column?.cells[row];
  return cell ? Number(column.kind === "figure" ? cell[0] : cell) : NaN;
}

function figureText(column, value) {
  return SHARES.includes(column.name) ? `${number(100 * value)}%` : number(value);
}

/** Fills a menu with `columns`, starts at the first of `preferred` that it has, and gives its reader. */
function menu(selector, columns, preferred, redraw) {
  const select = find(selector);
  select.append(...columns.map((column) => html("option", {}, column.name)));
  const positions = preferred.map((name) => columns.findIndex((column) => column.name === name));
  select.selectedIndex = positions.find((position) => position >= 0) ?? 0;
  select.addEventListener("change", redraw);
  return () => columns[select.selectedIndex];
}

function heading() {
  const { width, height, layers } = study.size;
  const places = [study.board, study.device].filter(Boolean).join(" and ");
  document.title = `${study.design} at ${[width, height, layers].filter(Boolean).join("×")} on ${places}`;
  find("#title").textContent = document.title;
  const count = (status) => `${number(statuses.filter((own) => own === status).length)} ${status}`;
  const counts = [...new Set(statuses)].map(count);
  const caps = Object.entries(study.caps).map(([name, share]) => `${titleOf(name)} ${number(100 * share)}%`);
  const notes = [
    `${number(rows.length)} points: ${counts.join(", ") || "none yet"}.`,
    `The target is ${[study.target, pairs(Object.entries(study.fixed))].filter(Boolean).join(", with ")}.`,
    caps.length ? `A point is oversized above these shares: ${caps.join(", ")}.` : "",
    study.yardstick ? `Errors are against ${pairs(Object.entries(study.yardstick))}.` : "",
  ];
  find("#summary").textContent = notes.join(" ");
  const row = ids.indexOf(best);
  if (row < 0) return find("#best").append(goal ? `No point has ${goal}.` : "");
  const [seconds, evidence] = named("seconds").cells[row];
  const time = `${number(seconds * 1e3)} ms, ${number(1 / seconds)} frames/s, ${evidence}`;
  find("#best").append(
    goal ? `The best for ${goal}: ` : "Fastest: ",
    html("strong", {}, labelOf(row)),
    `, at ${time}.`,
  );
}

/** The command that generates the kernels of a point. */
function commandFor(row) {
  const quoted = (word) => (/^[\w=.,:+/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const { width, height, layers } = study.size;
  const place = study.board
    ? ["--board", study.board, "--size", [width, height, layers].filter(Boolean).join("x")]
    : [];
  const varied = keys.map((key) => [key.name.replace(/^set:/, ""), key.cells[row]]).filter(([, value]) => value);
  const settings = [...Object.entries(study.fixed), ...varied].flatMap((pair) => ["--set", pair.join("=")]);
  return ["gen", study.design, "--target", study.target, ...place, ...settings, "--out", "kernels"].map(quoted).join(
    " ",
  );
}

function selection() {
  const shown = ["fps", "share_of_copy", "luts", "flip_flops", "block_rams", "dsps", "rms_error"].map(named);
  follow(() => {
    if (chosen < 0) return find("#chosen-name").replaceChildren("Click a dot, a cell or a row to see that point.");
    const faults = faultsOf(chosen).join("; ");
    const state = statuses[chosen] === "ok" ? faults : `It is ${statuses[chosen]}: ${faults}`;
    const hint = ids[chosen] === best ? "This is the best point. Click a dot, a cell or a row to see another." : "";
    find("#chosen-name").replaceChildren("Selected: ", html("strong", {}, labelOf(chosen)), `. ${state || hint}`);
    const figure = (column) => {
      const [value, evidence] = column.cells[chosen];
      return html(
        "span",
        { class: evidence, title: evidence },
        `${titleOf(column.name)}: ${figureText(column, value)}`,
      );
    };
    find("#chosen-figures").replaceChildren(...shown.filter((column) => column?.cells[chosen]).map(figure));
    find("#chosen code").textContent = commandFor(chosen);
  });
  follow(() => find("#chosen-use").hidden = chosen < 0 || statuses[chosen] === "invalid");
}

function pareto() {
  const isNumeric = (key) => key.cells.some((cell) => cell && Number.isFinite(Number(cell)));
  const choices = [...figures, ...keys.filter(isNumeric)];
  const across = menu("#pareto-x", choices, ["footprint", "area", "rms_error", ...keys.map((key) => key.name)], draw);
  const up = menu("#pareto-y", choices, [named("area") ? "rms_error" : "fps", "fps"], draw);
  const isShare = (column) => column?.kind === "figure" && SHARES.includes(column.name);
  const plotted = (column, row) => numberAt(column, row) * (isShare(column) ? 100 : 1);
  const title = (column) => (isShare(column) ? `${titleOf(column.name)}, %` : titleOf(column?.name));
  function draw() {
    const marks = rows.map((row) => markOf(row, plotted(across(), row), plotted(up(), row)));
    const underlay = (x, y) => [...staircase(marks, x, y), ...goalLines(marks, x, y)];
    find("#pareto figure").replaceChildren(scatter(marks, [across(), up()].map(title), { underlay }));
  }
  /** A line across the points where an axis has a goal, if there are points on both sides of it. */
  function goalLines(marks, x, y) {
    const [xs, ys] = ["x", "y"].map((axis) => marks.map((mark) => mark[axis]).filter((at) => at < Number.MAX_VALUE));
    const line = (column, values, ends) => {
      const bound = column?.kind === "figure" ? study.goal[column.name] : undefined;
      if (!(bound >= least(values) && bound <= most(values))) return [];
      const corners = ends(bound).map(([a, b]) => [x.at(a), y.at(b)]);
      return [
        svg("path", { class: "goal", d: `M${corners.join("L")}` }),
        svg("text", { x: (corners[0][0] + corners[1][0]) / 2 + 4, y: (corners[0][1] + corners[1][1]) / 2 - 5 }, "goal"),
      ];
    };
    return [
      ...line(across(), xs, (bound) => [[bound, least(ys)], [bound, most(ys)]]),
      ...line(up(), ys, (bound) => [[least(xs), bound], [most(xs), bound]]),
    ];
  }
  /** The best that can be had of one figure for so much of the other. */
  function staircase(marks, x, y) {
    if (across().kind !== "figure" || up().kind !== "figure") return [];
    const [xSign, ySign] = [across(), up()].map((column) => (MORE_IS_BETTER.includes(column.name) ? -1 : 1));
    const front = marks.filter((mark) => mark.kind === "front" && mark.x + mark.y < Number.MAX_VALUE);
    front.sort((a, b) => xSign * (a.x - b.x) || ySign * (a.y - b.y));
    const steps = [];
    for (const mark of front) {
      if (steps.length === 0 || ySign * mark.y < ySign * steps.at(-1).y) steps.push(mark);
    }
    const moves = steps.map((mark, index) => `${index ? "H" : "M"}${x.at(mark.x)}${index ? "V" : " "}${y.at(mark.y)}`);
    return [svg("path", { class: "steps", d: moves.join("") })];
  }
  follow(draw);
}

function roofline() {
  const [operations, bytes, fps, ideal] = ["operations", "bytes", "fps", "ideal_fps"].map(named);
  const giga = (rate, row) => (numberAt(operations, row) * numberAt(rate, row)) / 1e9;
  const rated = rows.filter((row) => statuses[row] === "ok" && giga(fps, row) > 0);
  // A design with stream ports moves no bytes in memory, so it is under no roof.
  const sound = rated.filter((row) => numberAt(bytes, row) > 0);
  if (sound.length === 0 && rated.length > 0) return find("#roofline").remove();
  const marks = () => sound.map((row) => markOf(row, numberAt(operations, row) / numberAt(bytes, row), giga(fps, row)));
  const roofs = Object.entries(study.roofs);
  const peak = most(sound.map((row) => giga(ideal, row) || 0)) || Infinity;
  const xs = marks().map((mark) => mark.x);
  const ridges = Number.isFinite(peak) ? roofs.map(([, rate]) => peak / rate) : [];
  const [left, right] = [least([...xs, ...ridges]) / 6, most([...xs, ...ridges]) * 4];
  const height = (rate, x) => Math.min(rate * x, peak);
  const span = roofs.flatMap(([, rate]) => [left, right].map((x) => ({ x, y: height(rate, x) })));
  const underlay = (x, y) => [
    ...roofs.flatMap(([name, rate]) => {
      const corners = [left, Math.min(peak / rate, right), right].map((at) => [x.at(at), y.at(height(rate, at))]);
      const [[x0, y0], [x1, y1]] = corners;
      const transform = `translate(${x0} ${y0}) rotate(${(Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI})`;
      return [
        svg("path", { class: "roof", d: `M${corners.join("L")}` }),
        svg("text", { transform, x: 4, y: -5 }, `${name}, ${number(rate)} GB/s`),
      ];
    }),
    ...(Number.isFinite(peak)
      ? [
        svg(
          "text",
          { x: x.at(right), y: y.at(peak) - 5, "text-anchor": "end" },
          "the fastest point, if it never waited",
        ),
      ]
      : []),
  ];
  const labels = ["Operations for each byte of memory traffic", "10⁹ operations a second"];
  follow(() => find("#roofline figure").replaceChildren(scatter(marks(), labels, { span, underlay, isLog: true })));
}

function heatMap() {
  find("#heat").hidden = keys.length < 2 || figures.length === 0;
  if (find("#heat").hidden) return;
  const shown = menu("#heat-figure", figures, ["rms_error", "fps"], draw);
  const down = menu("#heat-y", keys, [keys[0].name], draw);
  const across = menu("#heat-x", keys, [keys[1].name], draw);
  function draw() {
    const sign = MORE_IS_BETTER.includes(shown().name) ? 1 : -1;
    const merit = (row) => (statuses[row] === "ok" ? sign * numberAt(shown(), row) : NaN);
    const winners = new Map();
    for (const row of rows) {
      const cell = JSON.stringify([down().cells[row], across().cells[row]]);
      const rival = merit(winners.get(cell));
      if (Number.isNaN(rival) || merit(row) > rival) winners.set(cell, row);
    }
    const values = [...winners.values()].map((row) => sign * merit(row)).filter((value) => value < Number.MAX_VALUE);
    const shade = scale(values, sign > 0 ? 0 : 1, sign > 0 ? 1 : 0);
    const [ys, xs] = [down(), across()].map(valuesOf);
    const isWide = xs.length > NUMBERED_COLUMNS;
    const cell = (row) => {
      if (row === undefined) return html("td", {});
      if (Number.isNaN(merit(row))) return html("td", { "data-row": row, title: named("reason").cells[row] }, "–");
      const value = numberAt(shown(), row);
      const lightness = 96 - 62 * Math.max(shade.at(value), 0);
      const style = `background: hsl(212 62% ${lightness}%); color: ${lightness < 56 ? "#fff" : "#111"}`;
      const text = figureText(shown(), value);
      return html("td", { style, "data-row": row, title: `${labelOf(row)}\n${text}` }, isWide ? "" : text);
    };
    const stride = Math.ceil(xs.length / NUMBERED_COLUMNS);
    const label = (x, at) => (at % stride ? [] : html("th", { colspan: Math.min(stride, xs.length - at) }, x));
    const head = html("tr", {}, html("th", {}, `${down().name} \\ ${across().name}`), xs.flatMap(label));
    const body = ys.map((y) =>
      html("tr", {}, html("th", {}, y), xs.map((x) => cell(winners.get(JSON.stringify([y, x])))))
    );
    const ends = [least(values), most(values)].map((value) => figureText(shown(), value));
    const key = values.length ? `From ${ends.join(" to ")}. Darker is better.` : "";
    find("#heat figure").replaceChildren(
      html("table", { class: isWide ? "wide" : "" }, head, body),
      html("p", {}, key),
    );
  }
  draw();
}

function points() {
  const columns = table.columns.filter((column) =>
    !["pareto", "meets_goal", "evidence", "seconds"].includes(column.name)
  );
  const filters = [
    { name: "all points", keeps: () => true },
    { name: "the Pareto front", keeps: (row) => kindOf(row) === "front" },
    ...(goal ? [{ name: "those that meet the goal", keeps: meetsGoal }] : []),
    ...[...new Set(statuses)].map((name) => ({ name, keeps: (row) => statuses[row] === name })),
  ];
  let order = { column: named("fps") ?? columns[0], sign: -1 };
  let first = 0;
  const turnTo = (row) => {
    first = row;
    draw();
  };
  const filter = menu("#shown", filters, [], () => turnTo(0));
  const wanted = keys.map((key) => {
    const select = html("select", {}, ["any", ...valuesOf(key)].map((value) => html("option", {}, value)));
    const values = [undefined, ...valuesOf(key)];
    select.addEventListener("change", () => turnTo(0));
    find("#values").append(html("label", {}, `${key.name} `, select));
    return (row) => select.selectedIndex === 0 || key.cells[row] === values[select.selectedIndex];
  });
  find("#previous").addEventListener("click", () => turnTo(first - PAGE_ROWS));
  find("#next").addEventListener("click", () => turnTo(first + PAGE_ROWS));
  const kinds = new Set(figures.flatMap((column) => column.cells.filter(Boolean).map((cell) => cell[1])));
  find("#marks").append(...[...kinds].map((kind) => html("span", { class: kind }, kind)));

  /** Sound points come first by any figure, the front among equals, and empty cells last. */
  function compare(a, b) {
    const { column, sign } = order;
    const [x, y] = [column.cells[a], column.cells[b]];
    if (!x || !y) return !x - !y;
    if (column.kind !== "figure") return sign * inOrder(x, y);
    return (statuses[a] !== "ok") - (statuses[b] !== "ok") || sign * (x[0] - y[0]) ||
      (onFront[b] === "true") - (onFront[a] === "true");
  }
  function header(column) {
    const button = html("button", { type: "button", title: meaningOf(column.name) }, column.name);
    const isSorted = order.column === column;
    button.addEventListener("click", () => {
      order = { column, sign: isSorted ? -order.sign : MORE_IS_BETTER.includes(column.name) ? -1 : 1 };
      turnTo(0);
    });
    const direction = !isSorted ? "none" : order.sign > 0 ? "ascending" : "descending";
    return html("th", { class: column.kind, "aria-sort": direction }, button);
  }
  function cell(column, row) {
    const content = column.cells[row];
    if (column.name === "status") {
      const why = faultsOf(row);
      return html("td", { class: why.length ? "text noted" : "text", title: why.join("; ") }, content);
    }
    if (column.kind !== "figure" || !content) return html("td", { class: column.kind }, content ?? "");
    return html("td", { class: content[1], title: content[1] }, figureText(column, content[0]));
  }
  function draw() {
    const kept = rows.filter(filter().keeps).filter((row) => wanted.every((keeps) => keeps(row))).sort(compare);
    const page = kept.slice(first, first + PAGE_ROWS);
    const line = (row) =>
      html("tr", { class: kindOf(row), "data-row": row }, columns.map((column) => cell(column, row)));
    find("#points thead").replaceChildren(html("tr", {}, columns.map(header)));
    find("#points tbody").replaceChildren(...page.map(line));
    const [from, to, all] = [Math.min(first + 1, kept.length), first + page.length, kept.length].map(number);
    find("#range").textContent = `${from} to ${to} of ${all}.`;
    markChosen();
    find("#previous").disabled = first === 0;
    find("#next").disabled = first + PAGE_ROWS >= kept.length;
  }
  function markChosen() {
    for (const line of find("#points tbody").rows) line.classList.toggle("chosen", Number(line.dataset.row) === chosen);
  }
  followers.push(markChosen);
  draw();
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest?.("[data-row]")?.dataset.row;
  if (row) choose(Number(row));
});
heading();
selection();
pareto();
roofline();
heatMap();
points();
