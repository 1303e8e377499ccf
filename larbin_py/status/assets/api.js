// Requests to the crawl, and the token that they carry.

const KEY = "larbin.token";
const READ_TIMEOUT_MS = 20000;
let token = localStorage.getItem(KEY);

/** `status` is 0 if the crawl could not be reached. */
export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(path, query, options, secret = token) {
  const headers = secret ? { Authorization: `Bearer ${secret}` } : {};
  let response, answer;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers, ...options });
    answer = await response.json();
  } catch {
    throw new Refused(0, "The crawl does not answer.");
  }
  if (!response.ok) throw new Refused(response.status, answer.error);
  return answer;
}

export const read = (path, query = {}) => request(path, query, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
export const change = (path, query = {}, body = null) => request(path, query, { method: "POST", body });

/** Whether the crawl takes this token. Only one that it takes is remembered. */
export async function tryToken(candidate = token) {
  if (!/^[\x21-\x7e]+$/.test(candidate ?? "")) return false;
  try {
    await request("token", {}, { method: "POST" }, candidate);
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
  localStorage.setItem(KEY, (token = candidate));
  return true;
}

export const hasToken = () => Boolean(token);

export function forgetToken() {
  token = null;
  localStorage.removeItem(KEY);
}
