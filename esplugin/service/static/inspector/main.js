// The router. The URL fragment, `#tab?name=value`, holds the view's state, so links and browser history work.

import { getJson } from "./api.js";
import { renderCategoriesTab } from "./categories.js";
import { loadContent } from "./dom.js";
import { renderMatchTab } from "./match.js";
import { renderSegmentsTab } from "./segments.js";
import { renderSpellingTab } from "./spelling.js";
import { renderTrafficTab } from "./traffic.js";

const TABS = new Map(
  Object.entries({
    match: renderMatchTab,
    traffic: renderTrafficTab,
    categories: renderCategoriesTab,
    segments: renderSegmentsTab,
    spelling: renderSpellingTab,
  }),
);

function showCurrentTab() {
  const [, requestedTab, params] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  const name = TABS.has(requestedTab) ? requestedTab : "match";
  const section = document.getElementById(`${name}-tab`);
  const isTabChange = section.hidden;
  const isFocusOutsideNav = !document.activeElement.closest("nav");
  for (const tab of TABS.keys()) {
    document.getElementById(`${tab}-tab`).hidden = tab !== name;
    document.querySelector(`nav a[href^="#${tab}"]`).ariaCurrent = tab === name ? "page" : null;
  }
  document.querySelector("nav [aria-current]").href = `#${name}${params && "?"}${params}`; // Retains its state.
  document.title = `${section.querySelector("h1").textContent} · esplugin inspector`;
  const results = section.querySelector(".results");
  const losesFocus = isTabChange ? isFocusOutsideNav : results.contains(document.activeElement);
  loadContent(results, (signal) => TABS.get(name)(new URLSearchParams(params), signal));
  if (isTabChange || losesFocus) scrollTo(0, 0);
  if (losesFocus) (section.querySelector(".request :required:enabled") ?? section.querySelector("h1")).focus();
  showHealth();
}

async function showHealth() {
  const health = document.getElementById("health");
  const errorMessage = await getJson("health").then(
    () => null,
    (error) => (error.status === 503 ? "Engine unavailable" : "Service unavailable"),
  );
  health.textContent = errorMessage ?? "Connected";
  health.classList.toggle("down", errorMessage !== null);
}

function initThemeToggle() {
  const button = document.getElementById("theme");
  const darkPreference = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (localStorage.getItem("theme") ?? (darkPreference.matches ? "dark" : "light")) === "dark";
  const applyTheme = () => {
    document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
    button.ariaPressed = isDark();
  };
  button.addEventListener("click", () => {
    if (isDark() === darkPreference.matches) localStorage.setItem("theme", isDark() ? "light" : "dark");
    else localStorage.removeItem("theme"); // Follow the system preference again.
    applyTheme();
  });
  darkPreference.addEventListener("change", applyTheme);
  applyTheme();
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=radio], [type=checkbox]), textarea, select");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  const input = document.querySelector("main > :not([hidden]) :is(:required:enabled, [type=search])");
  if (!input) return;
  event.preventDefault();
  input.focus();
  input.select();
});
addEventListener("popstate", showCurrentTab);
initThemeToggle();
showCurrentTab();
