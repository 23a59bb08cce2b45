import { useContext, useEffect, useState, useSyncExternalStore } from "react";
import { type Answers, type Parameters, type Route, fetchJson, urlOf } from "../model/api";
import { Loader, questionOf } from "../model/loader";
import { InfoContext } from "./session";

export interface Answer<Value> {
  /** The last answer that came, which stays on the screen until the next one does. */
  value?: Value;
  error?: string;
  /** What `value` answers. */
  question: string;
  pending: boolean;
}

interface Renewal {
  /** Asks again whenever this changes. */
  round?: number;
  /** The answer cannot change as the trace grows. */
  still?: boolean;
}

/**
 * Asks a route whenever the parameters change, and as the trace grows. Without parameters it asks nothing.
 * Inside a trace's page, the question is about that trace and that run of it.
 */
export function useAnswer<R extends Route>(
  route: R,
  parameters: Parameters | undefined,
  { round = 0, still = false }: Renewal = {},
): Answer<Answers[R]> {
  const { summary, baseline } = useContext(InfoContext) ?? {};
  const question =
    parameters && urlOf(route, { trace: summary?.name ?? "", run: summary?.run ?? "", ...parameters });
  const version = [round, still || [summary?.bytes, summary?.state, baseline?.run, baseline?.bytes]].join();
  const [loader] = useState(
    () => new Loader((key, signal) => fetchJson<Answers[R]>(questionOf(key), { signal })),
  );
  const { key = "", value, error } = useSyncExternalStore(loader.subscribe, loader.get);
  useEffect(() => {
    if (question === undefined) loader.stop();
    else loader.want(`${question}#${version}`);
  }, [loader, question, version]);
  useEffect(() => () => loader.stop(), [loader]);
  if (question === undefined) return { question: "", pending: false };
  return { value, error, question: questionOf(key), pending: questionOf(key) !== question };
}

export const parameterOf = (url: string, name: string) =>
  new URLSearchParams(url.split("?")[1]).get(name) ?? "";
