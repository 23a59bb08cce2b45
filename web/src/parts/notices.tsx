import type { ReactNode } from "react";
import type { Paged } from "../model/api";
import { formatCount } from "../model/format";
import type { Answer } from "./answers";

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

interface PagerProps {
  list: Paged;
  shown: number;
  page: number;
  onPage: (page: number) => void;
}

export function Pager({ list, shown, page, onPage }: PagerProps) {
  if (page === 0 && shown === list.count) return null;
  return (
    <div className="pager">
      <button disabled={page === 0} onClick={() => onPage(page - 1)}>
        Previous
      </button>
      {formatCount(list.first + Math.min(1, shown))} to {formatCount(list.first + shown)} of{" "}
      {formatCount(list.count)}
      <button disabled={list.first + shown >= list.count} onClick={() => onPage(page + 1)}>
        Next
      </button>
    </div>
  );
}
