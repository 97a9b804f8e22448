// The client for the service's API, and the prompt for its token.

const tokenForm = document.getElementById("token-form");
const forgetButton = document.getElementById("forget");
let pendingTokenPrompt = null;

/** Send a GET request, and return the parsed body. Throw an error with `status` for an error response. */
export const getJson = (path, params, signal) => sendRequest(`${path}?${new URLSearchParams(params)}`, { signal });

/** Send `body` as JSON, and return or throw as `getJson` does. */
export function postJson(path, body, signal) {
  return sendRequest(
    path,
    { method: "POST", body: JSON.stringify(body), signal },
    { "content-type": "application/json" },
  );
}

/** For `catch`: return null for a 404 error, which means that a model is not learned yet. Rethrow any other. */
export function ignoreNotFound(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** Prompt for the token and retry after a 401. `path` is relative, so the page works under a proxy's path prefix. */
async function sendRequest(path, options, headers = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    if (token) headers.authorization = `Bearer ${token}`;
    const response = await fetch(path, { ...options, headers }).catch(() => null);
    const body = await response?.json().catch(() => null);
    options.signal?.throwIfAborted();
    if (!response) throw new Error("The service doesn't answer. Check that `esplugin serve` is still running.");
    forgetButton.hidden = !token;
    if (response.status !== 401) return validateResponse(response, body);
    if (token === sessionStorage.getItem("token")) await (pendingTokenPrompt ??= promptForToken(token));
  }
}

function validateResponse(response, body) {
  if (response.ok && body !== null) return body;
  const error = new Error(body?.error ?? `The service answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

function promptForToken(rejectedToken) {
  const previousFocus = document.activeElement;
  sessionStorage.removeItem("token");
  tokenForm.querySelector(".error-message").textContent = rejectedToken ? "That isn't the service's token." : "";
  forgetButton.hidden = true;
  tokenForm.hidden = false;
  tokenForm.elements.token.focus();
  return new Promise((resolve) => {
    tokenForm.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", tokenForm.elements.token.value.trim());
      tokenForm.reset();
      tokenForm.hidden = true;
      pendingTokenPrompt = null;
      previousFocus?.focus();
      resolve();
    };
  });
}

forgetButton.addEventListener("click", () => {
  sessionStorage.removeItem("token");
  location.reload();
});
