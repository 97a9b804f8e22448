// The Spelling tab: an input for the speller, and the log's most frequent misspellings.

import { getJson, ignoreNotFound } from "./api.js";
import {
  createCard,
  createElement,
  createEmptyState,
  createMatchLink,
  createTable,
  formatCommand,
  formatCount,
  formatNumber,
  formatPercent,
  loadContent,
  markDifferences,
} from "./dom.js";

const DEBOUNCE_MILLISECONDS = 150;

/** Return the content of the Spelling tab for the URL parameters `params`. */
export async function renderSpellingTab(params, signal) {
  const { prefix, misspellings, queries } = await getJson("overview", { days: 1 }, signal);
  if (!queries && !(await getJson("spell", { q: "ads" }, signal).catch(ignoreNotFound))) {
    return createEmptyState(
      "No spelling has been learned yet",
      "The speller learns from the mistakes and the corrections in your query log. Until then, queries are matched as typed.",
      formatCommand("learn spelling queries.csv", prefix),
    );
  }
  return createElement(
    "div.spelling",
    renderSpeller(misspellings[0]?.query ?? ""),
    renderMisspellings(misspellings, queries),
  );
}

function renderSpeller(example) {
  const input = createElement("input", {
    "aria-label": "Query to spell",
    value: example,
    required: "",
    spellcheck: false,
  });
  const output = createElement("div.suggestion", { role: "status" });
  const spellQuery = () =>
    loadContent(
      output,
      async (signal) => input.value.trim() && renderSuggestion(await getJson("spell", { q: input.value }, signal)),
    );
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(spellQuery, DEBOUNCE_MILLISECONDS);
  });
  spellQuery();
  return createCard("Try the speller", createElement("div.input-row", input), output);
}

function renderSuggestion({ query, suggestion, confidence, runners_up: alternatives = [] }) {
  const rows = alternatives.map((alternative) => [
    createElement("bdi", alternative.text),
    formatPercent(alternative.confidence),
  ]);
  return [
    createElement("p.spelled", { dir: "auto" }, markDifferences(suggestion, query, "ins")),
    createElement(
      "p.muted",
      `${suggestion === query ? "Left as typed" : "Corrected"}, ${formatPercent(confidence)} sure. `,
      createMatchLink({ query }, "See its ads"),
    ),
    rows.length > 0 && createTable([["Runners-up"], ["Chance", "number"]], rows),
  ];
}

function renderMisspellings(misspellings, queries) {
  const rows = misspellings.map(({ query, suggestion, confidence, count }) => [
    createMatchLink({ query }, markDifferences(query, suggestion, "del")),
    createElement("bdi", markDifferences(suggestion, query, "ins")),
    formatPercent(confidence),
    formatNumber(count),
  ]);
  const headings = [["Typed"], ["Meant"], ["Sure", "number"], ["Searches", "number"]];
  const emptyMessage = createElement(
    "p.muted",
    `The speller changes none of the log's ${formatCount(queries, "query", "queries")}.`,
  );
  return createCard("The commonest misspellings", rows.length ? createTable(headings, rows) : emptyMessage);
}
