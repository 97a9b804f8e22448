// The Match tab's form, synchronized with the URL.

import { createElement, setChildren } from "./dom.js";

const SOURCES = ["query", "page", "text"];
const form = document.querySelector("#match-tab form");
const fields = form.elements;

/** Fill the form from `params`. Return the request body, or null if the query, page or text is empty. */
export function loadRequestFromUrl(params) {
  const source = SOURCES.find((name) => params.has(name));
  if (source) fields.source.value = source;
  for (const field of form.querySelectorAll("[name]:not([name=source], [name=text])")) {
    if (field.type === "checkbox") field.checked = params.has(field.name);
    else if (params.has(field.name) || field.name === source || !SOURCES.includes(field.name)) {
      field.value = params.get(field.name) ?? "";
    }
  }
  if (!source) fields[fields.source.value].value = "";
  if (source === "text") fields.text.value = history.state?.text ?? (params.get("text") || fields.text.value);
  fields.ranker.selectedIndex = Math.max(0, fields.ranker.selectedIndex);
  showSource();
  return source && fields[source].value.trim() ? buildRequestBody(source) : null;
}

/** Return the form's URL parameters, overridden by `changes`. */
export function buildUrlParams(changes) {
  return { ...Object.fromEntries(serializeForm()), ...changes };
}

/** Fill the autocomplete lists of pages, ads and users. */
export function fillSuggestions(overview, segments) {
  const setOptions = (id, pairs) =>
    setChildren(
      document.getElementById(id),
      pairs.map(([value, label]) => createElement("option", { value }, label)),
    );
  setOptions(
    "pages",
    overview.pages.examples.map((page) => [page.id, page.title]),
  );
  setOptions(
    "ads",
    overview.ads.examples.map((ad) => [ad.id, ad.title]),
  );
  const members = segments.map((segment) => [overview.segment_users[segment.id], segment.label]);
  setOptions(
    "users",
    members.filter(([user]) => user),
  );
}

function buildRequestBody(source) {
  const getNumber = (field) => (field.value ? field.valueAsNumber : undefined);
  return {
    [source]: fields[source].value,
    user: fields.user.value.trim() || undefined,
    ranker: fields.ranker.value || undefined,
    size: getNumber(fields.size),
    floor: getNumber(fields.floor),
    context: parseAttributes(fields.context),
    filters: parseAttributes(fields.filters),
    spelling: !fields.as_typed.checked,
    topic_only: fields.topic_only.checked,
  };
}

/** Parse `size=41, size=42` into `{size: ["41", "42"]}`. */
function parseAttributes(field) {
  const valuesByName = Object.create(null);
  for (const pair of field.value.split(",").filter((part) => part.trim())) {
    const [, name, value] = pair.match(/^\s*([^=]*[^=\s])\s*=\s*(.*\S)/) ?? [];
    if (!name)
      throw new Error(`Write the ${field.name} as name=value, with commas between them; not “${pair.trim()}”.`);
    (valuesByName[name] ??= []).push(value);
  }
  return valuesByName;
}

function serializeForm() {
  const params = new URLSearchParams(
    [...new FormData(form)].filter(([name, value]) => value.trim() && name !== "source"),
  );
  if (params.has("text")) params.set("text", ""); // It may be long, so it is stored in `history.state`.
  return params;
}

function showSource() {
  const source = fields.source.value;
  for (const name of SOURCES) fields[name].hidden = fields[name].disabled = name !== source;
  fields.as_typed.parentElement.hidden = fields.as_typed.disabled = source !== "query";
  fields.topic_only.parentElement.hidden = fields.topic_only.disabled = source === "query";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const state = fields.text.disabled ? null : { text: fields.text.value };
  const hash = `#match?${serializeForm()}`;
  const isSameRequest = hash === location.hash && state?.text === history.state?.text;
  history[isSameRequest ? "replaceState" : "pushState"](state, "", hash);
  dispatchEvent(new Event("popstate"));
});

form.addEventListener("change", ({ target }) => {
  if (target.name === "source") showSource();
  else if (target.closest(".options") && form.checkValidity()) form.requestSubmit();
});

fields.text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
