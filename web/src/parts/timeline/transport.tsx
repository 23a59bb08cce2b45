import type { Moment } from "../../model/api";
import { formatBytes, formatCount, formatSeconds, formatTick } from "../../model/format";
import type { Span } from "../../model/time";
import type { Answer } from "../answers";
import { AddressLink, Chip, Field, IconButton } from "../controls";
import type { Moves } from "./moves";
import { useSession } from "../session";
import { useVisibleSpan } from "../time";

interface TransportProps {
  moves: Moves;
  moment: Answer<Moment>;
  cursor: number;
  /** With the names of the marks that it begins and ends on. */
  range?: Span & { marks: (string | undefined)[] };
}

/** The buttons that move the cursor, and where it is. */
export function Transport({ moves, moment, cursor, range }: TransportProps) {
  const { state, info } = useSession();
  const span = useVisibleSpan();
  const precisely = (seconds: number) =>
    formatTick(seconds, Math.max(info.tick, (span.to - span.from) / 1000), span.to);
  const last = moment.value?.last;
  const problem = moves.problem ?? moment.error;
  const endOf = (seconds: number, mark?: string) => (
    <>
      {mark !== undefined && <b className="clip">{mark}</b>} {precisely(seconds)}
    </>
  );
  return (
    <div className="transport">
      <div className="buttons">
        <IconButton icon="start" label="To the start" shortcut="Home" onClick={moves.start} />
        <IconButton
          icon="markBack"
          label="Previous mark"
          shortcut="["
          disabled={!info.marks}
          onClick={moves.previousMark}
        />
        <IconButton icon="back" label="Previous event" shortcut="," onClick={moves.previousEvent} />
        <IconButton icon="forward" label="Next event" shortcut="." onClick={moves.nextEvent} />
        <IconButton
          icon="markForward"
          label="Next mark"
          shortcut="]"
          disabled={!info.marks}
          onClick={moves.nextMark}
        />
        <IconButton icon="end" label="To the end" shortcut="End" onClick={moves.end} />
      </div>
      <button aria-pressed={state.at === "peak"} title="To the peak  ( p )" onClick={moves.peak}>
        Peak
      </button>
      <Field
        className="time"
        aria-label="Time of the cursor"
        title="Type a time: 1.5s, end-30s, 14:05:30, @12345, mark:NAME, peak, start or end"
        value={precisely(cursor)}
        onEnter={(text) => text && moves.jump(text)}
      />
      {problem ? (
        <span className="error clip" role="alert" title={problem}>
          {problem}
        </span>
      ) : (
        <span className="event clip dim">
          {moment.value && (
            <data value={moment.value.at.event}>event {formatCount(moment.value.at.event)}</data>
          )}
          {last && <b>{last.kind}</b>}
          {last && last.size !== null && <span>{formatBytes(last.size)}</span>}
          {last?.address && <AddressLink address={last.address} />}
          {last && <span>{last.text}</span>}
        </span>
      )}
      <span className="push" />
      {range ? (
        <Chip label="Clear the range" onRemove={moves.clearRange}>
          <button
            className="link"
            title={`${formatSeconds(range.to - range.from)} long. Zoom to it  ( z )`}
            onClick={moves.zoomToRange}
          >
            {endOf(range.from, range.marks[0])} to {endOf(range.to, range.marks[1])}
          </button>
        </Chip>
      ) : (
        <span className="dim facts">Shift+drag selects a range</span>
      )}
      {state.from && <button onClick={moves.zoomToAll}>Whole trace</button>}
      <div className="buttons">
        <IconButton
          icon="minus"
          label="Zoom out"
          shortcut="-"
          disabled={!state.from}
          onClick={moves.zoomOut}
        />
        <IconButton icon="plus" label="Zoom in" shortcut="+" onClick={moves.zoomIn} />
      </div>
    </div>
  );
}
