import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import { Store, useStore } from "../state/store.ts";

export interface Loaded<T> {
  value?: T;
  error?: string;
}

/** Loads again when `inputs` change. The last value stays until the next has come, so that nothing flickers. */
export function useLoaded<T>(load: () => Promise<T> | undefined, inputs: unknown[]): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useLayoutEffect(() => {
    let wanted = true;
    load()?.then(
      (value) => wanted && setLoaded({ value }),
      (error: unknown) => wanted && setLoaded({ error: messageOf(error) }),
    );
    return () => void (wanted = false);
  }, inputs);
  return loaded;
}

/** Returns a hook that starts loading a module, and gives it from the moment that it is there. */
export function onDemand<Module>(load: () => Promise<Module>): () => Loaded<Module> {
  const store = new Store<Loaded<Module>>({});
  let loading: Promise<unknown> | undefined;
  return () => {
    loading ??= load().then(
      (value) => (store.value = { value }),
      () => (store.value = { error: "This part of the page did not load. Check the connection, and reload." }),
    );
    return useStore(store);
  };
}

/** Draws again at this interval, for what shows the time. */
export function useClock(everyMs: number): void {
  const [, setTime] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTime(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
}

/** Whether an element has come near the visible part of its scroller. Long content is drawn in full only from then on. */
export function useHasNeared(element: RefObject<Element | null>, atOnce: boolean): boolean {
  const [hasNeared, setHasNeared] = useState(atOnce);
  useEffect(() => {
    if (hasNeared) return undefined;
    const root = element.current!.closest(".scroller");
    const observer = new IntersectionObserver(
      (changes) => changes.some((change) => change.isIntersecting) && setHasNeared(true),
      { root, rootMargin: "600px" },
    );
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, [hasNeared]);
  return hasNeared || atOnce;
}

const END_PIXELS = 32;

/** Keeps a scroller at its end while its one child grows, until the user scrolls up. */
export function useStickToEnd<E extends HTMLElement>() {
  const scroller = useRef<E>(null);
  const sticks = useRef(true);
  const [isAtEnd, setIsAtEnd] = useState(true);
  const toEnd = () => {
    setIsAtEnd((sticks.current = true));
    scroller.current!.scrollTop = scroller.current!.scrollHeight;
  };
  useLayoutEffect(() => {
    const element = scroller.current!;
    let lastTop = 0;
    const onScroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      // Growth alone also leaves the end behind, and must not count as scrolling up.
      if (scrollHeight - scrollTop - clientHeight < END_PIXELS) setIsAtEnd((sticks.current = true));
      else if (scrollTop < lastTop) setIsAtEnd((sticks.current = false));
      lastTop = scrollTop;
    };
    const observer = new ResizeObserver(() => {
      if (!sticks.current) return;
      element.scrollTop = element.scrollHeight;
      lastTop = element.scrollTop;
    });
    observer.observe(element);
    observer.observe(element.firstElementChild!);
    element.addEventListener("scroll", onScroll, { passive: true });
    return () => observer.disconnect();
  }, []);
  /** For when the user makes the content grow, and wants to see the place where they did. */
  const letGo = () => void (sticks.current = false);
  return { scroller, isAtEnd, toEnd, letGo };
}

/** A device that is mostly used by touch has no Shift+Enter, and a keyboard that covers half of the page. */
export const isTouch = (): boolean => matchMedia("(pointer: coarse)").matches;
