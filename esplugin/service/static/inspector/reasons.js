// The text for each no-fill reason in `esplugin.serving.decision`.

export const REASONS = {
  no_candidates: {
    title: "No eligible ad was found",
    advice: "No ad that may show has any of its words. Filters, context, dates and negatives all rule ads out.",
  },
  below_floor: {
    title: "No ad is relevant enough",
    advice: "Every eligible ad is under the floor or bids under the reserve. An empty slot is better than a poor ad.",
  },
  sensitive_page: {
    title: "The page is sensitive",
    advice: "It is about death, disaster, violent crime or grave illness. Tick “Topic only” to see what it would get.",
  },
  engine_unavailable: {
    title: "The engine didn't answer in time",
    advice:
      "Visitors get no ads until it does. If it is only slow, or the text is long, raise the service's `--deadline`.",
  },
};
