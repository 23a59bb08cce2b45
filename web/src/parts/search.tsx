import { useRef } from "react";
import { useKeys } from "./hooks";
import { usePage } from "./session";

export function SearchField() {
  const { state, glide } = usePage();
  const field = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => field.current?.focus() });
  return (
    <input
      ref={field}
      className="push search"
      type="search"
      aria-label="Search"
      placeholder="Search  /"
      spellCheck={false}
      value={state.search}
      onChange={({ target }) => glide({ search: target.value })}
      onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
    />
  );
}
