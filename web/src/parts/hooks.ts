import { type RefObject, useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";
import type { Theme } from "../model/colours";

export function useLatest<Value>(value: Value) {
  const latest = useRef(value);
  useLayoutEffect(() => void (latest.current = value));
  return latest;
}

/** In whole CSS pixels, without scroll bars. */
export function useSize(element: RefObject<HTMLElement>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    const measure = () => setSize({ width: box.clientWidth, height: box.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(box);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** Keys for the whole page, unless a field, a dialog or a nearer handler has taken them. */
export function useKeys(actions: Record<string, (() => void) | undefined>) {
  const latest = useLatest(actions);
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      // AltGr, which many keyboards need for brackets, may be reported as Ctrl and Alt.
      const modified =
        (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
      const typing =
        event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, dialog");
      const action = latest.current[event.key];
      if (!action || modified || typing || event.defaultPrevented) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [latest]);
}

/** React's own wheel listeners are passive, and could not keep the page from scrolling or zooming. */
export function useWheel(element: RefObject<HTMLElement>, handle: (event: WheelEvent) => void) {
  const latest = useLatest(handle);
  useEffect(() => {
    const box = element.current;
    const onWheel = (event: WheelEvent) => {
      event.preventDefault();
      latest.current(event);
    };
    box?.addEventListener("wheel", onWheel, { passive: false });
    return () => box?.removeEventListener("wheel", onWheel);
  }, [element, latest]);
}

/** What a turn of the wheel multiplies the visible stretch by. */
export const zoomFactor = (event: WheelEvent) =>
  2 ** Math.max(-1, Math.min(1, event.deltaY / (event.deltaMode ? 6 : 200)));

/** Counts seconds while `on`. */
export function useBeat(on: boolean) {
  const [beat, setBeat] = useState(0);
  useEffect(() => {
    if (!on) return;
    const timer = setInterval(() => setBeat((count) => count + 1), 1000);
    return () => clearInterval(timer);
  }, [on]);
  return beat;
}

/** The same object as long as its contents are the same, so that an answer that repeats draws nothing again. */
export function useStable<Value>(value: Value): Value {
  const text = JSON.stringify(value);
  const [kept, keep] = useState({ text, value });
  if (kept.text !== text) keep({ text, value });
  return kept.text === text ? kept.value : value;
}

/** The last value that was not undefined. */
export function useLast<Value>(value: Value | undefined): Value | undefined {
  const last = useRef(value);
  return (last.current = value ?? last.current);
}

/** Whether `key` has stayed the same for a moment, so that slower questions are worth asking. */
export function useSettled(key: string, milliseconds = 200) {
  const [settled, setSettled] = useState(key);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(key), milliseconds);
    return () => clearTimeout(timer);
  }, [key, milliseconds]);
  return settled === key;
}

/** The system's theme, until the user chooses. */
export function useTheme(): [Theme, () => void] {
  const [dark] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [system, setSystem] = useState(dark.matches);
  const [chosen, choose] = useState(() => localStorage.getItem("theme"));
  useEffect(() => {
    dark.onchange = () => setSystem(dark.matches);
  }, [dark]);
  const theme = (chosen === null ? system : chosen === "dark") ? "dark" : "light";
  // The theme is set before the render, since canvases read its colours as they draw.
  document.documentElement.dataset.theme = theme;
  const toggle = useCallback(() => {
    const next = theme === "dark" ? "light" : "dark";
    localStorage.setItem("theme", next);
    choose(next);
  }, [theme]);
  return [theme, toggle];
}
