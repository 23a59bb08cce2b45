import { type KeyboardEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import { type Theme, changeColour, functionColour, labelColour } from "../../model/colours";
import { type Box, boxAt, layOut, neighbour, trunkOf } from "../../model/flame";
import { counted, formatCount, formatPercent, signed } from "../../model/format";
import {
  type TreeNode,
  type Weight,
  changeOf,
  findNode,
  isFunction,
  matches,
  selectedPath,
  selectionOf,
  selfOf,
} from "../../model/tree";
import { cssValue, fitted, pointIn, prepareCanvas } from "../canvas";
import { type Pointer, Swatch, Tooltip } from "../controls";
import { useSize } from "../hooks";
import { bringIntoSight, useScroll } from "../scroll";
import { usePage, useSums, useWeight } from "../session";

const ROW = 20;

interface Look {
  theme: Theme;
  weight: Weight;
  search: string;
  side: string;
  format: (figure: number) => string;
  /** The depth of the node in the first row. */
  firstDepth: number;
}

function colourOf(node: TreeNode, { theme, weight, side }: Look) {
  if (node.other)
    return changeColour(changeOf(node, weight, side) / Math.max(node[weight], node.other[weight], 1), theme);
  return isFunction(node) ? functionColour(node.name, theme) : labelColour(theme);
}

function draw(context: CanvasRenderingContext2D, rows: Box[][], width: number, look: Look) {
  context.font = `12px ${cssValue("--sans")}`;
  const [text, found] = [cssValue("--text"), cssValue("--found")];
  for (const box of rows.flat()) {
    const { node } = box;
    const [x, y] = [Math.round(box.left * width), (node.depth - look.firstDepth) * ROW];
    const room = Math.max(1, Math.round((box.left + box.width) * width) - x - 1);
    context.fillStyle = matches(node, look.search) ? found : colourOf(node, look);
    context.fillRect(x, y, room, ROW - 1);
    if (room < 28) continue;

    const name = fitted(context, node.name, room - 8);
    const figure = look.format(node[look.weight]);
    const used = context.measureText(name).width + 12;
    context.fillStyle = text;
    context.fillText(name, x + 4, y + ROW / 2);
    if (used + context.measureText(figure).width + 4 > room) continue;
    context.globalAlpha = 0.65;
    context.fillText(figure, x + used, y + ROW / 2);
    context.globalAlpha = 1;
  }
}

/** `ready` is false while `root` answers an earlier question. */
export function Flame({ root, ready = true }: { root: TreeNode; ready?: boolean }) {
  const { state, go, glide, theme } = usePage();
  const { search, side } = state;
  const weight = useWeight();
  const format = useSums()[weight];
  const firstDepth = root.depth;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const [pointer, setPointer] = useState<Pointer>();
  const rows = useMemo(() => layOut(root, weight), [root, weight]);

  // The canvas is only as tall as what can be seen.
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, width, height);
    if (!context) return;
    context.translate(0, -top);
    draw(context, rows.slice(Math.floor(top / ROW), Math.ceil((top + height) / ROW)), width, {
      theme,
      weight,
      search,
      side,
      format,
      firstDepth,
    });
  }, [rows, width, height, top, theme, weight, search, side, format, firstDepth]);

  const boxUnder = (at: Pointer) => {
    if (!canvas.current) return undefined;
    const { x, y } = pointIn(canvas.current, at);
    return boxAt(rows, Math.floor((y + top) / ROW), x / width);
  };
  const selected = state.selected ? findNode(root, selectedPath(state.selected)) : undefined;
  const selectedBox = selected && rows[selected.depth - firstDepth]?.find(({ node }) => node === selected);
  const hovered = pointer && boxUnder(pointer);
  // If the trunk would fill most of the view, the graph starts scrolled past it.
  useScroll(scroller, ready, (box) =>
    trunkOf(rows) * ROW > 0.6 * box.clientHeight ? (trunkOf(rows) - 3) * ROW : 0,
  );

  // The first click of a double click may open the panel, which moves the node from under the pointer.
  const clicked = useRef<TreeNode>();
  const onKeyDown = (event: KeyboardEvent<HTMLElement>) => {
    if (event.altKey || !(event.key === "Enter" || event.key.startsWith("Arrow"))) return;
    event.preventDefault();
    if (event.key === "Enter") return selected && go({ root: selected.path });
    const next = selected ? neighbour(rows, selected, event.key) : root;
    if (!next) return;
    glide({ selected: selectionOf(next.path) });
    bringIntoSight(event.currentTarget, (next.depth - firstDepth) * ROW, ROW);
  };
  const placeOf = (box: Box) => ({
    left: box.left * width,
    width: Math.max(2, box.width * width - 1),
    top: (box.node.depth - firstDepth) * ROW,
  });

  return (
    <>
      <div
        className="flame"
        ref={scroller}
        tabIndex={0}
        role="application"
        aria-label="Flame graph. The arrow keys move the selection."
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
        onPointerMove={({ clientX, clientY }) => setPointer({ clientX, clientY })}
        onPointerLeave={() => setPointer(undefined)}
        onClick={(event) => {
          if (event.detail > 1) return clicked.current && go({ root: clicked.current.path });
          clicked.current = boxUnder(event)?.node;
          go({ selected: clicked.current ? selectionOf(clicked.current.path) : "" });
        }}
      >
        <div style={{ height: rows.length * ROW }}>
          <canvas ref={canvas} />
        </div>
        {hovered && <div className="outline hovered" style={placeOf(hovered)} />}
        {selectedBox && <div className="outline" style={placeOf(selectedBox)} />}
      </div>
      {top >= ROW && (
        <button className="above link" onClick={() => scroller.current?.scrollTo({ top: 0 })}>
          ↑ {counted(Math.floor(top / ROW), "row")} above
        </button>
      )}
      {root.other && (
        <div className="key">
          <Swatch colour={changeColour(1, theme)} /> grew <Swatch colour={changeColour(0, theme)} /> the same
          <Swatch colour={changeColour(-1, theme)} /> shrank
          <span className="dim">
            {side === "old"
              ? "Widths are the baseline's."
              : "What is gone shows in the tree, and with Baseline."}
          </span>
        </div>
      )}
      {hovered && <NodeTooltip at={pointer} node={hovered.node} root={root} side={side} />}
    </>
  );
}

function NodeTooltip({
  at,
  node,
  root,
  side,
}: {
  at: Pointer;
  node: TreeNode;
  root: TreeNode;
  side: string;
}) {
  const weight = useWeight();
  const sums = useSums();
  const self = selfOf(node, weight);
  return (
    <Tooltip at={at}>
      <b>{node.name}</b>
      <div>
        {sums.bytes(node.bytes)} in {counted(node.count, "block")},{" "}
        {formatPercent(node[weight], root[weight])}
      </div>
      {node.other && <div>{signed(changeOf(node, weight, side), sums[weight])} against the baseline</div>}
      {self > 0 && self < node[weight] && <div className="dim">{sums[weight](self)} of it right here</div>}
      {node.pruned.children > 0 && (
        <div className="dim">{formatCount(node.pruned.children)} below are too small to draw</div>
      )}
    </Tooltip>
  );
}
