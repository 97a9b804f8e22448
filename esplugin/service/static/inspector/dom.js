// DOM components. Strings only become text nodes, so text from an advertiser or a user is never parsed as markup.

/** Return an element for `tag.class`, with optional attributes and children: `("p.muted", {title}, "text", [node])`. */
export function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return setChildren(element, children);
}

/** Replace the children of `element`, flattening arrays and omitting falsy values. Return `element`. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const getFractionOptions = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });
export const formatNumber = (value, decimals = 0) => value.toLocaleString("en", getFractionOptions(decimals));
export const formatMoney = (value) =>
  value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 });
export const formatPercent = (fraction, decimals = 0) =>
  fraction === null ? "–" : `${formatNumber(100 * fraction, decimals)}%`;
export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

/** Return an element that CSS scales by `--fraction`, which is clamped to the range 0 to 1. */
export function createScaledElement(selector, fraction, ...children) {
  const element = createElement(selector, ...children);
  element.style.setProperty("--fraction", Math.min(1, Math.max(0, fraction || 0)));
  return element;
}

export const createBar = (fraction) => createElement("span.bar", createScaledElement("i", fraction));
export const createCard = (title, ...children) => createElement("section.card", createElement("h2", title), children);
export const createChip = (text, tone = "plain") => createElement(`span.chip.${tone}`, text);
export const createNotice = (tone, ...children) => createElement(`div.notice.${tone}`, children);

/** Return a link that runs a match with `params`. */
export const createMatchLink = (params, ...children) =>
  createElement("a", { href: `#match?${new URLSearchParams(params)}` }, children);

/** Return a table. Each heading is `[text, class]`, and the class also applies to the column's cells. */
export function createTable(headings, rows) {
  const createCell = (tag, content, column) =>
    createElement([tag, headings[column][1]].filter(Boolean).join("."), content);
  const head = createElement(
    "tr",
    headings.map(([text], column) => createCell("th", text, column)),
  );
  const body = rows.map((row) =>
    createElement(
      "tr",
      row.map((content, column) => createCell("td", content, column)),
    ),
  );
  return createElement("table", createElement("thead", head), createElement("tbody", body));
}

/** Return the nodes of `text`, with each span in backticks as a `code` element. */
export const renderInlineCode = (text) =>
  text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? createElement("code", part) : part));

/** Return the placeholder for a view with no data, with the optional command that produces the data. */
export function createEmptyState(title, description, commandLine) {
  return createElement(
    "div.card.empty",
    createElement("h2", title),
    createElement("p.muted", renderInlineCode(description)),
    commandLine && createElement("pre", createElement("code", commandLine)),
  );
}

export const formatCommand = (args, prefix) => `esplugin ${args}${prefix === "esplugin" ? "" : ` --prefix ${prefix}`}`;

/** Return the words of `text`, wrapping in `tag` those that are absent from `otherText`. */
export function markDifferences(text, otherText, tag) {
  const otherWords = new Set(otherText.toLowerCase().split(/\s+/));
  return text
    .split(/(\s+)/)
    .map((word) => (!word.trim() || otherWords.has(word.toLowerCase()) ? word : createElement(tag, word)));
}

/** Send `text` to screen readers. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

const controllersByTarget = new WeakMap();

/** Fill `target` with the result of `render(signal)`, or its error. A later call for the same target aborts it. */
export async function loadContent(target, render) {
  controllersByTarget.get(target)?.abort();
  const controller = new AbortController();
  controllersByTarget.set(target, controller);
  target.setAttribute("aria-busy", "true");
  const renderError = (error) =>
    error.name !== "AbortError" &&
    createElement("div.notice.danger", { role: "alert" }, createElement("span", renderInlineCode(error.message)));
  const content = await render(controller.signal).catch(renderError);
  if (controller.signal.aborted) return;
  setChildren(target, content).removeAttribute("aria-busy");
}

/** Return a search box that hides the `items` whose `data-words` don't contain its value. */
export function createSearchBox(items, label) {
  const input = createElement("input", { type: "search", "aria-label": label, placeholder: label });
  const count = createElement("span.muted", { role: "status" });
  input.addEventListener("input", () => {
    const searchText = input.value.trim().toLowerCase();
    for (const item of items) item.hidden = !item.dataset.words.toLowerCase().includes(searchText);
    count.textContent = searchText && `${items.filter((item) => !item.hidden).length} of ${items.length}`;
  });
  return createElement("div.search-box", input, count);
}
