// Where the staff token is kept: in this tab, or in this browser if the user asks.

const KEY = "gradefleet-token";

/** A browser that blocks storage throws at its mere mention, and then this is the only copy. */
let unstored = "";

export function savedToken() {
  try {
    return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? unstored;
  } catch {
    return unstored;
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
    unstored = token;
  }
}

export function forgetToken() {
  unstored = "";
  try {
    sessionStorage.removeItem(KEY);
    localStorage.removeItem(KEY);
  } catch {
    // Nothing was stored.
  }
}
