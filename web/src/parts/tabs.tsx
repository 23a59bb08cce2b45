import type { ReactNode } from "react";
import { useKeys } from "./hooks";
import { usePage } from "./session";

export interface View {
  id: string;
  title: string;
  key: string;
  badge?: ReactNode;
  Contents: () => ReactNode;
}

/** The first view is shown if the address names none of them. */
export function Tabs({ views }: { views: [View, ...View[]] }) {
  const { state, go } = usePage();
  const shown = views.find(({ id }) => id === state.view) ?? views[0];
  useKeys(Object.fromEntries(views.map(({ id, key }) => [key, () => go({ view: id })])));
  return (
    <>
      <nav className="tabs" role="tablist" aria-label="Views">
        {views.map(({ id, title, key, badge }) => (
          <button
            key={id}
            role="tab"
            aria-selected={id === shown.id}
            title={`${title}  ( ${key} )`}
            onClick={() => go({ view: id })}
          >
            {title}
            {badge && <span className="badge warning">{badge}</span>}
          </button>
        ))}
      </nav>
      <main role="tabpanel" aria-label={shown.title}>
        <shown.Contents />
      </main>
    </>
  );
}
