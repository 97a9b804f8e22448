// The Categories tab: page and ad counts by category, which reveal gaps in the inventory.

import { getJson } from "./api.js";
import {
  createChip,
  createElement,
  createEmptyState,
  createMatchLink,
  createNotice,
  createScaledElement,
  createSearchBox,
  formatCommand,
  formatCount,
  formatNumber,
} from "./dom.js";

/** Return the content of the Categories tab for the URL parameters `params`. */
export async function renderCategoriesTab(params, signal) {
  const overview = await getJson("overview", { days: 1 }, signal);
  const learnCommand = formatCommand("learn categories", overview.prefix);
  if (!overview.categories.length) {
    return createEmptyState(
      "No categories yet",
      "Give some of your pages a category, and index them. The other pages and the ads can then be labelled from those.",
      learnCommand,
    );
  }
  const getMaxCount = (recordType) => Math.max(...overview.categories.map((category) => category[recordType].count));
  const scale = { pages: getMaxCount("pages"), ads: getMaxCount("ads") };
  const rows = overview.categories.map((category) => renderRow(category, scale));
  const hasPredictions = overview.pages.predicted + overview.ads.predicted > 0;
  return [
    !hasPredictions &&
      createNotice(
        "plain",
        createElement(
          "span",
          "These are the categories that you gave. To label what has none, run ",
          createElement("code", learnCommand),
        ),
      ),
    createElement(
      "section.card",
      createElement(
        "div.toolbar",
        createSearchBox(rows, "Find a category"),
        createElement("p.legend", createElement("span", "Given"), createElement("span.predicted", "Predicted")),
      ),
      createElement(
        "div.category.head",
        { "aria-hidden": true },
        createElement("span", "Category"),
        createElement("span", "Pages"),
        createElement("span", "Ads"),
      ),
      rows,
    ),
  ];
}

function renderRow({ name, pages, ads }, scale) {
  const createPageLink = (page) => createMatchLink({ page: page.id }, page.title || page.id);
  return createElement(
    "details.row",
    { "data-words": name },
    createElement(
      "summary.category",
      createElement("span.name", createElement("bdi", name), !ads.count && createChip("No ads", "warn")),
      renderCount(pages, scale.pages, "page"),
      renderCount(ads, scale.ads, "ad"),
    ),
    createElement(
      "div.members",
      renderExamples("Pages", pages, createPageLink),
      renderExamples("Ads", ads, (ad) => createElement("bdi", ad.title)),
    ),
  );
}

function renderCount({ count, predicted }, maxCount, noun) {
  const title = `${formatCount(count, noun)}, ${formatNumber(predicted)} predicted`;
  const stackedBar = createElement(
    "span.bar",
    createScaledElement("i", (count - predicted) / maxCount),
    createScaledElement("i.predicted", predicted / maxCount),
  );
  return createElement(
    "span.amount",
    { role: "img", "aria-label": title, title },
    createElement("span", formatNumber(count)),
    stackedBar,
  );
}

function renderExamples(title, members, renderExample) {
  const remainingCount = members.count - members.examples.length;
  const items = members.examples.map((example) => createElement("li", renderExample(example)));
  const footer = items.length ? remainingCount > 0 && `and ${formatNumber(remainingCount)} more` : "None";
  return createElement(
    "div",
    createElement("h3", title),
    createElement("ul.plain", items, footer && createElement("li.muted", footer)),
  );
}
