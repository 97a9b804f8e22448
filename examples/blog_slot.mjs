// A blog's ad slot from Node.js 26, through the plain search template: no Python and no HTTP service.
//
//   ESPLUGIN_URL=http://127.0.0.1:9280 ESPLUGIN_PREFIX=esplugin-demo node examples/blog_slot.mjs espresso-at-home

const { ESPLUGIN_URL = "http://127.0.0.1:9280", ESPLUGIN_PREFIX: prefix = "esplugin", ESPLUGIN_API_KEY } = process.env;

async function requestEngine(path, body) {
  const response = await fetch(`${ESPLUGIN_URL}/${prefix}-${path}`, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...(ESPLUGIN_API_KEY && { authorization: `ApiKey ${ESPLUGIN_API_KEY}` }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(2000),
  });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

async function fetchAds(page, size) {
  const pageDocument = await requestEngine(`pages/_doc/${encodeURIComponent(page)}?_source_includes=match_params`);
  const params = { ...pageDocument._source.match_params, size };
  const result = await requestEngine("ads/_search/template?search_type=dfs_query_then_fetch", { id: `${prefix}-match`, params });
  if (result.timed_out || result._shards.failed) throw new Error("the ranking is incomplete");
  return result.hits.hits.filter((hit) => hit._score > 0).map((hit) => hit._source); // 0 means below the floor.
}

const escapeHtml = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function renderAd({ title, body = "", url = "" }) {
  const link = /^https?:\/\//.test(url) ? ` href="${escapeHtml(url)}"` : "";
  return `<p><a rel="sponsored"${link}>${escapeHtml(title)}</a> ${escapeHtml(body)}</p>`;
}

async function renderAdSlot(page) {
  const ads = await fetchAds(page, 2).catch((error) => {
    console.error(`No ads: ${error.message}`); // The post is shown without them.
    return [];
  });
  return ads.length ? `<aside aria-label="Advertisements">${ads.map(renderAd).join("")}</aside>` : "";
}

console.log(await renderAdSlot(process.argv[2]));
