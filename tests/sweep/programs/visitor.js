// Uses a sweep's page as a reader would, and then replaces it with what was seen, as JSON.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (elements) => [...elements].map((element) => element.textContent);
  const listed = () => texts(all("#points tbody td:first-child"));
  const seen = {
    title: texts(all("h1"))[0],
    front: all("#pareto circle.front").length,
    best: texts(all("#best"))[0],
    goals: all("#pareto .goal").length,
    roofs: all("#roofline .roof").length,
    lost: all("svg").filter((plot) => plot.outerHTML.includes("NaN")).length,
    heat: all("#heat tr").slice(1).map((row) => texts(row.querySelectorAll("td"))),
    cells: texts(all("#points td")),
    strays: all("img, b").length + all("script").length - 3,
    first: listed()[0],
    command: texts(all("#chosen code"))[0],
    rings: all("#pareto circle.chosen").length,
  };
  all("#points th button").find((button) => button.textContent === "cycles").click();
  seen.byCycles = listed();
  const firstKey = all("#values select")[0];
  firstKey.selectedIndex = firstKey.length - 1;
  firstKey.dispatchEvent(new Event("change"));
  seen.withLastValue = listed();
  all("#points tbody td")[0].click();
  seen.clicked = texts(all("#chosen code"))[0];
  document.body.textContent = JSON.stringify(seen);
}
