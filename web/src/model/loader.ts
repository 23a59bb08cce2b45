import { Unreachable, messageOf } from "./api";
import { Observable } from "./observable";

export interface Loaded<Value> {
  /** What `value` or `error` is the answer to. */
  key?: string;
  value?: Value;
  error?: string;
}

/** A request is cancelled once a newer question has stayed the same for this long. */
const CANCEL_DELAY_MS = 120;
const RETRY_DELAY_MS = 1000;

/** A key ends in `#` and a counter that rises as a live trace grows. That alone cancels no request. */
export const questionOf = (key: string) => key.split("#")[0] ?? "";

/**
 * Loads the answer to the latest question, one request at a time. While the question keeps changing,
 * as in a drag, requests may finish, so that the picture moves. If the server cannot be reached, it
 * tries again until it can.
 */
export class Loader<Value> extends Observable<Loaded<Value>> {
  private wanted?: string;
  private running?: { key: string; abort: AbortController };
  private timer?: ReturnType<typeof setTimeout>;
  private retry?: ReturnType<typeof setTimeout>;

  constructor(private readonly load: (key: string, signal: AbortSignal) => Promise<Value>) {
    super({});
  }

  want(key: string) {
    this.wanted = key;
    clearTimeout(this.timer);
    if (!this.running) void this.run();
    else if (questionOf(this.running.key) !== questionOf(key)) {
      this.timer = setTimeout(() => this.running?.abort.abort(), CANCEL_DELAY_MS);
    }
  }

  stop() {
    this.wanted = undefined;
    clearTimeout(this.timer);
    this.running?.abort.abort();
  }

  private async run(again = false) {
    while (this.wanted !== undefined && (again || this.wanted !== this.get().key)) {
      const { key, abort } = (this.running = { key: this.wanted, abort: new AbortController() });
      again = false;
      const [result, mayPass] = await this.load(key, abort.signal).then(
        (value) => [{ key, value }, false] as const,
        (error: unknown) => [{ key, error: messageOf(error) }, error instanceof Unreachable] as const,
      );
      clearTimeout(this.timer);
      if (abort.signal.aborted) continue;
      this.set(result);
      clearTimeout(this.retry);
      if (mayPass) this.retry = setTimeout(() => this.running ?? void this.run(true), RETRY_DELAY_MS);
    }
    this.running = undefined;
  }
}
