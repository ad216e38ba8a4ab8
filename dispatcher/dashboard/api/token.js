// Keeps the staff token for this tab, or for the whole browser if the user asks.

const KEY = "gradefleet-token";

/** This holds the token in a browser that blocks storage, where any use of it throws. */
let tokenInMemory = "";

export function savedToken() {
  try {
    return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? tokenInMemory;
  } catch {
    return tokenInMemory;
  }
}

/**
 * @param {string} token
 * @param {boolean} beyondThisTab
 */
export function saveToken(token, beyondThisTab) {
  try {
    (beyondThisTab ? localStorage : sessionStorage).setItem(KEY, token);
  } catch {
    tokenInMemory = token;
  }
}

export function forgetToken() {
  tokenInMemory = "";
  try {
    sessionStorage.removeItem(KEY);
    localStorage.removeItem(KEY);
  } catch {
    // Nothing was stored.
  }
}
