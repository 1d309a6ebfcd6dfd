// Elements, numbers and scatter plots. Text only ever reaches the page as text nodes.

const SVG = "http://www.w3.org/2000/svg";
const PLOT = { width: 500, height: 350, left: 62, right: 486, top: 12, bottom: 304 };

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

function number(value) {
  if (value === Number.MAX_VALUE) return "∞";
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(2);
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", digits);
}

/** Maps `values` onto `from`..`to`, logarithmically if they span a factor of 20 or `isLog` says so. */
function scale(values, from, to, isLog) {
  const [low, high] = [least(values), most(values)];
  const logarithmic = low > 0 && (isLog || high / low > 20);
  const warp = logarithmic ? Math.log10 : (value) => value;
  const margin = (warp(high) - warp(low)) * 0.06 || Math.abs(warp(high)) * 0.1 || 1;
  const [start, end] = [warp(low) - margin, warp(high) + margin];
  const ticks = [];
  if (logarithmic) {
    const multiples = end - start > 2.5 ? [1] : [1, 2, 5];
    for (let power = Math.floor(start); power <= end; power += Math.ceil((end - start) / 8)) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
  } else {
    const decade = 10 ** Math.floor(Math.log10((end - start) / 6));
    const step = [1, 2, 5, 10].find((multiple) => (multiple * decade * 6) >= end - start) * decade;
    for (let count = 0; count < 8; count++) ticks.push((Math.ceil(start / step) + count) * step + 0);
  }
  return {
    at: (value) => from + ((warp(value) - start) / (end - start)) * (to - from),
    ticks: ticks.filter((tick) => warp(tick) >= start && warp(tick) <= end),
    range: [start, end].map((edge) => (logarithmic ? 10 ** edge : edge)),
  };
}

function frame(x, y, labels) {
  const { left, right, top, bottom } = PLOT;
  const tick = (value) =>
    Math.abs(value) >= 1e4
      ? value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 })
      : number(value);
  const middle = { "text-anchor": "middle" };
  return [
    ...x.ticks.flatMap((value) => [
      svg("path", { class: "grid", d: `M${x.at(value)} ${top}V${bottom}` }),
      svg("text", { x: x.at(value), y: bottom + 16, ...middle }, tick(value)),
    ]),
    ...y.ticks.flatMap((value) => [
      svg("path", { class: "grid", d: `M${left} ${y.at(value)}H${right}` }),
      svg("text", { x: left - 6, y: y.at(value) + 4, "text-anchor": "end" }, tick(value)),
    ]),
    svg("text", { x: (left + right) / 2, y: PLOT.height - 8, ...middle }, labels[0]),
    svg("text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, ...middle }, labels[1]),
  ];
}

/**
 * Plots `marks`, each {x, y, kind, label}. The axes also take in the `span`'s marks, which are not
 * drawn. `underlay` gets the two scales, and gives what goes beneath the marks. A mark that
 * `isChosen` gets a ring, and a click on one calls its `choose`.
 */
// deno-lint-ignore no-unused-vars
function scatter(marks, labels, { span = [], isLog = false, underlay = () => [] }) {
  const isDrawable = (mark) => [mark.x, mark.y].every((value) => Number.isFinite(value) && value < Number.MAX_VALUE);
  const drawable = marks.filter(isDrawable);
  if (drawable.length === 0) return html("p", {}, "No point has both figures.");
  const all = drawable.concat(span);
  const x = scale(all.map((mark) => mark.x), PLOT.left, PLOT.right, isLog);
  const y = scale(all.map((mark) => mark.y), PLOT.bottom, PLOT.top, isLog);
  // One circle stands for all of its kind that it would hide.
  const dots = ["unsound", "sound", "front"].flatMap((kind) => {
    const own = drawable.filter((mark) => mark.kind === kind);
    const spots = new Map(own.map((mark) => [[x.at(mark.x), y.at(mark.y)].map(Math.round).join(), mark]));
    return [...spots.values()].map((mark) => {
      const title = `${mark.label}\n${labels[0]} ${number(mark.x)}\n${labels[1]} ${number(mark.y)}`;
      const circle = { class: kind, cx: x.at(mark.x), cy: y.at(mark.y), r: kind === "front" ? 5 : 3.5 };
      const dot = svg("circle", circle, svg("title", {}, title));
      dot.addEventListener("click", mark.choose);
      return dot;
    });
  });
  const rings = drawable.filter((mark) => mark.isChosen)
    .map((mark) => svg("circle", { class: "chosen", cx: x.at(mark.x), cy: y.at(mark.y), r: 9 }));
  const attributes = { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": labels.join(" and ") };
  return svg("svg", attributes, frame(x, y, labels), underlay(x, y), dots, rings);
}
