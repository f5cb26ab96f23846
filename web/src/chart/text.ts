// How much room text takes.

export const font = "system-ui, sans-serif";

const context = document.createElement("canvas").getContext("2d");

export function textWidth(text: string, size: number, weight = 400): number {
  if (!context) return text.length * size;
  context.font = `${weight} ${size}px ${font}`;
  return context.measureText(text).width;
}

/** A word in pieces that fit. No piece ends inside a number. */
function pieces(word: string, fits: (text: string) => boolean): string[] {
  return fits(word) ? [word] : joined(word.match(/[$-]?\d[\d,.]*%?|./gu) ?? [], "", fits);
}

function joined(parts: string[], gap: string, fits: (text: string) => boolean): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const longer = `${lines.at(-1) ?? ""}${gap}${part}`;
    if (lines.length && fits(longer)) lines[lines.length - 1] = longer;
    else lines.push(part);
  }
  return lines;
}

/** Breaks text into lines no wider than room. Nothing is left out. */
export function wrapped(text: string, room: number, size: number, weight = 400): string[] {
  const fits = (line: string) => textWidth(line, size, weight) <= room;
  return joined(text.split(/\s+/).filter(Boolean).flatMap((word) => pieces(word, fits)), " ", fits);
}
