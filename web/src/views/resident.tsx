import { Fragment, useState } from "react";
import type { Resident, ResidentSite } from "../model/api";
import { OTHER_COLOUR, heapColour } from "../model/colours";
import { formatBytes, formatPercent, formatSeconds } from "../model/format";
import { atSeconds } from "../model/time";
import { useAnswer } from "../parts/answers";
import { Bytes, Figures, IconButton, Swatch } from "../parts/controls";
import { Answered, Notice } from "../parts/notices";
import { selectable } from "../parts/selectable";
import { useSession } from "../parts/session";
import { StackSection } from "../parts/stack";
import { useSeconds } from "../parts/time";

const LISTED_DETAILS = 4;
const LISTED_SITES = 12;

interface Choice {
  chosen?: number;
  choose: (site: { name: string; stack: number }) => void;
}

export function ResidentView() {
  const { trace, heap, at } = useSession().state;
  const answer = useAnswer("resident", { trace, heap, at });
  const [site, choose] = useState<{ name: string; stack: number }>();
  return (
    <div className="split">
      <div className="pane scrolls">
        <Answered answer={answer} doing="Laying blocks over pages">
          {(memory) =>
            memory.unknown === null ? (
              <Sheet memory={memory} chosen={site?.stack} choose={choose} />
            ) : (
              <Notice title="Resident memory cannot be explained">{memory.unknown}</Notice>
            )
          }
        </Answered>
      </div>
      {site && (
        <aside className="panel" aria-label="Selected site">
          <div className="row">
            <h2>{site.name}</h2>
            <span className="push" />
            <IconButton icon="close" label="Close" onClick={() => choose(undefined)} />
          </div>
          <StackSection title="Stack" id={site.stack} />
        </aside>
      )}
    </div>
  );
}

function Sheet({ memory, ...choice }: { memory: Resident } & Choice) {
  const { state, go, theme } = useSession();
  const distance = memory.seconds - (useSeconds(state.at) ?? memory.seconds);
  const unexplained = { kind: -1, name: "unexplained", bytes: memory.unexplained_bytes, details: [] };
  const parts = [...memory.parts, unexplained];
  const colourOf = (kind: number) =>
    kind < 0 ? "var(--line)" : kind > 9 ? OTHER_COLOUR : heapColour(kind, theme);
  return (
    <div className="sheet">
      <div className="row">
        <Figures>
          {{
            Resident: <Bytes value={memory.resident_bytes} />,
            "Live in the heaps": <Bytes value={memory.heap_bytes} />,
            "Sampled at": formatSeconds(memory.seconds),
            "From the cursor":
              distance === 0
                ? "0 s"
                : `${formatSeconds(Math.abs(distance))} ${distance < 0 ? "earlier" : "later"}`,
          }}
        </Figures>
        <button onClick={() => go({ at: atSeconds(memory.largest_seconds) })}>To the largest sample</button>
      </div>
      <div className="composition">
        {parts.map(({ kind, name, bytes }) => (
          <span
            key={kind}
            title={`${name}: ${formatBytes(bytes)}`}
            style={{ flexGrow: bytes, background: colourOf(kind) }}
          />
        ))}
      </div>
      <section>
        <h3>Where it is</h3>
        <table aria-label="Parts">
          <tbody>
            {parts.map(({ kind, name, bytes, details }) => (
              <Fragment key={kind}>
                <tr>
                  <td className="wide">
                    <Swatch colour={colourOf(kind)} /> {name}
                  </td>
                  <td className="figure">
                    <Bytes value={bytes} />
                  </td>
                  <td className="figure dim">{formatPercent(bytes, memory.resident_bytes)}</td>
                </tr>
                {details.slice(0, LISTED_DETAILS).map(({ name, stack, bytes }, i) => (
                  <tr
                    key={i}
                    className="detail"
                    {...(stack !== null &&
                      selectable(stack === choice.chosen, () => choice.choose({ name, stack })))}
                  >
                    <td className="wide" title={name}>
                      {name}
                    </td>
                    <td className="figure">
                      <Bytes value={bytes} />
                    </td>
                    <td />
                  </tr>
                ))}
              </Fragment>
            ))}
          </tbody>
        </table>
      </section>
      <section>
        <Paragraphs title="What may help" texts={memory.remedies} />
        <Sites title="Sites that pin pages" column="Pinned" sites={memory.pinning} {...choice} />
        <Sites title="Allocated but not resident" column="Untouched" sites={memory.untouched} {...choice} />
        <Paragraphs title="Not seen" texts={memory.caveats} />
      </section>
    </div>
  );
}

function Sites({
  title,
  column,
  sites,
  chosen,
  choose,
}: { title: string; column: string; sites: ResidentSite[] } & Choice) {
  if (sites.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <table aria-label={title}>
        <thead>
          <tr>
            <th className="wide">Site</th>
            <th className="figure">{column}</th>
            <th className="figure">Live</th>
          </tr>
        </thead>
        <tbody>
          {sites.slice(0, LISTED_SITES).map((site) => (
            <tr key={site.stack} {...selectable(site.stack === chosen, () => choose(site))}>
              <td className="wide" title={site.name}>
                {site.name}
              </td>
              <td className="figure">
                <Bytes value={site.bytes} />
              </td>
              <td className="figure">
                <Bytes value={site.live_bytes} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function Paragraphs({ title, texts }: { title: string; texts: string[] }) {
  if (texts.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      {texts.map((text) => (
        <p key={text}>{text}</p>
      ))}
    </>
  );
}
