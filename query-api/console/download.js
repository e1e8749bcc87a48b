// Saves a file that needs the key, and so cannot be a plain link.

import { notice } from "./dialog.js";
import { h } from "./dom.js";
import { explain } from "./problems.js";

/** Long enough for the browser to have begun saving it. */
const KEPT_MS = 60_000;

/** The file is saved only once all of it has come. @param {string} name @param {Promise<Blob>} file */
export async function download(name, file) {
  try {
    const href = URL.createObjectURL(await file);
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  } catch (error) {
    notice(h("p", {}, h("b", {}, name), ` was not saved. ${explain(error)}`));
  }
}
