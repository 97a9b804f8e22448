// The Match tab: the ads for a request, and the explanation of their ranking. It never logs a decision.

import { renderAdCard } from "./ad.js";
import { getJson, ignoreNotFound, postJson } from "./api.js";
import { renderComparison } from "./compare.js";
import {
  announce,
  createCard,
  createElement,
  createEmptyState,
  createMatchLink,
  createNotice,
  formatCommand,
  formatCount,
  markDifferences,
} from "./dom.js";
import { renderPageAnalysis } from "./page-analysis.js";
import { REASONS } from "./reasons.js";
import { buildUrlParams, fillSuggestions, loadRequestFromUrl } from "./request.js";
import { renderExplanations } from "./explanations.js";

const SUGGESTION_COUNT = 6;
let hasSuggestions = false;

/** Return the content of the Match tab for the URL parameters `params`. */
export async function renderMatchTab(params, signal) {
  const request = loadRequestFromUrl(params);
  if (!request) return renderWelcome(await fetchOverview(signal));
  if (!hasSuggestions) fetchOverview(signal).catch(() => {}); // The match below reports any error.
  if (request.ranker === "all") return renderComparison(request, signal);

  const decision = await postJson("match", { ...request, log: false }, signal);
  announce(decision.reason ? REASONS[decision.reason].title : `${formatCount(decision.ads.length, "ad")} matched`);
  if (decision.reason === "engine_unavailable") return renderNoFill(decision.reason);
  const explainAd = (ad) => postJson("explain", { ...request, ad }, signal);
  const ads = decision.ads.map((ad, index) => renderAdCard(ad, index + 1, () => explainAd(ad.id)));
  const matchResults = [
    decision.corrected && renderCorrection(decision),
    ads.length ? createElement("ol.ads", ads) : renderNoFill(decision.reason),
  ];
  const explanations = renderExplanations(request, decision, explainAd, signal);
  const [left, right] = request.query
    ? [matchResults, explanations]
    : [[matchResults, explanations], renderPageAnalysis(request, signal)];
  return createElement("div.columns", createElement("div.stack", left), createElement("div.stack", right));
}

async function fetchOverview(signal) {
  const overview = await getJson("overview", { days: 1 }, signal);
  fillSuggestions(overview, (overview.users && (await getJson("segments", {}, signal).catch(ignoreNotFound))) || []);
  hasSuggestions = true;
  return overview;
}

function renderCorrection({ typed, corrected }) {
  return createNotice(
    "correction",
    createElement("span", "Showing ads for ", createElement("strong", markDifferences(corrected, typed, "ins"))),
    createMatchLink(buildUrlParams({ as_typed: "on" }), "Match ", createElement("bdi", `“${typed}”`), " as typed"),
  );
}

function renderNoFill(reason) {
  return createEmptyState(REASONS[reason].title, REASONS[reason].advice);
}

function renderWelcome({ prefix, ads, pages, common_queries: commonQueries, misspellings }) {
  if (!ads.count) {
    return createEmptyState(
      "No ads are indexed yet",
      "Index a file of ads, then come back to this tab. For a first look, `esplugin demo` loads a sample.",
      formatCommand("index ads ads.csv", prefix),
    );
  }
  const renderLinks = (items) =>
    createElement(
      "ul.links",
      items.slice(0, SUGGESTION_COUNT).map((item) => createElement("li", item)),
    );
  const createQueryLink = (query) => createMatchLink(buildUrlParams({ query }), query);
  const typos = misspellings.slice(0, SUGGESTION_COUNT / 3).map((misspelling) => misspelling.query);
  const queries = [
    ...commonQueries.slice(0, SUGGESTION_COUNT - typos.length),
    ...typos,
    ...ads.examples.map((ad) => ad.title),
  ];
  return [
    createElement(
      "div.welcome",
      createElement("h2", "See which ads a request gets, and why"),
      createElement(
        "p.muted",
        `${formatCount(ads.count, "ad")} and ${formatCount(pages.count, "page")} are indexed under `,
        createElement("code", prefix),
        ". Nothing you try here is logged or charged.",
      ),
    ),
    createElement(
      "div.grid",
      createCard("Try a query", renderLinks([...new Set(queries)].map(createQueryLink))),
      createCard(
        "Try a page",
        pages.count
          ? renderLinks(
              pages.examples.map((page) => createMatchLink(buildUrlParams({ page: page.id }), page.title || page.id)),
            )
          : [
              createElement("p.muted", "None is indexed. Choose Text to paste one, or run:"),
              createElement("pre", formatCommand("index pages pages.jsonl", prefix)),
            ],
      ),
    ),
  ];
}
