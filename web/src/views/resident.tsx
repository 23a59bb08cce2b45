import { Fragment } from "react";
import type { Resident, ResidentSite } from "../model/api";
import { OTHER_COLOUR, heapColour } from "../model/colours";
import { formatBytes, formatPercent, formatSeconds } from "../model/format";
import { atSeconds } from "../model/time";
import { useAnswer } from "../parts/answers";
import { Bytes, Figures, Panel, SiteName, Swatch } from "../parts/controls";
import { useKeys } from "../parts/hooks";
import { Answered, Notice, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { selectable } from "../parts/selectable";
import { usePage, useSession } from "../parts/session";
import { StackSection } from "../parts/stack";
import { useSeconds } from "../parts/time";

const LISTED_DETAILS = 4;
const LISTED_SITES = 12;

/** The properties of a row that stands for a stack. */
function useStackRows() {
  const { state, glide } = usePage();
  return (stack: number) => selectable(String(stack) === state.row, () => glide({ row: String(stack) }));
}

export function ResidentView() {
  const { state, go } = useSession();
  const answer = useAnswer("resident", { heap: state.heap, at: state.at });
  useKeys({ Escape: () => go({ row: "" }) });
  return (
    <div className="split">
      <Scrolling ready={isCurrent(answer)}>
        <Answered answer={answer} doing="Laying blocks over pages">
          {(memory) =>
            memory.unknown === null ? (
              <Sheet memory={memory} />
            ) : (
              <Notice title="Resident memory cannot be explained">{memory.unknown}</Notice>
            )
          }
        </Answered>
      </Scrolling>
      {state.row && (
        <Panel label="Selected site" title="The selected site" onClose={() => go({ row: "" })}>
          <StackSection title="Allocated by" id={Number(state.row)} withSource />
        </Panel>
      )}
    </div>
  );
}

function Details({ part: { bytes, details } }: { part: Resident["parts"][number] }) {
  const propsOf = useStackRows();
  const listed = details.slice(0, LISTED_DETAILS);
  const rest = listed.reduce((left, detail) => left - detail.bytes, bytes);
  const others =
    listed.length > 0 && rest > 0 ? [{ name: "others", calls: [], stack: null, bytes: rest }] : [];
  return [...listed, ...others].map((detail, i) => (
    <tr key={i} className="detail" {...(detail.stack !== null && propsOf(detail.stack))}>
      <td className="wide">
        <SiteName site={detail} />
      </td>
      <td className="figure">
        <Bytes value={detail.bytes} />
      </td>
      <td />
    </tr>
  ));
}

function Sheet({ memory }: { memory: Resident }) {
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
            RSS: <Bytes value={memory.program_bytes} />,
            "With the recorder's own": <Bytes value={memory.resident_bytes} />,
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
                <Details part={{ kind, name, bytes, details }} />
              </Fragment>
            ))}
          </tbody>
        </table>
      </section>
      <section>
        <Paragraphs title="What may help" texts={memory.remedies} />
        {memory.states && <States states={memory.states} />}
        <Sites title="Sites that pin pages" column="Pinned" sites={memory.pinning} />
        <Sites title="Allocated but not resident" column="Untouched" sites={memory.untouched} />
        <Paragraphs title="Not seen" texts={memory.caveats} />
      </section>
    </div>
  );
}

function Sites({ title, column, sites }: { title: string; column: string; sites: ResidentSite[] }) {
  const propsOf = useStackRows();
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
            <tr key={site.stack} {...propsOf(site.stack)}>
              <td className="wide">
                <SiteName site={site} />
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

function States({ states }: { states: NonNullable<Resident["states"]> }) {
  const rows = [
    ["private to this process", states.private_bytes],
    ["shared with other processes", states.shared_bytes],
    ["in transparent huge pages", states.huge_bytes],
    ["freed lazily: the kernel takes them when it needs to", states.lazily_freed_bytes],
    ["more are swapped out", states.swapped_bytes],
  ] as const;
  return (
    <>
      <h3>The same pages by their state</h3>
      <table aria-label="States">
        <tbody>
          {rows.map(
            ([name, bytes]) =>
              bytes > 0 && (
                <tr key={name}>
                  <td className="wide">{name}</td>
                  <td className="figure">
                    <Bytes value={bytes} />
                  </td>
                </tr>
              ),
          )}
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
