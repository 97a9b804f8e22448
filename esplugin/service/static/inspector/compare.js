// Every ranker's ads for one request, side by side.

import { postJson } from "./api.js";
import { announce, createBar, createChip, createElement, formatMoney, formatNumber } from "./dom.js";
import { REASONS } from "./reasons.js";

const RANKERS = [
  ["hybrid", "Hybrid", "Words and meaning; the default"],
  ["bm25", "BM25", "Words alone"],
  ["lm", "Language model", "Words alone"],
  ["tfidf", "TF-IDF", "Words alone"],
];

/** Run `request` with each ranker, and return one column of ads for each. */
export async function renderComparison(request, signal) {
  const decisions = await Promise.all(
    RANKERS.map(([ranker]) => postJson("match", { ...request, ranker, log: false }, signal)),
  );
  const hybridIds = decisions[0].ads.map((ad) => ad.id);
  const columns = decisions.map((decision, rankerIndex) => {
    const [, name, description] = RANKERS[rankerIndex];
    const ads = decision.ads.map((ad, index) =>
      renderRow(ad, index, rankerIndex > 0 && renderRankChange(hybridIds.indexOf(ad.id), index)),
    );
    const content = ads.length
      ? createElement("ol", ads)
      : createElement("p.muted.none", `${REASONS[decision.reason].title}.`);
    return createElement(
      "section.card.ranker",
      createElement("header", createElement("h2", name), createElement("p.muted", description)),
      content,
    );
  });
  announce("The rankers are side by side");
  const { corrected } = decisions[0];
  const grid = createElement("div.rankers", columns);
  grid.style.setProperty("--rows", 1 + Math.max(1, ...decisions.map((decision) => decision.ads.length)));
  return [
    corrected &&
      createElement(
        "div.notice.correction",
        createElement("span", "Showing ads for ", createElement("strong", corrected)),
      ),
    grid,
    createElement(
      "p.muted",
      "Ads are in the auction's order, by relevance times bid. Each ranker has its own scale and floor.",
    ),
  ];
}

function renderRankChange(hybridIndex, index) {
  if (hybridIndex < 0) return createChip("Not in hybrid", "warn");
  return hybridIndex !== index && createChip(`Hybrid's no. ${hybridIndex + 1}`);
}

function renderRow(ad, index, note) {
  const formula = `${formatNumber(ad.relevance, 2)} × ${formatMoney(ad.bid)}`;
  const relevance = createElement("p.relevance", { title: "Relevance × bid" }, createBar(ad.relevance), formula);
  return createElement(
    "li",
    createElement("span.rank", `${index + 1}`),
    createElement("div", createElement("bdi", ad.title), relevance, note),
  );
}
