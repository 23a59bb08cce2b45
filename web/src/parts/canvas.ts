export const cssValue = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** Clears the canvas and gives it a size in CSS pixels, sharp on any screen. */
export function prepareCanvas(canvas: HTMLCanvasElement | null, width: number, height: number) {
  const context = canvas?.getContext("2d");
  if (!canvas || !context || width <= 0 || height <= 0) return undefined;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  // Turns off ligatures, with which some fonts set `0x1` as a product.
  context.letterSpacing = "0.01px";
  return context;
}

/** Where the pointer is in an element. */
export function pointIn(element: Element, event: { clientX: number; clientY: number }) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

let ruler: CanvasRenderingContext2D | null | undefined;

/** In the page's own typeface. */
export function widthOfText(text: string, pixels: number): number {
  ruler ??= document.createElement("canvas").getContext("2d");
  if (!ruler) return text.length * pixels;
  ruler.font = `${pixels}px ${cssValue("--sans")}`;
  return ruler.measureText(text).width;
}

/** As much of a name as fits: without its namespaces if that helps, and then cut at the end. */
export function fitted(context: CanvasRenderingContext2D, name: string, room: number): string {
  let text = name;
  let width = context.measureText(text).width;
  while (width > room && /^[\w<>…]+::/.test(text)) {
    text = text.slice(text.indexOf("::") + 2);
    width = context.measureText(text).width;
  }
  if (width <= room) return text;
  const letters = Math.floor((text.length * room) / width) - 2;
  return letters < 2 ? "" : `${text.slice(0, letters)}…`;
}
