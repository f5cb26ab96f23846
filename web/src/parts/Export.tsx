import { useState } from "preact/hooks";
import { picture, pngOf, svgOf } from "./picture";
import { type Remarks, remarksOf } from "./remarks";
import type { Sheet } from "./Table";

interface Props {
  /** Heads a picture, and names the file. */
  title: string;
  /** Whether the panel holds a chart now. */
  chart: boolean;
  csv: () => Sheet;
}

/** Text that a spreadsheet would take for a formula gets a leading quote. */
function cell(value: Sheet[number][number]) {
  if (typeof value !== "string") return value ?? "";
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Every row holds the question and the warnings, so that they outlast sorting and copying. */
function csvText([header = [], ...rows]: Sheet, title: string, { asked, captions, warnings }: Remarks): string {
  const remarks = [[`${title}.`, ...asked], captions, warnings].map((sentences) => sentences.join(" "));
  const lines = [[...header, "Question", "Captions", "Warnings"], ...rows.map((row) => [...row, ...remarks])];
  return `\uFEFF${lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("")}`;
}

/** Buttons that save what their panel shows, with its question and warnings. */
export function Export({ title, chart, csv }: Props) {
  const [fault, setFault] = useState("");
  const save = async (button: Element, kind: string) => {
    const panel = button.closest(".panel") ?? document.body;
    const remarks = remarksOf(panel);
    const svg = panel.querySelector<SVGElement>(".plot > svg");
    const drawing = kind !== "csv" && svg && picture(panel, svg, title, remarks);
    const content = !drawing ? csvText(csv(), title, remarks) : kind === "png" ? await pngOf(drawing) : svgOf(drawing);
    const anchor = document.createElement("a");
    anchor.href = URL.createObjectURL(new Blob([content]));
    anchor.download = `${title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 120)}.${kind}`;
    anchor.click();
    setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
  };
  return (
    <div class="export" role="group" aria-label="Save">
      <span role="status">{fault || "Save"}</span>
      {(chart ? ["png", "svg", "csv"] : ["csv"]).map((kind) => (
        <button
          key={kind}
          type="button"
          class="link"
          onClick={(event) => {
            save(event.currentTarget, kind).then(
              () => setFault(""),
              (error: unknown) => setFault(`Not saved: ${String(error)}`),
            );
          }}
        >
          {kind.toUpperCase()}
        </button>
      ))}
    </div>
  );
}
