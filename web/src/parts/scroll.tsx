import { type ReactNode, type RefObject, useEffect, useLayoutEffect, useRef } from "react";
import { useLatest } from "./hooks";
import { usePage } from "./session";

/**
 * Keeps an element's scroll position in the address. It is restored once the content is `ready`, and `usual`
 * gives the position for an address that has none.
 */
export function useScroll(
  element: RefObject<HTMLElement>,
  ready: boolean,
  usual: (box: HTMLElement) => number = () => 0,
) {
  const { state, amend } = usePage();
  /** The position for which the address and the element last agreed. */
  const agreed = useRef<{ scroll: string; root: string; top: number }>();
  const { scroll, root } = state;
  const latest = useLatest({ usual, scroll, root });

  useLayoutEffect(() => {
    const box = element.current;
    if (!box || !ready || (agreed.current?.scroll === scroll && agreed.current.root === root)) return;
    box.scrollTop = scroll ? Number(scroll) : latest.current.usual(box);
    agreed.current = { scroll, root, top: box.scrollTop };
  }, [element, ready, scroll, root, latest]);

  useEffect(() => {
    const box = element.current;
    const onScroll = () => {
      if (!box || !agreed.current || box.scrollTop === agreed.current.top) return;
      // The address has a position that is still to be restored, and the old content must not replace it.
      if (agreed.current.scroll !== latest.current.scroll || agreed.current.root !== latest.current.root)
        return;
      agreed.current = { ...agreed.current, scroll: String(Math.round(box.scrollTop)), top: box.scrollTop };
      amend({ scroll: agreed.current.scroll });
    };
    box?.addEventListener("scroll", onScroll);
    return () => box?.removeEventListener("scroll", onScroll);
  }, [element, amend, latest]);
}

export function bringIntoSight(box: HTMLElement, top: number, height: number) {
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + height - box.clientHeight));
}

/** The box of a view's main list. */
export function Scrolling({
  ready,
  className = "pane",
  children,
}: {
  ready: boolean;
  className?: string;
  children: ReactNode;
}) {
  const box = useRef<HTMLDivElement>(null);
  useScroll(box, ready);
  return (
    <div className={`${className} scrolls`} ref={box}>
      {children}
    </div>
  );
}
