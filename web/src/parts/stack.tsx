import type { BlockLifetime, Stack } from "../model/api";
import { counted, fileName } from "../model/format";
import { useAnswer } from "./answers";
import { Answered } from "./notices";
import { useSession } from "./session";
import { SourceAt } from "./source";

function Frames({ frames }: Pick<Stack, "frames">) {
  return (
    <ol className="stack">
      {frames.map(({ name, whole, file, line, wrapper }, i) => (
        <li key={i} className={wrapper ? "dim" : ""}>
          <span className="clip" title={whole}>
            {name}
          </span>
          <span className="clip dim" title={file}>
            {file && `${fileName(file)}:${line}`}
          </span>
        </li>
      ))}
    </ol>
  );
}

/** Innermost first. A long run of library frames inside the site is folded, so that the site stays in sight. */
export function StackList({ stack: { frames, site, omitted } }: { stack: Stack }) {
  if (frames.length === 0) return <p className="dim">No stack was recorded.</p>;
  const folded = site > 2 && site < frames.length ? site - 1 : 0;
  return (
    <>
      {folded > 0 && (
        <details className="inner">
          <summary>{counted(folded, "inner frame")}</summary>
          <Frames frames={frames.slice(0, folded)} />
        </details>
      )}
      <Frames frames={frames.slice(folded)} />
      {omitted > 0 && <p className="dim">and {counted(omitted, "outer frame")}</p>}
    </>
  );
}

/** `withSource` shows the line that asked for the memory above the stack. */
export function StackSection({ title, id, withSource }: { title: string; id: number; withSource?: boolean }) {
  const answer = useAnswer("stack", { id }, { still: true });
  const site = withSource ? answer.value?.frames[answer.value.site] : undefined;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {site?.file && <SourceAt file={site.file} line={site.line} />}
      <Answered answer={answer} doing="Reading the stack">
        {(stack) => <StackList stack={stack} />}
      </Answered>
    </section>
  );
}

/** Who ended a block, if that was recorded, and who allocated it. */
export function BlockStacks({
  block: { stack, ended },
  endTitle,
}: {
  block: BlockLifetime;
  endTitle: string;
}) {
  const known = useSession().info.free_stacks || ended?.stack !== 0;
  return (
    <>
      {ended && known && <StackSection title={endTitle} id={ended.stack} />}
      <StackSection title="Allocated by" id={stack} />
      {ended && !known && (
        <p className="dim">
          To see who freed it, record with <code>--free-stacks</code>.
        </p>
      )}
    </>
  );
}
