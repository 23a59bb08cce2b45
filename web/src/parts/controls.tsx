import {
  type AnchorHTMLAttributes,
  type InputHTMLAttributes,
  type ReactNode,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import type { Instant, Site } from "../model/api";
import { formatBytes, formatCount, formatSeconds } from "../model/format";
import { type Change, changed, formatState } from "../model/state";
import { afterEvent } from "../model/time";
import { usePage, useSums } from "./session";

const ICONS = {
  start: "M4 3v10M12 3.5 6.5 8l5.5 4.5z",
  end: "M12 3v10M4 3.5 9.5 8 4 12.5z",
  back: "M10 3.5 5.5 8l4.5 4.5",
  forward: "M6 3.5 10.5 8 6 12.5",
  markBack: "M12 14V2.5L4 5.5l8 3",
  markForward: "M4 14V2.5l8 3-8 3",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  close: "m4 4 8 8M12 4l-8 8",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  help: "M5.5 6a2.5 2.5 0 1 1 3.7 2.2C8.4 8.6 8 9.1 8 10M8 12.8v.1",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  shortcut?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, shortcut, ...rest }: IconButtonProps) {
  return (
    <button
      className="plain"
      aria-label={label}
      title={shortcut ? `${label}  ( ${shortcut} )` : label}
      {...rest}
    >
      <Icon name={icon} />
    </button>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  options: Record<string, string>;
  onChange: (value: string) => void;
}

export function Segments({ label, value, options, onChange }: ChoiceProps) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {Object.entries(options).map(([option, text]) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Chip({
  children,
  label,
  onRemove,
}: {
  children: ReactNode;
  label: string;
  onRemove: () => void;
}) {
  return (
    <span className="chip">
      <span className="clip">{children}</span>
      <IconButton icon="close" label={label} onClick={onRemove} />
    </span>
  );
}

type FieldProps = { value: string; onEnter: (text: string) => void } & InputHTMLAttributes<HTMLInputElement>;

/** A text field whose value counts once it is entered. */
export function Field({ value, onEnter, ...rest }: FieldProps) {
  const [draft, setDraft] = useState<string>();
  return (
    <input
      spellCheck={false}
      {...rest}
      value={draft ?? value}
      onChange={(event) => setDraft(event.target.value)}
      onFocus={(event) => event.target.select()}
      onBlur={() => setDraft(undefined)}
      onKeyDown={(event) => {
        if (event.key === "Enter" && draft !== undefined) onEnter(draft.trim());
        if (event.key === "Enter" || event.key === "Escape") event.currentTarget.blur();
      }}
    />
  );
}

/** Rounded, with the exact figure on demand. */
export function Bytes({ value }: { value: number }) {
  return (
    <data value={value} title={`${formatCount(value)} bytes`}>
      {formatBytes(value)}
    </data>
  );
}

/** The bytes of many blocks, which in a sampled trace are an estimate. */
export function Sum({ value }: { value: number }) {
  const sums = useSums();
  return (
    <data value={value} title={`${sums.count(value)} bytes`}>
      {sums.bytes(value)}
    </data>
  );
}

export function SiteName({ site: { name, calls } }: { site: Pick<Site, "name" | "calls"> }) {
  return (
    <div className="clip" title={calls.map((call) => `${call.name}  ${call.place}`).join("\n") || name}>
      {calls.length === 0 && (name || "(no stack)")}
      {calls.map((call, i) => (
        <span key={i}>
          {i > 0 && " ← "}
          {call.name} <small className="dim">{call.place}</small>
        </span>
      ))}
    </div>
  );
}

/** A real link to another state of the page, which can also be opened in a new tab. */
export function Link({ to, children, ...rest }: { to: Change } & AnchorHTMLAttributes<HTMLAnchorElement>) {
  return (
    <a href={formatState(changed(usePage().state, to))} {...rest}>
      {children}
    </a>
  );
}

/** The heading of a column that can order its list. `usual` is the order without any choice. */
export function SortButton({
  column,
  usual,
  children,
}: {
  column: string;
  usual: string;
  children: ReactNode;
}) {
  const { state, go } = usePage();
  const sort = state.sort || usual;
  const next = sort === column ? `-${column}` : column;
  return (
    <button
      className="plain sort"
      data-sort={sort === column ? "forward" : sort === `-${column}` ? "reversed" : undefined}
      onClick={() => go({ sort: next === usual ? "" : next })}
    >
      {children}
    </button>
  );
}

export function Panel({
  label,
  title,
  onClose,
  children,
}: {
  label: string;
  title: ReactNode;
  onClose?: () => void;
  children: ReactNode;
}) {
  return (
    <aside className="panel" aria-label={label}>
      <div className="row">
        <h2>{title}</h2>
        <span className="push" />
        {onClose && <IconButton icon="close" label="Close" shortcut="Esc" onClick={onClose} />}
      </div>
      {children}
    </aside>
  );
}

export function TimeLink({ at }: { at: Instant }) {
  const { go } = usePage();
  return (
    <button
      className="link"
      title={`Move the cursor to event ${formatCount(at.event)}`}
      onClick={() => go({ at: afterEvent(at) })}
    >
      {formatSeconds(at.seconds)}
    </button>
  );
}

/** `also` may say which time or block of its history is meant. */
export function AddressLink({
  address,
  also,
  children,
}: {
  address: string;
  also?: Change;
  children?: ReactNode;
}) {
  const { go } = usePage();
  return (
    <button
      className={children ? "" : "link mono"}
      title="Show the history of this address"
      onClick={(event) => {
        event.stopPropagation();
        go({ view: "address", address, size: "", page: "", row: "", ...also });
      }}
    >
      {children ?? address}
    </button>
  );
}

export function Figures({ children }: { children: Record<string, ReactNode> }) {
  return (
    <dl className="figures">
      {Object.entries(children).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Meter({ share, colour }: { share: number; colour?: string }) {
  return (
    <span className="meter">
      <span
        style={{
          width: `${Math.min(100, 100 * share || 0)}%`,
          minWidth: share > 0 ? 2 : 0,
          background: colour,
        }}
      />
    </span>
  );
}

export const Swatch = ({ colour }: { colour: string }) => (
  <span className="swatch" style={{ background: colour }} />
);

export interface Pointer {
  clientX: number;
  clientY: number;
}

/** Beside the pointer, and inside the window. */
export function Tooltip({ at, children }: { at: Pointer; children: ReactNode }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = box.current;
    style.left = `${Math.max(4, at.clientX + 14 + width < innerWidth ? at.clientX + 14 : at.clientX - width - 10)}px`;
    style.top = `${at.clientY + 18 + height < innerHeight ? at.clientY + 18 : at.clientY - height - 10}px`;
  });
  return (
    <div className="tooltip" role="tooltip" ref={box}>
      {children}
    </div>
  );
}
