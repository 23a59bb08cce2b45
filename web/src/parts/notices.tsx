import { type ReactNode, useEffect } from "react";
import type { Paged } from "../model/api";
import { formatCount } from "../model/format";
import { pageOf } from "../model/state";
import type { Answer } from "./answers";
import { usePage } from "./session";

export function Notice({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="notice" role="status">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Failure({ children }: { children: ReactNode }) {
  return (
    <div className="notice failure" role="alert">
      {children}
    </div>
  );
}

/** A line along the top of its box that appears if an answer takes long. */
export const Busy = ({ on }: { on: boolean }) => (on ? <div className="busy" aria-busy="true" /> : null);

/** Whether what is on the screen answers the question in the address. */
export const isCurrent = (answer: Answer<unknown>) => answer.value !== undefined && !answer.pending;

interface AnsweredProps<Value> {
  answer: Answer<Value>;
  doing: string;
  children: (value: Value) => ReactNode;
}

export function Answered<Value>({ answer, doing, children }: AnsweredProps<Value>) {
  const { value, error, pending } = answer;
  return (
    <>
      <Busy on={pending} />
      {value !== undefined && children(value)}
      {error !== undefined && <Failure>{error}</Failure>}
      {value === undefined && error === undefined && <div className="notice late">{doing}…</div>}
    </>
  );
}

/** What the figures below it must not be read without. */
export function Warnings({ texts }: { texts: string[] }) {
  return texts.map((text) => (
    <p key={text} className="banner" role="note">
      {text}
    </p>
  ));
}

export function Pager({ list, shown }: { list: Paged; shown: number }) {
  const { state, go, amend } = usePage();
  const page = pageOf(state);
  // The list has shrunk, and this page is past its end.
  const gone = shown === 0 && list.first > 0;
  useEffect(() => void (gone && amend({ page: "" })), [gone, amend]);
  if (gone || (list.first === 0 && shown === list.count)) return null;
  return (
    <div className="pager">
      <button disabled={page === 0} onClick={() => go({ page: page > 1 ? String(page - 1) : "" })}>
        Previous
      </button>
      {formatCount(list.first + 1)} to {formatCount(list.first + shown)} of {formatCount(list.count)}
      <button disabled={list.first + shown >= list.count} onClick={() => go({ page: String(page + 1) })}>
        Next
      </button>
    </div>
  );
}
