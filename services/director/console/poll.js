/** @param {number} time_ms */
export const sleep = (time_ms) => new Promise((resolve) => setTimeout(resolve, time_ms));

/**
 * Repeats a task, never overlapping it. A hidden tab costs the cluster nothing.
 * @param {number} period_ms
 * @param {(stopped: AbortSignal) => Promise<void>} task
 * @returns {() => void} Stops it.
 */
export function poll(period_ms, task) {
  const control = new AbortController();
  (async () => {
    while (!control.signal.aborted) {
      const began_ms = performance.now();
      if (!document.hidden) await task(control.signal).catch(reportError);
      await sleep(began_ms + period_ms - performance.now());
    }
  })();
  return () => control.abort();
}
