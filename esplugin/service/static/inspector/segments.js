// The Segments tab: each segment's size, queries and ads, with links that match as one of its members.

import { getJson, ignoreNotFound } from "./api.js";
import {
  createBar,
  createChip,
  createElement,
  createEmptyState,
  createMatchLink,
  createSearchBox,
  formatCommand,
  formatCount,
  formatPercent,
} from "./dom.js";

const MAX_EXAMPLE_COUNT = 5;

/** Return the content of the Segments tab for the URL parameters `params`. */
export async function renderSegmentsTab(params, signal) {
  const [segmentList, overview] = await Promise.all([
    getJson("segments", {}, signal).catch(ignoreNotFound),
    getJson("overview", { days: 1 }, signal),
  ]);
  if (!segmentList?.length) {
    return createEmptyState(
      "No segments yet",
      "They are learned from a log of users' queries and clicks. With no file named, the service's own events are used.",
      formatCommand("learn segments events.csv", overview.prefix),
    );
  }
  const cards = segmentList.map((segment) => renderSegmentCard(segment, segmentList[0].size, overview));
  const total = `${formatCount(segmentList.length, "segment")} of ${formatCount(overview.users, "user")}`;
  return [
    createElement("div.toolbar", createSearchBox(cards, "Find a segment"), createElement("span.muted", total)),
    createElement("div.segments", cards),
  ];
}

function renderSegmentCard(segment, maxSize, overview) {
  const user = overview.segment_users[segment.id];
  const memberParams = user ? { user } : {};
  const queries = segment.top_queries
    .slice(0, MAX_EXAMPLE_COUNT)
    .map((query) => createMatchLink({ query, ...memberParams }, createChip(query, "accent")));
  const ads = segment.top_ads.slice(0, MAX_EXAMPLE_COUNT).map((ad) => createElement("li", createElement("code", ad)));
  const size = `${formatCount(segment.size, "user")}, ${formatPercent(segment.size / overview.users)} of all`;
  return createElement(
    "section.card.segment",
    { "data-words": [segment.id, segment.label, ...segment.top_queries, ...segment.top_words].join(" ") },
    createElement(
      "header",
      createElement("h2", { dir: "auto" }, segment.label),
      createElement("p.details", createElement("span", size), createElement("code", segment.id)),
      createBar(segment.size / maxSize),
    ),
    queries.length > 0 && createElement("div", createElement("h3", "Search for"), createElement("p.chips", queries)),
    ads.length > 0 && createElement("div", createElement("h3", "Click on"), createElement("ul.plain", ads)),
    user && createMatchLink(memberParams, "Match as a member, ", createElement("bdi", user)),
  );
}
