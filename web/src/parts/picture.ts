// Turns a chart on the page into a picture that stands alone: with its title,
// legend and notes, and with the theme's colours written into it.
import { font, textWidth, wrapped } from "../chart/text";
import type { Remarks } from "./remarks";

const inherited = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "paint-order", "font-size", "font-weight", "letter-spacing"];
const margin = 24;
const lineHeight = 22;

function element(name: string, attributes: Record<string, string | number>, text?: string): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  if (text) made.textContent = text;
  return made;
}

/** A copy of a drawing that needs no style sheet. */
function frozen(source: SVGElement, x: number, y: number): SVGElement {
  const copy = source.cloneNode(true) as SVGElement;
  const copies = [copy, ...copy.querySelectorAll("*")];
  [source, ...source.querySelectorAll("*")].forEach((node, i) => {
    const style = getComputedStyle(node);
    const parent = i && node.parentElement ? getComputedStyle(node.parentElement) : undefined;
    const target = copies[i];
    for (const name of ["class", "id", "role", "tabindex", "style"]) target?.removeAttribute(name);
    for (const name of inherited) {
      if (style.getPropertyValue(name) !== parent?.getPropertyValue(name)) target?.setAttribute(name, style.getPropertyValue(name));
    }
    if (style.opacity !== "1") target?.setAttribute("opacity", style.opacity);
    if (style.transform !== "none") target?.setAttribute("transform", style.transform);
  });
  const { width, height } = source.getBoundingClientRect();
  for (const [name, value] of Object.entries({ x, y, width, height, overflow: "visible" })) copy.setAttribute(name, String(value));
  return copy;
}

/** The picture of a panel: its chart, the legend's entries that are on, and its remarks. */
export function picture(panel: Element, chart: SVGElement, title: string, { asked, captions, warnings }: Remarks): SVGElement {
  const { color, backgroundColor } = getComputedStyle(panel);
  const { width, height } = chart.getBoundingClientRect();
  const parts: SVGElement[] = [];
  let y = margin;
  const write = (text: string, size: number, weight: number, fill = color) => {
    for (const line of wrapped(text, width, size, weight)) {
      parts.push(element("text", { x: margin, y: y + size, "font-size": size, "font-weight": weight, fill }, line));
      y += size + 6;
    }
  };
  write(title, 18, 650);
  for (const text of asked) write(text, 13, 400);
  parts.push(frozen(chart, margin, y + 8));
  y += height + 16;
  let x = 0;
  for (const entry of panel.querySelectorAll<HTMLElement>('.entry[aria-pressed="true"], .symbols li')) {
    const swatch = entry.querySelector("svg");
    const text = entry.innerText.replace(/\s*\n\s*/g, ": ");
    const room = 56 + textWidth(text, 12);
    if (x && (x + room > width || entry.matches(".symbols li:first-child"))) [x, y] = [0, y + lineHeight];
    if (swatch) parts.push(frozen(swatch, margin + x, y));
    for (const [i, line] of wrapped(text, width - 38, 12).entries()) {
      if (i) y += 16;
      parts.push(element("text", { x: margin + x + 38, y: y + 14, "font-size": 12 }, line));
    }
    x += room;
  }
  if (x) y += lineHeight + 6;
  for (const text of captions) write(text, 12, 400);
  for (const text of warnings) write(text, 12, 600, getComputedStyle(panel).getPropertyValue("--warn"));
  const root = element("svg", { width: Math.ceil(width) + 2 * margin, height: Math.ceil(y) + margin, "font-family": font, fill: color });
  root.append(element("title", {}, title), element("rect", { width: "100%", height: "100%", fill: backgroundColor }), ...parts);
  return root;
}

export function svgOf(drawing: SVGElement): string {
  return new XMLSerializer().serializeToString(drawing);
}

/** The picture at twice its size. */
export async function pngOf(drawing: SVGElement): Promise<Blob> {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svgOf(drawing))}`;
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * 2, image.height * 2);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
