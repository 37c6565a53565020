declare const TICK_MS: 20;
