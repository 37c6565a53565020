// Runs in a Worker, whose timers keep their pace in a hidden tab.

const TICK_MS = 20;

// Each tick is asked for, so that none pile up while the page is busy.
self.onmessage = () => setTimeout(() => postMessage(null), TICK_MS);
