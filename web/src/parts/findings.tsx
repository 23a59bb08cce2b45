import type { ReactNode } from "react";
import type { Findings, FunctionName, Headline, Ranking } from "../model/api";
import { counted, formatBytes, formatPercent, formatSeconds } from "../model/format";
import { type Change, NO_RANGE, WHOLE_TREE, formatState } from "../model/state";
import { afterEvent, atSeconds } from "../model/time";
import type { Weight } from "../model/tree";
import { Link, Meter, SiteName, Sum } from "./controls";
import { useSession, useSums } from "./session";

/** The flame graphs that the rankings are evidence of. */
export type Graph = "peak" | "end" | "allocations";

/** Where a page keeps the evidence. What it lacks is shown without a link. */
export interface Evidence {
  graph: (graph: Graph, site?: FunctionName) => Change | undefined;
  view: (change: Change) => Change | undefined;
  hasTrace: (name: string) => boolean;
}

const ALARMS: Headline["kind"][] = ["failed", "anomaly", "lost"];

function MaybeLink({
  to,
  ...rest
}: {
  to?: Change;
  children: ReactNode;
  className?: string;
  title?: string;
}) {
  return to ? <Link to={to} {...rest} /> : <a {...rest} />;
}

/** What `memreel report` says: first what is wrong, then where the memory is. */
export function FindingsSheet({ findings, evidence: kept }: { findings: Findings; evidence: Evidence }) {
  const { headlines, failures, peak, at_peak, at_end, by_allocations, resident, not_seen } = findings;
  // The sites of a peak outlast the dropping of its events, but a flame graph would be of a lower peak.
  const peakIsDropped = peak.seconds < useSession().info.summary.first_seconds && at_peak.bytes > 0;
  const evidence: Evidence = {
    ...kept,
    graph: (graph, site) => (graph === "peak" && peakIsDropped ? undefined : kept.graph(graph, site)),
  };
  const sums = useSums();
  return (
    <div className="sheet findings">
      <ul className="headlines" aria-label="Findings">
        {headlines.map((headline) => (
          <li key={headline.sentence} className={ALARMS.includes(headline.kind) ? "alarm" : ""}>
            <HeadlineLink headline={headline} evidence={evidence} />
          </li>
        ))}
      </ul>
      {failures.length > 0 && (
        <section aria-label="Failed allocations">
          <h2>Allocations that failed</h2>
          {failures.map(({ count, largest, last, site }, i) => (
            <div key={i} className="row">
              <MaybeLink to={evidence.view({ ...WHOLE_TREE, view: "flame", at: afterEvent(last) })}>
                {count > 1 ? `${counted(count, "request")} for up to ${largest}` : largest}
              </MaybeLink>
              <SiteName site={site} />
            </div>
          ))}
        </section>
      )}
      <Sites ranking={at_peak} graph="peak" weight="bytes" evidence={evidence}>
        The peak is <Sum value={at_peak.bytes} />, at {formatSeconds(peak.seconds)}
        {peakIsDropped && ", before the part that is kept"}
        {!at_end && ", and the end is much the same"}
      </Sites>
      {at_end && (
        <Sites ranking={at_end} graph="end" weight="bytes" evidence={evidence}>
          <Sum value={at_end.bytes} /> is live at the end
        </Sites>
      )}
      <Sites ranking={by_allocations} graph="allocations" weight="count" evidence={evidence}>
        {sums.count(by_allocations.count)} allocations, of {sums.bytes(by_allocations.bytes)} in all
      </Sites>
      {resident && (
        <section aria-label="Resident memory">
          <h2>
            <MaybeLink to={evidence.view({ view: "resident", at: atSeconds(resident.seconds) })}>
              {formatBytes(resident.bytes)} is resident, at {formatSeconds(resident.seconds)}
            </MaybeLink>
          </h2>
          {resident.parts.map(({ name, bytes }) => (
            <Line key={name} figure={formatBytes(bytes)} part={bytes} whole={resident.bytes}>
              <span className="clip">{name}</span>
            </Line>
          ))}
          {resident.remedies.map((remedy) => (
            <p key={remedy} className="dim">
              {remedy}
            </p>
          ))}
        </section>
      )}
      {not_seen.length > 0 && (
        <div className="dim">
          <b>Not seen</b>
          {not_seen.map((sentence) => (
            <p key={sentence}>{sentence}</p>
          ))}
        </div>
      )}
    </div>
  );
}

function HeadlineLink({ headline, evidence }: { headline: Headline; evidence: Evidence }) {
  const { kind, sentence, at, trace } = headline;
  if (kind === "process")
    return <a href={evidence.hasTrace(trace) ? formatState({ trace }) : undefined}>{sentence}</a>;
  const site = headline.function?.whole ? headline.function : undefined;
  const cursor = at ? { at: afterEvent(at) } : {};
  const to = {
    failed: evidence.view({ ...WHOLE_TREE, ...cursor, view: "flame" }),
    anomaly: evidence.view({ ...NO_RANGE, ...cursor, view: "anomalies", row: String(at?.event) }),
    peak: evidence.graph("peak", site),
    allocations: evidence.graph("allocations", site),
    resident: evidence.view({ ...cursor, view: "resident" }),
    lost: evidence.view({ view: "leaks", snapshot: "" }),
    held: evidence.view({ view: "holders", snapshot: "end", search: "" }),
    other: undefined,
  }[kind];
  return <MaybeLink to={to}>{sentence}</MaybeLink>;
}

interface SitesProps {
  ranking: Ranking;
  graph: Graph;
  weight: Weight;
  evidence: Evidence;
  /** The heading. */
  children: ReactNode;
}

function Sites({ ranking, graph, weight, evidence, children }: SitesProps) {
  const format = useSums()[weight];
  const unlisted = ranking.site_count - ranking.sites.length;
  const rest = ranking.sites.reduce((left, site) => left - site[weight], ranking[weight]);
  return (
    <section data-finding={graph}>
      <h2>
        <MaybeLink to={evidence.graph(graph)}>{children}</MaybeLink>
      </h2>
      {ranking.sites.map((site, i) => (
        <Line key={i} figure={format(site[weight])} part={site[weight]} whole={ranking[weight]}>
          <MaybeLink
            className="clip"
            title={site.function.whole}
            to={evidence.graph(graph, site.function.whole ? site.function : undefined)}
          >
            {site.function.name}
          </MaybeLink>
          <span className="dim">{site.place}</span>
          {site.heap && <span className="dim clip">in {site.heap}</span>}
          {site.library_call && <span className="clip">→ {site.library_call}</span>}
          {site.caller && (
            <span className="dim clip caller">
              {site.caller_share < 1 && `${Math.floor(100 * site.caller_share)}% `}from {site.caller}
            </span>
          )}
        </Line>
      ))}
      {unlisted > 0 && (
        <Line figure={format(rest)} part={rest} whole={ranking[weight]}>
          <span className="dim">{counted(unlisted, "other site")}</span>
        </Line>
      )}
    </section>
  );
}

function Line({
  figure,
  part,
  whole,
  children,
}: {
  figure: string;
  part: number;
  whole: number;
  children: ReactNode;
}) {
  return (
    <div className="finding">
      <span>{figure}</span>
      <span title={formatPercent(part, whole)}>
        <Meter share={part / whole} />
      </span>
      <span className="row">{children}</span>
    </div>
  );
}
