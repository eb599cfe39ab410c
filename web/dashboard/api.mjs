// Calls to the admin API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN_ITEM = 'headgate-token';
const TIMEOUT_MS = 10_000;

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN_ITEM) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_ITEM);

/** @param {string} token */
export function keepToken(token) {
  // A header takes bytes, so anything beyond ASCII goes as UTF-8.
  sessionStorage.setItem(TOKEN_ITEM, String.fromCharCode(...new TextEncoder().encode(token.trim())));
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { authorization: `Bearer ${sessionStorage.getItem(TOKEN_ITEM)}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.message);
  return answer;
}
