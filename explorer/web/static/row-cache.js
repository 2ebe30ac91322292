// A cache of a module's rows, which fetches them in chunks as they near the viewport.

import { callApi } from "./api.js";
import { showToast } from "./dom.js";

const ROWS_PER_CHUNK = 250;
const MAX_CACHED_CHUNKS = 40;

const getChunkIndex = (row) => Math.floor(row / ROWS_PER_CHUNK);

export class RowCache {
  #chunks = new Map();
  #resolveFirstResponse;
  #isFetching = false;

  /** `onChunkLoaded` is called for each fetched chunk. `firstResponse` resolves even if that request fails. */
  constructor(scope, onChunkLoaded) {
    Object.assign(this, { scope, onChunkLoaded });
    this.firstResponse = new Promise((resolve) => (this.#resolveFirstResponse = resolve));
  }

  /** Return `[line, text, fullLength]`, or undefined if the row is not cached. */
  getRow(index) {
    return this.#chunks.get(getChunkIndex(index))?.[index % ROWS_PER_CHUNK];
  }

  /**
   * Fetch one missing chunk in or near the rows from `start` to `stop`. Does nothing while a request is in flight,
   * so that rows which the user scrolls past are never requested.
   */
  async requestRows(start, stop) {
    const rowsByPriority = [start, stop, stop + ROWS_PER_CHUNK / 2, Math.max(start - ROWS_PER_CHUNK / 2, 0)];
    const chunkIndex = rowsByPriority.map(getChunkIndex).find((index) => !this.#chunks.has(index));
    if (this.#isFetching || chunkIndex === undefined) return;
    this.#isFetching = true;
    try {
      const request = { ...this.scope, first_row: chunkIndex * ROWS_PER_CHUNK, row_count: ROWS_PER_CHUNK };
      this.#chunks.set(chunkIndex, await callApi("rows", request));
    } catch (error) {
      return showToast(error.message);
    } finally {
      this.#isFetching = false;
      this.#resolveFirstResponse();
    }
    if (this.#chunks.size > MAX_CACHED_CHUNKS) this.#chunks.delete(this.#chunks.keys().next().value);
    this.onChunkLoaded();
  }
}
