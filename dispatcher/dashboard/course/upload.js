// Builds the form with which work is handed in.

import { RefusalError, readJson } from "../api/http.js";
import { button, h, patch } from "../base/dom.js";
import { pluralize } from "../base/format.js";
import { queryOf } from "../base/routes.js";
import { language, t } from "../base/words.js";
import { actionForm, field } from "../widgets/form.js";
import { pathOf } from "./addresses.js";
import { droppedFiles } from "./dropped.js";
import { typed } from "./standing.js";

/** @import { RequiredFiles, Row } from "../api/replies.js" */
/** @import { Chosen } from "./dropped.js" */

const MAX_BYTES = 64 << 20;
const NAMES_SHOWN = 5;
/** A folder or an archive is the whole work, but loose files may come one at a time. */
const WHOLE_WORK = /\/|\.(zip|tar|tgz|gz|bz2|xz|zst|rar|7z)$/i;

/**
 * @param {{assignment: string, user: string, required: RequiredFiles}} target
 * @param {AbortSignal} signal
 * @param {(submission: number) => void} onAccepted
 */
export function uploadForm({ assignment, user, required }, signal, onAccepted) {
  /** @type {Chosen[]} */
  let chosen = [];
  let idempotencyKey = "";
  const list = h("p.chosen", { role: "status" });
  const choose = (/** @type {Chosen[]} */ files) => {
    // If a reply is lost and the student presses again, the same key keeps it one attempt.
    [chosen, idempotencyKey] = [files, crypto.getRandomValues(new Uint32Array(4)).join("-")];
    const names = files
      .slice(0, NAMES_SHOWN)
      .map(({ path }) => path)
      .join(", ");
    const more = files.length > NAMES_SHOWN && ", …";
    patch(
      list,
      files.length > 0 && [
        h("strong", {}, pluralize(files.length, "file")),
        ": ",
        typed(names),
        more,
        " ",
        button(t("Clear"), () => choose([])),
      ],
    );
  };
  const add = (/** @type {Chosen[]} */ files) => {
    const all = [...chosen, ...files];
    const areLoose = !all.some(({ path }) => WHOLE_WORK.test(path));
    choose(areLoose ? [...new Map(all.map((it) => [it.path, it])).values()] : files);
  };

  const send = async (/** @type {Record<string, string>} */ values) => {
    if (chosen.length === 0) throw new Error(t("Choose your files first."));
    if (chosen.reduce((sum, { file }) => sum + file.size, 0) > MAX_BYTES) {
      throw new Error(
        t("That is more than 64 MiB. Leave out data, environments and build products."),
      );
    }
    const body = new FormData();
    for (const { path, file } of chosen) body.append("file", file, path);
    const query = queryOf({ user, language: values.language ?? null, locale: language });
    const path = pathOf("assignments", assignment, "uploads") + query;
    const reply = await readJson(path, signal, { body, idempotencyKey }).catch(async (error) => {
      // A browser will not send a file that has been saved again since it was chosen.
      const isReadable = await Promise.all(chosen.map(({ file }) => file.slice(0, 1).text())).catch(
        () => false,
      );
      if (!isReadable) throw new Error(t("Your files have changed. Choose them again."));
      throw error instanceof RefusalError
        ? new Error(`${t("Nothing was handed in.")} ${error.message}`)
        : error;
    });
    onAccepted(/** @type {Row} */ (reply).id);
    return "";
  };
  const submit = h("button.primary", {}, t("Hand in"));
  const form = actionForm(
    [dropZone(add), requirements(required), list, languageField(required), submit],
    send,
  );
  form.classList.add("upload");
  return form;
}

/** @param {(files: Chosen[]) => void} choose */
function dropZone(choose) {
  const input = /** @type {HTMLInputElement} */ (h("input", { type: "file", multiple: true }));
  const hint = h("span.muted", {}, t("or drop files, a folder or an archive here"));
  const zone = h("label.drop", {}, input, h("strong", {}, t("Choose files")), " ", hint);
  input.addEventListener("change", () => {
    choose([...(input.files ?? [])].map((file) => ({ path: file.name, file })));
    // Otherwise, choosing a file of the same name again would go unnoticed.
    input.value = "";
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer) choose(await droppedFiles(dataTransfer));
  });
  return zone;
}

/** @param {RequiredFiles} required */
function requirements({ required_files, languages }) {
  const isNamed = Object.keys(languages).length > 1;
  const lists = Object.entries(required_files).map(
    ([name, files]) => files.join(", ") + (isNamed ? ` (${name})` : ""),
  );
  return lists.length > 0 && h("p.muted", {}, t("Required: {files}", { files: lists.join("; ") }));
}

/** @param {RequiredFiles} required */
function languageField({ languages }) {
  const names = Object.keys(languages);
  const options = [
    h("option", { value: "" }, t("Tell it from the files")),
    ...names.map((name) => h("option", {}, name)),
  ];
  return names.length > 1 && field(t("Language"), { name: "language" }, "select", options);
}
