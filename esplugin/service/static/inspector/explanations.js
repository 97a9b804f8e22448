// Explanations for any ad by its id, and for the most relevant ads that were not shown.

import { renderBreakdown } from "./ad.js";
import { postJson } from "./api.js";
import { announce, createCard, createChip, createElement, formatMoney, loadContent } from "./dom.js";

const NEAR_MISS_COUNT = 4;
/** Near misses are retrieved by a match of the maximum size, with every optional rule disabled. */
const UNRESTRICTED_OPTIONS = { size: 100, per_advertiser: 100, floor: 0, reserve: 0, topic_only: true, log: false };

export const OUTCOMES = {
  shown: ["Shown", "success"],
  ineligible: ["Ineligible", "danger"],
  no_overlap: ["No words in common", "plain"],
  below_floor: ["Under the floor", "plain"],
  below_reserve: ["Under the reserve", "warn"],
  outside_window: ["Not a candidate", "plain"],
  family: ["Family already shown", "warn"],
  cap: ["Advertiser's cap", "warn"],
  outranked: ["Outranked", "warn"],
};

/** Return a card that explains the near misses of `decision`, with a form to explain any other ad. */
export function renderExplanations(request, decision, explainAd, signal) {
  const idInput = createElement("input", {
    "aria-label": "Ad id",
    placeholder: "Any ad's id",
    list: "ads",
    required: "",
    spellcheck: false,
  });
  const form = createElement("form.input-row", { autocomplete: "off" }, idInput, createElement("button", "Explain"));
  const requestedResults = createElement("div.explanations");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    loadContent(requestedResults, async () => {
      const explanation = await explainAd(idInput.value.trim());
      announce(explanation.summary);
      return Object.assign(renderExplanation(explanation.id, explanation), { open: true });
    });
  });

  const nearMissResults = createElement("div.explanations.pending");
  loadContent(nearMissResults, async () => {
    const unrestricted = await postJson("match", { ...request, ...UNRESTRICTED_OPTIONS }, signal);
    const unshownAds = unrestricted.ads.filter((ad) => !decision.ads.some((shown) => shown.id === ad.id));
    const ads = unshownAds.sort((a, b) => b.relevance - a.relevance).slice(0, NEAR_MISS_COUNT);
    const explanations = await Promise.all(ads.map(async (ad) => renderExplanation(ad.title, await explainAd(ad.id))));
    if (explanations.length) explanations[0].open = true;
    return explanations.length > 0 && [createElement("h3", "The nearest that didn't show"), explanations];
  });
  return createCard("Why not this ad?", form, requestedResults, nearMissResults);
}

function renderExplanation(title, explanation) {
  const otherFailedChecks = explanation.failed_checks.slice(1).map((check) => check.replaceAll("_", " "));
  const bidAdvice = explanation.winning_bid
    ? [
        "It bids ",
        formatMoney(explanation.bid),
        ", and would show with ",
        createElement("strong", formatMoney(explanation.winning_bid)),
        ".",
      ]
    : !explanation.place && "No bid would change that.";
  return createElement(
    "details.explanation",
    createElement("summary", createElement("bdi", title), createChip(...OUTCOMES[explanation.outcome])),
    createElement(
      "p",
      explanation.summary,
      otherFailedChecks.length > 0 && ` It also fails: ${otherFailedChecks.join(", ")}.`,
      " ",
      bidAdvice,
    ),
    renderBreakdown(explanation),
  );
}
