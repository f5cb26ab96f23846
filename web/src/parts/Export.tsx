import { useState } from "preact/hooks";
import { picture, pngOf, svgOf } from "./picture";

interface Props {
  /** Heads a picture, and names the file. */
  title: string;
  /** Whether the panel holds a chart now. */
  chart: boolean;
  csv: () => string | Promise<string>;
}

/** Buttons that save what their panel shows. */
export function Export({ title, chart, csv }: Props) {
  const [fault, setFault] = useState("");
  const save = async (button: Element, kind: string) => {
    const panel = button.closest(".panel");
    const svg = panel?.querySelector<SVGElement>(".plot > svg");
    const drawing = kind !== "csv" && panel && svg && picture(panel, svg, title);
    const content = !drawing ? await csv() : kind === "png" ? await pngOf(drawing) : svgOf(drawing);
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
