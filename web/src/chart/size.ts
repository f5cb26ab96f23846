import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A box to hold a chart, and its width and height. */
export function useSize(): [RefObject<HTMLDivElement | null>, [number, number]] {
  const box = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<[number, number]>([300, 300]);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const measure = () => setSize([element.clientWidth, element.clientHeight]);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [box, size];
}
