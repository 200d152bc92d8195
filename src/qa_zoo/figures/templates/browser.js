// The examples' browser. Text only ever reaches the page through textContent.
const $ = (id) => document.getElementById(id);
const { rows, passages } = JSON.parse($("data").textContent);
const lowered = passages.map((text) => text.toLowerCase());
const examples = rows.map(([row, id, verdict, passage, ...cells]) => ({
  row, id, verdict, passage, cells, text: [id, ...cells.slice(1)].join("\n").toLowerCase(),
}));
const PAGE = 50;
let matches = [];

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function body({ row, id, passage }) {
  const pictured = $(`card-${row}`);
  if (pictured) return pictured.content.cloneNode(true);
  const card = element("div", "", "qz-card");
  card.append(element("small", `Example ${id}`), element("p", passages[passage]));
  return card;
}

function showMore() {
  const shown = $("examples").children.length;
  for (const example of matches.slice(shown, shown + PAGE)) {
    const details = element("details"), summary = element("summary");
    summary.append(...example.cells.map((cell, column) => element("span", cell, column ? "" : example.verdict.split(" ")[0])));
    details.append(summary);
    details.addEventListener("toggle", () => details.append(body(example)), { once: true });
    $("examples").append(details);
  }
  $("more").hidden = shown + PAGE >= matches.length;
}

function search() {
  const sought = $("search").value.trim().toLowerCase(), verdict = $("verdict").value;
  const inPassage = lowered.map((text) => text.includes(sought));
  matches = examples.filter((e) => (!verdict || e.verdict === verdict) && (e.text.includes(sought) || inPassage[e.passage]));
  $("count").textContent = `${matches.length.toLocaleString("en")} of ${examples.length.toLocaleString("en")}`;
  $("examples").replaceChildren();
  showMore();
}

$("search").addEventListener("input", search);
$("verdict").addEventListener("change", search);
$("more").addEventListener("click", showMore);
search();
$("examples").querySelector("details")?.setAttribute("open", "");
