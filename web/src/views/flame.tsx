import { type KeyboardEvent, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { type Theme, changeColour, functionColour, labelColour } from "../model/colours";
import { type Box, boxAt, layOut, neighbour, trunkOf } from "../model/flame";
import { counted, formatBytes, formatCount, formatPercent, signed } from "../model/format";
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
} from "../model/tree";
import { cssValue, fitted, pointIn, prepareCanvas } from "../parts/canvas";
import { type Pointer, Swatch, Tooltip } from "../parts/controls";
import { useLatest, useSize } from "../parts/hooks";
import { useSession } from "../parts/session";
import { TreeFrame, useWeight, useZoomKeys } from "../parts/tree_frame";

const ROW = 20;

interface Look {
  theme: Theme;
  weight: Weight;
  search: string;
  side: string;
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
    const [x, y] = [Math.round(box.left * width), node.depth * ROW];
    const room = Math.max(1, Math.round((box.left + box.width) * width) - x - 1);
    context.fillStyle = matches(node, look.search) ? found : colourOf(node, look);
    context.fillRect(x, y, room, ROW - 1);
    if (room < 28) continue;

    const name = fitted(context, node.name, room - 8);
    const figure = look.weight === "bytes" ? formatBytes(node.bytes) : formatCount(node.count);
    const used = context.measureText(name).width + 12;
    context.fillStyle = text;
    context.fillText(name, x + 4, y + ROW / 2);
    if (used + context.measureText(figure).width + 4 > room) continue;
    context.globalAlpha = 0.65;
    context.fillText(figure, x + used, y + ROW / 2);
    context.globalAlpha = 1;
  }
}

function Flame({ root }: { root: TreeNode }) {
  const { state, go, glide, theme } = useSession();
  const { search, side } = state;
  const weight = useWeight();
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
    });
  }, [rows, width, height, top, theme, weight, search, side]);

  const boxUnder = (at: Pointer) => {
    if (!canvas.current) return undefined;
    const { x, y } = pointIn(canvas.current, at);
    return boxAt(rows, Math.floor((y + top) / ROW), x / width);
  };
  const selected = state.selected ? findNode(root, selectedPath(state.selected)) : undefined;
  const selectedBox = selected && rows[selected.depth]?.find(({ node }) => node === selected);
  const hovered = pointer && boxUnder(pointer);
  const outline = useRef<HTMLDivElement>(null);
  // If the trunk would fill most of the view, the graph starts scrolled past it.
  const trunk = useLatest(trunkOf(rows));
  useEffect(() => {
    const box = scroller.current;
    if (box) box.scrollTop = trunk.current * ROW > 0.6 * box.clientHeight ? (trunk.current - 3) * ROW : 0;
  }, [root.path, trunk]);
  useEffect(() => void outline.current?.scrollIntoView({ block: "nearest" }), [state.selected]);

  // The first click of a double click may open the panel, which moves the node from under the pointer.
  const clicked = useRef<TreeNode>();
  const zoomKey = useZoomKeys();
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.altKey || (!zoomKey(event) && !event.key.startsWith("Arrow"))) return;
    event.preventDefault();
    const next = event.key.startsWith("Arrow") && (selected ? neighbour(rows, selected, event.key) : root);
    if (next) glide({ selected: selectionOf(next.path) });
  };
  const placeOf = (box: Box) => ({
    left: box.left * width,
    width: Math.max(2, box.width * width - 1),
    top: box.node.depth * ROW,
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
        {selectedBox && <div className="outline" ref={outline} style={placeOf(selectedBox)} />}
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
            {side === "old" ? "Widths are the baseline's." : "What is gone shows with the baseline's widths."}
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
  const self = selfOf(node, "bytes");
  return (
    <Tooltip at={at}>
      <b>{node.name}</b>
      <div>
        {formatBytes(node.bytes)} in {counted(node.count, "block")},{" "}
        {formatPercent(node[weight], root[weight])}
      </div>
      {node.other && <div>{signed(changeOf(node, "bytes", side), formatBytes)} against the baseline</div>}
      {self > 0 && self < node.bytes && <div className="dim">{formatBytes(self)} of it right here</div>}
      {node.pruned.children > 0 && (
        <div className="dim">
          {formatCount(node.pruned.children)} below are too small to draw: double-click to zoom in
        </div>
      )}
    </Tooltip>
  );
}

export const FlameView = () => <TreeFrame>{(root) => <Flame root={root} />}</TreeFrame>;
