// Turns pointer events on the map into drags, zooms and clicks.

const CLICK_SLOP_PX = 4;
const WHEEL_LINE_PX = 32;

/**
 * @param {HTMLElement} surface
 * @param {object} on
 * @param {(dx_px: number, dy_px: number) => void} on.drag
 * @param {(factor: number, x_px: number, y_px: number) => void} on.zoom
 * @param {(x_px: number, y_px: number) => void} on.click
 * @param {(x_px: number, y_px: number) => void} on.hover
 */
export function watchGestures(surface, on) {
  /** @type {{x_px: number, y_px: number, isDragging: boolean} | null} */
  let press = null;

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    surface.setPointerCapture(event.pointerId);
    press = { x_px: event.offsetX, y_px: event.offsetY, isDragging: false };
  });
  surface.addEventListener("pointermove", ({ offsetX: x_px, offsetY: y_px, isPrimary }) => {
    if (!isPrimary) return;
    if (!press) return on.hover(x_px, y_px);
    const [dx_px, dy_px] = [x_px - press.x_px, y_px - press.y_px];
    if (!press.isDragging && Math.hypot(dx_px, dy_px) < CLICK_SLOP_PX) return;
    press = { x_px, y_px, isDragging: true };
    on.drag(dx_px, dy_px);
  });
  surface.addEventListener("pointerup", (event) => {
    if (press && !press.isDragging) on.click(event.offsetX, event.offsetY);
    press = null;
  });
  surface.addEventListener("pointercancel", () => {
    press = null;
  });
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const scrolled_px = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX);
      // A touchpad's pinch arrives as small steps with Ctrl held.
      on.zoom(Math.exp(-scrolled_px / (event.ctrlKey ? 100 : 400)), event.offsetX, event.offsetY);
    },
    { passive: false },
  );
}
