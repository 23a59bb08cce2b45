import { Observable } from "./observable";
import { type Change, type ViewState, changed, formatState, parseState } from "./state";

/** A run of keys or turns of the wheel ends after a pause this long. A drag ends only with the button. */
const GESTURE_PAUSE_MS = 1000;
/** Browsers refuse to change an address much more often than this. */
const WRITE_EVERY_MS = 350;

/** The state of the page, kept in step with the browser's history. */
export class Navigation extends Observable<ViewState> {
  /** What the newest entry of the history was made by, if more of the same may join it. */
  private gesture?: { kind: string; time: number };
  private pressed = false;
  private timer?: ReturnType<typeof setTimeout>;

  constructor() {
    super(parseState(location.hash));
    addEventListener("popstate", () => {
      clearTimeout(this.timer);
      this.timer = this.gesture = undefined;
      this.set(parseState(location.hash));
    });
    for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
      const onButton = () => {
        this.pressed = type === "pointerdown";
        this.gesture = undefined;
        this.write();
      };
      addEventListener(type, onButton, true);
    }
  }

  /** One step of the history. */
  readonly go = (change: Change) => {
    this.write();
    this.gesture = undefined;
    const next = changed(this.get(), change);
    if (formatState(next) === formatState(this.get())) return;
    history.pushState(null, "", formatState(next));
    this.set(next);
  };

  /** For a drag, a held key or typing, all of which is one step of the history. */
  readonly glide = (change: Change) => {
    const [last, before] = [this.gesture, this.get()];
    const gesture = { kind: this.pressed ? "drag" : Object.keys(change).join(), time: performance.now() };
    const goesOn =
      last?.kind === gesture.kind && (this.pressed || gesture.time - last.time < GESTURE_PAUSE_MS);
    if (goesOn) this.amend(change);
    else this.go(change);
    if (goesOn || this.get() !== before) this.gesture = gesture;
  };

  /** For what follows from a step and is none itself, such as a scroll position. */
  readonly amend = (change: Change) => {
    this.set(changed(this.get(), change));
    this.timer ??= setTimeout(() => this.write(), WRITE_EVERY_MS);
  };

  private write() {
    if (this.timer === undefined) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    history.replaceState(null, "", formatState(this.get()));
  }
}
