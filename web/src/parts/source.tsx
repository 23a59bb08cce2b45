import { useLayoutEffect, useRef, useState } from "react";
import type { NodeDetail } from "../model/api";
import { fileName, formatBytes } from "../model/format";
import { parameterOf, useAnswer } from "./answers";
import { Answered } from "./notices";
import { useSession } from "./session";

const LISTED_LINES = 6;

/** The lines through which a function allocated, in their file if it is at hand. */
export function Source({ lines }: { lines: NodeDetail["lines"] }) {
  const { trace } = useSession().state;
  const [chosen, choose] = useState<(typeof lines)[number]>();
  const { file, line } = chosen ?? lines[0] ?? { file: "", line: 0 };
  const answer = useAnswer("source", { trace, file, line });
  const listing = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = listing.current;
    const row = box?.querySelector<HTMLElement>(".current");
    if (box && row) box.scrollTop = row.offsetTop - box.clientHeight / 2 + row.offsetHeight;
  }, [answer.value]);

  const shownFile = parameterOf(answer.question, "file");
  const bytesOn = (number: number) =>
    lines.find((known) => known.file === shownFile && known.line === number)?.bytes;
  return (
    <section>
      <h3>Source</h3>
      <div className="lines">
        {lines.slice(0, LISTED_LINES).map((known) => (
          <button
            key={`${known.file}:${known.line}`}
            title={known.file}
            aria-pressed={known.file === file && known.line === line}
            onClick={() => choose(known)}
          >
            {fileName(known.file)}:{known.line} <span className="dim">{formatBytes(known.bytes)}</span>
          </button>
        ))}
      </div>
      <Answered answer={answer} doing="Reading the file">
        {(source) =>
          source.path === null ? (
            <p className="dim">
              <code>{shownFile}</code> is under no source root. Name its folder with{" "}
              <code>--source-root</code>.
            </p>
          ) : (
            <div className="source" ref={listing} tabIndex={0} aria-label={source.path} title={source.path}>
              {source.lines.map((text, i) => {
                const bytes = bytesOn(source.first + i);
                return (
                  <div
                    key={i}
                    className={source.first + i === line ? "hot current" : bytes === undefined ? "" : "hot"}
                  >
                    <span>{bytes === undefined ? source.first + i : formatBytes(bytes)}</span>
                    {text}
                  </div>
                );
              })}
            </div>
          )
        }
      </Answered>
    </section>
  );
}
