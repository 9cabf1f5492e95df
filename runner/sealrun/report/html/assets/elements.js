// Builds elements and reads the page's data. Data only ever becomes text nodes, never markup.

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index-data").textContent);
const columns = new Map(index.columns);
const places = new Map(index.episodes.map((episode, place) => [episode.id, place]));
const MARKS = { passed: "✓", failed: "✕", answered: "●", error: "!", pending: "…", skipped: "–" };

let parsedTranscripts;
const transcriptData = () => (parsedTranscripts ??= JSON.parse(byId("transcript-data").textContent));
const textOf = (number) => (number === null ? "" : transcriptData().texts[number]);

// The name may carry classes, as in "p.note". Children that are null or false are left out.
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) made.append(child);
  }
  return made;
}

const withProperties = Object.assign;

function fragment(view, query) {
  const text = new URLSearchParams(query).toString().replaceAll("%2F", "/");
  return `#${view}${text && "?"}${text}`;
}

function transcriptLink(place, name, ...children) {
  const href = fragment("transcript", { episode: index.episodes[place].id });
  return withProperties(element(name, children), { href });
}

function figure(value) {
  if (value === null) return "no value";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

function marked(status, words) {
  const mark = withProperties(element("span.mark", MARKS[status]), { ariaHidden: "true" });
  return element(`span.status.${status}`, mark, words);
}
