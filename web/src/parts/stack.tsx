import type { Stack } from "../model/api";
import { counted, fileName } from "../model/format";
import { useAnswer } from "./answers";
import { Answered } from "./notices";
import { useSession } from "./session";

/** Innermost first. */
export function StackList({ stack }: { stack: Stack }) {
  if (stack.frames.length === 0) return <p className="dim">No stack was recorded.</p>;
  return (
    <ol className="stack">
      {stack.frames.map(({ name, whole, file, line, wrapper }, i) => (
        <li key={i} className={wrapper ? "dim" : ""}>
          <span className="clip" title={whole}>
            {name}
          </span>
          <span className="clip dim" title={file}>
            {file && `${fileName(file)}:${line}`}
          </span>
        </li>
      ))}
      {stack.omitted > 0 && <li className="dim">and {counted(stack.omitted, "outer frame")}</li>}
    </ol>
  );
}

export function StackSection({ title, id }: { title: string; id: number }) {
  const answer = useAnswer("stack", { trace: useSession().state.trace, id });
  return (
    <section>
      <h3>{title}</h3>
      <Answered answer={answer} doing="Reading the stack">
        {(stack) => <StackList stack={stack} />}
      </Answered>
    </section>
  );
}
