import { useContext, useEffect, useState, useSyncExternalStore } from "react";
import { type Answers, type Parameters, type Route, fetchJson, urlOf } from "../model/api";
import { Loader, questionOf } from "../model/loader";
import { GrowthContext } from "./session";

export interface Answer<Value> {
  /** The last answer that came, which stays on the screen until the next one does. */
  value?: Value;
  error?: string;
  /** What `value` answers. */
  question: string;
  pending: boolean;
}

function useLoaded<Value>(
  question: string | undefined,
  load: (question: string, signal: AbortSignal) => Promise<Value>,
  round = 0,
): Answer<Value> {
  const growth = useContext(GrowthContext);
  const [loader] = useState(() => new Loader((key, signal) => load(questionOf(key), signal)));
  const { key = "", value, error } = useSyncExternalStore(loader.subscribe, loader.get);
  useEffect(() => {
    if (question === undefined) loader.stop();
    else loader.want(`${question}#${growth}.${round}`);
  }, [loader, question, growth, round]);
  useEffect(() => () => loader.stop(), [loader]);
  if (question === undefined) return { question: "", pending: false };
  return { value, error, question: questionOf(key), pending: questionOf(key) !== question };
}

/** Asks a route whenever the parameters or `round` change. Without parameters it asks nothing. */
export function useAnswer<R extends Route>(route: R, parameters: Parameters | undefined, round = 0) {
  const load = (url: string, signal: AbortSignal) => fetchJson<Answers[R]>(url, { signal });
  return useLoaded(parameters && urlOf(route, parameters), load, round);
}

/** Several questions, whose answers come together, each with its URL. */
export function useAnswers<R extends Route>(route: R, list: Parameters[]) {
  const load = (urls: string, signal: AbortSignal) =>
    Promise.all(
      urls.split(" ").map(async (url) => ({ url, value: await fetchJson<Answers[R]>(url, { signal }) })),
    );
  return useLoaded(list.map((parameters) => urlOf(route, parameters)).join(" ") || undefined, load);
}

export const parameterOf = (url: string, name: string) =>
  new URLSearchParams(url.split("?")[1]).get(name) ?? "";
