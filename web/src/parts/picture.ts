// Turns a chart on the page into a picture that stands alone: with its title,
// legend and notes, and with the theme's colours written into it.

const inherited = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "paint-order", "font-size", "font-weight", "letter-spacing"];
const margin = 24;
const lineHeight = 22;
const font = "system-ui, sans-serif";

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

function textWidth(text: string, size: number): number {
  const context = document.createElement("canvas").getContext("2d");
  if (!context) return text.length * size;
  context.font = `600 ${size}px ${font}`;
  return context.measureText(text).width;
}

/** Breaks text into lines no wider than room. */
function wrapped(text: string, size: number, room: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/\s+/)) {
    const longer = `${lines.at(-1) ?? ""} ${word}`;
    if (lines.length && textWidth(longer, size) <= room) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

/** The picture of a panel: its chart, the legend's entries that are on, and what is marked as a caption. */
export function picture(panel: Element, chart: SVGElement, title: string): SVGElement {
  const { color, backgroundColor } = getComputedStyle(panel);
  const { width, height } = chart.getBoundingClientRect();
  const parts: SVGElement[] = [];
  let y = margin;
  const write = (text: string, size: number, weight: number) => {
    for (const line of wrapped(text, size, width)) {
      parts.push(element("text", { x: margin, y: y + size, "font-size": size, "font-weight": weight }, line));
      y += size + 6;
    }
  };
  write(title, 18, 650);
  parts.push(frozen(chart, margin, y + 8));
  y += height + 16;
  let x = 0;
  for (const entry of panel.querySelectorAll<HTMLElement>('.entry[aria-pressed="true"], .symbols li')) {
    const swatch = entry.querySelector("svg");
    const room = 56 + textWidth(entry.textContent, 12);
    if (x && (x + room > width || entry.matches(".symbols li:first-child"))) [x, y] = [0, y + lineHeight];
    if (swatch) parts.push(frozen(swatch, margin + x, y));
    parts.push(element("text", { x: margin + x + 38, y: y + 14, "font-size": 12 }, entry.textContent));
    x += room;
  }
  if (x) y += lineHeight + 6;
  for (const caption of panel.querySelectorAll(".caption")) write(caption.textContent, 12, 400);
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
