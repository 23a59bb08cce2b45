export type Theme = "light" | "dark";

const HEAPS: Record<Theme, string[]> = {
  light: "#4c86e8 #f0a13c #45b08c #b276d6 #e8697d #52b8d4 #a9b545 #c98a66 #7d84d9 #d982b8".split(" "),
  dark: "#5b8fe8 #e0993c #3fae8a #ac79d4 #dd6b7e #4db0cc #a0ad48 #c08a68 #8188dc #d083b3".split(" "),
};
export const OTHER_COLOUR = "#9199a6";

/** By the heap's place among those that count in the total, largest first. */
export const heapColour = (rank: number, theme: Theme) => HEAPS[theme][rank] ?? OTHER_COLOUR;

function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; ++i) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return Math.imul(value ^ (value >>> 15), 0x2c1b3c6d) >>> 0;
}

const isLibrary = (name: string) =>
  /^(std::|__|_start$|operator |core::|alloc::|\[)|\+0x[0-9a-f]+$/.test(name);

/** Functions of one class or prefix share a hue, and the runtime's are grey. */
export function functionColour(name: string, theme: Theme): string {
  const family = /^(.+)::|^(_*[^_]+)_/.exec(name);
  const hue = hash(family?.[1] ?? family?.[2] ?? name) % 360;
  const shade = hash(name) % 7;
  const [colour, saturation] = isLibrary(name) ? [220, 12] : [hue, theme === "light" ? 62 : 32];
  return `hsl(${colour} ${saturation}% ${theme === "light" ? 78 + shade : 28 + shade}%)`;
}

export const labelColour = (theme: Theme) => (theme === "light" ? "#d5dcea" : "#3a4356");

/** Red for growth and blue for shrinkage. `share` runs from -1 to 1. */
export function changeColour(share: number, theme: Theme): string {
  const strength = share === 0 ? 0 : 0.2 + 0.8 * Math.sqrt(Math.min(1, Math.abs(share)));
  const hue = share > 0 ? 4 : 215;
  return theme === "light"
    ? `hsl(${hue} ${strength ? 85 : 8}% ${91 - 25 * strength}%)`
    : `hsl(${hue} ${8 + 57 * strength}% ${25 + 17 * strength}%)`;
}

/** The same for a name at every moment. */
export function blockColour(name: string | undefined, theme: Theme): string {
  if (!name) return OTHER_COLOUR;
  const value = hash(name);
  return `hsl(${value % 360} ${theme === "light" ? 68 : 58}% ${46 + ((value >>> 12) % 3) * 8}%)`;
}

export const AGES = 16;
/** From violet for the oldest, through green, to yellow for the newest. */
export const ageColour = (age: number) => `hsl(${275 - (225 * age) / (AGES - 1)} 65% ${42 + age}%)`;
