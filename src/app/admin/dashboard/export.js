// Downloads the ledger as a file for a spreadsheet.
import { call } from "./api.js";
import { tell } from "./dialog.js";
import { h } from "./dom.js";
import { t } from "./language.js";

// Without it, Excel reads the file in the system's own encoding, and garbles Japanese names.
const BYTE_ORDER_MARK = "\uFEFF";

/** A plain link could not carry the key. @param {Visit["params"]} query */
export async function exportCsv(query) {
  const response = await call("GET", "requests.csv", { query });
  const file = new Blob([BYTE_ORDER_MARK, await response.blob()], { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = "tazuna-requests.csv";
  link.click();
  URL.revokeObjectURL(link.href);

  if (response.headers.get("X-Tazuna-Truncated") === "true") {
    tell(t("The export was cut"),
      h("p", {}, t("The file has only the newest rows. Narrow the filters to get the others.")));
  }
}
