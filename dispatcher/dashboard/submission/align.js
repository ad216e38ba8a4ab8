// Finds which lines of two texts correspond.

/** @typedef {[left: number | null, right: number | null]} Pair */

/**
 * Pairs the indexes of equal lines by a longest common subsequence, and then pairs the differing
 * lines between them. A line without a partner is paired with null.
 * @param {string[]} left
 * @param {string[]} right
 */
export function align(left, right) {
  const width = right.length + 1;
  const lengths = new Uint16Array((left.length + 1) * width);
  const commonFrom = (/** @type {number} */ l, /** @type {number} */ r) =>
    lengths[l * width + r] ?? 0;
  for (let l = left.length - 1; l >= 0; l--) {
    for (let r = right.length - 1; r >= 0; r--) {
      lengths[l * width + r] =
        left[l] === right[r]
          ? commonFrom(l + 1, r + 1) + 1
          : Math.max(commonFrom(l + 1, r), commonFrom(l, r + 1));
    }
  }
  /** @type {Pair[]} */
  const pairs = [];
  for (let l = 0, r = 0; l < left.length || r < right.length; ) {
    if (l === left.length) pairs.push([null, r++]);
    else if (r === right.length) pairs.push([l++, null]);
    else if (left[l] === right[r] || commonFrom(l + 1, r + 1) === commonFrom(l, r))
      pairs.push([l++, r++]);
    else if (commonFrom(l + 1, r) >= commonFrom(l, r + 1)) pairs.push([l++, null]);
    else pairs.push([null, r++]);
  }
  return pairs;
}

/**
 * Splits `text` into the prefix that it shares with `other`, the part that differs, and the suffix
 * that they share.
 * @param {string} text
 * @param {string} other
 * @returns {[string, string, string]}
 */
export function isolateDifference(text, other) {
  const [ours, theirs] = [[...text], [...other]];
  const shorter = Math.min(ours.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shorter && ours[start] === theirs[start]) start++;
  while (start + end < shorter && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const part = (/** @type {number} */ from, /** @type {number} */ to) =>
    ours.slice(from, to).join("");
  return [part(0, start), part(start, ours.length - end), part(ours.length - end, ours.length)];
}
