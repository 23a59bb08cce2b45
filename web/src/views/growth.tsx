import type { Answers, Growth, SiteGrowth } from "../model/api";
import { formatBytes, formatRate, formatSeconds, signed } from "../model/format";
import { filterParameters, pageOf } from "../model/state";
import { useAnswer } from "../parts/answers";
import { Figures, Panel, SiteName, Sum } from "../parts/controls";
import { FilterButton, FilterChips } from "../parts/filters";
import { Answered, Notice, Pager, Warnings, isCurrent } from "../parts/notices";
import { Scrolling } from "../parts/scroll";
import { type Rows, useRows } from "../parts/selectable";
import { usePage, useSums } from "../parts/session";
import { StackSection } from "../parts/stack";

const FALLEN =
  "The heap was far larger in between, and much was freed before the end. To see what grew, select a range that ends earlier.";

const idOf = ({ site, heap }: SiteGrowth) => `${heap}.${site.stack}`;

export function GrowthView() {
  const { state } = usePage();
  const sums = useSums();
  const { since, until } = state;
  const answer = useAnswer("growth", { ...filterParameters(state), since, until, page: pageOf(state) });
  const growth = answer.value;
  const { selected, propsOf } = useRows(growth?.sites ?? [], idOf);
  return (
    <>
      <div className="toolbar">
        <FilterButton lists={["thread", "focus"]} />
        {growth && (
          <span data-figure="growth">
            <b>
              <data value={growth.total.delta_bytes}>{signed(growth.total.delta_bytes, sums.bytes)}</data>
            </b>{" "}
            from {formatSeconds(growth.from)} to {formatSeconds(growth.to)},{" "}
            {formatRate(growth.total.bytes_per_second)}
          </span>
        )}
        {!since && !until && <span className="dim">Select a range to leave out the warm-up.</span>}
      </div>
      <Warnings texts={growth?.has_fallen && !until ? [FALLEN] : []} />
      <div className="split">
        <Scrolling ready={isCurrent(answer)}>
          <FilterChips lists={["thread", "focus"]} />
          <Answered answer={answer} doing="Comparing the two moments">
            {(list) =>
              list.count === 0 ? (
                <Notice title="No site has grown or shrunk" />
              ) : (
                <GrowthTable list={list} propsOf={propsOf} />
              )
            }
          </Answered>
        </Scrolling>
        {selected && (
          <Panel label="Selected site" title={selected.site.name}>
            <Figures>
              {{
                Growth: signed(selected.delta_bytes, sums.bytes),
                Blocks: signed(selected.delta_count, sums.count),
                "Live afterwards": <Sum value={selected.live_bytes} />,
              }}
            </Figures>
            <StackSection title="The stack that changed most" id={selected.site.stack} withSource />
          </Panel>
        )}
      </div>
    </>
  );
}

function GrowthTable({ list, propsOf }: { list: Answers["growth"] } & Pick<Rows<SiteGrowth>, "propsOf">) {
  const sums = useSums();
  return (
    <>
      <table aria-label="Growth">
        <thead>
          <tr>
            <th className="figure">Growth</th>
            <th className="figure">Rate</th>
            <th>Live bytes</th>
            <th>Trend</th>
            <th className="wide">Site</th>
          </tr>
        </thead>
        <tbody>
          {list.sites.map((row) => (
            <tr key={idOf(row)} {...propsOf(row)}>
              <td className={`figure ${row.delta_bytes > 0 ? "grew" : "shrank"}`}>
                <data value={row.delta_bytes}>{signed(row.delta_bytes, sums.bytes)}</data>
              </td>
              <td className="figure dim">{formatRate(row.bytes_per_second)}</td>
              <td>
                <Sparkline growth={row} />
              </td>
              <td>
                <span className={`badge ${row.trend === "steady" ? "warning" : ""}`}>{row.trend}</span>
              </td>
              <td className="wide">
                <SiteName site={row.site} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager list={list} shown={list.sites.length} />
    </>
  );
}

function Sparkline({ growth: { curve } }: { growth: Growth }) {
  const [least, most] = [Math.min(...curve), Math.max(...curve)];
  const points = curve.map(
    (bytes, i) =>
      `${(96 * i) / Math.max(1, curve.length - 1)},${17 - (16 * (bytes - least)) / (most - least || 1)}`,
  );
  return (
    <svg
      className="spark"
      viewBox="0 0 96 18"
      role="img"
      aria-label={`Between ${formatBytes(least)} and ${formatBytes(most)}`}
    >
      <polyline points={points.join(" ")} />
    </svg>
  );
}
