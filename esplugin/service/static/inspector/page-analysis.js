// A page's analysis: its sentences by stance, its top terms, and its negative terms.

import { postJson } from "./api.js";
import { createCard, createChip, createElement, createNotice, loadContent } from "./dom.js";

const STANCES = { intention: "Intention", positive: "Positive", negative: "Negative" };
export const STAGES = {
  intention: "Matched by what its author wants.",
  positive: "Matched by what its author likes.",
  neutral: "Matched by its topic.",
  interests: "Matched by its author's other pages.",
  category: "Matched by its category.",
};

/** Return a card that loads the profile of the request's page or text. */
export function renderPageAnalysis({ page, text, topic_only: topicOnly }, signal) {
  const content = createElement("div.analysis.pending");
  loadContent(content, async () => renderProfile(await postJson("profile", { page, text }, signal), topicOnly));
  return createCard("How the page reads", content);
}

function renderProfile(profile, topicOnly) {
  const terms = Object.keys(profile.terms).sort((a, b) => profile.terms[b] - profile.terms[a]);
  const createChips = (words, tone) => words.map((word) => createChip(word, tone));
  return [
    profile.sensitive
      ? createNotice("danger", "It is sensitive, so it gets no ads.")
      : createElement("p", STAGES[profile.stage]),
    topicOnly && createNotice("plain", "“Topic only” sets this reading aside."),
    renderSection(
      "Its own terms",
      createChips(
        terms.filter((term) => !profile.expansion.includes(term)),
        "accent",
      ),
    ),
    renderSection("Terms learned from the ads", createChips(profile.expansion, "plain")),
    renderSection("Complains about, so gets no ads for", createChips(profile.avoid, "danger")),
    renderSection("Category", createChips(profile.category ? [profile.category] : [], "plain")),
    renderSentences(profile.sentences),
  ];
}

const renderSection = (title, items) =>
  items.length > 0 && createElement("div", createElement("h3", title), createElement("p.chips", items));

function renderSentences(sentences) {
  const legend = Object.entries(STANCES).map(([stance, name]) =>
    createElement(`mark.${stance}`, `${name} ${sentences.filter((sentence) => sentence.stance === stance).length}`),
  );
  // Underline styles distinguish the stances without colour, and a hidden label does so for screen readers.
  const markedSentences = sentences.map(({ text, stance }) => [
    stance in STANCES
      ? createElement(
          `mark.${stance}`,
          { title: STANCES[stance] },
          createElement("span.visually-hidden", `${stance}: `),
          text,
        )
      : text,
    /[\p{L}\p{N}]$/u.test(text) ? createElement("br") : " ", // A sentence with no final punctuation is a heading.
  ]);
  return createElement(
    "div",
    createElement("h3", "Sentences, by stance"),
    createElement("p.stances", legend),
    createElement("p.sentences", { dir: "auto" }, markedSentences),
  );
}
