// The client of the JSON endpoints. The document's URL contains the access token, so relative URLs inherit it.

/** POST `request` to `route`, and return the response body. Throws an error whose message is for the user. */
export async function callApi(route, request = {}) {
  const response = await fetch(`api/${route}`, { method: "POST", body: JSON.stringify(request) }).catch(() => {
    throw new Error("The explorer server is not responding. Run `explorer open` again.");
  });
  if (response.ok) return response.json();
  if (response.headers.get("Content-Type") === "application/json") throw new Error((await response.json()).error);
  if (response.status === 403) throw new Error(await response.text());
  throw new Error(
    `The request to api/${route} failed with status ${response.status}. See the terminal of \`explorer open\`.`,
  );
}

/** Return a function that calls `route`, and reuses its last successful response for an equal request. */
export function memoizeEndpoint(route) {
  let cachedKey, cachedResponse;
  return (request) => {
    const cacheKey = JSON.stringify(request);
    if (cacheKey !== cachedKey) {
      cachedKey = cacheKey;
      cachedResponse = callApi(route, request);
      cachedResponse.catch(() => {
        if (cachedKey === cacheKey) cachedKey = undefined;
      });
    }
    return cachedResponse;
  };
}
