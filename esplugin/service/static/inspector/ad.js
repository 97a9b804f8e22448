// An ad's card, with the components of its score.

import { createChip, createElement, createScaledElement, formatMoney, formatNumber, loadContent } from "./dom.js";

/** Return the card of `ad`. Its score components load asynchronously from `explainAd()`. */
export function renderAdCard(ad, position, explainAd) {
  const components = createElement("div.pending");
  loadContent(components, async () => renderBreakdown(await explainAd()));
  const details = [ad.advertiser, ad.price, ad.category].filter(Boolean).map((fact) => createElement("bdi", fact));
  return createElement(
    "li.card.ad",
    createElement("span.rank", { title: "Place" }, `${position}`),
    createElement(
      "div.creative",
      createElement("h2", { dir: "auto" }, ad.title),
      createElement("p.details", details, createElement("code", ad.id)),
      ad.body && createElement("p.body", { dir: "auto" }, ad.body),
    ),
    createElement(
      "dl.formula",
      renderTerm("Relevance", formatNumber(ad.relevance, 2)),
      renderTerm("Bid", formatMoney(ad.bid), ".times"),
      renderTerm("Score", formatNumber(ad.score, 2), ".equals"),
      renderTerm(
        "A click costs",
        ad.second_price < 0.01 ? formatMoney(ad.second_price) : formatNumber(ad.second_price, 2),
        ".cost",
      ),
    ),
    components,
  );
}

const renderTerm = (name, value, classSuffix = "") =>
  createElement(`div${classSuffix}`, createElement("dt", name), createElement("dd", value));

/** Return the components of `explanation` that affected the relevance. */
export function renderBreakdown(explanation) {
  const floorMarker =
    explanation.floor > 0 &&
    createScaledElement("b", explanation.floor, { title: `The floor is ${explanation.floor}` });
  const components = [
    renderMeter("Words", explanation.overlap, "How well the words match, on the ranker's own scale"),
    explanation.similarity !== null && renderMeter("Meaning", explanation.similarity, "The cosine of the two vectors"),
    explanation.agreement > 0 &&
      renderMeter("Category", explanation.agreement, "How far the ad's category agrees with the page's"),
    explanation.confidence < 1 &&
      renderMeter("Confidence", explanation.confidence, "Under 1 where even the nearest ad is far off"),
    renderMeter(
      floorMarker ? `Relevance, floor ${explanation.floor}` : "Relevance",
      explanation.relevance,
      "From 0 to 1",
      floorMarker,
      ".total",
    ),
  ];
  const hasLift = explanation.lift !== 1 && explanation.outcome !== "below_floor"; // Not applied below the floor.
  const notes = [
    explanation.keyword && createChip(["Keyword ", createElement("code", explanation.keyword)]),
    hasLift &&
      createChip(
        `This user's segments: odds × ${formatNumber(explanation.lift, 2)}`,
        explanation.lift > 1 ? "success" : "warn",
      ),
  ].filter(Boolean);
  return [createElement("dl.meters", components), notes.length > 0 && createElement("p.chips", notes)];
}

function renderMeter(name, value, title, marker, classSuffix = "") {
  const meterBar = createElement("span.bar", createScaledElement("i", value), marker);
  return createElement(
    `div${classSuffix}`,
    { title },
    createElement("dt", name),
    createElement("dd", createElement("span", formatNumber(value, 2)), meterBar),
  );
}
