import { useLayoutEffect, useRef } from "react";
import type { Excerpt, NodeDetail } from "../model/api";
import { fileName } from "../model/format";
import { parameterOf, useAnswer } from "./answers";
import { Answered } from "./notices";
import { usePage, useSums, useWeight } from "./session";

const LISTED_LINES = 6;

interface ListingProps {
  excerpt: Excerpt;
  line: number;
  /** What to write beside a line in place of its number. */
  noteOn?: (line: number) => string | undefined;
}

export function Listing({ excerpt, line, noteOn }: ListingProps) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const row = box.current?.querySelector<HTMLElement>(".current");
    if (box.current && row)
      box.current.scrollTop = row.offsetTop - (box.current.clientHeight - row.offsetHeight) / 2;
  }, [excerpt.path, excerpt.first, line]);
  return (
    <div className="source" ref={box} tabIndex={0} aria-label={excerpt.path ?? ""} title={excerpt.path ?? ""}>
      {excerpt.lines.map((text, i) => {
        const number = excerpt.first + i;
        const note = noteOn?.(number);
        return (
          <div key={i} className={number === line ? "hot current" : note === undefined ? "" : "hot"}>
            <span>{note ?? number}</span>
            {text}
          </div>
        );
      })}
    </div>
  );
}

/** A line in its file, if that is at hand. `noteOn` is given the file that is on the screen. */
export function SourceAt({
  file,
  line,
  noteOn,
}: {
  file: string;
  line: number;
  noteOn?: (file: string, line: number) => string | undefined;
}) {
  const answer = useAnswer("source", { file, line }, { still: true });
  const [shownFile, shownLine] = [
    parameterOf(answer.question, "file"),
    Number(parameterOf(answer.question, "line")),
  ];
  return (
    <Answered answer={answer} doing="Reading the file">
      {(excerpt) =>
        excerpt.path === null ? (
          <p className="dim">
            <code>{shownFile}</code> is under no source root. Name its folder with <code>--source-root</code>.
          </p>
        ) : (
          <Listing excerpt={excerpt} line={shownLine} noteOn={(number) => noteOn?.(shownFile, number)} />
        )
      }
    </Answered>
  );
}

/** The lines through which a function allocated. A chosen one that holds nothing now gives way to the heaviest. */
export function Source({ lines }: { lines: NodeDetail["lines"] }) {
  const { state, go } = usePage();
  const weight = useWeight();
  const format = useSums()[weight];
  const ranked = [...lines].sort((a, b) => b[weight] - a[weight]);
  const idOf = ({ file, line }: (typeof lines)[number]) => `${file}:${line}`;
  const shown = ranked.find((known) => idOf(known) === state.line) ?? ranked[0];
  const noteOn = (file: string, line: number) => {
    const known = lines.find((other) => other.file === file && other.line === line);
    return known && format(known[weight]);
  };
  return (
    <section aria-label="Source">
      <div className="lines">
        {ranked.slice(0, LISTED_LINES).map((known) => (
          <button
            key={idOf(known)}
            title={known.file}
            aria-pressed={known === shown}
            onClick={() => go({ line: idOf(known) })}
          >
            {fileName(known.file)}:{known.line} <span className="dim">{format(known[weight])}</span>
          </button>
        ))}
      </div>
      {shown && <SourceAt file={shown.file} line={shown.line} noteOn={noteOn} />}
    </section>
  );
}
