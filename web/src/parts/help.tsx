import { useEffect, useRef, useState } from "react";
import { IconButton } from "./controls";
import { useKeys } from "./hooks";

const SECTIONS: Record<string, [keys: string, action: string][]> = {
  "Move through time": [
    ["drag", "Move the cursor"],
    ["← →", "By a hundredth of what is shown"],
    [", .", "By one event"],
    ["[ ]", "To the next mark"],
    ["Home End", "To the start or the end"],
    ["p", "To the peak of what is shown"],
  ],
  "Select and zoom": [
    ["Shift+drag", "Select a range, which snaps to marks"],
    ["Shift+click", "On a mark: from the cursor to it"],
    ["i o", "Begin or end the range at the cursor"],
    ["x", "Clear the range"],
    ["wheel + -", "Zoom; with Shift, the wheel pans"],
    ["z 0", "Zoom to the range, or out to all"],
  ],
  "Flame graph and tree": [
    ["↑ ↓ ← →", "Move the selection, once in the view"],
    ["Home End", "In the tree: to the first or the last row"],
    ["Enter double-click", "Zoom into the selection"],
    ["Backspace", "Zoom out by one level"],
    ["/", "Search"],
    ["f h", "Focus on the function, or hide it"],
    ["Esc", "Select nothing"],
  ],
  Anywhere: [
    ["1 … 9 r g w", "Choose a view; each tab's tip has its key"],
    ["Alt+←", "Back: the URL holds the whole state"],
    ["t", "Light or dark"],
    ["?", "This help"],
  ],
};

export function HelpButton() {
  const [open, setOpen] = useState(false);
  useKeys({ "?": () => setOpen(true) });
  return (
    <>
      <IconButton icon="help" label="Help" shortcut="?" onClick={() => setOpen(true)} />
      {open && <Help onClose={() => setOpen(false)} />}
    </>
  );
}

function Help({ onClose }: { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => void dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      className="help"
      aria-label="Help"
      onClose={onClose}
      onClick={(event) => event.target === dialog.current && onClose()}
    >
      <div>
        <div className="row">
          <h2>Mouse and keys</h2>
          <span className="push" />
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        <div className="columns">
          {Object.entries(SECTIONS).map(([title, lines]) => (
            <section key={title}>
              <h3>{title}</h3>
              {lines.map(([keys, action]) => (
                <p key={keys}>
                  <span>
                    {keys.split(" ").map((key) => (key === "…" ? key : <kbd key={key}>{key}</kbd>))}
                  </span>
                  {action}
                </p>
              ))}
            </section>
          ))}
        </div>
        <a href="licences.txt">Licences of the libraries in this page</a>
      </div>
    </dialog>
  );
}
