// The Traffic tab: fill rate, click rate, and the unfilled requests.

import { getJson } from "./api.js";
import {
  createBar,
  createCard,
  createElement,
  createEmptyState,
  createMatchLink,
  createScaledElement,
  createTable,
  formatCount,
  formatNumber,
  formatPercent,
} from "./dom.js";
import { REASONS } from "./reasons.js";

const periodSwitch = document.querySelector("#traffic-tab .switch");
periodSwitch.addEventListener("change", ({ target }) => (location.hash = `#traffic?days=${target.value}`));

/** Return the content of the Traffic tab for the URL parameters `params`. */
export async function renderTrafficTab(params, signal) {
  const days = params.get("days") ?? "14";
  for (const radio of periodSwitch.querySelectorAll("input")) radio.checked = radio.value === days;
  const overview = await getJson("overview", { days }, signal);
  const totals = overview.traffic;
  if (!totals.requests && !totals.impressions) {
    return createEmptyState(
      `No traffic in the last ${days} days`,
      "Each match that your site asks for is counted here, and so are the impressions and clicks that it reports to /events.",
      `curl ${new URL("match", location)} --json '{"query": "coffee grinder"}'`,
    );
  }
  const daily = Object.entries(overview.daily);
  const reasons = Object.entries(overview.reasons);
  return [
    createElement(
      "dl.figures",
      renderFigure(
        "Requests",
        formatNumber(totals.requests),
        `${formatNumber(totals.requests - totals.filled)} got no ad`,
      ),
      renderFigure("Fill rate", formatPercent(totals.fill_rate, 1), `${formatNumber(totals.filled)} got ads`),
      renderFigure(
        "Click rate",
        formatPercent(totals.click_rate, 2),
        `${formatNumber(totals.clicks)} of ${formatCount(totals.impressions, "impression")}`,
      ),
      renderFigure(
        "Spend",
        formatNumber(totals.spend, 2),
        totals.clicks ? `${formatNumber(totals.spend / totals.clicks, 2)} a click` : "No clicks",
      ),
    ),
    createElement(
      "div.grid",
      renderChart("Fill rate", daily, (day) => day.fill_rate),
      renderChart("Click rate", daily, (day) => day.click_rate),
    ),
    createElement(
      "div.grid",
      renderRanking("Queries that found no ad", "Query", overview.unfilled_queries, (query) =>
        createMatchLink({ query }, query),
      ),
      createElement(
        "div.stack",
        renderRanking("Why slots stayed empty", "Reason", reasons, (reason) => REASONS[reason]?.title ?? reason),
        renderRanking("Pages that got no ad", "Page", overview.unfilled_pages, (page) =>
          createMatchLink({ page }, page),
        ),
      ),
    ),
    renderDailyTable(daily),
  ];
}

const renderFigure = (name, value, note) =>
  createElement("div.card", createElement("dt", name), createElement("dd", value), createElement("dd.muted", note));
const formatDay = (day) =>
  new Date(day).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

function renderChart(title, daily, getRate) {
  const maxRate = Math.max(...daily.map(([, day]) => getRate(day)));
  const axisMax =
    [0.002, 0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.5, 1].find((step) => step >= maxRate) ?? Math.ceil(maxRate);
  const columns = daily.map(([name, day]) =>
    createElement(
      "span",
      { "data-tip": `${formatDay(name)}: ${formatPercent(getRate(day), 1)}` },
      createScaledElement("i", getRate(day) / axisMax),
    ),
  );
  return createCard(
    `${title} by day`,
    createElement(
      "div.chart",
      {
        role: "img",
        "aria-label": `${title} by day, at most ${formatPercent(maxRate, 1)}. The table below has each day.`,
      },
      createElement(
        "div.scale",
        [axisMax, axisMax / 2, 0].map((step) => createElement("span", formatPercent(step, axisMax < 0.02 ? 1 : 0))),
      ),
      createElement("div.plot", columns),
      createElement(
        "div.days",
        [daily[0], daily.at(-1)].map(([name]) => createElement("span", formatDay(name))),
      ),
    ),
  );
}

function renderRanking(title, heading, counts, renderLabel) {
  const rows = counts.map(([key, count]) => [renderLabel(key), createBar(count / counts[0][1]), formatNumber(count)]);
  const list = createTable([[heading], ["", "bar-cell"], ["Requests", "number"]], rows);
  return createCard(
    title,
    rows.length ? createElement("div.scroll", list) : createElement("p.muted", "None in this period."),
  );
}

function renderDailyTable(daily) {
  const headings = ["Requests", "Fill rate", "Impressions", "Clicks", "Click rate", "Spend"].map((name) => [
    name,
    "number",
  ]);
  const rows = daily
    .toReversed()
    .map(([name, day]) => [
      formatDay(name),
      formatNumber(day.requests),
      formatPercent(day.fill_rate, 1),
      formatNumber(day.impressions),
      formatNumber(day.clicks),
      formatPercent(day.click_rate, 2),
      formatNumber(day.spend, 2),
    ]);
  return createElement(
    "details.card",
    createElement("summary", createElement("h2", "Each day")),
    createElement("div.scroll", createTable([["Day", "day"], ...headings], rows)),
  );
}
