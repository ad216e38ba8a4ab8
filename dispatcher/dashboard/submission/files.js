// Lists the submitted files, and shows each with its findings.

import { h } from "../base/dom.js";
import { pluralize } from "../base/format.js";
import { t } from "../base/words.js";
import { fold, paged } from "../widgets/lazy.js";
import { badge, card, empty } from "../widgets/parts.js";
import { visible } from "../widgets/visible.js";
import { sourceView } from "./source.js";

/** @import { Detail } from "../api/replies.js" */
/** @import { Finding } from "./rubric.js" */

const OPEN_FILES = 3;

/**
 * @param {Detail} detail
 * @param {Finding[]} findings
 */
export function filesCard({ submission_files, base64_files, external }, findings) {
  const contents = Object.entries(submission_files);
  if (contents.length === 0) {
    return (
      !external && card(t("Files"), "", empty(t("None was sent, or they are no longer kept.")))
    );
  }
  const encoded = new Set(base64_files);
  /** @type {Map<string, Finding[]>} */
  const byFile = new Map(contents.map(([name]) => [pathOf(name), []]));
  for (const finding of findings) byFile.get(pathOf(finding.file))?.push(finding);
  const files = contents
    .map(([name, content]) => ({ name, content, found: byFile.get(pathOf(name)) ?? [] }))
    .sort((a, b) => Number(b.found.length > 0) - Number(a.found.length > 0));

  let toOpen = OPEN_FILES;
  const entry = (/** @type {(typeof files)[number]} */ { name, content, found }) => {
    const summary = [
      h("code.name", {}, visible(name)),
      found.length > 0 && badge("warn", pluralize(found.length, "finding")),
    ];
    const isOpen = files.length === 1 || (found.length > 0 && toOpen-- > 0);
    return fold(summary, isOpen, () => contentView(content, encoded.has(name), found));
  };
  const list = h("div.files", {}, paged(files, entry, { size: 50, noun: "file" }));
  return card(t("Files"), pluralize(files.length, "file"), list);
}

/**
 * Normalises a path, since a file may be sent as `./src//a.py`.
 * @param {string} name
 */
const pathOf = (name) =>
  name
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/");

/**
 * @param {string} content
 * @param {boolean} isBase64
 * @param {Finding[]} findings
 */
function contentView(content, isBase64, findings) {
  if (content === "") return empty(t("This file is empty."));
  if (!isBase64) return sourceView(content, findings);
  const raw = atob(content);
  if (raw.includes("\0"))
    return empty(t("A binary file of {bytes}.", { bytes: pluralize(raw.length, "byte") }));
  const bytes = new Uint8Array(raw.length).map((_, index) => raw.charCodeAt(index));
  return sourceView(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes), findings);
}
