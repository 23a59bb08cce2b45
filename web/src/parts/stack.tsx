import type { BlockLifetime, Stack } from "../model/api";
import { counted, fileName } from "../model/format";
import { useAnswer } from "./answers";
import { Answered } from "./notices";
import { useSession } from "./session";
import { SourceAt } from "./source";

const SHOWN_FRAMES = 8;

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

function Folded({ frames, noun }: Pick<Stack, "frames"> & { noun: string }) {
  return (
    frames.length > 0 && (
      <details className="folded">
        <summary>{counted(frames.length, noun)}</summary>
        <Frames frames={frames} />
      </details>
    )
  );
}

/** Innermost first. Far from the site the frames are folded, so that what follows the stack stays in sight. */
export function StackList({ stack: { frames, site, omitted } }: { stack: Stack }) {
  if (frames.length === 0) return <p className="dim">No stack was recorded.</p>;
  const first = site > 2 && site < frames.length ? site - 1 : 0;
  const end = frames.length > first + SHOWN_FRAMES + 2 ? first + SHOWN_FRAMES : frames.length;
  return (
    <>
      <Folded frames={frames.slice(0, first)} noun="inner frame" />
      <Frames frames={frames.slice(first, end)} />
      <Folded frames={frames.slice(end)} noun="outer frame" />
      {omitted > 0 && <p className="dim">and {counted(omitted, "frame")} too many to send</p>}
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
