// The grid of episodes: one row for each set of paired episodes, drawn a page at a time.

const PAGE = 30;
const form = byId("filters");
const grid = { query: null, rows: [], drawn: 0, matching: new Set(), column: null };
const varying = ["profile", "task", "repetition"].filter(
  (name) => name === "task" || new Set(index.episodes.map((episode) => episode[name])).size > 1,
);
const present = (row) => row.filter((place) => place !== null);

function setUpFilters() {
  const distinct = (name) => [...new Set(index.rows.flatMap(present).map((p) => index.episodes[p][name]))];
  const choices = { arm: index.arms, show: [...columns.keys()] };
  for (const name of ["status", "task", "profile"]) choices[name] = distinct(name);
  for (const [name, values] of Object.entries(choices)) {
    for (const value of values) form.elements[name].add(new Option(value, value));
    form.elements[name].parentElement.hidden = values.length < 2 && name !== "show";
  }
  form.elements.kind.parentElement.hidden = !index.episodes.some((episode) => episode.setup);
  form.elements.disagree.parentElement.hidden = index.arms.length < 2;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", filtersChanged);
  byId("more").addEventListener("click", () => drawRows(PAGE * 10)?.querySelector("a").focus());
  const labels = [...varying, ...index.arms];
  byId("grid").tHead.append(element("tr", labels.map((name) => withProperties(element("th", name), { scope: "col" }))));
  byId("browser").hidden = false;
}

function filtersChanged(event) {
  const { name, type, checked, value } = event.target;
  const query = new URLSearchParams(grid.query);
  const wasTyping = name === "text" && query.has("text");
  const chosen = type === "checkbox" ? (checked ? "yes" : "") : value;
  if (chosen || name === "show") query.set(name, chosen);
  else query.delete(name);
  // One entry in the history for a search, and not one for each letter.
  history[wasTyping ? "replaceState" : "pushState"](null, "", fragment("episodes", query));
  showGrid(query);
}

// Searches each distinct text once, since episodes share most of theirs.
function searcher(words) {
  const wanted = words.toLowerCase();
  const hits = transcriptData().texts.map((text) => text.toLowerCase().includes(wanted));
  return (place) => {
    const { id, outcome } = index.episodes[place];
    const recorded = transcriptData().episodes[place];
    return `${id} ${outcome} ${recorded.detail ?? ""}`.toLowerCase().includes(wanted) || textsOf(recorded).some((n) => hits[n]);
  };
}

function textsOf(recorded) {
  const ofCall = (call) => [
    [call.prompt, call.response, call.stderr],
    call.events.map(([, text, output]) => [text, output]),
    [call.diff, call.home].map((diff) => diff?.paths.map((path) => path.patch) ?? []),
    call.checks.map((check) => check.streams),
  ];
  return recorded.calls.map(ofCall).flat(Infinity);
}

function showGrid(query) {
  if (grid.query === query.toString()) return;
  grid.query = query.toString();
  const set = /^\d+$/.test(query.get("set")) ? index.sets[query.get("set")] : undefined;
  const members = set && new Set(set[1]);
  const kind = query.get("kind") ?? (set ? "all" : "scored");
  const show = query.get("show") ?? index.show ?? "";
  const values = { ...Object.fromEntries(query), kind, show: columns.has(show) ? show : "" };
  for (const field of form.elements) {
    if (field.type === "checkbox") field.checked = query.has(field.name);
    else if (field.value !== (values[field.name] ?? "")) field.value = values[field.name] ?? "";
  }
  grid.column = columns.get(show) ?? null;
  const found = query.get("text") ? searcher(query.get("text")) : () => true;
  const matches = (place) => {
    const episode = index.episodes[place];
    return (
      (!members || members.has(place)) &&
      (kind === "all" || episode.setup === (kind === "setup")) &&
      ["arm", "status", "task", "profile"].every((name) => !query.has(name) || episode[name] === query.get(name)) &&
      found(place)
    );
  };
  // An error or an unfinished episode has no outcome to disagree with.
  const ended = (row) => present(row).filter((p) => !["error", "pending", "skipped"].includes(index.episodes[p].status));
  const differs = (row) => new Set(ended(row).map((p) => `${index.episodes[p].status} ${grid.column?.[p]}`)).size > 1;
  const candidates = query.has("disagree") ? index.rows.filter(differs) : index.rows;
  grid.matching = new Set(candidates.flatMap(present).filter(matches));
  grid.rows = candidates.filter((row) => row.some((place) => grid.matching.has(place)));
  grid.drawn = 0;
  byId("grid").tBodies[0].replaceChildren();
  drawRows(PAGE);
  describeGrid(set?.[0], show);
}

function describeGrid(title, show) {
  const numbers = [...grid.matching].map((place) => grid.column?.[place] ?? null).filter((v) => v !== null && typeof v !== "string");
  const sum = numbers.reduce((a, b) => a + Number(b), 0);
  const parts = [
    element("strong", counted(grid.matching.size, "episode")),
    title ? `: ${title}. ` : ". ",
    numbers.length > 0 && `Sum of ${show}: ${figure(sum)}. `,
    grid.query !== "" && withProperties(element("a", "Clear the filters"), { href: "#episodes?" }),
  ];
  byId("found").replaceChildren(element("span", parts));
}

// Returns the first of the new rows.
function drawRows(count) {
  const made = grid.rows.slice(grid.drawn, grid.drawn + count).map(gridRow);
  byId("grid").tBodies[0].append(...made);
  grid.drawn += made.length;
  byId("more").hidden = grid.drawn === grid.rows.length;
  byId("more").textContent = `Show more (${counted(grid.rows.length - grid.drawn, "row")} left)`;
  return made[0];
}

function gridRow(row) {
  const first = index.episodes[present(row)[0]];
  const label = (name) => element("th", String(first[name]), name === "task" && first.setup && element("span.quiet", " setup"));
  return element("tr", varying.map((name) => withProperties(label(name), { scope: "row" })), row.map(gridCell));
}

function gridCell(place) {
  if (place === null) return element("td");
  const { status, outcome } = index.episodes[place];
  const value = grid.column && element("span.value", figure(grid.column[place]));
  const link = transcriptLink(place, "a", marked(status, outcome), " ", value);
  // An episode that the filters leave out stays in its row, faint, as the other half of the pair.
  return element(grid.matching.has(place) ? "td.match" : "td.partner", link);
}
