// What a saved file says besides its figures. It is read from the page, so that no warning on screen is missing from a file.
import { distinct } from "../format";

export interface Remarks {
  /** The rest of the question, such as its demand, filters and date. */
  asked: string[];
  /** The answer in words, and how to read the figures. */
  captions: string[];
  warnings: string[];
}

/** An element's paragraphs, without the words of its buttons. */
function paragraphs(element: Element): string[] {
  const copy = element.cloneNode(true) as Element;
  for (const button of copy.querySelectorAll("button")) button.remove();
  const parts = [...copy.querySelectorAll("p, li")];
  return (parts.length ? parts : [copy]).map((part) => part.textContent.replace(/\s+/g, " ").trim()).filter(Boolean);
}

/** The remarks in a panel, and those of its page that stand in no panel. */
export function remarksOf(panel: Element): Remarks {
  const belongs = (element: Element) => (element.closest(".panel") ?? panel) === panel;
  const read = (selector: string) => distinct([...document.querySelectorAll(selector)].filter(belongs).flatMap(paragraphs));
  const labels = [...panel.querySelectorAll(".title .tag")].map((tag) => tag.textContent);
  return {
    asked: read(".asked"),
    captions: read(".answer, .caption:not(.asked, .notice, .notice *)"),
    warnings: [...(labels.length ? [`Labelled: ${labels.join(", ")}.`] : []), ...read(".notice")],
  };
}
