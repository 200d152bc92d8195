// The list of examples. Its state lives in the address, so that links, reloading and Back all work.
// Text only ever reaches the page as text nodes.
const $ = (id) => document.getElementById(id);
const { columns, systems, subsets, passages, examples } = JSON.parse($("data").textContent);
const CONTROLS = ["search", "verdict", "subset", "sort"], PAGE = 50;
const shown = (answer) => answer.text || answer.facts?.join(", ") || "(no answer)";
const lowered = passages.map(([title, text]) => `${title}\n${text}`.toLowerCase());
for (const example of examples) {
  example.lowered = [example.id, example.question, ...example.gold, ...example.answers.map(shown)].join("\n").toLowerCase();
}
let matches = [], words = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function figure(caption, ...children) {
  return element("figure", "", element("figcaption", "", caption), ...children);
}

// As `marks.segments` does for the cards that have pictures. Offsets count code points.
function paragraph([title, text], marks) {
  const characters = Array.from(text), made = element("p", "", ...(title ? [element("b", "", title), "  "] : []));
  const cuts = [...new Set([0, characters.length, ...marks.flatMap(([, start, end]) => [start, end])])].sort((a, b) => a - b);
  cuts.slice(1).forEach((end, place) => {
    const start = cuts[place], piece = characters.slice(start, end).join("");
    const kinds = marks.filter((mark) => mark[1] <= start && start < mark[2]).map((mark) => mark[3]);
    made.append(kinds.length ? element("mark", kinds.join(" "), piece) : piece);
  });
  made.dir = "auto";
  return made;
}

function card(example, answer, system) {
  const list = element("dl", ""), kinds = answer.marks.map((mark) => mark[3]);
  const entry = (name, text, kind, ...more) => text && list.append(
    element("dt", "", name), element("dd", "", element("span", kinds.includes(kind) ? kind : "", text), ...more));
  entry("System", system);
  entry("Question", example.question);
  if (!answer.factsOnly) {
    entry("Answer", answer.text || "(no answer)", "given", " ", element("small", "", `p = ${answer.probability.toPrecision(2)}`));
    entry("Gold", example.gold.join("  |  "), "gold");
  }
  entry("Facts", answer.facts?.join(",  "), "chosen");
  entry("Gold facts", example.facts?.join(",  "), "support");
  const made = element("div", "qz-card", list);
  const own = example.passages.map((number, place) => paragraph(passages[number], answer.marks.filter((mark) => mark[0] === place)));
  if (own.length) made.append(figure("Passage", ...own));
  if (answer.ranking.length > 1) {
    const rows = answer.ranking.map(([text, probability]) => {
      const bar = element("i", "");
      bar.style.width = `${100 * probability / (answer.ranking[0][1] || 1)}%`;
      return element("tr", "", ...[bar, probability.toFixed(2), text || "(no answer)"].map((cell) => element("td", "", cell)));
    });
    made.append(element("div", "qz-side", figure("Ranked answers", element("table", "", ...rows))));
  }
  return made;
}

function highlight(root) {
  if (!words.length) return;
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|")})`, "i");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((node) => !node.parentElement.closest("dt, figcaption, small"))) {
    node.replaceWith(...node.data.split(pattern).map((piece, place) => (place % 2 ? element("span", "hit", piece) : piece)));
  }
}

function fill(details, example) {
  const pictured = $(`card-${example.row}`)?.content.cloneNode(true).children;
  const cards = pictured ? [...pictured] : example.answers.map((answer, place) => card(example, answer, systems[place]));
  const link = Object.assign(element("a", "link", `Link to example ${example.id}`), { href: `#${new URLSearchParams({ id: example.id })}` });
  details.append(...cards, link);
  cards.forEach(highlight);
}

function showMore() {
  const list = $("examples"), before = list.children.length;
  for (const example of matches.slice(before, before + PAGE)) {
    const opening = example.question || passages[example.passages[0]]?.[1].slice(0, 160) || example.id;
    const score = example.verdict === "not scored" ? "–" : String(example.score);
    const cells = [score, opening, ...example.answers.map(shown), example.gold.join(" | ") || "(no answer)"].map((text, place) => {
      const cell = element("span", place ? "" : example.verdict.split(/[ :]/)[0], text);
      cell.dataset.column = columns[place];
      if (place) highlight(cell);
      return cell;
    });
    const details = element("details", "", element("summary", "", ...cells));
    details.addEventListener("toggle", () => fill(details, example), { once: true });
    list.append(details);
  }
  $("more").hidden = list.children.length >= matches.length;
  return list.children[before];
}

function showAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const name of CONTROLS) $(name).value = state.get(name) ?? "";
  const { search, verdict, subset, sort } = Object.fromEntries(CONTROLS.map((name) => [name, $(name).value]));
  words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const inPassage = words.map((word) => lowered.map((text) => text.includes(word)));
  matches = examples.filter((e) => (state.has("id") ? e.id === state.get("id") : (!verdict || e.verdict === verdict)
    && (!subset || e.subsets.includes(subsets.indexOf(subset)))
    && words.every((word, place) => e.lowered.includes(word) || e.passages.some((number) => inPassage[place][number]))));
  const inQuestion = (e) => words.filter((word) => e.lowered.includes(word)).length;
  const sign = { confident: 1, unsure: -1 }[sort] ?? 0;
  matches.sort((a, b) => sign * (b.answers[0].probability - a.answers[0].probability) || inQuestion(b) - inQuestion(a));
  $("count").replaceChildren(`${matches.length.toLocaleString("en")} of ${examples.length.toLocaleString("en")} `);
  if (state.has("id")) $("count").append(Object.assign(element("a", "", "Show all"), { href: "#search=" }));
  $("examples").replaceChildren();
  const first = showMore();
  if (first && (state.has("id") || !location.hash)) first.open = true;
}

function addressFromControls() {
  return `#${new URLSearchParams(CONTROLS.map((name) => [name, $(name).value]).filter(([name, value]) => value || name === "search"))}`;
}

function goToAddress() {
  showAddress();
  if (location.hash && !CONTROLS.includes(document.activeElement.id)) $("list").scrollIntoView();
}

$("search").addEventListener("input", () => {
  history.replaceState(null, "", addressFromControls());
  showAddress();
});
for (const name of CONTROLS.slice(1)) $(name).addEventListener("change", () => (location.hash = addressFromControls()));
$("more").addEventListener("click", () => showMore().querySelector("summary").focus());
addEventListener("hashchange", goToAddress);
goToAddress();
